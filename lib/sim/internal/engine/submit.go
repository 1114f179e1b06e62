package engine

import (
	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Submit implements sim.Model.
func (e *Engine) Submit(ticket *sim.Ticket) error {
	if e.warm != nil {
		e.warm.steps = append(e.warm.steps, func() error { return e.submit(ticket) })
		return nil
	}
	return e.submit(ticket)
}

func (e *Engine) submit(ticket *sim.Ticket) error {
	job, err := e.newJob(ticket)
	if err != nil {
		return err
	}
	if e.warm != nil {
		e.catchUp(job)
		e.tally.ranBefore = e.tally.ranBefore || ticket.Warm != nil && ticket.Warm.Attempts != nil
	}
	e.noteIgnored(&ticket.Job)
	refusal, err := e.admit(job)
	if err != nil {
		return ticket.Errorf("%w", err)
	}
	if refusal != "" {
		e.neverRan(job, refusal)
		ticket.State, ticket.Reason = trace.Rejected, refusal
		e.retire(job)
		return nil
	}
	e.life.Admit(&job.Job)
	if then := ticket.Warm; job.Phase() == Waiting && then != nil && then.State != trace.Pending {
		e.adopt(job, then)
	}
	return nil
}

func (e *Engine) newJob(ticket *sim.Ticket) (*Job, error) {
	slot := e.life.NextSlot()
	if slot == len(e.jobs) {
		e.jobs = append(e.jobs, new(Job))
	}
	job := e.jobs[slot]
	run := job.run
	*job = Job{}
	job.ID = ticket.ID
	job.CPUs = ticket.RequestedCPUs()
	job.ticket = ticket
	job.run = run
	job.TimeLimit = opt.Positive(ticket.TimeLimit.Or(0)) // As for sbatch, zero is no limit.
	job.naturalEnd = naturalEndOf(&ticket.Job, job.TimeLimit)
	return job, e.life.Add(&job.Job, ticket)
}

func (e *Engine) admit(job *Job) (refusal string, err error) {
	if ticket := job.ticket; !ticket.Duration.IsSet() {
		if !job.TimeLimit.IsSet() && !ticket.Cancel.IsSet() {
			return NoDuration, nil
		}
		e.Remarks.Count(1, "job", "no duration, so they run until their time limit or cancellation")
	}
	return e.scheduler.Admit(job)
}

// adopt keeps a job running over a warm start, if the scheduler can.
func (e *Engine) adopt(job *Job, then *trace.Outcome) {
	job.Paused = min(then.Suspended.Or(0), max(e.Now()-job.StartedAt, 0))
	if lifecycle.IsExtra(&then.Alloc) && e.adoptExtra(job, then) {
		return
	}
	if !e.scheduler.Adopt(job, job.atPresentSize(then)) {
		e.Remarks.Count(1, "job", "running at the warm start on resources that the machine lacks, so they start again")
		job.Paused, job.sizes = 0, nil
	}
}

// Pin has a job run on from before a warm start. The record is taken on trust, even if it overbooks a node.
func (e *Engine) Pin(job *Job, placement Placement) {
	then := job.ticket.Warm
	placement.Backfilled, job.ticket.Priority = then.Backfilled, then.Priority
	e.launch(job, placement)
	if then.State == trace.Suspended && !e.Hardware.Flat {
		e.Suspend(job)
	}
}
