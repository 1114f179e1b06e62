package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"

	"github.com/jobtrace/jobtrace/lib/remark"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// page is HTML being written.
type page struct{ bytes.Buffer }

// markup is text that is already HTML.
type markup string

// printf escapes every string that it is given, so users' text stays text.
func (p *page) printf(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = html.EscapeString(remark.Printable(arg))
		case Value:
			args[i] = html.EscapeString(remark.Printable(arg.Zoned()))
		}
	}
	fmt.Fprintf(p, format, args...)
}

// lines returns an attribute that holds some lines of text.
func lines(attribute markup, texts ...string) markup {
	var p page
	p.printf(` %s="`, attribute)
	for i, text := range texts {
		if i > 0 {
			p.WriteByte('\n')
		}
		p.printf("%s", text)
	}
	return markup(p.String() + `"`)
}

// tip returns the attribute whose lines hovering shows.
func tip(texts ...string) markup { return lines("data-tip", texts...) }

func writeHTML(out io.Writer, documents []*Document) error {
	var p page
	title := "Report"
	if len(documents) > 0 {
		title = documents[0].Title
	}
	p.printf(`<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>%s</title><style>%s</style></head><body>
`, title, markup(pageStyle))
	for _, document := range documents {
		document.html(&p)
	}
	p.printf("<div id=\"tip\" hidden></div><script>%s</script></body></html>\n", markup(pageScript))
	_, err := p.WriteTo(out)
	return err
}

func (d *Document) html(p *page) {
	p.printf(`<article><header><p class="brand">tracestat</p><h1>%s</h1>`, d.Title)
	for _, note := range d.Notes {
		p.printf(`<p class="notice">%s</p>`, note)
	}
	p.printf("</header>\n")
	for _, section := range d.Sections {
		p.printf("<section>")
		if section.Title != "" {
			p.printf("<h2>%s</h2>", section.Title)
		}
		for _, block := range section.Blocks {
			if !block.empty() {
				block.html(p)
			}
		}
		p.printf("</section>\n")
	}
	p.printf("</article>\n")
}

// card opens a figure, half as wide as the page unless wide, with a legend of the names if there are several.
func (p *page) card(title string, wide bool, names ...string) {
	if wide {
		p.printf(`<figure class="wide">`)
	} else {
		p.printf(`<figure>`)
	}
	if title == "" && len(names) < 2 {
		return
	}
	p.printf("<figcaption><b>%s</b>", title)
	if len(names) > 1 {
		for i, name := range names {
			p.printf(`<span><i class="c%d"></i>%s</span>`, i%colours, name)
		}
	}
	p.printf("</figcaption>")
}

func (n Note) html(p *page) { p.printf(`<p class="note">%s</p>`, string(n)) }

func (c Command) html(p *page) { p.printf(`<pre>%s</pre>`, string(c)) }

func (f Figures) html(p *page) {
	p.printf(`<dl>`)
	for _, figure := range f {
		p.printf(`<div><dt>%s</dt><dd>%s</dd><dd class="detail">%s</dd></div>`, figure.Label, figure.Value, figure.Detail)
	}
	p.printf("</dl>\n")
}

// maxPageRows keeps a page small whatever a table's own limit.
const maxPageRows = 1000

func (t Table) html(p *page) {
	if t.Limit == 0 || t.Limit > maxPageRows {
		t.Limit = maxPageRows
	}
	p.card(t.Title, len(t.Columns) > 4)
	p.printf("<table><thead><tr>")
	align := make([]markup, len(t.Columns))
	for i, name := range t.Columns {
		if t.numeric(i) {
			align[i] = ` class="n"`
		}
		p.printf("<th%s><button>%s</button></th>", align[i], name)
	}
	p.printf("</tr></thead><tbody>")
	rows, more := t.shown()
	for _, row := range rows {
		p.printf("<tr>")
		for i, value := range row[:min(len(row), len(align))] {
			p.cell(value, align[i])
		}
		p.printf("</tr>")
	}
	p.printf("</tbody></table>")
	if more > 0 {
		Note(moreRows(more)).html(p)
	}
	p.printf("</figure>\n")
}

// cell carries its number for sorting. A long text may break anywhere, so that it cannot push the numbers out of view.
func (p *page) cell(value Value, align markup) {
	const longText = 24
	x, isNumber := value.number.Get()
	switch {
	case isNumber:
		p.printf(`<td%s data-value="%g">%s</td>`, cmp.Or(value.class, align), x, value)
	case len(value.text) > longText:
		p.printf(`<td class="long">%s</td>`, value)
	default:
		p.printf(`<td%s>%s</td>`, cmp.Or(value.class, align), value)
	}
}

func moreRows(n int) string { return fmt.Sprintf("and %s more", Count.OfInt(int64(n))) }
