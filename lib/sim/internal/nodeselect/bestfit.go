package nodeselect

// block is a run of adjacent offers of one weight.
type block struct {
	first, end int // In the offers.
	nodes      int // Not yet taken, and so for the rest.
	cpus, gpus int64
	weight     int64
	required   int // Its first required offer, or -1.
}

// bestFit is Slurm's default (_eval_nodes_consec): the tightest run of adjacent nodes that is enough, else the largest, and again.
func (p *picker) bestFit(offers []offer) {
	p.formBlocks(offers)
	for p.wantsMore() && p.cpus <= int64(p.maxNodes)*p.r.largestOffer {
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
	for i, o := range offers {
		if i == 0 || o.node != offers[i-1].node+1 || o.weight != offers[i-1].weight && !p.r.Contiguous {
			p.blocks = append(p.blocks, block{first: i, weight: o.weight, required: -1})
		}
		b := &p.blocks[len(p.blocks)-1]
		b.end = i + 1
		if !p.taken.Has(o.node) {
			b.nodes++
			b.cpus += o.cpus
			b.gpus += o.gpus
		} else if b.required < 0 {
			b.required = i
		}
	}
}

func (p *picker) bestBlock() (best *block, bestSufficient bool) {
	for i := range p.blocks {
		b := &p.blocks[i]
		if b.nodes == 0 || p.r.Contiguous && len(p.picks) > 0 && b.required < 0 {
			continue
		}
		sufficient := p.enough(b.nodes, b.cpus, b.gpus)
		better := best == nil || best.required < 0 && b.required >= 0 || b.weight < best.weight
		if !better && b.weight == best.weight {
			better = sufficient && (!bestSufficient || b.cpus < best.cpus) || !sufficient && b.cpus > best.cpus
		}
		if p.r.Contiguous && best != nil && sufficient != bestSufficient {
			better = sufficient
		}
		if better {
			best, bestSufficient = b, sufficient
		}
	}
	return best, bestSufficient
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
