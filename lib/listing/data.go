package listing

import (
	"io"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/table"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// datum returns a cell of CSV or JSON. Under Readable, a time, span or memory is spelt out.
func datum(c *column, r *row, options *Options) (query.Value, error) {
	value, err := c.value(r)
	if options.Readable && value.IsNumber() && value.Kind != schema.KindInt && value.Kind != schema.KindFloat {
		value = query.Value{Kind: schema.KindText, Present: true, Text: value.Readable(options.Zone)}
	}
	return value, err
}

type csvWriter struct {
	out     io.Writer
	options *Options
	columns []column
	line    []byte // Holds the titles until the first row.
}

func newCSVWriter(out io.Writer, options *Options, columns []column) *csvWriter {
	w := &csvWriter{out: out, options: options, columns: columns}
	for i := 0; i < len(columns) && !options.NoHeader; i++ {
		w.line = append(table.AppendCell(w.line, columns[i].title), w.separator(i))
	}
	return w
}

func (w *csvWriter) separator(after int) byte {
	if after == len(w.columns)-1 {
		return '\n'
	}
	return ','
}

func (w *csvWriter) write(r *row) error {
	for i := range w.columns {
		value, err := datum(&w.columns[i], r, w.options)
		if err != nil {
			return err
		}
		if value.Text != "" {
			w.line = table.AppendCell(w.line, value.Text)
		} else {
			w.line = value.Append(w.line)
		}
		w.line = append(w.line, w.separator(i))
	}
	return w.close()
}

func (w *csvWriter) close() error {
	_, err := w.out.Write(w.line)
	w.line = w.line[:0]
	return err
}

// jsonWriter writes one object a line: the columns that have a value, or without columns the whole record.
type jsonWriter struct {
	out     io.Writer
	options *Options
	columns []column
	line    []byte
}

func (w *jsonWriter) write(r *row) (err error) {
	if w.columns == nil {
		w.line, err = trace.Append(w.line[:0], r.record)
	} else {
		w.line, err = w.appendColumns(w.line[:0], r)
	}
	w.line = append(w.line, '\n')
	if err == nil {
		_, err = w.out.Write(w.line)
	}
	return err
}

func (w *jsonWriter) appendColumns(line []byte, r *row) ([]byte, error) {
	line = append(line, '{')
	for i := range w.columns {
		value, err := datum(&w.columns[i], r, w.options)
		if err != nil {
			return line, err
		}
		if !value.Present {
			continue
		}
		if len(line) > 1 {
			line = append(line, ',')
		}
		line = value.AppendJSON(append(codec.AppendString(line, w.columns[i].title), ':'))
	}
	return append(line, '}'), nil
}

func (w *jsonWriter) close() error { return nil }
