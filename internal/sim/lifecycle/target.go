package lifecycle

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// target is the state of the job, task or array that a condition names.
type target struct {
	known      bool
	upcoming   bool // It, or a task of it, is yet to be submitted.
	unfinished bool
	failed     bool
	started    bool
	startedAt  int64
	dependents *[]dependent // Of one that is in the system.
}

type arrayTask struct{ array, task int64 }

func taskOf(job *trace.Job) arrayTask { return arrayTask{job.ArrayID.Or(-1), job.ArrayTask.Or(-1)} }

// find looks for a condition's target among the jobs that are to come, present and past.
func (t *Tracker) find(waiting *Job, condition depend.Condition) target {
	if condition.Kind == depend.AfterCorr && !condition.Task.IsSet() {
		condition.Task = waiting.ticket.ArrayTask
	}
	id, past := condition.Target, &t.history
	isArray := past.arrays.Has(id)
	if t.upcoming.has(condition, isArray) {
		return target{known: true, upcoming: true, unfinished: true}
	}
	var job *Job
	found := target{known: true, started: true}
	switch {
	case isArray && condition.Task.IsSet():
		task := arrayTask{id, condition.Task.Or(0)}
		job, found.failed = t.index.byTask[task], past.failedTasks[task]
	case isArray:
		found.failed = past.failedArrays.Has(id)
		if a := t.arrays[id]; a != nil {
			found.unfinished, found.dependents = true, &a.dependents
			found.started = a.unstarted == 0
			found.startedAt = max(a.lastStart, past.recalledStarts[id])
		}
	default:
		job = t.index.byID[id]
		found.known = past.jobs.Has(id)
		found.failed = past.failedJobs.Has(id)
	}
	if job != nil {
		found.unfinished, found.dependents = true, &job.dependents
		found.started, found.startedAt = job.hasStarted(), job.StartedAt
	} else if !found.unfinished && condition.Minutes > 0 {
		found.startedAt = past.lastStart(id, waiting.ticket.Submit)
	}
	return found
}

// history is what is known of the jobs submitted so far: about two bits for each.
type history struct {
	jobs, failedJobs     trace.IDSet
	arrays, failedArrays trace.IDSet
	failedTasks          map[arrayTask]bool
	starts               []recentStart
	recalledStarts       map[int64]int64 // By array: when the last of the tasks that ended before a warm start left the queue.
}

type recentStart struct{ id, start, forgetAt int64 }

func (h *history) has(id int64) bool { return h.jobs.Has(id) || h.arrays.Has(id) }

func (h *history) noteSubmission(job *trace.Job) {
	h.jobs.Add(job.ID)
	if id, inArray := job.ArrayID.Get(); inArray {
		h.arrays.Add(id)
	}
}

func (h *history) noteFailure(job *trace.Job) {
	h.failedJobs.Add(job.ID)
	if id, inArray := job.ArrayID.Get(); inArray {
		h.failedArrays.Add(id)
		put(&h.failedTasks, taskOf(job), true)
	}
}

// noteStart keeps the start of a job that has ended, for minJobAge.
func (h *history) noteStart(job *trace.Job, end, minJobAge int64) {
	if len(h.starts) == cap(h.starts) { // Lookups pass over what is forgotten, so it goes only to make room.
		h.starts = slices.DeleteFunc(h.starts, func(s recentStart) bool { return s.forgetAt < end })
		h.starts = slices.Grow(h.starts, len(h.starts)+64)
	}
	h.starts = append(h.starts, recentStart{job.ArrayID.Or(job.ID), job.Start.Or(end), end + minJobAge})
}

// lastStart returns the start of a finished job or array as it was known at a moment, or 0.
func (h *history) lastStart(id, moment int64) (start int64) {
	for _, recent := range h.starts {
		if recent.id == id && recent.forgetAt >= moment {
			start = max(start, recent.start)
		}
	}
	return start
}

// index finds the jobs in the system.
type index struct {
	byID       map[int64]*Job
	byTask     map[arrayTask]*Job
	singletons map[singleton]*singletonGroup
}

func (x *index) add(job *Job) {
	put(&x.byID, job.ticket.ID, job)
	if job.array != nil {
		put(&x.byTask, taskOf(&job.ticket.Job), job)
	}
	name := singletonOf(job)
	if x.singletons[name] == nil {
		put(&x.singletons, name, &singletonGroup{})
	}
	x.singletons[name].add(job)
}

// remove drops a job that has gone, and returns the earliest that is left of its user and name, or nil.
func (x *index) remove(job *Job) *Job {
	delete(x.byID, job.ticket.ID)
	delete(x.byTask, taskOf(&job.ticket.Job))
	name := singletonOf(job)
	first := x.singletons[name].noteGone()
	if first == nil {
		delete(x.singletons, name)
	}
	return first
}
