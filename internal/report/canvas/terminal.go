package canvas

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jobtrace/jobtrace/internal/base/table"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Shorten cuts the middle out of a label, since names in a sweep differ at either end. A limit of 0 is none.
func Shorten(label string, limit int) string {
	letters := []rune(label)
	if limit == 0 || len(letters) <= limit {
		return label
	}
	return string(letters[:limit/2]) + "…" + string(letters[len(letters)-(limit-1)/2:])
}

// Indent sets a block off from its title.
const Indent = "  "

const lineWidth = 100

// Terminal is text being written.
type Terminal struct {
	bytes.Buffer
	Gap bool // The next line has an empty one before it.
}

// Line writes one line, without the characters that could steer a terminal.
func (t *Terminal) Line(text string) {
	if t.Gap && t.Len() > 0 {
		t.WriteByte('\n')
	}
	t.Gap = false
	t.WriteString(strings.TrimRight(remark.Printable(text), " ") + "\n")
}

// Paragraph wraps text, with one margin before its first line and another before the rest.
func (t *Terminal) Paragraph(margin, nextMargin, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(margin+line+word) > lineWidth {
			t.Line(margin + line)
			margin, line = nextMargin, ""
		}
		line += word + " "
	}
	t.Line(margin + line)
}

// Padded fills text up to a width with spaces.
func Padded(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

// Grid writes rows in aligned columns, each flush left or right.
func (t *Terminal) Grid(right []bool, rows [][]string) {
	columns := make([]table.Column, len(right))
	for i := range columns {
		columns[i].Right = right[i]
	}
	var aligned strings.Builder // Writing to it cannot fail.
	writer := table.NewText(&aligned, columns...)
	for _, row := range rows {
		_ = writer.Row(row...)
	}
	_ = writer.Close()
	for line := range strings.Lines(aligned.String()) {
		t.Line(Indent + strings.TrimSuffix(line, "\n"))
	}
}

// Title writes a block's title, if it has one.
func (t *Terminal) Title(title string) {
	if title != "" {
		t.Line(Indent + title)
	}
}
