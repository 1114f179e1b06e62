package slurmctld

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// reconfigure takes up changed settings. Jobs keep their nodes, limits and ages, and associations their usage (read_slurm_conf).
func (c *Controller) reconfigure(change *trace.ConfigChange) error {
	machine, err := c.options.Change(change)
	if err != nil {
		return err
	}
	jobs := slices.DeleteFunc(slices.Clone(c.jobs), func(j *Job) bool { return j == nil })
	slices.SortFunc(jobs, bySubmission)
	for _, j := range jobs {
		c.lift(j)
		if j.Run != nil {
			c.Priorities.interrupt(j)
		}
	}
	rereads := c.DiffersInConf(machine)
	if rereads && c.Since("23.11") { // It restarts, and counts on from the lowest priority, nice and all (_load_job_state).
		for _, j := range jobs {
			c.submissions = max(c.submissions, basicTop-j.basicPriority)
		}
	}
	if err := c.Reload(machine, c.options.Version); err != nil {
		return fmt.Errorf("config_change at %d: %w", change.Time, err)
	}
	c.reconfiguredAt = opt.Of(change.Time)
	c.amended(change)
	c.lastDetails, c.owners = nil, 0
	c.gang.isStale = true
	serial := c.Queue.serial
	c.Queue = newQueue(c)
	c.Queue.serial = serial
	c.Preemption = Preemption{c: c, suspended: c.Preemption.suspended}
	c.Priorities.configure()
	c.setRules()
	c.Engine.Use(c)
	for _, j := range jobs {
		if err := c.reenter(j); err != nil {
			return err
		}
	}
	for _, p := range c.Partitions {
		if rows, _ := p.MaxShare(); rereads && rows > 1 {
			c.Machine.Reseat(p.Name, int(rows))
		}
	}
	return nil
}

// reenter works a job out anew, and books it under the new settings.
func (c *Controller) reenter(j *Job) (err error) {
	r := j.Request()
	if j.Details, err = c.DetailsOf(c.describe(j, &r)); err != nil {
		return err
	}
	if j.Run != nil && j.Refusal == "" {
		j.Details = j.Under(j.Placement.QOS)
	}
	if j.Refusal != "" || j.Run != nil && j.optionIn(j.Placement.Partition) == nil {
		if j.Details, err = c.Stranded(j.Details, j.Placement.Partition); err != nil {
			return err
		}
	}
	j.Options[0].Rules.Submit(1)
	if j.Phase() == engine.Eligible {
		j.Reason = ""
		c.Enqueue(j.Job)
	}
	if x := j.extra; x != nil {
		x.option = cmp.Or(j.optionIn(j.Placement.Partition), &j.Options[0])
		x.option.Rules.Run(x.option.Wanted, x.node, 1)
	}
	if run := j.Run; run != nil {
		run.Option = cmp.Or(j.optionIn(j.Placement.Partition), &j.Options[0])
		run.bill()
		c.book(j, run.chargedTo)
	}
	return nil
}

// optionIn returns how a job would run in a partition, or nil.
func (j *Job) optionIn(partition string) *site.Option {
	if i := slices.IndexFunc(j.Options, func(o site.Option) bool { return o.Partition.Name == partition }); i >= 0 {
		return &j.Options[i]
	}
	return nil
}

// predatesChange reports whether a job was taken in under other settings than the present ones.
func (c *Controller) predatesChange(j *Job) bool {
	return (j.Details != nil || j.Warm() != nil) && j.Requested().Submit <= c.reconfiguredAt.Or(longAgo)
}

// interrupt leaves a run's meter so that another can go on from it.
func (p *Priorities) interrupt(j *Job) {
	r := j.Run
	if r.steadyRate > 0 {
		r.steadyRate, r.chargedTo = 0, p.lastPeriod
	}
	if !r.suspended {
		p.record(j)
	}
}
