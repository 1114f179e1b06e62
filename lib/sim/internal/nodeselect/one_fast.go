package nodeselect

import "github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"

// Most jobs take one node, and any that makes them an offer will do. First fit then chooses by weights, and a tree
// also by the number of nodes on each leaf, so only the chosen node need be asked what it offers.

// takesAnyOne reports whether a request is such a job's.
func (r *Request) takesAnyOne() bool {
	isPlain := r.Required == nil && r.Switches == 0 && !r.HasGres() && !r.meetsReserved && (r.Features == nil || r.Features.isSimple())
	return r.MaxNodes == 1 && r.CPUs <= r.NodeCPUs && isPlain
}

func (m *Machine) takesOneByTree(r *Request) bool {
	return m.Tree != nil && m.Tree.endsWithRoot && r.takesAnyOne() && !m.Linear && m.Torus == nil && m.hasNoOwnMethod(r)
}

// keepFirstFit leaves in a set, which must not be empty, only the first of its lightest nodes.
func keepFirstFit(nodes nodeset.Set, byWeight []nodeset.Set) {
	for _, group := range byWeight {
		if nodes.Meets(group) {
			nodes.And(group)
			break
		}
	}
	first := nodes.First()
	clear(nodes)
	nodes.Put(first, true)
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
