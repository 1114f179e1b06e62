package merge

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// mixedSource is the source of a trace whose parts have different ones.
const mixedSource = "merge"

// head is the header and machine of the traces so far.
type head struct {
	header    trace.Header
	hasHeader bool
	hasJobs   bool
	machine   cluster.Machine
	known     map[string]string // Each machine record, as JSON, by its identity.
}

func (h *head) add(header *trace.Header, machine *cluster.Machine, hasJobs bool, remarks *remark.Log) {
	if header == nil && hasJobs {
		header = new(trace.Header)
	}
	switch {
	case header == nil:
	case !h.hasHeader || hasJobs && !h.hasJobs:
		h.header, h.hasHeader = *header, true
	case hasJobs || !h.hasJobs:
		h.addHeader(header, remarks)
	}
	h.hasJobs = h.hasJobs || hasJobs
	h.addMachine(machine, remarks)
}

func (h *head) addHeader(next *trace.Header, remarks *remark.Log) {
	merged := &h.header
	if merged.Source != next.Source {
		merged.Source = mixedSource
	}
	if merged.AsOf != next.AsOf {
		merged.AsOf = earliest(merged.AsOf, next.AsOf)
		if merged.AsOf.IsSet() {
			remarks.Sayf("the traces start warm at different times; the merged one starts at the earliest")
		} else {
			remarks.Sayf("only some of the traces start warm, so the merged one does not")
		}
	}
	merged.From = earliest(merged.From, next.From)
	if merged.To.IsSet() && (!next.To.IsSet() || next.To.Or(0) > merged.To.Or(0)) {
		merged.To = next.To
	}
	merged.Options = union(merged.Options, next.Options)
	merged.Changes = union(merged.Changes, next.Changes)
	merged.Stale = merged.Stale || next.Stale
	if merged.Simulation != nil || next.Simulation != nil {
		merged.Stale = true // Outcomes that were simulated apart do not hold together.
	}
	merged.Run = nil
	for _, member := range next.Extra {
		if _, has := merged.Extra.Get(member.Name); !has {
			merged.Extra = merged.Extra.With(member.Name, member.JSON)
		}
	}
}

// earliest takes an absent time for one before all others.
func earliest(a, b opt.Int) opt.Int {
	if a.Or(-1) < b.Or(-1) {
		return a
	}
	return b
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

// addMachine keeps the first hardware, or the largest pool, and adds whatever else is not yet defined.
func (h *head) addMachine(next *cluster.Machine, remarks *remark.Log) {
	if h.known == nil {
		h.known = map[string]string{}
	}
	if h.machine.Pool != nil && next.Pool != nil && h.machine.Pool.CPUs != next.Pool.CPUs {
		remarks.Sayf("the traces' machines differ in size; the merged trace has the largest")
		h.machine.Pool.CPUs = max(h.machine.Pool.CPUs, next.Pool.CPUs)
		next.Pool = nil
	}
	hadHardware := h.machine.HasHardware()
	added := map[string]string{}
	for _, part := range next.Parts() {
		line, _ := trace.Append(nil, part) // The writer reports a record that is out of range.
		key := identity(part, line)
		earlier, defined := h.known[key]
		switch {
		case earlier == string(line):
		case defined || hadHardware && isHardware(part):
			remarks.Count(1, part.RecordType()+" record", "left out, because an earlier trace describes the machine otherwise")
		default:
			h.machine.Add(part)
			added[key] = string(line)
		}
	}
	for key, line := range added {
		h.known[key] = line
	}
}

func isHardware(part cluster.Part) bool {
	switch part.(type) {
	case *cluster.Node, *cluster.Pool, *cluster.Switch, *cluster.Partition:
		return true
	}
	return false
}

// identity is the same for two records that describe the same thing.
func identity(part cluster.Part, line []byte) string {
	switch p := part.(type) {
	case *cluster.Settings, *cluster.Checkpoint:
		return part.RecordType()
	case *cluster.Association:
		return p.Account + "\x00" + p.User + "\x00" + p.Partition
	}
	for _, field := range schema.Fields(part) {
		if field.Name == "name" {
			return part.RecordType() + " " + field.Text(part)
		}
	}
	return string(line)
}
