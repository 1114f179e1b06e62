package report_test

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

	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/internal/testenv/browser"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const markupName = `"><script>hit=1</script>`

// reportOn returns the report on some records, on nodes n1 and up with 8 CPUs each.
func reportOn(t *testing.T, nodes int, write func(trace.Sink) error) *report.Document {
	t.Helper()
	machine := &cluster.Machine{Nodes: []cluster.Node{{Names: fmt.Sprintf("n[1-%d]", nodes), CPUs: 8}}}
	collector, err := metrics.NewCollector(&trace.Header{}, machine, metrics.Options{Pictures: true})
	if err == nil {
		err = write(collector)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pages.Summary(collector.Summary(), true)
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
	page := render(t, report.FormatHTML, reportOn(t, 2, func(sink trace.Sink) error {
		return trace.Copy(sink, &trace.Buffer{Records: []trace.Record{
			&trace.Job{
				ID: 7, Name: markupName, Tasks: opt.Of(4),
				Outcome: trace.Outcome{Start: opt.Of(500), End: opt.Of(1000), Nodelist: "n1"},
			},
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

// sweepOf compares runs in which one job waits so many seconds in the first repeat, and 20 more in the second.
func sweepOf(t *testing.T, names []string, waits []int, search string) *report.Document {
	t.Helper()
	var reader compare.Reader
	var runs []compare.Run
	for i := range 2 * len(names) {
		text := fmt.Sprintf(`{"type":"trace","run":{"name":%q,"settings":["K=2"],"repeat":%d%s}}
{"id":1,"submit":0,"start":%d,"end":9000}`, names[i/2], i%2+1, search, waits[i/2]+20*(i%2))
		err := trace.EachSorted(trace.NewReader(strings.NewReader(text), "sweep"), func(tr *trace.Trace) error {
			run, err := reader.Read(tr, nil)
			runs = append(runs, run)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages.Comparison(reader.Compare(runs), pages.ComparisonOptions{Top: 5})
}

func TestAComparisonInABrowser(t *testing.T) {
	ctx := browser.Start(t)
	long := "PriorityWeightFairshare=" + strings.Repeat("9", 136)
	const search = `,"search":{"goal":"mean(wait)","runs":7,"trials":[{"settings":["K=1"],"runs":1,"value":5},` +
		`{"settings":["K=2"],"runs":1,"value":50,"meets":true},{"settings":["K=3"],"runs":1,"value":70,"meets":true}]}`
	page := render(t, report.FormatHTML, sweepOf(t, []string{"b", long, "a"}, []int{590, 7190, 40}, ""),
		sweepOf(t, []string{"baseline", "K=2"}, []int{900, 50}, search))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer server.Close()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1100, 800), chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	const texts = `const texts = (selector) => [...document.querySelectorAll(selector)].map(e => e.textContent).join("|");`
	for _, c := range []struct{ what, script, want string }{
		// The deviation of two repeats 20 s apart makes a margin of 12.706 x 10 s.
		{"the bars", `texts(".bars span").split("|").slice(0, 9).join("|")`, "a||50s ± 2m 07s|b||10m 00s ± 2m 07s|" + long + "||2h 00m ± 2m 07s"},
		{"what lies out of view", `[...document.querySelectorAll("td, .bars .n")].filter(e =>
			e.getBoundingClientRect().right > Math.min(innerWidth, e.closest("figure").getBoundingClientRect().right)).length + " cells"`, "0 cells"},
		{"a whisker's share of its bar", `const [bar, whisker] = [...document.querySelectorAll(".track")[1].children].map(e => e.getBoundingClientRect().width);
			(whisker / bar).toFixed(1)`, "0.4"},
		{"sorted by wait, longest first", `const table = document.querySelector("table"), head = table.querySelectorAll("th button")[2]; head.click(); head.click();
			[...table.tBodies[0].rows].map(row => row.cells[2].textContent).join("|")`, "2h 00m|10m 00s|50s"},
		{"sorted by name", `const table = document.querySelector("table"); table.querySelectorAll("th button")[1].click();
			[...table.tBodies[0].rows].map(row => row.cells[1].textContent[0]).join("|")`, "a|b|P"},
		{"the trials", `const plot = document.querySelector(".best").ownerSVGElement;
			[".dot", ".miss", ".best"].map(kind => plot.querySelectorAll(kind).length).join("|")`, "3|1|1"},
		{"their axes", `texts(".caption")`, "mean(wait)|trial|mean(wait)|K"},
	} {
		if got := evaluate[string](ctx, t, "{"+texts+c.script+"}"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.what, got, c.want)
		}
	}
}

// Scattered jobs are the worst case: neighbouring cells of the Gantt chart differ.
func TestThePageStaysSmall(t *testing.T) {
	for jobs, nodes := range map[int64]int{1_000_000: 1024, 7_900: 128} {
		random := rand.New(rand.NewPCG(1, 2))
		page := render(t, report.FormatHTML, reportOn(t, nodes, func(sink trace.Sink) (err error) {
			job := trace.Job{Name: strings.Repeat("&", 100), Outcome: trace.Outcome{State: trace.Completed}}
			for ; job.ID < jobs && err == nil; job.ID++ {
				job.Submit, job.Tasks, job.Nodelist = job.ID*(1<<23-9000)/jobs, opt.Of(1+random.Int64N(8)), fmt.Sprint("n",
					1+random.IntN(nodes))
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
