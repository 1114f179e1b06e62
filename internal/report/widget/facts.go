package widget

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/report"
)

// Conclusion is a paragraph that answers the reader's question.
type Conclusion string

// Facts are a few labelled lines about each of some things.
type Facts []Fact

// Fact is what there is to say about one thing. A line with no text is left out.
type Fact struct {
	Title string
	Lines []Line
}

// Line is some words under a label.
type Line struct{ Label, Text string }

// IsEmpty implements report.Block.
func (c Conclusion) IsEmpty() bool { return c == "" }

// Tabulate implements report.Block.
func (Conclusion) Tabulate() report.Table { return report.Table{} }

// WriteText implements report.Block.
func (c Conclusion) WriteText(t *canvas.Terminal) { t.Paragraph("", "", string(c)) }

// WriteHTML implements report.Block.
func (c Conclusion) WriteHTML(p *canvas.Page) { p.Printf(`<p class="conclusion">%s</p>`, string(c)) }

func (f Fact) said() []Line {
	return slices.DeleteFunc(slices.Clone(f.Lines), func(l Line) bool { return l.Text == "" })
}

// IsEmpty implements report.Block.
func (f Facts) IsEmpty() bool { return len(f) == 0 }

// Tabulate implements report.Block.
func (Facts) Tabulate() report.Table { return report.Table{} }

// WriteText implements report.Block.
func (f Facts) WriteText(t *canvas.Terminal) {
	for _, fact := range f {
		margin := canvas.Indent
		if fact.Title != "" {
			t.Paragraph(canvas.Indent, canvas.Indent+"   ", fact.Title)
			margin += "   "
		}
		width := 0
		for _, line := range fact.Lines {
			width = max(width, len(line.Label)+2)
		}
		for _, line := range fact.said() {
			t.Paragraph(margin+canvas.Padded(line.Label, width), margin+canvas.Padded("", width), line.Text)
		}
	}
}

// WriteHTML implements report.Block.
func (f Facts) WriteHTML(p *canvas.Page) {
	for _, fact := range f {
		p.Card(fact.Title, fact.Title == "")
		p.Printf(`<div class="facts">`)
		for _, line := range fact.said() {
			p.Printf(`<span>%s</span><p>%s</p>`, line.Label, line.Text)
		}
		p.Printf("</div></figure>\n")
	}
}
