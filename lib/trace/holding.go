package trace

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Holding is what one run of a job held, over all its nodes.
type Holding struct {
	CPUs, Nodes, GPUs int64
	Memory            int64 // MiB. Zero where nothing says how much.
}

// Holding returns what the job held in an allocation. Where that does not say, it is what the job asked for.
func (j *Job) Holding(alloc *Alloc) Holding {
	h := Holding{
		CPUs: alloc.CPUs.Or(j.RequestedCPUs()), Nodes: alloc.Nodes.Or(j.Nodes.Or(1)), GPUs: cluster.CountGPUs(alloc.Gres),
	}
	if alloc.Gres == "" {
		h.GPUs = max(j.RequestedGPUs(), cluster.CountGPUs(j.Gres)*h.Nodes)
	}
	switch {
	case alloc.Memory.IsSet():
		h.Memory = alloc.Memory.Or(0)
	case j.MemPerNode.IsSet():
		h.Memory = j.MemPerNode.Or(0) * h.Nodes
	case j.MemPerCPU.IsSet():
		h.Memory = j.MemPerCPU.Or(0) * h.CPUs
	default:
		h.Memory = j.MemPerGPU.Or(0) * h.GPUs
	}
	return h
}

// HeldTRES is Holding by the names of trackable resources, with every GRES and license.
// Of licenses that are alternatives it counts the first. A list that cannot be read counts as none.
func (j *Job) HeldTRES(alloc *Alloc) cluster.TRES {
	h := j.Holding(alloc)
	held := cluster.TRES{"cpu": h.CPUs, "node": h.Nodes}
	if h.Memory > 0 {
		held["mem"] = h.Memory
	}
	add := func(prefix, list string, times int64) {
		resources, _ := cluster.ParseResources(list)
		held.AddResources(prefix, resources, times)
	}
	licenses, _, _ := strings.Cut(j.Licenses, "|")
	add("license/", licenses, 1)
	if alloc.Gres != "" {
		add("gres/", alloc.Gres, 1)
		return held
	}
	add("gres/", j.Gres, h.Nodes)
	if more := h.GPUs - held["gres/gpu"]; more > 0 {
		held.AddResources("gres/", []cluster.Resource{{Name: "gpu", Type: j.GPUType, Count: more}}, 1)
	}
	return held
}
