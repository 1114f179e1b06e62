package nodeselect

import "github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"

// Most jobs take one node, and any that makes them an offer will do. A tree then chooses by weights and by
// the number of nodes on each leaf, so only the chosen node need be asked what it offers.

// takesOneByTree reports whether a request is such a job's.
func (m *Machine) takesOneByTree(r *Request) bool {
	isPlain := r.Required == nil && r.Switches == 0 && !r.HasGres() && !r.meetsReserved && (r.Features == nil || r.Features.isSimple())
	return m.Tree != nil && m.Tree.endsWithRoot && r.MaxNodes == 1 && r.CPUs <= r.NodeCPUs && isPlain &&
		!m.Linear && m.Torus == nil && m.hasNoOwnMethod(r)
}

// keepFirstChoice leaves in a set, which must not be empty, only the node that such a job takes.
func (t *Tree) keepFirstChoice(nodes nodeset.Set, byWeight []nodeset.Set) {
	for _, group := range byWeight {
		if t.usable.SetAnd(nodes, group) > 0 {
			break
		}
	}
	for i := range t.switches {
		t.counts[i] = t.switches[i].sparse.CountIn(t.usable)
	}
	clear(t.used)
	clear(t.spread)
	t.mayLackCPUs = false
	leaf := t.bestLeaf(&picker{nodes: 1})
	t.usable.And(t.switches[leaf].nodes)
	clear(nodes)
	nodes.Put(t.usable.First(), true)
}
