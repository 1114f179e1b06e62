package report

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jobtrace/jobtrace/internal/base/table"
	"github.com/jobtrace/jobtrace/lib/remark"
)

const (
	indent     = "  "
	lineWidth  = 100
	barWidth   = 30
	sparkWidth = 60
)

// terminal is text being written.
type terminal struct {
	bytes.Buffer
	gap bool // The next line has an empty one before it.
}

func (t *terminal) line(text string) {
	if t.gap && t.Len() > 0 {
		t.WriteByte('\n')
	}
	t.gap = false
	t.WriteString(strings.TrimRight(remark.Printable(text), " ") + "\n")
}

// paragraph wraps text, with one margin before its first line and another before the rest.
func (t *terminal) paragraph(margin, nextMargin, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(margin+line+word) > lineWidth {
			t.line(margin + line)
			margin, line = nextMargin, ""
		}
		line += word + " "
	}
	t.line(margin + line)
}

func padded(text string, width int) string { return fmt.Sprintf("%-*s", width, text) }

// grid writes rows in aligned columns, each flush left or right.
func (t *terminal) grid(right []bool, rows [][]string) {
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
		t.line(indent + strings.TrimSuffix(line, "\n"))
	}
}

func writeText(out io.Writer, documents []*Document) error {
	var t terminal
	for _, document := range documents {
		t.gap = true
		t.line(document.Title)
		for _, note := range document.Notes {
			t.paragraph("", "", note)
		}
		for _, section := range document.Sections {
			section.text(&t)
		}
	}
	_, err := t.WriteTo(out)
	return err
}

// text leaves out a section whose blocks are all for the page.
func (s Section) text(t *terminal) {
	var body terminal
	for _, block := range s.Blocks {
		if !block.empty() {
			body.gap = true
			block.text(&body)
		}
	}
	if body.Len() == 0 {
		return
	}
	t.gap = false
	t.WriteByte('\n')
	if s.Title != "" {
		t.line(s.Title)
	}
	t.Write(body.Bytes())
}

func (t *terminal) title(title string) {
	if title != "" {
		t.line(indent + title)
	}
}

func (n Note) text(t *terminal) { t.paragraph(indent, indent, string(n)) }

func (c Command) text(t *terminal) {
	t.gap = false
	t.line(indent + indent + string(c))
}

func (Scatter) text(*terminal) {}
func (Heatmap) text(*terminal) {}

func (f Figures) text(t *terminal) {
	var rows [][]string
	for _, figure := range f {
		rows = append(rows, []string{figure.Label, figure.Value.String(), figure.Detail})
	}
	t.grid([]bool{false, true, false}, rows)
}

func (t Table) text(out *terminal) {
	right := make([]bool, len(t.Columns))
	for i := range right {
		right[i] = t.numeric(i)
	}
	rows, more := t.shown()
	if t.TextLimit > 0 {
		rows, more = rows[:min(len(rows), t.TextLimit)], 0
	}
	cells := [][]string{slices.Clone(t.Columns)}
	copy(cells[0], t.TextColumns)
	for _, row := range rows {
		line := make([]string, len(t.Columns))
		for i, value := range row[:min(len(row), len(line))] {
			line[i] = value.String()
		}
		cells = append(cells, line)
	}
	for _, line := range cells {
		for i := range line {
			line[i] = Shorten(line[i], t.MaxCell)
		}
	}
	out.title(t.Title)
	out.grid(right, cells)
	if more > 0 {
		out.line(indent + moreRows(more))
	}
}

func (h Histogram) text(t *terminal) { h.bars().text(t) }

func (b Bars) text(t *terminal) {
	low, high := extent(b.Series...)
	var rows [][]string
	for i, label := range b.Labels {
		for _, series := range b.Series {
			row := []string{label, b.value(series, i).String(), textBar(math.Abs(series.at(i)) / max(high, -low))}
			if len(b.Series) > 1 {
				row = append(row, series.Name)
				label = ""
			}
			rows = append(rows, row)
		}
	}
	t.title(b.Title)
	t.grid([]bool{false, true, false, false}[:len(rows[0])], rows)
}

// textBar draws a share of the full width, to an eighth of a character.
func textBar(share float64) string {
	if !(share > 0) {
		return ""
	}
	eighths := max(int(math.Round(share*barWidth*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func (s TimeSeries) text(t *terminal) {
	s = s.coarsened(sparkWidth)
	_, high := extent(s.Series...)
	var rows [][]string
	for _, series := range s.Series {
		_, peak := extent(series)
		rows = append(rows, []string{series.Name, spark(series, high), "up to " + s.Unit.format(peak)})
	}
	t.title(s.Title)
	t.grid(make([]bool, 3), rows)
}

func spark(series Series, high float64) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, len(series.Values))
	for i := range line {
		switch x := series.at(i); {
		case math.IsNaN(x):
			line[i] = ' '
		case x <= 0:
			line[i] = '_'
		default:
			line[i] = levels[min(int(x/high*8), 7)]
		}
	}
	return string(line)
}
