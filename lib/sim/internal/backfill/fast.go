package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// Plans do not outlive a pass, so they matter only as far as they decide which jobs start in it.
// The fast pass is the plain one less the work that cannot change that. All its shortcuts rest on one fact:
// between two windfalls, a pass only takes nodes away. What a job cannot do now, it cannot do later in that round.

// shortcuts is what the fast pass keeps.
type shortcuts struct {
	round     int64 // It changes with each pass, and with each windfall.
	windfalls int64
	classes   map[classKey]*class
	lines     []lineMemo // By the line's slot.
	// hopeful are the lines that may still start a job. The last is the one that was last seen to.
	hopeful []*slurmctld.Line
	probe   nodeset.Set
}

func newShortcuts(c *slurmctld.Controller) shortcuts {
	return shortcuts{classes: map[classKey]*class{}, probe: c.Machine.NewSet()}
}

// class is the jobs that fare alike in the node space. What is known of it holds for one round.
type class struct {
	classKey
	round      int64
	isHopeless bool  // It cannot start now.
	hopefulAt  int   // It still could after so many changes.
	bound      int64 // No plan of it can start earlier.
}

type classKey struct {
	request *nodeselect.Request
	machine *nodeselect.Machine
	span    int64
}

type lineMemo struct {
	serial int64
	class  *class
}

// maxClasses bounds the cache of classes.
const maxClasses = 1 << 14

// classOf returns an entry's class.
func (s *Scheduler) classOf(e *slurmctld.Entry) *class {
	memo := at(&s.lines, e.Slot)
	if memo.serial != e.Serial {
		key := classKey{&e.Request, s.c.Preemption.MachineFor(e), s.spanOf(e.Line)}
		if len(s.classes) >= maxClasses {
			clear(s.classes)
		}
		if s.classes[key] == nil {
			s.classes[key] = &class{classKey: key}
		}
		*memo = lineMemo{e.Serial, s.classes[key]}
	}
	c := memo.class
	if e.QOS.Within { // Whom it may preempt depends on its priority, so nothing carries over.
		s.c.Preemption.MachineFor(e)
		c.round = 0
	}
	if c.round != s.round {
		*c = class{classKey: c.classKey, round: s.round, hopefulAt: -1, bound: s.now}
	}
	return c
}

// runFast ends the pass once no further job can start, and passes over the lines that are out of it.
func (s *Scheduler) runFast() {
	lines := s.c.Queue.Lines()
	walk := s.c.Queue.Walk()
	s.newRound(lines)
	for s.exit == 0 {
		if s.windfalls != s.c.Windfalls() {
			s.newRound(lines)
		}
		if !s.anyMayStart(walk) && !s.plansAreWanted() {
			s.exit = NoneCanStart
			return
		}
		switch e := walk.Next(); {
		case e == nil:
			s.exit = EndOfQueue
		case s.tested < s.maxJobTest && (s.c.LeftOut(e.Line) || s.quotas.usedUp(e.Line)):
			walk.SkipLine() // Both last to the end of the pass.
		default:
			s.consider(e)
		}
	}
}

func (s *Scheduler) newRound(lines []*slurmctld.Line) {
	s.round++
	s.windfalls = s.c.Windfalls()
	s.hopeful = lines
}

// plansAreWanted reports whether plans matter for more than the starts of single jobs.
func (s *Scheduler) plansAreWanted() bool {
	for _, o := range s.observers {
		if o.WantsPlans() {
			return true
		}
	}
	return s.hets != nil
}

// anyMayStart reports false only if no job in the rest of a walk can start in this round.
func (s *Scheduler) anyMayStart(walk *slurmctld.Walk) bool {
	for len(s.hopeful) > 0 {
		last := len(s.hopeful) - 1
		if l := s.hopeful[last]; !walk.IsThrough(l) && s.mayStart(l) {
			return true
		}
		s.hopeful = s.hopeful[:last]
	}
	return false
}

// mayStart reports false only if none of a line's jobs can start in this round.
func (s *Scheduler) mayStart(l *slurmctld.Line) bool {
	c := s.c
	if c.LeftOut(l) || s.quotas.usedUp(l) || c.LicensesShort(l) || l.Rules.CheckResources(l.Least, nil, l.MinSpan) != "" {
		return false
	}
	class := s.classOf(l.Head())
	if l.InReservation() { // Then the answer is not the class's.
		return s.mayFitNow(l, class)
	}
	if changes := len(s.space.plans) + int(s.starts); !class.isHopeless && class.hopefulAt != changes {
		class.hopefulAt = changes
		class.isHopeless = !s.mayFitNow(l, class)
	}
	return !class.isHopeless
}

func (s *Scheduler) mayFitNow(l *slurmctld.Line, class *class) bool {
	s.space.availableOver(s.space.indexAt(s.now), s.now+class.span, s.probe)
	s.probe.And(l.Allowed)
	if s.c.Reservations.Matter(l, s.now+class.span) && s.c.Reservations.Avoid(l, s.now, class.span, s.probe).From > s.now {
		return false
	}
	return class.machine.MayFit(class.request, s.probe)
}
