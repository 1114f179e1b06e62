package output

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type jobJSON struct {
	Name, Account, Partition, QOS         slurmjson.Text
	Features, Licenses, Dependency, Nodes slurmjson.Text
	CPUs, Tasks, Nice, Priority           slurmjson.Number
	Prefer, Cluster                       slurmjson.Text
	Deadline                              slurmjson.Number
	Flags, Shared, Exclusive              slurmjson.Words
	Contiguous                            bool
	Requeue                               *bool

	ID             slurmjson.Number   `json:"job_id"`
	User           slurmjson.Text     `json:"user_name"`
	UserID         slurmjson.Number   `json:"user_id"`
	States         slurmjson.Words    `json:"job_state"`
	Reason         slurmjson.Text     `json:"state_reason"`
	ExitCode       slurmjson.ExitCode `json:"exit_code"`
	Restarts       slurmjson.Number   `json:"restart_cnt"`
	Submit         slurmjson.Number   `json:"submit_time"`
	Eligible       slurmjson.Number   `json:"eligible_time"`
	Accrue         slurmjson.Number   `json:"accrue_time"`
	Start          slurmjson.Number   `json:"start_time"`
	End            slurmjson.Number   `json:"end_time"`
	LastTested     slurmjson.Number   `json:"last_sched_evaluation"`
	LastSuspend    slurmjson.Number   `json:"suspend_time"`
	RanBefore      slurmjson.Number   `json:"pre_sus_time"`
	TimeLimit      slurmjson.Number   `json:"time_limit"`
	TimeMin        slurmjson.Number   `json:"time_minimum"`
	NodeCount      slurmjson.Number   `json:"node_count"`
	MaxNodes       slurmjson.Number   `json:"max_nodes"`
	CPUsPerTask    slurmjson.Number   `json:"cpus_per_task"`
	TasksPerNode   slurmjson.Number   `json:"tasks_per_node"`
	MemPerNode     slurmjson.Number   `json:"memory_per_node"`
	MemPerCPU      slurmjson.Number   `json:"memory_per_cpu"`
	MinCPUs        slurmjson.Number   `json:"minimum_cpus_per_node"`
	Sockets        slurmjson.Number   `json:"sockets_per_node"`
	Threads        slurmjson.Number   `json:"threads_per_core"`
	TasksPerGPU    slurmjson.Number   `json:"tasks_per_tres"`
	Switches       slurmjson.Number   `json:"required_switches"`
	OldSwitches    slurmjson.Number   `json:"minimum_switches"`
	SwitchWait     slurmjson.Number   `json:"maximum_switch_wait_time"`
	Disk           slurmjson.Number   `json:"minimum_tmp_disk_per_node"`
	Segment        slurmjson.Number   `json:"segment_size"`
	TasksPerSocket slurmjson.Number   `json:"tasks_per_socket"`
	CoresPerSocket slurmjson.Number   `json:"cores_per_socket"`
	SubmitLine     slurmjson.Text     `json:"submit_line"`
	CPUsPerGres    slurmjson.Text     `json:"cpus_per_tres"`
	MemPerGres     slurmjson.Text     `json:"memory_per_tres"`
	PerNode        slurmjson.Text     `json:"tres_per_node"`
	PerJob         slurmjson.Text     `json:"tres_per_job"`
	PerTask        slurmjson.Text     `json:"tres_per_task"`
	PerSocket      slurmjson.Text     `json:"tres_per_socket"`
	Requested      slurmjson.Text     `json:"tres_req_str"`
	Allocated      slurmjson.Text     `json:"tres_alloc_str"`
	Reservation    slurmjson.Text     `json:"resv_name"`
	Required       slurmjson.Words    `json:"required_nodes"`
	Excluded       slurmjson.Words    `json:"excluded_nodes"`
	Planned        slurmjson.Text     `json:"scheduled_nodes"`
	ArrayID        slurmjson.Number   `json:"array_job_id"`
	ArrayTask      slurmjson.Number   `json:"array_task_id"`
	ArrayTasks     slurmjson.Text     `json:"array_task_string"`
	ArrayLimit     slurmjson.Number   `json:"array_max_tasks"`
	HetID          slurmjson.Number   `json:"het_job_id"`
	HetOffset      slurmjson.Number   `json:"het_job_offset"`
	GresByNode     []string           `json:"gres_detail"`
	Resources      json.RawMessage    `json:"job_resources"`
}

func (c *Cluster) addJob(j *jobJSON) error {
	job := &reported{
		states:      j.States,
		eligible:    j.Eligible.Positive(),
		accrue:      j.Accrue.Positive(),
		start:       j.Start.Positive(),
		end:         j.End.Positive(),
		lastTested:  j.LastTested.Positive(),
		cpus:        j.CPUs.Positive(),
		nodeCount:   j.NodeCount.Positive(),
		requested:   string(j.Requested),
		allocated:   string(j.Allocated),
		perNode:     string(j.PerNode),
		perJob:      string(j.PerJob),
		perTask:     string(j.PerTask),
		perSocket:   string(j.PerSocket),
		cpusPerGres: string(j.CPUsPerGres),
		memPerGres:  string(j.MemPerGres),
		tasksPerGPU: short(j.TasksPerGPU),
		arrayTasks:  string(j.ArrayTasks),
		submitLine:  string(j.SubmitLine),
		exactTasks:  j.hasFlag("EXACT_TASK_COUNT_REQUESTED", "JOB_NTASKS_SET"),
		exactCPUs:   j.hasFlag("EXACT_CPU_COUNT_REQUESTED", "JOB_CPUS_SET"),
		sharing:     sharingOf(strings.Join(j.Exclusive, ""), strings.Join(j.Shared, "")),
	}
	job.Job.Job = j.request()
	job.leftMemoryOpen = j.Flags != nil && !j.hasFlag("EXACT_MEMORY_REQUESTED", "JOB_MEM_SET")
	job.Outcome = trace.Outcome{
		Reason:   string(j.Reason),
		Nodelist: string(j.Nodes),
		Restarts: j.Restarts.Positive(),
		Priority: j.Priority.Int,
	}
	job.PlannedNodes = string(j.Planned)
	job.lastSuspend = j.LastSuspend.Or(0)
	job.ranBefore = j.RanBefore.Or(0)
	if j.NodeCount.Or(0) > 1 {
		job.cpusByNode, job.gresByNode = cpusByNodeOf(j.Resources), j.GresByNode
	}
	job.noteOthers(map[string]opt.Int{
		"--tmp":               j.Disk.Int,
		"--segment":           j.Segment.Int,
		"--ntasks-per-socket": short(j.TasksPerSocket),
		"--cores-per-socket":  short(j.CoresPerSocket),
	})
	c.name = cmp.Or(c.name, string(j.Cluster))
	return c.add(job)
}

// hasFlag takes a flag's names in different versions.
func (j *jobJSON) hasFlag(names ...string) bool {
	return slices.ContainsFunc(names, cluster.Words(j.Flags).Has)
}

func (j *jobJSON) request() trace.Job {
	job := trace.Job{
		ID:             j.ID.Or(0),
		Name:           string(j.Name),
		User:           cmp.Or(string(j.User), j.UserID.String()),
		Account:        string(j.Account),
		Partition:      string(j.Partition),
		QOS:            string(j.QOS),
		Submit:         j.Submit.Or(0),
		TimeLimit:      j.TimeLimit.TimeLimit(),
		TimeMin:        opt.Positive(j.TimeMin.TimeLimit().Or(0)),
		Deadline:       j.Deadline.Positive(),
		MaxNodes:       j.MaxNodes.Positive(),
		Tasks:          j.Tasks.Positive(),
		CPUsPerTask:    short(j.CPUsPerTask),
		TasksPerNode:   short(j.TasksPerNode),
		MemPerNode:     j.MemPerNode.Int,
		MemPerCPU:      j.MemPerCPU.Int,
		MinCPUs:        short(j.MinCPUs),
		SocketsPerNode: short(j.Sockets),
		ThreadsPerCore: short(j.Threads),
		Prefer:         string(j.Prefer),
		Switches:       cmp.Or(j.Switches.Positive(), j.OldSwitches.Positive()),
		SpreadJob:      j.hasFlag("SPREAD_JOB"),
		Oversubscribe:  slices.ContainsFunc([]string{"oversubscribe", "shared"}, cluster.Words(j.Shared).Has),
		Constraint:     string(j.Features),
		Licenses:       string(j.Licenses),
		Reservation:    string(j.Reservation),
		RequiredNodes:  strings.Join(j.Required, ","),
		ExcludedNodes:  strings.Join(j.Excluded, ","),
		Contiguous:     j.Contiguous,
		NoRequeue:      j.Requeue != nil && !*j.Requeue,
		Dependency:     string(j.Dependency),
		Nice:           nonZero(int64(int32(j.Nice.Or(0)))), // The older versions write a negative one unsigned.
		ExitCode:       opt.Positive(j.ExitCode.Code),
		ArrayID:        j.ArrayID.Positive(),
		HetID:          j.HetID.Positive(),
	}
	if job.Switches.IsSet() {
		job.SwitchWait = j.SwitchWait.Int
	}
	if j.hasFlag("GRES_BINDING_ENFORCED", "GRES_ENFORCE_BIND") {
		job.GresFlags = enforceBinding
	} else if j.hasFlag("GRES_BINDING_DISABLED", "GRED_BINDING_DISABLED", "GRES_DISABLE_BIND") {
		job.GresFlags = disableBinding
	}
	if job.ArrayID.IsSet() {
		job.ArrayTask, job.ArrayLimit = j.ArrayTask.Int, j.ArrayLimit.Positive()
	}
	if job.HetID.IsSet() {
		job.HetOffset = opt.Of(j.HetOffset.Or(0))
	}
	return job
}

// short reads one of Slurm's 16-bit counts, whose two highest values mean none.
func short(n slurmjson.Number) opt.Int {
	if n.Or(0) >= 1<<16-2 {
		return opt.Int{}
	}
	return n.Positive()
}

// cpusByNodeOf reads job_resources in its three shapes. It gives up quietly on any other,
// because the allocation's totals still stand.
func cpusByNodeOf(resources json.RawMessage) (counts []int64) {
	var shapes struct {
		Old json.RawMessage `json:"allocated_nodes"`
		New json.RawMessage `json:"nodes"`
	}
	var since2405 struct {
		Allocation []struct{ CPUs struct{ Count int64 } }
	}
	var since2205 []struct{ Sockets json.RawMessage }
	var in2108 map[string]struct{ CPUs int64 }
	switch {
	case json.Unmarshal(resources, &shapes) != nil:
	case json.Unmarshal(shapes.New, &since2405) == nil:
		for _, node := range since2405.Allocation {
			counts = append(counts, node.CPUs.Count)
		}
	case json.Unmarshal(shapes.Old, &since2205) == nil:
		for _, node := range since2205 {
			counts = append(counts, int64(bytes.Count(node.Sockets, []byte(`"allocated`))))
		}
	case json.Unmarshal(shapes.Old, &in2108) == nil:
		for i := range len(in2108) {
			counts = append(counts, in2108[strconv.Itoa(i)].CPUs)
		}
	}
	return counts
}
