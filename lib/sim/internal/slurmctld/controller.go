// Package slurmctld schedules as Slurm's controller does. It keeps the jobs, the queue, the reservations and
// the usage, runs the main scheduler, and calls a backfill scheduler on that one's timer.
package slurmctld

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// limitCheck is how often the controller looks for jobs past their time limits.
const limitCheck = 30

// Options are what the controller is told beside the machine.
type Options struct {
	Version string
	Boot    opt.Int
	// Plain makes the main scheduler look at every job, which changes no result.
	Plain bool
	// WatchNodes promises observers each node's holders, and a second of the simulation whenever a reservation begins.
	WatchNodes bool
	// Ranking, if set, takes the place of the priority plugin.
	Ranking func(job *engine.Job, at int64) (float64, error)
	// Checkpoint is where a stopped run's state is taken from and left.
	Checkpoint *cluster.Checkpoint
	// Change returns the machine as it is after this change and all earlier ones.
	Change func(*trace.ConfigChange) (*cluster.Machine, error)
}

// Observer is told what the controller does. It changes nothing.
type Observer interface {
	Started(j *Job)
	Released(j *Job)
	Preempted(victim, by *Job)
	// NodesChanged reports a change in the nodes' service or reservations.
	NodesChanged(nodes nodeset.Set)
	// Amended reports a job_update or config_change that has taken effect.
	Amended(record trace.Event)
	Stopping()
}

// Controller is the engine.Scheduler of the slurm policy.
type Controller struct {
	*site.Site
	Loop   *sim.Loop
	Engine *engine.Engine
	Up     nodeset.Set // Nodes that take jobs.

	Queue        Queue
	Reservations Reservations
	Preemption   Preemption
	Priorities   Priorities

	options    Options
	remarks    *remark.Log
	timers     timers
	main       mainScheduler
	gang       gang
	completing completing
	backfill   func()
	observers  []Observer
	failure    error // Of a call that could not return it.

	jobs        []*Job // By slot.
	running     []*Job // In no order. Suspended jobs are among them.
	arrays      map[int64]*array
	hets        map[int64][]*Job
	alarms      sim.Agenda[*Job]
	submissions int64
	lastDetails *site.Details // Of the latest submission.
	pass        int64         // The number of the present pass, of either scheduler.
	nodeChanges int64
	windfalls   int64

	owners         int // Running jobs that keep other users off their nodes.
	reconfiguredAt opt.Int
}

// New returns a controller for the engine, whose hardware is the trace's machine.
func New(loop *sim.Loop, e *engine.Engine, options Options) (*Controller, error) {
	machine := &loop.Trace.Machine
	s, err := site.New(machine, e.Hardware, site.NewConfig(machine.Settings, options.Version), options.WatchNodes, loop.Remarks)
	if err != nil {
		return nil, err
	}
	c := &Controller{Site: s, Loop: loop, Engine: e, Up: s.Machine.NewSet(), options: options, remarks: loop.Remarks,
		backfill: func() {}, arrays: map[int64]*array{}, hets: map[int64][]*Job{}}
	c.timers = newTimers(cmp.Or(options.Boot, options.Checkpoint.Boot).Or(loop.Now()), loop.Now())
	c.Queue = newQueue(c)
	c.Reservations = Reservations{c: c, ended: map[string]*Reservation{}}
	c.Preemption = Preemption{c: c}
	c.Priorities = Priorities{c: c}
	c.gang = gang{c: c}
	c.completing.nodes = s.Machine.NewSet()
	c.main = newMainScheduler(c)
	c.noteService()
	c.Priorities.load(machine.Usage)
	e.Remedy = c.remedy
	c.setRules()
	return c, nil
}

func (c *Controller) setRules() {
	c.Engine.Rules = engine.Rules{
		LimitCheck:   limitCheck,
		Boot:         c.timers.boot,
		Requeue:      c.JobRequeue.Or(0) != 0,
		RequeueDelay: c.EpilogTime.Or(0) + c.RequeueDelay.Or(0) + 1,
		KillInvalid:  c.KillInvalidDepend,
		Remember:     c.MinJobAge.Or(0),
	}
}

// UseBackfill sets what runs a backfill pass.
func (c *Controller) UseBackfill(pass func()) { c.backfill = pass }

// Observe adds an observer.
func (c *Controller) Observe(o Observer) { c.observers = append(c.observers, o) }

// Now returns the simulated time.
func (c *Controller) Now() int64 { return c.Engine.Now() }

// Failed reports whether the run is about to end with an error.
func (c *Controller) Failed() bool { return c.failure != nil }

// Windfalls counts what gives jobs new chances although no job ends: preemptions, lapsed exemptions, and nodes swapped in reservations.
// While it stays the same, a pass only uses resources up.
func (c *Controller) Windfalls() int64 { return c.windfalls }

// Version rises with every windfall, and every change to the nodes or the reservations.
func (c *Controller) Version() int64 { return c.windfalls + c.nodeChanges }

// fail keeps an error for Schedule to return.
func (c *Controller) fail(err error) { c.failure = cmp.Or(c.failure, err) }

// Advance implements engine.Scheduler.
func (c *Controller) Advance() {
	c.Priorities.CatchUp(c.Now())
	c.Reservations.advance()
	c.Preemption.endExemptions()
	c.finishCompleting()
}

// Apply implements engine.Scheduler.
func (c *Controller) Apply(record trace.Record) error {
	switch r := record.(type) {
	case *trace.NodeEvent:
		c.noteService()
		c.Reservations.replaceNodes()
	case *trace.Reservation:
		if err := c.Reservations.add(r); err != nil {
			return err
		}
	case *trace.ConfigChange:
		if err := c.reconfigure(r); err != nil {
			return err
		}
	default:
		return nil
	}
	c.noteChange()
	c.nodesChanged(c.Machine.All)
	return nil
}

func (c *Controller) noteService() {
	for node, service := range c.Engine.Free.Service {
		c.Up.Put(node, service == trace.Up)
	}
}

func (c *Controller) amended(record trace.Event) {
	for _, o := range c.observers {
		o.Amended(record)
	}
}

func (c *Controller) nodesChanged(nodes nodeset.Set) {
	c.nodeChanges++
	for _, o := range c.observers {
		o.NodesChanged(nodes)
	}
}

func (c *Controller) remedy(given *engine.Job, reason string) string {
	if j := *engine.At(&c.jobs, given); j != nil {
		return c.Remedy(given, j.Details, reason)
	}
	return c.Remedy(given, c.lastDetails, reason)
}
