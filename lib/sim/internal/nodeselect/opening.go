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

// Leeway returns how many of the candidates' open nodes can be taken away before it must be asked again whether the
// job may fit. It is negative only if the job cannot start now on the candidates, nor on fewer of them.
func (m *Machine) Leeway(r *Request, candidates nodeset.Set) int {
	return m.leewayAfter(r, candidates, noneEnded)
}

// MayFitBy reports whether the job has leeway once every job whose limit falls by a moment has ended.
func (m *Machine) MayFitBy(r *Request, candidates nodeset.Set, moment int64) bool {
	return m.leewayAfter(r, candidates, lastRankAt(moment)) >= 0
}

// VacantBy returns how many of some nodes can at most be empty once every job whose limit falls by a moment has ended.
func (m *Machine) VacantBy(nodes nodeset.Set, moment int64) int {
	return nodes.CountIn(m.leases.vacantAfter(m.leases.endedBy(moment)))
}

func (m *Machine) leewayAfter(r *Request, candidates nodeset.Set, gone rank) int {
	if count := r.wholeNodeCount; m.TakesSet(r) && (gone == noneEnded || !m.everShared) {
		vacant := m.leases.vacantAfter(m.leases.upTo(gone))
		spare := candidates.CountIn(vacant) - count
		if spare < 0 || m.Torus == nil {
			return spare
		}
		return noLeewayIf(m.Torus.findAmong(count, candidates, vacant) != site{})
	}
	spare := m.openBy(m.vacant, r, candidates, gone) - r.leastNodes
	if spare < 0 || r.takesAnyOffers() {
		return spare
	}
	var total supply
	m.offersAmong(r, m.vacant, gone, func(o offer) bool {
		total.add(o)
		return !total.mayMeet(r)
	})
	return noLeewayIf(total.mayMeet(r))
}

// noLeewayIf is the leeway of a job that the loss of any node could rule out.
func noLeewayIf(mayFit bool) int {
	if mayFit {
		return 0
	}
	return -1
}

// openBy fills a set with the candidates that make a request an offer of use in a future, and returns their number.
func (m *Machine) openBy(open nodeset.Set, r *Request, candidates nodeset.Set, gone rank) int {
	if r.Whole && !m.everShared {
		return open.SetAnd(candidates, m.leases.vacantAfter(m.leases.upTo(gone)))
	}
	o := m.openingsOf(r)
	if gone == noneEnded {
		m.renewOpenNow(o, candidates)
		return open.SetAnd(candidates, o.now)
	}
	for i, word := range candidates {
		word &= o.stale[i]
		o.stale[i] &^= word
		for ; word != 0; word &= word - 1 {
			node := i<<6 + bits.TrailingZeros64(word)
			o.at[node] = int64(m.openingOf(node, r))
		}
	}
	return open.SetAtMost(candidates, o.at, int64(gone))
}

// renewOpenNow finds out which of some nodes are open already. That is all that a start needs, and far less work than their openings.
func (m *Machine) renewOpenNow(o *openings, nodes nodeset.Set) {
	for i, word := range nodes {
		word &= o.staleNow[i]
		o.staleNow[i] &^= word
		for word &= m.Open[i]; word != 0; word &= word - 1 {
			if node := i<<6 + bits.TrailingZeros64(word); m.offerOf(node, o.of, noneEnded).cpus >= o.of.leastOffer {
				o.now.Put(node, true)
			}
		}
	}
}

// knownOffer is a node's offer in the futures from one up to another, which are two of its holders.
type knownOffer struct {
	from, to   rank
	cpus, gpus int32
	weight     int64
}

// futureOffers lists the offers of some nodes in a future. Most are as they were for the job before.
func (m *Machine) futureOffers(offers []offer, r *Request, nodes nodeset.Set, gone rank) []offer {
	o := m.openingsOf(r)
	if o.offers == nil {
		o.offers = make([]knownOffer, len(m.tenants))
	}
	for i, word := range nodes {
		for ; word != 0; word &= word - 1 {
			node := i<<6 + bits.TrailingZeros64(word)
			known := &o.offers[node]
			if gone < known.from || gone >= known.to {
				*known = m.knowOffer(node, r, gone)
			}
			if known.cpus > 0 {
				offers = append(offers, offer{node: node, cpus: int64(known.cpus), gpus: int64(known.gpus), weight: known.weight})
			}
		}
	}
	return offers
}

func (m *Machine) knowOffer(node int, r *Request, gone rank) knownOffer {
	o := m.offerOf(node, r, gone)
	known := knownOffer{from: noneEnded, to: allEnded, cpus: int32(o.cpus), gpus: int32(min(o.gpus, math.MaxInt32)), weight: o.weight}
	tenants := m.tenants[node]
	for i := len(tenants) - 1; i >= 0; i-- {
		if tenants[i].rank <= gone {
			known.from = tenants[i].rank
			break
		}
		known.to = tenants[i].rank
	}
	return known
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

// openings are what is known of one request, by node.
type openings struct {
	of    *Request
	at    []int64 // Ranks.
	stale nodeset.Set
	// The nodes that are open already, and those of which that is not known.
	now, staleNow nodeset.Set
	offers        []knownOffer // Nil until a future test needs them.
	seen          int          // The changes that it has taken in.
}

func (o *openings) forget(node int) {
	o.stale.Put(node, true)
	o.staleNow.Put(node, true)
	o.now.Put(node, false)
	if o.offers != nil {
		o.offers[node] = knownOffer{}
	}
}

// openingCache keeps the openings of the latest requests.
type openingCache struct {
	changed   []int32 // The nodes that jobs have lately come to or left.
	forgotten int     // How many earlier changes have been dropped from that list.
	kept      []*openings
	oldest    int
}

// The cache's limits: in requests, and in nodes over all of them.
const (
	maxOpeningRequests = 1024
	maxOpeningNodes    = 1 << 20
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
func (m *Machine) openingsOf(r *Request) *openings {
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
		for node := range m.tenants {
			o.forget(node)
		}
	} else {
		for _, node := range c.changed[o.seen-c.forgotten:] {
			o.forget(int(node))
		}
	}
	o.seen = c.forgotten + len(c.changed)
	return o
}

// take gives a request new openings, or the oldest if the cache is full.
func (c *openingCache) take(r *Request, nodes int) *openings {
	var o *openings
	if len(c.kept) < maxOpeningRequests && len(c.kept)*nodes < maxOpeningNodes {
		o = &openings{stale: nodeset.New(nodes), now: nodeset.New(nodes), staleNow: nodeset.New(nodes)}
		o.at = make([]int64, 64*len(o.stale))
		c.kept = append(c.kept, o)
	} else {
		o = c.kept[c.oldest]
		c.oldest = (c.oldest + 1) % len(c.kept)
	}
	o.of = r
	o.seen = -1
	return o
}
