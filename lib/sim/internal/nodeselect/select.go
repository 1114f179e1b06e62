package nodeselect

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Select chooses among candidates, which must all be allowed, for a start now (_run_now).
func (m *Machine) Select(r *Request, candidates nodeset.Set) (Selection, bool) {
	if !m.Fits(r, candidates) {
		return Selection{}, false
	}
	return m.selection(r, noneEnded), true
}

// Fits reports whether Select would succeed.
func (m *Machine) Fits(r *Request, candidates nodeset.Set) bool {
	if m.TakesSet(r) {
		count := r.wholeNodeCount
		return m.OpenCount >= count && m.vacant.SetAnd(candidates, m.Idle) >= count && m.chooseWhole(r, m.vacant)
	}
	if !m.Linear {
		return m.fitsAfter(r, candidates, noneEnded)
	}
	// select/linear knows no weights: it is offered ever heavier nodes until the job fits (_pick_best_nodes).
	offered := m.NewSet()
	offered.Or(r.Required)
	for _, group := range m.byWeight {
		offered.Or(group)
		offered.SetAnd(offered, candidates)
		if m.fitsAfter(r, offered, noneEnded) {
			return true
		}
	}
	return false
}

// FitsEmpty reports whether the job would fit on the candidates if no other were running (_test_only).
func (m *Machine) FitsEmpty(r *Request, candidates nodeset.Set) bool {
	if r.wholeNodeCount > 0 {
		return m.chooseWhole(r, candidates)
	}
	return m.fitsAfter(r, candidates, allEnded)
}

// TakesSet reports whether any idle nodes will do for a job, and no others. It is then placed by sets, without offers.
func (m *Machine) TakesSet(r *Request) bool { return r.wholeNodeCount > 0 && m.sleepers == 0 }

// fitsAfter chooses nodes in the future in which the holders up to a rank have ended.
func (m *Machine) fitsAfter(r *Request, candidates nodeset.Set, gone rank) bool {
	if r.Oversubscribes && m.row == nil && gone != allEnded {
		return m.fitsInRow(r, candidates, gone)
	}
	offers := m.gather(r, candidates, gone)
	switch {
	case offers == nil:
		return false
	case r.Features == nil || r.Features.isSimple():
		return m.choose(r, offers, r.Required, gone)
	}
	return m.chooseWithFeatures(r, offers, gone)
}

// maxSingleDrops is the most offers that are dropped one at a time. That takes time with the square of their
// number, so of more all of a size go together, as they did before 25.11.
const maxSingleDrops = 64

// choose picks among offers. Where that fails it tries again without the smallest ones,
// which may have used up the job's nodes (common_topo_choose_nodes).
func (m *Machine) choose(r *Request, offers []offer, required nodeset.Set, gone rank) bool {
	if m.Linear {
		for i := range offers {
			offers[i].weight = 0
		}
	}
	m.isFirstPass = m.hasFirstPass(r)
	if m.isFirstPass {
		m.closeOffers = m.filterOffers(m.closeOffers[:0], r, offers, gone)
		m.isFirstPass = len(m.closeOffers) >= r.MinNodes && m.pick(r, m.closeOffers, required, gone)
		if m.isFirstPass {
			offers = m.closeOffers
		} else {
			offers = m.filterOffers(offers[:0], r, offers, gone)
		}
	}
	oneAtATime := m.DropsOneOffer && len(offers) <= maxSingleDrops
	for len(offers) >= r.MinNodes {
		var fits bool
		switch {
		case m.isFirstPass:
			fits = true
		case required == nil && !oneAtATime && m.hasKnapsack(r):
			offers, fits = m.pickSkippingRounds(r, offers, gone)
		default:
			fits = m.pick(r, offers, required, gone)
		}
		if fits {
			if r.Switches > 0 && gone != allEnded && !m.chooseWithinSwitches(r, offers, required, gone) {
				m.missedSwitches = true
				return false
			}
			for _, pick := range m.picks {
				m.chosen = m.chosen.Append(nodeset.Run{First: pick.node, Length: 1})
			}
			return true
		}
		before := len(offers)
		keep := r.MinNodes
		if oneAtATime {
			keep = max(keep, before-1)
		}
		offers = withoutSmallest(offers, required, keep, oneAtATime)
		if len(offers) == before {
			break
		}
	}
	return false
}

func withoutSmallest(offers []offer, required nodeset.Set, keep int, evenLargest bool) []offer {
	optional := func(o offer) bool { return required == nil || !required.Has(o.node) }
	smallest, largest := int64(1<<62), int64(0)
	for _, o := range offers {
		largest = max(largest, o.cpus+o.gpus)
		if optional(o) {
			smallest = min(smallest, o.cpus+o.gpus)
		}
	}
	spare := len(offers) - keep
	return slices.DeleteFunc(offers, func(o offer) bool {
		drop := spare > 0 && o.cpus+o.gpus == smallest && (smallest < largest || evenLargest) && optional(o)
		if drop {
			spare--
		}
		return drop
	})
}
