package nodeselect

import (
	"math"
	"math/bits"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// This file answers "could the job possibly fit?" without choosing nodes. A node only gains room as its
// holders end, so for each request it has an opening: the holder with whose end it first makes an offer that is of use.
// Backfill asks about every node for every job, and the answer holds until a job comes or goes there.

// MayFit reports false only if the job cannot start now on the candidates, nor on fewer of them.
func (m *Machine) MayFit(r *Request, candidates nodeset.Set) bool {
	return m.mayFitAfter(r, candidates, noneEnded)
}

// MayFitBy is MayFit once every job whose limit falls by a moment has ended.
func (m *Machine) MayFitBy(r *Request, candidates nodeset.Set, moment int64) bool {
	return m.mayFitAfter(r, candidates, lastRankAt(moment))
}

// VacantBy returns how many of some nodes can at most be empty once every job whose limit falls by a moment has ended.
func (m *Machine) VacantBy(nodes nodeset.Set, moment int64) int {
	return nodes.CountIn(m.leases.vacantAfter(m.leases.upTo(lastRankAt(moment))))
}

func (m *Machine) mayFitAfter(r *Request, candidates nodeset.Set, gone rank) bool {
	if count := r.wholeNodeCount; m.TakesSet(r) && (gone == noneEnded || !m.everShared) {
		vacant := m.leases.vacantAfter(m.leases.upTo(gone))
		return candidates.SharesAtLeast(count, vacant) && (m.Torus == nil || m.Torus.findAmong(count, candidates, vacant) != site{})
	}
	if r.takesAnyOffers() {
		return m.openBy(m.vacant, r, candidates, gone, r.leastNodes) >= r.leastNodes
	}
	if m.openBy(m.vacant, r, candidates, gone, math.MaxInt) < r.leastNodes {
		return false
	}
	var total supply
	m.offersAmong(r, m.vacant, gone, func(o offer) bool {
		total.add(o)
		return !total.mayMeet(r)
	})
	return total.mayMeet(r)
}

// openBy fills a set with the candidates that make a request an offer of use in a future, and returns their number.
// It may stop once it has found enough.
func (m *Machine) openBy(open nodeset.Set, r *Request, candidates nodeset.Set, gone rank, enough int) (count int) {
	if r.Whole && !m.everShared {
		return open.SetAnd(candidates, m.leases.vacantAfter(m.leases.upTo(gone)))
	}
	at := m.openingsOf(r)
	for i, word := range candidates {
		if gone == noneEnded {
			word &= m.Open[i]
		}
		var found uint64
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word)
			node := i<<6 + bit
			if at[node] == unknownRank {
				at[node] = m.openingOf(node, r)
			}
			found |= uint64(at[node]-1-gone) >> 63 << (bit & 63) // A branch here is mispredicted half the time.
		}
		open[i] = found
		count += bits.OnesCount64(found)
		if count >= enough {
			break
		}
	}
	return count
}

// firstOpening returns the first future in which any candidate makes a request an offer of use.
func (m *Machine) firstOpening(r *Request, candidates nodeset.Set) rank {
	at := m.openingsOf(r)
	first := allEnded
	for node := range candidates.All {
		if at[node] == unknownRank {
			at[node] = m.openingOf(node, r)
		}
		first = min(first, at[node])
	}
	return first
}

// openingOf searches a node's holders for its opening.
func (m *Machine) openingOf(node int, r *Request) rank {
	if m.offerOf(node, r, noneEnded).cpus >= r.leastOffer {
		return noneEnded
	}
	tenants := m.tenants[node]
	low, high := 0, len(tenants)
	for low < high {
		if middle := (low + high) / 2; m.offerOf(node, r, tenants[middle].rank).cpus >= r.leastOffer {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low == len(tenants) {
		return allEnded
	}
	return tenants[low].rank
}

// openings are those of one request.
type openings struct {
	of   *Request
	at   []rank // By node; unknownRank until it is asked for.
	seen int    // The changes that it has taken in.
}

const unknownRank = noneEnded - 1

// openingCache keeps the openings of the latest requests.
type openingCache struct {
	changed   []int32 // The nodes that jobs have lately come to or left,
	forgotten int     // and how many such changes came before.
	kept      []*openings
	oldest    int
}

// The cache's limits: in requests, and in nodes over all of them.
const (
	maxOpeningRequests = 1024
	maxOpeningNodes    = 1 << 21
)

func (c *openingCache) noteChanges(shares []engine.Share, nodes int) {
	if len(c.changed) >= 2*nodes {
		c.forgotten += nodes
		c.changed = append(c.changed[:0], c.changed[nodes:]...)
	}
	for i := range shares {
		c.changed = append(c.changed, shares[i].Node)
	}
}

// openingsOf returns a request's openings by node, less those that changes have outdated.
func (m *Machine) openingsOf(r *Request) []rank {
	c := &m.openings
	for len(r.openings) <= m.view {
		r.openings = append(r.openings, nil)
	}
	o := r.openings[m.view]
	if o == nil || o.of != r {
		o = c.take(r, len(m.tenants))
		r.openings[m.view] = o
	}
	if o.seen < c.forgotten {
		for node := range o.at {
			o.at[node] = unknownRank
		}
	} else {
		for _, node := range c.changed[o.seen-c.forgotten:] {
			o.at[node] = unknownRank
		}
	}
	o.seen = c.forgotten + len(c.changed)
	return o.at
}

// take gives a request new openings, or the oldest if the cache is full.
func (c *openingCache) take(r *Request, nodes int) *openings {
	var o *openings
	if len(c.kept) < maxOpeningRequests && len(c.kept)*nodes < maxOpeningNodes {
		o = &openings{at: make([]rank, nodes)}
		c.kept = append(c.kept, o)
	} else {
		o = c.kept[c.oldest]
		c.oldest = (c.oldest + 1) % len(c.kept)
	}
	o.of = r
	o.seen = -1
	return o
}
