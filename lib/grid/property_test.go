package grid_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/grid/broker"
	"github.com/jobtrace/jobtrace/lib/grid/placement"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

const (
	fileBytes = 700
	logBytes  = 10
)

// drawGrid draws a small grid that is short of everything, with failures and, if asked, outages.
func drawGrid(t *rapid.T, outages bool) (lines string, jobs int) {
	var text strings.Builder
	names := []string{"a", "b", "c", "d"}
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "n") }
	anySite := func() string { return names[upTo(3)] }
	for i, name := range names {
		text.WriteString(site(name, 2, fmt.Sprintf(`,"storage":%d,"setup":%d,"speed":%v`, 4200+upTo(8)*500, upTo(2), 0.7+float64(upTo(2)))))
		fmt.Fprintf(&text, `{"type":"error_table","queue":%q,"jobs":10,"errors":[{"code":1099,"count":%d},{"code":1305,"count":%d},{"code":1137,"count":%d}]}`+"\n",
			name, upTo(2), upTo(2), upTo(2))
		for j, other := range names {
			if i != j && upTo(3) < 3 {
				text.WriteString(link(name, other, float64(30+upTo(300)), float64(upTo(3))*0.4))
			}
		}
	}
	for i := range 2 {
		fmt.Fprintf(&text, `{"type":"dataset","name":"d%d","files":3,"file_bytes":%d,"replicas":[%q,%q]}`+"\n", i, fileBytes, anySite(), anySite())
	}
	jobs = 5 + upTo(35)
	for id := range jobs {
		submit := upTo(150)
		fmt.Fprintf(&text, `{"id":%d,"submit":%d,"duration":%d,"cpus_per_task":%d,"queue":%q,`, id, submit, upTo(30), 1+upTo(3), anySite())
		if outages && upTo(9) == 9 {
			fmt.Fprintf(&text, `"cancel":%d,`, submit+upTo(40))
		}
		fmt.Fprintf(&text, `"grid":{"inputs":[{"dataset":"d%d","first":%d,"files":%d}],"input_bytes":%d,"output_bytes":%d,"log_bytes":%d,"destination":%q}}`+"\n",
			upTo(1), upTo(1), upTo(2), upTo(1)*333, upTo(4)*50, logBytes, anySite())
	}
	for n := upTo(8); outages && n > 0; n-- {
		at, state := upTo(200), []string{"down", "drain"}[upTo(1)]
		event := fmt.Sprintf(`{"type":"site_event","site":%q`, anySite())
		if upTo(2) == 2 {
			event = fmt.Sprintf(`{"type":"node_event","nodes":"%s%d"`, anySite(), 1+upTo(1))
		}
		fmt.Fprintf(&text, `%[1]s,"time":%[2]d,"state":%[3]q}`+"\n"+`%[1]s,"time":%[4]d,"state":"up"}`+"\n", event, at, state, at+upTo(60))
	}
	return text.String(), jobs
}

func TestJobsAndBytesAreConserved(t *testing.T) {
	for _, name := range broker.Names() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			outages := rapid.Bool().Draw(t, "outages")
			lines, count := drawGrid(t, outages)
			var model sim.Model
			s := setup{broker: name, placement: rapid.SampledFrom(placement.Names()).Draw(t, "placement"), retries: 2, inspect: func(m sim.Model) { model = m }}
			jobs, output, err := s.run(lines)
			if err != nil || len(jobs) != count {
				t.Fatalf("%d jobs came out of %d: %v", len(jobs), count, err)
			}
			if left := grid.Leftovers(model); left != nil {
				t.Fatalf("left over: %v", left)
			}
			var credited int64
			held := map[string]int64{}
			for _, j := range jobs {
				credited += checkJob(t, j, held)
			}
			// A copy that an outage broke off was credited in full.
			if carried := grid.BytesCarried(model); credited < carried || credited > carried && (!outages || s.placement != "replicate") {
				t.Fatalf("jobs were credited with %d bytes, and the links carried %d", credited, carried)
			}
			if _, again, err := s.run(output); err != nil || again != output {
				t.Fatalf("simulating the output changed it: %v", err)
			}
		}))
	}
}

// checkJob checks a job's attempts, adds the cores that they held by host and second, and returns the bytes that they moved.
func checkJob(t *rapid.T, j *trace.Job, held map[string]int64) (moved int64) {
	if j.State == trace.Pending || j.State == trace.Running || len(j.Attempts) > 2 {
		t.Fatalf("all is in service at the end, but: %s", story([]*trace.Job{j}))
	}
	attempts, ready := j.Attempts, j.Submit
	if start, ran := j.Start.Get(); ran {
		attempts = append(attempts, trace.Attempt{Start: start, End: j.End.Or(0), State: j.State, Nodelist: j.Nodelist, GridOutcome: j.GridOutcome})
	}
	for _, a := range attempts {
		s, bytes := a.Staging, map[trace.Purpose]int64{}
		for _, transfer := range s.Transfers {
			bytes[transfer.For] += transfer.Bytes
			moved += transfer.Bytes
		}
		input, output := j.Grid.Inputs[0].Files.Or(0)*fileBytes+j.Grid.InputBytes.Or(0), j.Grid.OutputBytes.Or(0)
		if a.Site == j.Grid.Destination {
			output = 0
		}
		got, spare := s.LocalBytes+s.SharedBytes+bytes[trace.ForInput], float64(a.End-a.Start)-s.StageIn-s.Compute-s.StageOut
		if a.Start < ready || spare < -0.002 || spare > 1.002 || got > input || s.FailedIn != "stage_in" && got != input ||
			a.State == trace.Completed && (bytes[trace.ForOutput] != output || bytes[trace.ForLog] != 0) {
			t.Fatalf("input %d, output %d, but: %s", input, output, story([]*trace.Job{j}))
		}
		for second := a.Start; second < a.End; second++ {
			key := fmt.Sprint(a.Nodelist, "@", second)
			held[key] += j.CPUs()
			if held[key] > 4 {
				t.Fatalf("%s is overbooked", key)
			}
		}
		ready = a.End
	}
	return moved
}
