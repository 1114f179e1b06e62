package backfill

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/units"
)

// outcome is what backfill made of one job.
type outcome uint8

const (
	dropped outcome = iota
	started
	planned
	tooLate // Its start lies beyond the window.
	tryLater
)

// search is the hunt for one job's earliest start: the TRY_LATER loop of _attempt_backfill.
type search struct {
	*Scheduler
	e          *slurmctld.Entry
	machine    *nodeselect.Machine // Without the jobs that it may preempt.
	span       int64
	nowOnly    bool  // It may start, but gets no plan.
	counts     bool  // Against bf_max_job_test: a try has found enough nodes that no plan holds.
	firstTry   int64 // The first that a fast search has not skipped.
	fitsNow    bool  // A try has found it nodes for a start now.
	from       int64 // The start that is being tried: Slurm's start_res.
	later      int64 // The next one to try, or 0: Slurm's later_start.
	candidates nodeset.Set
	nodeselect.Forecast
}

func (s *Scheduler) newSearch(e *slurmctld.Entry) search {
	c := s.c
	hasPlan := c.BfOneResvPerJob && e.PlannedPass == c.Pass() && !e.ArrayID.IsSet()
	return search{
		Scheduler: s,
		e:         e,
		machine:   c.Preemption.MachineFor(e),
		span:      s.spanOf(e.Line),
		nowOnly:   c.ReservesNothing(e) || e.IsMagnetic() || hasPlan || !s.quotas.mayPlan(e.Line),
		from:      max(s.now, s.hets.latest(e)),
	}
}

// spanOf returns how long a gap a line's jobs need.
func (s *Scheduler) spanOf(l *slurmctld.Line) int64 {
	if l.QOS.NoReserve && s.c.Preempts() {
		return units.Minute // It may fill any gap, and be preempted.
	}
	return l.MinSpan
}

// run tries one start after another.
func (h *search) run() outcome {
	for {
		if result := h.try(); result != tryLater {
			return result
		}
		h.from = h.later
	}
}

// try starts the job, or finds it a plan, on the nodes that are not promised from h.from on.
func (h *search) try() outcome {
	found := h.findCandidates() && h.willRun()
	if found && h.Start <= h.now {
		h.fitsNow = true
		if !h.nowOnly && h.c.LicensesShort(h.e.Line) || !h.avoidCompleting() {
			h.Start = h.now + 1
		}
	}
	if found && h.Start <= h.now && !h.e.HetID.IsSet() {
		switch h.startNow() {
		case slurmctld.Started:
			return started
		case slurmctld.OverLimit:
			return dropped
		}
		// Its victims are leaving, so it holds the nodes as they now are.
		if selection, fits := h.machine.Select(h.request(), h.candidates); fits {
			h.Nodes = selection.Nodes
		} else if !h.e.Shares { // One that does may have been found a start on nodes that it cannot share.
			return dropped
		}
	}
	switch {
	case h.nowOnly, !found && h.later == 0:
		return dropped
	case !found, h.later > 0 && h.Start > h.later:
		return tryLater
	case h.Start > h.now+h.window:
		return tooLate
	case h.Start <= h.now || !h.space.overlaps(h.plan(), h.from+h.span):
		return planned
	case h.Start > h.from:
		h.later = h.Start
	case h.c.Since("25.05"):
		h.later = h.Start + h.resolution
	default:
		h.later = h.floor(h.Start) + h.resolution
	}
	return tryLater
}

// avoidCompleting moves a start now off the nodes that are cleaning up, which Slurm takes last, and reports whether it could.
func (h *search) avoidCompleting() bool {
	if !h.c.IsCompleting(h.Nodes) {
		return true
	}
	selection, fits := h.c.Machine.Select(h.request(), h.c.WithoutCompleting(h.candidates))
	if fits {
		h.Nodes = selection.Nodes
	}
	return fits
}

// findCandidates works out the nodes that the job may have from h.from on, and when to try next.
// It reports whether a test is worth making.
func (h *search) findCandidates() bool {
	c, e := h.c, h.e
	h.later = 0
	usable := e.Partition.Nodes
	var reservationEnd int64
	if c.Reservations.Matter(e.Line, h.from+h.span) {
		usable = h.usable
		usable.SetAnd(e.Partition.Nodes, c.Up)
		opening := c.Reservations.Avoid(e.Line, h.from, h.span, usable)
		if !opening.Possible {
			return false
		}
		h.from, reservationEnd = opening.From, opening.FirstEnd
	}
	if h.from > h.now+h.window {
		return false
	}
	var ownedUntil int64
	if c.OwnersMatter(e.Line) {
		h.usable.SetAnd(usable, c.Up)
		usable = h.usable
		isEnough := true
		if c.Since("24.11") {
			ownedUntil, isEnough = c.ExcludeOwnedAt(e.Line, h.from, usable)
		} else {
			c.ExcludeOwned(e.Line, usable)
		}
		if !isEnough {
			h.later = ownedUntil
			return false
		}
	}
	to := h.from + h.span
	first := h.space.indexAt(h.from)
	h.later = h.space.laterStart(first, to, usable, h.fallsBack)
	lacksUntil := h.space.lacksLicenses(first, to, e.LicenseCounts)
	if lacksUntil != 0 {
		h.later = lacksUntil
	}
	if retry := h.floor(reservationEnd+h.resolution-1) + 1; reservationEnd > 0 && retry < h.space.end && (h.later == 0 || retry < h.later) {
		h.later = retry
	}
	if h.later == 0 {
		h.later = ownedUntil
	}
	if lacksUntil != 0 {
		return false
	}
	h.candidates = h.space.availableOver(first, h.from, h.span)
	if !usable.IsSame(c.Machine.All) {
		h.narrow(usable)
	}
	isEnough := h.counts || h.candidates.SharesAtLeast(e.MinNodes, h.candidates)
	if !e.Allowed.IsSame(e.Partition.Nodes) {
		h.narrow(e.Allowed)
	}
	if !isEnough || !h.candidates.Covers(e.Required) || h.candidates.IsEmpty() {
		return false
	}
	h.counts = true
	return true
}

func (h *search) narrow(to nodeset.Set) {
	h.narrowed.SetAnd(h.candidates, to)
	h.candidates = h.narrowed
}

// willRun asks when the job could start on the candidates, and reports whether it could at all (_try_sched).
func (h *search) willRun() (found bool) {
	r := h.request()
	if h.nowOnly {
		var selection nodeselect.Selection
		selection, found = h.machine.Select(r, h.candidates)
		h.Forecast = nodeselect.Forecast{Start: h.from, Nodes: selection.Nodes}
		return found
	}
	h.Forecast, found = h.machine.WillRun(r, h.candidates, nodeselect.Span{Now: h.now, From: h.from, To: h.later})
	h.Start = max(h.Start, h.from)
	return found
}

// request returns what the job needs, from the start that is being tried.
func (h *search) request() *nodeselect.Request {
	return h.c.Reservations.RequestOver(h.e.Line, h.from, h.span)
}

// startNow runs the job (_start_job).
func (h *search) startNow() slurmctld.Outcome {
	j := h.e.Jobs[0]
	result := h.c.Start(h.e, slurmctld.Launch{Candidates: h.candidates, Limit: h.limit(), Backfilled: true})
	if result == slurmctld.Started && j.Run != nil {
		h.reserveRunning(j)
		h.noteStart(j.Run, h.span)
	}
	return result
}

// limit returns the time limit of a job that starts now. One with a minimum time gets just that,
// or from 25.05 as long as its nodes are free (_reset_job_time_limit).
func (h *search) limit() opt.Int {
	c, e := h.c, h.e
	if e.MinSpan == e.Span {
		return e.Limit
	}
	selection, fits := c.Machine.Select(h.request(), h.candidates)
	if !fits || !c.Since("25.05") {
		return opt.Of(e.MinSpan)
	}
	until := c.Reservations.FirstOn(e.Line, selection.Nodes, h.now+e.Span)
	until = h.space.firstTaken(selection.Nodes, h.now, until)
	if until == h.now+e.Span {
		return e.Limit
	}
	return opt.Of(max((until-h.now)/units.Minute*units.Minute, e.MinSpan))
}

// plan returns the forecast run, rounded to the resolution (_set_slot_time).
func (h *search) plan() plan {
	p := plan{begin: h.floor(h.Start), nodes: h.Nodes, isChecked: h.Start > h.now}
	p.isAwaited = p.isChecked && h.machine == h.c.Machine && h.machine.TakesSet(&h.e.Request)
	p.end = max(h.roundEnd(h.Start+h.span), p.begin+h.resolution)
	if h.c.BfLicenses {
		p.licenses = h.e.LicenseCounts
	}
	return p
}
