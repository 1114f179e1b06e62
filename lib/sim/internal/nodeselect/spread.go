package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// spread takes as many nodes as the job may have, the lightest and lowest first (_eval_nodes_spread).
func (p *picker) spread(offers []offer) {
	first := len(p.picks)
	p.inOrder(offers, func(_, _ offer) int { return 0 })
	if !p.EvenSpread {
		return
	}
	// Slurm used to count the first nodes as filled up, and leave the others a task each.
	for i := first; i < len(p.picks); i++ {
		at, _ := slices.BinarySearchFunc(offers, p.picks[i].node, func(o offer, node int) int { return o.node - node })
		p.picks[i].cpus = offers[at].cpus
	}
}

// load is an offer with all the free CPUs of its node.
type load struct {
	offer
	free int64
}

// leastLoaded takes the nodes with the largest share of their CPUs free (_eval_nodes_lln).
func (p *picker) leastLoaded(offers []offer) {
	left := p.loads[:0]
	for _, o := range offers {
		if !p.taken.Has(o.node) {
			left = append(left, load{o, p.roomFor(o.node, p.r, p.gone).cpus})
		}
	}
	p.loads = left
	slices.SortStableFunc(left, func(a, b load) int { return cmp.Compare(a.weight, b.weight) })
	var previous load
	for len(left) > 0 && p.wantsMore() {
		best, last := p.scanForLeastLoaded(left, previous)
		previous = left[best]
		p.take(previous.offer)
		if p.LLNCreditsLast {
			p.credit(previous.offer, left[last].cpus)
		}
		left = slices.Delete(left, best, best+1)
	}
}

// scanForLeastLoaded returns the best of the lightest offers, and the last that Slurm examines.
// It stops at one that is as free as the previous choice.
func (p *picker) scanForLeastLoaded(offers []load, previous load) (best, last int) {
	size := func(o load) int64 { return int64(p.Hardware.Nodes[o.node].Usable.CPUs) }
	for i := 0; i < len(offers) && offers[i].weight == offers[0].weight; i++ {
		o := offers[i]
		last = i
		if i == 0 || offers[best].free*size(o) < o.free*size(offers[best]) {
			best = i
			if o.weight == previous.weight && o.free == previous.free {
				break
			}
		}
	}
	return best, last
}

// credit counts the latest pick for so many CPUs, if that is no more than it was taken for. The job may then use all that it offered.
func (p *picker) credit(offered offer, cpus int64) {
	if pick := &p.picks[len(p.picks)-1]; cpus <= pick.cpus {
		p.cpus += pick.cpus - cpus
		pick.cpus = offered.cpus
	}
}

// chooseWithinSwitches has a job with a range of nodes take fewer until they lie under few enough leaf switches,
// and reports whether they do (the end of _eval_nodes_topo).
func (m *Machine) chooseWithinSwitches(r *Request, offers []offer, required nodeset.Set, gone rank) bool {
	fewer := *r
	for m.Tree.leavesOf(m.taken) > r.Switches {
		fewer.WantNodes = min(fewer.WantNodes, len(m.picks)) - 1
		if fewer.WantNodes < r.MinNodes || !m.pick(&fewer, offers, required, gone) {
			return false
		}
	}
	return true
}

func (t *Tree) leavesOf(nodes nodeset.Set) (leaves int) {
	for _, s := range t.switches {
		if s.level == 0 && s.nodes.Meets(nodes) {
			leaves++
		}
	}
	return leaves
}
