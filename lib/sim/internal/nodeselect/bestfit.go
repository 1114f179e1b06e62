package nodeselect

// block is a run of adjacent offers of one weight.
type block struct {
	first, end int // In the offers.
	nodes      int // Not yet taken, and so for the rest.
	cpus, gpus int64
	maxCPUs    int64
	weight     int64
	required   int // Its first required offer, or -1.
}

// bestFit is Slurm's default (_eval_nodes_consec): the tightest run of adjacent nodes that is enough, else the largest, and again.
func (p *picker) bestFit(offers []offer) {
	hasRequired := len(p.picks) > 0
	p.formBlocks(offers)
	for p.wantsMore() && p.cpus <= int64(p.maxNodes)*p.r.largestOffer {
		if p.maxNodes == 1 && p.gpus <= 0 && !hasRequired && !p.r.Contiguous {
			p.dropUselessBlocks()
		}
		best, sufficient := p.bestBlock()
		if best == nil || p.r.Contiguous && !sufficient {
			return
		}
		if best.required >= 0 {
			p.takeFrom(offers[best.required:best.end])
			for i := best.required - 1; i >= best.first; i-- {
				p.takeFrom(offers[i : i+1])
			}
		} else {
			p.takeBlock(offers[best.first:best.end])
		}
		best.nodes = 0
	}
}

func (p *picker) formBlocks(offers []offer) {
	p.blocks = p.blocks[:0]
	for first := 0; first < len(offers); {
		b := block{first: first, end: first, weight: offers[first].weight, required: -1}
		for ; b.end < len(offers); b.end++ {
			o := &offers[b.end]
			if o.node-offers[first].node != b.end-first || o.weight != b.weight && !p.r.Contiguous {
				break
			}
			if len(p.picks) == 0 || !p.taken.Has(o.node) {
				b.nodes++
				b.cpus += o.cpus
				b.gpus += o.gpus
				b.maxCPUs = max(b.maxCPUs, o.cpus)
			} else if b.required < 0 {
				b.required = b.end
			}
		}
		p.blocks = append(p.blocks, b)
		first = b.end
	}
}

func (p *picker) bestBlock() (best *block, bestSufficient bool) {
	contiguous := p.r.Contiguous
	for i := range p.blocks {
		b := &p.blocks[i]
		if b.nodes == 0 || contiguous && len(p.picks) > 0 && b.required < 0 {
			continue
		}
		sufficient := p.enough(b.nodes, b.cpus, b.gpus)
		var better bool
		switch {
		case best == nil:
			better = true
		case contiguous && sufficient != bestSufficient:
			better = sufficient
		case best.required < 0 && b.required >= 0:
			better = true
		case b.weight != best.weight:
			better = b.weight < best.weight
		case sufficient:
			better = !bestSufficient || b.cpus < best.cpus
		default:
			better = b.cpus > best.cpus
		}
		if better {
			best, bestSufficient = b, sufficient
		}
	}
	return best, bestSufficient
}

// dropUselessBlocks is for the job's last node. Best fit would go through the blocks without one that is large enough, and take nothing.
func (p *picker) dropUselessBlocks() {
	for i := range p.blocks {
		if b := &p.blocks[i]; b.maxCPUs < p.cpus {
			b.nodes = 0
		}
	}
}

// takeBlock takes from the low end, or where one node can finish the job, the tightest such node.
func (p *picker) takeBlock(offers []offer) {
	if p.nodes <= 1 && !p.Linear {
		tightest := -1
		for i, o := range offers {
			if o.cpus >= p.cpus && o.gpus >= p.gpus && (tightest < 0 || o.cpus < offers[tightest].cpus) {
				tightest = i
			}
		}
		if tightest >= 0 {
			p.take(offers[tightest])
			return
		}
	}
	for i := 0; i < len(offers) && p.wantsMore(); i++ {
		if p.maxNodes > 1 || offers[i].cpus >= p.cpus {
			p.take(offers[i])
		}
	}
}
