package tabular

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Table yields the rows below a header, each with as many cells as it has. It passes over empty rows,
// comments, rows of totals and repeats of the header.
type Table struct {
	*Header
	// Line is that of the latest row.
	Line int64
	// ShortRows lets a row leave out its last cells.
	ShortRows bool
	// SlurmNames says that rows begin with a name of Slurm's. Those are in lower case, so "total" is one.
	SlurmNames bool

	file   *File
	lines  *input.Lines
	began  bool
	raw    []string // The latest row's cells, with their blanks.
	cells  []string
	quoted *csv.Reader
	unread string // What the CSV reader has yet to take of a line.
	size   int    // Of the row that it is reading.
}

// Table returns the rows of a file whose header was found in its head, or else made up.
func (f *File) Table(header *Header) *Table {
	t := &Table{Header: header, file: f, lines: input.NewLines(f), began: header.line == ""}
	t.quoted = header.newCSV(readerFunc(t.feed))
	t.quoted.LazyQuotes, t.quoted.ReuseRecord = true, true
	return t
}

// Each calls visit with every row. An error from visit makes the row a bad one.
func (t *Table) Each(visit func(cells []string) error) error {
	for {
		cells, err := t.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if bad := visit(cells); bad != nil {
			err = t.file.Reject(t.Line, bad)
		}
		if err != nil {
			return err
		}
	}
}

// Read returns the next row, valid until the following call, or io.EOF.
func (t *Table) Read() ([]string, error) {
	for {
		err := t.splitNext()
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", t.file.Name, t.Line, err)
		}
		t.cells = t.cells[:0]
		for _, cell := range t.raw {
			t.cells = append(t.cells, Trim(cell))
		}
		if cells, err := t.fit(t.cells); cells != nil || err != nil {
			return cells, err
		}
	}
}

// Indent returns the spaces before a cell of the latest row, with which Slurm draws a tree.
func (t *Table) Indent(column int) int {
	if column < 0 || column >= len(t.raw) {
		return 0
	}
	return len(t.raw[column]) - len(strings.TrimLeft(t.raw[column], " "))
}

// splitNext reads the next row below the header. Where it has quotes, it may go on in the lines after it.
func (t *Table) splitNext() error {
	for {
		text, err := t.lines.Next()
		t.Line = t.lines.Number
		switch line := string(text); {
		case err != nil:
			return err
		case line == t.line:
			t.began = true
		case !t.began || isBlank(text) || t.IsRuled() && t.IsEmpty(line):
		case t.IsQuoted(line):
			t.unread, t.size = line+"\n", len(line)
			cells, err := t.quoted.Read()
			t.raw = append(t.raw[:0], cells...)
			return err
		default:
			t.raw = t.SplitPlain(t.raw[:0], line)
			return nil
		}
	}
}

// feed gives the CSV reader one line at a time. It asks for another only while a quote is open.
func (t *Table) feed(p []byte) (int, error) {
	if t.unread == "" {
		line, err := t.lines.Next()
		t.size += len(line)
		switch {
		case errors.Is(err, io.EOF):
			return 0, errors.New("a quote is left open")
		case err != nil:
			return 0, err
		case t.size > input.MaxLine:
			return 0, errors.New("the row is longer than the limit of 16 MiB; is a quote left open?")
		}
		t.unread = string(line) + "\n"
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// fit returns nil for a row to pass over.
func (t *Table) fit(cells []string) ([]string, error) {
	width := len(cells)
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	isNamed := func(name string) bool { return name != "" }
	isShort := width < len(t.Names) && slices.ContainsFunc(t.Names[width:], isNamed)
	switch {
	case len(cells) == 0, strings.HasPrefix(cells[0], "#") && (width != len(t.Names) || len(cells) == 1):
		return nil, nil
	case (!t.SlurmNames || cells[0] != strings.ToLower(cells[0])) && t.file.SkipsTotals(cells, t.Line):
		return nil, nil
	case len(cells) > len(t.Names):
		return nil, t.file.Reject(t.Line,
			fmt.Errorf("%w; a cell that holds the delimiter needs quotes", WrongWidth(width, len(t.Names))))
	case isShort && !t.ShortRows:
		return nil, t.file.Reject(t.Line, WrongWidth(width, len(t.Names)))
	}
	return append(cells, make([]string, len(t.Names)-len(cells))...), nil
}

// WrongWidth is the error of a row that has another number of cells than its table has columns.
func WrongWidth(cells, columns int) error {
	return fmt.Errorf("the row has %s for %d columns", remark.Plural(int64(cells), "cell"), columns)
}

// SkipsTotals reports whether a row's first cell says that it sums up the others, and if so tells the user.
func (f *File) SkipsTotals(cells []string, line int64) bool {
	label := strings.TrimSuffix(Trim(cells[0]), ":")
	if len(label) < len("total") || label[0] <= '9' {
		return false
	}
	if !strings.EqualFold(label, "total") && !strings.EqualFold(label, "totals") && !strings.EqualFold(label, "grand total") {
		return false
	}
	f.Remarks.Sayf("%s:%d: left out a row of totals", f.Name, line)
	return true
}
