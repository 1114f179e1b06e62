package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// picker is a selection in progress: what the job still lacks.
type picker struct {
	*Machine
	r               *Request
	gone            rank // The holders up to this one are taken as ended.
	cpus, gpus      int64
	nodes, minNodes int // To reach the number wanted, and the least.
	maxNodes        int // The nodes that it may still take.
}

// pick takes offers by the method that the settings name (eval_nodes).
func (m *Machine) pick(r *Request, offers []offer, required nodeset.Set, gone rank) bool {
	m.clearPicks()
	p := picker{
		Machine:  m,
		r:        r,
		gone:     gone,
		cpus:     r.CPUs,
		gpus:     r.GPUs.Count,
		nodes:    r.WantNodes,
		minNodes: r.MinNodes,
		maxNodes: r.MaxNodes,
	}
	if required != nil {
		for _, o := range offers {
			if required.Has(o.node) {
				p.take(o)
			}
		}
		if len(m.picks) < required.Count() || p.maxNodes < 0 {
			return false
		}
	}
	switch {
	case p.done():
	case m.Torus != nil && required == nil:
		m.Torus.pick(&p, offers)
	case r.FirstFit:
		p.firstFit(offers)
	case r.Spread:
		p.spread(offers)
	case r.Contiguous:
		p.bestFit(offers)
	case m.Linear && p.needsLargeNodes(offers):
		p.inOrder(offers, func(a, b offer) int { return cmp.Or(cmp.Compare(b.cpus, a.cpus), b.node-a.node) })
	case m.BusyNodesFirst && !m.Linear && gone != noneEnded && gone != allEnded:
		p.inOrder(offers, func(a, b offer) int { return compareTrueFirst(!m.Idle.Has(a.node), !m.Idle.Has(b.node)) })
	case r.LeastLoaded && !m.Linear:
		p.leastLoaded(offers)
	case m.PackSerialAtEnd && !m.Linear && r.CPUs == 1 && r.WantNodes == 1:
		p.inOrder(offers, func(a, b offer) int { return b.node - a.node })
	case m.Tree != nil:
		m.Tree.pick(&p, offers)
	default:
		p.bestFit(offers)
	}
	return p.minNodes <= 0 && p.cpus <= 0 && p.gpus <= 0
}

func compareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (p *picker) done() bool { return p.nodes <= 0 && p.cpus <= 0 && p.gpus <= 0 }

func (p *picker) wantsMore() bool { return p.maxNodes > 0 && !p.done() }

// take uses a node: all the CPUs that it offers, less a core for each further node that is needed.
func (p *picker) take(o offer) {
	if !p.r.Whole {
		k := p.kindOfNode(o.node)
		kept := int64(max(p.minNodes-1, 0)) * k.cpusFor(p.r, k.unit)
		o.cpus = min(o.cpus, max(p.cpus-kept, p.r.NodeCPUs, p.r.FreeCPUs))
		if p.offersWholeTasks(p.r) {
			o.cpus = max(o.cpus-o.cpus%p.r.CPUsPerTask, p.r.NodeCPUs)
		}
	}
	p.cpus -= o.cpus
	p.gpus -= o.gpus
	if p.r.TasksPerNode > 0 && !p.r.Whole {
		o.cpus = min(o.cpus, p.r.TasksPerNode*p.r.CPUsPerTask)
	}
	p.nodes--
	p.minNodes--
	p.maxNodes--
	p.picks = append(p.picks, o)
	p.taken.Put(o.node, true)
}

// takeFrom uses offers in the order given until the job has enough.
func (p *picker) takeFrom(offers []offer) {
	for i := 0; i < len(offers) && p.wantsMore(); i++ {
		if !p.taken.Has(offers[i].node) {
			p.take(offers[i])
		}
	}
}

// inOrder takes lighter nodes first, and among equals follows an order and then the nodes' own.
func (p *picker) inOrder(offers []offer, order func(a, b offer) int) {
	p.ordered = append(p.ordered[:0], offers...)
	slices.SortFunc(p.ordered, func(a, b offer) int { return cmp.Or(cmp.Compare(a.weight, b.weight), order(a, b), a.node-b.node) })
	p.takeFrom(p.ordered)
}

// firstFit is Slurm's short way for one node, which no setting but Weight sways (_get_one_res).
func (p *picker) firstFit(offers []offer) {
	best := -1
	for i, o := range offers {
		if p.enough(1, o.cpus, o.gpus) && (best < 0 || p.kindOfNode(o.node).weight < p.kindOfNode(offers[best].node).weight) {
			best = i
		}
	}
	if best >= 0 && p.wantsMore() {
		p.take(offers[best])
	}
}

// needsLargeNodes reports whether the nodes differ, and the smallest could not cover the job.
func (p *picker) needsLargeNodes(offers []offer) bool {
	smallest, largest := offers[0].cpus, offers[0].cpus
	for _, o := range offers {
		smallest, largest = min(smallest, o.cpus), max(largest, o.cpus)
	}
	return smallest < largest && p.cpus > smallest*int64(p.nodes)
}

// enough reports whether so much would complete the job.
func (p *picker) enough(nodes int, cpus, gpus int64) bool {
	return nodes >= p.minNodes && cpus >= p.cpus && gpus >= p.gpus
}
