package widget

import (
	"math"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/report"
)

// WriteHTML lays the bars out as a grid and not as a drawing, so that a label of any length wraps.
func (b Bars) WriteHTML(p *canvas.Page) {
	low, high := extent(b.Series...)
	for i, margin := range b.Margins {
		if value := b.Series[0].at(i); !math.IsNaN(value) {
			high = max(high, value+margin)
		}
	}
	x := scale{low: low, high: max(high, low+1e-9), to: 100}
	span := func(from, to float64) (left, width float64) {
		left = x.place(max(min(from, to), low))
		return left, x.place(max(from, to)) - left
	}
	p.Card(b.Title, false, namesOf(b.Series)...)
	p.Printf(`<div class="bars">`)
	hasIntervals := false
	for row, label := range b.Labels {
		for i, series := range b.Series {
			value, margin := series.at(row), b.margin(row)
			p.Printf(`<span class="name">%s</span><span class="track">`, map[bool]string{true: label}[i == 0])
			if !math.IsNaN(value) {
				left, width := span(0, value)
				p.Printf(`<i class="fill c%d" style="left:%.2f%%;width:%.2f%%"%s></i>`, i%canvas.Colours, left, width, canvas.Tip(label, named(series.Name, b.value(series, row))))
			}
			if !math.IsNaN(value) && margin > 0 {
				left, width := span(value-margin, value+margin)
				p.Printf(`<i class="interval" style="left:%.2f%%;width:%.2f%%"></i>`, left, width)
				hasIntervals = true
			}
			p.Printf(`</span><span class="n">%s</span>`, b.value(series, row))
		}
	}
	p.Printf(`</div>`)
	if hasIntervals {
		Note("Whiskers and ± are 95% intervals.").WriteHTML(p)
	}
	p.Printf("</figure>\n")
}

func (b Bars) margin(row int) float64 {
	if row < len(b.Margins) {
		return b.Margins[row]
	}
	return 0
}

func (b Bars) value(series Series, row int) report.Value {
	value := b.Unit.Of(series.at(row))
	if margin := b.margin(row); margin > 0 {
		return value.And(" ± " + b.Unit.Difference().Of(margin).String())
	}
	return value
}
