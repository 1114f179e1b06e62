package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// classes groups the jobs that fare alike in the node space.
type classes struct {
	byKey  map[classKey]*class
	kins   map[classKey]*kin // By a key with no span.
	byLine []lineClass       // By the line's slot.
	probe  nodeset.Set
}

type classKey struct {
	request *nodeselect.Request
	machine *nodeselect.Machine
	span    int64
}

// class is what is known of such jobs. It holds for one round.
type class struct {
	classKey
	kin        *kin
	round      int64
	isHopeless bool // It cannot start now.
	// If it could, that was after so many starts and plans.
	startsSeen  int64
	plansSeen   int
	lastAnswer  int   // Its latest search in the memo, counted from 1.
	neverCounts bool  // No try finds it enough nodes.
	bound       int64 // No plan of it can start earlier.
}

// kin is the classes that differ only in their spans, and that have been searched for in a round.
type kin struct {
	round   int64
	classes []*class
}

type lineClass struct {
	serial int64
	class  *class
}

// maxClasses bounds the cache of classes.
const maxClasses = 1 << 14

// classOf returns an entry's class.
func (s *Scheduler) classOf(e *slurmctld.Entry) *class {
	known := at(&s.byLine, e.Slot)
	if known.serial != e.Serial {
		key := classKey{&e.Request, s.c.Preemption.MachineFor(e), s.spanOf(e.Line)}
		if len(s.byKey) >= maxClasses {
			clear(s.byKey)
			clear(s.kins)
		}
		if s.byKey[key] == nil {
			anySpan := classKey{request: key.request, machine: key.machine}
			if s.kins[anySpan] == nil {
				s.kins[anySpan] = &kin{}
			}
			s.byKey[key] = &class{classKey: key, kin: s.kins[anySpan]}
		}
		*known = lineClass{e.Serial, s.byKey[key]}
	}
	c := known.class
	if e.QOS.Within { // Whom it may preempt depends on its priority, so nothing carries over.
		s.c.Preemption.MachineFor(e)
		s.round++
	}
	if c.round != s.round {
		*c = class{classKey: c.classKey, kin: c.kin, round: s.round, startsSeen: -1, bound: s.now}
	}
	return c
}

// allowedOf returns those of some nodes that a class may use. They last until the next call.
func (s *Scheduler) allowedOf(c *class, nodes nodeset.Set) nodeset.Set {
	if c.request.Allowed.IsSame(c.machine.All) {
		return nodes
	}
	s.probe.SetAnd(nodes, c.request.Allowed)
	return s.probe
}

// raiseBound returns a time before which no plan of a class can start, nor at that time from an earlier try.
//
// A plan that starts in a slot needs its nodes available for its span from that slot on, and free of running jobs
// by its start. Until a slot frees a node, starting later only loses nodes.
func (s *Scheduler) raiseBound(c *class) int64 {
	ns := &s.space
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
	slot := s.space.slots[i]
	hasEnough := func(nodes nodeset.Set, span int64) bool {
		found := need
		found.span = span
		if need.emptyIn != nil {
			found.nodes = c.machine.VacantBy(nodes, until)
		} else {
			found.nodes = nodes.Count()
		}
		slot.note(found)
		return found.nodes >= need.nodes
	}
	// Most slots have too few empty nodes for a job of any length, which is quicker to see.
	if need.emptyIn != nil && len(slot.vacancies) == 0 && !hasEnough(s.allowedOf(c, slot.avail), 0) {
		return false
	}
	nodes := s.allowedOf(c, s.space.availableOver(i, max(slot.begin, s.now), need.span))
	if !hasEnough(nodes, need.span) {
		return false
	}
	return need.emptyIn != nil && c.machine.Torus == nil || c.machine.MayFitBy(c.request, nodes, until)
}
