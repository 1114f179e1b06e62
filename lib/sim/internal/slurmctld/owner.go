package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// This file is --exclusive=user and ExclusiveUser: such a job shares its nodes only with its own user's.

// OwnersMatter reports whether any node could be closed to a line's jobs because of who runs there.
func (c *Controller) OwnersMatter(l *Line) bool { return c.owners > 0 || l.OwnsNodes }

// Rival reports whether a running job keeps a line's jobs off its nodes.
func (l *Line) Rival(j *Job) bool { return j.User != l.User && (l.OwnsNodes || j.Run.ownsNodes) }

// ExcludeOwned takes from a set the nodes that other users' jobs close to a line now (filter_by_node_owner).
func (c *Controller) ExcludeOwned(l *Line, nodes nodeset.Set) {
	for _, j := range c.running {
		if l.Rival(j) {
			j.Run.Nodes.RemoveFrom(nodes)
		}
	}
}

// ExcludeOwnedAt takes out the nodes that are still closed at a time, those that stay in use longest first. It returns when the last
// one taken is empty, or 0, and reports false if the job cannot do without that one (_filter_exclusive_user_mcs_nodes).
func (c *Controller) ExcludeOwnedAt(l *Line, at int64, nodes nodeset.Set) (emptyAt int64, isEnough bool) {
	closed := slices.Clone(nodes)
	open := slices.Clone(nodes)
	c.ExcludeOwned(l, open)
	closed.AndNot(open)
	ends := map[int]int64{}
	for _, j := range c.running {
		for node := range j.Run.Nodes.All {
			if closed.Has(node) {
				ends[node] = max(ends[node], j.Run.End)
			}
		}
	}
	spare := nodes.Count() - l.MinNodes
	for _, node := range slices.SortedStableFunc(closed.All, func(a, b int) int { return cmp.Compare(ends[b], ends[a]) }) {
		if ends[node] <= at {
			break
		}
		emptyAt = ends[node]
		if spare <= 0 || l.Required != nil && l.Required.Has(node) {
			return emptyAt, false
		}
		nodes.Put(node, false)
		spare--
	}
	return emptyAt, true
}
