package infer

import (
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// footprint is what a request needs of a machine.
type footprint struct {
	partition, constraint, gres string
	required, excluded          string
	nodes, tasks, cpusPerTask   int64
	nodeCPUs                    int64 // On each node, if the tasks are spread evenly.
	nodeMemory, cpuMemory       int64
	nodeGPUs                    int64 // Besides those in gres.
	gpuType                     string
	neverStarted                bool // It was cancelled in the queue, so nothing shows that enough nodes exist.
}

func footprintOf(job *trace.Job) footprint {
	f := footprint{
		partition: job.Partition, constraint: job.Constraint, gres: job.Gres, gpuType: job.GPUType,
		required: job.RequiredNodes, excluded: job.ExcludedNodes,
		nodes: max(job.Nodes.Or(1), 1), tasks: job.TaskCount(), cpusPerTask: max(job.CPUsPerTask.Or(1), 1),
		nodeMemory: job.MemPerNode.Or(0), cpuMemory: job.MemPerCPU.Or(0),
	}
	nodeTasks := max(job.TasksPerNode.Or(1), 1)
	if job.TasksPerNode.Or(0) > 0 {
		f.nodes = max(f.nodes, ceil.Div(f.tasks, nodeTasks))
	}
	if job.Nodes.Or(0) > 0 {
		nodeTasks = max(nodeTasks, ceil.Div(f.tasks, max(f.nodes, job.MaxNodes.Or(0))))
	}
	switch gpus := job.GPUs.Or(0); {
	case job.GPUsPerTask.Or(0) > 0:
		f.nodeGPUs = job.GPUsPerTask.Or(0) * nodeTasks
	case gpus > 0:
		f.nodeGPUs = ceil.Div(gpus, f.nodes)
		if job.TasksPerNode.Or(0) == 0 { // Each of its nodes must have a GPU, which caps their number.
			nodeTasks = max(nodeTasks, ceil.Div(f.tasks, max(gpus, f.nodes)))
		}
	default:
		f.nodeGPUs = job.GPUsPerSocket.Or(0) * job.SocketsPerNode.Or(1)
	}
	f.nodeCPUs = max(nodeTasks*f.cpusPerTask, job.MinCPUs.Or(0))
	if job.CPUsPerGPU.IsSet() || job.MemPerGPU.IsSet() {
		gpus := max(f.nodeGPUs, ceil.Div(job.RequestedGPUs(), f.nodes))
		f.nodeCPUs = max(f.nodeCPUs, gpus*job.CPUsPerGPU.Or(0))
		f.nodeMemory = max(f.nodeMemory, gpus*job.MemPerGPU.Or(0))
	}
	outcome := evidenceOf(job)
	f.neverStarted = !outcome.Start.IsSet() && outcome.State == trace.Cancelled
	return f
}

// memoryFor returns the memory that the job needs on a node where it has so many CPUs.
func (f *footprint) memoryFor(cpus int64) int64 {
	perCPU := f.cpuMemory * min(cpus, units.MaxMemory/max(f.cpuMemory, 1))
	return min(max(f.nodeMemory, perCPU), units.MaxMemory)
}

// nodeGres returns the generic resources that the job needs on each node.
func (f *footprint) nodeGres() ([]cluster.Resource, error) {
	gres, err := cluster.ParseResources(f.gres)
	if f.nodeGPUs > 0 {
		gres = append(gres, cluster.Resource{Name: "gpu", Type: f.gpuType, Count: f.nodeGPUs})
	}
	return gres, err
}

// needsNodes reports whether a request says something that means nothing on a pool.
func needsNodes(job *trace.Job) bool {
	return job.Nodes.IsSet() || job.TasksPerNode.IsSet() || job.MinCPUs.IsSet() || job.Exclusive || job.MemPerNode.IsSet() ||
		job.Gres != "" || job.RequestedGPUs() > 0 || job.Constraint != "" || job.HetID.IsSet()
}

var featureName = regexp.MustCompile(`[^&|,\[\]()*\s]+(\*[0-9]+)?`)

// featuresOf returns the features that a constraint names, and whether each node needs all of them.
func featuresOf(constraint string) (features []string, all bool) {
	if constraint == "" {
		return nil, true
	}
	for _, feature := range featureName.FindAllString(constraint, -1) {
		feature, _, _ = strings.Cut(feature, "*")
		features = append(features, feature)
	}
	return features, !strings.ContainsAny(constraint, "|*")
}
