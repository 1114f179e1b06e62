package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// A job's record gives its totals, but not how they lie on its nodes, nor on a pool which CPUs are its own.

// saveShares describes what a job holds of each node, or returns nil if its record says as much.
func (c *Controller) saveShares(j *Job) (saved []simstate.Holding) {
	p := &j.Placement
	if !c.Hardware.Flat && len(p.Shares) == 1 && p.Shares[0].Gres == nil && p.Spare == nil {
		return nil
	}
	if !c.Hardware.Flat {
		return Save(p)
	}
	for node := range j.Run.Nodes.All {
		saved = appendHolding(saved, simstate.Holding{First: int64(node), Nodes: 1, CPUs: 1})
	}
	return saved
}

func appendHolding(saved []simstate.Holding, h simstate.Holding) []simstate.Holding {
	if last := len(saved) - 1; last >= 0 && continuesRun(&saved[last], &h) {
		saved[last].Nodes++
		return saved
	}
	return append(saved, h)
}

func continuesRun(run, next *simstate.Holding) bool {
	return run.First+run.Nodes == next.First && run.CPUs == next.CPUs && run.Spare == next.Spare &&
		run.Memory == next.Memory && slices.Equal(run.Gres, next.Gres)
}

// restoreShares is the reverse of saveShares. It reports false for shares that the machine cannot have.
func (c *Controller) restoreShares(o *site.Option, saved []simstate.Holding) (s nodeselect.Selection, valid bool) {
	p, nodes := &s.Placement, c.Hardware.Nodes
	p.Partition = o.Partition.Name
	hasSpare := slices.ContainsFunc(saved, func(h simstate.Holding) bool { return h.Spare > 0 })
	for _, h := range saved {
		if h.First < 0 || h.Nodes < 1 || h.First+h.Nodes > int64(len(nodes)) || len(h.Gres) > len(nodes[h.First].Usable.Gres) {
			return s, false
		}
		s.Nodes = s.Nodes.Append(nodeset.Run{First: int(h.First), Length: int(h.Nodes)})
		p.CPUs += h.Nodes * (h.CPUs - h.Spare)
		for node := h.First; node < h.First+h.Nodes && !c.Machine.Pool; node++ {
			p.Shares = append(p.Shares, engine.Share{Node: int32(node), CPUs: int32(h.CPUs), Memory: h.Memory, Gres: h.Gres})
			if hasSpare {
				p.Spare = append(p.Spare, int32(h.Spare))
			}
		}
	}
	p.Gain = c.Machine.GainOf(&o.Request, len(p.Shares))
	return s, saved != nil
}
