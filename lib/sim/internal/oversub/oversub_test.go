package oversub_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/oversub"
	"github.com/jobtrace/jobtrace/lib/synth/payloadpreset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func simulate(source trace.Source, options oversub.Options) (jobs []trace.Job, err error) {
	keep := trace.SinkFunc(func(record trace.Record) error {
		if job, isJob := record.(*trace.Job); isJob {
			jobs = append(jobs, *job)
		}
		return nil
	})
	build := batch.Model(batch.Options{Policy: batch.FCFS, Oversubscription: &options})
	err = trace.EachSorted(source, func(t *trace.Trace) error { return sim.Run(t, keep, sim.Options{Build: build}) })
	return jobs, err
}

const memoryNotCounted = `{"type":"settings","select_type_parameters":["CR_CPU"]}`

func read(lines ...string) trace.Source {
	return trace.NewReader(strings.NewReader(strings.Join(append(lines, memoryNotCounted), "\n")), "jobs")
}

func summary(jobs []trace.Job) string {
	var lines []string
	for _, job := range jobs {
		line := ""
		for _, attempt := range job.Attempts {
			line += fmt.Sprintf("%d-%d %s, ", attempt.Start, attempt.End, attempt.State)
		}
		line += fmt.Sprintf("%v-%v", job.Start, job.End)
		if job.State != trace.Completed {
			line += " " + string(job.State)
		}
		if s := job.Sharing; s != nil {
			for _, note := range []struct {
				applies bool
				text    string
			}{{s.IsExtra, "extra"}, {s.Confined, "confined"}, {s.Delay > 0, fmt.Sprint("+", s.Delay)}, {s.LostCPUSeconds > 0, fmt.Sprintf("lost %.0f", s.LostCPUSeconds)}} {
				if note.applies {
					line += " " + note.text
				}
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestCasesWorkedByHand(t *testing.T) {
	const (
		node       = `{"type":"node","names":"n1","cpus":8,"memory":32768}`
		analysis   = `{"id":1,"submit":0,"duration":1000,"tasks":8,"cpu_seconds":2000,"peak_memory":8192}`
		simulation = `{"id":2,"submit":0,"duration":500,"tasks":4,"cpu_seconds":2000,"peak_memory":8192}`
		wakesUp    = `{"id":1,"submit":0,"duration":1000,"tasks":8,"use":{"profile":[{"seconds":100,"cores":2},{"seconds":900,"cores":8}]}}`
		greedy     = `{"id":1,"submit":0,"duration":600,"tasks":4,"cpu_seconds":7200}`
		neighbour  = `{"id":2,"submit":0,"duration":600,"tasks":4,"cpu_seconds":2400}`
	)
	type options = oversub.Options
	for _, c := range []struct {
		name   string
		change func(*options)
		lines  []string
		want   string
	}{
		{"an extra job fills idle cores", nil, []string{node, analysis, simulation}, "0-1000; 0-500 extra"},
		{"the baseline", func(o *options) { o.NoExtras = true }, []string{node, analysis, simulation}, "0-1000; 1000-1500"},
		{"six idle cores are under the threshold", func(o *options) { o.IdleCores = 6.5 }, []string{node, analysis, simulation}, "0-1000; 1000-1500"},
		{"32 + 63 GiB back 11 cores", func(o *options) { o.Swap = opt.Of(63 << 10) }, []string{node, analysis, simulation}, "0-1000; 1000-1500"},
		{"32 + 64 GiB back 12 cores", func(o *options) { o.Swap = opt.Of(64 << 10) }, []string{node, analysis, simulation}, "0-1000; 0-500 extra"},
		{"four cores need 8 GiB free", nil, []string{node, strings.Replace(analysis, "8192", "24577", 1),
			strings.Replace(simulation, "8192", "1", 1)}, "0-1000; 1000-1500"},
		{"analysis does not complement analysis", nil, []string{node, analysis, strings.Replace(simulation, "2000", "500", 1)}, "0-1000; 1000-1500"},
		{"analysis complements simulation", nil, []string{node, strings.Replace(analysis, "2000", "6500", 1),
			strings.Replace(simulation, "2000", "500", 1)}, "0-1000; 0-500 extra"},
		{"memory preempts at once", nil, []string{node,
			`{"id":1,"submit":0,"duration":1000,"tasks":8,"use":{"profile":[{"seconds":100,"cores":2,"memory":1024},{"seconds":900,"cores":2,"memory":30000}]}}`,
			simulation}, "0-1000; 0-100 PREEMPTED, 1000-1500 lost 400"},
		{"CPU preempts without grace", func(o *options) { o.Grace = 0 }, []string{node, wakesUp, simulation}, "0-1000; 0-100 PREEMPTED, 1000-1500 lost 400"},
		// Twelve equal threads on eight cores run at 2/3 for 300 s: each job loses 100 s, and the extra one did 300 s on four cores.
		{"CPU preempts after the grace", func(o *options) { o.ExtraNice = 0 }, []string{node, wakesUp, simulation},
			"0-1100 +100; 0-400 PREEMPTED, 1100-1600 lost 1200"},
		// At nice 19 a thread weighs 0.0144: the regular job runs at 8/8.058 and loses 2.1 s; the extra one gets 0.057 cores.
		{"a nice extra job barely slows", nil, []string{node, wakesUp, simulation}, "0-1003 +3; 0-400 PREEMPTED, 1003-1503 lost 417"},
		{"sixteen threads on eight cores", nil, []string{node, greedy, neighbour}, "0-1200 +600; 0-1200 +600"},
		// Both do 150 s in the grace period; then the neighbour runs freely, and the other at 4/12.
		{"confinement spares the neighbour", func(o *options) { o.Confine = true }, []string{node, greedy, neighbour}, "0-1650 confined +1050; 0-750 +150"},
		{"a short burst is not confined", func(o *options) { o.Confine = true }, []string{node,
			`{"id":1,"submit":0,"duration":900,"tasks":2,"use":{"profile":[{"seconds":200,"cores":8},{"seconds":10,"cores":2},{"seconds":200,"cores":8},{"seconds":1,"cores":1}]}}`}, "0-900"},
		{"a slowed job meets its limit", nil, []string{node, greedy, strings.Replace(neighbour, "{", `{"time_limit":700,`, 1)}, "0-1075 +475; 0-700 TIMEOUT +350"},
		{"the slowest node sets the pace", nil, []string{strings.Replace(node, "n1", "n[1-2]", 1), greedy,
			`{"id":2,"submit":0,"duration":600,"nodes":2,"tasks":8,"cpu_seconds":4800}`}, "0-1200 +600; 0-1200 +600"},
		{"a preempted job keeps its place", func(o *options) { o.Grace = 0 }, []string{node, wakesUp, simulation,
			`{"id":3,"submit":50,"duration":10,"tasks":8}`}, "0-1000; 0-100 PREEMPTED, 1000-1500 lost 400; 1500-1510"},
		{"a node fails", nil, []string{node, analysis, `{"type":"node_event","time":10,"nodes":"n1","state":"down"}`,
			`{"type":"node_event","time":50,"nodes":"n1","state":"up"}`}, "0-10 NODE_FAIL, 131-1131"},
		{"begin, cancel, hold, refusal and failure", nil, []string{node,
			`{"id":1,"submit":0,"begin":20,"duration":10,"exit_code":1}`, `{"id":2,"submit":0,"begin":20,"cancel":5,"duration":10}`,
			`{"id":3,"submit":0,"held":true,"duration":10}`, `{"id":4,"submit":0,"tasks":9,"duration":10}`, `{"id":5,"submit":0,"duration":0}`},
			"20-30 FAILED; -5 CANCELLED; - PENDING; - REJECTED; 0-0"},
		{"a warm start", nil, []string{`{"type":"trace","version":1,"as_of":400}`, node,
			strings.Replace(analysis, "{", `{"start":100,"state":"RUNNING","nodelist":"n1",`, 1), simulation}, "100-1100; 400-900 extra"},
		{"a flat machine", nil, []string{`{"type":"pool","cpus":8}`, analysis, simulation}, "0-1000; 0-500 extra"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := *batch.DefaultOversubscription()
			if c.change != nil {
				c.change(&options)
			}
			jobs, err := simulate(read(c.lines...), options)
			if got := summary(jobs); err != nil || got != c.want {
				t.Errorf("got  %s (%v)\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestImpossibleUse(t *testing.T) {
	_, err := simulate(read(`{"type":"pool","cpus":8}`, `{"id":1,"submit":0,"duration":5,"cpu_seconds":-1}`), *batch.DefaultOversubscription())
	if err == nil || !strings.HasPrefix(err.Error(), "jobs:2: cpu_seconds") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkPreset(b *testing.B) {
	const jobs = 100000
	var workload trace.Buffer
	if err := payloadpreset.Write(&workload, jobs, 500, 1, 0); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, err := simulate(&trace.Buffer{Records: workload.Records}, *batch.DefaultOversubscription()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(jobs*float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}
