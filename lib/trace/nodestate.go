package trace

import "github.com/jobtrace/jobtrace/lib/opt"

// NodeState is a measurement of some nodes. It holds until their next one.
type NodeState struct {
	Time         int64    `json:"time" unit:"time"`
	Nodes        string   `json:"nodes"` // A host list.
	State        Activity `json:"state"`
	Reservations string   `json:"reservations"` // Comma list of the job ids and reservations that the nodes are held for, the first one first.
	Jobs         string   `json:"jobs"`         // Comma list of the jobs on the nodes.
	Extra        opt.Extra
}

// RecordType returns "node_state".
func (*NodeState) RecordType() string { return "node_state" }

// At returns the time of the measurement.
func (s *NodeState) At() int64 { return s.Time }

// Activity is what a node is doing.
type Activity string

// The activities. Unwatched closes a node's measurements.
const (
	ActivityDown      Activity = "down"
	ActivityIdle      Activity = "idle"
	ActivityBusy      Activity = "busy"    // All its CPUs are allocated.
	ActivityRunning   Activity = "running" // Some are.
	ActivityDrained   Activity = "drained"
	ActivityDraining  Activity = "draining"
	ActivityError     Activity = "error" // A gap in the measurements.
	ActivityUnwatched Activity = "unwatched"
)

// Measured reports whether the activity is one of the six that a node can be seen in.
func (a Activity) Measured() bool {
	switch a {
	case ActivityDown, ActivityIdle, ActivityBusy, ActivityRunning, ActivityDrained, ActivityDraining:
		return true
	}
	return false
}

// Activity returns what a node in this service is doing, given whether it has jobs and whether they hold all its CPUs.
func (s Service) Activity(hasJobs, isFull bool) Activity {
	switch {
	case s == Down:
		return ActivityDown
	case s == Drain && hasJobs:
		return ActivityDraining
	case s == Drain:
		return ActivityDrained
	case !hasJobs:
		return ActivityIdle
	case isFull:
		return ActivityBusy
	}
	return ActivityRunning
}

// IsDrain reports whether the nodes are held idle for something: drain time, not Slurm's DRAIN state.
func (s *NodeState) IsDrain() bool {
	return s.State == ActivityIdle && s.Reservations != "" && s.Jobs == ""
}
