package engine

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Start runs an eligible job. It fails, and changes nothing, if the placement would overbook the machine.
func (e *Engine) Start(job *Job, placement Placement) error {
	if job.Phase() != Eligible {
		return fmt.Errorf("the policy started job %d, which is not waiting to start", job.ID)
	}
	if short := e.Free.lacks(&placement); short != "" && !placement.Extra {
		return fmt.Errorf("the policy overbooked the machine at time %d: job %d was given %s", e.Now(), job.ID, short)
	}
	job.StartedAt, job.Paused = e.readyAt(placement.Shares), 0
	e.launch(job, placement)
	if job.ticket.Attempts == nil && job.timesOutEarly() {
		e.Remarks.Count(1, "job", "really timed out before their present limit, and do so again; "+
			"where tracedit raises a time_limit, it estimates how much longer the job needs")
	}
	return nil
}

// readyAt resumes the nodes that are off, and returns when all can run a job. As in Slurm, the job
// holds its nodes until then, and its start and its time limit count from then.
func (e *Engine) readyAt(shares []Share) int64 {
	at := e.Now()
	if e.Power != nil {
		for _, share := range shares {
			at = max(at, e.Power.Resume(int(share.Node)))
		}
	}
	return at
}

// take takes a job's placement out of what is free, and giveBack returns it.
func (e *Engine) take(job *Job)     { e.account(job, -1) }
func (e *Engine) giveBack(job *Job) { e.account(job, +1) }

func (e *Engine) account(job *Job, sign int64) {
	e.Free.Add(&job.Placement, sign)
	if e.Power != nil {
		for _, share := range job.Placement.Shares {
			e.Power.AddJobs(int(share.Node), -int(sign))
		}
	}
}

func (e *Engine) launch(job *Job, placement Placement) {
	job.Placement, job.plannedEnd = placement, plannedEnd{}
	e.take(job)
	if job.naturalEnd.resizes {
		elapsed := e.Now() - job.StartedAt - job.Paused // Not zero at a warm start.
		job.resizes = slices.DeleteFunc(slices.Clone(job.ticket.Resizes), func(r trace.Resize) bool {
			return job.sizes != nil && r.After <= elapsed
		})
	}
	e.planEnd(job)
	e.tally.started++
	e.life.Start(&job.Job)
	e.show(job)
}

// planEnd works out when and how a running job ends.
func (e *Engine) planEnd(job *Job) {
	next := plannedEnd{at: job.StartedAt + job.Paused + job.Duration() + job.delay, state: job.naturalEnd.state}
	if limitEnd := job.LimitEnd(); next.at >= limitEnd {
		if killAt := e.nextLimitCheck(limitEnd + job.Placement.Overrun); killAt < next.at || job.naturalEnd.runsOn {
			next = plannedEnd{at: min(next.at, killAt), state: trace.Timeout}
		}
		next.noteDeadline(limitEnd + job.Placement.Overrun)
	}
	if !job.plannedEnd.ordered || next.at <= job.plannedEnd.at {
		job.plannedEnd = next
	}
	e.setEndAlarm(job)
}

// noteDeadline makes a success that comes too late a time-out, even if no check of limits has caught the job.
func (f *plannedEnd) noteDeadline(deadline int64) {
	if f.state == trace.Completed && f.at > deadline {
		f.state = trace.Timeout
	}
}

func (e *Engine) setEndAlarm(job *Job) {
	job.run++
	e.ends.Add(max(min(job.plannedEnd.at, job.nextResize()), e.Now()), endAlarm{job, job.run})
}

// nextLimitCheck returns the first check of time limits at or after a moment.
func (e *Engine) nextLimitCheck(moment int64) int64 {
	if e.Rules.LimitCheck == 0 {
		return moment
	}
	return NextTick(moment, e.Rules.Boot, e.Rules.LimitCheck)
}

// NextTick returns the first tick of a timer at or after a moment.
func NextTick(moment, phase, period int64) int64 {
	return moment + ((phase-moment)%period+period)%period
}

// EndsAs returns the state in which a started job will end, or has just ended.
func (j *Job) EndsAs() trace.State { return j.plannedEnd.state }

// Evict ends a started job's attempt in the given state: now, or at the first check of
// limits from a later deadline. It goes back to the queue if requeue is set and the job allows it.
func (e *Engine) Evict(job *Job, deadline int64, state trace.State, requeue bool) {
	order := plannedEnd{at: deadline, state: state, requeue: requeue && e.Rules.Requeue && !job.ticket.NoRequeue, ordered: true}
	if deadline <= e.Now() {
		job.plannedEnd = order
		e.end(job)
		return
	}
	order.at = e.nextLimitCheck(deadline)
	if order.at < job.plannedEnd.at {
		job.plannedEnd = order
		e.setEndAlarm(job)
	} else {
		job.plannedEnd.noteDeadline(deadline + job.Placement.Overrun)
	}
}

// Cancel removes a job in any phase.
func (e *Engine) Cancel(job *Job, reason string) {
	if job.Phase() == Running || job.Phase() == Suspended {
		e.Evict(job, e.Now(), trace.Cancelled, false)
		return
	}
	e.remove(job, trace.Cancelled, reason)
}

// Expire removes a waiting job that can no longer end by its deadline.
func (e *Engine) Expire(job *Job) {
	e.neverRan(job, deadlinePassed)
	e.remove(job, trace.Deadline, deadlinePassed)
}

func (e *Engine) remove(job *Job, state trace.State, reason string) {
	job.ticket.State = state
	job.ticket.End = opt.Of(e.Now())
	job.ticket.Reason = reason
	e.scheduler.Forget(job)
	e.retire(job)
}

// Requeues reports whether a job whose attempt is ending goes back to the queue.
func (j *Job) Requeues() bool { return j.plannedEnd.requeue }

// Suspend stops a running job's clock and frees its CPUs. It keeps its memory, GRES and licenses.
func (e *Engine) Suspend(job *Job) {
	e.life.Suspend(&job.Job)
	job.pausedAt = max(e.Now(), job.StartedAt)
	e.Free.addCPUs(&job.Placement, 1)
	e.show(job)
}

// Resume lets a suspended job go on if its CPUs are free, and reports whether they were.
func (e *Engine) Resume(job *Job) bool {
	for _, share := range job.Placement.Shares {
		if e.Free.CPUs[share.Node] < share.CPUs && job.Placement.Sharing == nil {
			return false
		}
	}
	e.wake(job)
	e.planEnd(job)
	e.show(job)
	return true
}

func (e *Engine) wake(job *Job) {
	e.life.Resume(&job.Job)
	job.Paused += max(e.Now()-job.pausedAt, 0)
	e.Free.addCPUs(&job.Placement, -1)
}

// end carries out a started job's planned end.
func (e *Engine) end(job *Job) {
	ticket := job.ticket
	if job.Phase() == Suspended {
		e.wake(job)
	}
	job.StartedAt = min(job.StartedAt, e.Now()) // It may end before its nodes have resumed.
	e.writeAttempt(job)
	ticket.End, ticket.State = opt.Of(e.Now()), job.plannedEnd.state
	e.giveBack(job)
	e.life.End(&job.Job)
	e.scheduler.Release(job)
	e.tellOverlay(job)
	if job.plannedEnd.requeue {
		e.requeue(job)
		return
	}
	e.scheduler.Forget(job)
	e.retire(job)
}

func (e *Engine) requeue(job *Job) {
	ticket := job.ticket
	attempts := append(slices.Clip(ticket.Attempts), trace.Attempt{
		Start: job.StartedAt, End: e.Now(), State: ticket.State, Suspended: ticket.Suspended,
		Nodelist: ticket.Nodelist, Alloc: ticket.Alloc, Resized: ticket.Resized,
	})
	ticket.SetOutcome(trace.Outcome{State: trace.Pending, Attempts: attempts, Restarts: opt.Of(ticket.Restarts.Or(0) + 1)})
	keepsPlace := job.Placement.Extra && attempts[len(attempts)-1].State == trace.Preempted
	job.Placement, job.delay, job.sizes = Placement{}, 0, nil
	if keepsPlace {
		e.life.Return(&job.Job)
	} else {
		e.life.Requeue(&job.Job)
	}
	e.loop.Changed(&ticket.Job)
}

// retire gives a job with its final outcome back to the loop.
func (e *Engine) retire(job *Job) {
	e.life.Finish(&job.Job)
	e.tellOverlay(job)
	job.ticket, job.Placement.Shares = nil, nil
}

// show tells of a job that has started, been suspended, resumed or resized.
func (e *Engine) show(job *Job) {
	e.tellOverlay(job)
	if e.loop.Watched() {
		e.writeUnfinished(job)
		shown := &job.ticket.Job
		if job.Placement.Extra { // The overlay writes this only at the end.
			shown = new(*shown)
			shown.Sharing = &trace.Sharing{IsExtra: true}
		}
		e.loop.Changed(shown)
	}
}

func (e *Engine) writeUnfinished(job *Job) {
	ticket := job.ticket
	ticket.State, ticket.Reason = trace.Pending, job.Reason
	switch job.Phase() {
	case Running:
		e.writeAttempt(job)
		ticket.State = trace.Running
	case Suspended:
		e.writeAttempt(job)
		ticket.State = trace.Suspended
		ticket.Suspended = opt.Positive(job.Paused + e.Now() - job.pausedAt)
	}
}

func (e *Engine) writeAttempt(job *Job) {
	ticket := job.ticket
	ticket.Start = opt.Of(job.StartedAt)
	ticket.Suspended = opt.Positive(job.Paused)
	ticket.Backfilled = job.Placement.Backfilled
	if job.sizes != nil {
		ticket.Nodelist = job.sizes[0].Nodelist
		ticket.Alloc = job.sizes[0].Alloc
		ticket.Resized = slices.Clip(job.sizes[1:])
		return
	}
	if e.Hardware.Flat && job.Placement.CPUs == job.CPUs {
		return // Its request says it all.
	}
	size := e.sizeOf(job)
	ticket.Nodelist, ticket.Alloc = size.Nodelist, size.Alloc
}
