package trace

import (
	"errors"
	"fmt"
	"io"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Trace is one trace of a stream, with its head in memory and its timeline still to be read.
type Trace struct {
	Header  Header
	Machine cluster.Machine
	Others  []Record // Unknown records that precede the timeline.
	End     End      // Set once the timeline has been read.

	source Source
	first  Record // The record that ended the head.
	ended  bool
}

// Each calls visit for each trace of a stream, and reads whatever visit leaves unread.
// In a trace that is not sorted, parts of the machine may turn up in the timeline.
func Each(stream Source, visit func(*Trace) error) error {
	for {
		t, err := readHead(stream)
		if err != nil {
			return ignoreEOF(err)
		}
		if err := visit(t); err != nil {
			return err
		}
		if err := Copy(SinkFunc(func(Record) error { return nil }), t); err != nil {
			return err
		}
	}
}

// EachSorted is Each with every trace in order: one whose header does not promise that is sorted first.
func EachSorted(stream Source, visit func(*Trace) error) error {
	return Each(stream, func(t *Trace) error {
		if t.Header.Sorted {
			return visit(t)
		}
		var sorter Sorter
		defer sorter.Close()
		if err := t.WriteAll(&sorter); err != nil {
			return err
		}
		return Each(&sorter, visit)
	})
}

func readHead(stream Source) (*Trace, error) {
	record, err := stream.Next()
	if err != nil {
		return nil, err
	}
	header, isHeader := record.(*Header)
	if !isHeader {
		return nil, fmt.Errorf("a trace begins with a %s record, not its header", record.RecordType())
	}
	t := &Trace{Header: *header, source: stream}
	for {
		if record, err = t.Next(); err != nil {
			return t, ignoreEOF(err)
		}
		if _, timed := TimeOf(record); timed {
			t.first = record
			return t, nil
		}
		if part, isPart := record.(cluster.Part); isPart {
			t.Machine.Add(part)
		} else {
			t.Others = append(t.Others, Clone(record))
		}
	}
}

// SetTimeline has Next read from a source of timeline records, which must close with an End.
func (t *Trace) SetTimeline(timeline Source) { t.source, t.first, t.ended = timeline, nil, false }

// Next returns the timeline's next record, or io.EOF at the trace's end.
func (t *Trace) Next() (Record, error) {
	if first := t.first; first != nil {
		t.first = nil
		return first, nil
	}
	if t.ended {
		return nil, io.EOF
	}
	record, err := t.source.Next()
	if err != nil {
		if errors.Is(err, io.EOF) {
			err = errors.New("the stream stops inside a trace")
		}
		return nil, err
	}
	if end, isEnd := record.(*End); isEnd {
		t.End, t.ended = *end, true
		return nil, io.EOF
	}
	return record, nil
}

// WriteHead writes all that precedes the timeline.
func (t *Trace) WriteHead(sink Sink) error {
	head := []Record{&t.Header}
	for _, part := range t.Machine.Parts() {
		head = append(head, part)
	}
	for _, record := range append(head, t.Others...) {
		if err := sink.Write(record); err != nil {
			return err
		}
	}
	return nil
}

// WriteAll writes the head, what is left of the timeline, and the end.
func (t *Trace) WriteAll(sink Sink) error {
	if err := t.WriteHead(sink); err != nil {
		return err
	}
	if err := Copy(sink, t); err != nil {
		return err
	}
	return sink.Write(&t.End)
}

// Buffer is a Sink and a Source that holds records in memory.
type Buffer struct{ Records []Record }

// Write keeps a copy of the record.
func (b *Buffer) Write(record Record) error {
	b.Records = append(b.Records, Clone(record))
	return nil
}

// Next removes the first record and returns a copy of it.
func (b *Buffer) Next() (Record, error) {
	if len(b.Records) == 0 {
		return nil, io.EOF
	}
	first := b.Records[0]
	b.Records = b.Records[1:]
	return Clone(first), nil
}
