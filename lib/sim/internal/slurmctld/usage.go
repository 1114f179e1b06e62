package slurmctld

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/units"
)

// This file is about usage from before the run, and the run's own for the one that goes on from it.

type usageKey struct {
	assoc     *priority.Assoc
	qos       *site.QOS
	partition *site.Partition
	day       int64
}

// lastReset returns the latest local midnight, by a moment, at which usage is reset.
func (p *Priorities) lastReset(moment int64) int64 {
	if p.c.PriorityUsageResetPeriod == "" {
		return longAgo
	}
	t := time.Unix(moment, 0)
	year, month, day := t.Date()
	switch strings.ToUpper(p.c.PriorityUsageResetPeriod) {
	case "DAILY":
	case "WEEKLY":
		day -= int(t.Weekday())
	case "MONTHLY":
		day = 1
	case "QUARTERLY":
		month, day = (month-1)/3*3+1, 1
	case "YEARLY":
		month, day = time.January, 1
	case "NOW":
		return p.c.timers.boot
	default:
		return longAgo
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.Local).Unix()
}

// usageLasts returns how long it takes at most for usage to be reset or to decay to nothing, or 0 if it never does.
func (p *Priorities) usageLasts() int64 {
	const halvings = 30
	if period := strings.ToUpper(p.c.PriorityUsageResetPeriod); period != "" && period != "NONE" && period != "NOW" {
		return units.Year + units.Week
	}
	return min(halvings*min(p.c.PriorityDecayHalfLife.Or(0), units.Year), units.Year)
}

func (p *Priorities) loadEarlier(u *cluster.Usage) {
	c := p.c
	assoc := c.AssocCharged(u.Account, u.User, u.Partition)
	weight, counts := p.weightOf(u)
	if !counts {
		return
	}
	amounts := make(limits.Amounts, len(c.Catalog.Names))
	for _, listed := range []cluster.TRES{u.Spent, u.TRESSeconds} {
		for name, seconds := range listed {
			if i := c.Catalog.Index(name); i >= 0 {
				amounts[i] = max(amounts[i], seconds)
			}
		}
	}
	part, qos := c.PartitionNamed(u.Partition), c.QOSNamed(u.QOS)
	if qos != nil && u.Account == "" && u.User == "" {
		c.Ledger.Compile([]*cluster.QOS{qos.QOS}, []*cluster.Association{{}}, "").Spend(amounts, weight, float64(u.WallSeconds)*weight)
		return
	}
	billing, factor := float64(u.TRESSeconds["billing"]), 1.0
	if _, itemised := u.TRESSeconds["cpu"]; itemised {
		billing = cmp.Or(part, &site.Partition{}).BillingWeights.Bill(amounts)
		amounts[limits.Billing] = int64(billing)
		if qos != nil {
			factor = qos.UsageFactor.Or(1)
		}
	}
	assoc.Charge(billing * weight * factor)
	c.RulesFor(assoc, qos, part).Spend(amounts, weight*factor, float64(u.WallSeconds)*weight)
}

// weightOf returns how much of some earlier use is left by now, unless a reset has wiped it out.
func (p *Priorities) weightOf(u *cluster.Usage) (weight float64, counts bool) {
	now := p.c.Now()
	start := max(u.Start, p.lastReset(now))
	end := max(u.Start, u.End)
	if start > end {
		return 0, false
	}
	weight = p.decayOver(max(now-end, 0))
	if end > u.Start { // The mean decay over the stretch, of which a reset may have cut a part.
		weight *= float64(end-start) / float64(end-u.Start)
		if exponent := math.Log(p.decay) * float64(end-start); exponent < 0 {
			weight *= math.Expm1(exponent) / exponent
		}
		weight *= p.decayOver(min(p.c.CalcPeriod, end-start) / 2) // Slurm decays a period's use as if it were all at its beginning.
	}
	return weight, true
}

// record adds a job's running since it last began to the history.
func (p *Priorities) record(j *Job) {
	if p.history == nil {
		return
	}
	r, now := j.Run, p.c.Now()
	for r.recordedTo < now {
		start := r.recordedTo
		day := start / units.Day
		r.recordedTo = min((day+1)*units.Day, now)
		key := usageKey{j.Assoc, j.QOS, r.Option.Partition, day}
		if p.history[key] == nil {
			p.history[key] = &cluster.Usage{Account: j.Assoc.Account, User: j.Assoc.User, Partition: key.partition.Name,
				QOS: j.QOS.Name, Start: start, TRESSeconds: cluster.TRES{}}
		}
		u := p.history[key]
		u.Start = min(u.Start, start)
		u.End = max(u.End, r.recordedTo)
		u.WallSeconds += r.recordedTo - start
		for i, amount := range r.Amounts {
			if amount > 0 && i != limits.Billing {
				u.TRESSeconds[p.c.Catalog.Names[i]] += amount * (r.recordedTo - start)
			}
		}
	}
}

// recorded returns the history in a fixed order.
func (p *Priorities) recorded() (history []cluster.Usage) {
	for u := range maps.Values(p.history) {
		history = append(history, *u)
	}
	slices.SortFunc(history, func(a, b cluster.Usage) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Account, b.Account), cmp.Compare(a.User, b.User),
			cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.QOS, b.QOS))
	})
	return history
}
