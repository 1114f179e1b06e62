package report_test

import (
	"encoding/csv"
	"math"
	"slices"
	"strings"
	"testing"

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
	series := []report.Series{{text, numbers}, {text, numbers}}
	labels := slices.Repeat([]string{text}, len(numbers))
	histogram, scatter := report.Histogram{Title: text}, report.Scatter{Title: text, X: report.Axis{text, report.Span, true}, Y: report.Axis{Label: text}}
	for _, x := range numbers {
		histogram.Bars, scatter.Points = append(histogram.Bars, report.Bar{text, x}), append(scatter.Points, report.Point{x, x, text})
	}
	d := &report.Document{Title: text, Notes: []string{text}}
	d.Add(text, report.Note(text), report.Command(text), report.Figures{{text, report.Text(text), text}},
		report.Table{Title: text, Columns: []string{text, text}, Rows: [][]report.Value{{report.Text(text), report.Text(text)}}},
		histogram, scatter, report.Bars{text, report.Percent, labels, series, numbers}, report.Heatmap{text, report.Span, labels[:1], labels, [][]float64{numbers}, text, text},
		report.Conclusion(text), report.Facts{{text, []report.Line{{text, text}}}},
		report.TimeSeries{text, report.Memory, 0, 60, series, false}, report.TimeSeries{text, report.Count, 0, 60, series, true})
	return d
}

func TestValuesForPeople(t *testing.T) {
	for want, value := range map[string]report.Value{
		"-": report.Number.Of(math.NaN()), "1,234,567": report.Count.OfInt(1234567), "0.123": report.Number.Of(0.12345), "100": report.Number.Of(99.96), "12.3%": report.Percent.Of(0.1234),
		"2.5s": report.Span.Of(2.5), "1m 00s": report.Span.Of(59.7), "1h 00m": report.Span.Of(3599.6), "1d 00h": report.Span.Of(86390), "-3h 05m": report.Span.Of(-11100),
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
	for _, numbers := range [][]float64{{0}, {math.NaN()}, {-5, 5}, {1, math.NaN(), math.Inf(1), 2}, {1e-9, 2e-9}, {1e18}, make([]float64, 3000)} {
		for _, format := range []report.Format{report.FormatText, report.FormatCSV, report.FormatHTML} {
			if out := render(t, format, everyBlock("x", numbers...)); strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
				t.Errorf("%s of %.4v shows a number that is none", format, numbers)
			}
		}
	}
}
