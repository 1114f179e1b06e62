package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// Resize implements engine.Resizer. As in Slurm's accounting, one run ends and a smaller one begins (job_pre_resize_acctg).
func (c *Controller) Resize(given *engine.Job, shrink func()) {
	j := c.JobOf(given)
	old, submitted, kept := j.Run, j.submitted, j.keptPriority
	c.endRun(j)
	j.submitted, j.keptPriority = submitted, kept
	shrink()
	selection := nodeselect.Selection{Nodes: nodesOf(j.Placement.Shares), Placement: j.Placement}
	if j.Placement.Shares == nil { // A pool's nodes have one CPU each.
		left := j.Placement.CPUs
		for node := range old.Nodes.All {
			if left > 0 {
				selection.Nodes = selection.Nodes.Append(nodeset.Run{First: node, Length: 1})
				left--
			}
		}
	}
	r := c.newRun(old.Option, &selection)
	r.Priority, r.reservation, r.term = old.Priority, old.reservation, old.term
	c.hold(j, r, c.Now())
}

// placeShrunk gives a job on a pool the CPUs that it has left at a warm start.
func (c *Controller) placeShrunk(o *site.Option, candidates nodeset.Set, cpus int) (nodeselect.Selection, bool) {
	candidates.And(c.Machine.Idle)
	idle := slices.Collect(candidates.All)
	if len(idle) < cpus {
		return nodeselect.Selection{}, false
	}
	return c.Machine.SelectOn(&o.Request, idle[:cpus], slices.Repeat([]int64{1}, cpus), nil), true
}

func nodesOf(shares []engine.Share) (nodes nodeset.Sparse) {
	for _, share := range shares {
		nodes = nodes.Append(nodeset.Run{First: int(share.Node), Length: 1})
	}
	return nodes
}
