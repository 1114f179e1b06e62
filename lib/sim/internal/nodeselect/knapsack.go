package nodeselect

import (
	"cmp"
	"slices"
)

// A job that needs nearly all of each node fails by best fit as long as a block that it takes holds a small offer.
// Slurm then drops the smallest offers and tries again, up to once for each CPU of a node. This file finds,
// from one sweep, the rounds that are sure to fail. It rests on two facts: a choice that takes an offer
// below leastOffer fails, and best fit takes a block's first nodes whatever they offer.

// stretch is a block as it is in some rounds. In round n, the offers of n CPUs or fewer have been dropped.
type stretch struct {
	first, end int32 // In the offers.
	born, dies int32 // Its first round, and the one after its last.
	cpus       int64
}

// knapsack is the blocks that the lightest offers form, in all rounds.
type knapsack struct {
	r      *Request
	offers []offer
	mixed  []stretch // Those that hold a small offer.
	full   []stretch // The others, the largest first.
	// By round: the largest mixed block, and the tightest block that holds tightFor CPUs.
	largest, tightest []stretch
	tightFor          int64
	// The job takes so many of the full blocks before it comes to a mixed one, and then lacks so much.
	taken      int
	cpus       int64
	nodes      int
	unfinished []stretch // Working space of the sweep.
}

// hasKnapsack reports whether a request is such a job, and is placed by best fit.
func (m *Machine) hasKnapsack(r *Request) bool {
	const maxRounds = 4096
	return r.leastOffer > r.NodeCPUs && r.leastOffer <= maxRounds && r.WantNodes > 1 && !r.HasGres() && !m.Linear &&
		m.Torus == nil && m.picksByBestFit(r)
}

// pickSkippingRounds makes the rounds that may succeed, as long as light offers are left.
// If all fail, it returns the offers of the last.
func (m *Machine) pickSkippingRounds(r *Request, offers []offer, gone rank) (left []offer, fits bool) {
	k := &m.knapsack
	k.sweep(r, offers)
	m.ordered = append(m.ordered[:0], offers...)
	left = m.ordered
	tried := 0 // The number of offers in the last round that was made.
	for round := range int32(r.leastOffer) {
		if k.isDoomed(round) {
			continue
		}
		left = above(left, int64(round))
		if len(left) != tried && len(left) >= r.MinNodes && m.pick(r, left, nil, gone) {
			return nil, true
		}
		tried = len(left)
		if k.largest[round].cpus == 0 {
			break
		}
	}
	return append(offers[:0], left...), false
}

// above keeps the offers of more than so many CPUs.
func above(offers []offer, cpus int64) []offer {
	kept := 0
	for i := range offers {
		offers[kept] = offers[i]
		kept += int(uint64(cpus-offers[i].cpus) >> 63) // A branch here is mispredicted half the time.
	}
	return offers[:kept]
}

// isDoomed reports true only if best fit fails in a round. Rounds must be asked for in order.
func (k *knapsack) isDoomed(round int32) bool {
	largest := k.largest[round]
	if largest.cpus == 0 {
		return false
	}
	// Until some block is enough, best fit takes the largest. A full block that is larger than every mixed one is part of none.
	for ; k.taken < len(k.full) && k.full[k.taken].cpus < k.cpus && isLarger(k.full[k.taken], largest); k.taken++ {
		if k.r.leastOffer < k.r.largestOffer {
			return false // Then it is not known how much of the block the job takes.
		}
		k.cpus -= k.full[k.taken].cpus
		k.nodes -= int(k.full[k.taken].end - k.full[k.taken].first)
	}
	if k.tightFor != k.cpus {
		k.findTightest(round)
	}
	next := &k.tightest[round]
	if next.cpus == 0 {
		next = &largest
	}
	for i := int(next.first); i < min(int(next.end), int(next.first)+k.nodes-1); i++ {
		if k.offers[i].cpus < k.r.leastOffer {
			return true
		}
	}
	return false
}

// findTightest notes, from a round on, the first of the smallest blocks that hold the CPUs that the job lacks.
func (k *knapsack) findTightest(from int32) {
	k.tightFor = k.cpus
	clear(k.tightest[from:])
	for _, blocks := range [...][]stretch{k.mixed, k.full[k.taken:]} {
		for i := range blocks {
			s := &blocks[i]
			for round := max(s.born, from); s.cpus >= k.cpus && round < s.dies; round++ {
				if best := &k.tightest[round]; best.cpus == 0 || s.cpus < best.cpus || s.cpus == best.cpus && s.first < best.first {
					*best = *s
				}
			}
		}
	}
}

// isLarger reports whether best fit takes a before b when neither is enough.
func isLarger(a, b stretch) bool { return a.cpus > b.cpus || a.cpus == b.cpus && a.first < b.first }

// sweep finds the blocks. Each is a longest run of adjacent offers that are all at least as large as one of them.
func (k *knapsack) sweep(r *Request, offers []offer) {
	*k = knapsack{r: r, offers: offers, mixed: k.mixed[:0], full: k.full[:0], cpus: r.CPUs, nodes: r.MaxNodes,
		largest:  append(k.largest[:0], make([]stretch, r.leastOffer)...),
		tightest: append(k.tightest[:0], make([]stretch, r.leastOffer)...), unfinished: k.unfinished[:0]}
	lightest := offers[0].weight
	for i := range offers {
		lightest = min(lightest, offers[i].weight)
	}
	var sum int64
	for i := range offers {
		o := &offers[i]
		if len(k.unfinished) > 0 && (o.weight != lightest || o.node != offers[i-1].node+1) {
			k.finish(0, i, sum)
		}
		if o.weight != lightest {
			continue
		}
		// An unfinished stretch has the sum of the offers before it for its CPUs.
		next := stretch{first: int32(i), dies: int32(min(o.cpus, r.leastOffer)), cpus: sum}
		if n := len(k.unfinished); n > 0 && k.unfinished[n-1].dies > next.dies {
			next.first, next.cpus = k.finish(next.dies, i, sum)
		}
		if n := len(k.unfinished); n == 0 || k.unfinished[n-1].dies < next.dies {
			k.unfinished = append(k.unfinished, next)
		}
		sum += o.cpus
	}
	k.finish(0, len(offers), sum)
	// A block that lasts beyond a round is part of one that is there in it, so it is no larger.
	for round := len(k.largest) - 2; round >= 0; round-- {
		if isLarger(k.largest[round+1], k.largest[round]) {
			k.largest[round] = k.largest[round+1]
		}
	}
	slices.SortFunc(k.full, func(a, b stretch) int { return cmp.Or(int(b.cpus-a.cpus), int(a.first-b.first)) })
}

// finish ends the stretches that an offer of some size interrupts, and returns where the longest of them began.
func (k *knapsack) finish(size int32, end int, sum int64) (first int32, sumBefore int64) {
	n := len(k.unfinished)
	for ; n > 0 && k.unfinished[n-1].dies > size; n-- {
		s := k.unfinished[n-1]
		first, sumBefore = s.first, s.cpus
		s.end, s.born, s.cpus = int32(end), size, sum-s.cpus
		if n > 1 {
			s.born = max(size, k.unfinished[n-2].dies)
		}
		if int64(s.dies) == k.r.leastOffer {
			k.full = append(k.full, s)
			continue
		}
		k.mixed = append(k.mixed, s)
		if isLarger(s, k.largest[s.dies-1]) {
			k.largest[s.dies-1] = s
		}
	}
	k.unfinished = k.unfinished[:n]
	return first, sumBefore
}
