// Package backfill is Slurm's sched/backfill. A pass goes through the queue, starts each job that
// delays no earlier one, and promises the others nodes for later.
//
// The rules are in pass.go, search.go, quota.go and nodespace.go. The files named fast*.go only skip work.
package backfill

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// Exit is why a pass ended, as sdiag counts it.
type Exit uint8

// The exits.
const (
	EndOfQueue Exit = iota + 1
	MaxJobTest
	MaxJobStart
	NodeSpaceSize
	// NoneCanStart is a fast pass's: it has stopped early, so its real exit is unknown.
	NoneCanStart
)

// Observer is told what a pass does. It changes nothing.
type Observer interface {
	PassBegan()
	// WantsPlans keeps a pass going although no further job can start.
	WantsPlans() bool
	Planned(e *slurmctld.Entry, start int64, nodes nodeset.Sparse)
	PassEnded(exit Exit)
}

// Scheduler runs the passes.
type Scheduler struct {
	c             *slurmctld.Controller
	plain         bool
	observers     []Observer
	configuredFor *nodeselect.Machine // A change of settings makes a new one.
	caps          *[]string           // Those that a counted pass has hit.
	config

	// The state of a pass.
	now    int64
	space  nodeSpace
	exit   Exit // 0 until it ends.
	tested int
	starts int64
	quotas quotas
	hets   hetPlans

	usable, narrowed nodeset.Set // Working space of a try.
	shortcuts
}

// config is what a pass reads of the settings.
type config struct {
	window, resolution     int64
	maxJobTest, maxRecords int
	maxArrayPlans          int
	// From 24.11 a plan's end is rounded up, and a search falls back on a later slot where it sees no node freed.
	roundsUp, fallsBack bool
}

// New returns a scheduler for the controller. Plain passes skip nothing, and give the same result.
func New(c *slurmctld.Controller, plain bool) *Scheduler {
	s := &Scheduler{c: c, plain: plain, usable: c.Machine.NewSet(), narrowed: c.Machine.NewSet()}
	s.configure()
	return s
}

// configure reads the settings, and forgets what was learnt under others.
func (s *Scheduler) configure() {
	c := s.c
	s.configuredFor = c.Machine
	s.config = config{
		window:        c.BfWindow.Or(0),
		resolution:    c.BfResolution.Or(0),
		maxJobTest:    int(c.BfMaxJobTest.Or(0)),
		maxRecords:    int(c.BfNodeSpaceSize.Or(0)),
		maxArrayPlans: max(int(c.BfMaxJobArrayResv.Or(0)), 1),
		roundsUp:      c.Since("24.11"),
		fallsBack:     c.Since("24.11"),
	}
	s.quotas = newQuotas(&c.Config)
	s.memo = memo{}
	s.classes = classes{byKey: map[classKey]*class{}, kins: map[classKey]*kin{}, probe: c.Machine.NewSet()}
}

// Observe adds an observer.
func (s *Scheduler) Observe(o Observer) { s.observers = append(s.observers, o) }

// Run makes one pass (_attempt_backfill).
func (s *Scheduler) Run() {
	for _, o := range s.observers {
		o.PassBegan()
	}
	s.exit = EndOfQueue
	switch {
	case s.c.Queue.IsEmpty():
	case s.plain:
		s.runPlain()
	default:
		s.runFast()
	}
	for _, o := range s.observers {
		o.PassEnded(s.exit)
	}
}

func (s *Scheduler) runPlain() {
	s.begin()
	walk := s.c.Queue.Walk()
	for s.exit == 0 {
		if e := walk.Next(); e != nil {
			s.consider(e)
		} else {
			s.exit = EndOfQueue
		}
	}
	s.startHets()
}

// begin starts a pass with no plans.
func (s *Scheduler) begin() {
	c := s.c
	if s.configuredFor != c.Machine {
		s.configure()
	}
	s.now = c.Now()
	s.exit, s.tested, s.starts = 0, 0, 0
	s.hets = nil
	s.quotas.reset()
	var licenses []int64
	if c.BfLicenses {
		licenses = c.Licenses
	}
	s.space.reset(s.floor(s.now), s.floor(s.now+s.window), c.Up, licenses)
	if c.BfRunningJobReserve || c.BfLicenses {
		for _, j := range c.Running() {
			s.reserveRunning(j)
		}
	}
}

func (s *Scheduler) floor(moment int64) int64 { return moment - moment%s.resolution }

// roundEnd rounds the end of a run to the resolution.
func (s *Scheduler) roundEnd(moment int64) int64 {
	if s.roundsUp {
		moment += s.resolution - 1
	}
	return s.floor(moment)
}

// reserveRunning enters a running job's licenses, and its nodes if it has them whole and for good (_bf_reserve_running).
func (s *Scheduler) reserveRunning(j *slurmctld.Job) {
	p := plan{begin: s.floor(s.now), end: max(s.roundEnd(j.Run.End), s.floor(s.now)+s.resolution)}
	if j.Run.Whole && s.c.Preemption.ModeOf(j) == site.PreemptOff {
		p.nodes = j.Run.Nodes
	}
	if s.c.BfLicenses {
		p.licenses = j.Placement.Licenses
	}
	if (p.nodes != nil || p.licenses != nil) && s.space.records < s.maxRecords {
		s.space.add(p)
	}
}

// consider starts an entry's jobs, or plans the first few that cannot start.
func (s *Scheduler) consider(e *slurmctld.Entry) {
	c := s.c
	for plans := 0; s.exit == 0 && plans < min(len(e.Jobs), s.maxArrayPlans); {
		if s.tested >= s.maxJobTest && (plans == 0 || c.Since("23.02")) || c.Failed() {
			s.exit = MaxJobTest
			return
		}
		if c.LeftOut(e.Line) {
			return
		}
		if full := s.quotas.take(e.Line); full != "" {
			s.noteCap(full)
			return
		}
		if !c.BfLicenses && c.LicensesShort(e.Line) {
			return
		}
		switch s.place(e) {
		case planned:
			plans++
			if plans == s.maxArrayPlans && len(e.Jobs) > plans {
				s.noteCap(capArrayPlans)
			}
		case dropped:
			return
		case started:
			s.starts++
			if s.starts == c.BfMaxJobStart.Or(0) {
				s.exit = MaxJobStart
			}
		}
	}
}

// place starts an entry's first job, or enters a plan for its earliest start.
func (s *Scheduler) place(e *slurmctld.Entry) outcome {
	h := s.newSearch(e)
	var result outcome
	if s.plain {
		result = h.run()
	} else {
		result = h.recall()
	}
	if h.counts {
		s.tested++
	}
	if result == dropped && !s.quotas.mayPlan(e.Line) {
		s.noteCap(capPartPlans)
	}
	switch result {
	case planned:
		return s.reserve(&h)
	case tooLate:
		s.noteCap(capWindow)
		s.foresee(e, h.Start)
		return dropped
	}
	return result
}

// reserve promises a job the nodes that its search has found.
func (s *Scheduler) reserve(h *search) outcome {
	c, e := s.c, h.e
	if !c.AssocLimitStop && e.Rules.CheckResources(e.Wanted, nil, h.span) != "" {
		return dropped
	}
	s.foresee(e, h.Start)
	if e.HetID.IsSet() {
		s.hets = append(s.hets, hetPlan{slurmctld.Component{Entry: e, Nodes: h.Nodes}, h.Start})
	}
	if e.QOS.NoReserve {
		return dropped
	}
	if s.space.records >= s.maxRecords {
		s.exit = NodeSpaceSize
		return dropped
	}
	s.quotas.notePlan(e.Line)
	s.space.add(h.plan())
	for _, o := range s.observers {
		o.Planned(e, h.Start, h.Nodes)
	}
	return planned
}

// foresee keeps a job's earliest expected start of this pass.
func (s *Scheduler) foresee(e *slurmctld.Entry, start int64) {
	if e.PlannedPass != s.c.Pass() || start < e.Planned.Or(0) {
		e.Planned = opt.Of(start)
		e.PlannedPass = s.c.Pass()
	}
}
