package trace

import "github.com/jobtrace/jobtrace/lib/opt"

// SchedulerStats says why jobs waited in a simulation under the slurm policy, from the run's start or the last such record.
// The total of waiting is exact. Its division by reason, and the caps, are estimated from samples.
type SchedulerStats struct {
	Time           int64         `json:"time" unit:"time"`
	Waiting        []Waiting     `json:"waiting"`         // By reason, the longest first.
	BackfillPasses int64         `json:"backfill_passes"` // Those that had a queue, up to the last that was sampled.
	BackfillCaps   []BackfillCap `json:"backfill_caps"`   // The caps that those passes hit, the most frequent first.
	Extra          opt.Extra
}

// RecordType returns "scheduler_stats".
func (*SchedulerStats) RecordType() string { return "scheduler_stats" }

// At returns the end of the period that the record covers.
func (s *SchedulerStats) At() int64 { return s.Time }

// Waiting is the time that jobs spent pending for one reason.
type Waiting struct {
	Reason     string  `json:"reason"`      // As squeue gives it.
	Seconds    float64 `json:"seconds"`     // Summed over the jobs.
	CPUSeconds float64 `json:"cpu_seconds"` // The same, each job weighted by the CPUs that it asks for.
	Extra      opt.Extra
}

// BackfillCap is a scheduler parameter that ended backfill passes early, or had them leave jobs out.
type BackfillCap struct {
	Name   string `json:"name"`   // Such as bf_max_job_test.
	Passes int64  `json:"passes"` // How many of the passes hit it.
	Extra  opt.Extra
}

// NodePower is Slurm's power saving switching nodes off or on in a simulation. Nodes are on until their first such record.
type NodePower struct {
	Time  int64  `json:"time" unit:"time"`
	Nodes string `json:"nodes"` // A host list.
	State Power  `json:"state"` // Off, or on from the moment that they begin to resume.
	Extra opt.Extra
}

// RecordType returns "node_power".
func (*NodePower) RecordType() string { return "node_power" }

// At returns the time of the switch.
func (p *NodePower) At() int64 { return p.Time }

// Power is whether a node draws power.
type Power string

// The states of power.
const (
	PowerOff Power = "off"
	PowerOn  Power = "on"
)
