package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// effort is how far raiseBound goes to rule a slot out.
type effort uint8

const (
	counting effort = iota // Only by numbers of nodes that are at hand.
	probing                // Also by looking at the nodes, which costs as much as a try.
)

// raiseBound returns a time before which no plan of a class can start. No earlier try gives a plan at that time either.
// It stops looking once the bound reaches enough.
//
// A plan that starts in a slot needs its nodes available for its span from that slot on, and free of running jobs
// by its start. Until a slot frees a node, starting later only loses nodes.
func (s *Scheduler) raiseBound(c *class, enough int64, by effort) int64 {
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
		switch full := s.lastFullSlot(i, &need); {
		case full >= 0:
			next = min(full+1, len(ns.slots)-1)
		case ns.slots[i].lacks(&need):
		case by == counting:
			return c.bound
		default:
			for next < len(ns.slots) && !ns.slots[next].frees(c.request.Allowed) {
				next++
			}
			if next == len(ns.slots) || s.mayFitIn(i, ns.slots[next].begin, c, need) {
				c.boundAfter = len(ns.plans)
				return c.bound
			}
		}
		c.bound = ns.slots[next].begin
		i = next
	}
	c.boundAfter = len(ns.plans)
	return c.bound
}

// lastFullSlot returns the last slot that a plan from one slot on would reach, and in which too few nodes are both empty
// and in no plan. It returns -1 for none. No plan can start until that slot has ended.
func (s *Scheduler) lastFullSlot(first int, need *vacancy) int {
	ns, m := &s.space, s.c.Machine
	if need.emptyIn != m || !m.CountsVacant() || s.hasOverstayer {
		return -1
	}
	full := -1
	to := max(ns.slots[first].begin, s.now) + max(need.span, 0)
	for i := first; i < len(ns.slots) && ns.slots[i].begin <= to; i++ {
		slot := ns.slots[i]
		if slot.vacant == 0 {
			slot.vacant = m.VacantCount(ns.ends[i])
		}
		if slot.vacant-slot.awaited < need.nodes {
			full = i
		}
	}
	return full
}

// learnFromKin raises a class's bound to those of shorter jobs, since a gap that is too small for them is too small for it.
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

// vacancy is the most nodes that a plan can find if it starts in a slot and lasts span or longer.
// Jobs of all sizes share it.
type vacancy struct {
	round   int64
	allowed *uint64             // Identifies the set of nodes that were counted.
	emptyIn *nodeselect.Machine // If set, only nodes that are empty by then were counted.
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
