package backfill

import "github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"

// Plans do not outlive a pass, so they matter only as far as they decide which jobs start in it.
// The fast pass is the plain one less the work that cannot change that. All its shortcuts rest on one fact:
// a pass only takes nodes away, so what a job cannot do now, it cannot do later in that pass. The exceptions, such as a
// preemption, are called windfalls. A round is the part of a pass between two of them.

// shortcuts is what the fast pass keeps.
type shortcuts struct {
	round     int64 // It changes with each pass, and with each windfall.
	windfalls int64
	// A job that this pass has started may hold nodes past the start of their plans.
	hasOverstayer bool
	startedNodes  int // A running total over all the jobs that backfill has started.
	backlog       backlog
	classes
	memo          memo
	lull          lull
	wasOutOfReach bool
	// hopeful are the lines that may still start a job. They are checked from the end, and dropped once they cannot.
	hopeful []*slurmctld.Line
}

func (s *Scheduler) runFast() {
	if s.isInLull() {
		s.exit = s.lull.exit
		return
	}
	before := s.changes()
	s.begin()
	s.walkAhead()
	s.startHets()
	s.noteLull(before)
}

// walkAhead walks to an entry that may start, and only then makes the plans of those before it.
// It stops making them as soon as they rule that start out, and ends when no further entry may start.
func (s *Scheduler) walkAhead() {
	lines := s.c.Queue.Lines()
	walk := s.c.Queue.Walk()
	s.backlog = backlog{entries: s.backlog.entries[:0]}
	s.memo.next = 0
	s.hasOverstayer, s.wasOutOfReach = false, false
	s.newRound(lines)
	for s.exit == 0 {
		if s.windfalls != s.c.Windfalls() {
			s.newRound(lines)
		}
		isWanted := s.plansAreWanted()
		if !isWanted && !s.anyMayStart(walk) {
			s.exit = NoneCanStart
			return
		}
		e := walk.Next()
		switch {
		case e == nil && isWanted:
			s.exit = EndOfQueue
		case e == nil:
			s.exit = NoneCanStart
		case s.tested < s.maxJobTest && s.isOut(e.Line):
			walk.SkipLine()
		default:
			s.putOff(e)
			s.catchUp(e, isWanted)
		}
	}
}

// catchUp considers the backlog's entries for as long as the last of them may start.
func (s *Scheduler) catchUp(last *slurmctld.Entry, isWanted bool) {
	// No earlier entry starts, so the limits need to be checked only once.
	isWithinLimits := !isWanted && !s.isKnownHopeless(last.Line) && s.isWithinLimits(last)
	for s.exit == 0 && !s.backlog.isEmpty() {
		switch {
		case !isWanted && s.isOutOfReach():
			s.wasOutOfReach = true
			s.exit = NoneCanStart
		case isWanted || isWithinLimits && s.mayFit(last):
			s.consider(s.takePutOff())
		default:
			return
		}
	}
}

func (s *Scheduler) newRound(lines []*slurmctld.Line) {
	s.round++
	s.windfalls = s.c.Windfalls()
	s.hopeful = lines
	for _, slot := range s.space.slots {
		slot.vacant = 0
	}
	if s.c.Machine.OpenCount == 0 && !s.c.Preempts() {
		s.hopeful = nil
	}
}

func (s *Scheduler) plansAreWanted() bool {
	for _, o := range s.observers {
		if o.WantsPlans() {
			return true
		}
	}
	return s.caps != nil
}

func (s *Scheduler) noteStart(r *slurmctld.Run, span int64) {
	s.startedNodes += r.Nodes.Count()
	s.hasOverstayer = s.hasOverstayer || r.End > s.now+span
}

// isOut reports whether the pass would pass over the rest of a line. Both causes last to its end.
// A pass that counts its caps must see a quota being hit.
func (s *Scheduler) isOut(l *slurmctld.Line) bool {
	return s.caps == nil && s.quotas.bookedUp(l) || s.c.LeftOut(l)
}

// anyMayStart reports false only if no job in the rest of a walk can start in this round.
func (s *Scheduler) anyMayStart(walk *slurmctld.Walk) bool {
	for len(s.hopeful) > 0 {
		last := len(s.hopeful) - 1
		if l := s.hopeful[last]; !s.isKnownHopeless(l) && !walk.IsThrough(l) && !s.quotas.bookedUp(l) && s.mayStart(l.Head()) {
			return true
		}
		s.hopeful = s.hopeful[:last]
	}
	return false
}

// mayStart reports false only if neither an entry nor a later one of its line can start in this round.
func (s *Scheduler) mayStart(e *slurmctld.Entry) bool { return s.isWithinLimits(e) && s.mayFit(e) }

func (s *Scheduler) isWithinLimits(e *slurmctld.Entry) bool {
	return !s.c.LeftOut(e.Line) && !s.c.LicensesShort(e.Line) && e.Rules.CheckResources(e.Least, nil, e.LeastSpan) == ""
}

func (s *Scheduler) mayFit(e *slurmctld.Entry) bool {
	class := s.classOf(e)
	if e.InReservation() { // Its nodes are not those of the other jobs of its class.
		return s.leewayNow(e.Line, class) >= 0
	}
	if !class.isHopeless && s.useUpLeeway(class) < 0 {
		class.leeway = s.leewayNow(e.Line, class)
		class.isHopeless = class.leeway < 0
	}
	return !class.isHopeless
}

// useUpLeeway lowers a class's leeway by the nodes that starts and plans may have taken since the last call.
func (s *Scheduler) useUpLeeway(c *class) int {
	c.leeway -= s.startedNodes - c.startedNodes
	c.startedNodes = s.startedNodes
	for ; c.plansSeen < len(s.space.plans) && c.leeway >= 0; c.plansSeen++ {
		if p := &s.space.plans[c.plansSeen]; p.begin <= s.now+c.span {
			c.leeway -= p.nodes.CountIn(c.machine.Open)
		}
	}
	c.plansSeen = len(s.space.plans)
	return c.leeway
}

func (s *Scheduler) leewayNow(l *slurmctld.Line, c *class) int {
	if c.request.WholeNodes() > c.machine.OpenCount && c.machine.TakesSet(c.request) {
		return -1
	}
	nodes := s.space.availableOver(s.space.indexAt(s.now), s.now, c.span)
	if !s.c.Reservations.Matter(l, s.now+c.span) {
		return c.machine.Leeway(c.request, s.allowedOf(c, nodes))
	}
	s.probe.SetAnd(nodes, l.Allowed)
	if s.c.Reservations.Avoid(l, s.now, c.span, s.probe).From != s.now {
		return -1
	}
	return c.machine.Leeway(c.request, s.probe)
}
