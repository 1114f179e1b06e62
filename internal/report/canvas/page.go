// Package canvas is what reports are written on: a terminal or an HTML page. On both, users' text stays text.
package canvas

import (
	"bytes"
	"fmt"
	"html"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// Page is HTML being written.
type Page struct{ bytes.Buffer }

// Markup is text that is already HTML.
type Markup string

// Printf escapes every string that it is given, so users' text stays text.
func (p *Page) Printf(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = html.EscapeString(remark.Printable(arg))
		case interface{ Zoned() string }:
			args[i] = html.EscapeString(remark.Printable(arg.Zoned()))
		}
	}
	fmt.Fprintf(p, format, args...)
}

// Lines returns an attribute that holds some lines of text.
func Lines(attribute Markup, texts ...string) Markup {
	var p Page
	p.Printf(` %s="`, attribute)
	for i, text := range texts {
		if i > 0 {
			p.WriteByte('\n')
		}
		p.Printf("%s", text)
	}
	return Markup(p.String() + `"`)
}

// Tip returns the attribute whose lines hovering shows.
func Tip(texts ...string) Markup { return Lines("data-tip", texts...) }

// Card opens a figure, half as wide as the page unless wide, with a legend of the names if there are several.
func (p *Page) Card(title string, wide bool, names ...string) {
	if wide {
		p.Printf(`<figure class="wide">`)
	} else {
		p.Printf(`<figure>`)
	}
	if title == "" && len(names) < 2 {
		return
	}
	p.Printf("<figcaption><b>%s</b>", title)
	if len(names) > 1 {
		for i, name := range names {
			p.Printf(`<span><i class="c%d"></i>%s</span>`, i%Colours, name)
		}
	}
	p.Printf("</figcaption>")
}

// Colours is how many the style sheet has for series.
const Colours = 8
