// Package trace defines the records of a job trace, and reads and writes them as JSON Lines.
//
// A stream holds one or more traces. Each is a [Header], the records of its machine (see
// package cluster), a timeline of jobs and events, and an [End]. Times are Unix seconds,
// spans are seconds and memory is MiB.
//
// Records flow from a [Source] to a [Sink]. A record is only lent: its giver may reuse it
// afterwards, so keep a copy, not the pointer. A shallow copy is enough, because nothing
// that a record points to is ever changed in place.
package trace

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Record is one line of a trace: a pointer to one of the record types here or in package cluster.
type Record interface {
	// RecordType returns the line's "type".
	RecordType() string
}

// Event is a record of the timeline.
type Event interface {
	Record
	// At returns the time by which the timeline is ordered.
	At() int64
}

// Source yields records, then io.EOF. Each trace begins with a *Header and closes with an *End.
type Source interface {
	Next() (Record, error)
}

// Sink takes records.
type Sink interface {
	Write(Record) error
}

// SinkFunc is a function that serves as a Sink.
type SinkFunc func(Record) error

// Write calls the function.
func (f SinkFunc) Write(record Record) error { return f(record) }

// JobSink returns a sink that shows each job to a function, and passes over all other records.
func JobSink(visit func(*Job) error) SinkFunc {
	return func(record Record) error {
		if job, isJob := record.(*Job); isJob {
			return visit(job)
		}
		return nil
	}
}

// Copy writes all of a source's records to a sink.
func Copy(to Sink, from Source) error {
	for {
		record, err := from.Next()
		if err != nil {
			return ignoreEOF(err)
		}
		if err := to.Write(record); err != nil {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Unknown is a record of a type that this release does not know.
type Unknown struct {
	Type  string
	Extra opt.Extra
}

// RecordType returns the record's own type.
func (u *Unknown) RecordType() string { return u.Type }

// recordLayouts lists every record type by name.
var recordLayouts = sync.OnceValue(func() map[string]*codec.Layout {
	layouts := map[string]*codec.Layout{}
	for _, record := range slices.Concat([]Record{
		&Header{}, &End{}, &Job{}, &JobUpdate{}, &ConfigChange{}, &NodeEvent{}, &Reservation{},
		&Queued{}, &Share{}, &NodeState{}, &NodePower{}, &SchedulerStats{},
		&cluster.Settings{}, &cluster.Pool{}, &cluster.Node{}, &cluster.Switch{}, &cluster.Partition{},
		&cluster.QOS{}, &cluster.Association{}, &cluster.Usage{}, &cluster.Unmodelled{}, &cluster.Checkpoint{},
	}, gridRecords, payloadRecords) {
		layouts[record.RecordType()] = codec.LayoutOf(reflect.TypeOf(record).Elem())
	}
	return layouts
})

var jobLayout = codec.LayoutOf(reflect.TypeFor[Job]())

// New returns an empty record of the named type: an *Unknown where the name is not ours.
func New(recordType string) Record {
	if layout := recordLayouts()[recordType]; layout != nil {
		return reflect.New(layout.Type).Interface().(Record)
	}
	return &Unknown{Type: recordType}
}

// Clone returns a copy of a record that its giver will not reuse.
func Clone(record Record) Record {
	original := reflect.ValueOf(record).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	return clone.Interface().(Record)
}

// ExtraOf returns a record's unknown members.
func ExtraOf(record Record) *opt.Extra { return objectOf(record).Extra() }

func objectOf(record Record) codec.Object {
	if _, isJob := record.(*Job); isJob {
		return jobLayout.Bind(record)
	}
	return codec.LayoutOf(reflect.TypeOf(record).Elem()).Bind(record)
}
