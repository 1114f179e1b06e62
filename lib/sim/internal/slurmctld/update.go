package slurmctld

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Update implements engine.Updater (_update_job).
func (c *Controller) Update(given *engine.Job, update *trace.JobUpdate) (refusal string, err error) {
	j := c.JobOf(given)
	c.Queue.remove(j)
	r := j.Request()
	details, err := c.DetailsOf(c.describe(j, &r))
	if err != nil {
		return "", err
	}
	if c.refusesUpdate(details) {
		return details.Refusal, nil
	}
	if details.Refusal != "" {
		if details, err = c.Stranded(details, j.Placement.Partition); err != nil {
			return "", err
		}
	}
	j.basicPriority = priority.Clamp(float64(j.basicPriority + j.Nice.Or(0) - details.Nice.Or(0)))
	j.keptPriority = opt.Int{}
	if j.Run != nil {
		details = details.Under(j.QOS.Name)
	}
	j.setDetails(details)
	if j.held && !j.IsHeld() { // A release gives a new priority (_release_job_rec).
		c.rankLast(j)
	}
	j.held = j.IsHeld()
	if j.Run != nil && update.TimeLimit.IsSet() {
		c.setTimeLimit(j, site.WholeMinutes(given.TimeLimit))
	}
	c.amended(update)
	c.watchDeadline(j)
	c.noteChange()
	return "", nil
}

// Refused implements engine.Updater.
func (c *Controller) Refused(given *engine.Job) bool {
	j, r := &Job{Job: given}, given.Request()
	details, err := c.DetailsOf(c.describe(j, &r))
	return err == nil && c.refusesUpdate(details)
}

// refusesUpdate is laxer than a submission, in that no nodes are sought. A job may be moved to where it can never run.
func (c *Controller) refusesUpdate(d *site.Details) bool {
	return d.Refusal != "" && (d.Refusal != engine.BadConstraints || c.EnforcesPartLimits())
}

// describe returns what a job asks for at present.
func (c *Controller) describe(j *Job, r *trace.Job) site.JobDesc {
	if r.Switches.IsSet() && c.Now() >= c.switchWaitEnd(r) {
		r.Switches = opt.Int{}
	}
	desc := c.Describe(r)
	desc.InReservation = j.reservation != ""
	desc.Accepted = j.Warm() != nil && !c.continues() || c.predatesChange(j)
	desc.AdminLimit = j.LimitWasUpdated()
	return desc
}

// setDetails has a job that is not in the queue count against other limits.
func (j *Job) setDetails(details *site.Details) {
	j.Options[0].Rules.Submit(-1)
	j.Details = details
	j.Options[0].Rules.Submit(1)
}

// rankLast puts a job behind all others under priority/basic (set_job_prio).
func (c *Controller) rankLast(j *Job) {
	c.submissions++
	j.basicPriority = priority.Clamp(float64(basicTop - c.submissions - j.Nice.Or(0)))
}

func (c *Controller) setTimeLimit(j *Job, limit opt.Int) {
	r, end := j.Run, j.Run.End
	c.Engine.SetTimeLimit(j.Job, limit)
	c.moveEnd(j, limitEnd(j))
	more := max(r.End-end, -r.promised)
	r.promised += more
	r.Option.Rules.Promise(r.Amounts, more)
}

// moveEnd shows the machine and its views when a started job now reaches its limit.
func (c *Controller) moveEnd(j *Job, end int64) {
	for _, v := range c.Preemption.views {
		v.hold(j, nil)
	}
	c.Machine.Release(&j.Run.Holder)
	j.Run.End = end
	c.Machine.Hold(&j.Run.Holder)
	c.Preemption.add(j)
}
