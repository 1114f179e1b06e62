package report

import "github.com/jobtrace/jobtrace/lib/opt"

// Note is a paragraph.
type Note string

// Command is a shell command for the reader to run. It is never wrapped.
type Command string

// Figures are headline numbers.
type Figures []Figure

// Figure is one headline number.
type Figure struct {
	Label  string
	Value  Value
	Detail string // A few words beside it.
}

// Table is rows of values under column names. The first column names the row.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]Value
	// Limit, if set, is the most rows that text and HTML show; they say how many more there are.
	Limit int

	TextColumns []string // If set, shorter names for the text.
	TextLimit   int      // If set, text shows only so many rows, with no word of the rest.
	MaxCell     int      // If set, text shortens the longer names and cells, so that the numbers stay in view.
}

// Add appends a row.
func (t *Table) Add(row ...Value) { t.Rows = append(t.Rows, row) }

// Bar is one labelled amount.
type Bar struct {
	Label string
	Value float64
}

// Histogram is counts in ordered classes. Its bars stand upright in HTML.
type Histogram struct {
	Title string
	Unit  Unit // Of the bars' values.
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
	Unit   Unit
	Labels []string
	Series []Series
	// Margins, if set, are half the widths of the 95% intervals of a single series.
	Margins []float64
}

// TimeSeries is numbers over time: value i holds from Start + i*Step for one Step.
// Text shows it as a line of small bars.
type TimeSeries struct {
	Title       string
	Unit        Unit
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
	Unit  Unit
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
	Unit          Unit
	Rows, Columns []string
	Values        [][]float64 // By row; NaN is an empty cell.
	Across, Down  string      // What the columns and the rows are classes of.
}

func (n Note) empty() bool      { return n == "" }
func (c Command) empty() bool   { return c == "" }
func (f Figures) empty() bool   { return len(f) == 0 }
func (t Table) empty() bool     { return len(t.Rows) == 0 }
func (h Histogram) empty() bool { return len(h.Bars) == 0 }
func (b Bars) empty() bool      { return len(b.Labels) == 0 || len(b.Series) == 0 }
func (s Scatter) empty() bool   { return len(s.Points)+len(s.Misses)+len(s.Best) == 0 }
func (h Heatmap) empty() bool   { return len(h.Rows) == 0 || len(h.Columns) == 0 }

func (s TimeSeries) empty() bool { return s.length() == 0 || s.Step <= 0 }

func (s TimeSeries) length() (n int) {
	for _, series := range s.Series {
		n = max(n, len(series.Values))
	}
	return n
}

// shown returns the rows within the limit, and how many are left.
func (t Table) shown() (rows [][]Value, more int) {
	if t.Limit > 0 && len(t.Rows) > t.Limit {
		return t.Rows[:t.Limit], len(t.Rows) - t.Limit
	}
	return t.Rows, 0
}

// numeric reports whether a column holds numbers, which are set flush right.
func (t Table) numeric(column int) bool {
	for _, row := range t.Rows {
		if column < len(row) && row[column].number.IsSet() {
			return row[column].unit != Time
		}
	}
	return false
}
