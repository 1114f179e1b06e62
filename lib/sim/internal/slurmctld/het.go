package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Component is a part of a heterogeneous job, with the nodes on which backfill found that it can start now.
type Component struct {
	*Entry
	Nodes nodeset.Sparse
}

// StartHet starts a heterogeneous job if every component that waits is among those that are ready (_het_job_start_now).
func (c *Controller) StartHet(id int64, ready []Component) {
	if next, isJob := c.Loop.Upcoming().(*trace.Job); isJob && next.HetID == opt.Of(id) {
		return // One sbatch makes all components, but their submit times can lie seconds apart.
	}
	var components []Component
	for _, j := range c.hets[id] {
		i := slices.IndexFunc(ready, func(part Component) bool { return part.Pending == j.Pending })
		if i >= 0 {
			components = append(components, ready[i])
		} else if j.Run == nil {
			return
		}
	}
	if !c.withinLimitsTogether(components) || !c.chooseAfresh(components) && !c.clearNodesFor(components) {
		return
	}
	for _, part := range components {
		c.Start(part.Entry, Launch{Candidates: c.setOf(part.Nodes), Limit: part.Limit, Backfilled: true})
	}
}

// chooseAfresh gives the components the best nodes that are free now, whatever backfill has planned on them.
// No two share a node. It reports whether all found some.
func (c *Controller) chooseAfresh(components []Component) bool {
	afresh := slices.Clone(components)
	unused := slices.Clone(c.WithoutCompleting(c.Up))
	candidates := c.Machine.NewSet()
	for i, part := range afresh {
		candidates.SetAnd(unused, part.Allowed)
		c.Reservations.exclude(part.Line, c.Now(), part.Span, candidates)
		c.ExcludeOwned(part.Line, candidates)
		selection, fits := c.selectNodes(c.Reservations.RequestOver(part.Line, c.Now(), part.Span), candidates)
		if !fits {
			return false
		}
		afresh[i].Nodes = selection.Nodes
		selection.Nodes.RemoveFrom(unused)
	}
	copy(components, afresh)
	return true
}

func (c *Controller) setOf(nodes nodeset.Sparse) nodeset.Set {
	set := c.Machine.NewSet()
	nodes.AddTo(set)
	return set
}

// withinLimitsTogether checks licenses and limits for all components at once (_het_job_limit_check).
func (c *Controller) withinLimitsTogether(components []Component) bool {
	within := true
	licenses := slices.Clone(c.Machine.Free.Licenses)
	for _, part := range components {
		for kind, count := range part.LicenseCounts {
			licenses[kind] -= count
			within = within && licenses[kind] >= 0
		}
		within = within && part.Rules.CheckCounts() == "" && part.Rules.CheckResources(part.Wanted, nil, part.Span) == ""
		part.Rules.Run(part.Wanted, nil, 1)
	}
	for _, part := range components {
		part.Rules.Run(part.Wanted, nil, -1)
	}
	return within
}

// clearNodesFor reports whether all components' nodes are free. Where only others are in the way, it preempts them.
func (c *Controller) clearNodesFor(components []Component) bool {
	free := true
	for _, part := range components {
		if nodes := c.setOf(part.Nodes); !c.Machine.Fits(&part.Request, nodes) {
			_, victims, fits := c.Preemption.chooseVictims(part.Entry, &part.Request, nodes)
			cleared := fits && c.Preemption.preempt(part.Jobs[0], victims)
			free = free && cleared
		}
	}
	return free
}
