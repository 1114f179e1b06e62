package cluster

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Pool is a flat machine: identical CPUs with no nodes, memory or GRES.
type Pool struct {
	CPUs  int64 `json:"cpus"`
	Extra opt.Extra
}

// RecordType returns "pool".
func (*Pool) RecordType() string { return "pool" }
func (p *Pool) addTo(m *Machine) { m.Pool = new(*p) }

// Node is one or more nodes that are alike.
type Node struct {
	Names          string  `json:"names" slurm:"NodeName"` // A host list.
	CPUs           int64   `json:"cpus" slurm:"CPUs,Procs"`
	Sockets        opt.Int `json:"sockets" slurm:"Sockets"`
	CoresPerSocket opt.Int `json:"cores_per_socket" slurm:"CoresPerSocket"`
	ThreadsPerCore opt.Int `json:"threads_per_core" slurm:"ThreadsPerCore"`
	Memory         opt.Int `json:"memory" unit:"memory" slurm:"RealMemory"` // Absent: never short.
	SpecMemory     opt.Int `json:"spec_memory" unit:"memory" slurm:"MemSpecLimit"`
	SpecCores      opt.Int `json:"spec_cores" slurm:"CoreSpecCount"`
	Gres           string  `json:"gres" slurm:"Gres"` // As in gpu:a100:2.
	GPUSockets     Words   `json:"gpu_sockets"`       // The socket of each GPU in that list, from 0, or "any": Cores= in gres.conf.
	Features       Words   `json:"features" slurm:"Features,Feature"`
	Weight         opt.Int `json:"weight" slurm:"Weight"`
	State          string  `json:"state" slurm:"State"` // At the start: "" (up), "drain" or "down".
	// What one node draws with no job, with all its CPUs allocated, and powered down. Slurm has no such keys.
	IdleWatts opt.Int `json:"idle_watts" slurm:"IdleWatts"`
	BusyWatts opt.Int `json:"busy_watts" slurm:"BusyWatts"`
	OffWatts  opt.Int `json:"off_watts" slurm:"OffWatts"`
	Extra     opt.Extra
}

// RecordType returns "node".
func (*Node) RecordType() string { return "node" }
func (n *Node) addTo(m *Machine) { m.Nodes = append(m.Nodes, *n) }

// Threads returns the CPUs of one of the node's cores. Where CPUs counts cores, that is 1.
func (n *Node) Threads() int64 {
	threads := max(n.ThreadsPerCore.Or(1), 1)
	if n.CPUs%threads != 0 || n.CPUs == n.Sockets.Or(1)*n.CoresPerSocket.Or(0) {
		return 1
	}
	return threads
}

// UsableCPUs returns the CPUs that jobs can have: all but those of the specialised cores.
func (n *Node) UsableCPUs() int64 { return n.CPUs - n.SpecCores.Or(0)*n.Threads() }

// UsableMemory returns the MiB that jobs can have. It is absent where the node never runs short.
func (n *Node) UsableMemory() opt.Int {
	if !n.Memory.IsSet() {
		return opt.Int{}
	}
	return opt.Of(max(n.Memory.Or(0)-n.SpecMemory.Or(0), 0))
}

// Switch is a switch of a tree topology: a leaf has nodes, any other has switches.
type Switch struct {
	Name     string `json:"name" slurm:"SwitchName"`
	Nodes    string `json:"nodes" slurm:"Nodes"`       // A host list.
	Switches string `json:"switches" slurm:"Switches"` // A host list.
	Extra    opt.Extra
}

// RecordType returns "switch".
func (*Switch) RecordType() string { return "switch" }
func (s *Switch) addTo(m *Machine) { m.Switches = append(m.Switches, *s) }

// Partition is a queue over some nodes.
type Partition struct {
	Name              string  `json:"name" slurm:"PartitionName"`
	Nodes             string  `json:"nodes" slurm:"Nodes"` // A host list, or ALL.
	Default           bool    `json:"default" slurm:"Default"`
	State             string  `json:"state" slurm:"State"` // "" (up), "down", "drain" or "inactive".
	MaxTime           opt.Int `json:"max_time" unit:"span" slurm:"MaxTime"`
	DefaultTime       opt.Int `json:"default_time" unit:"span" slurm:"DefaultTime"`
	OverTimeLimit     opt.Int `json:"over_time_limit" unit:"span" slurm:"OverTimeLimit"`
	MinNodes          opt.Int `json:"min_nodes" slurm:"MinNodes"`
	MaxNodes          opt.Int `json:"max_nodes" slurm:"MaxNodes"`
	MaxCPUsPerNode    opt.Int `json:"max_cpus_per_node" slurm:"MaxCPUsPerNode"`
	PriorityTier      opt.Int `json:"priority_tier" slurm:"PriorityTier"`
	PriorityJobFactor opt.Int `json:"priority_job_factor" slurm:"PriorityJobFactor"`
	OverSubscribe     string  `json:"oversubscribe" slurm:"OverSubscribe,Shared"` // NO, EXCLUSIVE, YES[:n] or FORCE[:n].
	ExclusiveUser     bool    `json:"exclusive_user" slurm:"ExclusiveUser"`       // A node runs the jobs of one user at a time. Exclusive=USER sets it.
	LLN               bool    `json:"lln" slurm:"LLN"`
	PreemptMode       Words   `json:"preempt_mode" slurm:"PreemptMode"`
	GraceTime         opt.Int `json:"grace_time" unit:"span" slurm:"GraceTime"`
	QOS               string  `json:"qos" slurm:"QOS"`
	AllowGroups       Words   `json:"allow_groups" slurm:"AllowGroups"`     // Empty: all.
	AllowAccounts     Words   `json:"allow_accounts" slurm:"AllowAccounts"` // Empty: all.
	DenyAccounts      Words   `json:"deny_accounts" slurm:"DenyAccounts"`
	AllowQOS          Words   `json:"allow_qos" slurm:"AllowQos"` // Empty: all.
	DenyQOS           Words   `json:"deny_qos" slurm:"DenyQos"`
	NeedsReservation  bool    `json:"needs_reservation" slurm:"ReqResv"`
	// These three replace the cluster's on the partition's nodes.
	SuspendTime    opt.Int `json:"suspend_time" unit:"span" slurm:"SuspendTime"`
	SuspendTimeout opt.Int `json:"suspend_timeout" unit:"span" slurm:"SuspendTimeout"`
	ResumeTimeout  opt.Int `json:"resume_timeout" unit:"span" slurm:"ResumeTimeout"`
	// BillingWeights are per CPU, per MiB, per node and so on, by TRES name.
	BillingWeights Weights `json:"billing_weights" slurm:"TRESBillingWeights"`
	JobDefaults
	Extra opt.Extra
}

// RecordType returns "partition".
func (*Partition) RecordType() string { return "partition" }
func (p *Partition) addTo(m *Machine) { m.Partitions = append(m.Partitions, *p) }

// AllowsQOS applies AllowQos, or without that DenyQos.
func (p *Partition) AllowsQOS(name string) bool {
	if len(p.AllowQOS) > 0 {
		return p.AllowQOS.Has(name)
	}
	return !p.DenyQOS.Has(name)
}

// JobDefaults fills in and caps requests, for a partition or else for the whole cluster.
type JobDefaults struct {
	DefMemPerCPU  opt.Int `json:"def_mem_per_cpu" unit:"memory" slurm:"DefMemPerCPU"`
	DefMemPerNode opt.Int `json:"def_mem_per_node" unit:"memory" slurm:"DefMemPerNode"`
	DefMemPerGPU  opt.Int `json:"def_mem_per_gpu" unit:"memory" slurm:"DefMemPerGPU"`
	DefCPUPerGPU  opt.Int `json:"def_cpu_per_gpu" slurm:"DefCpuPerGPU"`
	MaxMemPerCPU  opt.Int `json:"max_mem_per_cpu" unit:"memory" slurm:"MaxMemPerCPU"`
	MaxMemPerNode opt.Int `json:"max_mem_per_node" unit:"memory" slurm:"MaxMemPerNode"`
}

// Flatten replaces the machine's hardware by a pool of CPUs, which all its partitions share.
func (m *Machine) Flatten(cpus int64) {
	m.Pool = &Pool{CPUs: cpus}
	m.Nodes = nil
	m.Switches = nil
	m.Partitions = slices.Clone(m.Partitions)
	for i := range m.Partitions {
		m.Partitions[i].Nodes = AllNodes
	}
}
