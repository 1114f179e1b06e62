package oversub_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

var policies = []string{batch.Slurm, batch.FCFS, batch.Easy, batch.Conservative}

func run(t *rapid.T, input []byte, options batch.Options) []byte {
	output, err := simtest.Run(input, sim.Options{Build: batch.Model(options)})
	if err != nil {
		t.Fatal(err)
	}
	err = trace.EachSorted(trace.NewReader(bytes.NewReader(output), "output"), func(result *trace.Trace) error {
		checked, err := audit.Check(result)
		if err != nil {
			return err
		}
		return checked.Err()
	})
	if err != nil {
		t.Fatalf("%v in\n%s", err, output)
	}
	return output
}

func drawOptions(t *rapid.T) batch.Options {
	return batch.Options{Policy: rapid.SampledFrom(policies).Draw(t, "policy"), Oversubscription: &batch.Oversubscription{
		Confine: rapid.Bool().Draw(t, "confine"), Grace: rapid.Int64Range(0, 100).Draw(t, "grace"),
		IdleCores: float64(rapid.IntRange(0, 2).Draw(t, "idle")), ExtraNice: rapid.Int64Range(0, 19).Draw(t, "nice"),
	}}
}

// drawUse gives jobs of 8 CPUs at most their phases. Each asks for the most memory that it uses.
func drawUse(t *rapid.T, memory int64) *simtest.Scenario {
	s := &simtest.Scenario{Machine: cluster.Machine{
		Nodes: []cluster.Node{{Names: fmt.Sprintf("n[1-%d]", rapid.IntRange(1, 3).Draw(t, "nodes")), CPUs: 8, Memory: opt.Of(memory)}}}}
	submit := int64(0)
	for id := range rapid.Int64Range(10, 60).Draw(t, "jobs") {
		submit += rapid.Int64Range(0, 30).Draw(t, "gap")
		job := trace.Job{ID: id + 1, Submit: submit, Nodes: opt.Of(1), Tasks: opt.Of(rapid.Int64Range(1, 8).Draw(t, "cpus"))}
		job.Detail = new(trace.UseDetail)
		for range rapid.IntRange(1, 4).Draw(t, "phases") {
			phase := trace.Phase{
				Seconds: rapid.Int64Range(1, 500).Draw(t, "seconds"),
				Cores:   float64(job.CPUs()) * rapid.SampledFrom([]float64{0.1, 1, 0.3, 0, 0.9, 2}).Draw(t, "busy"),
				Memory:  opt.Of(memory * rapid.SampledFrom([]int64{1, 5, 1, 2, 9}).Draw(t, "tenths") / 10),
			}
			job.Detail.Profile = append(job.Detail.Profile, phase)
			job.Duration = opt.Of(job.Duration.Or(0) + phase.Seconds)
			job.CPUSeconds = opt.OfFloat(job.CPUSeconds.Or(0) + phase.Cores*float64(phase.Seconds))
			job.MemPerNode = opt.Of(max(job.MemPerNode.Or(0), phase.Memory.Or(0)))
		}
		s.Jobs = append(s.Jobs, job)
	}
	return s
}

func TestEveryJobDoesAllItsWorkAndMemoryBacksTheCores(t *testing.T) {
	var extras, preemptions int
	rapid.Check(t, func(t *rapid.T) {
		memory, swap := rapid.SampledFrom([]int64{32, 24, 20, 64, 12}).Draw(t, "GiB")<<10, rapid.SampledFrom([]int64{500, 64, 0}).Draw(t, "swap")<<10
		options := drawOptions(t)
		options.Oversubscription.Swap = opt.Of(swap)
		jobs := simtest.Records[*trace.Job](run(t, drawUse(t, memory).JSON(), options))
		for _, job := range jobs {
			checkFinished(t, job)
			preemptions += len(job.Attempts)
			if job.Sharing.IsExtra {
				extras++
			}
			if cores, withExtra := coresAt(jobs, job.Nodelist, job.Start.Or(0)); withExtra && (cores*2048 > memory || cores*8192 > memory+swap) {
				t.Fatalf("at %v, %s has jobs of %d cores", job.Start, job.Nodelist, cores)
			}
		}
	})
	if extras < 50 || preemptions < 50 {
		t.Errorf("only %d extra jobs and %d preemptions were tried", extras, preemptions)
	}
}

// coresAt adds up the CPUs that the jobs on a node ask for.
func coresAt(jobs []*trace.Job, node string, moment int64) (cores int64, withExtra bool) {
	for _, job := range jobs {
		last := trace.Attempt{Start: job.Start.Or(0), End: job.End.Or(0), Nodelist: job.Nodelist, Alloc: job.Alloc}
		for _, attempt := range append([]trace.Attempt{last}, job.Attempts...) {
			if attempt.Nodelist == node && attempt.Start <= moment && moment < attempt.End {
				cores += job.RequestedCPUs()
				withExtra = withExtra || attempt.Alloc.CPUs == opt.Of(0)
			}
		}
	}
	return cores, withExtra
}

func checkFinished(t *rapid.T, job *trace.Job) {
	for _, attempt := range job.Attempts {
		if attempt.State != trace.Preempted || attempt.Alloc.CPUs != opt.Of(0) {
			t.Fatalf("job %d has the attempt %+v", job.ID, attempt)
		}
	}
	ran := job.End.Or(0) - job.Start.Or(0)
	if job.State != trace.Completed || ran != job.Duration.Or(0)+job.Sharing.Delay || math.Abs(job.Sharing.CPUSeconds-job.CPUSeconds.Or(0)) > 0.01 {
		t.Fatalf("job %d did not do all its work: %+v, %+v", job.ID, job.Outcome, job.Sharing)
	}
}

// drawSite returns a scenario with every feature of Slurm's, whose jobs use all or little of their CPUs.
func drawSite(t *rapid.T) []byte {
	s := simtest.Draw(t)
	s.Jobs = append(s.Jobs, trace.Job{ID: 1000, Submit: simtest.Epoch, User: "di", Duration: opt.Of(1), TimeLimit: opt.Of(60)})
	for i := range s.Machine.Nodes { // Enough to back extra jobs.
		s.Machine.Nodes[i].Memory = opt.Of(256 << 10)
	}
	for i := range s.Jobs {
		job := &s.Jobs[i]
		job.CPUSeconds = opt.OfFloat(float64(job.Duration.Or(0)*job.RequestedCPUs()) * []float64{0.1, 0.8}[job.ID%2])
		job.PeakMemory = opt.Of(100)
	}
	return s.JSON()
}

func TestExtraJobsBreakNoRuleOfTheScheduler(t *testing.T) {
	extras := 0
	rapid.Check(t, func(t *rapid.T) {
		extras += bytes.Count(run(t, drawSite(t), drawOptions(t)), []byte(`"extra":true`))
	})
	if extras < 50 {
		t.Errorf("only %d extra jobs were tried", extras)
	}
}

// Jobs that keep within their CPUs slow nobody, so the baseline is the policy's own schedule.
func TestWithoutExtraJobsTheScheduleIsThePolicys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input, options := drawSite(t), drawOptions(t)
		options.Oversubscription.NoExtras = true
		got, want := simtest.Schedule(run(t, input, options)), simtest.Schedule(run(t, input, batch.Options{Policy: options.Policy}))
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("got %s, want %s", got[i], want[i])
			}
		}
	})
}
