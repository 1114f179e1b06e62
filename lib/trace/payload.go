package trace

import "github.com/jobtrace/jobtrace/lib/opt"

var payloadRecords = []Record{&PayloadSample{}, &Process{}, &HostSample{}}

// Use is what a job really uses, as against what it asks for.
type Use struct {
	CPUSeconds opt.Float  `json:"cpu_seconds"`               // Over all its processes.
	PeakMemory opt.Int    `json:"peak_memory" unit:"memory"` // On its fullest node.
	Energy     opt.Int    `json:"energy_joules"`             // Measured, over all its nodes and attempts.
	Detail     *UseDetail `json:"use"`
}

// UseDetail is what a monitor inside the job saw.
type UseDetail struct {
	Method      string    `json:"method"`       // What gave the CPU time: cgroup, subreaper, proc or prmon.
	WallSeconds opt.Float `json:"wall_seconds"` // The exact run time.
	Counters
	Programs []ProgramUse `json:"programs"` // The use by process name.
	// TeardownSeconds is the CPU time that processes spent after their exit events, which the
	// programs share by their number of exits. Absent: the kernel gave no exit events.
	TeardownSeconds opt.Float `json:"teardown_seconds"`
	Profile         []Phase   `json:"profile"` // The use over time. Without it the use counts as constant.
	Pinned          string    `json:"pinned"`  // The CPUs that the job was confined to, as in 0-3,8.
	Extra           opt.Extra
}

// Counters are totals since a job began, over all its processes.
type Counters struct {
	UserSeconds   opt.Float `json:"user_seconds"`
	SystemSeconds opt.Float `json:"system_seconds"`
	Switches
	ReadChars  opt.Int `json:"read_chars"` // Bytes passed to read and its kin, cached or not.
	WriteChars opt.Int `json:"write_chars"`
	ReadBytes  opt.Int `json:"read_bytes"` // Bytes that reached storage.
	WriteBytes opt.Int `json:"write_bytes"`
}

// Switches counts context switches.
type Switches struct {
	Voluntary   opt.Int `json:"voluntary_switches"`
	Involuntary opt.Int `json:"involuntary_switches"`
}

// Unsampled names the ProgramUse that holds what no sample or exit event caught under a name.
const Unsampled = "(between samples)"

// ProgramUse is the use of all processes of one name since a job began.
type ProgramUse struct {
	Name       string  `json:"name"`
	Processes  int64   `json:"processes,omitzero"`
	CPUSeconds float64 `json:"cpu_seconds,omitzero"`
	Switches
	PSS   opt.Float `json:"pss"` // In a sample, at that moment; in a job, the peak.
	Extra opt.Extra
}

// Phase is a stretch of a job with steady use. A job's phases follow each other from its start.
type Phase struct {
	Seconds int64   `json:"seconds" unit:"span"`
	Cores   float64 `json:"cores"` // Kept busy, over all its nodes.
	Memory  opt.Int `json:"memory" unit:"memory"`
	Extra   opt.Extra
}

// UseOutcome is what sharing a node did to a job.
type UseOutcome struct {
	Sharing *Sharing `json:"sharing"`
}

// Sharing is a job's fate in a simulation of real use.
type Sharing struct {
	// IsExtra means that the last attempt ran in what other jobs left idle, and held nothing itself.
	IsExtra        bool    `json:"extra"`
	Delay          int64   `json:"delay,omitzero" unit:"span"` // Added to the last attempt by want of CPU.
	CPUSeconds     float64 `json:"cpu_seconds,omitzero"`       // Used by the last attempt.
	LostCPUSeconds float64 `json:"lost_cpu_seconds,omitzero"`  // Used by attempts that were preempted.
	Confined       bool    `json:"confined"`
	Extra          opt.Extra
}

// PayloadSample is a job's processes at one moment.
type PayloadSample struct {
	Time       int64     `json:"time" unit:"time"`
	Job        int64     `json:"job"`
	Elapsed    float64   `json:"elapsed"` // Since the job began.
	CPUSeconds opt.Float `json:"cpu_seconds"`
	// Efficiency is since the sample before, with 100 for one busy core.
	Efficiency opt.Float `json:"efficiency"`
	// AverageEfficiency is since the job began, with 100 for all its cores busy.
	AverageEfficiency opt.Float `json:"average_efficiency"`
	PSS               opt.Float `json:"pss"`
	RSS               opt.Float `json:"rss"`
	Swap              opt.Float `json:"swap"`
	Virtual           opt.Float `json:"virtual"`
	Processes         opt.Int   `json:"processes" unit:"count"`
	Threads           opt.Int   `json:"threads" unit:"count"`
	Counters
	Programs []ProgramUse `json:"programs"` // Those that run, or have run since the sample before.
	Pinned   string       `json:"pinned"`
	Extra    opt.Extra
}

// RecordType returns "payload_sample".
func (*PayloadSample) RecordType() string { return "payload_sample" }

// At returns the time of the sample.
func (s *PayloadSample) At() int64 { return s.Time }

// Process is the life of one process or thread of a job.
type Process struct {
	Time     int64     `json:"time" unit:"time"` // When it began.
	Job      int64     `json:"job"`
	Number   int64     `json:"number"` // From 1, in order of birth. Unlike a pid it is never reused.
	Parent   opt.Int   `json:"parent"` // The Number of the process that made it.
	PID      opt.Int   `json:"pid"`
	Thread   bool      `json:"thread"`
	Elapsed  float64   `json:"elapsed"`  // From the job's beginning to its own.
	Lifetime opt.Float `json:"lifetime"` // Absent if it outlived the log.
	Program  string    `json:"program"`  // The last that it executed, else its parent's.
	Execs    int64     `json:"execs,omitzero" unit:"count"`
	// FailedExecs are the paths that it tried in vain, as in a search of PATH.
	FailedExecs []string `json:"failed_execs"`
	ExitCode    opt.Int  `json:"exit_code"`
	Signal      string   `json:"signal"` // The one that killed it.
	Extra       opt.Extra
}

// RecordType returns "process".
func (*Process) RecordType() string { return "process" }

// At returns the time at which it began.
func (p *Process) At() int64 { return p.Time }

// HostSample is a node's spare capacity over the Interval that ends at Time.
type HostSample struct {
	Time       int64     `json:"time" unit:"time"`
	Host       string    `json:"host"`
	Interval   opt.Int   `json:"interval" unit:"span"`
	Cores      int64     `json:"cores" unit:"count"`
	IdleCores  opt.Float `json:"idle_cores"` // Time spent waiting for I/O is idle.
	Memory     int64     `json:"memory" unit:"memory"`
	FreeMemory opt.Int   `json:"free_memory" unit:"memory"` // MemFree, Buffers and Cached.
	// AvailableMemory is the kernel's estimate, which leaves out cache that cannot be dropped.
	AvailableMemory opt.Int `json:"available_memory" unit:"memory"`
	Swap            opt.Int `json:"swap" unit:"memory"`
	FreeSwap        opt.Int `json:"free_swap" unit:"memory"`
	Extra           opt.Extra
}

// RecordType returns "host_sample".
func (*HostSample) RecordType() string { return "host_sample" }

// At returns the time of the sample.
func (s *HostSample) At() int64 { return s.Time }
