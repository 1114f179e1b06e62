package backfill

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
)

// Most passes begin with the same jobs as the last, on a machine that has changed little. This file remembers
// the searches of a pass, each with what it depended on, and repeats them from memory for as long as they match.

// question is all that a search reads, but for the time and the running jobs.
type question struct {
	class   *class
	version int64 // Of the nodes and the reservations.
	plans   int   // The same number after the same searches means the same plans.
	nowOnly bool
}

// answer is a finished search.
type answer struct {
	question
	outcome
	nodeselect.Forecast
	counts     bool
	holdsUntil int64 // Up to then the search would go the same way.
	slotsUntil int64 // Up to then its plan leaves the same slots, although the window moves.
	holders    int64 // The version of the machine's running jobs.
	// Its tries took every job whose limit falls by then as gone. It is 0 if one did not.
	ignoresUpTo int64
}

// memo is the searches of the present pass up to next, and then those of an earlier one that went the same way so far.
type memo struct {
	answers []answer
	next    int
}

// recall is runFast, unless the same search has been made before.
func (h *search) recall() outcome {
	m, class := &h.memo, h.classOf(h.e)
	q := question{class, h.c.Version(), len(h.space.plans), h.nowOnly}
	isOrdinary := h.from == h.now && !h.e.HetID.IsSet() && !h.e.InReservation() && !h.c.OwnersMatter(h.e.Line) &&
		(!h.c.BfLicenses || h.e.LicenseCounts == nil)
	if m.next == len(m.answers) || m.answers[m.next].question != q || m.answers[m.next].slotsUntil < h.now {
		m.answers = append(m.answers[:m.next], answer{holdsUntil: -1})
	}
	a := &m.answers[m.next]
	m.next++
	if !isOrdinary || a.holdsUntil < h.now || !h.survivesChanges(a) {
		fresh := h.answer(q, isOrdinary)
		if fresh.outcome != a.outcome || fresh.Start != a.Start || !slices.Equal(fresh.Nodes, a.Nodes) {
			m.answers = m.answers[:m.next] // The later ones were for other plans.
		}
		*a = fresh
	}
	class.lastAnswer = m.next
	h.Forecast, h.counts = a.Forecast, a.counts
	return a.outcome
}

// survivesChanges reports whether the jobs that have started or ended since an answer leave it as it was.
// They do if its tries took them as gone, and the tries that it skipped are still sure to fail.
func (h *search) survivesChanges(a *answer) bool {
	if a.holders == h.machine.Version() {
		return true
	}
	lastEnd := h.machine.LastEndChangedSince(a.holders)
	if lastEnd > a.ignoresUpTo || h.raiseBound(a.class, lastEnd, probing) < lastEnd {
		return false
	}
	a.holders = h.machine.Version()
	return true
}

func (h *search) answer(q question, isOrdinary bool) answer {
	if i := q.class.lastAnswer - 1; i >= 0 && isOrdinary {
		if like := &h.memo.answers[i]; like.question == q && like.holdsUntil >= h.now && like.holders == h.machine.Version() {
			return *like // A like job has just been dropped.
		}
	}
	a := answer{question: q, outcome: h.runFast(q.class), holdsUntil: -1, slotsUntil: -1, holders: h.machine.Version()}
	a.Forecast, a.counts = h.Forecast, h.counts
	if a.outcome != dropped && h.firstTry > h.now && h.machine.BoundedWillRun && !h.machine.BusyNodesFirst {
		a.ignoresUpTo = h.firstTry
	}
	if isOrdinary && !h.fitsNow {
		a.holdsUntil = max(h.holdsUntil(&a), h.now)
		a.slotsUntil = h.slotsUntil(a.outcome)
	}
	return a
}

// holdsUntil returns a time up to which a search among the same slots would go the same way.
// Time enters it through its first try, the window's end, overdue jobs and reservations.
func (h *search) holdsUntil(a *answer) int64 {
	ns := &h.space
	until := h.c.Reservations.SteadyUntil(h.span, h.window, h.resolution)
	if a.outcome == tooLate {
		until = min(until, h.Start-h.window-1)
	}
	if a.ignoresUpTo > 0 { // It skipped the first try, which can only fail the more surely.
		return min(until, a.ignoresUpTo-1)
	}
	if last := ns.indexAt(h.now + h.span); last+1 < len(ns.slots) {
		until = min(until, ns.ends[last]-h.span-1) // Then the first try reaches into a further slot.
	}
	return min(until, h.machine.FirstEnd()-1)
}

// slotsUntil returns a time up to which neither end of the window passes an edge of a search's plan.
func (h *search) slotsUntil(result outcome) int64 {
	ns := &h.space
	until := int64(sim.Never)
	for i := 0; i < len(ns.plans) && h.memo.next == 1; i++ { // The plans of running jobs have had no search.
		until = min(until, ns.plans[i].end-h.resolution-1, ns.cutUntil(ns.plans[i].end, h.window))
	}
	if result == planned {
		p := h.plan()
		until = min(until, p.begin-1, ns.cutUntil(p.begin, h.window), ns.cutUntil(p.end, h.window))
	}
	return until
}

// cutUntil returns the time up to which an edge of a plan that lies outside the window stays outside.
func (ns *nodeSpace) cutUntil(edge, window int64) int64 {
	if edge < ns.end {
		return sim.Never
	}
	return edge - window
}
