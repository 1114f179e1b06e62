package report

import "slices"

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

func (c Conclusion) empty() bool      { return c == "" }
func (Conclusion) tabulate() Table    { return Table{} }
func (c Conclusion) text(t *terminal) { t.paragraph("", "", string(c)) }
func (c Conclusion) html(p *page)     { p.printf(`<p class="conclusion">%s</p>`, string(c)) }

func (f Fact) said() []Line {
	return slices.DeleteFunc(slices.Clone(f.Lines), func(l Line) bool { return l.Text == "" })
}

func (f Facts) empty() bool   { return len(f) == 0 }
func (Facts) tabulate() Table { return Table{} }

func (f Facts) text(t *terminal) {
	for _, fact := range f {
		margin := indent
		if fact.Title != "" {
			t.paragraph(indent, indent+"   ", fact.Title)
			margin += "   "
		}
		width := 0
		for _, line := range fact.Lines {
			width = max(width, len(line.Label)+2)
		}
		for _, line := range fact.said() {
			t.paragraph(margin+padded(line.Label, width), margin+padded("", width), line.Text)
		}
	}
}

func (f Facts) html(p *page) {
	for _, fact := range f {
		p.card(fact.Title, fact.Title == "")
		p.printf(`<div class="facts">`)
		for _, line := range fact.said() {
			p.printf(`<span>%s</span><p>%s</p>`, line.Label, line.Text)
		}
		p.printf("</div></figure>\n")
	}
}
