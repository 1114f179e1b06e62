package output

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/cpulist"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// takeCounts leaves out the controller's own defaults and estimates, to get back to what was given to sbatch.
func (r *reported) takeCounts() {
	nodes := max(r.nodeCount.Or(1), 1)
	if !r.CPUsPerTask.IsSet() && r.exactCPUs { // The JSON of 22.05 has it only as the least CPUs on a node.
		r.CPUsPerTask = opt.Positive(r.MinCPUs.Or(0) / r.TasksPerNode.Or(1))
	}
	if each, byGPU := r.CPUsPerGPU.Get(); byGPU { // The other counts then show what it comes to.
		r.CPUsPerTask = opt.Int{}
		if r.MinCPUs.Or(0) <= each*r.GPUsPerTask.Or(1) {
			r.MinCPUs = opt.Int{}
		}
	}
	if r.CPUsPerTask == opt.Of(1) && (!r.exactCPUs || r.RequestedGPUs() == 0) { // It matters only against DefCpuPerGPU.
		r.CPUsPerTask = opt.Int{}
	}
	if r.MinCPUs.Or(0) <= r.CPUsPerTask.Or(1)*r.TasksPerNode.Or(1) {
		r.MinCPUs = opt.Int{}
	}
	isSingle := r.Tasks == opt.Of(1) && (r.exactTasks || !r.GPUs.IsSet())
	if r.showsEstimateAsLimit(nodes) {
		r.MaxNodes = opt.Int{}
	}
	if isSingle && r.gaveNoCounts() {
		isSingle, r.Tasks = false, opt.Int{}
	}
	if isSingle && r.askedNodes() == 1 && r.State == trace.Pending && !r.MaxNodes.IsSet() {
		nodes = 1 // The controller's estimate can exceed the tasks.
	}
	if r.Tasks.Or(0) <= nodes && !r.mayHaveGivenTasks() {
		r.Tasks = opt.Int{}
	}
	if r.MaxNodes == r.Tasks && r.MaxNodes.Or(0) > nodes {
		r.MaxNodes = opt.Int{} // Newer versions show the tasks as the most nodes.
	}
	// Where no --nodes was given, a waiting job's count is only an estimate.
	if r.State != trace.Pending || r.MaxNodes.IsSet() || r.ranAsAsked(nodes) || isSingle || r.TasksPerNode.IsSet() {
		r.Nodes = opt.Of(nodes)
	}
	if each := r.TasksPerNode.Or(0); r.State == trace.Pending && each > 0 && r.Tasks.Or(0) > each*nodes {
		// It shrank before it was requeued. It will restart at its first size, which only its tasks still show.
		r.Nodes = opt.Of((r.Tasks.Or(0) + each - 1) / each)
		r.requested = ""
		r.cpus = opt.Int{}
	}
	if r.Tasks.Or(nodes) < nodes {
		r.Tasks = opt.Of(nodes)
	}
	if r.State != trace.Pending || r.MaxNodes.Or(0) <= nodes {
		r.MaxNodes = opt.Int{}
	}
}

// gaveNoCounts reports whether a waiting job is known to have neither --nodes nor --ntasks, which 26.05 places otherwise.
// The versions that show a submit line give a job with either of them a most nodes.
func (r *reported) gaveNoCounts() bool {
	return r.State == trace.Pending && r.submitLine != "" && !r.MaxNodes.IsSet() && !r.exactTasks && !r.line().Tasks.IsSet()
}

// askedNodes returns the count in the requested TRES, or 0.
func (r *reported) askedNodes() int64 {
	_, asked := history.CutTRES(r.requested, "node=")
	nodes, _ := strconv.ParseInt(asked, 10, 64) // A bad list is reported when all of it is read.
	return nodes
}

// ranAsAsked reports whether a requeued job may have asked for the nodes that it shows, which are those of its last run.
func (r *reported) ranAsAsked(nodes int64) bool {
	asked := r.askedNodes()
	return r.Restarts.IsSet() && (asked == 0 || asked >= nodes)
}

// showsEstimateAsLimit reports whether a waiting job's most nodes are only the controller's estimate.
// From 23.11 it shows that as both ends of the range until it has tested the job (_pack_node_cnt).
func (r *reported) showsEstimateAsLimit(nodes int64) bool {
	if r.State != trace.Pending || r.MaxNodes != opt.Of(nodes) || r.CPUsPerTask.Or(1) > 1 || r.TasksPerNode.IsSet() {
		return false
	}
	line := r.line()
	return r.askedNodes() > 0 && r.askedNodes() < nodes || !line.Nodes.IsSet() && cmp.Or(line.Tasks, line.GPUs).IsSet()
}

// mayHaveGivenTasks reports whether one task for each node may be the job's own request. The controller shows that
// for a job without --ntasks too, and beside GRES or --mincpus the two get other nodes or CPUs.
func (r *reported) mayHaveGivenTasks() bool {
	return r.Gres == "" && !r.GPUs.IsSet() && !r.MinCPUs.IsSet() || r.exactTasks || r.GPUsPerTask.IsSet() || r.line().Tasks.IsSet()
}

// line returns the options on the job's submit line, which only newer versions show.
func (r *reported) line() *trace.Job {
	var options trace.Job
	_, _ = sbatch.ApplySubmitLine(&options, r.submitLine, time.UTC) // What it can read is enough.
	return &options
}

func (r *reported) takeSharing() {
	switch r.sharing {
	case "":
		if r.submitLine != "" { // Version 0.0.45 of the JSON shows the sharing nowhere else.
			line := r.line()
			r.Exclusive = line.Exclusive
			r.ExclusiveUser = line.ExclusiveUser
			r.Oversubscribe = r.Oversubscribe || line.Oversubscribe
		}
	case "node":
		r.Exclusive = true
	case "user":
		r.ExclusiveUser = true
	default:
		r.note("--exclusive=" + r.sharing)
	}
}

// note records an option that has no field.
func (r *reported) note(option string) {
	r.Unmodelled = strings.TrimPrefix(r.Unmodelled+","+option, ",")
}

// noteOthers records those of some options that the job has.
func (r *reported) noteOthers(amounts map[string]opt.Int) {
	for _, option := range slices.Sorted(maps.Keys(amounts)) {
		if amounts[option].Or(0) > 0 {
			r.note(option)
		}
	}
}

// The values of --gres-flags that the controller shows.
const enforceBinding, disableBinding = "enforce-binding", "disable-binding"

// takeGres reads the lists by job, node, socket and task, and the CPUs and memory by GPU.
func (r *reported) takeGres() error {
	perNode, err := cluster.ParseResources(r.perNode)
	r.Gres = cluster.FormatResources(perNode)
	// The controller spells a default without the "gres" of a request (gres_select_util_job_set_defs).
	r.hasDefaultCPUs, r.hasDefaultMemory = strings.HasPrefix(r.cpusPerGres, "gpu:"), strings.HasPrefix(r.memPerGres, "gpu:")
	for _, form := range []struct {
		list, option string
		field        *opt.Int
	}{
		{r.perJob, "--gpus", &r.GPUs},
		{r.perTask, "--tres-per-task", &r.GPUsPerTask},
		{r.perSocket, "--gpus-per-socket", &r.GPUsPerSocket},
		{r.cpusPerGres, "--cpus-per-gpu", &r.CPUsPerGPU}, {r.memPerGres, "--mem-per-gpu", &r.MemPerGPU},
	} {
		resources, listErr := cluster.ParseResources(form.list)
		err = cmp.Or(err, listErr)
		for _, resource := range resources {
			switch resource.Name {
			case "cpu":
				r.exactCPUs = true
			case "gpu":
				*form.field = opt.Positive(min(form.field.Or(0)+resource.Count, 1<<30))
				r.GPUType = cmp.Or(r.GPUType, resource.Type)
			default:
				r.note(form.option + "=" + resource.Name)
			}
		}
	}
	if each := r.tasksPerGPU.Or(0); each > 0 && r.RequestedGPUs() == 0 {
		r.GPUs = opt.Of((r.TaskCount() + each - 1) / each)
	}
	return err
}

func (r *reported) takeDependency(remarks *remark.Log) {
	dependency, err := depend.Parse(r.Dependency)
	r.Dependency = dependency.String()
	if err != nil {
		remarks.Sayf("job %d: its dependency is left out: %v", r.ID, err)
	}
}

// fillRow gives the converter what accounting would have of the job.
func (r *reported) fillRow(c *Cluster) error {
	requested, requestedErr := c.knownTRES.Parse(r.requested, parseTRES)
	allocated, allocatedErr := c.knownTRES.Parse(r.allocated, parseTRES)
	if r.MemPerGPU.IsSet() && r.MemPerNode == r.MemPerGPU { // Newer JSON repeats it there.
		r.MemPerNode = opt.Of(0)
	}
	if !r.Tasks.IsSet() && r.Nodes.Or(0) > requested.Nodes.Or(r.Nodes.Or(0)) {
		requested.CPUs = opt.Int{} // They are those of the fewer nodes that Slurm had estimated.
	}
	requested.Nodes = cmp.Or(r.Nodes, requested.Nodes)
	r.row = &history.Row{
		ID: opt.Of(r.ID), ArrayID: r.ArrayID, ArrayTask: r.ArrayTask,
		ArrayLimit: r.ArrayLimit, HetID: r.HetID, HetOffset: r.HetOffset,
		Name: r.Name, User: r.User, Partition: r.Partition, QOS: r.QOS, Constraint: r.Constraint,
		SubmitLine: r.submitLine, Current: true,
		Submit: opt.Of(r.Submit), Eligible: r.Eligible, Start: r.Start, End: r.End,
		Requested: requested, MemPerCPU: r.MemPerCPU, MemPerNode: r.MemPerNode,
		State: r.State, Reason: r.Reason, Nodelist: history.NoNodes,
		ExitCode: r.ExitCode, Priority: r.Priority, Restarts: r.Restarts,
	}
	r.ExitCode, r.MemPerCPU = opt.Int{}, opt.Int{}
	if c.Has(Config) || requested.Memory.Or(0) == 0 {
		r.MemPerNode = opt.Int{} // The converter can tell a request for all memory from none.
	}
	if r.Start.IsSet() {
		allocated.CPUs, allocated.Nodes = cmp.Or(allocated.CPUs, r.cpus), cmp.Or(allocated.Nodes, r.nodeCount)
		r.row.Nodelist, r.row.Allocated = r.Nodelist, allocated
		r.cpusPerNode = unevenCPUs(r.cpusByNode, allocated.CPUs.Or(0))
		r.gpusPerNode = r.dividedGPUs()
	} else if !r.Tasks.IsSet() {
		r.row.Requested.CPUs = cmp.Or(requested.CPUs, r.cpus)
	}
	if r.CPUsPerGPU.IsSet() {
		r.row.Requested.CPUs = opt.Int{} // Versions differ on whether it includes those.
	}
	return cmp.Or(requestedErr, allocatedErr)
}

func parseTRES(list string) (history.Resources, error) {
	amounts, err := slurmconf.ParseTRES(list)
	if err != nil {
		return history.Resources{}, err
	}
	return history.ResourcesOf(amounts)
}

// unevenCPUs shares out the total in proportion to the counts, as in 8(x2),4, or returns "" where all are equal.
func unevenCPUs(counts []int64, total int64) string {
	var sum int64
	for _, count := range counts {
		sum += count
	}
	if sum <= 0 || total%sum != 0 {
		return ""
	}
	counts = slices.Clone(counts)
	for i := range counts {
		counts[i] *= total / sum
	}
	return cpulist.Format(counts)
}

// dividedGPUs lists the GPUs on each node of a job that asked for a total, or returns "".
func (r *reported) dividedGPUs() string {
	if len(r.gresByNode) < 2 || !cmp.Or(r.GPUs, r.GPUsPerTask).IsSet() {
		return ""
	}
	counts := make([]int64, len(r.gresByNode))
	for i, list := range r.gresByNode {
		counts[i] = cluster.CountGPUs(list)
	}
	if slices.Contains(counts, 0) { // The controller forgets them when the job ends.
		return ""
	}
	return cmp.Or(cpulist.Format(counts), fmt.Sprintf("%d(x%d)", counts[0], len(counts)))
}
