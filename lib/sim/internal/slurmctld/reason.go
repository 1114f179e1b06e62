package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// ReasonOf says why a job waits, in Slurm's words. The passes skip too much to keep this up to date, so it is worked out when asked for.
func (c *Controller) ReasonOf(j *Job) string {
	p := j.Pending
	if p == nil {
		return j.Reason
	}
	e := p.entries[0]
	if limit := cmp.Or(e.Rules.CheckCounts(), e.Rules.CheckResources(e.Wanted, nil, e.Span)); limit != "" {
		return limit
	}
	switch {
	case !c.Reservations.isOpen(e.Line):
		return site.ReasonReservation
	case c.LicensesShort(e.Line):
		return site.ReasonLicenses
	case p.reasonPass == c.main.lastPass && p.reason != "":
		return p.reason
	case c.timers.lastMain < p.eligibleAt && c.timers.lastBackfill < p.eligibleAt:
		return "None" // No pass has seen it yet.
	}
	return site.ReasonPriority
}

// Blocker returns the job that blocked a partition in the main scheduler's last pass, if one did.
func (c *Controller) Blocker(part *site.Partition) (id int64, blocked bool) {
	if part.Index >= len(c.main.blockers) {
		return 0, false
	}
	id = c.main.blockers[part.Index]
	return id, id >= 0
}

// Pass returns a number that is the same throughout one pass of either scheduler, and for no other.
func (c *Controller) Pass() int64 { return c.pass }

// IsRanked reports whether an expression takes the place of the priority plugin.
func (p *Priorities) IsRanked() bool { return p.c.options.Ranking != nil }

// Of returns the priority of a job that has not started, in one of its partitions, and the part of it that is from age.
func (p *Priorities) Of(j *Job, o *site.Option) (value int64, age float64) {
	c := p.c
	value = j.basicPriority
	if c.Multifactor {
		value = priority.Clamp(c.Formula.Fairshare(j.Assoc) + o.Terms.Sum() - float64(j.Nice.Or(0)))
	}
	if j.Pending == nil {
		return value, 0
	}
	entries := j.Pending.entries
	if i := slices.IndexFunc(entries, func(e *Entry) bool { return e.Partition == o.Partition }); i >= 0 {
		value = priority.Clamp(entries[i].Priority())
	}
	return value, c.Formula.Age(p.lastPeriod - j.Pending.accruesFrom)
}

// highestPriority returns the highest of a record's priorities.
func (p *Pending) highestPriority() (highest int64) {
	for _, e := range p.entries {
		highest = max(highest, priority.Clamp(e.Priority()))
	}
	return highest
}
