package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// switchReason marks the events that came from the page.
const switchReason = "monitor"

// holds is what the page has switched off or drained. It stays so, whatever the trace's own events say.
type holds struct {
	sites map[*group]trace.Service
	nodes map[*node]trace.Service
	// eventsSeen is the board's count of events when the holds were last known to stand.
	eventsSeen int64
}

func (h *holds) isEmpty() bool { return len(h.sites)+len(h.nodes) == 0 }

func setHold[K comparable](holds map[K]trace.Service, key K, state trace.Service) {
	if state == trace.Up {
		delete(holds, key)
	} else {
		holds[key] = state
	}
}

func (s switched) event(at int64) trace.Event {
	if s.Site != "" {
		return &trace.SiteEvent{Time: at, Site: s.Site, State: s.State, Reason: switchReason}
	}
	return &trace.NodeEvent{Time: at, Nodes: s.Nodes, State: s.State, Reason: switchReason}
}

// takeSwitches turns the switches that wait into events, and notes in the header that the run is a what-if.
func (w *watcher) takeSwitches(at int64) (events []trace.Event) {
	when := time.Unix(at, 0).UTC().Format(time.RFC3339)
	for _, s := range w.switches {
		events = append(events, s.event(at))
		w.loop.Trace.Header.Change(fmt.Sprintf("simrun --monitor: %s %s at %s", cmp.Or(s.Site, s.Nodes), s.State, when))
		if s.Site != "" {
			setHold(w.holds.sites, w.board.groupNamed[s.Site], s.State)
		}
		for _, n := range w.board.nodesOf(s.Nodes) {
			setHold(w.holds.nodes, n, s.State)
		}
	}
	w.switches, w.stuck = nil, false
	w.holds.eventsSeen = w.board.events
	w.showSoon()
	return events
}

// overrule returns the events that take back what the trace has just switched on against the page's wish.
// They follow in the same second, before any job starts, and so the output repeats the run.
func (w *watcher) overrule() (events []trace.Event) {
	h := &w.holds
	if h.isEmpty() || h.eventsSeen == w.board.events {
		return nil
	}
	h.eventsSeen = w.board.events
	isLifted := func(held, now trace.Service) bool { return now != held && now != trace.Down }
	for _, site := range w.board.groups {
		if held, isHeld := h.sites[site]; isHeld && isLifted(held, site.State) {
			events = append(events, switched{Site: site.Name, State: held}.event(w.loop.Now()))
		}
	}
	lifted := map[trace.Service][]string{}
	for n, held := range h.nodes {
		if isLifted(held, n.state) {
			lifted[held] = append(lifted[held], n.name)
		}
	}
	for _, held := range slices.Sorted(maps.Keys(lifted)) {
		slices.SortFunc(lifted[held], hostlist.Compare)
		events = append(events, switched{Nodes: hostlist.Compress(lifted[held]), State: held}.event(w.loop.Now()))
	}
	return events
}
