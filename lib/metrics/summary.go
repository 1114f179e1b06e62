// Package metrics turns the records of a trace into numbers: waits, utilisation and the
// rest of a [Summary], and the [Accuracy] of a simulation. [Table] lists those that runs are compared by.
//
// Spans are seconds, times are Unix seconds and shares run from 0 to 1. A number that is
// not defined, such as the mean of nothing, is absent. Traces must be in order, as
// [trace.EachSorted] gives them; memory does not grow with their length.
package metrics

import (
	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Summary is the metrics of one trace.
type Summary struct {
	About
	Schedule
	// Observed is the same metrics of what really happened, where a simulation replaced it.
	Observed *Schedule `json:"observed,omitempty"`
	// Oversubscription is set for a simulation of oversubscribed nodes.
	Oversubscription *Oversubscription `json:"oversubscription,omitempty"`
	// Grid is set where the machine has sites.
	Grid *Grid `json:"grid,omitempty"`
	// Reasons is set for a simulation under the slurm policy in which jobs waited.
	Reasons *Reasons `json:"reasons,omitempty"`
	// NodeCount is the machine's nodes, if it has any.
	NodeCount opt.Float `json:"-"`
	// Asked is Options.Metrics, and Measured their values by name.
	Asked    []*Metric            `json:"-"`
	Measured map[string]opt.Float `json:"metrics,omitempty"`
}

// About says where a trace's outcomes come from.
type About struct {
	// UnmodelledOptions counts the simulated jobs that had each option which Slurm schedules by and the simulation did not.
	UnmodelledOptions OptionCounts `json:"unmodelled_options,omitempty"`
	Source            string       `json:"source,omitempty"`
	Kind              Kind         `json:"kind"`
	Engine            string       `json:"engine,omitempty"`
	Policy            string       `json:"policy,omitempty"`
	Changes           []string     `json:"changes,omitempty"`
	Stale             bool         `json:"stale,omitempty"` // The outcomes are older than the last change.
	Run               string       `json:"run,omitempty"`
	Repeat            opt.Int      `json:"repeat,omitzero"`
	Seed              opt.Int      `json:"seed,omitzero"`
	Stopped           opt.Int      `json:"stopped,omitzero"` // When a simulation was ended early.
	// Verdict says how far a replay can be trusted, or the one that a what-if goes on from.
	Verdict *trace.Verdict `json:"verdict,omitempty"`
	// Header is the trace's own.
	Header trace.Header `json:"-"`
}

// Kind is what a trace's outcomes are.
type Kind string

// The kinds.
const (
	Requests Kind = "requests" // There are no outcomes.
	History  Kind = "history"
	Replay   Kind = "replay"  // A simulation of unchanged jobs and settings.
	WhatIf   Kind = "what-if" // A simulation after a change.
)

func aboutOf(header *trace.Header, simulated, anyOutcome bool) About {
	about := About{
		Header: *header, Stopped: header.StoppedAt(), Source: header.Source,
		Kind: Requests, Changes: header.Changes, Stale: header.Stale && anyOutcome,
	}
	if run := header.Run; run != nil {
		about.Run, about.Repeat, about.Seed = run.Name, run.Repeat, run.Seed
	}
	if simulation := header.Simulation; simulation != nil {
		about.Engine, about.Policy, simulated = simulation.Engine, simulation.Policy, true
	}
	switch {
	case simulated && len(header.Changes) > 0:
		about.Kind, about.Verdict = WhatIf, header.Baseline
	case simulated:
		about.Kind = Replay
	case anyOutcome:
		about.Kind = History
	}
	return about
}

// Schedule is the metrics of one set of outcomes.
type Schedule struct {
	Jobs     int64                 `json:"jobs"`
	Ran      int64                 `json:"ran"`
	NeverRan int64                 `json:"never_ran"`
	States   map[trace.State]int64 `json:"states"`
	// Unstarted splits the jobs that never ran by cause, the commonest first.
	Unstarted []Cause `json:"never_ran_causes,omitempty"`

	Work Work `json:"work"`
	// Cohort is the baseline's jobs alone.
	Cohort Cohort `json:"-"`

	From        int64     `json:"from"` // The window of utilisation, queue and throughput.
	To          int64     `json:"to"`
	Makespan    int64     `json:"makespan"`
	Utilization opt.Float `json:"utilization"` // Of the CPUs.
	Resources   Resources `json:"resources"`
	Throughput  opt.Float `json:"jobs_per_hour"`
	Arrivals    Arrivals  `json:"arrivals"`
	Energy      *Energy   `json:"energy,omitempty"`
	// Drain is the share of the schedulable node time that was held idle. Only a comparison measures it.
	Drain opt.Float `json:"drain_share,omitzero"`

	Wait            tally.Distribution `json:"wait"` // From submission.
	EligibleWait    tally.Distribution `json:"eligible_wait"`
	RunTime         tally.Distribution `json:"run_time"`
	Slowdown        tally.Distribution `json:"slowdown"`
	BoundedSlowdown tally.Distribution `json:"bounded_slowdown"`

	QueueLength opt.Float  `json:"mean_queue_length"`
	Backlog     opt.Float  `json:"mean_backlog_cpu_seconds"`
	Backfilled  opt.Float  `json:"backfilled"` // Absent for a history that marks no job so.
	Limits      TimeLimits `json:"time_limits"`
	Lost        LostWork   `json:"lost_cpu_seconds"`

	Longest       Longest        `json:"longest_waits"`
	NodeKinds     []NodeKind     `json:"node_kinds,omitempty"`
	Shares        []AccountShare `json:"shares,omitempty"`
	Breakdowns    []Breakdown    `json:"by,omitempty"`
	WaitHistogram []Class        `json:"wait_histogram"`
	Timeline      *Timeline      `json:"timeline,omitempty"`
	// These are for charts, and are filled in only if Options.Pictures asks.
	WaitByShape WaitByShape `json:"-"`
	Occupancy   *Occupancy  `json:"-"`
}

// Cause is a number of jobs that never ran for one reason.
type Cause struct {
	State  trace.State `json:"state"`
	Reason string      `json:"reason"`
	Jobs   int64       `json:"jobs"`
}

// Resources is the use of each thing that a machine has.
type Resources struct {
	CPUs   *Resource `json:"cpus,omitempty"`
	Nodes  *Resource `json:"nodes,omitempty"`
	Memory *Resource `json:"memory,omitempty"` // In MiB.
	GPUs   *Resource `json:"gpus,omitempty"`
}

// Resource is the use of one thing within the window.
type Resource struct {
	Capacity float64 `json:"capacity"`
	// Inferred means that the trace has no machine, so the capacity is the most ever in use at once.
	Inferred    bool      `json:"inferred,omitempty"`
	InService   float64   `json:"seconds_in_service"`
	Allocated   float64   `json:"seconds_allocated"`
	Utilization opt.Float `json:"utilization"`
}

// TimeLimits says how well limits foretell run times, over the ended jobs that have one.
type TimeLimits struct {
	Jobs     int64     `json:"jobs"`
	MeanUsed opt.Float `json:"mean_share_used"`
	TimedOut opt.Float `json:"timed_out"`
	// Histogram counts jobs by tenths of the limit used.
	Histogram [10]int64 `json:"histogram"`
}

// LostWork is the CPU-seconds of attempts that gave no result, by how they ended.
type LostWork struct {
	Preemption  float64 `json:"preemption"`
	NodeFailure float64 `json:"node_failure"`
	Timeout     float64 `json:"timeout"`
	JobFailure  float64 `json:"job_failure"`
	Requeue     float64 `json:"other_requeue"`
}

// Total returns all the work that was lost.
func (l LostWork) Total() float64 {
	return l.Preemption + l.NodeFailure + l.Timeout + l.JobFailure + l.Requeue
}

// Timeline is means over time: value i is of the Step from Start + i*Step.
type Timeline struct {
	Start       int64       `json:"start"`
	Step        int64       `json:"step"`
	CPUs        []opt.Float `json:"utilization,omitempty"`
	Memory      []opt.Float `json:"memory_utilization,omitempty"`
	GPUs        []opt.Float `json:"gpu_utilization,omitempty"`
	QueueLength []opt.Float `json:"queue_length"`
	Backlog     []opt.Float `json:"backlog_cpu_seconds"`
	Watts       []opt.Float `json:"watts,omitempty"`
}
