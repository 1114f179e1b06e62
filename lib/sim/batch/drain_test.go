package batch_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

func runWithDrain(input []byte, recorded bool) []byte {
	return must(simtest.Run(input, sim.Options{Build: batch.Model(batch.Options{Drain: recorded}), Until: opt.Of(simtest.Epoch + 6*simtest.Span)}))
}

func TestRecordingDrainChangesNoJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := simtest.Draw(t).JSON()
		jobLines := func(output []byte) []string {
			return slices.DeleteFunc(strings.Split(string(output), "\n"), func(line string) bool { return !strings.HasPrefix(line, `{"type":"job"`) })
		}
		if d := cmp.Diff(jobLines(runWithDrain(input, false)), jobLines(runWithDrain(input, true))); d != "" {
			t.Fatalf("-without +with:\n%.2000s", d)
		}
	})
}

// The node states are checked against the jobs' own records.
func TestNodeStatesAgreeWithTheJobs(t *testing.T) {
	var drained int64
	rapid.Check(t, func(t *rapid.T) {
		output := runWithDrain(simtest.Draw(t).JSON(), true)
		states := simtest.Records[*trace.NodeState](output)
		if len(states) == 0 {
			return // No job was accepted.
		}
		var meter drain.Meter
		if err := trace.EachSorted(trace.NewReader(bytes.NewReader(output), "output"), func(tr *trace.Trace) error { return tr.WriteAll(&meter) }); err != nil {
			t.Fatal(err)
		}
		result := meter.Results[0]
		drained += result.Drain
		if result.Basis != result.Expected || result.Error != 0 {
			t.Fatalf("the totals are %+v", result.Totals)
		}
		jobs := map[string]*trace.Job{}
		for _, job := range simtest.Records[*trace.Job](output) {
			jobs[strconv.FormatInt(job.ID, 10)] = job
			if job.Start.IsSet() && job.End.Or(0) > job.Start.Or(0) && job.Suspended.Or(0) == 0 {
				checkShownOnItsNodes(t, job, states)
			}
		}
		for _, held := range result.Jobs {
			// A plan stands until the next backfill pass.
			const longestInterval = 300
			if job := jobs[held.ID]; held.HeldFrom < job.Submit || held.HeldTo > job.Start.Or(job.End.Or(result.To))+longestInterval {
				t.Fatalf("nodes were held from %d to %d for job %d, which was submitted at %d and started at %v", held.HeldFrom, held.HeldTo, job.ID, job.Submit, job.Start)
			}
		}
	})
	if drained == 0 {
		t.Error("no scenario had any drain")
	}
}

func checkShownOnItsNodes(t *rapid.T, job *trace.Job, states []*trace.NodeState) {
	for _, node := range must(hostlist.Expand(job.Nodelist)) {
		for at, want := range map[int64]bool{job.Start.Or(0): true, job.End.Or(0) - 1: true, job.End.Or(0): false} {
			var last trace.NodeState
			for _, state := range states {
				if state.Time <= at && slices.Contains(must(hostlist.Expand(state.Nodes)), node) {
					last = *state
				}
			}
			if slices.Contains(strings.Split(last.Jobs, ","), strconv.FormatInt(job.ID, 10)) != want {
				t.Fatalf("job %d ran from %v to %v, but at %d node %s has the state %+v", job.ID, job.Start, job.End, at, node, last)
			}
		}
	}
}
