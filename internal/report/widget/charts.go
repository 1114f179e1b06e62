package widget

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
)

// Bar is one labelled amount.
type Bar struct {
	Label string
	Value float64
}

// Histogram is counts in ordered classes. Its bars stand upright in HTML.
type Histogram struct {
	Title string
	Unit  report.Unit // Of the bars' values.
	Bars  []Bar
	// Across says what the classes are of, and Counts what the bars count.
	Across, Counts string
}

// Series is one named row of numbers in a chart. NaN is a gap.
type Series struct {
	Name   string
	Values []float64
}

// Bars is a horizontal bar chart: for each label, a bar of each series. Values may be negative.
type Bars struct {
	Title  string
	Unit   report.Unit
	Labels []string
	Series []Series
	// Margins, if set, are half the widths of the 95% intervals of a single series.
	Margins []float64
}

// TimeSeries is numbers over time: value i holds from Start + i*Step for one Step.
// Text shows it as a line of small bars.
type TimeSeries struct {
	Title       string
	Unit        report.Unit
	Start, Step int64
	Series      []Series
	Stacked     bool
}

// Scatter is a cloud of points. Text leaves it out, and HTML thins it to a few thousand.
type Scatter struct {
	Title    string
	X, Y     Axis
	Points   []Point
	Diagonal bool // Give both axes one range, and draw the line where they are equal.
	// For a search, Misses are the trials that fail its requirements, drawn hollow, and Best is the winner, drawn
	// large.
	Misses, Best []Point
	Level        opt.Float // If set, a line is drawn at this height.
	LevelLabel   string
}

// Axis is one direction of a scatter chart.
type Axis struct {
	Label string
	Unit  report.Unit
	Log   bool // A logarithmic scale, which has room for zero.
}

// Point is one dot, with what hovering over it shows beside its values.
type Point struct {
	X, Y  float64
	Label string
}

// Heatmap is a grid of amounts. Text leaves it out.
type Heatmap struct {
	Title         string
	Unit          report.Unit
	Rows, Columns []string
	Values        [][]float64 // By row; NaN is an empty cell.
	Across, Down  string      // What the columns and the rows are classes of.
}

// IsEmpty implements report.Block.
func (h Histogram) IsEmpty() bool { return len(h.Bars) == 0 }

// IsEmpty implements report.Block.
func (b Bars) IsEmpty() bool { return len(b.Labels) == 0 || len(b.Series) == 0 }

// IsEmpty implements report.Block.
func (s Scatter) IsEmpty() bool { return len(s.Points)+len(s.Misses)+len(s.Best) == 0 }

// IsEmpty implements report.Block.
func (h Heatmap) IsEmpty() bool { return len(h.Rows) == 0 || len(h.Columns) == 0 }

// IsEmpty implements report.Block.
func (s TimeSeries) IsEmpty() bool { return s.length() == 0 || s.Step <= 0 }

func (s TimeSeries) length() (n int) {
	for _, series := range s.Series {
		n = max(n, len(series.Values))
	}
	return n
}
