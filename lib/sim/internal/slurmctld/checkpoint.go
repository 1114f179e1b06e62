package slurmctld

import (
	"cmp"
	"iter"
	"reflect"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// continues reports whether the run goes on from a stopped one, with nothing changed.
func (c *Controller) continues() bool { return c.options.Checkpoint.Digest != "" }

// isResuming reports whether such a run is still taking in the old records.
func (c *Controller) isResuming() bool { return c.continues() && c.IsWarmStart() }

// restoreReservation puts a reservation back as it stood, and reports whether it had not ended.
func (c *Controller) restoreReservation(r *Reservation) bool {
	for _, saved := range c.options.Checkpoint.Reservations {
		if saved.Name == r.Name && saved.First == r.first {
			r.Start, r.End = saved.Start, saved.End
			r.lastUsed = saved.LastUsed
			r.Nodes = c.nodesIn(saved.Nodes)
			return true
		}
	}
	return false
}

func (c *Controller) saveReservations() (saved []simstate.Occurrence) {
	for _, r := range c.Reservations.all {
		saved = append(saved, simstate.Occurrence{
			Name:     r.Name,
			First:    r.first,
			Start:    r.Start,
			End:      r.End,
			LastUsed: r.lastUsed,
			Nodes:    c.hostlistOf(r.Nodes.All),
		})
	}
	return saved
}

func (c *Controller) hostlistOf(nodes iter.Seq[int]) string {
	var names []string
	for node := range nodes {
		names = append(names, c.Hardware.Nodes[node].Name)
	}
	return hostlist.Compress(names)
}

// nodesIn is the reverse. The checkpoint's digest vouches for the machine.
func (c *Controller) nodesIn(saved string) nodeset.Set {
	nodes, _, _ := c.Hardware.Find(saved)
	return nodeset.Of(len(c.Hardware.Nodes), nodes)
}

func (c *Controller) saveTerms() (terms []simstate.Term) {
	for given := range c.Engine.Jobs {
		j, term := c.JobOf(given), simstate.Term{}
		if j.Run != nil {
			term = j.Run.term
			term.Shares = c.saveShares(j)
			term.Meter = c.saveMeter(j)
			term.Row = c.gang.save(j)
			if r := j.Run.reservation; r != nil && j.reservation == "" {
				term.Reservation = r.Name
			}
			if len(j.LicenseChoices) > 1 {
				term.Licenses = j.Placement.Licenses
			}
			if j.Placement.TimeLimit != j.Run.Option.Limit {
				term.TimeLimit = j.Placement.TimeLimit
			}
		} else if j.preemptsAgain > c.Now() {
			term.PreemptsAgain = opt.Of(j.preemptsAgain)
		}
		if p := j.Pending; p != nil && p.Jobs[0] == j {
			if p.accruesFrom != sim.Never && j.Options[0].Rules.LimitsAccrue {
				term.AccruesFrom = opt.Of(p.accruesFrom)
			}
			for i := 0; i < len(p.entries) && (c.PriorityFlags.Has("INCR_ONLY") || j.keptPriority.IsSet()); i++ {
				term.Priorities = append(term.Priorities, p.entries[i].Priority())
			}
		}
		if kept, isKept := c.Priorities.kept(j).Get(); isKept && c.Multifactor && j.Pending == nil && j.Run == nil {
			term.Priorities = []float64{float64(kept)}
		}
		if !reflect.ValueOf(term).IsZero() {
			term.Job = j.ID
			terms = append(terms, term)
		}
	}
	slices.SortFunc(terms, func(a, b simstate.Term) int { return cmp.Compare(a.Job, b.Job) })
	return terms
}

// saveMeter returns nil where a job's record tells as much.
func (c *Controller) saveMeter(j *Job) *simstate.Meter {
	r := j.Run
	saved := simstate.Meter{LimitEnd: r.End, ChargedTo: r.chargedTo, Promised: r.promised}
	if r.steadyRate > 0 {
		saved.ChargedTo = c.Priorities.lastPeriod
	}
	promisesMatter := r.Option.Rules.CountsMinutes && r.promised != max(r.End-saved.ChargedTo, 0)
	if !r.suspended && saved.ChargedTo == c.lastChargedAt(j) && !promisesMatter {
		return nil
	}
	return &saved
}

// lastChargedAt returns how far a job that has run without a break has been charged.
func (c *Controller) lastChargedAt(j *Job) int64 { return max(j.StartedAt, c.Priorities.lastPeriod) }

func (c *Controller) restoreMeter(j *Job, saved *simstate.Meter) {
	r := j.Run
	c.moveEnd(j, saved.LimitEnd)
	r.Option.Rules.Promise(r.Amounts, saved.Promised-r.promised)
	r.chargedTo = saved.ChargedTo
	r.promised = saved.Promised
}

// restoreQueue gives the waiting jobs back their terms.
func (c *Controller) restoreQueue() {
	for e := range c.Queue.entries {
		j := e.Jobs[0]
		term := c.termOf(j)
		j.preemptsAgain = term.PreemptsAgain.Or(0)
		if j.Options[0].Rules.LimitsAccrue { // Taking the jobs in has given the places to those with the lowest ids.
			e.setAccrual(term.AccruesFrom.Or(sim.Never))
			e.order.priority = c.Priorities.of(e)
		}
		if int(e.order.variant) < len(term.Priorities) {
			e.order.priority = term.Priorities[e.order.variant]
		}
	}
	c.Queue.resort()
}

// termOf returns what had been decided of a job when the run was stopped.
func (c *Controller) termOf(j *Job) simstate.Term {
	terms := c.options.Checkpoint.Terms
	if i, found := slices.BinarySearchFunc(terms, j.ID, func(t simstate.Term, id int64) int { return cmp.Compare(t.Job, id) }); found {
		return terms[i]
	}
	return simstate.Term{}
}

// restoreUsage takes up a checkpoint's usage.
func (c *Controller) restoreUsage() {
	c.Priorities.lastPeriod = c.options.Checkpoint.LastPeriod.Or(c.Priorities.lastPeriod)
	c.Restore(c.options.Checkpoint.Standings, c.options.Checkpoint.Budgets)
}

// restoreTimers undoes, in the second of the warm start, what taking in the old jobs has done to the timers.
func (c *Controller) restoreTimers() {
	saved, t := c.options.Checkpoint, &c.timers
	t.lastMain = saved.LastPass.Or(longAgo)
	t.lastBackfill = saved.LastBackfill.Or(longAgo)
	t.lastChange = saved.LastChange.Or(longAgo - 1)
	t.lastActive = saved.LastActive.Or(t.lastActive)
	t.mainWanted = saved.PassWanted
	c.main.leftWaiting = saved.LeftWaiting
	c.submissions = saved.Submitted
}

// Stop implements engine.Scheduler.
func (c *Controller) Stop() {
	c.Priorities.CatchUp(c.Now())
	for given := range c.Engine.Jobs {
		switch j := c.JobOf(given); {
		case j.Pending != nil:
			given.Reason = c.ReasonOf(j)
			j.SetPriority(j.Pending.highestPriority())
		case j.Run == nil && !c.Multifactor:
			j.SetPriority(j.basicPriority)
		case j.Run != nil && !j.Run.suspended:
			c.Priorities.record(j)
		}
	}
	for _, o := range c.observers {
		o.Stopping()
	}
	if c.Loop.Stopped() {
		c.saveCheckpoint()
	}
}

func (c *Controller) saveCheckpoint() {
	t := &c.timers
	if c.MainInterval != site.Off {
		t.lastMain = max(t.lastMain, engine.NextTick(c.Now()+1, t.boot, c.MainInterval)-c.MainInterval)
	}
	*c.options.Checkpoint = cluster.Checkpoint{
		Boot:         opt.Of(t.boot),
		LastPass:     opt.Positive(t.lastMain),
		LastBackfill: opt.Positive(t.lastBackfill),
		LastChange:   opt.Positive(t.lastChange),
		LastActive:   opt.Of(t.lastActive),
		LastPeriod:   opt.Of(c.Priorities.lastPeriod),
		PassWanted:   t.mainWanted,
		LeftWaiting:  c.main.leftWaiting,
		Submitted:    c.submissions,
		Standings:    c.Shares.Save(),
		Budgets:      c.Ledger.Save(),
		Terms:        c.saveTerms(),
		Reservations: c.saveReservations(),
		Completing:   c.saveCompleting(),
	}
	machine := &c.Loop.Trace.Machine
	machine.Usage = append(slices.Clip(machine.Usage), c.Priorities.recorded()...)
}
