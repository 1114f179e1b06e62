package engine

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Updater is the part of a Scheduler that follows a change to a job.
type Updater interface {
	// Update takes a job out of the queue, and follows its changed request. A refusal leaves the request as it was.
	Update(*Job, *trace.JobUpdate) (refusal string, err error)
	// Refused reports whether an update from before a warm start was refused. The job has had it, and is not yet admitted.
	Refused(*Job) bool
}

// update follows Slurm's _update_job.
func (e *Engine) update(update *trace.JobUpdate) error {
	found := e.life.Find(update.Job)
	if found == nil {
		e.Remarks.Count(1, "job update", "ignored, because the job is not in the system then")
		return nil
	}
	job := e.jobs[found.Slot]
	for _, member := range update.Extra {
		if !trace.IsUserField(member.Name) {
			e.Remarks.Count(1, "job update", fmt.Sprintf("played without %.40q, which is not modelled", member.Name))
		}
	}
	started := job.Phase() > Eligible
	if started && (update.Partition != "" || update.QOS != "") {
		e.Remarks.Count(1, "job update", "left without effect on the partition and QOS, because the job has started")
		update = whileRunning(update)
	}
	undo := job.amend(update)
	refusal, err := e.scheduler.Update(job, update)
	if err != nil {
		return fmt.Errorf("job_update at %d: %w", update.Time, err)
	}
	job.updatesTaken = append(job.updatesTaken, refusal == "")
	if refusal != "" {
		e.Remarks.Count(1, "job update", "refused: "+refusal)
		undo()
	}
	e.life.Reconsider(&job.Job)
	e.tellOverlay(job)
	return nil
}

func whileRunning(update *trace.JobUpdate) *trace.JobUpdate {
	rest := *update
	rest.Partition, rest.QOS = "", ""
	return &rest
}

func (j *Job) amend(update *trace.JobUpdate) (undo func()) {
	limit, undoRequest := j.TimeLimit, j.Amend(update)
	j.TimeLimit = opt.Positive(j.Requested().TimeLimit.Or(0))
	return func() {
		j.TimeLimit = limit
		undoRequest()
	}
}

// SetTimeLimit changes a started job's limit.
func (e *Engine) SetTimeLimit(job *Job, limit opt.Int) {
	job.Placement.TimeLimit = limit
	if job.Phase() == Running {
		e.planEnd(job)
	}
}

// warmStart holds back the records of a warm start until all have come, so that each job is admitted with its updates.
type warmStart struct {
	steps   []func() error
	updates map[int64][]*trace.JobUpdate
}

// keep holds back a record that is no job.
func (w *warmStart) keep(record trace.Record, apply func(trace.Record) error) {
	record = trace.Clone(record)
	if update, isUpdate := record.(*trace.JobUpdate); isUpdate {
		w.updates[update.Job] = append(w.updates[update.Job], update)
		return
	}
	w.steps = append(w.steps, func() error { return apply(record) })
}

func (e *Engine) finishWarmStart() error {
	defer func() { e.warm = nil }()
	for _, step := range e.warm.steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// catchUp gives a job that is carried over a warm start the updates that it had by then.
func (e *Engine) catchUp(job *Job) {
	updates := e.warm.updates[job.ID]
	if saved := job.ticket.Snapshot; saved != nil { // Those that came before the job had no effect.
		job.updatesTaken = slices.Clone(saved.UpdatesTaken)
		updates = updates[max(len(updates)-len(job.updatesTaken), 0):]
	}
	for i, update := range updates {
		if wasRunning(job.Warm(), update.Time) {
			update = whileRunning(update)
		}
		undo := job.amend(update)
		if i == len(job.updatesTaken) { // No checkpoint tells.
			job.updatesTaken = append(job.updatesTaken, !e.scheduler.Refused(job))
		}
		if !job.updatesTaken[i] {
			undo()
		}
	}
}

// wasRunning reports whether a job ran when the records of a second were applied, which is after its ends and before its starts.
func wasRunning(outcome *trace.Outcome, moment int64) bool {
	if outcome == nil {
		return false
	}
	for _, attempt := range outcome.Attempts {
		if attempt.Start < moment && moment < attempt.End {
			return true
		}
	}
	return outcome.Start.Or(moment) < moment
}

// LimitWasUpdated reports whether the job's time limit is no longer the one that it was submitted with.
func (j *Job) LimitWasUpdated() bool { return j.Requested().TimeLimit != j.ticket.TimeLimit }

// HadUpdates reports whether any update has named the job, even one that was refused.
func (j *Job) HadUpdates() bool { return len(j.updatesTaken) > 0 }
