package evidence

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/group"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Outage is a time in which a partition, or the whole machine, served nobody who waited.
type Outage struct {
	Partition string // Empty for the whole machine.
	From, To  int64
	// Known is from when no job started that would have run into it. It is From for one that came unannounced.
	Known int64
	// Admitted are the few jobs that started during it, such as the administrators' tests.
	Admitted []*Run
}

const (
	// minOutage is longer than most drains for a wide job.
	minOutage = 3 * units.Hour
	// minIdle is the share of its peak that must have stood free at the end. A full machine starts nothing either.
	minIdle = 0.25
	// handover is the longest that nodes stand idle between two jobs.
	handover = 10 * units.Minute
	// reopening is the time in which the jobs that waited must start once it is over.
	reopening   = 30 * units.Minute
	minStranded = 2 // Users.
	// strandedPerTester is how many users must have waited for each one who was let in.
	strandedPerTester = 2
)

// Outages returns the outages of the whole machine, and those of single partitions at other times.
func (h *History) Outages() []Outage {
	outages := h.Whole().outages(h.warmStart)
	whole := len(outages)
	if partitions := h.Partitions(); len(partitions) > 1 {
		for _, p := range partitions {
			for _, own := range p.outages(h.warmStart) {
				if !slices.ContainsFunc(outages[:whole], func(o Outage) bool { return o.covers(own) }) {
					outages = append(outages, own)
				}
			}
		}
	}
	slices.SortStableFunc(outages, func(a, b Outage) int { return cmp.Compare(a.Known, b.Known) })
	return outages
}

func (o Outage) covers(other Outage) bool {
	return o.From < other.To && other.To <= o.To+reopening
}

// outages looks between each two starts of jobs that had waited long.
func (p *Partition) outages(since int64) (outages []Outage) {
	for _, r := range p.byStart {
		// A machine that is out of order may start many jobs, which die at once.
		if r.Wait() <= units.Hour || r.End-r.Start <= passTime {
			continue
		}
		if r.Start-minOutage >= since {
			if o, found := p.outage(since, r.Start); found {
				outages = append(outages, o)
			}
		}
		since = max(since, r.Start+1)
	}
	return outages
}

// outage tests whether one ended at a moment: several users' jobs must have waited though they had room, and started then.
func (p *Partition) outage(since, to int64) (Outage, bool) {
	free := p.use.free(to-handover, to-1)
	if float64(free[CPUs]) < minIdle*float64(p.Peak(CPUs)) || p.wasDrained(to, free) {
		return Outage{}, false
	}
	stranded := slices.DeleteFunc(slices.Clone(p.started(to, to+reopening)), func(r *Run) bool {
		return r.Ready >= to-units.Hour || r.constrained || !fits(r.Size, free)
	})
	users := len(group.By(stranded, userOf))
	from := p.closedFrom(since, to, users/strandedPerTester)
	if users < minStranded || to-from < minOutage {
		return Outage{}, false
	}
	o := p.announce(Outage{Partition: p.Name, From: from, To: to, Known: from}, stranded)
	o.Admitted = p.started(o.From, to)
	return o, true
}

// wasDrained reports whether a job that started at a moment had waited long, and for more room than was free before.
func (p *Partition) wasDrained(moment int64, free Amounts) bool {
	return slices.ContainsFunc(p.started(moment, moment+passTime), func(r *Run) bool {
		return r.Wait() > units.Hour && !fits(r.Size, free)
	})
}

// closedFrom returns the beginning of the earliest idle hour after which no more than so many users were served.
func (p *Partition) closedFrom(since, to int64, maxUsers int) int64 {
	from, next := to, to
	users := map[string]bool{}
	for _, r := range slices.Backward(p.started(since, to)) {
		if r.End-r.Start <= passTime {
			continue
		}
		if next-r.Start >= units.Hour {
			from = r.Start + 1
		}
		next = r.Start
		users[r.User] = true
		if len(users) > maxUsers {
			return from
		}
	}
	if next-since >= units.Hour {
		return since
	}
	return from
}

// announce dates an outage as a maintenance that was booked ahead, where that explains more of the waiting.
// Before one, no job starts whose time limit would run into it, and the last starts may come well before it begins.
func (p *Partition) announce(o Outage, stranded []*Run) Outage {
	const maxNotice = 2 * units.Week
	explained := func(o Outage) (seconds int64) {
		for _, r := range stranded {
			seconds += o.To - max(r.Ready, o.Known, o.From-r.TimeLimit)
		}
		return seconds
	}
	best := o
	for _, r := range slices.Backward(p.started(o.From-maxNotice, o.From)) {
		o.Known = r.Start + 1
		reach := r.Start + r.TimeLimit
		if reach <= o.From+passTime {
			continue
		}
		if explained(o) > explained(best) {
			best = o
		}
		o.From = reach
		if o.From > o.To-units.Hour {
			return best
		}
	}
	if explained(o) > explained(best) {
		return o
	}
	return best
}
