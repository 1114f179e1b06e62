package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Reader is a Source that reads and checks JSON Lines, plain or compressed.
// It supplies the header and end of a trace that needs none.
type Reader struct {
	// Partial accepts a trace that was cut short, with a remark.
	Partial bool
	Remarks *remark.Log

	name      string
	source    io.Reader
	lines     *input.Lines
	decoder   Decoder
	checker   checker
	strangers strangers
	began     bool   // A trace was opened.
	open      bool   // One is open now.
	sealed    bool   // It must be closed by an end.
	waiting   Record // Read, but behind a supplied header or end.
}

// NewReader returns a reader of source, which errors call by the given name.
func NewReader(source io.Reader, name string) *Reader { return &Reader{name: name, source: source} }

// IncompleteError is a trace that was cut short, or whose writer failed. A Reader can go on
// after one: its next call closes the trace with what there is.
type IncompleteError struct {
	Origin Origin // Of the last line read.
	Cause  string
}

// Summary returns the place and the cause, without advice.
func (e *IncompleteError) Summary() string { return e.Origin.String() + ": " + e.Cause }

func (e *IncompleteError) Error() string { return e.Summary() + " (--partial accepts what there is)" }

// Next returns the next record, which is valid until the following call, or io.EOF.
func (r *Reader) Next() (Record, error) {
	record, err := r.next()
	if err == nil || !r.Partial {
		return record, err
	}
	if incomplete, is := errors.AsType[*IncompleteError](err); is {
		r.Remarks.Sayf("%s; going on with what there is", incomplete.Summary())
		return r.Next()
	}
	return nil, err
}

func (r *Reader) next() (Record, error) {
	record, err := r.read()
	if err != nil {
		return r.finish(err)
	}
	switch typed := record.(type) {
	case *Header:
		if r.open {
			r.waiting = record
			return r.close("another trace begins")
		}
		return r.begin(typed), nil
	case *End:
		if r.open {
			return r.end(typed)
		}
	case *Job:
		typed.Origin = r.origin()
		if len(typed.Extra) > 0 {
			r.strangers.noteFields(typed, r.Remarks)
		}
	case *Unknown:
		r.strangers.noteType(typed.Type, r.origin(), r.Remarks)
	}
	if !r.open {
		r.waiting = record
		return r.begin(&Header{Version: Version}), nil
	}
	if err := r.checker.check(record); err != nil {
		return nil, r.locate(err)
	}
	return record, nil
}

func (r *Reader) read() (Record, error) {
	if record := r.waiting; record != nil {
		r.waiting = nil
		return record, nil
	}
	if r.lines == nil {
		content, err := input.Decompress(r.source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		r.lines = input.NewLines(input.UncheckedText(content))
	}
	for {
		line, err := r.lines.Next()
		if err != nil {
			if errors.Is(err, io.EOF) {
				return nil, io.EOF
			}
			return nil, r.locate(err)
		}
		if len(line) == 0 || line[0] != '{' && len(bytes.Trim(line, " \t")) == 0 {
			continue
		}
		record, err := r.decoder.Decode(line)
		if err == nil {
			return record, nil
		}
		if r.lines.Unended && (errors.Is(err, codec.ErrCutShort) || string(line) == "{") {
			return nil, r.stopShort("the input stops in the middle of this record, which is cut short")
		}
		return nil, r.locate(err)
	}
}

func (r *Reader) begin(header *Header) Record {
	r.began, r.open, r.sealed = true, true, header.Sealed
	r.checker = checker{sorted: header.Sorted}
	return header
}

func (r *Reader) end(end *End) (Record, error) {
	if end.Error != "" {
		r.waiting = &End{Extra: end.Extra}
		return nil, r.stopShort("the command that wrote this trace failed: " + end.Error)
	}
	r.open = false
	return end, nil
}

// close supplies the end of the open trace, which stops where the event happens.
func (r *Reader) close(event string) (Record, error) {
	if r.sealed {
		return nil, r.stopShort(event + " before this trace's end record, so its writer was cut short")
	}
	r.open = false
	return &End{}, nil
}

func (r *Reader) finish(err error) (Record, error) {
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case r.open:
		return r.close("the input stops")
	case r.began:
		return nil, io.EOF
	}
	return nil, r.stopShort("the input is empty, so its writer may have failed")
}

// stopShort returns the error for an incomplete trace, and readies the reader to go on after it.
func (r *Reader) stopShort(cause string) error {
	r.sealed = false
	if !r.began {
		r.waiting = &Header{Version: Version}
	}
	return &IncompleteError{r.origin(), cause}
}

func (r *Reader) origin() Origin { return Origin{r.name, r.lines.Number} }

func (r *Reader) locate(err error) error { return fmt.Errorf("%s: %w", r.origin(), err) }
