// Package simstate holds the parts of a checkpoint: what a stopped simulation needs in order to go on exactly.
package simstate

import "github.com/jobtrace/jobtrace/lib/opt"

// Standing is an association's decayed usage and fair-share factor.
type Standing struct {
	Account   string  `json:"account"`
	User      string  `json:"user"`
	Partition string  `json:"partition"`
	Usage     float64 `json:"usage,omitzero"`
	Recent    float64 `json:"recent,omitzero"` // Since the last period, and not part of Usage.
	Factor    float64 `json:"factor,omitzero"`
	Seen      float64 `json:"seen,omitzero"` // Its share of all usage, as the depth-oblivious formula last saw it.
}

// Budget is the decayed use that counts against a QOS's or an association's limits on minutes.
type Budget struct {
	QOS         string    `json:"qos"`
	Account     string    `json:"account"`
	User        string    `json:"user"`
	Partition   string    `json:"partition"`
	TRESSeconds []float64 `json:"tres_seconds"`
	WallSeconds float64   `json:"wall_seconds,omitzero"`
}

// Term is what the scheduler has decided of a job, beyond what its record says.
type Term struct {
	Job         int64     `json:"job"`
	TimeLimit   opt.Int   `json:"time_limit" unit:"span"` // As shortened by backfill.
	EvictAt     opt.Int   `json:"evict_at" unit:"time"`
	EvictAs     string    `json:"evict_as"` // The state that it then ends in.
	Requeue     bool      `json:"requeue"`
	Shares      []Holding `json:"shares"`
	Reservation string    `json:"reservation"` // The magnetic one that it runs in.
	Licenses    []int64   `json:"licenses"`    // Those that it got, of alternatives, in the order of the machine's.
	Row         *RowPlace `json:"row"`
	Meter       *Meter    `json:"meter"`
	// These are of a waiting job.
	PreemptsAgain opt.Int   `json:"preempts_again" unit:"time"`
	AccruesFrom   opt.Int   `json:"accrues_from" unit:"time"`
	Priorities    []float64 `json:"priorities"` // For each of its places in the queue, where they cannot be worked out again.
}

// Completing is the nodes of a job that has ended, while they clean up.
type Completing struct {
	Nodes    string  `json:"nodes"`
	Since    int64   `json:"since" unit:"time"`
	Until    int64   `json:"until" unit:"time"`
	Requeued opt.Int `json:"requeued"` // The job, if it then gets a new priority.
}

// RowPlace is what a job has in a partition that shares CPUs.
type RowPlace struct {
	CPUs  []int64 `json:"cpus"`           // Their numbers, node after node.
	Row   int64   `json:"row"`            // From 1; 0 where only preemption shares CPUs.
	Place int64   `json:"place,omitzero"` // In the order of turns.
	Turn  int64   `json:"turn,omitzero"`  // 0 waits, 1 fills a gap, 2 has its turn.
}

// Meter is how a started job is accounted, where a suspension or a change of settings keeps its record from telling.
type Meter struct {
	LimitEnd  int64 `json:"limit_end" unit:"time"` // When the scheduler expects it to end.
	ChargedTo int64 `json:"charged_to" unit:"time"`
	Promised  int64 `json:"promised,omitzero" unit:"span"` // The time left that counts against limits on running minutes.
}

// Holding is what a job holds of each of some adjacent nodes.
type Holding struct {
	First  int64   `json:"first,omitzero"` // The node's number in the machine, from 0.
	Nodes  int64   `json:"nodes"`
	CPUs   int64   `json:"cpus"`
	Spare  int64   `json:"spare,omitzero"` // Of those, the threads that only fill up a core.
	Memory int64   `json:"memory,omitzero"`
	Gres   []int64 `json:"gres"`
}

// Snapshot is how a job stood at the checkpoint. In a window, its record goes on to tell its final outcome.
type Snapshot struct {
	Job         int64   `json:"job"`
	Eligible    opt.Int `json:"eligible" unit:"time"`
	Priority    opt.Int `json:"priority"`
	Suspended   opt.Int `json:"suspended" unit:"span"`
	IsSuspended bool    `json:"is_suspended"`
	Place       int64   `json:"place,omitzero"` // In the order in which jobs became eligible.
	// A condition of a dependency stays met once it has been, even if it would not be met now.
	DependencyMet bool    `json:"dependency_met"`
	ConditionsMet []int64 `json:"conditions_met"` // By their places in it, from 0.
	UpdatesTaken  []bool  `json:"updates_taken"`  // For each of its updates: it was not refused.
	Pace          *Pace   `json:"pace"`
}

// Pace is how a job stands under oversubscription.
type Pace struct {
	Offered bool `json:"offered"` // It waits, and every node with room to spare has been tried.
	// These are of a started job.
	Tenancy   int64   `json:"tenancy,omitzero"`  // In the order in which jobs came onto their nodes, from 1.
	Progress  float64 `json:"progress,omitzero"` // The seconds of its duration that are done.
	FirstCPUs int64   `json:"first_cpus,omitzero"`
	Confined  bool    `json:"confined"`
	ConfineAt opt.Int `json:"confine_at" unit:"time"`
	PreemptAt opt.Int `json:"preempt_at" unit:"time"` // When its node will have been short of CPU for too long.
}

// Occurrence is a reservation as it stands.
type Occurrence struct {
	Name     string `json:"name"`
	First    int64  `json:"first" unit:"time"` // The start in its record.
	Start    int64  `json:"start" unit:"time"`
	End      int64  `json:"end" unit:"time"`
	LastUsed int64  `json:"last_used" unit:"time"`
	Nodes    string `json:"nodes"`
}

// Booking is the start that conservative backfilling has promised a job.
type Booking struct {
	Job   int64 `json:"job"`
	Start int64 `json:"start" unit:"time"`
	Place int64 `json:"place,omitzero"` // In the order in which bookings move up, from 1.
	// These are for a machine with nodes. A job that found no place there has no shares.
	Partition string    `json:"partition"`
	Shares    []Holding `json:"shares"`
	Licenses  []int64   `json:"licenses"`
	Tried     bool      `json:"tried"` // It could start no earlier, but for what the checkpoint names as freed.
}

// IdleNodes are nodes that power saving has not yet switched off.
type IdleNodes struct {
	Nodes string `json:"nodes"`
	Since int64  `json:"since" unit:"time"`
}
