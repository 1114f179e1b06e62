package backfill

import "github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"

// window is the nodes that no plan holds from one moment up to and including another.
// Job after job asks about the same few, so they are kept with their first slots.
type window struct {
	from, to int64
	nodes    nodeset.Set
	applied  int // The plans that have been taken out of it.
}

// availableOver returns the nodes of a window that begins in the slot of the given index. They must not be changed.
func (ns *nodeSpace) availableOver(first int, from, span int64) nodeset.Set {
	if first == len(ns.slots) {
		return ns.all
	}
	slot := ns.slots[first]
	to := min(from+max(span, 0), ns.end)
	var shorter *window // The longest that the new one can begin as a copy of.
	for _, w := range slot.windows {
		if w.from == from && w.to <= to && (shorter == nil || w.to > shorter.to) {
			shorter = w
		}
	}
	base, next := slot.avail, first+1
	if shorter != nil {
		ns.bringUpToDate(shorter)
		if shorter.to == to {
			return shorter.nodes
		}
		base, next = shorter.nodes, ns.indexAt(shorter.to)+1
	}
	if ns.windowsUsed == len(ns.windows) {
		ns.windows = append(ns.windows, &window{})
	}
	w := ns.windows[ns.windowsUsed]
	ns.windowsUsed++
	*w = window{from: from, to: to, nodes: append(w.nodes[:0], base...), applied: len(ns.plans)}
	for i := next; i < len(ns.slots) && ns.ends[i-1] <= to; i++ {
		ns.slots[i].taken.RemoveFrom(w.nodes)
	}
	slot.windows = append(slot.windows, w)
	return w.nodes
}

func (ns *nodeSpace) bringUpToDate(w *window) {
	for i := range ns.plans[w.applied:] {
		if p := &ns.plans[w.applied+i]; p.end > w.from && p.begin <= w.to {
			p.nodes.RemoveFrom(w.nodes)
		}
	}
	w.applied = len(ns.plans)
}
