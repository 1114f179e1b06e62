package batch_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The last job of each case is explained.
func TestAnExplanationLeadsWithTheRequestAndTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		jobs           worked
		request, cause string
	}{
		"exclusive": {"0 60/60 nodes=4 ->\n1 5/5 whole=1 ->",
			"1 CPU on 1 whole node (--exclusive), a limit of 00:05:00, partition p, QOS normal",
			"no whole node was free, although without --exclusive it would have fitted (00:59:00)"},
		"memory": {"0 60/60 nodes=4 mem_per_node=3000 ->\n1 5/5 mem_per_node=2048 ->",
			"1 CPU, 2G a node,", "the nodes with free CPUs had too little memory left for it (00:59:00)"},
		"GPUs": {"set Node.n1.Gres=gpu:1\n0 60/60 gres=gpu:1 ->\n1 5/5 gres=gpu:1 ->",
			"1 CPU, gpu:1 a node,", "the GPUs or other GRES that it needs were in use"},
		"a constraint": {"set Node.n1.Features=fast\n0 60/60 whole=1 ->\n1 5/5 constraint=fast ->",
			"1 CPU, constraint fast,", "the nodes that match its constraint were busy"},
		"a full machine": {"0 60/60 whole=4 ->\n1 5/5 ->", "1 CPU,", "too few CPUs were free where it may run (00:59:00)"},
		"a job ahead": {"0 60/60 whole=3 ->\n1 5/5 whole=4 ->\n2 90/90 ->",
			"1 CPU, a limit of 01:30:00", "it fitted in what was free, but could not end before that was needed"},
		"a dependency": {"0 60/60 ->\n1 5/5 dependency=afterok:1 ->", "1 CPU,", "Dependency: afterok:1 (00:59:00)"},
		"power saving": {"set SuspendTime=60\nset ResumeTime=600\n0 1/1 ->\n30 5/5 ->",
			"1 CPU,", "power saving had switched its nodes off, and they had to resume (00:10:00)"},
	} {
		input, jobs := c.jobs.parse()
		var text bytes.Buffer
		run(t, input, batch.Options{Explain: opt.Of(int64(len(jobs))), Explanation: &text}, sim.Options{})
		lines := strings.Split(text.String(), "\n")
		if !strings.HasPrefix(lines[1], "  request  "+c.request) || !strings.HasPrefix(lines[2], "  cause    "+c.cause) {
			t.Errorf("%s: got\n%s\nwant %s; %s", name, &text, c.request, c.cause)
		}
	}
}

func TestWaitingIsDividedByReason(t *testing.T) {
	input, _ := worked(`
		set bf_max_job_user=1
		0 60/60 whole=4 ->
		0 10/10 whole=4 ->
		0 10/10 whole=4 ->
		0 10/10 tasks=2 begin=100 ->`).parse()
	stats := simtest.Records[*trace.SchedulerStats](run(t, input, batch.Options{}, sim.Options{}))[0]
	// Job 2 is first in line for 60 minutes, and job 3 behind it and then first for 10.
	want := map[string]float64{"BeginTime": 100 * 60, "Resources": 70 * 60, "Priority": 60 * 60}
	for _, w := range stats.Waiting {
		if w.Seconds != want[w.Reason] {
			t.Errorf("%s: got %v s, want %v", w.Reason, w.Seconds, want[w.Reason])
		}
	}
	if len(stats.Waiting) != len(want) || stats.Waiting[0].CPUSeconds != 2*100*60 {
		t.Errorf("got %+v", stats.Waiting)
	}
	// The user has two jobs in the queue for 60 of its 70 minutes.
	caps := stats.BackfillCaps
	if len(caps) != 1 || caps[0].Name != "bf_max_job_user" || float64(caps[0].Passes) < 0.7*float64(stats.BackfillPasses) {
		t.Errorf("got %+v of %d passes", caps, stats.BackfillPasses)
	}
}

func TestEachCapOfBackfillIsNamed(t *testing.T) {
	const jobs = "0 600/600 whole=3 ->\n0 300/300 whole=4 ->\n0 300/300 whole=4 ->\n0 300/300 whole=4 ->"
	for name, value := range map[string]int{"bf_max_job_test": 2, "bf_window": 60, "bf_max_job_part": 1, "bf_max_job_assoc": 1,
		"bf_max_job_user_part": 1, "bf_job_part_count_reserve": 1, "bf_node_space_size": 2} {
		input, _ := worked(fmt.Sprintf("set bf_node_space_size=100\nset %s=%d\n%s", name, value, jobs)).parse()
		caps := simtest.Records[*trace.SchedulerStats](run(t, input, batch.Options{}, sim.Options{}))[0].BackfillCaps
		if len(caps) == 0 || caps[0].Name != name {
			t.Errorf("under %s=%d, got %+v", name, value, caps)
		}
	}
}

func TestPlainPassesGiveTheSameStatistics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input, options := drawCase(t, batch.Slurm)
		fast := simtest.Records[*trace.SchedulerStats](run(t, input, options, sim.Options{}))
		options.ExactDepth = true
		plain := simtest.Records[*trace.SchedulerStats](run(t, input, options, sim.Options{}))
		if diff := cmp.Diff(plain, fast); diff != "" {
			t.Fatal(diff)
		}
	})
}
