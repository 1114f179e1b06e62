package calibrate

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// absence is a time in which some nodes were out of service.
type absence struct {
	nodes    string
	from, to int64
}

// likelyAbsences takes nodes out of service while their partition's use stayed well under its size and jobs waited for room.
// A trace with node events has its own.
func (m *model) likelyAbsences() []conclusion {
	hasEvents := slices.ContainsFunc(m.records, func(r trace.Record) bool { return r.RecordType() == new(trace.NodeEvent).RecordType() })
	machine := m.machine()
	hosts, err := machine.Hosts()
	if hasEvents || err != nil { // The replay will report a bad list.
		return nil
	}
	var absences []absence
	var nodeSeconds int64
	for _, c := range m.evidence.Ceilings(m.isHeld) {
		members, size := membersOf(machine, hosts, c.Partition)
		if !c.IsUnder(size) {
			continue
		}
		lacking := size - c.CPUs
		busy := m.busyNodes(c.From, c.To)
		var names []string
		for _, host := range slices.Backward(members) {
			if !busy[host.Name] && host.CPUs <= lacking {
				names = append(names, host.Name)
				lacking -= host.CPUs
			}
		}
		if len(names) > 0 {
			slices.Reverse(names)
			absences = append(absences, absence{hostlist.Compress(names), c.Earliest, c.Latest})
			nodeSeconds += int64(len(names)) * (c.Latest - c.Earliest)
		}
	}
	if len(absences) == 0 {
		return nil
	}
	text := fmt.Sprintf("nodes out of service %s, for %d node-hours in all, as reservations", remark.Plural(int64(len(absences)), "time"), nodeSeconds/units.Hour)
	return []conclusion{{subject: trace.AboutOutages, text: text, local: true, needsLayout: m.layout != nil,
		apply: func(m *model) { m.absences = absences }}}
}

// membersOf returns a partition's nodes and their CPUs. A machine without partitions counts as one partition.
func membersOf(machine *cluster.Machine, hosts []cluster.Host, partition string) (members []cluster.Host, cpus int64) {
	list := cluster.AllNodes
	for _, p := range machine.Partitions {
		if p.Name == partition || partition == "" && p.Default {
			list = p.Nodes
		}
	}
	if cluster.IsAll(list) && len(machine.Partitions) > 1 { // The others' jobs may have filled its nodes.
		return nil, 0
	}
	names := setOf(list)
	for _, host := range hosts {
		if cluster.IsAll(list) || names[host.Name] {
			members = append(members, host)
			cpus += host.CPUs
		}
	}
	return members, cpus
}

// busyNodes returns those that the record shows in use at some time between two moments.
func (h *history) busyNodes(from, to int64) map[string]bool {
	var lists []string
	for _, r := range h.evidence.Runs {
		if r.Nodelist != "" && r.Start < to && from < r.End {
			lists = append(lists, r.Nodelist)
		}
	}
	slices.Sort(lists)
	return setOf(slices.Compact(lists)...)
}

func setOf(hostLists ...string) map[string]bool {
	set := map[string]bool{}
	for _, list := range hostLists {
		names, _ := hostlist.Expand(list) // A bad one names no node.
		for _, name := range names {
			set[name] = true
		}
	}
	return set
}
