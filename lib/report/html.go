package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

func writeHTML(out io.Writer, documents []*Document) error {
	var p canvas.Page
	title := "Report"
	if len(documents) > 0 {
		title = documents[0].Title
	}
	p.Printf(`<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>%s</title><style>%s</style></head><body>
`, title, canvas.Markup(pageStyle))
	for _, document := range documents {
		document.html(&p)
	}
	p.Printf("<div id=\"tip\" hidden></div><script>%s</script></body></html>\n", canvas.Markup(pageScript))
	_, err := p.WriteTo(out)
	return err
}

func (d *Document) html(p *canvas.Page) {
	p.Printf(`<article><header><p class="brand">tracestat</p><h1>%s</h1>`, d.Title)
	for _, note := range d.Notes {
		p.Printf(`<p class="notice">%s</p>`, note)
	}
	p.Printf("</header>\n")
	for _, section := range d.Sections {
		p.Printf("<section>")
		if section.Title != "" {
			p.Printf("<h2>%s</h2>", section.Title)
		}
		for _, block := range section.Blocks {
			if !block.IsEmpty() {
				block.WriteHTML(p)
			}
		}
		p.Printf("</section>\n")
	}
	p.Printf("</article>\n")
}

// WriteHTML implements Block.
func (f Figures) WriteHTML(p *canvas.Page) {
	p.Printf(`<dl>`)
	for _, figure := range f {
		p.Printf(`<div><dt>%s</dt><dd>%s</dd><dd class="detail">%s</dd></div>`, figure.Label, figure.Value, figure.Detail)
	}
	p.Printf("</dl>\n")
}

// maxPageRows keeps a page small whatever a table's own limit.
const maxPageRows = 1000

// WriteHTML implements Block.
func (t Table) WriteHTML(p *canvas.Page) {
	if t.Limit == 0 || t.Limit > maxPageRows {
		t.Limit = maxPageRows
	}
	p.Card(t.Title, len(t.Columns) > 4)
	p.Printf("<table><thead><tr>")
	align := make([]canvas.Markup, len(t.Columns))
	for i, name := range t.Columns {
		if t.numeric(i) {
			align[i] = ` class="n"`
		}
		p.Printf("<th%s><button>%s</button></th>", align[i], name)
	}
	p.Printf("</tr></thead><tbody>")
	rows, more := t.shown()
	for _, row := range rows {
		p.Printf("<tr>")
		for i, value := range row[:min(len(row), len(align))] {
			htmlCell(p, value, align[i])
		}
		p.Printf("</tr>")
	}
	p.Printf("</tbody></table>")
	if more > 0 {
		p.Printf(`<p class="note">%s</p>`, moreRows(more))
	}
	p.Printf("</figure>\n")
}

// cell carries its number for sorting. A long text may break anywhere, so that it cannot push the numbers out of view.
func htmlCell(p *canvas.Page, value Value, align canvas.Markup) {
	const longText = 24
	x, isNumber := value.number.Get()
	switch {
	case isNumber:
		p.Printf(`<td%s data-value="%g">%s</td>`, cmp.Or(value.class, align), x, value)
	case len(value.text) > longText:
		p.Printf(`<td class="long">%s</td>`, value)
	default:
		p.Printf(`<td%s>%s</td>`, cmp.Or(value.class, align), value)
	}
}

func moreRows(n int) string { return fmt.Sprintf("and %s more", Count.OfInt(int64(n))) }
