package acctdb

import (
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// inventory is the event table: which nodes the cluster had, and when they were out of service.
type inventory struct {
	periods []period // In order. Each lasts until the next, and the first reaches back for ever.
	outages history.Outages
	sizes   map[string]resources // From each node's last event.
	stops   []history.Outage     // Of the controller.
}

type period struct {
	start int64
	nodes string
	total resources
}

func (h *reader) readInventory() error {
	t, err := h.clusterTable("event")
	if err != nil {
		return err
	}
	v := &h.inventory
	v.outages, v.sizes = history.Outages{}, map[string]resources{}
	columns := strings.Fields("time_start time_end node_name cluster_nodes state reason tres cpu_count")
	return h.scan(t, columns, "ORDER BY time_start, node_name", func(c cells) error {
		event := history.Outage{Start: c.time(), End: c.time()}
		node, nodes, state, reason := c.text(), c.text(), c.number(), c.text()
		size := h.tres.resources(c.text())
		size.cpus = max(size.cpus, count(c.number()))
		event.State, event.Reason = history.ServiceOf(state), reason
		switch {
		case node == "" && state != 0:
			v.stops = append(v.stops, event)
		case node == "" && nodes != "":
			v.periods = append(v.periods, period{event.Start, nodes, size})
		case node != "":
			if size.cpus > 0 && (v.sizes[node].cpus == 0 || event.Start < h.End.Or(math.MaxInt64)) {
				v.sizes[node] = size
			}
			if event.State != trace.Up && (event.End == 0 || event.End > max(event.Start, h.Start.Or(0))) {
				v.outages[node] = append(v.outages[node], event)
			}
		}
		return nil
	})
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
func absences(periods []period, hosts []cluster.Host) (history.Outages, error) {
	absent := history.Outages{}
	periods = slices.CompactFunc(slices.Clone(periods), func(a, b period) bool { return a.nodes == b.nodes })
	for i, p := range periods {
		names, err := hostlist.Expand(p.nodes)
		if err != nil {
			return nil, err
		}
		slices.Sort(names)
		gap := history.Outage{Start: p.start, State: trace.Down, Reason: notInInventory}
		if i+1 < len(periods) {
			gap.End = periods[i+1].start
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

// writeNodeEvents also sets the state in which each of the machine's nodes begins.
func (h *reader) writeNodeEvents(m *cluster.Machine) error {
	for _, stop := range h.inventory.stops {
		if h.window.overlaps(stop.Start, stop.End) {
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
	for node, outages := range h.inventory.outages {
		absent[node] = append(absent[node], outages...)
	}
	var missing string
	for _, event := range absent.Events(hosts, h.window.start) {
		if event.Time == h.window.start && event.Reason == notInInventory {
			missing = event.Nodes
		} else if err := h.records.Write(&event); err != nil {
			return err
		}
	}
	for i := range m.Nodes {
		m.Nodes[i].State = "" // The state in today's slurm.conf is not that of the past.
	}
	if missing == "" {
		return nil
	}
	return slurmconf.Set(m, "Node."+missing+".State=DOWN")
}
