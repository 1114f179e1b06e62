// Package merge makes one sorted trace out of several, with unique ids and consistent references.
//
// A trace whose ids clash with those before it is moved as a whole by a round number. An id that
// one trace repeats is replaced by an unused one. Either way a job keeps its first id as source_id.
package merge

import (
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Traces writes all traces of a stream as one.
func Traces(out trace.Sink, in trace.Source, remarks *remark.Log) error {
	merger := Merger{Remarks: remarks}
	defer merger.Close()
	if err := trace.Copy(&merger, in); err != nil {
		return err
	}
	return merger.Finish(out)
}

// Merger is a Sink for traces, each closed by an End and otherwise in any order, with or
// without a header. Call Finish, then Close. The zero value is ready to use.
type Merger struct {
	Remarks *remark.Log
	// Adjust, if set, may change the merged header and machine before they are written.
	Adjust func(*trace.Header, *cluster.Machine)
	// NamesOveruse asks for a remark if the recorded jobs hold more CPUs at once than the machine has.
	NamesOveruse bool

	held    heldCPUs
	sorter  trace.CheckedSorter
	head    head
	ids     numbering
	current part
}

// part is the trace being read.
type part struct {
	header  *trace.Header
	machine cluster.Machine
	hasJobs bool
	// Records wait in held from the first one whose id may have to change.
	held    trace.Spool
	holding bool
}

// Write adds a record to the current trace.
func (m *Merger) Write(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		m.current.hasJobs = true
		if m.NamesOveruse {
			m.held.add(r)
		}
		if !m.ids.note(r, m.current.holding) {
			m.current.holding = true
		}
	case *trace.Header:
		m.current.header = new(*r)
		return nil
	case *trace.End:
		return m.endPart()
	case cluster.Part:
		m.current.machine.Add(r)
		return nil
	default:
		m.current.holding = m.current.holding || m.ids.hasEarlier()
	}
	if m.current.holding {
		return m.current.held.Write(record)
	}
	return m.sorter.Write(record)
}

func (m *Merger) endPart() error {
	defer func() {
		m.current.held.Close()
		m.current = part{}
	}()
	m.head.add(m.current.header, &m.current.machine, m.current.hasJobs, m.Remarks)
	if err := m.ids.chooseOffset(); err != nil {
		return err
	}
	err := trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		m.ids.rewrite(record)
		return m.sorter.Write(record)
	}), &m.current.held)
	m.ids.endPart(m.Remarks)
	return err
}

// Finish writes the merged trace, from its header to its end.
func (m *Merger) Finish(out trace.Sink) error {
	if err := m.endPart(); err != nil {
		return err
	}
	merged := trace.Trace{Header: m.head.header, Machine: m.head.machine}
	merged.Header.Version, merged.Header.Sorted = trace.Version, true
	if m.Adjust != nil {
		m.Adjust(&merged.Header, &merged.Machine)
	}
	m.held.nameOveruse(&merged.Machine, m.Remarks)
	if err := merged.WriteHead(out); err != nil {
		return err
	}
	if err := m.sorter.CopyTo(out); err != nil {
		return err
	}
	return out.Write(&trace.End{})
}

// Close releases the temporary space.
func (m *Merger) Close() {
	m.sorter.Close()
	m.current.held.Close()
}
