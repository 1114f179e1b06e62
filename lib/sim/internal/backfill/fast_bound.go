package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// raiseBound returns a time before which no plan of a class can start, nor at that time from an earlier try.
// It looks no further than is enough.
//
// A plan that starts in a slot needs its nodes available for its span from that slot on, and free of running jobs
// by its start. Until a slot frees a node, starting later only loses nodes.
func (s *Scheduler) raiseBound(c *class, enough int64) int64 {
	ns := &s.space
	if c.boundAfter == len(ns.plans) || c.bound >= enough {
		return c.bound
	}
	span := c.span
	if !s.roundsUp {
		span -= s.resolution // A plan's end is rounded down, so it may overlap the next.
	}
	s.learnFromKin(c)
	need := vacancy{round: s.round, allowed: &c.request.Allowed[0], span: span, nodes: c.request.LeastNodes()}
	if c.machine.TakesSet(c.request) {
		need.emptyIn = c.machine
	}
	for i := ns.indexAt(c.bound); i+1 < len(ns.slots); {
		if c.bound >= enough {
			return c.bound
		}
		next := i + 1
		if !ns.slots[i].lacks(&need) {
			for next < len(ns.slots) && !ns.slots[next].frees(c.request.Allowed) {
				next++
			}
			if next == len(ns.slots) || s.mayFitIn(i, ns.slots[next].begin, c, need) {
				break
			}
		}
		c.bound = ns.slots[next].begin
		i = next
	}
	c.boundAfter = len(ns.plans)
	return c.bound
}

// learnFromKin raises a class's bound to those of shorter jobs: where they find no gap, nor does it.
func (s *Scheduler) learnFromKin(c *class) {
	k := c.kin
	if k.round != s.round {
		k.round = s.round
		k.classes = k.classes[:0]
	}
	isListed := false
	for _, other := range k.classes {
		isListed = isListed || other == c
		if other.span < c.span {
			c.bound = max(c.bound, other.bound)
		}
	}
	if !isListed {
		k.classes = append(k.classes, c)
	}
}

// vacancy is the most nodes that a plan which starts in a slot can find, if it is at least so long.
// Jobs of all sizes share it.
type vacancy struct {
	round   int64
	allowed *uint64             // Names the set of nodes that were counted,
	emptyIn *nodeselect.Machine // and if not nil, only those that are empty by then.
	span    int64
	nodes   int
}

func (v *vacancy) isLike(other *vacancy) bool {
	return v.round == other.round && v.allowed == other.allowed && v.emptyIn == other.emptyIn
}

// lacks reports whether the slot is known to have fewer nodes than are needed.
func (s *slot) lacks(need *vacancy) bool {
	for i := range s.vacancies {
		if v := &s.vacancies[i]; v.nodes < need.nodes && v.span <= need.span && v.isLike(need) {
			return true
		}
	}
	return s.count < need.nodes
}

func (s *slot) note(v vacancy) {
	for i := range s.vacancies {
		if old := &s.vacancies[i]; old.span == v.span && old.isLike(&v) {
			*old = v
			return
		}
	}
	s.vacancies = append(s.vacancies, v)
}

// mayFitIn reports false only if a class can start neither in a slot, nor up to a moment by which no slot frees a node.
func (s *Scheduler) mayFitIn(i int, until int64, c *class, need vacancy) bool {
	ns := &s.space
	slot, from := ns.slots[i], max(ns.slots[i].begin, s.now)
	// Most slots have too few empty nodes for a job of any length, which is quicker to see.
	if need.emptyIn != nil && len(slot.vacancies) == 0 {
		anySpan := need
		anySpan.span = 0
		anySpan.nodes = c.machine.VacantBy(s.allowedOf(c, slot.avail), until)
		slot.note(anySpan)
		if anySpan.nodes < need.nodes {
			return false
		}
	}
	found := need
	found.nodes = 0
	mayFit := func(nodes nodeset.Set, by int64) (count int, fits bool) {
		if need.emptyIn == nil {
			count = nodes.Count()
		} else {
			count = c.machine.VacantBy(nodes, by)
		}
		isExact := need.emptyIn != nil && c.machine.Torus == nil
		return count, count >= need.nodes && (isExact || c.machine.MayFitBy(c.request, nodes, by))
	}
	nodes := s.allowedOf(c, ns.availableOver(i, from, need.span))
	// The later the job starts, the more running jobs have ended, but the more plans it runs into.
	for next := ns.indexAt(from+max(need.span, 0)) + 1; ; next++ {
		count, fits := mayFit(nodes, until)
		if !fits {
			found.nodes = max(found.nodes, count)
			slot.note(found)
			return false
		}
		for next < len(ns.slots) && len(ns.slots[next].taken) == 0 {
			next++
		}
		if next >= len(ns.slots) || ns.slots[next].begin-need.span >= until {
			return true
		}
		count, fits = mayFit(nodes, ns.slots[next].begin-need.span)
		if fits {
			return true
		}
		found.nodes = max(found.nodes, count)
		copy(s.probe, nodes)
		nodes = s.probe
		ns.slots[next].taken.RemoveFrom(nodes)
	}
}
