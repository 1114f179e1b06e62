package report_test

import (
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/report"
)

func render(t testing.TB, format report.Format, documents ...*report.Document) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, documents...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// everyBlock puts the text in every place that takes text, and the numbers in every chart.
func everyBlock(text string, numbers ...float64) *report.Document {
	series := []widget.Series{{Name: text, Values: numbers}, {Name: text, Values: numbers}}
	labels := slices.Repeat([]string{text}, len(numbers))
	histogram, scatter := widget.Histogram{Title: text}, widget.Scatter{
		Title: text, X: widget.Axis{Label: text, Unit: report.Span, Log: true}, Y: widget.Axis{Label: text},
	}
	for _, x := range numbers {
		histogram.Bars, scatter.Points = append(histogram.Bars,
			widget.Bar{Label: text, Value: x}), append(scatter.Points, widget.Point{X: x, Y: x, Label: text})
	}
	d := &report.Document{Title: text, Notes: []string{text}}
	d.Add(text, widget.Note(text), widget.Command(text), report.Figures{{text, report.Text(text), text}},
		report.Table{Title: text, Columns: []string{text, text}, Rows: [][]report.Value{{report.Text(text), report.Text(text)}}},
		histogram, scatter, widget.Bars{Title: text, Unit: report.Percent, Labels: labels, Series: series, Margins: numbers},
		widget.Heatmap{
			Title: text, Unit: report.Span, Rows: labels[:1], Columns: labels,
			Values: [][]float64{numbers}, Across: text, Down: text,
		},
		widget.Conclusion(text), widget.Facts{{Title: text, Lines: []widget.Line{{Label: text, Text: text}}}},
		widget.TimeSeries{Title: text, Unit: report.Memory, Start: 0, Step: 60, Series: series, Stacked: false},
		widget.TimeSeries{Title: text, Unit: report.Count, Start: 0, Step: 60, Series: series, Stacked: true})
	return d
}

func TestValuesForPeople(t *testing.T) {
	for want, value := range map[string]report.Value{
		"-": report.Number.Of(math.NaN()), "1,234,567": report.Count.OfInt(1234567),
		"0.123": report.Number.Of(0.12345), "100": report.Number.Of(99.96), "12.3%": report.Percent.Of(0.1234),
		"2.5s": report.Span.Of(2.5), "1m 00s": report.Span.Of(59.7), "1h 00m": report.Span.Of(3599.6),
		"1d 00h": report.Span.Of(86390), "-3h 05m": report.Span.Of(-11100),
		"+45s": report.Span.Of(45).Signed(), "1.5 GiB": report.Memory.Of(1536), "2 TB": report.Bytes.Of(2e12),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	if text := render(t, report.FormatText, everyBlock("\x1b[2Jx", 1, 2)); strings.Contains(text, "\x1b") {
		t.Errorf("an escape got through: %q", text)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(render(t, report.FormatCSV, everyBlock(`=cmd("a,b")`, -1.5), everyBlock("x", 1)))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	cells := slices.Concat(rows...)
	if slices.Contains(cells, `=cmd("a,b")`) || !slices.Contains(cells, `'=cmd("a,b")`) || !slices.Contains(cells, "-1.5") || rows[len(rows)-1][0] != "2" {
		t.Errorf("got %q", rows)
	}
}

func TestChartsBearOddNumbers(t *testing.T) {
	for _, numbers := range [][]float64{{0}, {math.NaN()}, {-5, 5},
		{1, math.NaN(), math.Inf(1), 2}, {1e-9, 2e-9}, {1e18}, make([]float64, 3000)} {
		for _, format := range []report.Format{report.FormatText, report.FormatCSV, report.FormatHTML} {
			out := render(t, format, everyBlock("x", numbers...))
			if strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
				t.Errorf("%s of %.4v shows a number that is none", format, numbers)
			}
		}
	}
}
