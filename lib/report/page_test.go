package report

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/jobtrace/jobtrace/internal/testenv/browser"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const markupName = `"><script>hit=1</script>`

// reportOn returns the report on some records, on nodes n1 and up with 8 CPUs each.
func reportOn(t *testing.T, nodes int, write func(trace.Sink) error) *Document {
	t.Helper()
	machine := &cluster.Machine{Nodes: []cluster.Node{{Names: fmt.Sprintf("n[1-%d]", nodes), CPUs: 8}}}
	collector, err := metrics.NewCollector(&trace.Header{}, machine, metrics.Options{Pictures: true})
	if err == nil {
		err = write(collector)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Summary(collector.Summary(), true)
}

func evaluate[T any](ctx context.Context, t *testing.T, script string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

// hover moves the mouse to a share of an element's width, and returns the tip that shows.
func hover(ctx context.Context, t *testing.T, selector string, across float64) string {
	t.Helper()
	at := evaluate[[]float64](ctx, t, fmt.Sprintf(`{ const e = document.querySelector(%q); e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect(); [box.left + box.width * %g, box.top + box.height / 2] }`, selector, across))
	if err := chromedp.Do(ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1])); err != nil {
		t.Fatal(err)
	}
	return evaluate[string](ctx, t, `tip.hidden ? "" : tip.textContent`)
}

func TestThePageInABrowser(t *testing.T) {
	ctx := browser.Start(t)
	// Node n1 is held idle for the first half of the time, and runs a job in the second.
	page := render(t, FormatHTML, reportOn(t, 2, func(sink trace.Sink) error {
		return trace.Copy(sink, &trace.Buffer{Records: []trace.Record{
			&trace.Job{ID: 7, Name: markupName, Tasks: opt.Of(4), Outcome: trace.Outcome{Start: opt.Of(500), End: opt.Of(1000), Nodelist: "n1"}},
			&trace.NodeState{Nodes: "n1", State: trace.ActivityIdle, Reservations: "7"},
			&trace.NodeState{Time: 500, Nodes: "n1", State: trace.ActivityRunning, Jobs: "7"},
		}})
	}), everyBlock(markupName+`<img src=/x>`, 1, 2))
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/favicon.ico" {
			requests.Add(1)
		}
		fmt.Fprint(w, page)
	}))
	defer server.Close()
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		selector string
		across   float64
		want     string
	}{
		{".gantt rect", 0.25, "100% drain"}, {".gantt rect", 0.75, "job 7 " + markupName + "\n50% allocated"},
		{"svg > .hover:last-child", 0.5, "CPUs: 25.0%"}, {"rect.bar:nth-of-type(2)", 0.5, "1m-10m\n1"},
	} {
		if got := hover(ctx, t, c.selector, c.across); !strings.Contains(got, c.want) {
			t.Errorf("hovering over %s shows %q, want %q", c.selector, got, c.want)
		}
	}
	if got := hover(ctx, t, "h1", 0.5); got != "" {
		t.Errorf("the tip stays: %q", got)
	}
	drained := evaluate[float64](ctx, t, `document.querySelector("path.drain").getBoundingClientRect().width / document.querySelector(".gantt rect").getBoundingClientRect().width`)
	if drained < 0.49 || drained > 0.51 {
		t.Errorf("drain is shaded over %.2f of the time, want half", drained)
	}
	if evaluate[bool](ctx, t, `"hit" in window || document.scripts.length > 1 || !!document.querySelector("[src], [href]")`) || requests.Load() != 1 {
		t.Errorf("text became markup, or the page fetched something: %d requests", requests.Load())
	}
}

// Scattered jobs are the worst case: neighbouring cells of the Gantt chart differ.
func TestThePageStaysSmall(t *testing.T) {
	for jobs, nodes := range map[int64]int{1_000_000: 1024, 7_900: 128} {
		random := rand.New(rand.NewPCG(1, 2))
		page := render(t, FormatHTML, reportOn(t, nodes, func(sink trace.Sink) (err error) {
			job := trace.Job{Name: strings.Repeat("&", 100), Outcome: trace.Outcome{State: trace.Completed}}
			for ; job.ID < jobs && err == nil; job.ID++ {
				job.Submit, job.Tasks, job.Nodelist = job.ID*(1<<23-9000)/jobs, opt.Of(1+random.Int64N(8)), fmt.Sprint("n", 1+random.IntN(nodes))
				job.Start, job.End = opt.Of(job.Submit), opt.Of(job.Submit+random.Int64N(9000))
				err = sink.Write(&job)
			}
			return err
		}))
		t.Logf("%d jobs: %d bytes", jobs, len(page))
		if len(page) > 5_000_000 {
			t.Errorf("the page of %d jobs has %d bytes", jobs, len(page))
		}
	}
}
