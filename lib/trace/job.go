package trace

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Job is a request and, where it is known, its outcome.
type Job struct {
	ID        int64   `json:"id"`        // Below 2^53, and unique in the trace.
	SourceID  opt.Int `json:"source_id"` // The id before renumbering.
	Name      string  `json:"name"`
	User      string  `json:"user"`
	Groups    string  `json:"groups"` // All of its user's Unix groups, for AllowGroups. Absent: any.
	Account   string  `json:"account"`
	Partition string  `json:"partition"` // May be a comma list.
	QOS       string  `json:"qos"`       // May be a comma list.

	Submit   int64   `json:"submit" unit:"time"`   // When it was first submitted.
	Begin    opt.Int `json:"begin" unit:"time"`    // It does not start earlier.
	Cancel   opt.Int `json:"cancel" unit:"time"`   // When its owner cancels it.
	Duration opt.Int `json:"duration" unit:"span"` // How long it runs if nothing kills it. No policy sees this.
	// DurationIs is at_least for a job that was killed or still runs, and guess where the duration is an estimate.
	DurationIs DurationIs `json:"duration_is"`
	TimeLimit  opt.Int    `json:"time_limit" unit:"span"` // 0 is none.
	TimeMin    opt.Int    `json:"time_min" unit:"span"`
	Deadline   opt.Int    `json:"deadline" unit:"time"` // It is removed once it cannot end by then.
	Resizes    []Resize   `json:"resizes"`              // In order of time.

	Nodes          opt.Int `json:"nodes" unit:"count"`
	MaxNodes       opt.Int `json:"max_nodes" unit:"count"` // With Nodes, a range.
	Tasks          opt.Int `json:"tasks" unit:"count"`
	CPUsPerTask    opt.Int `json:"cpus_per_task" unit:"count"`
	TasksPerNode   opt.Int `json:"tasks_per_node" unit:"count"`
	MinCPUs        opt.Int `json:"min_cpus" unit:"count"` // On each node.
	SocketsPerNode opt.Int `json:"sockets_per_node" unit:"count"`
	ThreadsPerCore opt.Int `json:"threads_per_core" unit:"count"` // The most that it uses. --hint=nomultithread is 1.
	MemPerNode     opt.Int `json:"mem_per_node" unit:"memory"`    // 0 is all of a node's memory.
	MemPerCPU      opt.Int `json:"mem_per_cpu" unit:"memory"`
	Gres           string  `json:"gres"`              // Per node.
	GPUs           opt.Int `json:"gpus" unit:"count"` // For the whole job, as sbatch --gpus.
	GPUsPerTask    opt.Int `json:"gpus_per_task" unit:"count"`
	GPUsPerSocket  opt.Int `json:"gpus_per_socket" unit:"count"`
	GPUType        string  `json:"gpu_type"` // The type of the GPUs that are not asked for through Gres.
	CPUsPerGPU     opt.Int `json:"cpus_per_gpu" unit:"count"`
	MemPerGPU      opt.Int `json:"mem_per_gpu" unit:"memory"`
	GresFlags      string  `json:"gres_flags"` // A comma list, such as enforce-binding.
	Constraint     string  `json:"constraint"`
	Prefer         string  `json:"prefer"`                  // A constraint that holds only if the job can start with it at once.
	Switches       opt.Int `json:"switches" unit:"count"`   // The most leaf switches that it may span.
	SwitchWait     opt.Int `json:"switch_wait" unit:"span"` // How long it waits for that.
	Licenses       string  `json:"licenses"`                // All of a:1,b:2, or any one of a:1|b:2.
	Reservation    string  `json:"reservation"`
	RequiredNodes  string  `json:"required_nodes"`
	ExcludedNodes  string  `json:"excluded_nodes"`
	Exclusive      bool    `json:"exclusive"`
	ExclusiveUser  bool    `json:"exclusive_user"` // It shares nodes only with its user's jobs.
	Contiguous     bool    `json:"contiguous"`
	SpreadJob      bool    `json:"spread_job"`
	Oversubscribe  bool    `json:"oversubscribe"`
	NoRequeue      bool    `json:"no_requeue"`
	Held           bool    `json:"held"`
	Nice           opt.Int `json:"nice" unit:"signed"`
	FixedPriority  opt.Int `json:"fixed_priority"` // Set by an administrator. 0 holds the job.
	// Dependency is spelt as for sbatch. A number names an ArrayID before an id, and 12_3 is one task.
	// A target that the trace lacks is satisfied. One that is submitted later is waited for.
	Dependency string `json:"dependency"`
	// Unmodelled lists the job's options that Slurm schedules by and that have no field, as in --tmp,--segment.
	Unmodelled string `json:"unmodelled"`

	ArrayID    opt.Int `json:"array_id"` // An array has one record for each task.
	ArrayTask  opt.Int `json:"array_task"`
	ArrayLimit opt.Int `json:"array_limit" unit:"count"` // The most tasks that run at once.
	HetID      opt.Int `json:"het_id"`                   // A heterogeneous job has one record for each component.
	HetOffset  opt.Int `json:"het_offset" unit:"count"`
	ExitCode   opt.Int `json:"exit_code" unit:"signed"` // Not zero: a job that runs to its end is FAILED.
	// EndsAs is the state of a job that runs to its end: CANCELLED if its owner stopped it at that point.
	EndsAs State `json:"ends_as"`

	// AddedBy is the edit that made the job up: grow, split or fill. SourceID is then the job that it copies or continues.
	AddedBy AddedBy `json:"added_by"`

	Fitted
	GridRequest
	Use
	Outcome
	// ExpectedStart is Slurm's own estimate for a job that was pending in a snapshot.
	ExpectedStart opt.Int  `json:"expected_start" unit:"time"`
	Simulated     bool     `json:"simulated"` // The outcome is a simulation's.
	Observed      *Outcome `json:"observed"`  // What really happened, once a simulation has replaced it.

	Origin Origin
}

// RecordType returns "job".
func (*Job) RecordType() string { return "job" }

// At returns the submit time.
func (j *Job) At() int64 { return j.Submit }

// NoteKill marks a job that really ended in a state other than by itself. A cancellation or a lack
// of memory is the job's own, and would come again; what the system did to it need not.
func (j *Job) NoteKill(state State) {
	j.DurationIs = AtLeast
	if state == Cancelled || state == OutOfMemory {
		j.EndsAs = state
	}
}

// AddedBy is an edit that adds jobs.
type AddedBy string

// The edits.
const (
	AddedByGrow  AddedBy = "grow"
	AddedBySplit AddedBy = "split"
	AddedByFill  AddedBy = "fill"
)

// DurationIs qualifies a duration that is not exact.
type DurationIs string

// The qualifiers.
const (
	AtLeast DurationIs = "at_least" // The job was killed, or still runs.
	Guess   DurationIs = "guess"    // The job never started, or its run time is an estimate.
)

// Outcome is what became of a job: its last attempt, and the earlier ones.
type Outcome struct {
	Eligible   opt.Int   `json:"eligible" unit:"time"`
	Start      opt.Int   `json:"start" unit:"time"` // Of the last attempt. Absent for a job that never ran.
	End        opt.Int   `json:"end" unit:"time"`
	State      State     `json:"state"`  // One of Slurm's states, or REJECTED for a job that Slurm would refuse.
	Reason     string    `json:"reason"` // Why it waits or never ran, in Slurm's words.
	Nodelist   string    `json:"nodelist"`
	Restarts   opt.Int   `json:"restarts" unit:"count"`
	Suspended  opt.Int   `json:"suspended" unit:"span"` // The time between Start and End in which it did not run.
	Priority   opt.Int   `json:"priority"`              // In a simulation, at its start.
	Backfilled bool      `json:"backfilled"`
	Alloc      Alloc     `json:"alloc"`    // What it held, in total over its nodes.
	Resized    []Resized `json:"resized"`  // What it held after each change of size.
	Attempts   []Attempt `json:"attempts"` // Its earlier runs, after which it went back to the queue.
	GridOutcome
	UseOutcome
	// Extra holds the unknown members of the job, or of its observed outcome.
	// SetOutcome keeps a job's; assigning a whole Outcome would lose them.
	Extra opt.Extra
}

// Alloc is what a job really held, in total over its nodes.
type Alloc struct {
	Partition string  `json:"partition"`
	QOS       string  `json:"qos"` // Given only where the job names several.
	CPUs      opt.Int `json:"cpus"`
	Nodes     opt.Int `json:"nodes" unit:"count"`
	Memory    opt.Int `json:"memory" unit:"memory"`
	Gres      string  `json:"gres"`
	// CPUsPerNode follows the nodelist, as in 8(x2),4. It is given only where nodes differ.
	CPUsPerNode string `json:"cpus_per_node"`
	// GPUsPerNode is a list of the same form. A snapshot gives it where the request leaves the division open.
	GPUsPerNode string `json:"gpus_per_node"`
	Extra       opt.Extra
}

// Attempt is a run that ended with the job going back to the queue.
type Attempt struct {
	Start     int64     `json:"start" unit:"time"`
	End       int64     `json:"end" unit:"time"`
	State     State     `json:"state"`
	Nodelist  string    `json:"nodelist"`
	Suspended opt.Int   `json:"suspended" unit:"span"`
	Alloc     Alloc     `json:"alloc"`
	Resized   []Resized `json:"resized"`
	GridOutcome
	Extra opt.Extra
}

// State is one of Slurm's job states.
type State string

// The states. Rejected is not Slurm's: there, such a job leaves no record.
const (
	Pending     State = "PENDING"
	Running     State = "RUNNING"
	Suspended   State = "SUSPENDED"
	Completed   State = "COMPLETED"
	Cancelled   State = "CANCELLED"
	Failed      State = "FAILED"
	Timeout     State = "TIMEOUT"
	NodeFail    State = "NODE_FAIL"
	Preempted   State = "PREEMPTED"
	BootFail    State = "BOOT_FAIL"
	Deadline    State = "DEADLINE"
	OutOfMemory State = "OUT_OF_MEMORY"
	Requeued    State = "REQUEUED"
	Resizing    State = "RESIZING"
	Revoked     State = "REVOKED"
	Rejected    State = "REJECTED"
)

var states = []State{Completed, Pending, Failed, Timeout, Cancelled, Running, Suspended, NodeFail, Preempted, BootFail,
	Deadline, OutOfMemory, Requeued, Resizing, Revoked, Rejected}

// HasOutcome reports whether anything is known of what became of the job.
func (o *Outcome) HasOutcome() bool { return o.State != "" || o.Start.IsSet() || o.End.IsSet() }

// SetOutcome replaces the outcome and keeps the job's unknown members.
func (j *Job) SetOutcome(outcome Outcome) {
	outcome.Extra = j.Extra
	j.Outcome = outcome
}

// BeginSimulation clears the outcome for a simulated one. A real one moves to Observed.
func (j *Job) BeginSimulation() {
	if !j.Simulated && j.HasOutcome() {
		j.Observed = new(j.Outcome)
		j.Observed.Extra = nil
	}
	extra := j.Extra
	j.Outcome = Outcome{} // Clears in place, where a literal with Extra would be copied.
	j.Extra, j.Simulated = extra, true
}

// TaskCount returns the tasks that the request amounts to.
func (j *Job) TaskCount() int64 {
	nodes := max(j.Nodes.Or(1), 1)
	if tasks := j.Tasks.Or(0); tasks > 0 {
		return tasks
	}
	return nodes * max(j.TasksPerNode.Or(1), 1)
}

// RequestedCPUs returns the CPUs that the request amounts to, before any rounding to cores or nodes.
func (j *Job) RequestedCPUs() int64 {
	const maxTasks = 1 << 31 // Keeps the product inside an int64.
	return min(j.TaskCount(), maxTasks) * max(j.CPUsPerTask.Or(1), 1)
}

// RequestedGPUs returns the GPUs that the request amounts to on the fewest nodes that it allows.
func (j *Job) RequestedGPUs() int64 {
	const maxCount = 1 << 20 // Keeps the products inside an int64.
	if gpus := j.GPUs.Or(0); gpus > 0 {
		return gpus
	}
	if each := j.GPUsPerTask.Or(0); each > 0 {
		return min(each, maxCount) * min(j.TaskCount(), 1<<31)
	}
	perNode := min(j.GPUsPerSocket.Or(0), maxCount) * min(j.SocketsPerNode.Or(1), maxCount)
	if perNode == 0 {
		resources, _ := cluster.ParseResources(j.Gres) // A bad list asks for none.
		for _, resource := range resources {
			if resource.Name == "gpu" {
				perNode += min(resource.Count, maxCount)
			}
		}
	}
	return min(perNode, 1<<31) * max(j.Nodes.Or(1), 1)
}

// Limit returns the job's time limit. It is absent where the job has none, which a time_limit of 0 says too.
func (j *Job) Limit() opt.Int { return opt.Positive(j.TimeLimit.Or(0)) }

// CPUs returns the CPUs that the job held, or where that is not recorded those it asked for.
func (j *Job) CPUs() int64 { return j.Alloc.CPUs.Or(j.RequestedCPUs()) }

// Origin is where a job was read.
type Origin struct {
	File string
	Line int64
}

// String returns file:line, or the file alone where it has no lines.
func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Errorf returns an error that names the job's file and line, or else its id.
func (j *Job) Errorf(format string, args ...any) error {
	place := fmt.Sprintf("job %d", j.ID)
	if j.Origin.File != "" {
		place = j.Origin.String()
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}
