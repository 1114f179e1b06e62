package sim

import (
	"reflect"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxWaiting is the memory, in bytes, for results that wait for an earlier job to finish.
var maxWaiting = 48 << 20

var slotSize, jobSize = int(reflect.TypeFor[result]().Size()), int(reflect.TypeFor[trace.Job]().Size())

// Ticket is a job in a model's hands. The model fills in its outcome, field by field.
type Ticket struct {
	trace.Job
	// Warm is the outcome as it stood at a warm start, for a job submitted by then.
	Warm     *trace.Outcome
	Snapshot *simstate.Snapshot // What a checkpoint adds to that, or nil.
	place    int64
}

// results writes records in input order, whatever the order in which jobs finish.
type results struct {
	sink trace.Sink
	// window is a ring by place, from first up to places. Its length is a power of two.
	window        []result
	first, places int64
	waiting       int       // Bytes of the finished results in the window.
	tickets       []*Ticket // Spare. The last to come back is the likeliest to be in the cache.
	texts         arena
	// Once too many wait, all that follow go through the spool, which is drained at the end.
	spilling bool
	spool    trace.Spool
	err      error
}

// result is a record or an encoded job, or neither while its job is unfinished.
type result struct {
	record trace.Record
	line   trace.Line
}

func (r *result) ready() bool { return r.line.Size() > 0 || r.record != nil }

func (r *result) size() int {
	if r.record != nil {
		return slotSize + jobSize
	}
	return slotSize + r.line.Size()
}

func (r *results) slot(place int64) *result { return &r.window[place&int64(len(r.window)-1)] }

func (r *results) nextPlace() int64 {
	if !r.spilling {
		if len(r.window) == 0 {
			r.window = make([]result, 1)
		} else if int(r.places-r.first) == len(r.window) {
			r.window = append(r.window, r.window...) // Each result is now where the longer ring looks for it.
		}
		*r.slot(r.places) = result{}
	}
	r.places++
	return r.places - 1
}

func (r *results) issue(job *trace.Job) *Ticket {
	if len(r.tickets) == 0 {
		batch := make([]Ticket, 64)
		for i := range batch {
			r.tickets = append(r.tickets, &batch[i])
		}
	}
	ticket := r.tickets[len(r.tickets)-1]
	r.tickets = r.tickets[:len(r.tickets)-1]
	ticket.Job = *job
	ticket.Warm, ticket.Snapshot = nil, nil
	ticket.place = r.nextPlace()
	return ticket
}

func (r *results) pass(record trace.Record) { r.complete(r.nextPlace(), record) }

func (r *results) finish(ticket *Ticket) {
	r.complete(ticket.place, &ticket.Job)
	r.tickets = append(r.tickets, ticket)
}

func (r *results) complete(place int64, record trace.Record) {
	if r.spilling {
		r.write(place, &result{record: record})
		return
	}
	if place != r.first {
		r.hold(place, record)
		return
	}
	r.write(place, &result{record: record})
	for r.first++; r.first < r.places && r.slot(r.first).ready(); r.first++ {
		next := r.slot(r.first)
		r.waiting -= next.size()
		r.write(r.first, next)
	}
}

// hold keeps a result until its turn: as a line, where that is what the sink will make of it.
func (r *results) hold(place int64, record trace.Record) {
	slot := r.slot(place)
	job, isJob := record.(*trace.Job)
	if writer, isWriter := r.sink.(*trace.Writer); isJob && isWriter && r.err == nil {
		slot.line, r.err = writer.Encode(job, r.texts.room(r.first))
		r.texts.use(slot.line.Size(), place)
	} else {
		slot.record = trace.Clone(record)
	}
	r.waiting += slot.size()
	if r.waiting > maxWaiting {
		r.spill()
	}
}

func (r *results) spill() {
	for r.spilling = true; r.first < r.places; r.first++ {
		if waiting := r.slot(r.first); waiting.ready() {
			r.write(r.first, waiting)
		}
	}
	r.window, r.texts = nil, arena{}
}

func (r *results) write(place int64, done *result) {
	switch {
	case r.err != nil:
	case done.record != nil && r.spilling:
		r.err = r.spool.Add(place, done.record)
	case done.record != nil:
		r.err = r.sink.Write(done.record)
	case r.spilling:
		r.err = r.spool.AddLine(place, &done.line)
	default:
		r.err = r.sink.(*trace.Writer).WriteLine(&done.line)
	}
}

func (r *results) drain() error {
	if !r.spilling && r.first < r.places {
		panic("sim: the model kept a job")
	}
	return r.spool.CopyTo(r.sink)
}

func (r *results) close() { r.spool.Close() }
