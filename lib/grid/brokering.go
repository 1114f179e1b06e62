package grid

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
)

const (
	// reofferAfter is the seconds until the jobs that the broker declined are offered again.
	reofferAfter = 300
	// maxDeclines ends such a round, so that a long backlog does not cost a full pass each time.
	maxDeclines = 100
)

// backlog holds the jobs that have no site yet.
type backlog struct {
	ready     []*job
	stranded  []*job // No site in service can take them.
	declined  []*job
	reofferAt int64
	changed   bool // A job has started or ended since the declined ones were offered.

	view   BrokerView
	groups []inputGroup
	copies []copied
}

func (d *backlog) nextOffer() int64 {
	if len(d.declined) == 0 || !d.changed {
		return sim.Never
	}
	return d.reofferAt
}

// reopen has all waiting jobs offered again, because something came back into service.
func (d *backlog) reopen() {
	d.ready = slices.Concat(d.stranded, d.declined, d.ready)
	d.stranded, d.declined = nil, nil
}

func (m *model) offerDeclined() {
	d := &m.backlog
	if d.nextOffer() > m.loop.Now() {
		return
	}
	d.changed, d.reofferAt = false, m.loop.Now()+reofferAfter
	declinesLeft := maxDeclines
	for left := len(d.declined); left > 0 && m.err == nil && (declinesLeft > 0 || m.running == 0); left-- {
		j := d.declined[0]
		d.declined = d.declined[1:]
		before := len(d.declined)
		m.offer(j)
		declinesLeft -= len(d.declined) - before
	}
}

// offer shows a job to the broker, and carries out its answer.
func (m *model) offer(j *job) {
	if j.Ticket == nil {
		return // It was cancelled while it waited.
	}
	view := m.viewOf(j)
	if len(view.Candidates) == 0 {
		if reason := m.whyNever(j); reason != "" {
			m.reject(j, reason)
		} else {
			m.backlog.stranded = append(m.backlog.stranded, j)
			m.setReason(j, reasonSiteDown)
		}
		return
	}
	assignments, err := m.Broker.Decide(view)
	switch {
	case err != nil:
		m.fail(err)
	case len(assignments) > 1:
		m.fail(j.Errorf("the broker gave %d assignments for one job", len(assignments)))
	case len(assignments) == 0:
		if len(m.backlog.declined) == 0 {
			m.backlog.reofferAt = m.loop.Now() + reofferAfter
		}
		m.backlog.declined = append(m.backlog.declined, j)
		if j.home != nil && m.obstacle(j, j.home, false) == reasonSiteDown {
			m.setReason(j, reasonSiteDown)
		} else {
			m.setReason(j, reasonUnassigned)
		}
	case assignments[0].Reject != "":
		m.reject(j, assignments[0].Reject)
	default:
		if err := m.assign(j, assignments[0]); err != nil {
			m.fail(j.Errorf("the broker chose %w", err))
		}
	}
	m.startQueued()
}

func (m *model) assign(j *job, assignment Assignment) error {
	s := m.byName[assignment.Site]
	if s == nil || m.obstacle(j, s, false) != "" {
		return fmt.Errorf("the site %.80q, which is not among the job's candidates", assignment.Site)
	}
	j.preferred = nil
	if assignment.Host != "" {
		j.preferred = m.hosts[assignment.Host]
		if j.preferred == nil || j.preferred.site != s {
			return fmt.Errorf("the host %.80q, which is not at site %s", assignment.Host, s.Name)
		}
	}
	j.lackedData = slices.ContainsFunc(j.inputs, func(f *file) bool { return !f.origin.holds(s) && f.replicaAt(s) == nil })
	m.enqueue(j, s)
	return nil
}
