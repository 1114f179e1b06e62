package editor

import (
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// nodeStates keeps, of the events and measurements before a window, those that still stand at its start.
type nodeStates struct {
	latest map[stateKey]*noted
	count  int
}

// stateKey is a node or a site, for one type of record.
type stateKey struct{ recordType, name string }

type noted struct {
	event trace.Event
	place int
}

func (n *nodeStates) note(record trace.Record) error {
	var names []string
	var err error
	switch r := record.(type) {
	case *trace.NodeEvent:
		names, err = hostlist.Expand(r.Nodes)
	case *trace.NodeState:
		names, err = hostlist.Expand(r.Nodes)
	case *trace.SiteEvent:
		names = []string{r.Site}
	default:
		return nil
	}
	if err != nil {
		return blame(record, err)
	}
	n.count++
	if n.latest == nil {
		n.latest = map[stateKey]*noted{}
	}
	entry := &noted{trace.Clone(record).(trace.Event), n.count}
	for _, name := range names {
		n.latest[stateKey{record.RecordType(), name}] = entry
	}
	return nil
}

// standing returns the records in their order, each cut down to the nodes for which it is the last.
func (n *nodeStates) standing() []trace.Event {
	names := map[*noted][]string{}
	for key, entry := range n.latest {
		names[entry] = append(names[entry], key.name)
	}
	var events []trace.Event
	for _, entry := range slices.SortedFunc(maps.Keys(names), func(a, b *noted) int { return a.place - b.place }) {
		nodes := hostlist.Compress(slices.SortedFunc(slices.Values(names[entry]), hostlist.Compare))
		switch event := entry.event.(type) {
		case *trace.NodeEvent:
			event.Nodes = nodes
		case *trace.NodeState:
			event.Nodes = nodes
		}
		events = append(events, entry.event)
	}
	return events
}
