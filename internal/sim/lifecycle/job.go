package lifecycle

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Phase is where a job is in its life.
type Phase uint8

// The phases, in order.
const (
	Gone    Phase = iota
	Waiting       // For a dependency, its begin time, its array's throttle or a release.
	Eligible
	Running
	Suspended
)

// Job is the part of a model's job that the tracker keeps up.
type Job struct {
	Order int64 // Of arrival, from 1.
	// Slot is small and unique among the jobs in the system, to index a model's own tables.
	Slot       int
	EligibleAt int64
	Place      int64  // In the order in which jobs became eligible, from 1.
	StartedAt  int64  // The model sets it.
	Reason     string // Why it waits. Once it is eligible, the model sets it.

	ticket     *sim.Ticket
	updated    *trace.Job // Nil until its request changes.
	notBefore  int64
	dependency *dependency // Nil once it is met.
	dependents []dependent
	array      *array
	phase      Phase
	throttled  bool // It waits for a turn under its array's throttle.
	hasTurn    bool
	leftQueue  bool // Its array counts it as started.
}

// Phase returns where the job is in its life.
func (j *Job) Phase() Phase { return j.phase }

// hasStarted reports whether any attempt of the job has begun.
func (j *Job) hasStarted() bool { return j.phase > Eligible || j.ticket.Restarts.IsSet() }

// ref is a pointer to a job that can tell when the job's memory has been reused for a later one.
type ref struct {
	job   *Job
	order int64
}

func (j *Job) ref() ref { return ref{j, j.Order} }

func (r ref) present() bool { return r.job.phase != Gone && r.job.Order == r.order }

// put stores a value in a map that may still be nil.
func put[K comparable, V any](table *map[K]V, key K, value V) {
	if *table == nil {
		*table = map[K]V{}
	}
	(*table)[key] = value
}
