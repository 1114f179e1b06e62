package history

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Outage is a row of Slurm's table of events: a time in which a node was out of service.
type Outage struct {
	Start, End int64 // An open one ends at 0.
	State      trace.Service
	Reason     string
}

// Outages lists those of each node, by their starts.
type Outages map[string][]Outage

// ServiceOf reads a node's state. A node that is only powered down or reserved is still in service.
func ServiceOf(state int64) trace.Service {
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

// NoteStart ends a node's last outage, if it was never closed or was closed late, when a job starts there.
func (o Outages) NoteStart(node string, jobStart int64) {
	outages := o[node]
	if len(outages) == 0 {
		return
	}
	if last := &outages[len(outages)-1]; jobStart > last.Start+ClockSlack && (last.End == 0 || jobStart < last.End-ClockSlack) {
		last.End = jobStart
	}
}

// Events returns the changes of state of some hosts from a moment on. Nodes that change alike share a record.
func (o Outages) Events(hosts []cluster.Host, from int64) []trace.NodeEvent {
	type change struct {
		time   int64
		state  trace.Service
		reason string
	}
	groups := map[change][]string{}
	for _, host := range hosts {
		for _, event := range changes(o[host.Name], from) {
			key := change{event.Time, event.State, event.Reason}
			groups[key] = append(groups[key], host.Name)
		}
	}
	var events []trace.NodeEvent
	for key, nodes := range groups {
		events = append(events, trace.NodeEvent{
			Time: key.time, Nodes: hostlist.Compress(nodes), State: key.state, Reason: key.reason,
		})
	}
	slices.SortFunc(events, func(a, b trace.NodeEvent) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.State, b.State), cmp.Compare(a.Reason, b.Reason))
	})
	return events
}

// changes turns a node's outages, which may touch and overlap, into its changes of state from a moment on.
func changes(outages []Outage, from int64) (events []trace.NodeEvent) {
	moments := []int64{from}
	for _, o := range outages {
		moments = append(moments, max(o.Start, from), max(o.End, from))
	}
	slices.Sort(moments)
	slices.SortStableFunc(outages, func(a, b Outage) int { return cmp.Compare(a.Start, b.Start) })
	var open []Outage
	state := trace.Up
	for _, now := range slices.Compact(moments) {
		for len(outages) > 0 && outages[0].Start <= now {
			open = append(open, outages[0])
			outages = outages[1:]
		}
		open = slices.DeleteFunc(open, func(o Outage) bool { return o.End != 0 && o.End <= now })
		event := trace.NodeEvent{Time: now, State: trace.Up}
		for _, o := range open {
			if event.State != trace.Down {
				event.State, event.Reason = o.State, o.Reason
			}
		}
		if event.State != state {
			events = append(events, event)
			state = event.State
		}
	}
	return events
}
