package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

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
			for _, format := range []report.Format{report.FormatText, report.FormatJSON, report.FormatCSV, report.FormatHTML} {
				out := render(t, format, pages.Summary(summary, true))
				if strings.Contains(out, "NaN") || summary.Utilization.Or(0) > 1.000001 {
					t.Errorf("%s has a number that is none, or a utilisation of %v", format, summary.Utilization)
				}
			}
			return nil
		})
	})
}
