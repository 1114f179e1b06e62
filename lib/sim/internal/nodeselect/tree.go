package nodeselect

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Tree is topology/tree.
type Tree struct {
	// From 23.02 a switch is enough for a job only if its CPUs are.
	CountsCPUs bool
	// From 24.05 a nearer leaf wins only if it is enough, and a used leaf's nodes no longer count above it.
	NearerMustFit bool

	switches []networkSwitch
	// The last switch is above all the others.
	endsWithRoot bool
	// Working space.
	mayLackCPUs bool // Some switch with enough nodes may have too few CPUs for the job.
	usable      nodeset.Set
	counts      []int
	cpus        []int64 // Offered below each switch, before any node was taken.
	offered     []int64 // By node.
	used        []bool
	spread      []int // The sum of each switch's distances to the used ones.
}

type networkSwitch struct {
	nodes  nodeset.Set    // All below it.
	sparse nodeset.Sparse // The same.
	parent int            // Itself, at the top.
	level  int
}

// NewTree returns the topology of some switches. Nodes under no switch get one of their own at the top.
func NewTree(hardware *engine.Hardware, switches []cluster.Switch) (*Tree, error) {
	t, index := &Tree{usable: nodeset.New(len(hardware.Nodes))}, map[string]int{}
	for i, s := range switches {
		nodes, _, err := hardware.Find(s.Nodes)
		if err != nil {
			return nil, fmt.Errorf("switch %s: %w", s.Name, err)
		}
		t.switches = append(t.switches, networkSwitch{nodes: nodeset.Of(len(hardware.Nodes), nodes), parent: i})
		index[s.Name] = i
		t.usable.Or(t.switches[i].nodes)
	}
	children := make([][]int, len(switches))
	for i, s := range switches {
		names, err := hostlist.Expand(s.Switches)
		if err != nil {
			return nil, fmt.Errorf("switch %s: %w", s.Name, err)
		}
		for _, name := range names {
			child, known := index[name]
			if !known {
				return nil, fmt.Errorf("switch %s: its switch %s is not defined", s.Name, name)
			}
			children[i] = append(children[i], child)
			t.switches[child].parent = i
		}
	}
	if looped := t.raise(children); looped >= 0 {
		return nil, fmt.Errorf("switch %s is below itself", switches[looped].Name)
	}
	t.adoptStrays(len(hardware.Nodes))
	for i, s := range t.switches {
		for node := range s.nodes.All {
			t.switches[i].sparse = t.switches[i].sparse.Append(nodeset.Run{First: node, Length: 1})
		}
	}
	t.offered = make([]int64, len(hardware.Nodes))
	count := len(t.switches)
	t.endsWithRoot = count > 0 && t.switches[count-1].nodes.Count() == len(hardware.Nodes) &&
		!slices.ContainsFunc(t.switches, func(s networkSwitch) bool { return s.level > t.switches[count-1].level })
	t.counts = make([]int, count)
	t.cpus = make([]int64, count)
	t.used = make([]bool, count)
	t.spread = make([]int, count)
	return t, nil
}

// raise gives each switch its level and the nodes below it. It returns a switch in a loop, or -1.
func (t *Tree) raise(children [][]int) int {
	for changed := true; changed; {
		changed = false
		for i := range t.switches {
			s := &t.switches[i]
			for _, child := range children[i] {
				if below := t.switches[child]; below.level >= s.level || !s.nodes.Covers(below.nodes) {
					s.level, changed = max(s.level, below.level+1), true
					s.nodes.Or(below.nodes)
				}
			}
			if s.level > len(t.switches) {
				return i
			}
		}
	}
	return -1
}

// adoptStrays puts nodes that no switch names, such as newly added ones, on a leaf of their own below the highest switch.
func (t *Tree) adoptStrays(nodes int) {
	strays := nodeset.New(nodes)
	for node := range nodes {
		strays.Put(node, !t.usable.Has(node))
	}
	if strays.Count() == 0 {
		return
	}
	leaf, top := networkSwitch{nodes: strays, parent: len(t.switches)}, 0
	for i, s := range t.switches {
		if s.level > top {
			leaf.parent, top = i, s.level
		}
	}
	if top > 0 {
		t.switches[leaf.parent].nodes.Or(strays)
	}
	t.switches = append(t.switches, leaf)
}

func (t *Tree) pick(p *picker, offers []offer) {
	if len(offers) == 1 {
		p.takeFrom(offers)
		return
	}
	top := t.top(p, offers)
	if top == nil {
		return
	}
	p.ordered = p.ordered[:0]
	for _, o := range offers {
		if top.nodes.Has(o.node) && !p.taken.Has(o.node) {
			p.ordered = append(p.ordered, o)
		}
	}
	heaviest := p.takeLighterGroups()
	if heaviest == nil {
		return
	}
	copy(t.usable, p.taken)
	for _, o := range heaviest {
		t.usable.Put(o.node, true)
	}
	clear(t.spread)
	for i := range t.switches {
		s := &t.switches[i]
		t.counts[i] = s.sparse.CountIn(t.usable)
		t.used[i] = len(p.picks) > 0 && s.sparse.Meets(p.taken)
	}
	for i := range t.switches {
		if t.used[i] && t.switches[i].level == 0 {
			before := len(p.picks)
			t.useLeaf(p, i, heaviest)
			t.deduct(i, len(p.picks)-before)
		}
	}
	for p.wantsMore() {
		leaf := t.bestLeaf(p)
		if leaf < 0 {
			return
		}
		t.useLeaf(p, leaf, heaviest)
		t.deduct(leaf, t.counts[leaf])
		t.counts[leaf] = 0
	}
}

// deduct takes nodes off a leaf and the switches above it (_decrement_node_cnt).
func (t *Tree) deduct(leaf, nodes int) {
	for i, last := leaf, -1; t.NearerMustFit && i != last; i, last = t.switches[i].parent, i {
		t.counts[i] = max(t.counts[i]-nodes, 0)
	}
}

// addUpCPUs finds what the usable nodes below each switch offer.
func (t *Tree) addUpCPUs(offers []offer) {
	for _, o := range offers {
		t.offered[o.node] = o.cpus
	}
	for i, s := range t.switches {
		t.cpus[i] = 0
		for _, word := range s.sparse {
			for set := word.Bits & t.usable[word.Index]; set != 0; set &= set - 1 {
				t.cpus[i] += t.offered[word.Index<<6+bits.TrailingZeros64(set)]
			}
		}
	}
}

func (t *Tree) hasCPUs(i int, p *picker) bool { return !t.mayLackCPUs || t.cpus[i] >= p.cpus }

func (t *Tree) isEnough(i int, p *picker) bool { return t.counts[i] >= p.nodes && t.hasCPUs(i, p) }

// top returns the highest switch with the required nodes and enough others, preferring light nodes.
func (t *Tree) top(p *picker, offers []offer) (top *networkSwitch) {
	clear(t.usable)
	lightestOfAll, smallest := int64(math.MaxInt64), int64(math.MaxInt64)
	for i := range offers {
		t.usable.Put(offers[i].node, true)
		lightestOfAll = min(lightestOfAll, offers[i].weight)
		smallest = min(smallest, offers[i].cpus)
	}
	t.mayLackCPUs = t.CountsCPUs && (smallest < p.cpus || p.nodes != 1 || p.gpus > 0)
	if t.mayLackCPUs {
		t.addUpCPUs(offers)
	}
	if root := len(t.switches) - 1; t.endsWithRoot && len(offers) >= max(p.r.MinNodes, 1) && t.hasCPUs(root, p) {
		return &t.switches[root] // It has the lightest node, and the last word.
	}
	var topWeight int64
	for i := range t.switches {
		s := &t.switches[i]
		if top != nil && s.level < top.level || !s.nodes.Covers(p.taken) {
			continue
		}
		if !s.nodes.SharesAtLeast(max(p.r.MinNodes, 1), t.usable) || !t.hasCPUs(i, p) {
			continue
		}
		lightest := int64(math.MaxInt64)
		for j := 0; j < len(offers) && lightest > lightestOfAll; j++ {
			if s.nodes.Has(offers[j].node) {
				lightest = min(lightest, offers[j].weight)
			}
		}
		if top == nil || lightest <= topWeight {
			top, topWeight = s, lightest
		}
	}
	return top
}

// takeLighterGroups uses up the lightest of the ordered offers until those of the next weight
// are enough to finish the job, and returns those, or nil.
func (p *picker) takeLighterGroups() []offer {
	var total supply
	for lighter := int64(math.MinInt64); total.nodes < len(p.ordered); {
		weight := int64(math.MaxInt64)
		for i := range p.ordered {
			if w := p.ordered[i].weight; w > lighter {
				weight = min(weight, w)
			}
		}
		group := p.group[:0]
		for i := range p.ordered {
			if p.ordered[i].weight == weight {
				group = append(group, p.ordered[i])
				total.add(p.ordered[i])
			}
		}
		p.group = group
		if p.enough(total.nodes, total.cpus, total.gpus) {
			if total.nodes > len(group) {
				p.takeFrom(slices.DeleteFunc(p.ordered, func(o offer) bool { return o.weight >= weight }))
			}
			return group
		}
		lighter = weight
	}
	return nil
}

func (t *Tree) useLeaf(p *picker, leaf int, offers []offer) {
	t.used[leaf] = true
	for i := 0; i < len(offers) && p.wantsMore(); i++ {
		if t.switches[leaf].nodes.Has(offers[i].node) {
			p.takeFrom(offers[i : i+1])
		}
	}
	for i := 0; i < len(t.switches) && p.wantsMore(); i++ {
		t.spread[i] += t.distance(leaf, i)
	}
}

func (t *Tree) distance(a, b int) (hops int) {
	for ; a != b; hops++ {
		if t.switches[a].level > t.switches[b].level {
			a, b = b, a
		}
		if t.switches[a].parent == a {
			return len(t.switches) // They are not joined.
		}
		a = t.switches[a].parent
	}
	return hops
}

func (t *Tree) bestLeaf(p *picker) int {
	best := -1
	for i := range t.switches {
		if t.used[i] || t.switches[i].level > 0 || t.counts[i] == 0 {
			continue
		}
		if best < 0 {
			best = i
			continue
		}
		order, fits := t.compareFit(i, best, p)
		if !t.NearerMustFit {
			fits = order >= 0
		}
		if t.spread[i] < t.spread[best] && fits || t.spread[i] == t.spread[best] && order > 0 {
			best = i
		}
	}
	return best
}

// compareFit is positive if a suits a job better than b: the tighter of two that are enough, else by their parents,
// else the fuller. It also reports whether a, or its parent that decided, is enough (_topo_compare_switches).
func (t *Tree) compareFit(a, b int, p *picker) (order int, fits bool) {
	for {
		aFits, bFits := t.isEnough(a, p), t.isEnough(b, p)
		if aFits != bFits {
			return compareTrueFirst(bFits, aFits), aFits
		}
		if aFits && t.counts[a] != t.counts[b] {
			return t.counts[b] - t.counts[a], true
		}
		above, other := t.switches[a].parent, t.switches[b].parent
		if aFits || above == other || above == a && other == b {
			return cmp.Or(t.counts[a]-t.counts[b], t.switches[b].level-t.switches[a].level), aFits
		}
		a, b = above, other
	}
}
