package widget

import (
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
)

const (
	barWidth   = 30
	sparkWidth = 60
)

// WriteText implements report.Block.
func (Scatter) WriteText(*canvas.Terminal) {}

// WriteText implements report.Block.
func (Heatmap) WriteText(*canvas.Terminal) {}

// WriteText implements report.Block.
func (h Histogram) WriteText(t *canvas.Terminal) { h.bars().WriteText(t) }

// WriteText implements report.Block.
func (b Bars) WriteText(t *canvas.Terminal) {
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
	t.Title(b.Title)
	t.Grid([]bool{false, true, false, false}[:len(rows[0])], rows)
}

// textBar draws a share of the full width, to an eighth of a character.
func textBar(share float64) string {
	if !(share > 0) {
		return ""
	}
	eighths := max(int(math.Round(share*barWidth*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// WriteText implements report.Block.
func (s TimeSeries) WriteText(t *canvas.Terminal) {
	s = s.coarsened(sparkWidth)
	_, high := extent(s.Series...)
	var rows [][]string
	for _, series := range s.Series {
		_, peak := extent(series)
		rows = append(rows, []string{series.Name, spark(series, high), "up to " + s.Unit.Of(peak).String()})
	}
	t.Title(s.Title)
	t.Grid(make([]bool, 3), rows)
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
