package acctdb

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/slurm/conf"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// inventory is the event table: which nodes the cluster had, and when they were out of service.
type inventory struct {
	periods []period // In order. Each lasts until the next, and the first reaches back for ever.
	outages map[string][]outage
	sizes   map[string]resources // From each node's last event.
	stops   []outage             // Of the controller.
}

type period struct {
	start int64
	nodes string
	total resources
}

type outage struct {
	start, end int64 // An open one ends at 0.
	state      trace.Service
	reason     string
}

func (h *reader) readInventory() error {
	t, err := h.clusterTable("event")
	if err != nil {
		return err
	}
	v := &h.inventory
	v.outages, v.sizes = map[string][]outage{}, map[string]resources{}
	columns := strings.Fields("time_start time_end node_name cluster_nodes state reason tres cpu_count")
	return h.scan(t, columns, "ORDER BY time_start, node_name", func(c cells) error {
		event := outage{start: c.time(), end: c.time()}
		node, nodes, state, reason := c.text(), c.text(), c.number(), c.text()
		size := h.tres.resources(c.text())
		size.cpus = max(size.cpus, count(c.number()))
		switch event.state, event.reason = serviceOf(state), reason; {
		case node == "" && state != 0:
			v.stops = append(v.stops, event)
		case node == "" && nodes != "":
			v.periods = append(v.periods, period{event.start, nodes, size})
		case node != "":
			if size.cpus > 0 && (v.sizes[node].cpus == 0 || event.start < h.End.Or(math.MaxInt64)) {
				v.sizes[node] = size
			}
			if event.state != trace.Up && (event.end == 0 || event.end > max(event.start, h.Start.Or(0))) {
				v.outages[node] = append(v.outages[node], event)
			}
		}
		return nil
	})
}

// serviceOf reads a node's state. A node that is only powered down or reserved is still in service.
func serviceOf(state int64) trace.Service {
	const unknown, down, future = 0, 1, 6
	const drain, silent, poweredDown, failing, maintenance = 0x200, 0x800, 0x1000, 0x2000, 0x8000
	switch base := state & 0xf; {
	case base == down, base == future:
		return trace.Down
	case state&(drain|failing) != 0:
		return trace.Drain
	case state&(poweredDown|maintenance) == 0 && (base == unknown || state&silent != 0):
		return trace.Drain
	}
	return trace.Up
}

func (v *inventory) begins(fallback int64) int64 {
	if len(v.periods) == 0 {
		return fallback
	}
	return v.periods[0].start
}

// within returns the periods that reach into a window, the first of them from its start.
func (v *inventory) within(w window) (periods []period) {
	for i, p := range v.periods {
		switch {
		case i == 0 || p.start <= w.start:
			p.start = w.start
			periods = append(periods[:0], p)
		case p.start < w.end || !w.cut:
			periods = append(periods, p)
		}
	}
	return periods
}

// absences returns, as outages, the times at which each host was not in the inventory.
func absences(periods []period, hosts []cluster.Host) (map[string][]outage, error) {
	absent := map[string][]outage{}
	periods = slices.CompactFunc(slices.Clone(periods), func(a, b period) bool { return a.nodes == b.nodes })
	for i, p := range periods {
		names, err := hostlist.Expand(p.nodes)
		if err != nil {
			return nil, err
		}
		slices.Sort(names)
		gap := outage{start: p.start, state: trace.Down, reason: notInInventory}
		if i+1 < len(periods) {
			gap.end = periods[i+1].start
		}
		for _, host := range hosts {
			if _, present := slices.BinarySearch(names, host.Name); !present {
				absent[host.Name] = append(absent[host.Name], gap)
			}
		}
	}
	return absent, nil
}

const notInInventory = "not in the inventory"

// changes turns a node's outages, which may touch and overlap, into its changes of state from a moment on.
func changes(outages []outage, from int64) (events []trace.NodeEvent) {
	moments := []int64{from}
	for _, o := range outages {
		moments = append(moments, max(o.start, from), max(o.end, from))
	}
	slices.Sort(moments)
	slices.SortStableFunc(outages, func(a, b outage) int { return cmp.Compare(a.start, b.start) })
	var open []outage
	state := trace.Up
	for _, now := range slices.Compact(moments) {
		for len(outages) > 0 && outages[0].start <= now {
			open, outages = append(open, outages[0]), outages[1:]
		}
		open = slices.DeleteFunc(open, func(o outage) bool { return o.end != 0 && o.end <= now })
		event := trace.NodeEvent{Time: now, State: trace.Up}
		for _, o := range open {
			if event.State != trace.Down {
				event.State, event.Reason = o.state, o.reason
			}
		}
		if event.State != state {
			events, state = append(events, event), event.State
		}
	}
	return events
}

// writeNodeEvents also sets the state in which each of the machine's nodes begins.
func (h *reader) writeNodeEvents(m *cluster.Machine) error {
	for _, stop := range h.inventory.stops {
		if h.window.overlaps(stop.start, stop.end) {
			h.Remarks.Count(1, "outage", "of the controller itself, which a simulation does not repeat")
		}
	}
	hosts, err := m.Hosts()
	if err != nil || !h.survey.matchesInventory {
		return err
	}
	absent, err := absences(h.inventory.within(h.window), hosts)
	if err != nil {
		return err
	}
	type change struct {
		time   int64
		state  trace.Service
		reason string
	}
	var missing []string
	groups := map[change][]string{}
	for _, host := range hosts {
		for _, e := range changes(append(absent[host.Name], h.inventory.outages[host.Name]...), h.window.start) {
			if key := (change{e.Time, e.State, e.Reason}); e.Time == h.window.start && e.Reason == notInInventory {
				missing = append(missing, host.Name)
			} else {
				groups[key] = append(groups[key], host.Name)
			}
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(groups), func(a, b change) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.state, b.state), cmp.Compare(a.reason, b.reason))
	}) {
		if err := h.records.Write(&trace.NodeEvent{Time: c.time, Nodes: hostlist.Compress(groups[c]), State: c.state, Reason: c.reason}); err != nil {
			return err
		}
	}
	for i := range m.Nodes {
		m.Nodes[i].State = "" // Today's slurm.conf knows nothing of the past.
	}
	if len(missing) == 0 {
		return nil
	}
	return conf.Set(m, "Node."+hostlist.Compress(missing)+".State=DOWN")
}
