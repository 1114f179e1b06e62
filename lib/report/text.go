package report

import (
	"io"
	"slices"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
)

func writeText(out io.Writer, documents []*Document) error {
	var t canvas.Terminal
	for _, document := range documents {
		t.Gap = true
		t.Line(document.Title)
		for _, note := range document.Notes {
			t.Paragraph("", "", note)
		}
		for _, section := range document.Sections {
			section.text(&t)
		}
	}
	_, err := t.WriteTo(out)
	return err
}

// text leaves out a section whose blocks are all for the page.
func (s Section) text(t *canvas.Terminal) {
	var body canvas.Terminal
	for _, block := range s.Blocks {
		if !block.IsEmpty() {
			body.Gap = true
			block.WriteText(&body)
		}
	}
	if body.Len() == 0 {
		return
	}
	t.Gap = false
	t.WriteByte('\n')
	if s.Title != "" {
		t.Line(s.Title)
	}
	t.Write(body.Bytes())
}

// WriteText implements Block.
func (f Figures) WriteText(t *canvas.Terminal) {
	var rows [][]string
	for _, figure := range f {
		rows = append(rows, []string{figure.Label, figure.Value.String(), figure.Detail})
	}
	t.Grid([]bool{false, true, false}, rows)
}

// WriteText implements Block.
func (t Table) WriteText(out *canvas.Terminal) {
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
			line[i] = canvas.Shorten(line[i], t.MaxCell)
		}
	}
	out.Title(t.Title)
	out.Grid(right, cells)
	if more > 0 {
		out.Line(canvas.Indent + moreRows(more))
	}
}
