package metrics

import (
	"math"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func TestMeasuresByHand(t *testing.T) {
	// The jobs of byHand that ran waited 0, 100, 500 and 95 seconds.
	want := map[string]float64{
		"mean(wait)": 173.75, "median(wait)": 97.5, "p75(wait)": 200, "min(wait - 200)": -200, "sum(wait)": 695,
		`max(wait) where user == "ben"`: 100, "mean(wait) where cpus > 99": math.NaN(), "jobs where wait > 99": 2,
		"nodes": 2, "killed": 1, "completed": 3, "preempted": 1, "preempted_cpu_seconds": 200, "energy": math.NaN(),
		// Her 2 x (500 + 100 + 400) CPU-seconds, of 8,000 less the 800 in which node b was out.
		`utilization where user == "ana"`: 2000.0 / 7200,
	}
	var options Options
	for text := range want {
		metric, err := Parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		options.Metrics = append(options.Metrics, metric)
	}
	s := summarizeText(t, byHand, options)
	for _, metric := range options.Metrics {
		checkFigures(t, map[string]figure{metric.Name: {metric.Of(s), want[metric.Name]}})
	}
}

func TestABadMeasureSaysWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"wait": "mean(wait)", "p101(wait)": "p0 to p100", "utilizaton": "utilization", "mean(wiat)": "wiat",
		"mean(wait) where": "a condition must follow", "mean(user)": "user", "": "p95(wait)",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want a word of %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("p95(wait) where cpus <= 16")
	f.Add("utilization where gres != ''")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := Parse(text); err == nil && m.Name == "" {
			t.Errorf("%q has no name", text)
		}
	})
}

func TestTheTailIsLeftOutWhileJobsArrive(t *testing.T) {
	const text = `{"type":"pool","cpus":8}
{"id":1,"submit":0,"duration":3600,"tasks":6,"start":0,"end":3600}
{"id":2,"submit":1800,"duration":36000,"tasks":2,"start":1800,"end":37800}
{"id":3,"submit":3600,"duration":1800,"tasks":4,"start":3600,"end":5400}`
	whole, cut := summarizeText(t, text, Options{}), summarizeText(t, text, Options{UntilLastSubmit: true})
	checkFigures(t, map[string]figure{
		"to the last end": {whole.Utilization, 100800.0 / (8 * 37800)}, "to the last submission": {cut.Utilization, 25200.0 / 28800},
		"beside the whole": {whole.Arrivals.Utilization, 25200.0 / 28800}, "offered": {whole.Arrivals.OfferedLoad, 100800.0 / 28800},
	})
}

func TestEnergyByHand(t *testing.T) {
	// Ten hours. Node a is half allocated for the first five, and b is off for four hours before it runs a measured job.
	const text = `{"type":"node","names":"a","cpus":4,"idle_watts":100,"busy_watts":500}
{"type":"node","names":"b","cpus":4,"idle_watts":200,"busy_watts":900,"off_watts":10}
{"id":1,"user":"ana","submit":0,"duration":18000,"tasks":2,"start":0,"end":18000,"nodelist":"a"}
{"type":"node_power","time":3600,"nodes":"b","state":"off"}
{"type":"node_power","time":18000,"nodes":"b","state":"on"}
{"id":2,"submit":18000,"duration":18000,"tasks":4,"energy_joules":10800000,"start":18000,"end":36000,"nodelist":"b"}`
	anas, _ := Parse(`energy where user == "ana"`)
	s := summarizeText(t, text, Options{Metrics: []*Metric{anas}})
	checkFigures(t, map[string]figure{
		// Node a: 5 h at 300 W and 5 h at 100 W. Node b: 1 h at 200 W, 4 h at 10 W, and 3 kWh.
		"in all": {s.Energy.total(), 2 + 0.24 + 3}, "saved": {opt.OfFloat(s.Energy.Saved), 0.76}, "ana's": {anas.Of(s), 1.25},
		"without the idle tail": {summarizeText(t, text, Options{UntilLastSubmit: true}).Energy.total(), 1.5 + 0.24 + 3},
		"by default watts":      {summarizeText(t, strings.Replace(text, `,"idle_watts":100,"busy_watts":500`, "", 1), Options{Watts: Watts{Busy: 1000}}).Energy.total(), 2.5 + 0.24 + 3},
	})
}

func TestWhoWaitsLongestAndWhatBinds(t *testing.T) {
	s := summarizeText(t, `{"type":"node","names":"a[1-2]","cpus":8,"memory":1000}
{"type":"node","names":"g","cpus":8,"memory":1000,"gres":"gpu:2"}
{"id":1,"user":"ana","submit":0,"gres":"gpu:2","mem_per_node":100,"start":0,"end":900,"nodelist":"g"}
{"id":2,"user":"ben","submit":0,"gres":"gpu:2","mem_per_node":100,"start":900,"end":1800,"nodelist":"g"}
{"id":3,"user":"ana","submit":0,"begin":1400,"start":1500,"end":1800,"nodelist":"a1"}
{"type":"scheduler_stats","time":900,"waiting":[{"reason":"Priority","seconds":100,"cpu_seconds":100},{"reason":"Resources","seconds":50,"cpu_seconds":50}],"backfill_passes":6}
{"type":"scheduler_stats","time":1800,"waiting":[{"reason":"Resources","seconds":250,"cpu_seconds":250}],"backfill_passes":2,"backfill_caps":[{"name":"bf_window","passes":2}]}`, Options{})
	if k := s.NodeKinds; k[0].Names != "g" || k[0].Binds != "GPUs" || k[1].Binds != "" || s.Longest.Jobs[0].ID != 2 || s.Reasons.Waiting[0].Reason != "Resources" {
		t.Errorf("got %+v, %+v and %+v", k, s.Longest, s.Reasons)
	}
	checkFigures(t, map[string]figure{
		"ben's share": {s.Longest.Users[0].Share, 0.9}, "the GPU node's": {known(s.NodeKinds[0].Waiting), 0.9},
		"for resources": {known(s.Reasons.Waiting[0].Share), 0.75}, "passes cut short": {known(s.Reasons.BackfillCaps[0].Share), 0.25},
	})
}
