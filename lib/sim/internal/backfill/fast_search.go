package backfill

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
)

// runFast does what run does, without the tries that are sure to fail.
func (h *search) runFast(class *class) outcome {
	isThorough := h.fallsBack && h.triesEverySlot(h.e)
	if isThorough && h.neverCounts(class) {
		return dropped
	}
	first := h.from
	h.from = h.skipAhead(class, counting)
	h.firstTry = h.from
	result := h.try()
	skipped := h.firstTry > first
	if result == tryLater { // Most searches end with their first try, so only now is it worth probing.
		h.from = first
		if from := h.skipAhead(class, probing); from > h.firstTry {
			h.firstTry, h.later = from, from
			skipped = true
		}
	}
	for result == tryLater {
		h.from = h.later
		h.from = h.skipAhead(class, probing)
		skipped = skipped || h.from > h.later
		result = h.try()
	}
	switch {
	case h.counts || !skipped:
	case isThorough:
		h.countInAnySlot()
	default:
		h.countSkippedTries(first)
	}
	// Such a search has looked at the whole window, in which later plans can only leave fewer nodes.
	class.neverCounts = isThorough && !h.counts
	return result
}

// neverCounts reports whether a search for a class, or for shorter like jobs, has found too few nodes in every slot.
func (s *Scheduler) neverCounts(c *class) bool {
	return c.neverCounts || c.kin.round == s.round &&
		slices.ContainsFunc(c.kin.classes, func(other *class) bool { return other.neverCounts && other.span < c.span })
}

// countSkippedTries is for a job that finds no place. Whether it counts as tested depends on every try.
func (h *search) countSkippedTries(first int64) {
	for h.from = first; !h.findCandidates() && h.later != 0; {
		h.from = h.later
	}
}

// countInAnySlot is countSkippedTries for a search that comes to every slot that frees a node.
// A try at any other slot finds no more nodes than the one before.
func (h *search) countInAnySlot() {
	slots := h.space.slots[h.space.indexAt(h.now):]
	short := int64(sim.Never) // Where the next slot with too few nodes begins.
	for _, slot := range slices.Backward(slots) {
		h.from = max(slot.begin, h.now)
		if slot.count < h.e.MinNodes {
			short = slot.begin
		} else if h.from+h.span < short && h.findCandidates() {
			return
		}
	}
}

// skipAhead returns the latest try that the plain search is sure to come to without finding a plan before.
//
// A search never passes over a slot that frees a usable node, unless it loses sight of it. So it comes to
// each such slot before its class's bound, whatever other tries it makes on the way.
func (h *search) skipAhead(class *class, by effort) int64 {
	c, e, ns := h.c, h.e, &h.space
	if h.nowOnly || e.InReservation() || c.OwnersMatter(e.Line) || c.BfLicenses && e.LicenseCounts != nil {
		return h.from // Such a job makes one try, or a sequence of its own.
	}
	bound := h.raiseBound(class, sim.Never, by)
	if bound <= h.from {
		return h.from
	}
	usable := e.Partition.Nodes
	if c.Reservations.Matter(e.Line, bound+h.span) {
		usable = h.usable
		copy(usable, e.Partition.Nodes)
		for _, r := range c.Reservations.All() {
			switch {
			case r.End <= h.from || r.Start >= bound+h.span:
			case r.Nodes.Covers(e.Partition.Nodes):
				bound = r.Start - h.span // From there the search leaps past the reservation.
			default:
				usable.AndNot(r.Nodes)
			}
		}
	}
	first, last := ns.indexAt(h.from), min(ns.indexAt(bound), len(ns.slots)-1)
	if h.fallsBack {
		for i := last; i > first; i-- {
			if ns.slots[i].frees(usable) {
				return ns.slots[i].begin
			}
		}
		return h.from
	}
	from := h.from
	for {
		later := ns.laterStart(first, from+h.span, usable, false)
		if later == 0 || later > bound {
			return from
		}
		from = later
		first = ns.indexAt(from)
	}
}
