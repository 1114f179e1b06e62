package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// likelyOutages returns the outages that the record shows and the trace lacks: the long ones, and apart from
// them the short, which may be drains.
func (m *model) likelyOutages() (likely []conclusion) {
	const long = 8 * units.Hour
	var short, lengthy []evidence.Outage
	for _, o := range m.evidence.Outages() {
		switch {
		case m.isRecorded(o) || m.cannotPlace(o):
		case o.To-o.From < long:
			short = append(short, o)
		default:
			lengthy = append(lengthy, o)
		}
	}
	for _, outages := range [][]evidence.Outage{lengthy, short} {
		var length int64
		for _, o := range outages {
			length += o.To - o.From
		}
		if length > 0 {
			text := fmt.Sprintf("%s of %d hours in all, as reservations", remark.Plural(int64(len(outages)), "outage"), length/units.Hour)
			likely = append(likely, conclusion{subject: trace.AboutOutages, text: text, local: true,
				apply: func(m *model) {
					m.outages = append(m.outages, slices.DeleteFunc(slices.Clone(outages), m.cannotPlace)...)
				}})
		}
	}
	return likely
}

// cannotPlace reports whether an outage is of a partition that has no nodes of its own.
func (m *model) cannotPlace(o evidence.Outage) bool {
	return o.Partition != "" && m.nodesOf(o.Partition) == ""
}

// isRecorded reports whether the trace has a maintenance during an outage, or nodes that return as it ends.
func (h *history) isRecorded(o evidence.Outage) bool {
	return slices.ContainsFunc(h.records, func(record trace.Record) bool {
		switch r := record.(type) {
		case *trace.Reservation:
			return cluster.SplitWords(r.Flags).Has("MAINT") && r.Start < o.To && o.From < r.End
		case *trace.NodeEvent:
			return r.State == trace.Up && o.To-units.Hour <= r.Time && r.Time <= o.To
		}
		return false
	})
}

// nodesOf returns a partition's nodes, or nothing where it has none of its own.
func (m *model) nodesOf(partition string) string {
	partitions := m.given.Partitions
	if m.layout != nil {
		partitions = m.layout.partitions
	}
	for _, p := range partitions {
		if p.Name == partition && !cluster.IsAll(p.Nodes) {
			return p.Nodes
		}
	}
	return ""
}

// reservations returns the outages and absences as maintenance, and the reservation of each job that really started during one.
func (m *model) reservations() (reservations []*trace.Reservation, admitted map[int]string) {
	admitted = map[int]string{}
	for i, o := range m.outages {
		r := &trace.Reservation{
			Name: fmt.Sprint("inferred_outage", i+1), Created: opt.Of(o.Known), Start: o.From, End: o.To,
			Nodes: cmp.Or(m.nodesOf(o.Partition), cluster.AllNodes), Flags: "MAINT,IGNORE_JOBS",
		}
		if o.Partition == "" {
			r.Nodes = cluster.AllNodes
		}
		users := []string{"root"}
		for _, run := range o.Admitted {
			if job := m.jobs[run.Place]; job.Reservation == "" && job.Submit >= o.Known && job.User != "" {
				admitted[run.Place] = r.Name
				users = append(users, job.User)
			}
		}
		if len(users) > 1 { // Their jobs may run past its end, and need not wait for it to begin.
			r.Flags += ",FLEX"
		}
		slices.Sort(users)
		r.Users = strings.Join(slices.Compact(users), ",")
		reservations = append(reservations, r)
	}
	for i, a := range m.absences {
		reservations = append(reservations, &trace.Reservation{
			Name: fmt.Sprint("inferred_absence", i+1), Created: opt.Of(a.from), Start: a.from, End: a.to,
			Nodes: a.nodes, Users: "root", Flags: "MAINT,IGNORE_JOBS",
		})
	}
	slices.SortStableFunc(reservations, func(a, b *trace.Reservation) int { return cmp.Compare(a.At(), b.At()) })
	return reservations, admitted
}
