package roundtrip

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// isDecisive reports whether the workload is free of races, and whether accounting can hold its run.
// Repeating it on Slurm does not find every race, because the controller's timers drift alike each time.
func (w *workload) isDecisive(t *testing.T) bool {
	t.Helper()
	const tries = 30
	random := rand.New(rand.NewPCG(1, 1))
	for _, version := range []string{"22.05", "26.05"} {
		first := w.runJittered(t, random, version)
		for range tries {
			other := w.runJittered(t, random, version)
			if first.Difference(other, schedule.Tolerance/2) != "" {
				return false
			}
			for id, job := range other {
				if !slices.Equal(resizesByAttempt(job), resizesByAttempt(first[id])) || losesAnAttempt(job) {
					return false
				}
			}
		}
	}
	return true
}

// runJittered simulates the workload with its times and the controller's timers a few seconds off.
func (w *workload) runJittered(t *testing.T, random *rand.Rand, version string) schedule.Schedule {
	t.Helper()
	i := &imported{machine: w.Machine, jobs: schedule.Schedule{}}
	i.machine.Settings = new(*w.Settings)
	i.machine.Settings.SchedulerParameters.BfInterval = opt.Of(25 + random.Int64N(10))
	for _, job := range w.jobs {
		late := *job
		late.Submit += random.Int64N(4)
		late.Duration = opt.Of(job.Duration.Or(0) + random.Int64N(8))
		i.jobs[job.ID] = &late
	}
	return i.simulate(t, batch.Options{SlurmVersion: version, Boot: opt.Of(zero - random.Int64N(60))})
}

func resizesByAttempt(job *trace.Job) (counts []int) {
	for _, attempt := range job.Attempts {
		counts = append(counts, len(attempt.Resized))
	}
	return append(counts, len(job.Resized))
}

// losesAnAttempt reports whether a job that has shrunk has a later attempt that ends at its first size.
// Slurm writes no row for that attempt, and gives its end to the one before.
func losesAnAttempt(job *trace.Job) bool {
	counts := resizesByAttempt(job)
	shrank := slices.Index(counts, 1)
	return shrank >= 0 && slices.Contains(counts[shrank:], 0)
}
