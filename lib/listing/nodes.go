package listing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// nodeGroup is a line of sinfo: a partition's nodes that are in one state at one moment.
type nodeGroup struct {
	Time      opt.Int `json:"time" unit:"time"`
	Partition string  `json:"partition"`
	Default   bool    `json:"default"`
	Avail     string  `json:"avail"`
	TimeLimit opt.Int `json:"time_limit" unit:"span"`
	Nodes     int64   `json:"nodes"`
	State     string  `json:"state"`
	Nodelist  string  `json:"nodelist"`
}

// RecordType returns "node_group".
func (*nodeGroup) RecordType() string { return "node_group" }

var sinfoStates = map[trace.Activity]string{
	trace.ActivityBusy: "alloc", trace.ActivityRunning: "mix", trace.ActivityDrained: "drain", trace.ActivityDraining: "drng",
	trace.ActivityError: "unk",
}

// nodeRows shows all nodes at each moment at which any was measured, because a measurement holds until the next.
func nodeRows(l *Listing, t *trace.Trace, emit func(trace.Record) error) error {
	s := &nodeStates{states: map[string]trace.Activity{}}
	if err := s.learnPartitions(t.Machine.Partitions); err != nil {
		return err
	}
	var early []trace.NodeEvent
	err := l.recordsOf(t, func(record trace.Record) error {
		measured, isMeasurement := record.(*trace.NodeState)
		if !isMeasurement {
			if event := record.(*trace.NodeEvent); event.Time <= t.Header.AsOf.Or(-1) {
				early = append(early, *event)
			}
			return nil
		}
		if opt.Of(measured.Time) != s.now {
			if err := s.show(emit); err != nil {
				return err
			}
		}
		return s.note(measured)
	}, "node_state", "node_event")
	if err == nil && !s.now.IsSet() && len(t.Machine.Nodes) > 0 {
		l.options.Remarks.Sayf("the input has no node_state records, so these are its nodes at its start; %s", samplesHint)
		err = s.noteMachine(t, early)
	}
	if err != nil {
		return err
	}
	return s.show(emit)
}

// noteMachine takes the nodes' states of service from the machine, and from the events before a warm start.
func (s *nodeStates) noteMachine(t *trace.Trace, events []trace.NodeEvent) (err error) {
	for _, node := range t.Machine.Nodes {
		err = cmp.Or(err, s.note(&trace.NodeState{Nodes: node.Names, State: trace.Activity(cmp.Or(node.State, "up"))}))
	}
	for _, event := range events {
		err = cmp.Or(err, s.note(&trace.NodeState{Nodes: event.Nodes, State: trace.Activity(event.State)}))
	}
	s.now = t.Header.AsOf
	return err
}

// nodeStates is the state of every node that is being watched.
type nodeStates struct {
	now        opt.Int
	states     map[string]trace.Activity
	partitions []cluster.Partition
	members    []map[string]bool // By partition; nil for all nodes.
}

func (s *nodeStates) learnPartitions(partitions []cluster.Partition) error {
	s.partitions, s.members = partitions, make([]map[string]bool, len(partitions))
	for i, partition := range partitions {
		if cluster.IsAll(partition.Nodes) {
			continue
		}
		names, err := hostlist.Expand(partition.Nodes)
		if err != nil {
			return fmt.Errorf("partition %s: %w", partition.Name, err)
		}
		s.members[i] = map[string]bool{}
		for _, name := range names {
			s.members[i][name] = true
		}
	}
	return nil
}

func (s *nodeStates) note(measured *trace.NodeState) error {
	names, err := hostlist.Expand(measured.Nodes)
	if err != nil {
		return fmt.Errorf("nodes: %w", err)
	}
	s.now = opt.Of(measured.Time)
	for _, name := range names {
		s.states[name] = measured.State
		if measured.State == trace.ActivityUnwatched {
			delete(s.states, name)
		}
	}
	return nil
}

func (s *nodeStates) show(emit func(trace.Record) error) error {
	all := slices.SortedFunc(maps.Keys(s.states), hostlist.Compare)
	inNoPartition := slices.Clone(all)
	for i, p := range s.partitions {
		isMember := func(name string) bool { return s.members[i] == nil || s.members[i][name] }
		line := nodeGroup{Partition: p.Name, Default: p.Default, Avail: cmp.Or(p.State, "up"), TimeLimit: p.MaxTime}
		members := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !isMember(name) })
		if err := s.showStates(line, members, emit); err != nil {
			return err
		}
		inNoPartition = slices.DeleteFunc(inNoPartition, isMember)
	}
	return s.showStates(nodeGroup{}, inNoPartition, emit)
}

func (s *nodeStates) showStates(line nodeGroup, names []string, emit func(trace.Record) error) error {
	byState := map[string][]string{}
	for _, name := range names {
		state := cmp.Or(sinfoStates[s.states[name]], string(s.states[name]))
		byState[state] = append(byState[state], name)
	}
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		line.Time, line.State = s.now, state
		line.Nodes = int64(len(byState[state]))
		line.Nodelist = hostlist.Compress(byState[state])
		if err := emit(&line); err != nil {
			return err
		}
	}
	return nil
}
