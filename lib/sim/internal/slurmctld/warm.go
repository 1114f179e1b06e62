package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/cpulist"
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// IsWarmStart reports whether this is the second in which the trace takes up a running system.
func (c *Controller) IsWarmStart() bool { return c.Loop.Trace.Header.AsOf == opt.Of(c.Now()) }

// rewarm gives a job back what it had at a warm start.
func (c *Controller) rewarm(j *Job) {
	then := j.Warm()
	if then == nil {
		return
	}
	for _, attempt := range then.Attempts {
		if !lifecycle.IsExtra(&attempt.Alloc) {
			j.submitted = attempt.End
		}
	}
	if saved, known := then.Priority.Get(); known && c.continues() {
		j.basicPriority = saved
		if then.State == trace.Pending && len(j.Options) == 1 && !j.HasChoiceOfQOS() && then.Eligible.IsSet() && !j.arrayID.IsSet() {
			c.Priorities.keep(j, saved)
		}
	} else if kept := c.termOf(j).Priorities; len(kept) > 0 {
		c.Priorities.keep(j, int64(kept[0]))
	}
}

// Adopt implements engine.Scheduler.
func (c *Controller) Adopt(given *engine.Job, then *trace.Outcome) bool {
	j := c.JobOf(given)
	j.setDetails(j.Under(then.Alloc.QOS))
	o := cmp.Or(j.optionIn(then.Alloc.Partition), &j.Options[0])
	term := c.termOf(j)
	selection, found := c.restoreShares(o, term.Shares)
	if !found {
		selection, found = c.placeAsRecorded(o, then)
	}
	if !found {
		return false
	}
	selection.Placement.Sharing = c.gang.sharingOf(&o.Request, &selection.Placement, term.Row)
	selection.Placement.Licenses = c.licensesHeld(j, &term)
	if j.HasChoiceOfQOS() {
		selection.Placement.QOS = j.QOS.Name
	}
	selection.Placement.TimeLimit = cmp.Or(term.TimeLimit, o.Limit)
	r := c.newRun(o, &selection)
	r.Priority = then.Priority.Or(0)
	r.reservation = c.Reservations.named(cmp.Or(term.Reservation, j.reservation))
	chargedTo := c.Now()
	if c.continues() {
		chargedTo = c.lastChargedAt(j)
	}
	c.Engine.Pin(given, selection.Placement)
	c.hold(j, r, chargedTo)
	if term.Meter != nil {
		c.restoreMeter(j, term.Meter)
	}
	if given.Phase() == engine.Suspended {
		c.Preemption.noteSuspended(j)
		c.gang.isStale = true
	}
	if at, evicted := term.EvictAt.Get(); evicted {
		c.evict(j, max(at, c.Now()+1), trace.State(term.EvictAs), term.Requeue)
	}
	return true
}

// licensesHeld returns those of a job that was running: of alternatives, the ones in the checkpoint, else the first that are free.
func (c *Controller) licensesHeld(j *Job, term *simstate.Term) []int64 {
	if term.Licenses != nil {
		return term.Licenses
	}
	if free := firstFree(j.LicenseChoices, func(kind int) int64 { return c.Machine.Free.Licenses[kind] }); free != nil {
		return free
	}
	return j.LicenseCounts
}

// placeAsRecorded rebuilds a running job's shares from its node list and totals. Without a list it selects nodes anew.
func (c *Controller) placeAsRecorded(o *site.Option, then *trace.Outcome) (nodeselect.Selection, bool) {
	nodes, unknown, err := c.Hardware.Find(then.Nodelist)
	if c.Hardware.Flat || nodes == nil && unknown == nil || err != nil {
		candidates := c.Machine.NewSet()
		candidates.SetAnd(o.Allowed, c.Up)
		if c.Hardware.Flat && then.Resized != nil {
			return c.placeShrunk(o, candidates, int(then.Alloc.CPUs.Or(o.CPUs)))
		}
		return c.Machine.Select(&o.Request, candidates)
	}
	if unknown != nil {
		return nodeselect.Selection{}, false
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	cpus, err := cpulist.Parse(then.Alloc.CPUsPerNode, len(nodes))
	if err != nil {
		cpus = c.spreadCPUs(then.Alloc.CPUs.Or(o.CPUs), nodes, then.State == trace.Suspended || o.Rows > 1)
	}
	gpus, _ := cpulist.Parse(then.Alloc.GPUsPerNode, len(nodes)) // Without a list they are dealt anew.
	if held := cluster.CountGPUs(then.Alloc.Gres); held > 0 && len(nodes) == 1 {
		gpus = []int64{held}
	}
	return c.Machine.SelectOn(c.Machine.OfTypes(&o.Request, then.Alloc.Gres), nodes, cpus, gpus), true
}

// spreadCPUs deals a total over nodes as evenly as their free CPUs allow, since records seldom say how it was divided.
// A job that overlaps others needs none to be free.
func (c *Controller) spreadCPUs(total int64, nodes []int, overlaps bool) []int64 {
	cpus := make([]int64, len(nodes))
	room := func(i int) int32 {
		if overlaps {
			return c.Hardware.Nodes[nodes[i]].Usable.CPUs
		}
		return max(c.Engine.Free.CPUs[nodes[i]], 1)
	}
	order := make([]int, len(nodes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(room(a), room(b)) })
	for done, i := range order {
		cpus[i] = max(min(total/int64(len(nodes)-done), int64(room(i))), 1)
		total -= cpus[i]
	}
	return cpus
}
