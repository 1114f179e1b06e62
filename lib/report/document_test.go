package report

import (
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func render(t testing.TB, format Format, documents ...*Document) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, documents...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// everyBlock puts the text in every place that takes text, and the numbers in every chart.
func everyBlock(text string, numbers ...float64) *Document {
	series := []Series{{text, numbers}, {text, numbers}}
	labels := slices.Repeat([]string{text}, len(numbers))
	histogram, scatter := Histogram{Title: text}, Scatter{Title: text, X: Axis{text, Span, true}, Y: Axis{Label: text}}
	for _, x := range numbers {
		histogram.Bars, scatter.Points = append(histogram.Bars, Bar{text, x}), append(scatter.Points, Point{x, x, text})
	}
	d := &Document{Title: text, Notes: []string{text}}
	d.Add(text, Note(text), Command(text), Figures{{text, Text(text), text}},
		Table{Title: text, Columns: []string{text, text}, Rows: [][]Value{{Text(text), Text(text)}}},
		histogram, scatter, Bars{text, Percent, labels, series, numbers}, Heatmap{text, Span, labels[:1], labels, [][]float64{numbers}, text, text},
		Conclusion(text), Facts{{text, []Line{{text, text}}}},
		TimeSeries{text, Memory, 0, 60, series, false}, TimeSeries{text, Count, 0, 60, series, true})
	return d
}

func TestValuesForPeople(t *testing.T) {
	for want, value := range map[string]Value{
		"-": Number.Of(math.NaN()), "1,234,567": Count.OfInt(1234567), "0.123": Number.Of(0.12345), "100": Number.Of(99.96), "12.3%": Percent.Of(0.1234),
		"2.5s": Span.Of(2.5), "1m 00s": Span.Of(59.7), "1h 00m": Span.Of(3599.6), "1d 00h": Span.Of(86390), "-3h 05m": Span.Of(-11100),
		"+45s": Span.Of(45).Signed(), "1.5 GiB": Memory.Of(1536), "2 TB": Bytes.Of(2e12),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	if text := render(t, FormatText, everyBlock("\x1b[2Jx", 1, 2)); strings.Contains(text, "\x1b") {
		t.Errorf("an escape got through: %q", text)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(render(t, FormatCSV, everyBlock(`=cmd("a,b")`, -1.5), everyBlock("x", 1)))).ReadAll()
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
		for _, format := range []Format{FormatText, FormatCSV, FormatHTML} {
			if out := render(t, format, everyBlock("x", numbers...)); strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
				t.Errorf("%s of %.4v shows a number that is none", format, numbers)
			}
		}
	}
}

func FuzzSummary(f *testing.F) {
	f.Add(int64(5), int64(100), int64(900), int64(50), int64(2000), int64(0))
	f.Add(int64(0), int64(0), int64(253402300799), int64(0), int64(7), int64(3))
	f.Fuzz(func(t *testing.T, submit, start, end, event, state, from int64) {
		text := fmt.Sprintf(`{"type":"trace","version":1,"from":%d}
{"type":"node","names":"n[1-2]","cpus":2}
{"id":1,"submit":%d,"duration":9,"time_limit":5,"start":%d,"end":%d,"nodelist":"n1"}
{"id":2,"submit":%[5]d,"state":"PENDING"}
{"type":"node_event","time":%[5]d,"nodes":"n1","state":"drain"}
{"type":"node_state","time":%[5]d,"nodes":"n2","state":"idle","reservations":"2"}
{"type":"node_state","time":%[6]d,"nodes":"n2","state":"idle"}`, from, submit, start, end, event, state)
		_ = trace.EachSorted(trace.NewReader(strings.NewReader(text), "fuzz"), func(tr *trace.Trace) error {
			summary, err := metrics.Summarize(tr, metrics.Options{Pictures: true})
			if err != nil {
				return err
			}
			for _, format := range []Format{FormatText, FormatJSON, FormatCSV, FormatHTML} {
				if out := render(t, format, Summary(summary, true)); strings.Contains(out, "NaN") || summary.Utilization.Or(0) > 1.000001 {
					t.Errorf("%s has a number that is none, or a utilisation of %v", format, summary.Utilization)
				}
			}
			return nil
		})
	})
}
