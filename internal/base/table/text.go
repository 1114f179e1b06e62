package table

import (
	"bytes"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/jobtrace/jobtrace/lib/remark"
)

const (
	// measuredRows are held to find the widths. A later cell that is wider widens its column from there on.
	measuredRows = 2000
	// widestColumn keeps one long cell from pushing every row apart; it sticks out instead.
	widestColumn = 80
	gap          = 2
)

// Text writes aligned columns. Finish with Close. Where no column has a title it writes no heading.
type Text struct {
	out      io.Writer
	columns  []Column
	widths   []int
	held     [][]string
	released bool
	line     []byte
}

// NewText returns a writer of aligned text to out.
func NewText(out io.Writer, columns ...Column) *Text {
	t := &Text{out: out, columns: columns, widths: make([]int, len(columns))}
	titles, titled := make([]string, len(columns)), false
	for i, column := range columns {
		titles[i] = column.Title
		titled = titled || column.Title != ""
	}
	if titled {
		t.held = append(t.held, t.measure(titles))
	}
	return t
}

// Row adds a row.
func (t *Text) Row(cells ...string) error {
	t.held = append(t.held, t.measure(cells))
	if t.released || len(t.held) > measuredRows {
		return t.Close()
	}
	return nil
}

// measure returns the cells made printable, and widens the columns to hold them.
func (t *Text) measure(cells []string) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = remark.Printable(cell)
		if cellWidth := widthOf(row[i]); cellWidth <= widestColumn {
			t.widths[i] = max(t.widths[i], cellWidth)
		}
	}
	return row
}

// Close writes the rows that are still held.
func (t *Text) Close() error {
	for _, row := range t.held {
		t.line = t.line[:0]
		for i, cell := range row {
			padding := max(t.widths[i]-widthOf(cell), 0)
			if t.columns[i].Right {
				t.line, padding = appendSpaces(t.line, padding), 0
			}
			t.line = appendSpaces(append(t.line, cell...), padding+gap)
		}
		t.line = append(bytes.TrimRight(t.line, " "), '\n')
		if _, err := t.out.Write(t.line); err != nil {
			return err
		}
	}
	t.held, t.released = t.held[:0], true
	return nil
}

func appendSpaces(line []byte, count int) []byte {
	for range count {
		line = append(line, ' ')
	}
	return line
}

// widthOf counts the cells of a terminal that text takes.
func widthOf(text string) (cells int) {
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			cells++
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case width.LookupRune(r).Kind() == width.EastAsianWide, width.LookupRune(r).Kind() == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return cells
}
