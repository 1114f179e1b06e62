package batch_test

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/internal/schedule"
)

const recordings = "../../../testdata/recordings"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func runsOf(scenario string) []*schedule.Run {
	return must(schedule.Load(filepath.Join(recordings, scenario)))
}

func isMixed(scenario string) bool { return strings.HasPrefix(scenario, "mixed") }

func TestSmallRecordingsAreMatchedJobForJob(t *testing.T) {
	for _, entry := range must(os.ReadDir(recordings)) {
		if !entry.IsDir() || isMixed(entry.Name()) {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			for _, run := range runsOf(entry.Name()) {
				recorded, simulated := run.Jobs(), must(run.Simulate())
				if difference := cmp.Or(recorded.Difference(simulated, schedule.Tolerance), recorded.Overtaking(simulated)); difference != "" {
					t.Errorf("%s: %s", run.Name, difference)
				}
			}
		})
	}
}

// gaps are the differences between the starts that two schedules give each job.
type gaps stats.Float64Data

func (g *gaps) add(t *testing.T, recorded, other schedule.Schedule) {
	t.Helper()
	for id, job := range recorded {
		if start, ran := job.Start.Get(); ran && !other[id].Start.IsSet() {
			t.Fatalf("job %d never ran", id)
		} else if ran {
			*g = append(*g, math.Abs(float64(start-other[id].Start.Or(0))))
		}
	}
}

func (g gaps) mean() float64 { return must(stats.Mean(stats.Float64Data(g))) }

func (g gaps) withinAMinute() float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(g), func(gap float64) bool { return gap > 60 }))) / float64(len(g))
}

func meanWait(jobs schedule.Schedule) float64 {
	var waits []float64
	for _, job := range jobs {
		if start, ran := job.Start.Get(); ran {
			waits = append(waits, float64(start-job.Submit))
		}
	}
	return must(stats.Mean(waits))
}

// A busy schedule is chaotic, so the model must be about as close to Slurm as Slurm is to itself.
func TestMixedRecordingsAreMatchedWithinSlurmsOwnSpread(t *testing.T) {
	for _, scenario := range []string{"mixed-a", "mixed-d", "mixed-e"} {
		t.Run(scenario, func(t *testing.T) {
			var ours, own gaps
			var earlier []schedule.Schedule
			var waits, realWaits []float64
			for _, run := range runsOf(scenario) {
				recorded, simulated := run.Jobs(), must(run.Simulate())
				ours.add(t, recorded, simulated)
				for _, other := range earlier {
					own.add(t, other, recorded)
				}
				earlier, waits, realWaits = append(earlier, recorded), append(waits, meanWait(simulated)), append(realWaits, meanWait(recorded))
			}
			wait, realWait := must(stats.Mean(waits)), must(stats.Mean(realWaits))
			margin := max(0.1*realWait, 2*must(stats.StandardDeviationSample(realWaits))*math.Sqrt(2/float64(len(realWaits))))
			t.Logf("start difference %.0f s (Slurm to itself %.0f), within 60 s %.0f%% (%.0f%%), mean wait %.0f s (%.0f ± %.0f)",
				ours.mean(), own.mean(), 100*ours.withinAMinute(), 100*own.withinAMinute(), wait, realWait, margin)
			if ours.mean() > 1.2*own.mean() || ours.withinAMinute() < own.withinAMinute()-0.05 || math.Abs(wait-realWait) > margin {
				t.Error("that is outside the margin")
			}
		})
	}
}
