package slurmctld

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// This file is about what changes for a waiting job with time alone: its deadline, and its wait for switches.

// lastStart returns the last second in which a job can start and still meet its deadline (deadline_ok).
func (j *Job) lastStart() int64 {
	return j.deadline.Or(units.MaxTime) - j.LeastLimit()
}

// limitBy cuts a time limit to the whole minutes that are left until the job's deadline.
func (j *Job) limitBy(limit opt.Int, now int64) opt.Int {
	deadline, set := j.deadline.Get()
	if !set {
		return limit
	}
	left := (deadline - now) / units.Minute * units.Minute
	return opt.Of(min(limit.Or(left), left))
}

func (c *Controller) watchDeadline(j *Job) {
	if j.deadline.IsSet() {
		c.alarms.Add(max(j.lastStart()+1, c.Now()), j)
	}
}

// switchWaitEnd returns when a job gives up on its --switches. The wait begins with the test at its submission.
func (c *Controller) switchWaitEnd(r *trace.Job) int64 {
	longest := c.MaxSwitchWait.Or(0)
	return r.Submit + min(r.SwitchWait.Or(longest), longest)
}

func (c *Controller) watchSwitchWait(j *Job, r *trace.Job) {
	if j.WaitsForSwitches() {
		c.alarms.Add(c.switchWaitEnd(r), j)
	}
}

// nextAlarm returns when the next job must be looked at.
func (c *Controller) nextAlarm() int64 {
	for c.alarms.Len() > 0 && !c.has(c.alarms.Peek()) {
		c.alarms.Pop()
	}
	return c.alarms.Next()
}

func (c *Controller) has(j *Job) bool { return c.jobs[j.slot] == j }

// ringAlarms comes before the second's passes.
func (c *Controller) ringAlarms() {
	for c.nextAlarm() <= c.Now() {
		j := c.alarms.Pop()
		// Before 24.05 only the passes look at deadlines, so a job that is not eligible lives on.
		isSeen := j.Phase() == engine.Eligible || j.Phase() == engine.Waiting && c.Since("24.05")
		switch {
		case isSeen && c.Now() > j.lastStart():
			c.Engine.Expire(j.Job)
		case j.WaitsForSwitches():
			c.fail(c.describeAgain(j))
		}
	}
}

// describeAgain works out what a job's request means now. If that is a refusal, the job stays as it is.
func (c *Controller) describeAgain(j *Job) error {
	r := j.Request()
	details, err := c.DetailsOf(c.describe(j, &r))
	if err != nil || details.Refusal != "" || details.JobDesc == j.JobDesc {
		return err
	}
	c.lift(j)
	j.setDetails(details)
	if j.Phase() == engine.Eligible {
		c.Enqueue(j.Job)
		c.timers.lastChange = c.Now()
	}
	return nil
}
