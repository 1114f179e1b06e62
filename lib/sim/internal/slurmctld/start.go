package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Outcome is what came of trying to start a job.
type Outcome uint8

// The outcomes.
const (
	Started Outcome = iota
	NodesBusy
	OverLimit
)

// Launch is how a job is to be started.
type Launch struct {
	Candidates nodeset.Set
	Limit      opt.Int
	Backfilled bool
}

// Start starts an entry's first job now if it can, preempting others if it must (select_nodes).
func (c *Controller) Start(e *Entry, l Launch) Outcome {
	j := e.Jobs[0]
	l.Limit = j.limitBy(l.Limit, c.Now())
	span := min(l.Limit.Or(units.Year), units.Year)
	if c.LicensesShort(e.Line) || e.Rules.CheckResources(e.Least, nil, span) != "" {
		return OverLimit
	}
	if c.OwnersMatter(e.Line) {
		l.Candidates = slices.Clone(l.Candidates)
		c.ExcludeOwned(e.Line, l.Candidates)
	}
	l.Candidates = c.WithoutCompleting(l.Candidates)
	var victims victims
	request := c.Reservations.RequestOver(e.Line, c.Now(), span)
	selection, fits := c.selectNodes(request, l.Candidates)
	if !fits {
		selection, victims, fits = c.Preemption.chooseVictims(e, request, l.Candidates)
	}
	if !fits {
		if e.Rules.CheckResources(e.Wanted, nil, span) != "" {
			return OverLimit
		}
		return NodesBusy
	}
	placed := &selection.Placement
	placed.Licenses = c.freeLicenses(e.Line)
	if j.HasChoiceOfQOS() {
		placed.QOS = e.QOS.Name
	}
	placed.TimeLimit = l.Limit
	placed.Backfilled = l.Backfilled
	r := c.newRun(e.Option, &selection)
	if e.Rules.CheckResources(r.Amounts, r.Nodes, span) != "" {
		return OverLimit
	}
	if !c.Preemption.preempt(j, victims) {
		return NodesBusy
	}
	r.Priority = priority.Clamp(e.Priority())
	r.reservation = c.Reservations.of(e.Line)
	j.SetPriority(r.Priority)
	c.Queue.remove(j)
	if j.HasChoiceOfQOS() {
		j.setDetails(j.Under(placed.QOS))
	}
	if err := c.Engine.Start(j.Job, *placed); err != nil {
		c.fail(err)
		return Started
	}
	c.hold(j, r, c.Now())
	c.timers.lastChange = c.Now()
	c.timers.lastActive = c.Now()
	return Started
}

// selectNodes chooses nodes for a start now. Those that power saving has switched off come last (_set_sched_weight).
func (c *Controller) selectNodes(r *nodeselect.Request, candidates nodeset.Set) (nodeselect.Selection, bool) {
	if saver := c.Engine.Power; saver != nil && c.Machine.Fits(r, candidates) {
		candidates = saver.Prefer(candidates, func(nodes nodeset.Set) bool { return c.Machine.Fits(r, nodes) })
	}
	return c.Machine.Select(r, candidates)
}

func (c *Controller) newRun(o *site.Option, selection *nodeselect.Selection) *Run {
	selection.Placement.Overrun = cmp.Or(o.Partition.OverTimeLimit, c.OverTimeLimit).Or(0)
	r := &Run{Option: o, Amounts: c.Catalog.Of(&selection.Placement)}
	r.Nodes = selection.Nodes
	r.bill()
	return r
}

func (r *Run) bill() {
	r.billing = r.Option.Partition.BillingWeights.Bill(r.Amounts)
	r.Amounts[limits.Billing] = int64(r.billing)
}

// hold books a job that the engine has started, and has charged up to a moment.
func (c *Controller) hold(j *Job, r *Run, chargedTo int64) {
	r.Holder = nodeselect.Holder{Job: j.Job, Placement: &j.Placement, Nodes: r.Nodes, End: limitEnd(j), Whole: r.Option.Whole}
	if r.reservation != nil {
		r.Reservation = r.reservation.Name
	}
	if j.HadUpdates() && j.QOS != nil { // Its request may not tell which of them were refused.
		j.Placement.QOS = j.QOS.Name
	}
	r.index = len(c.running)
	j.Run = r
	c.running = append(c.running, j)
	c.book(j, chargedTo)
	c.gang.add(j)
	for _, o := range c.observers {
		o.Started(j)
	}
	if r.reservation != nil {
		r.reservation.running++
		c.Reservations.replaceNodes()
	}
}

// book enters a run with all that depends on the settings.
func (c *Controller) book(j *Job, chargedTo int64) {
	r := j.Run
	r.ownsNodes, r.Shares = r.Option.OwnsNodes, r.Option.Shares
	if r.ownsNodes {
		c.owners++
	}
	c.Machine.Hold(&r.Holder)
	c.Preemption.add(j)
	c.Priorities.startMeter(j, chargedTo)
	r.Option.Rules.Run(r.Amounts, r.Nodes, 1)
}

// Release implements engine.Scheduler.
func (c *Controller) Release(given *engine.Job) {
	j := c.JobOf(given)
	if j.extra != nil {
		c.releaseExtra(j)
		return
	}
	c.beginCompleting(j)
	c.endRun(j)
}

// endRun takes a job off the books that hold put it on.
func (c *Controller) endRun(j *Job) {
	r := j.Run
	c.Priorities.stopMeter(j)
	r.Option.Rules.Run(r.Amounts, r.Nodes, -1)
	c.Preemption.remove(j)
	c.gang.remove(j)
	if r.ownsNodes {
		c.owners--
	}
	c.Machine.Release(&r.Holder)
	if j.Placement.InRow() {
		c.Machine.Repack(j.Placement.Partition, r.Option.Rows)
	}
	last := c.running[len(c.running)-1]
	last.Run.index = r.index
	c.running[r.index] = last
	c.running = c.running[:len(c.running)-1]
	for _, o := range c.observers {
		o.Released(j)
	}
	if r.reservation != nil {
		r.reservation.running--
		r.reservation.lastUsed = c.Now()
	}
	if !c.Since("24.05") {
		c.Priorities.keep(j, r.Priority)
	} else if j.Requeues() && c.EpilogTime.Or(0) == 0 { // It gets a new priority (batch_requeue_fini).
		c.rankLast(j)
	}
	if j.Requeues() {
		c.watchDeadline(j)
	}
	j.Run = nil
	if j.HasChoiceOfQOS() {
		j.setDetails(j.Under(""))
	}
	j.submitted = c.Now()
	c.noteChange()
	c.timers.lastEnd = c.Now()
}

// limitEnd is when the scheduler expects a started job to end. It gives an unlimited one a year.
func limitEnd(j *Job) int64 { return j.StartedAt + j.Paused + j.Placement.TimeLimit.Or(units.Year) }

// LeftOut reports whether a line's jobs are missing from the present pass's queue: their reservation has not begun,
// or a limit on the number of jobs holds them (build_job_queue and acct_policy_job_runnable_pre_select).
func (c *Controller) LeftOut(l *Line) bool { return !c.Reservations.isOpen(l) || c.overCount(l) }

func (c *Controller) overCount(l *Line) bool {
	return l.overCountIn == c.pass || l.Rules.CheckCounts() != ""
}

// noteOverCounts comes before a preemption. Slurm builds a pass's queue at its beginning,
// so a job that a limit holds now stays out of this pass even if the preemption lifts the limit.
func (c *Controller) noteOverCounts() {
	for _, l := range c.Queue.lines {
		if c.overCount(l) {
			l.overCountIn = c.pass
		}
	}
}

// LicensesShort reports whether a line's jobs lack licenses now, counting those reserved for others (license_job_test).
func (c *Controller) LicensesShort(l *Line) bool {
	return l.LicenseCounts != nil && c.freeLicenses(l) == nil
}

// freeLicenses returns the first of a line's choices of licenses that is free, or nil.
func (c *Controller) freeLicenses(l *Line) []int64 {
	return firstFree(l.LicenseChoices, func(kind int) int64 {
		return c.Machine.Free.Licenses[kind] - c.Reservations.licensesWithheld(l, kind)
	})
}

func firstFree(choices [][]int64, free func(kind int) int64) []int64 {
choosing:
	for _, counts := range choices {
		for kind, count := range counts {
			if count > 0 && count > free(kind) {
				continue choosing
			}
		}
		return counts
	}
	return nil
}

// ReservesNothing reports whether a job holds no nodes against others, in either pass: it is too young or too low, or only prefers them.
func (c *Controller) ReservesNothing(e *Entry) bool {
	threshold := cmp.Or(e.Rules.MinPriority.Or(0), c.BfMinPrioReserve.Or(0))
	isLow := threshold > 0 && e.Priority() < float64(threshold)
	isYoung := c.Now()-e.eligibleAt < c.BfMinAgeReserve.Or(0)
	return isLow || isYoung || e.IsPreference
}
