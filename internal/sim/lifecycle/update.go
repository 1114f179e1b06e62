package lifecycle

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Find returns the job in the system that has an id, or nil.
func (t *Tracker) Find(id int64) *Job {
	if t.index == nil {
		t.buildIndex()
	}
	return t.index.byID[id]
}

// Requested returns the job's request with its updates so far. Its ticket keeps what was submitted.
func (j *Job) Requested() *trace.Job {
	if j.updated != nil {
		return j.updated
	}
	return &j.ticket.Job
}

// Amend changes the job's request, and returns a function that changes it back. Reconsider follows.
func (j *Job) Amend(update *trace.JobUpdate) (undo func()) {
	before := j.updated
	j.updated = new(*j.Requested())
	update.ApplyTo(j.updated)
	return func() { j.updated = before }
}

// IsHeld reports whether its owner or an administrator holds the job.
func (j *Job) IsHeld() bool {
	request := j.Requested()
	return request.Held || request.FixedPriority == opt.Of(0)
}

// Reconsider acts on a hold or a release. The model must have taken an eligible job out of its queue.
// One that is still eligible is enqueued again, and keeps its age.
func (t *Tracker) Reconsider(job *Job) {
	switch {
	case job.phase > Eligible:
	case job.IsHeld():
		job.phase, job.Reason, job.ticket.Eligible = Waiting, holdReason(job), opt.Int{}
		t.passTurn(job)
	case job.phase == Eligible:
		t.hooks.Enqueue(job.Slot)
	case !slices.Contains(t.arrived, job):
		t.recheck = append(t.recheck, job)
	}
}

// WasUpdated reports whether any update has been applied to the job.
func (j *Job) WasUpdated() bool { return j.updated != nil }
