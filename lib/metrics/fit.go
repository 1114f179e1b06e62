package metrics

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// fitTally accumulates a Fit.
type fitTally struct {
	observed, simulated, startError    tally.Sample
	bias, near, sameState, sameNodes   tally.Mean
	runTime, runTimeError, runTimeBias float64
}

func (t *fitTally) add(job *trace.Job, pair *Pair) {
	t.observed.Add(float64(pair.ObservedWait))
	t.simulated.Add(float64(pair.SimulatedWait))
	t.startError.Add(float64(pair.miss()))
	t.bias = t.bias.With(float64(pair.Error))
	t.near = t.near.WithTruth(pair.miss() <= units.Minute)
	if job.Nodelist != "" && job.Observed.Nodelist != "" {
		t.sameNodes = t.sameNodes.WithTruth(sameHosts(job.Nodelist, job.Observed.Nodelist))
	}
	if observed, ended := pair.ObservedRun.Get(); ended {
		t.sameState = t.sameState.WithTruth(stateOf(&job.Outcome) == stateOf(job.Observed))
		miss := float64(pair.SimulatedRun.Or(0) - observed)
		t.runTime += float64(observed)
		t.runTimeError += math.Abs(miss)
		t.runTimeBias += miss
	}
}

// sameHosts reports whether two lists name the same hosts. A list that cannot be read equals only itself.
func sameHosts(a, b string) bool {
	if a == b {
		return true
	}
	first, _ := hostlist.Expand(a)
	second, _ := hostlist.Expand(b)
	slices.Sort(first)
	slices.Sort(second)
	return len(first) > 0 && slices.Equal(first, second)
}

func (t *fitTally) result() Fit {
	return Fit{
		Jobs: t.startError.Count, ObservedWait: t.observed.Distribution(), SimulatedWait: t.simulated.Distribution(),
		StartError: t.startError.Distribution(), Bias: t.bias.Value(), WithinMinute: t.near.Value(),
		SameState: t.sameState.Value(), SameNodes: t.sameNodes.Value(),
		RunTimeError: tally.Ratio(t.runTimeError, t.runTime), RunTimeBias: tally.Ratio(t.runTimeBias, t.runTime),
	}
}

func (t *fitTally) resultIfAny() *Fit {
	if t.startError.Count == 0 {
		return nil
	}
	return new(t.result())
}
