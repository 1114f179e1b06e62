package evidence

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/lib/units"
)

// Outage is a time in which a partition, or the whole machine, started nothing although jobs waited.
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
	// idleShare is the part of its peak that a machine out of service may still use.
	idleShare = 0.1
	// reopening is the time in which the jobs that waited must start once it is over.
	reopening   = 30 * units.Minute
	minStranded = 2 // Users.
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

func (p *Partition) outages(since int64) (outages []Outage) {
	byStart := slices.SortedStableFunc(slices.Values(p.Runs), func(a, b *Run) int { return cmp.Compare(a.Start, b.Start) })
	add := func(from, to int64) {
		from = max(from, since)
		if to-from < minOutage || slices.ContainsFunc(outages, func(o Outage) bool { return o.From < to && from < o.To }) {
			return
		}
		if o, found := p.outage(byStart, from, to); found {
			outages = append(outages, o)
		}
	}
	// The machine stood nearly empty,
	idleSince := int64(stillRuns)
	for _, s := range p.use.steps {
		if float64(s.use[CPUs]) <= idleShare*float64(p.Peak(CPUs)) {
			idleSince = min(idleSince, s.at)
			continue
		}
		add(idleSince, s.at)
		idleSince = stillRuns
	}
	// or its jobs ran on while none started.
	for i := 1; i < len(byStart); i++ {
		add(byStart[i-1].Start+1, byStart[i].Start)
	}
	return outages
}

// outage tests a quiet time: several users' jobs must have waited in it though they had room, and started when it ended.
func (p *Partition) outage(byStart []*Run, from, to int64) (Outage, bool) {
	firstFrom := func(moment int64) int {
		return sort.Search(len(byStart), func(i int) bool { return byStart[i].Start >= moment })
	}
	// Service resumed with the first start of a job that had waited long.
	for _, r := range byStart[firstFrom(max(from, to-reopening)):firstFrom(to)] {
		if r.Wait() > units.Hour {
			to = min(to, r.Start)
		}
	}
	free := p.use.free(to-units.Hour, to-1)
	stranded := map[string]bool{}
	for _, r := range byStart[firstFrom(to):firstFrom(to+reopening)] {
		if r.Ready < to-units.Hour && !r.constrained && fits(r.Size, free) {
			stranded[r.User] = true
		}
	}
	// After a drain for a wide job, that job starts, and could not have started an hour before.
	drained := slices.ContainsFunc(byStart[firstFrom(to):firstFrom(to+passTime)], func(r *Run) bool {
		return r.Ready < from+units.Hour && !fits(r.Size, free) && 2*r.Size[CPUs] > p.Peak(CPUs)
	})
	o := Outage{Partition: p.Name, From: from, To: to, Known: from, Admitted: byStart[firstFrom(from):firstFrom(to)]}
	served := groupRuns(o.Admitted, func(r *Run) string { return r.User })
	if len(stranded) < max(minStranded, len(served)) || drained {
		return o, false
	}
	for i := firstFrom(from) - 1; i >= 0 && byStart[i].TimeLimit <= from+passTime-byStart[i].Start; i-- {
		o.Known = byStart[i].Start
	}
	return o, true
}
