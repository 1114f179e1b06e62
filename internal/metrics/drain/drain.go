// Package drain measures drain time: the time that nodes are held idle so that a job can gather
// enough of them, or for a reservation. It reads a trace's node_state records, or else
// estimates the states from the starts and node lists of its jobs.
//
// Amounts are node-seconds. Memory follows the nodes, the jobs in hand and the jobs that were drained for.
package drain

import (
	"time"

	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Options shape a measurement. The zero value measures a whole trace.
type Options struct {
	From, To units.Moment // A relative bound counts from the first node_state record.
	Periods  []NamedPeriod
	Every    calendar.Unit  // Adds a period for each of these.
	Zone     *time.Location // Of the calendar; nil is the local one.
	// Classes gives the class of each node by name. If it is empty, the machine's records do, as ClassBy says.
	Classes map[string]string
	ClassBy ClassBy
	Short   int64 // Drain is wasted on a job that then runs for less than this; 0 is 30 seconds.
	Remarks *remark.Log
}

// NamedPeriod is a time to measure apart. A bound that is not set is the trace's own.
type NamedPeriod struct {
	Name     string
	From, To units.Moment
}

// Result is the drain time of one trace.
type Result struct {
	Header trace.Header `json:"-"`
	Run    string       `json:"run,omitempty"`
	From   int64        `json:"from"`
	To     int64        `json:"to"`
	Nodes  int64        `json:"nodes"`
	// Estimated means that the trace has no states, so that what nodes were held for was worked out from its jobs.
	Estimated bool `json:"estimated"`
	Totals
	States   []State  `json:"states"`
	Classes  []Class  `json:"classes"`
	Periods  []Period `json:"periods"`  // The named ones.
	Calendar []Period `json:"calendar"` // Those of Options.Every.
	Timeline Timeline `json:"timeline"`

	ForJobs         int64         `json:"job_drain_node_seconds"`
	ForReservations int64         `json:"reservation_drain_node_seconds"`
	Short           int64         `json:"short_seconds"`
	Wasted          Group         `json:"wasted"`         // The jobs that ran for less than Short.
	NeverLaunched   Group         `json:"never_launched"` // The jobs that were not seen to start.
	Sliding         Group         `json:"sliding"`        // Those of them that slid twice or more.
	Outliers        Group         `json:"outliers"`
	Sizes           []Size        `json:"sizes"`
	Reservations    []Reservation `json:"reservations"` // Most drain first.
	Users           []Owner       `json:"users"`        // Most drain first.
	Accounts        []Owner       `json:"accounts"`
	Jobs            []Job         `json:"jobs"` // All that have drain, most first.
}

// Totals sums up some nodes over some time.
type Totals struct {
	Drain       int64 `json:"drain_node_seconds"`       // Idle, reserved and without a job.
	Allocated   int64 `json:"allocated_node_seconds"`   // Schedulable, and running something.
	Schedulable int64 `json:"schedulable_node_seconds"` // Idle, busy, running or draining.
	Error       int64 `json:"error_node_seconds"`
	Basis       int64 `json:"basis_node_seconds"`    // All that is accounted for: the sum of the states.
	Expected    int64 `json:"expected_node_seconds"` // The nodes times the time.

	DrainShare     opt.Float `json:"drain_share"`     // Of Schedulable.
	AllocatedShare opt.Float `json:"allocated_share"` // Of Schedulable.
	BasisShare     opt.Float `json:"basis_share"`     // Of Expected.
}

// State is one accumulator. There are four for each of the six activities, and one for errors.
type State struct {
	State       trace.Activity `json:"state"`
	Reserved    bool           `json:"reserved"`
	HasJobs     bool           `json:"has_jobs"`
	NodeSeconds int64          `json:"node_seconds"`
}

// Class is the share of one class of nodes.
type Class struct {
	Name  string `json:"name"`
	Nodes int64  `json:"nodes"`
	Totals
	States []State `json:"states"`
}

// Period is the share of a stretch of time, cut to what was measured.
type Period struct {
	Name string `json:"name"`
	From int64  `json:"from"`
	To   int64  `json:"to"`
	Totals
}

// Timeline is shares of the schedulable time, in equal steps.
type Timeline struct {
	Start          int64       `json:"start"`
	Step           int64       `json:"step"`
	DrainShare     []opt.Float `json:"drain_share"`
	AllocatedShare []opt.Float `json:"allocated_share"`
}

// Job is a job that nodes were held for.
type Job struct {
	ID    string `json:"id"`
	Drain int64  `json:"drain_node_seconds"`
	// Nodes is its size. For one that never ran and asked for no number, it is the most nodes held at once.
	Nodes    int64   `json:"nodes"`
	HeldFrom int64   `json:"held_from"`
	HeldTo   int64   `json:"held_to"`
	Slides   int64   `json:"slides"` // How often it lost held nodes without starting.
	Launched bool    `json:"launched"`
	RunTime  opt.Int `json:"run_time"` // Absent unless its start and end are known.
	Wasted   bool    `json:"wasted"`
	Outlier  bool    `json:"outlier"`
	// These come from the job's record, if the trace has one.
	Name    string      `json:"name,omitempty"`
	User    string      `json:"user,omitempty"`
	Account string      `json:"account,omitempty"`
	State   trace.State `json:"state,omitempty"`
}

// Reservation is the drain of something that is not a job.
type Reservation struct {
	Name  string `json:"name"`
	Drain int64  `json:"drain_node_seconds"`
}

// Group is the drain of some jobs.
type Group struct {
	Jobs            int64     `json:"jobs"`
	Drain           int64     `json:"drain_node_seconds"`
	EquivalentNodes opt.Float `json:"equivalent_nodes"` // So many nodes, idle all the time, lose as much.
}

// Size is the drain of the jobs of up to MaxNodes, and more than half as many.
type Size struct {
	Label    string `json:"label"`
	MaxNodes int64  `json:"most_nodes"`
	Group
	Median  opt.Float `json:"median_node_seconds"`
	PerNode opt.Float `json:"seconds_per_node"` // The drain over the sum of the jobs' nodes.
}
