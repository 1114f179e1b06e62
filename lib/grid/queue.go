package grid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

func (m *model) enqueue(j *job, s *site) {
	j.queuedAt, j.Site, j.Reason = s, s.Name, ""
	j.countQueued(+1)
	if due := readySince(j.Submit, &j.Outcome) + m.queueDelay(j, s); due > m.loop.Now() {
		m.setReason(j, reasonQueueDelay)
		j.arrivesAt = min(due, units.MaxTime) * ticksPerSecond
		m.schedule(j.arrivesAt, arrival{j})
	} else {
		arrival{j}.fire(m)
	}
}

// arrival ends a job's queue delay.
type arrival struct{ *job }

func (a arrival) isPending(tick int64) bool { return tick == a.arrivesAt }

func (a arrival) fire(m *model) {
	s := a.queuedAt
	a.arrivesAt = 0
	m.setReason(a.job, reasonResources)
	s.queue = append(s.queue, a.job)
	m.markChanged(s)
}

func (j *job) countQueued(sign int64) {
	s := j.queuedAt
	s.Queued += sign
	s.QueuedCores += sign * j.want.cores
	if j.lackedData {
		s.QueuedForData += sign
	}
}

// leaveQueue takes a job out of its site's figures. The queue itself drops it when it gets there.
func (j *job) leaveQueue() {
	j.countQueued(-1)
	j.queuedAt, j.arrivesAt = nil, 0
	j.Site, j.Reason = "", ""
}

// markChanged has a site's queue looked at before the second is over.
func (m *model) markChanged(s *site) {
	if !s.isChanged && len(s.queue) > 0 {
		s.isChanged = true
		m.changedSites = append(m.changedSites, s)
	}
}

// startQueued starts jobs at the sites that have changed, first come first served.
func (m *model) startQueued() {
	for i := 0; i < len(m.changedSites); i++ {
		s := m.changedSites[i]
		for len(s.queue) > 0 && m.err == nil && m.leavesQueue(s.queue[0], s) {
			s.queue[0], s.queue = nil, s.queue[1:]
		}
		s.isChanged = false
	}
	m.changedSites = m.changedSites[:0]
}

// leavesQueue tries to start the first job of a queue, and reports whether it waits there no longer.
func (m *model) leavesQueue(j *job, s *site) bool {
	if j.Ticket == nil || m.sendBack(j) {
		return true
	}
	h := j.preferred
	if h == nil || h.state != trace.Up || !h.free.holds(j.want) {
		h = s.hosts.first(j.want)
		if h == nil {
			return false
		}
	}
	return m.start(j, h)
}

// sendBack returns a queued job to the broker if it cannot run at its site as things stand.
func (m *model) sendBack(j *job) bool {
	if m.obstacle(j, j.queuedAt, false) == "" {
		return false
	}
	j.leaveQueue()
	m.backlog.ready = append(m.backlog.ready, j)
	m.loop.Changed(&j.Job)
	return true
}

// review goes through a site's queue after hosts or the site were switched.
func (m *model) review(s *site) {
	s.queue = slices.DeleteFunc(s.queue, func(j *job) bool { return j.Ticket == nil || m.sendBack(j) })
	m.markChanged(s)
}

func (m *model) switchNodes(event *trace.NodeEvent) error {
	nodes, unknown, err := m.inventory.Find(event.Nodes)
	if err != nil {
		return err
	}
	m.loop.Remarks.Count(int64(len(unknown)), "node", "named in a node event, but in no site")
	var sites []*site
	for _, node := range nodes {
		h := m.hosts[m.inventory.Hosts[node].Name]
		if h == nil {
			m.loop.Remarks.Count(1, "node", "named in a node event, but in no site")
			continue
		}
		h.setState(event.State)
		if event.State == trace.Down {
			m.killAll(h)
		}
		if !slices.Contains(sites, h.site) {
			sites = append(sites, h.site)
		}
	}
	for _, s := range sites {
		m.review(s)
	}
	if event.State == trace.Up {
		m.backlog.reopen()
	}
	return nil
}

func (m *model) switchSite(event *trace.SiteEvent) error {
	s, err := m.site(event.Site)
	if err != nil {
		return err
	}
	state, wasDown := trace.Service(strings.ToLower(string(event.State))), s.state == trace.Down
	if state != trace.Up && state != trace.Drain && state != trace.Down {
		return fmt.Errorf("state: %q is not drain, down or up", event.State)
	}
	s.state, s.Up = state, state == trace.Up
	if wasDown != (state == trace.Down) {
		m.epoch++
	}
	if state == trace.Down {
		for _, h := range s.hosts.ranked {
			m.killAll(h)
		}
		m.cutOff(s)
	} else {
		m.backlog.reopen()
	}
	m.review(s)
	return nil
}

func (m *model) killAll(h *host) {
	for len(h.attempts) > 0 {
		h.attempts[0].kill(m, trace.NodeFail)
	}
}
