package backfill

import "github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"

// window is the nodes that no plan holds from a moment up to and including the end of a span.
// Job after job asks about the same few, so they are kept with their first slots.
type window struct {
	from, span int64
	nodes      nodeset.Set
	applied    int // The plans that have been taken out of it.
}

// availableOver returns the nodes of a window that begins in the slot of the given index. They must not be changed.
func (ns *nodeSpace) availableOver(first int, from, span int64) nodeset.Set {
	if first == len(ns.slots) {
		return ns.all
	}
	slot := ns.slots[first]
	to := from + max(span, 0)
	for _, w := range slot.windows {
		if w.from == from && w.span == span {
			for i := range ns.plans[w.applied:] {
				if p := &ns.plans[w.applied+i]; p.end > from && p.begin <= to {
					p.nodes.RemoveFrom(w.nodes)
				}
			}
			w.applied = len(ns.plans)
			return w.nodes
		}
	}
	if ns.windowsUsed == len(ns.windows) {
		ns.windows = append(ns.windows, &window{})
	}
	w := ns.windows[ns.windowsUsed]
	ns.windowsUsed++
	*w = window{from: from, span: span, nodes: append(w.nodes[:0], slot.avail...), applied: len(ns.plans)}
	for i := first + 1; i < len(ns.slots) && ns.ends[i-1] <= to; i++ {
		ns.slots[i].taken.RemoveFrom(w.nodes)
	}
	slot.windows = append(slot.windows, w)
	return w.nodes
}
