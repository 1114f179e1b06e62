// Package engine takes a batch system's jobs through their lives and keeps count of its
// resources. A Scheduler gives it orders, which it checks before carrying them out.
package engine

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/power"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Scheduler decides which jobs run where. It never learns how long a job will really run.
type Scheduler interface {
	// Admit sees a job first. A refusal, in Slurm's words, rejects it.
	Admit(*Job) (refusal string, err error)
	// Adopt pins a job that was running at a warm start, or reports that it cannot.
	Adopt(*Job, *trace.Outcome) bool
	// Enqueue offers a job that has become eligible.
	Enqueue(*Job)
	// Release reports that a job has stopped running. It is enqueued again or forgotten.
	Release(*Job)
	// Forget reports that a job, whether enqueued or not, is gone.
	Forget(*Job)
	// Apply shows a record that is no job, after the engine has acted on it.
	Apply(trace.Record) error
	// Advance comes first in each second, and Schedule last.
	Advance()
	Schedule() error
	// Next returns the next second in which the scheduler wants to act, or sim.Never.
	Next() int64
	// Stop is the last call. It is the time to give waiting jobs their reasons.
	Stop()

	Updater
	Resizer
	ExtraHost
}

// Rules are the settings that govern a job's life, apart from scheduling.
type Rules struct {
	// Time limits are checked every LimitCheck seconds from Boot; with 0, they are exact.
	LimitCheck, Boot int64
	Requeue          bool // Jobs on a failed node go back to the queue.
	RequeueDelay     int64
	KillInvalid      bool // A job whose dependency can never be met is cancelled.
	// Remember is how long a finished job's start time stays known to dependencies.
	Remember int64
}

// Engine is the sim.Model of a batch system.
type Engine struct {
	Hardware *Hardware
	Rules    Rules
	Remarks  *remark.Log
	// Remedy, if set, returns a flag or command that lets a job run which never did, or "" if it knows none.
	Remedy func(job *Job, reason string) string
	// Free is what no running job holds. Only the engine changes it.
	Free *Free
	// Power is nil unless the machine switches idle nodes off.
	Power *power.Saver
	// Overlay is nil unless the run simulates what jobs really use.
	Overlay Overlay

	loop      *sim.Loop
	scheduler Scheduler
	life      *lifecycle.Tracker
	ends      sim.Agenda[endAlarm]
	jobs      []*Job // By slot; those not in use are gone.
	snapshots []simstate.Snapshot
	tally     tally
	warm      *warmStart // Nil except in the first second of one.
}

// New returns an engine, which needs a scheduler before it runs.
func New(loop *sim.Loop, hardware *Hardware) *Engine {
	e := &Engine{loop: loop, Hardware: hardware, Remarks: loop.Remarks, Free: hardware.NewFree()}
	e.tally.causes = map[string]*cause{}
	if loop.Trace.Header.AsOf.IsSet() {
		e.warm = &warmStart{updates: map[int64][]*trace.JobUpdate{}}
	}
	e.life = lifecycle.New(loop, lifecycle.Hooks{
		Enqueue: func(slot int) {
			e.scheduler.Enqueue(e.jobs[slot])
			e.tellOverlay(e.jobs[slot])
		},
		Cancel: func(slot int, reason string) {
			if reason != "" {
				e.neverRan(e.jobs[slot], reason)
			}
			e.Cancel(e.jobs[slot], reason)
		},
	})
	return e
}

// Use sets the scheduler. It must be called again whenever the rules change.
func (e *Engine) Use(scheduler Scheduler) {
	e.scheduler = scheduler
	e.life.Rules = lifecycle.Rules{RequeueDelay: e.Rules.RequeueDelay, KillInvalid: e.Rules.KillInvalid, MinJobAge: e.Rules.Remember}
}

// Now returns the simulated time.
func (e *Engine) Now() int64 { return e.loop.Now() }

// endAlarm ends or resizes a job's attempt, unless that has moved since the alarm was set.
type endAlarm struct {
	job *Job
	run int64
}

func (a endAlarm) stale() bool { return a.job.Phase() != Running || a.run != a.job.run }

// Next implements sim.Model.
func (e *Engine) Next() int64 {
	next := e.life.Next()
	if next <= e.Now() {
		return next
	}
	for e.ends.Len() > 0 && e.ends.Peek().stale() {
		e.ends.Pop()
	}
	if e.Power != nil && (e.Count() > 0 || !e.loop.Exhausted()) {
		next = min(next, e.Power.Next())
	}
	if e.Overlay != nil {
		next = min(next, e.Overlay.Next())
	}
	return min(next, e.ends.Next(), e.scheduler.Next())
}

// Advance implements sim.Model.
func (e *Engine) Advance() error {
	e.scheduler.Advance()
	e.life.Advance()
	if e.Overlay != nil {
		e.Overlay.Advance()
	}
	for e.ends.Next() <= e.Now() {
		switch due := e.ends.Pop(); {
		case due.stale():
		case due.job.plannedEnd.at > e.Now():
			e.resize(due.job)
		default:
			e.end(due.job)
		}
	}
	return nil
}

// Apply implements sim.Model.
func (e *Engine) Apply(record trace.Record) error {
	if job, isJob := record.(*trace.Job); isJob {
		e.life.Recall(job)
		e.tally.ranBefore = e.tally.ranBefore || job.Start.IsSet() || job.Attempts != nil
		return nil
	}
	if _, isChange := record.(*trace.ConfigChange); e.warm != nil && !isChange { // The old jobs come in under the latest settings.
		e.warm.keep(record, e.apply)
		return nil
	}
	return e.apply(record)
}

func (e *Engine) apply(record trace.Record) error {
	switch r := record.(type) {
	case *trace.NodePower:
		if e.Power != nil {
			e.Power.Recall(r)
		}
	case *trace.JobUpdate:
		return e.update(r)
	case *trace.NodeEvent:
		if err := e.applyNodeEvent(r); err != nil {
			return err
		}
	}
	if e.Overlay != nil {
		e.Overlay.Apply(record)
	}
	return e.scheduler.Apply(record)
}

// Decide implements sim.Model.
func (e *Engine) Decide() error {
	if e.warm != nil {
		if err := e.finishWarmStart(); err != nil {
			return err
		}
	}
	if err := e.life.Review(); err != nil {
		return err
	}
	if err := e.scheduler.Schedule(); err != nil {
		return err
	}
	if e.Power != nil {
		e.Power.Settle()
	}
	if e.Overlay != nil {
		return e.Overlay.Decide()
	}
	return nil
}

// Stop implements sim.Model.
func (e *Engine) Stop() error {
	e.scheduler.Stop()
	for job := range e.Jobs {
		e.writeUnfinished(job)
		if !e.loop.Stopped() {
			e.neverRan(job, job.Reason)
		}
		snapshot := job.Snapshot()
		snapshot.UpdatesTaken = job.updatesTaken
		if e.Overlay != nil {
			snapshot.Pace = e.Overlay.Stop(job)
		}
		e.snapshots = append(e.snapshots, snapshot)
		e.loop.Finish(job.ticket)
	}
	return e.tally.report(e.Remarks, e.loop.Stopped())
}

// Snapshots returns how the unfinished jobs stood at the stop, by id.
func (e *Engine) Snapshots() []simstate.Snapshot {
	slices.SortFunc(e.snapshots, func(a, b simstate.Snapshot) int { return cmp.Compare(a.Job, b.Job) })
	return e.snapshots
}

// Jobs yields every job in the system, in no particular order.
func (e *Engine) Jobs(yield func(*Job) bool) {
	for _, job := range e.jobs {
		if job.Phase() != lifecycle.Gone && !yield(job) {
			return
		}
	}
}

// Started returns how many of the jobs in the system are running or suspended.
func (e *Engine) Started() int64 { return e.life.Started() }

// Count returns the number of jobs in the system.
func (e *Engine) Count() int { return e.life.Count() }
