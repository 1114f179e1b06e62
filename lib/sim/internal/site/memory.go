package site

import (
	"math"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
)

// setMemory fills in the default memory and applies the caps. It reports false for too much (_valid_pn_min_mem).
func (s *Site) setMemory(r *nodeselect.Request, w resources, p *Partition) bool {
	switch {
	case w.memPerNode.IsSet():
		r.MemPerNode = w.memPerNode.Or(0)
	case w.memPerCPU.IsSet():
		r.MemPerCPU = w.memPerCPU.Or(0)
	case w.memPerGPU.Or(0) > 0:
		r.MemPerGPU = w.memPerGPU.Or(0)
	case p.DefMemPerCPU.Or(0) > 0 || p.DefMemPerNode.Or(0) > 0:
		r.MemPerCPU, r.MemPerNode = p.DefMemPerCPU.Or(0), p.DefMemPerNode.Or(0)
	default:
		r.MemPerCPU, r.MemPerNode = s.DefMemPerCPU.Or(0), s.DefMemPerNode.Or(0)
	}
	caps := p.JobDefaults
	if caps.MaxMemPerCPU.Or(0) == 0 && caps.MaxMemPerNode.Or(0) == 0 {
		caps = s.JobDefaults
	}
	if limit := caps.MaxMemPerCPU.Or(0); limit > 0 && r.MemPerCPU > limit {
		times := min(ceil.Div(r.MemPerCPU, limit), math.MaxInt16)
		r.CPUsPerTask *= times
		r.CPUs *= times
		r.NodeCPUs *= times
		r.MemPerCPU = ceil.Div(r.MemPerCPU, times)
	} else if limit > 0 {
		s.backWithCPUs(r, min(ceil.Div(r.MemPerNode, limit), math.MaxInt16))
	}
	limit := caps.MaxMemPerNode.Or(0)
	return limit == 0 || r.MemPerNode <= limit && r.MemPerCPU <= limit/max(r.NodeCPUs, 1)
}

// backWithCPUs gives a job at least so many CPUs of each node, which its memory comes with.
// Where it can, Slurm makes the tasks larger.
func (s *Site) backWithCPUs(r *nodeselect.Request, cpus int64) {
	nodes := int64(r.MinNodes)
	switch {
	case cpus <= max(r.TasksPerNode, 1)*r.CPUsPerTask:
	case r.TasksPerNode > 0:
		r.CPUsPerTask = ceil.Div(cpus, r.TasksPerNode)
		r.CPUs, r.NodeCPUs = r.Tasks*r.CPUsPerTask, r.TasksPerNode*r.CPUsPerTask
	case s.Since("24.11"):
		r.CPUsPerTask = ceil.Div(cpus*nodes, r.Tasks)
		r.CPUs = r.Tasks * r.CPUsPerTask
		r.NodeCPUs, r.FreeCPUs = r.CPUsPerTask, max(r.FreeCPUs, r.CPUs/nodes)
		if r.MaxNodes == 1 {
			r.NodeCPUs = r.CPUs
		}
	default:
		raiseNodeCPUs(r, cpus)
	}
}
