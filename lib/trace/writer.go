package trace

import (
	"errors"
	"fmt"
	"io"
)

const writeBufferSize = 64 << 10

// Writer is a Sink that checks records and writes them as JSON Lines. It seals every
// trace, and supplies a header where the first record is none.
type Writer struct {
	out     io.Writer
	buffer  []byte
	encoder encoder
	checker checker
	began   bool
	open    bool
}

// NewWriter returns a writer to out. Finish with Close, or with Fail.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, buffer: make([]byte, 0, 2*writeBufferSize)}
}

// Write adds a record to the stream.
func (w *Writer) Write(record Record) error {
	if header, isHeader := record.(*Header); isHeader {
		return w.begin(*header)
	}
	if !w.open {
		if err := w.begin(Header{}); err != nil {
			return err
		}
	}
	if err := w.checker.check(record); err != nil {
		return blame(record, err)
	}
	if err := w.append(record); err != nil {
		return err
	}
	if _, isEnd := record.(*End); isEnd {
		w.open = false
	} else if len(w.buffer) < writeBufferSize {
		return nil
	}
	return w.Flush()
}

func (w *Writer) begin(header Header) error {
	if w.open {
		return errors.New("a trace begins before the one before it has ended")
	}
	header.Version, header.Sealed = Version, true
	w.began, w.open, w.checker = true, true, checker{sorted: header.Sorted}
	return w.append(&header)
}

func (w *Writer) append(record Record) (err error) {
	w.buffer, err = w.encoder.appendLimited(w.buffer, record)
	if err == nil {
		w.buffer = append(w.buffer, '\n')
	}
	return err
}

// writeText adds a job that is checked and encoded.
func (w *Writer) writeText(text []byte) error {
	w.buffer = append(append(w.buffer, text...), '\n')
	if len(w.buffer) < writeBufferSize {
		return nil
	}
	return w.Flush()
}

func blame(record Record, err error) error {
	if job, isJob := record.(*Job); isJob {
		return job.Errorf("%w", err)
	}
	return fmt.Errorf("%s record: %w", record.RecordType(), err)
}

// Flush passes on what has been written so far.
func (w *Writer) Flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

// Close ends the open trace, if any. A stream with no records becomes an empty trace.
func (w *Writer) Close() error {
	if w.began && !w.open {
		return nil
	}
	return w.Write(&End{})
}

// Fail ends the stream so that no reader takes it for whole. An empty stream stays empty.
func (w *Writer) Fail(cause error) error {
	if !w.began {
		return nil
	}
	return w.Write(&End{Error: cause.Error()})
}
