package metrics

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

func visitText(t interface{ Fatal(...any) }, text string, visit func(*trace.Trace) error) {
	if err := trace.EachSorted(trace.NewReader(strings.NewReader(text), "test"), visit); err != nil {
		t.Fatal(err)
	}
}

func summarizeText(t interface{ Fatal(...any) }, text string, options Options) (s *Summary) {
	visitText(t, text, func(tr *trace.Trace) (err error) {
		s, err = Summarize(tr, options)
		return err
	})
	return s
}

// figure is a result beside its value by hand. NaN stands for absent.
type figure struct {
	got  opt.Float
	want float64
}

func known[T int | int64 | float64](x T) opt.Float { return opt.OfFloat(float64(x)) }

func checkFigures(t *testing.T, figures map[string]figure) {
	t.Helper()
	for name, f := range figures {
		if got, present := f.got.Get(); present == math.IsNaN(f.want) || math.Abs(got-f.want) > 1e-4*math.Abs(f.want) {
			t.Errorf("%s is %q, want %g", name, f.got, f.want)
		}
	}
}

func groupedBy(t *testing.T, field string) []Grouping {
	t.Helper()
	grouping, err := By(field, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return []Grouping{grouping}
}

// byHand spans 1000 s on two nodes. Node b drains at 300 under job 2, which ends at 400, and is back at 600.
// Job 3 is preempted once, job 4 fails at once, job 5 is cancelled while it waits and job 6 waits for ever.
const byHand = `{"type":"node","names":"a","cpus":4,"memory":1000}
{"type":"node","names":"b","cpus":4,"memory":1000,"gres":"gpu:2"}
{"id":1,"user":"ana","submit":0,"duration":500,"time_limit":1000,"tasks":2,"mem_per_cpu":100,"start":0,"end":500,"state":"COMPLETED","nodelist":"a"}
{"id":2,"user":"ben","submit":0,"duration":300,"time_limit":300,"exclusive":true,"gres":"gpu:1","eligible":60,"start":100,"end":400,"state":"TIMEOUT","nodelist":"b"}
{"id":3,"user":"ana","submit":100,"duration":400,"tasks":2,"start":600,"end":1000,"state":"COMPLETED","nodelist":"b","attempts":[{"start":200,"end":300,"state":"PREEMPTED","nodelist":"a"}]}
{"type":"node_event","time":300,"nodes":"b","state":"drain"}
{"id":4,"user":"ben","submit":400,"duration":5,"start":495,"end":500,"state":"FAILED","nodelist":"a","backfilled":true}
{"id":5,"user":"ben","submit":500,"duration":10,"end":700,"state":"CANCELLED"}
{"type":"node_event","time":600,"nodes":"b","state":"up"}
{"id":6,"user":"eva","submit":900,"duration":10,"state":"PENDING","reason":"Dependency"}
`

func TestSummaryByHand(t *testing.T) {
	s := summarizeText(t, byHand, Options{By: groupedBy(t, "user")})
	ana := s.Breakdowns[0].Groups[0]
	checkFigures(t, map[string]figure{
		"jobs": {known(s.Jobs), 6}, "never ran": {known(s.NeverRan), 2}, "causes": {known(len(s.Unstarted)), 2},
		"makespan": {known(s.Makespan), 1000}, "throughput": {s.Throughput, 4 * 3.6},
		// The waits are 0, 95, 100 and 500.
		"mean wait": {s.Wait.Mean, 695.0 / 4}, "median": {s.Wait.P50, 97.5}, "p90": {s.Wait.P90, 100 + 0.7*400}, "max": {s.Wait.Max, 500},
		"from eligibility": {s.EligibleWait.Mean, 635.0 / 4},
		"slowdown":         {s.Slowdown.Mean, (1 + 400.0/300 + 900.0/400 + 100.0/5) / 4},
		"bounded slowdown": {s.BoundedSlowdown.Mean, (1 + 400.0/300 + 900.0/400 + 100.0/10) / 4},
		// Node b is out of service for 200 s.
		"CPUs":        {s.Utilization, (1000 + 1200 + 200 + 800 + 5) / (8000.0 - 800)},
		"nodes":       {s.Resources.Nodes.Utilization, (500 + 300 + 400) / 1800.0},
		"memory":      {s.Resources.Memory.Utilization, 200 * 500 / 1_800_000.0},
		"GPUs":        {s.Resources.GPUs.Utilization, 300 / 1600.0},
		"queue":       {s.QueueLength, (100 + 100 + 300 + 95 + 200 + 100) / 1000.0},
		"backlog":     {s.Backlog, (100*300 + 400*800 + 95*5 + 200*10 + 100*10) / 1000.0},
		"backfilled":  {s.Backfilled, 0.25},
		"limit used":  {s.Limits.MeanUsed, 0.75},
		"timed out":   {s.Limits.TimedOut, 0.5},
		"preemption":  {known(s.Lost.Preemption), 200},
		"all lost":    {known(s.Lost.Total()), 200 + 1200 + 5},
		"ana's wait":  {ana.Wait.Mean, 250},
		"ana's share": {ana.UsageShare, 2000 / 3205.0},
	})
}

func TestWindowAndFilter(t *testing.T) {
	window := summarizeText(t, byHand, Options{From: units.After(100), To: units.At(500)})
	ben := summarizeText(t, byHand, Options{Where: func(job *trace.Job) (bool, error) { return job.User == "ben", nil }})
	checkFigures(t, map[string]figure{
		"jobs in the window": {known(window.Jobs), 2}, "their wait": {window.Wait.Mean, 595.0 / 2},
		"the window's use": {window.Utilization, (800 + 1200 + 200 + 5) / (3200.0 - 400)},
		"ben's use":        {ben.Utilization, 1205 / 7200.0}, "ben's nodes": {ben.Resources.Nodes.Utilization, 305 / 1800.0},
	})
}

func TestWindows(t *testing.T) {
	const pool, first = `{"type":"pool","cpus":4}` + "\n", `{"id":1,"submit":0,"tasks":2,"start":0,"end":150}` + "\n"
	const running = `{"id":2,"submit":50,"tasks":2,"duration":9999,"start":150,"state":"RUNNING"}`
	header := func(members string) string { return `{"type":"trace","version":1,` + members + "}\n" }
	use := func(text string) opt.Float { return summarizeText(t, text, Options{}).Utilization }
	checkFigures(t, map[string]figure{
		"imported":   {use(header(`"as_of":100,"from":100,"to":300`) + pool + first + running), (100 + 300) / 800.0},
		"snapshot":   {use(header(`"as_of":200`) + pool + first + running), (300 + 100) / 800.0},
		"stopped":    {use(header(`"as_of":200,"from":0,"to":900,"simulation":{"stopped":true}`) + pool + first + running), 400 / 800.0},
		"suspended":  {use(pool + `{"id":1,"submit":0,"tasks":4,"start":0,"end":100,"suspended":25}`), 0.75},
		"no machine": {use(first + `{"id":2,"submit":0,"tasks":3,"start":100,"end":200}`), (300 + 300) / 1000.0},
		"no jobs":    {use(pool), math.NaN()},
	})
}

func TestUtilizationByDay(t *testing.T) {
	days := summarizeText(t, `{"type":"pool","cpus":2}
{"id":1,"submit":0,"start":43200,"end":129600}
{"id":2,"submit":86400,"start":86400,"end":172800}`, Options{By: groupedBy(t, "day")}).Breakdowns[0].Groups
	checkFigures(t, map[string]figure{days[0].Key: {days[0].Utilization, 0.25}, days[1].Key: {days[1].Utilization, 0.75}})
	if weeks := summarizeText(t, byHand, Options{By: groupedBy(t, "week")}).Breakdowns[0].Groups; weeks[0].Key != "1969-12-29" {
		t.Errorf("the week of Thursday 1 January 1970 is named %s", weeks[0].Key)
	}
}

func TestUsageAgainstShares(t *testing.T) {
	shares := summarizeText(t, `{"type":"association","account":"science","shares":3}
{"type":"association","account":"bio","parent":"science","shares":1}
{"type":"association","account":"physics","parent":"science","shares":2}
{"type":"association","account":"arts"}
{"type":"association","account":"bio","user":"ana"}
{"id":1,"user":"ana","submit":0,"start":0,"end":10}
{"id":2,"account":"physics","submit":0,"start":0,"end":30}
{"id":3,"account":"arts","submit":0,"start":0,"end":60}`, Options{}).Shares
	checkFigures(t, map[string]figure{
		"science's due": {shares[0].Entitled, 0.75}, "science's use": {shares[0].Used, 0.4},
		"bio's due": {shares[1].Entitled, 0.25}, "bio's use": {shares[1].Used, 0.1},
		"physics' due": {shares[2].Entitled, 0.5}, "arts' use": {shares[3].Used, 0.6},
	})
}

func TestPictures(t *testing.T) {
	s := summarizeText(t, byHand+`{"type":"node_state","time":0,"nodes":"b","state":"idle","reservations":"2"}
{"type":"node_state","time":100,"nodes":"b","state":"busy","reservations":"2","jobs":"2"}
{"type":"node_state","time":500,"nodes":"a","state":"idle"}`, Options{Pictures: true})
	o := s.Occupancy
	a, b := func(at int64) Cell { return o.Rows[0].Cells[at/o.Step] }, func(at int64) Cell { return o.Rows[1].Cells[at/o.Step] }
	checkFigures(t, map[string]figure{
		"a at 50": {known(a(50).Busy), 0.5}, "a at 250": {known(a(250).Busy), 1}, "a, merely idle": {known(a(700).Drain), 0},
		"b held": {known(b(50).Drain), 1}, "b busy": {known(b(150).Drain), 0}, "b's job": {known(o.Jobs[b(150).Job-1].ID), 2},
		"b draining": {known(b(350).Out), 0}, "b drained": {known(b(450).Out), 1},
		"the wait of short jobs of 2 to 4 CPUs": {s.WaitByShape.Means[1][0], 250},
	})
}

func TestAForecastHasNothingObservedBesideIt(t *testing.T) {
	const snapshot = `{"type":"trace","version":1,"as_of":50,"simulation":{"engine":"native"}}
{"id":1,"submit":0,"start":10,"end":100,"simulated":true,"observed":{"start":10,"state":"RUNNING"}}
`
	history := summarizeText(t, snapshot+`{"id":2,"submit":0,"start":100,"end":200,"simulated":true,"observed":{"start":130,"end":230}}`, Options{})
	if summarizeText(t, snapshot, Options{}).Observed != nil || history.Observed.Wait.Mean.Or(0) != 70 {
		t.Errorf("a snapshot has observed metrics, or history has the wrong ones: %+v", history.Observed)
	}
}

func TestKinds(t *testing.T) {
	for text, want := range map[string]Kind{
		`{"id":1,"submit":0}`: Requests, byHand: History,
		`{"id":1,"submit":0,"start":0,"simulated":true}`:                              Replay,
		`{"type":"trace","version":1,"changes":["x"],"simulation":{"policy":"easy"}}`: WhatIf,
	} {
		if got := summarizeText(t, text, Options{}).Kind; got != want {
			t.Errorf("%.60s is %s, want %s", text, got, want)
		}
	}
}

func BenchmarkCollector(b *testing.B) {
	visitText(b, `{"type":"pool","cpus":1024}`, func(t *trace.Trace) error {
		collector, err := NewCollector(&t.Header, &t.Machine, Options{})
		job := trace.Job{Tasks: opt.Of(4), TimeLimit: opt.Of(7200), Outcome: trace.Outcome{State: trace.Completed}}
		for err == nil && b.Loop() {
			job.Submit += 10
			job.Start, job.End = opt.Of(job.Submit+job.Submit%977), opt.Of(job.Submit+2000)
			err = collector.Write(&job)
		}
		return err
	})
}
