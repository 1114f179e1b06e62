package site

import (
	"math"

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
		times := min((r.MemPerCPU+limit-1)/limit, math.MaxInt16)
		r.CPUsPerTask *= times
		r.CPUs *= times
		r.NodeCPUs *= times
		r.MemPerCPU /= times
	} else if limit > 0 {
		raiseNodeCPUs(r, (r.MemPerNode+limit-1)/limit)
	}
	limit := caps.MaxMemPerNode.Or(0)
	return limit == 0 || r.MemPerNode <= limit && r.MemPerCPU <= limit/max(r.NodeCPUs, 1)
}
