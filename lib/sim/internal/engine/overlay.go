package engine

import (
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Overlay is a model of what jobs do with the resources that they are given. Unlike a Scheduler,
// it may know the truth about a job.
type Overlay interface {
	// Changed follows each change of a job's phase or size. When an attempt ends, the job is
	// Waiting and its Record has that attempt's outcome.
	Changed(*Job)
	// Apply shows a record that is no job, after the scheduler has seen it.
	Apply(trace.Record)
	// Advance goes before the second's ends, and Decide after the scheduler's decisions.
	Advance()
	Decide() error
	// Next returns the next second in which the overlay wants to act, or sim.Never.
	Next() int64
	// Stop brings an unfinished job's Record up to date, and returns what else a checkpoint needs.
	Stop(*Job) *simstate.Pace
}

// ExtraHost is the part of a Scheduler that lets a waiting job run as an extra one, in what other jobs leave idle.
type ExtraHost interface {
	// PlaceExtra reports whether a job may run on a node now, if it need not hold anything there. If so, it takes the job
	// out of the queue and returns its partition and time limit. Release follows as for any job.
	PlaceExtra(job *Job, node int) (Placement, bool)
}

// Record returns the whole of a job's record, for an Overlay to read and to add to.
func (j *Job) Record() *trace.Job { return &j.ticket.Job }

// Pace returns what Overlay.Stop left of a job in the checkpoint, or nil.
func (j *Job) Pace() *simstate.Pace {
	if j.ticket.Snapshot == nil {
		return nil
	}
	return j.ticket.Snapshot.Pace
}

// SetRunTime has a running job end by itself after running so many seconds in all, in place of its duration.
func (e *Engine) SetRunTime(job *Job, seconds int64) {
	job.delay = seconds - job.Duration()
	e.planEnd(job)
}

// StartExtra runs an eligible job as an extra one on a node, if the scheduler's rules allow it.
func (e *Engine) StartExtra(job *Job, node int) (started bool, err error) {
	if !e.Hardware.Flat && e.Free.Service[node] != trace.Up {
		return false, nil
	}
	placement, allowed := e.placeExtra(job, node)
	if !allowed {
		return false, nil
	}
	return true, e.Start(job, placement)
}

func (e *Engine) placeExtra(job *Job, node int) (Placement, bool) {
	placement, allowed := e.scheduler.PlaceExtra(job, node)
	placement.Extra = true
	if !e.Hardware.Flat {
		placement.Shares = []Share{{Node: int32(node)}}
	}
	return placement, allowed
}

// adoptExtra keeps an extra job running over a warm start, and reports whether it could.
func (e *Engine) adoptExtra(job *Job, then *trace.Outcome) bool {
	nodes, _, _ := e.Hardware.Find(then.Nodelist)
	if e.Hardware.Flat {
		nodes = []int{0}
	}
	if e.Overlay == nil || len(nodes) != 1 {
		return false
	}
	placement, allowed := e.placeExtra(job, nodes[0])
	if allowed {
		e.Pin(job, placement)
	}
	return allowed
}

// PreemptExtra ends an extra job's attempt. The job goes back to its old place in the queue at once.
func (e *Engine) PreemptExtra(job *Job) {
	job.plannedEnd = plannedEnd{at: e.Now(), state: trace.Preempted, requeue: true, ordered: true}
	e.end(job)
}

// extraAlloc is what an extra job holds. Without the zeros, a reader would go by its request.
func extraAlloc(alloc trace.Alloc) trace.Alloc {
	alloc.CPUs, alloc.Memory = opt.Of(0), opt.Of(0)
	return alloc
}

func (e *Engine) tellOverlay(job *Job) {
	if e.Overlay != nil {
		e.Overlay.Changed(job)
	}
}
