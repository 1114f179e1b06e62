package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// classes groups the jobs that ask for the same nodes for the same span, so that what is learnt of one holds for all.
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

	// leeway is how many more nodes it can lose and still start now. It allows for the starts and plans counted below.
	leeway       int
	startedNodes int
	plansSeen    int

	lastAnswer  int   // Its latest search in the memo, counted from 1.
	neverCounts bool  // No try finds it enough nodes, so it does not count against bf_max_job_test.
	bound       int64 // No plan of it can start earlier.
	boundAfter  int   // How many plans there were when bound was worked out.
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
		*c = class{classKey: c.classKey, kin: c.kin, round: s.round, leeway: -1, startedNodes: s.startedNodes, bound: s.now, boundAfter: -1}
	}
	return c
}

// isKnownHopeless reports whether a line's class is already known not to start. It reads no job, so it is quick on many lines.
func (s *Scheduler) isKnownHopeless(l *slurmctld.Line) bool {
	known := at(&s.byLine, l.Slot)
	return known.serial == l.Serial && known.class.round == s.round && known.class.isHopeless && !l.InReservation()
}

// allowedOf returns those of some nodes that a class may use. The set is valid until the next call.
func (s *Scheduler) allowedOf(c *class, nodes nodeset.Set) nodeset.Set {
	if c.request.Allowed.IsSame(c.machine.All) {
		return nodes
	}
	s.probe.SetAnd(nodes, c.request.Allowed)
	return s.probe
}
