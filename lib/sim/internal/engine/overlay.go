package engine

import "github.com/jobtrace/jobtrace/lib/trace"

// Overlay is a model of what jobs do with the resources that they are given. Unlike a Scheduler,
// it may know the truth about a job.
type Overlay interface {
	// Changed follows each change of a job's phase or size. When an attempt ends, the job is
	// Waiting and its Record has that attempt's outcome.
	Changed(*Job)
}

// Record returns the whole of a job's record, for an Overlay to read and to add to.
func (j *Job) Record() *trace.Job { return &j.ticket.Job }

// SetRunTime has a running job end by itself after running so many seconds in all, in place of its duration.
func (e *Engine) SetRunTime(job *Job, seconds int64) {
	job.delay = seconds - job.Duration()
	e.setFate(job)
}

// Requeue ends a started job's attempt now, and sends it back to the queue whatever the rules say of requeues.
func (e *Engine) Requeue(job *Job, state trace.State) {
	job.fate = fate{at: e.Now(), state: state, requeue: true, ordered: true}
	e.end(job)
}

func (e *Engine) tellOverlay(job *Job) {
	if e.Overlay != nil {
		e.Overlay.Changed(job)
	}
}
