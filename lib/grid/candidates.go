package grid

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// inputGroup is a run of a job's input files that have one origin.
type inputGroup struct {
	files, bytes int64
	routes       []*Link
}

// copied is the part of a job's input of which a site has temporary copies.
type copied struct{ files, bytes int64 }

// viewOf lists the sites at which a job meets no obstacle now. It answers as obstacle does, for all sites at once.
func (m *model) viewOf(j *job) *BrokerView {
	view := &m.backlog.view
	view.Time = m.loop.Now()
	view.Job = m.describe(j)
	view.Candidates = view.Candidates[:0]
	to := j.destination
	if to != nil && (to.state == trace.Down || !to.couldHold(j.outputBytes)) {
		return view
	}
	groups, copies := m.survey(j)
	limit := int64(j.limit)
	want := j.want
	inputBytes := j.inputBytes
	outputBytes := j.outputBytes
	candidates, count := slices.Grow(view.Candidates, len(m.sites))[:len(m.sites)], 0
	for i, s := range m.sites {
		var outbound *Link
		if to != nil && to != s {
			outbound = to.linksIn[i]
			if outbound == nil {
				continue
			}
		}
		files, bytes, inbound := awayFrom(i, groups)
		if files > 0 && inbound == nil || !s.Up || limit > s.maxTime || !s.couldHold(bytes+outputBytes) || !s.fits(want, true) {
			continue
		}
		files -= copies[i].files
		if files == 0 {
			inbound = nil
		}
		c := &candidates[count]
		c.Site = &s.Site
		c.LocalBytes = inputBytes - bytes + copies[i].bytes
		c.MissingFiles = files
		c.Inbound = inbound
		c.Outbound = outbound
		count++
	}
	view.Candidates = candidates[:count]
	return view
}

// awayFrom returns the input of which a site has no permanent replica, and the slowest link that it needs. The link is
// nil if some of that input cannot reach the site.
func awayFrom(site int, groups []inputGroup) (files, bytes int64, slowest *Link) {
	for _, p := range groups {
		route := p.routes[site]
		if route == heldThere {
			continue
		}
		files += p.files
		bytes += p.bytes
		if route == nil {
			return files, bytes, nil
		}
		if slowest == nil || route.Bandwidth < slowest.Bandwidth {
			slowest = route
		}
	}
	return files, bytes, slowest
}

// survey returns a job's input by origin, and its copies by site.
func (m *model) survey(j *job) ([]inputGroup, []copied) {
	d := &m.backlog
	d.groups = d.groups[:0]
	d.copies = append(d.copies[:0], make([]copied, len(m.sites))...)
	var last *origin
	for _, f := range j.inputs {
		if f.origin == nil {
			continue
		}
		if f.origin != last {
			last = f.origin
			d.groups = append(d.groups, inputGroup{routes: m.routes(f.origin)})
		}
		p := &d.groups[len(d.groups)-1]
		p.files++
		p.bytes += f.bytes
		for _, c := range f.copies {
			there := &d.copies[c.site.Number]
			there.files++
			there.bytes += f.bytes
		}
	}
	return d.groups, d.copies
}

func (m *model) describe(j *job) Job {
	described := Job{ID: j.ID, User: j.User, Cores: j.want.cores, Memory: j.want.memory,
		InputBytes: j.inputBytes, OutputBytes: j.outputBytes}
	if j.destination != nil {
		described.Destination = j.destination.Name
	}
	if j.home != nil {
		described.Home, described.HomeUnfit = j.home.Name, m.obstacle(j, j.home, true)
	}
	for _, earlier := range j.Attempts {
		described.FailedAt = append(described.FailedAt, earlier.Site)
	}
	return described
}
