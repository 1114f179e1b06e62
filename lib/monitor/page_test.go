package monitor_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/jobtrace/jobtrace/internal/testenv/browser"
)

// tab is a page that is open in Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func open(t *testing.T, chromium context.Context, address string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium)
	t.Cleanup(closeTab)
	opened := tab{t, ctx}
	opened.do(chromedp.Navigate(address))
	opened.shows("status", "paused")
	return opened
}

func (p tab) do(action chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, action); err != nil {
		p.Fatal(err)
	}
}

func (p tab) evaluate(script string) string {
	p.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		p.Fatal(err)
	}
	return text
}

func (p tab) shows(id, want string) {
	p.Helper()
	eventually(p.T, want, func() string { return p.evaluate(`document.getElementById("` + id + `").innerText`) })
}

func (p tab) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p tab) pace(value string) { p.do(chromedp.SetValue(chromedp.CSS("#pace"), value)) }

func (p tab) switchOff(nodes string) {
	p.do(chromedp.SetValue(chromedp.CSS("#nodes"), nodes))
	p.click(`[data-state="down"]`)
}

func (p tab) setLifecycle(state page.SetWebLifecycleStateState) {
	if _, err := chromedp.Call(p.ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: state}); err != nil {
		p.Fatal(err)
	}
}

func TestThePage(t *testing.T) {
	chromium := browser.Start(t)
	if err := chromedp.Do(chromium); err != nil { // The tests' tabs share one browser.
		t.Fatal(err)
	}
	for name, test := range map[string]func(*testing.T, context.Context){
		"shows and steers a grid":            testSteeringAGrid,
		"keeps a site off through an outage": testASiteStaysOff,
		"has outages under easy":             testOutageUnderEasy,
		"has true peaks and axes":            testCharts,
		"tells every tab of the end":         testEveryTabLearnsOfTheEnd,
	} {
		t.Run(name, func(t *testing.T) { test(t, chromium) })
	}
}

func testSteeringAGrid(t *testing.T, chromium context.Context) {
	const held = `{"id":4,"submit":1000,"duration":1,"held":true}` + "\n"
	const tooLarge = `{"id":5,"submit":1000,"duration":1,"cpus_per_task":99}` + "\n"
	server, result := start(t, nil, smallGrid+held+tooLarge)
	p := open(t, chromium, server.URL())
	p.shows("clock", ":40")
	p.shows("cpus", "4 of 12")
	p.shows("links", "east → <b>west</b>")
	p.shows("unplaced", "At no site\t\t\t0\t1\t0\t1")
	p.shows("reasons", "held (JobHeldUser)\t1")
	p.shows("failures", "can never run: no host is large enough")
	const places = `[...document.querySelectorAll("button")].map(b => [b.getBoundingClientRect().x, b.getBoundingClientRect().y])`
	before := p.evaluate(places)

	p.do(chromedp.EmulateViewport(1280, 400))
	p.evaluate("scrollTo(0, 9999)")
	p.switchOff("e9")
	p.shows("notice", `there is no node "e9"`)
	if got := p.evaluate(`[scrollY > 0, document.elementFromPoint(640, notice.getBoundingClientRect().y + 9)?.id]`); got != "true,notice" {
		t.Errorf("the message is not in view: %s", got)
	}
	p.do(chromedp.EmulateViewport(1280, 900))
	p.switchOff("e1")
	p.evaluate("scrollTo(0, 0)")
	p.click("#groups tr:nth-child(2) button")
	p.shows("groups", "Switch on")

	p.pace("1")
	p.click("#pause")
	p.shows("groups", "<b>west</b> (off)")
	p.shows("down", "e1")
	p.shows("failures", "its node or site went down\tNODE_FAIL")
	p.shows("reasons", "out of service (SiteDown)\t2")
	p.click("#groups tr:nth-child(2) button")
	p.shows("events", "up\tthis page")
	p.pace("0")
	p.shows("notice", "Nothing more can happen")
	p.click("#pause")
	p.shows("status", "finished")
	p.shows("completed", "2")
	p.shows("failures", "payload failed\tFAILED\t1305")
	p.shows("links", "east → <b>west</b>\t0\t2.1 kB")
	p.evaluate("scrollTo(0, 0)")
	if after := p.evaluate(places); after != before {
		t.Errorf("the buttons moved from %s to %s", before, after)
	}
	if output := result(); strings.Count(output, `"reason":"monitor"`) != 3 || strings.Count(output, "simrun --monitor: ") != 3 {
		t.Errorf("the switches are not in the output and its header:\n%s", output)
	}
}

func testASiteStaysOff(t *testing.T, chromium context.Context) {
	server, result := start(t, nil, smallGrid+`{"type":"site_event","time":1150,"site":"<b>west</b>","state":"up"}`)
	p := open(t, chromium, server.URL())
	p.click("#groups tr:nth-child(2) button")
	p.shows("groups", "Switch on")
	p.click("#pause")
	p.shows("notice", "Nothing more can happen")
	p.shows("events", "up\tthe trace")
	p.shows("groups", "<b>west</b> (off)")
	p.click("#pause")
	result()
}

func testOutageUnderEasy(t *testing.T, chromium context.Context) {
	server, result := start(t, nil, `{"type":"trace","options":["easy"]}`+"\n"+smallCluster)
	p := open(t, chromium, server.URL())
	p.switchOff("n1")
	p.shows("events", "n1")
	p.click("#pause")
	p.shows("notice", "Nothing more can happen") // Job 1 needs both nodes.
	p.shows("cpus", "0 of 4")
	p.shows("failures", "NODE_FAIL")
	p.click("#pause")
	result()
}

func testCharts(t *testing.T, chromium context.Context) {
	// One job starts every ten seconds, and early on 77 more wait for a single second.
	lines := `{"type":"node","names":"n1","cpus":100}` + "\n" + `{"type":"site","name":"a","nodes":"n1"}` + "\n"
	for id := range 2000 {
		lines += fmt.Sprintf(`{"id":%d,"submit":%d,"duration":10}`+"\n", id+1, 10*id)
	}
	for id := range 77 {
		lines += fmt.Sprintf(`{"id":%d,"submit":15003,"begin":15004,"duration":1}`+"\n", id+5000)
	}
	server, result := start(t, nil, lines)
	p := open(t, chromium, server.URL())
	p.click("#pause")
	p.shows("status", "finished")
	p.shows("use-peak", "peak 78 at ")
	p.shows("queue-peak", "peak 77 at ")
	if got := p.evaluate(`[...document.querySelectorAll("#use-chart .value")].map(label => label.textContent)`); got != "0,50,100" {
		t.Errorf("the CPUs' axis is %s", got)
	}
	if got := p.evaluate(`[...document.querySelectorAll("#queue-chart .time")].map(label => label.textContent)`); !strings.Contains(got, ":00") {
		t.Errorf("the time axis is %s", got)
	}
	result()
}

// tunnel forwards to the page's server, except while it is cut.
func tunnel(t *testing.T, address string) (forwarded string, cut func(bool)) {
	base, token, _ := strings.Cut(address, "#")
	target, _ := url.Parse(base)
	forwarder := httputil.NewSingleHostReverseProxy(target)
	forwarder.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	var isCut atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isCut.Load() {
			panic(http.ErrAbortHandler)
		}
		forwarder.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/#" + token, func(now bool) {
		isCut.Store(now)
		if now {
			server.CloseClientConnections()
		}
	}
}

func testEveryTabLearnsOfTheEnd(t *testing.T, chromium context.Context) {
	server, result := start(t, nil, smallGrid)
	address, cut := tunnel(t, server.URL())
	frozen, offline, steering := open(t, chromium, server.URL()), open(t, chromium, address), open(t, chromium, server.URL())
	frozen.setLifecycle(page.SetWebLifecycleStateStateFrozen)
	cut(true)
	offline.shows("status", "reconnecting")
	offline.shows("notice", "these numbers are old")

	steering.click("#pause")
	result()
	cut(false) // The run is over already.
	server.Linger()
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	frozen.setLifecycle(page.SetWebLifecycleStateStateActive)
	for _, p := range []tab{steering, frozen, offline} {
		p.shows("status", "finished")
		p.shows("completed", "2")
	}
}
