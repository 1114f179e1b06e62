package listing

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/table"
	"github.com/jobtrace/jobtrace/lib/query"
)

const (
	// absentCell keeps the columns countable, for awk.
	absentCell = "-"
	// shortTable is the most rows of a table that can lose its empty columns. A longer one streams.
	shortTable = 20_000
)

type tableWriter struct {
	out     io.Writer
	options *Options
	columns []column
	// held are the first rows, kept back until it is known which columns are empty.
	held [][]string
	text *table.Text
	trim bool
}

func newTableWriter(out io.Writer, options *Options, v *view, columns []column, trim bool) *tableWriter {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].places = v.places[columns[i].title]
	}
	return &tableWriter{out: out, options: options, columns: columns, trim: trim}
}

func (w *tableWriter) write(r *row) error {
	cells := make([]string, len(w.columns))
	for i := range w.columns {
		value, err := w.columns[i].value(r)
		if err != nil {
			return err
		}
		cells[i] = w.cell(value, &w.columns[i])
	}
	if w.text != nil {
		return w.text.Row(cells...)
	}
	w.held = append(w.held, cells)
	if w.trim && len(w.held) < shortTable {
		return nil
	}
	return w.release()
}

func (w *tableWriter) cell(value query.Value, c *column) string {
	switch {
	case !value.Present:
		return absentCell
	case value.IsNumber() && c.places > 0:
		return strconv.FormatFloat(value.Number, 'f', c.places, 64)
	case value.Kind == schema.KindTime && w.options.UnixTimes:
		return value.String()
	case value.Kind == schema.KindJSON:
		return plainList.Replace(value.Text)
	}
	return value.Readable(w.options.Zone)
}

// plainList turns ["a","b"] into a,b and {"cpu":8} into cpu=8, as Slurm shows them.
var plainList = strings.NewReplacer(`["`, "", `"]`, "", `","`, ",", `{"`, "", `":"`, "=", `":`, "=", `,"`, ",", `"}`, "", "}", "")

func (w *tableWriter) release() error {
	headings := make([]table.Column, len(w.columns))
	for i, c := range w.columns {
		headings[i].Right = c.right
		if !w.options.NoHeader {
			headings[i].Title = strings.ToUpper(c.title)
		}
	}
	w.text = table.NewText(w.out, headings...)
	for _, cells := range w.held {
		if err := w.text.Row(cells...); err != nil {
			return err
		}
	}
	w.held = nil
	return nil
}

func (w *tableWriter) dropEmptyColumns() {
	for i := len(w.columns) - 1; i >= 0; i-- {
		if slices.ContainsFunc(w.held, func(cells []string) bool { return cells[i] != absentCell && cells[i] != "false" }) {
			continue
		}
		w.columns = slices.Delete(w.columns, i, i+1)
		for r := range w.held {
			w.held[r] = slices.Delete(w.held[r], i, i+1)
		}
	}
}

func (w *tableWriter) close() error {
	if w.text == nil {
		if w.trim && len(w.held) > 0 {
			w.dropEmptyColumns()
		}
		if err := w.release(); err != nil {
			return err
		}
	}
	return w.text.Close()
}
