package slurmctld

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// extraRun is an attempt in what other jobs leave idle. It holds nothing of its node and costs no fair share,
// but what the job asks for counts against its limits.
type extraRun struct {
	option *site.Option
	node   nodeset.Sparse
}

// PlaceExtra implements engine.ExtraHost.
func (c *Controller) PlaceExtra(given *engine.Job, node int) (engine.Placement, bool) {
	j := c.JobOf(given)
	for i := range j.Options {
		run := &extraRun{option: &j.Options[i], node: nodeset.Sparse{}.Append(nodeset.Run{First: node, Length: 1})}
		o := run.option
		var allowed bool
		if given.Phase() == engine.Eligible {
			allowed = c.allowsExtra(j, run)
		} else { // It is running at a warm start.
			allowed = o == cmp.Or(j.optionIn(j.Warm().Alloc.Partition), o)
		}
		if !allowed || !c.Hardware.Flat && !o.Allowed.Has(node) {
			continue
		}
		c.Queue.remove(j)
		j.extra = run
		o.Rules.Run(o.Wanted, run.node, 1)
		if given.Phase() == engine.Eligible {
			c.noteChange() // It may have been blocking its partition.
		}
		return engine.Placement{Partition: o.Partition.Name, TimeLimit: o.Limit}, true
	}
	return engine.Placement{}, false
}

func (c *Controller) allowsExtra(j *Job, run *extraRun) bool {
	o := run.option
	onOneNode := c.Hardware.Flat || o.MinNodes == 1 && !o.Whole && !o.HasGres() && (o.Required == nil || run.node.Meets(o.Required))
	if o.Bar != "" || !onOneNode || o.Rules.CheckCounts() != "" || o.Rules.CheckResources(o.Wanted, run.node, o.Span) != "" {
		return false
	}
	end := c.Now() + o.Span
	for _, r := range c.Reservations.all {
		if r.Start < end && run.node.Meets(r.Nodes) {
			return false
		}
	}
	return j.reservation == ""
}

// releaseExtra leaves the job its age, since it goes back to its old place if it was preempted.
func (c *Controller) releaseExtra(j *Job) {
	o := j.extra.option
	o.Rules.Run(o.Wanted, j.extra.node, -1)
	j.extra = nil
	c.noteChange()
}
