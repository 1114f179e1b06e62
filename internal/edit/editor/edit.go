// Package editor changes traces: single fields, whole jobs, the clock and the machine.
//
// [Apply] runs a list of operations over each trace of a stream. Most of them stream; those
// that must see all of a trace first keep it in TMPDIR. An operation that changes requests or
// settings notes that in the header, and one that disturbs the order takes "sorted" out of it.
package editor

import (
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Operation is one kind of edit. It counts what it does, so it serves one call of Apply.
type Operation struct {
	apply func(*subject) error
	// report, if set, sums up once the whole stream has passed.
	report func(*remark.Log)
}

// Apply writes each trace of the stream with the operations done to it, one after the other.
func Apply(out trace.Sink, in trace.Source, remarks *remark.Log, operations ...Operation) error {
	err := trace.Each(in, func(t *trace.Trace) error {
		s := &subject{Trace: t, timeline: t, remarks: remarks}
		defer s.close()
		for _, operation := range operations {
			if err := s.apply(operation); err != nil {
				return err
			}
		}
		return s.write(out)
	})
	if err != nil {
		return err
	}
	for _, operation := range operations {
		if operation.report != nil {
			operation.report(remarks)
		}
	}
	return nil
}

// apply does one operation. One that changes no request or setting, such as anonymising, leaves a checkpoint valid.
func (s *subject) apply(operation Operation) error {
	held, changes := s.CheckpointHolds(), len(s.Header.Changes)
	if err := operation.apply(s); err != nil {
		return err
	}
	if saved := s.Machine.Checkpoint; held && len(s.Header.Changes) == changes && saved != nil && saved.Digest != "" {
		s.SealCheckpoint()
	}
	return nil
}

// ApplyMerged is Apply on the one trace that the stream's traces make together.
// Where their ids clash, those of the later trace move, and so do the references to them.
func ApplyMerged(out trace.Sink, in trace.Source, remarks *remark.Log, operations ...Operation) error {
	var merged trace.Spool
	defer merged.Close()
	traces := int64(0)
	counted := sourceFunc(func() (trace.Record, error) {
		record, err := in.Next()
		if _, isHeader := record.(*trace.Header); isHeader {
			traces++
		}
		return record, err
	})
	if err := merge.Traces(&merged, counted, remarks); err != nil {
		return err
	}
	note := Operation{apply: func(s *subject) error {
		remarks.Sayf("merged %s", remark.Plural(traces, "trace"))
		if traces > 1 {
			s.Header.Change("merge " + remark.Plural(traces, "trace"))
		}
		return nil
	}}
	return Apply(out, &merged, remarks, append([]Operation{note}, operations...)...)
}

// Sort puts the timeline in order.
func Sort() Operation { return Operation{apply: (*subject).sort} }
