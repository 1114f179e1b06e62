package nodeselect

import "slices"

// A job that needs nearly all of each node fails by best fit as long as its first block holds a small offer.
// Slurm then drops the smallest offers and tries again, up to once for each CPU of a node. This file finds,
// in one sweep, the first such round that is not sure to fail. It rests on two facts: a choice that takes an offer
// below leastOffer fails, and best fit takes a block's first nodes whatever they offer.

// stretch is a block as it is in some rounds. In round n, the offers of n CPUs or fewer have been dropped.
type stretch struct {
	first, end int // In the offers.
	cpus       int64
}

// rising is the beginning of a stretch whose end has not been seen yet.
type rising struct {
	first           int
	smallest        int64
	cpusBeforeFirst int64
}

// rounds is, for each round, the blocks that best fit would choose between.
type rounds struct {
	tightest, largest []stretch
	stack             []rising
}

// hasKnapsack reports whether a request is such a job, and is placed by best fit.
func (m *Machine) hasKnapsack(r *Request) bool {
	const maxRounds = 4096
	return r.leastOffer > r.NodeCPUs && r.leastOffer <= maxRounds && r.WantNodes > 1 && !r.HasGres() && !m.Linear &&
		m.Torus == nil && m.picksByBestFit(r)
}

// withoutDoomedRounds drops the offers that the rounds which are sure to fail would.
func (rs *rounds) withoutDoomedRounds(r *Request, offers []offer) []offer {
	rs.sweep(r, offers)
	round := 0
	for ; round+1 < len(rs.largest); round++ {
		best := rs.tightest[round]
		if best.cpus == 0 {
			best = rs.largest[round]
		}
		surelyTaken := offers[best.first:min(best.end, best.first+r.MaxNodes-1)]
		if !slices.ContainsFunc(surelyTaken, func(o offer) bool { return o.cpus < r.leastOffer }) {
			break
		}
	}
	if round == 0 {
		return offers
	}
	kept := offers[:0]
	for i := range offers {
		if offers[i].cpus > int64(round) {
			kept = append(kept, offers[i])
		}
	}
	return kept
}

// sweep finds every block that the lightest offers form in any round.
func (rs *rounds) sweep(r *Request, offers []offer) {
	rs.tightest = append(rs.tightest[:0], make([]stretch, r.leastOffer)...)
	rs.largest = append(rs.largest[:0], make([]stretch, r.leastOffer)...)
	lightest := offers[0].weight
	for i := range offers {
		lightest = min(lightest, offers[i].weight)
	}
	var sum int64
	for i := range offers {
		o := &offers[i]
		if o.weight != lightest || i > 0 && o.node != offers[i-1].node+1 {
			rs.closeAbove(r, 0, i, sum)
		}
		if o.weight == lightest {
			size := min(o.cpus, r.leastOffer)
			if next := rs.closeAbove(r, size, i, sum); len(rs.stack) == 0 || rs.stack[len(rs.stack)-1].smallest < size {
				rs.stack = append(rs.stack, next)
			}
			sum += o.cpus
		}
	}
	rs.closeAbove(r, 0, len(offers), sum)
	// A block that lasts beyond a round is part of one that is there in it, so it is no larger.
	for round := len(rs.largest) - 2; round >= 0; round-- {
		rs.largest[round] = larger(rs.largest[round], rs.largest[round+1])
	}
}

// closeAbove ends the stretches that an offer of some size interrupts, and returns the one that it goes on with.
func (rs *rounds) closeAbove(r *Request, size int64, end int, sum int64) rising {
	next := rising{end, size, sum}
	for n := len(rs.stack); n > 0 && rs.stack[n-1].smallest > size; n-- {
		top := rs.stack[n-1]
		rs.stack = rs.stack[:n-1]
		next.first, next.cpusBeforeFirst = top.first, top.cpusBeforeFirst
		s := stretch{top.first, end, sum - top.cpusBeforeFirst}
		rs.largest[top.smallest-1] = larger(rs.largest[top.smallest-1], s)
		if s.cpus < r.CPUs {
			continue
		}
		born := size
		if n > 1 {
			born = max(born, rs.stack[n-2].smallest)
		}
		for round := born; round < top.smallest; round++ {
			if best := &rs.tightest[round]; best.cpus == 0 || s.cpus < best.cpus {
				*best = s
			}
		}
	}
	return next
}

// larger returns the stretch with more CPUs, or else the first.
func larger(a, b stretch) stretch {
	if b.cpus > a.cpus || b.cpus == a.cpus && b.first < a.first {
		return b
	}
	return a
}
