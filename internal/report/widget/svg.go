package widget

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/report"
)

// The sizes of charts, in pixels.
const (
	wideWidth, halfWidth    = 1120.0, 536.0
	leftMargin, rightMargin = 62.0, 28.0
	topMargin, bottomMargin = 8.0, 22.0
	captionHeight           = 16.0
	maxSteps, maxPoints     = 512, 2500
)

// frame opens a drawing, fits the scales to it and draws their ticks.
func frame(p *canvas.Page, width, height, left float64, x, y *scale) {
	x.from, x.to, y.from, y.to = left, width-rightMargin, height-bottomMargin, topMargin
	above, below := 0.0, 0.0
	if y.caption != "" {
		above = captionHeight
	}
	if x.caption != "" {
		below = captionHeight
	}
	p.Printf(`<svg viewBox="0 %.0f %.0f %.0f" role="img">`, -above, width, above+height+below)
	if y.caption != "" {
		p.Printf(`<text class="caption" x="0" y="-6">%s</text>`, canvas.Shorten(y.caption, 80))
	}
	if x.caption != "" {
		p.Printf(`<text class="caption end" x="%.1f" y="%.1f">%s</text>`, x.to, height+10, canvas.Shorten(x.caption, 80))
	}
	for _, t := range y.ticks {
		at := y.place(t.value)
		p.Printf(`<path class="rule" d="M%.1f %.1fH%.1f"/><text class="end" x="%.1f" y="%.1f">%s</text>`, x.from, at, x.to, x.from-8, at+4, t.label)
	}
	for _, t := range x.ticks {
		at := x.place(t.value)
		p.Printf(`<path class="rule" d="M%.1f %.1fV%.1f"/><text class="mid" x="%.1f" y="%.1f">%s</text>`, at, y.to, y.from+4, at, y.from+16, t.label)
	}
}

func closeChart(p *canvas.Page) { p.Printf("</svg></figure>\n") }

// rect draws the rectangle between two corners.
func rect(p *canvas.Page, class string, x0, y0, x1, y1 float64, attributes canvas.Markup) {
	p.Printf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"%s/>`,
		class, min(x0, x1), min(y0, y1), math.Abs(x1-x0), math.Abs(y1-y0), attributes)
}

func namesOf(all []Series) []string {
	names := make([]string, len(all))
	for i, series := range all {
		names[i] = series.Name
	}
	return names
}

// WriteHTML implements report.Block.
func (h Histogram) WriteHTML(p *canvas.Page) {
	series := h.series()
	low, high := extent(series)
	x, y := scale{high: float64(len(h.Bars))}, linearScale(low, high, h.Unit)
	x.caption, y.caption = h.Across, cmp.Or(h.Counts, captionOf(h.Unit))
	p.Card(h.Title, false)
	frame(p, halfWidth, 210, leftMargin, &x, &y)
	labelEvery := (len(h.Bars) + 9) / 10
	for i, bar := range h.Bars {
		left, right := x.place(float64(i)+0.08), x.place(float64(i)+0.92)
		if value := series.at(i); !math.IsNaN(value) {
			rect(p, "bar c0", left, y.place(0), right, y.place(value), ` rx="2"`+canvas.Tip(bar.Label, h.Unit.Of(value).String()))
		}
		if i%labelEvery == 0 {
			p.Printf(`<text class="mid" x="%.1f" y="%.1f">%s</text>`, (left+right)/2, y.from+16, canvas.Shorten(bar.Label, 14))
		}
	}
	closeChart(p)
}

func named(name string, value report.Value) string {
	if name == "" {
		return value.String()
	}
	return name + ": " + value.String()
}

// WriteHTML implements report.Block.
func (s TimeSeries) WriteHTML(p *canvas.Page) {
	s = s.coarsened(maxSteps)
	steps, tops := s.length(), s.tops()
	low, high := extent(tops...)
	x := timeScale(s.Start, s.Start+int64(steps)*s.Step, time.Local)
	y := linearScale(low, high, s.Unit)
	y.caption = captionOf(s.Unit)
	if len(s.Series) == 1 && (s.Unit == report.Number || s.Unit == report.Count) {
		y.caption = s.Series[0].Name
	}
	edge := func(i int) float64 { return x.place(float64(s.Start + int64(i)*s.Step)) }
	p.Card(s.Title, true, namesOf(s.Series)...)
	frame(p, wideWidth, 180, leftMargin, &x, &y)
	for i, series := range slices.Backward(tops) {
		line, area := outline(series, edge, y)
		if s.Stacked {
			p.Printf(`<path class="area stacked c%d" d="%s"/>`, i%canvas.Colours, area)
			continue
		}
		if i == 0 {
			p.Printf(`<path class="area c0" d="%s"/>`, area)
		}
		p.Printf(`<path class="line c%d" d="%s"/>`, i%canvas.Colours, line)
	}
	for i := range steps {
		lines := []string{report.Time.OfInt(s.Start + int64(i)*s.Step).Zoned()}
		for _, series := range s.Series {
			lines = append(lines, named(series.Name, s.Unit.Of(series.at(i))))
		}
		rect(p, "hover", edge(i), y.to, edge(i+1), y.from, canvas.Tip(lines...))
	}
	closeChart(p)
}

// tops returns the heights at which the series are drawn.
func (s TimeSeries) tops() []Series {
	if !s.Stacked {
		return s.Series
	}
	tops, sums := make([]Series, len(s.Series)), make([]float64, s.length())
	for i, series := range s.Series {
		for step := range sums {
			if x := series.at(step); !math.IsNaN(x) {
				sums[step] += x
			}
		}
		tops[i].Values = slices.Clone(sums)
	}
	return tops
}

// outline returns the paths along a series and around the area under it, broken at its gaps.
func outline(series Series, edge func(int) float64, y scale) (line, area string) {
	var lines, areas strings.Builder
	for i := 0; i < len(series.Values); i++ {
		first := i
		var points strings.Builder
		for ; !math.IsNaN(series.at(i)); i++ {
			fmt.Fprintf(&points, " %.1f %.1f", (edge(i)+edge(i+1))/2, y.place(series.at(i)))
		}
		if i > first {
			path := fmt.Sprintf("M%.1f %.1f%sH%.1f", edge(first), y.place(series.at(first)), &points, edge(i))
			lines.WriteString(path)
			fmt.Fprintf(&areas, "%sV%.1fH%.1fZ", path, y.place(0), edge(first))
		}
	}
	return lines.String(), areas.String()
}

func (a Axis) scale(values ...Series) scale {
	low, high := extent(values...)
	if a.Log {
		return logScale(high, a.Unit)
	}
	return linearScale(low, high, a.Unit)
}

// WriteHTML implements report.Block.
func (s Scatter) WriteHTML(p *canvas.Page) {
	xs, ys := Series{}, Series{Values: []float64{s.Level.Or(math.NaN())}}
	for _, point := range slices.Concat(s.Points, s.Misses, s.Best) {
		xs.Values, ys.Values = append(xs.Values, point.X), append(ys.Values, point.Y)
	}
	x, y := s.X.scale(xs), s.Y.scale(ys)
	if s.Diagonal {
		x, y = s.X.scale(xs, ys), s.Y.scale(xs, ys)
	}
	x.caption, y.caption = s.X.Label, s.Y.Label
	p.Card(s.Title, false)
	frame(p, halfWidth, 320, leftMargin, &x, &y)
	if s.Diagonal {
		p.Printf(`<path class="diagonal" d="M%.1f %.1fL%.1f %.1f"/>`, x.from, y.from, x.to, y.to)
	}
	if level, has := s.Level.Get(); has {
		at := y.place(level)
		p.Printf(`<path class="diagonal" d="M%.1f %.1fH%.1f"/><text class="end" x="%.1f" y="%.1f">%s</text>`, x.from, at, x.to, x.to, at-4, s.LevelLabel)
	}
	every := max(ceil.Div(len(s.Points), maxPoints), 1)
	draw := func(points []Point, class string, radius int) {
		for i := 0; i < len(points); i += every {
			if point := points[i]; !math.IsNaN(point.X+point.Y) && !math.IsInf(point.X+point.Y, 0) {
				p.Printf(`<circle class="dot %s" cx="%.1f" cy="%.1f" r="%d"%s/>`, class, x.place(point.X), y.place(point.Y), radius,
					canvas.Tip(canvas.Shorten(point.Label, 200), named(s.X.Label, s.X.Unit.Of(point.X)),
						named(s.Y.Label, s.Y.Unit.Of(point.Y))))
			}
		}
	}
	draw(s.Points, "c0", 3)
	draw(s.Misses, "miss c4", 3)
	draw(s.Best, "best c2", 6)
	p.Printf(`</svg>`)
	switch {
	case every > 1:
		Note(fmt.Sprintf("One point in %d is drawn.", every)).WriteHTML(p)
	case len(s.Misses) > 0:
		Note("The large point is the best trial. Hollow ones miss a requirement or lose jobs.").WriteHTML(p)
	case len(s.Best) > 0:
		Note("The large point is the best trial.").WriteHTML(p)
	}
	p.Printf("</figure>\n")
}

// WriteHTML implements report.Block.
func (h Heatmap) WriteHTML(p *canvas.Page) {
	rows := h.rows()
	_, high := extent(rows...)
	x, y := scale{high: float64(len(h.Columns))}, scale{low: float64(len(h.Rows))}
	x.caption, y.caption = h.Across, h.Down
	p.Card(h.Title, false)
	frame(p, halfWidth, max(210, 22*y.low+topMargin+bottomMargin), 80, &x, &y)
	for column, label := range h.Columns {
		p.Printf(`<text class="mid" x="%.1f" y="%.1f">%s</text>`, x.place(float64(column)+0.5), y.from+16, label)
	}
	for row, series := range rows {
		top, bottom := y.place(float64(row))+1, y.place(float64(row+1))-1
		p.Printf(`<text class="end" x="%.1f" y="%.1f">%s</text>`, x.from-8, (top+bottom)/2+4, canvas.Shorten(series.Name, 12))
		for column, label := range h.Columns {
			value := series.at(column)
			if math.IsNaN(value) {
				continue
			}
			left, right := x.place(float64(column))+1, x.place(float64(column+1))-1
			depth := 0.07 + 0.93*math.Sqrt(max(value, 0)/max(high, math.SmallestNonzeroFloat64))
			class := "cell mid"
			if depth > 0.65 {
				class += " dark"
			}
			rect(p, "bar c0", left, top, right, bottom,
				canvas.Markup(fmt.Sprintf(` rx="3" fill-opacity="%.2f"`, depth))+canvas.Tip(series.Name+", "+label, h.Unit.Of(value).String()))
			p.Printf(`<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, (left+right)/2, (top+bottom)/2+4, h.Unit.Of(value))
		}
	}
	closeChart(p)
}

func (h Heatmap) rows() []Series {
	rows := make([]Series, min(len(h.Rows), len(h.Values)))
	for i := range rows {
		rows[i] = Series{h.Rows[i], h.Values[i]}
	}
	return rows
}
