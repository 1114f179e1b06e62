package engine

import (
	"math"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// The phases in which a scheduler sees a job.
const (
	Waiting   = lifecycle.Waiting
	Eligible  = lifecycle.Eligible
	Running   = lifecycle.Running
	Suspended = lifecycle.Suspended
)

// Job is a job in the system. A scheduler may set Reason and only reads the rest.
type Job struct {
	lifecycle.Job
	ID        int64
	CPUs      int64   // As requested.
	TimeLimit opt.Int // As requested.
	Paused    int64   // Seconds spent suspended in this attempt, up to its last resumption.
	Placement Placement

	ticket       *sim.Ticket
	run          int64  // Changes whenever the end alarm does.
	updatesTaken []bool // Whether each of its updates so far was accepted.
	pausedAt     int64
	delay        int64           // What an overlay adds to this attempt.
	resizes      []trace.Resize  // Those still to come in this attempt.
	sizes        []trace.Resized // All that this attempt has had, if it has been resized.
	naturalEnd   naturalEnd
	plannedEnd   plannedEnd
}

// naturalEnd is how a job ends if it is left alone. It is copied from the ticket, which has left the cache by the time the job starts.
type naturalEnd struct {
	duration int64
	state    trace.State
	runsOn   bool // It was not seen to end by itself.
	resizes  bool
}

func naturalEndOf(job *trace.Job, limit opt.Int) naturalEnd {
	n := naturalEnd{job.Duration.Or(limit.Or(units.Unlimited)), trace.Completed, job.DurationIs == trace.AtLeast, job.Resizes != nil}
	switch {
	case job.EndsAs != "":
		n.state, n.runsOn = job.EndsAs, false
	case n.runsOn && job.Observed != nil && job.Observed.State == trace.Timeout:
		n.state = trace.Timeout // Nothing says that more time would have let it succeed.
	case job.ExitCode.Or(0) != 0:
		n.state = trace.Failed
	}
	return n
}

// plannedEnd is how the present attempt ends, unless something else comes first.
type plannedEnd struct {
	at      int64
	state   trace.State
	requeue bool
	ordered bool // By the scheduler.
}

// Duration returns how long a started job needs on its nodes. No scheduler may ask.
func (j *Job) Duration() int64 {
	if gain := j.Placement.Gain; gain != 0 {
		return int64(math.Ceil(float64(j.naturalEnd.duration) * (1 - gain)))
	}
	return j.naturalEnd.duration
}

// Request returns the job's record, less everything that a real scheduler cannot know.
func (j *Job) Request() trace.Job {
	request := *j.Requested()
	request.HideFuture()
	return request
}

// Warm returns the outcome that the job had at a warm start, or nil.
func (j *Job) Warm() *trace.Outcome { return j.ticket.Warm }

// ReallyRan reports whether the job is known to have run on a real system. It is for messages alone.
func (j *Job) ReallyRan() bool { return j.ticket.Observed != nil && j.ticket.Observed.Start.IsSet() }

// SetPriority records the job's priority in its outcome.
func (j *Job) SetPriority(priority int64) { j.ticket.Priority = opt.Of(priority) }

// Elapsed returns how long a started job has run by a moment, not counting suspension.
func (j *Job) Elapsed(moment int64) int64 {
	if j.Phase() == Suspended {
		moment = j.pausedAt
	}
	return moment - j.StartedAt - j.Paused
}

// LimitEnd returns when a started job reaches its time limit, or sim.Never.
func (j *Job) LimitEnd() int64 {
	if limit, limited := j.Placement.TimeLimit.Get(); limited {
		return j.StartedAt + j.Paused + limit
	}
	return sim.Never
}

// timesOutEarly reports whether a job has more time than it had when it really timed out, as under a higher MaxTime.
func (j *Job) timesOutEarly() bool {
	allowed := j.Placement.TimeLimit.Or(units.Unlimited) + j.Placement.Overrun
	return j.naturalEnd.state == trace.Timeout && j.naturalEnd.duration+units.Minute < allowed
}

// Placement is what a job is given when it starts.
type Placement struct {
	CPUs      int64    // In total.
	Shares    []Share  // In node order; none on a pool.
	Spare     []int32  // Of each share's CPUs, those that are held but not counted; nil for none.
	Sharing   *Sharing // Nil unless its partition lets jobs share CPUs.
	Licenses  []int64  // By the hardware's index.
	Partition string
	QOS       string // Set where the job named several.
	TimeLimit opt.Int
	Overrun   int64 // Seconds that the job may run past its limit.
	// Gain is the share of its run time that the job saves on these nodes.
	Gain       float64
	Backfilled bool
	// Extra means that the job holds nothing, and runs in what others leave idle on its one node.
	Extra bool
}

// Sharing is a placement in a partition whose CPUs may have several jobs. Then the scheduler alone answers for their use.
type Sharing struct {
	Row  int                   // From 1; 0 until the scheduler has put it in one, and where only preemption shares CPUs.
	CPUs map[int32]nodeset.Set // Which ones, by node.
}

// CPUsOn returns which CPUs of a node a placement has, or nil if only their number counts.
func (p *Placement) CPUsOn(node int32) nodeset.Set {
	if p.Sharing == nil {
		return nil
	}
	return p.Sharing.CPUs[node]
}

// InRow reports whether jobs of the placement's own partition may have its CPUs too.
func (p *Placement) InRow() bool { return p.Sharing != nil && p.Sharing.Row > 0 }

// At returns a job's entry in a table by slot, which it grows as needed.
func At[T any](table *[]T, job *Job) *T {
	if job.Slot >= len(*table) {
		*table = append(*table, make([]T, job.Slot+1-len(*table))...)
	}
	return &(*table)[job.Slot]
}

// Restarts returns how often the job has been requeued.
func (j *Job) Restarts() int64 { return j.ticket.Restarts.Or(0) }
