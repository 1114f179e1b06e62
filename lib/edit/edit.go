// Package edit changes the fields of a trace's records, and moves its clock.
package edit

import (
	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type (
	// Operation is one edit of a trace. It counts what it does, so it serves one call of [Apply].
	Operation = editor.Operation
	// Change is one edit of a record.
	Change = editor.Change
	// Selection picks records by their Type, a condition Where, or an Index from 1. The zero value picks every job.
	Selection = editor.Selection
)

// Apply writes each trace of the stream with the operations done to it, one after the other.
func Apply(out trace.Sink, in trace.Source, remarks *remark.Log, operations ...Operation) error {
	return editor.Apply(out, in, remarks, operations...)
}

// Set returns the change that an assignment spells as tracedit --set takes it, such as qos=high or time_limit*=2.
func Set(scope query.Scope, assignment string) (Change, error) { return editor.Set(scope, assignment) }

// Modify makes the changes, in their order, to each selected record.
func Modify(selection Selection, changes ...Change) Operation {
	return editor.Modify(selection, changes...)
}

// Shift moves every time in the trace by some seconds.
func Shift(seconds int64) Operation { return editor.Shift(seconds) }
