package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// classes groups the jobs that fare alike in the node space.
type classes struct {
	byKey  map[classKey]*class
	byLine []lineClass // By the line's slot.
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
	round      int64
	isHopeless bool // It cannot start now.
	// If it could, that was after so many starts and plans.
	startsSeen int64
	plansSeen  int
	lastAnswer int   // Its latest search in the memo, counted from 1.
	bound      int64 // No plan of it can start earlier.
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
		}
		if s.byKey[key] == nil {
			s.byKey[key] = &class{classKey: key}
		}
		*known = lineClass{e.Serial, s.byKey[key]}
	}
	c := known.class
	if e.QOS.Within { // Whom it may preempt depends on its priority, so nothing carries over.
		s.c.Preemption.MachineFor(e)
		s.round++
	}
	if c.round != s.round {
		*c = class{classKey: c.classKey, round: s.round, startsSeen: -1, bound: s.now}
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
	whole := 0
	if c.machine.TakesSet(c.request) {
		whole = c.request.WholeNodes()
	}
	for i := ns.indexAt(c.bound); i+1 < len(ns.slots); {
		next := i + 1
		if !s.isTooFull(ns.slots[i], c, whole, span) {
			for next < len(ns.slots) && !ns.slots[next].frees(c.request.Allowed) {
				next++
			}
			if next == len(ns.slots) || s.mayFitIn(i, ns.slots[next].begin, c, whole, span) {
				break
			}
		}
		c.bound = ns.slots[next].begin
		i = next
	}
	return c.bound
}

// vacancy is the most whole nodes that a plan which starts in a slot can find, if it is at least so long.
// Jobs of all sizes share it.
type vacancy struct {
	round   int64
	machine *nodeselect.Machine
	allowed nodeset.Set
	span    int64
	nodes   int
}

func (v *vacancy) isFor(c *class, round int64) bool {
	return v.round == round && v.machine == c.machine && v.allowed.IsSame(c.request.Allowed)
}

// isTooFull reports whether a slot is known to lack so many whole nodes for a span.
func (s *Scheduler) isTooFull(slot *slot, c *class, whole int, span int64) bool {
	for i := range slot.vacancies {
		if v := &slot.vacancies[i]; v.nodes < whole && v.span <= span && v.isFor(c, s.round) {
			return true
		}
	}
	return false
}

// mayFitIn reports false only if a class can start neither in a slot, nor up to a moment by which no slot frees a node.
func (s *Scheduler) mayFitIn(i int, until int64, c *class, whole int, span int64) bool {
	slot := s.space.slots[i]
	from := max(slot.begin, s.now)
	if whole == 0 || c.machine.Torus != nil {
		return c.machine.MayFitBy(c.request, s.allowedOf(c, s.space.availableOver(i, from, span)), until)
	}
	// Most slots are too full for a job of any length, which is quicker to see.
	if len(slot.vacancies) == 0 && s.countVacancy(slot, slot.avail, until, c, 0) < whole {
		return false
	}
	return s.countVacancy(slot, s.space.availableOver(i, from, span), until, c, span) >= whole
}

func (s *Scheduler) countVacancy(slot *slot, available nodeset.Set, until int64, c *class, span int64) int {
	v := vacancy{s.round, c.machine, c.request.Allowed, span, c.machine.VacantBy(s.allowedOf(c, available), until)}
	for i := range slot.vacancies {
		if old := &slot.vacancies[i]; old.span == span && old.isFor(c, s.round) {
			*old = v
			return v.nodes
		}
	}
	slot.vacancies = append(slot.vacancies, v)
	return v.nodes
}
