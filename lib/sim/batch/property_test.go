package batch_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// fataler is what a test and a property have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func run(t fataler, input []byte, options batch.Options, stop sim.Options) []byte {
	t.Helper()
	stop.Build = batch.Model(options)
	output, err := simtest.Run(input, stop)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return output
}

func sameSchedule(t fataler, want, got []byte) {
	t.Helper()
	if diff := cmp.Diff(simtest.Schedule(want), simtest.Schedule(got)); diff != "" {
		t.Fatalf("the schedules differ:\n%s", diff)
	}
}

func checkAudit(t fataler, input, output []byte) {
	t.Helper()
	err := trace.EachSorted(trace.NewReader(bytes.NewReader(output), "output"), func(tr *trace.Trace) error {
		result, err := audit.Check(tr)
		if err == nil {
			err = result.Expect(trace.NewReader(bytes.NewReader(input), "input"))
		}
		if err == nil {
			err = result.Err()
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v in\n%s", err, output)
	}
}

// drawCase returns a trace and a policy for it.
func drawCase(t *rapid.T, policies ...string) ([]byte, batch.Options) {
	return simtest.Draw(t).WithSureJob(), batch.Options{Policy: rapid.SampledFrom(policies).Draw(t, "policy"),
		Priority: rapid.SampledFrom([]string{"", "", "", "", "", "age + submit % 100", "-cpus"}).Draw(t, "priority")}
}

// eachFamily checks a property under Slurm's rules, and again under the textbook's.
func eachFamily(t *testing.T, property func(t *rapid.T, input []byte, options batch.Options)) {
	t.Helper()
	for name, policies := range map[string][]string{"slurm": {batch.Slurm}, "textbook": {batch.FCFS, batch.Easy, batch.Conservative}} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			input, options := drawCase(t, policies...)
			property(t, input, options)
		}))
	}
}

func TestSchedulesBreakNoRuleAndRepeatExactly(t *testing.T) {
	eachFamily(t, func(t *rapid.T, input []byte, options batch.Options) {
		output := run(t, input, options, sim.Options{})
		checkAudit(t, input, output)
		if again := run(t, input, options, sim.Options{}); !bytes.Equal(output, again) {
			t.Fatalf("a second run differs:\n%s", cmp.Diff(string(output), string(again)))
		}
	})
}

func drawMoment(t *rapid.T) int64 {
	return simtest.Epoch + rapid.Int64Range(0, 23).Draw(t, "period")*300 + rapid.Int64Range(0, 299).Draw(t, "second")
}

func TestWatchingChangesNoSchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input, options := drawCase(t, batch.Slurm)
		want := run(t, input, options, sim.Options{})
		jobs := simtest.Records[*trace.Job](want)
		options.At, options.Drain = []int64{drawMoment(t)}, rapid.Bool().Draw(t, "drain")
		options.Every = rapid.SampledFrom([]int64{0, 7001}).Draw(t, "every")
		options.Explain, options.Explanation = opt.Of(jobs[rapid.IntRange(0, len(jobs)-1).Draw(t, "explained")].ID), io.Discard
		sameSchedule(t, want, run(t, input, options, sim.Options{}))
	})
}

func TestGoingOnFromAStopGivesTheUninterruptedSchedule(t *testing.T) {
	eachFamily(t, func(t *rapid.T, input []byte, options batch.Options) {
		stop := sim.Options{Until: opt.Of(drawMoment(t))}
		if rapid.Bool().Draw(t, "by count") {
			stop = sim.Options{UntilJobs: rapid.Int64Range(1, 30).Draw(t, "jobs")}
		}
		checkGoingOn(t, input, options, stop)
	})
}

func checkGoingOn(t fataler, input []byte, options batch.Options, stop sim.Options) {
	t.Helper()
	output := run(t, input, options, stop)
	if bytes.Contains(output, []byte(`"stopped":true`)) {
		output = run(t, output, batch.Options{}, sim.Options{})
	}
	sameSchedule(t, run(t, input, options, sim.Options{}), output)
}
