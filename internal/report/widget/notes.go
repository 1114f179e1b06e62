// Package widget has the blocks of a report beside figures and tables: notes, facts and charts.
package widget

import (
	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/report"
)

// Note is a paragraph.
type Note string

// Command is a shell command for the reader to run. It is never wrapped.
type Command string

// IsEmpty implements report.Block.
func (n Note) IsEmpty() bool { return n == "" }

// IsEmpty implements report.Block.
func (c Command) IsEmpty() bool { return c == "" }

// OnPage keeps a block out of the text, where it would crowd the screen.
func OnPage(block report.Block) report.Block { return pageOnly{block} }

type pageOnly struct{ report.Block }

func (pageOnly) WriteText(*canvas.Terminal) {}

// WriteHTML implements report.Block.
func (n Note) WriteHTML(p *canvas.Page) { p.Printf(`<p class="note">%s</p>`, string(n)) }

// WriteHTML implements report.Block.
func (c Command) WriteHTML(p *canvas.Page) { p.Printf(`<pre>%s</pre>`, string(c)) }

// Tabulate implements report.Block.
func (Note) Tabulate() report.Table { return report.Table{} }

// Tabulate implements report.Block.
func (Command) Tabulate() report.Table { return report.Table{} }

// WriteText implements report.Block.
func (n Note) WriteText(t *canvas.Terminal) { t.Paragraph(canvas.Indent, canvas.Indent, string(n)) }

// WriteText implements report.Block.
func (c Command) WriteText(t *canvas.Terminal) {
	t.Gap = false
	t.Line(canvas.Indent + canvas.Indent + string(c))
}
