package trust

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Judgement is a verdict with the figures that it stands on.
type Judgement struct {
	Verdict trace.Verdict `json:"verdict"`
	HeldOut bool          `json:"held_out,omitempty"` // It stands on the jobs that a calibration held out.
	Repeats int           `json:"repeats"`
	Model   Errors        `json:"errors"`
	Guess   Errors        `json:"errors_of_guess"`
	// Noise is how far the repeats are from each other.
	Noise    *Errors  `json:"noise,omitempty"`
	Inferred Inferred `json:"inferred_holds,omitzero"`
}

// The errors up to which a replay is trusted.
const (
	maxMeanError  = 0.25
	maxP90Error   = 0.35
	maxQueueError = 0.5
	minNear       = 0.9
	maxLost       = 0.01
	maxInferred   = 0.5
)

// Judge gives the verdict on one replay, or on repeats of it. It returns nil where no job has a real start to compare.
// After a calibration it stands on the jobs held out, unless they flatter the replay by having been easy.
func Judge(repeats ...*Tally) *Judgement {
	all := judgeOn(repeats, func(t *Tally) *sample { return &t.all })
	if repeats[0].heldOut.count == 0 {
		return all
	}
	heldOut := judgeOn(repeats, func(t *Tally) *sample { return &t.heldOut })
	heldOut.HeldOut = true
	if slices.Index(grades, all.Verdict.Trust) < slices.Index(grades, heldOut.Verdict.Trust) {
		return all
	}
	return heldOut
}

// grades are the verdicts from the worst up.
var grades = []trace.Trust{trace.TrustNothing, trace.TrustTotals, trace.TrustStarts}

func judgeOn(repeats []*Tally, judged func(*Tally) *sample) *Judgement {
	first := repeats[0]
	j := &Judgement{Repeats: len(repeats), Inferred: first.inferred}
	j.Inferred.Share /= max(first.waited, 1)
	j.Verdict.Jobs = judged(first).count
	var errors, noise []Errors
	var lost, simulatedWait float64
	for i, repeat := range repeats {
		lost = max(lost, float64(repeat.lost)/float64(max(repeat.lost+repeat.all.count, 1)))
		waits := judged(repeat).waits
		if len(waits) == 0 {
			continue
		}
		errors = append(errors, ErrorsOf(waits))
		recorded, simulated := judged(repeat).means()
		j.Verdict.RealWait = recorded
		simulatedWait += simulated.Or(0)
		if i == 0 {
			j.Guess = ErrorsOf(Guess(waits))
		} else if pairs := between(judged(repeats[i-1]).waits, waits); len(pairs) > 0 {
			noise = append(noise, ErrorsOf(pairs))
		}
	}
	if len(errors) == 0 && lost == 0 {
		return nil
	}
	j.Model = average(errors, true)
	j.Verdict.SimulatedWait = opt.OfFloat(simulatedWait / float64(len(errors)))
	if len(noise) > 0 {
		j.Noise = new(average(noise, false))
	}
	j.Verdict.Trust, j.Verdict.Reason = j.grade(lost)
	return j
}

func (j *Judgement) grade(lost float64) (trace.Trust, string) {
	if lost > maxLost {
		return trace.TrustNothing, fmt.Sprintf("%.0f%% of the jobs that really ran never start", 100*lost)
	}
	noise := *cmp.Or(j.Noise, &Errors{})
	for _, total := range []struct {
		name                string
		error, limit, noise float64
	}{
		{"the mean wait", j.Model.Mean, maxMeanError, noise.Mean},
		{"the 90th percentile of waits", j.Model.P90, maxP90Error, noise.P90},
		{"the daily queue length", j.Model.Queue, maxQueueError, noise.Queue},
	} {
		// The record is itself one draw of a chaotic schedule, so noise excuses an error, up to twice the limit.
		switch {
		case math.Abs(total.error) <= max(total.limit, min(total.noise, 2*total.limit)):
		case j.Verdict.RealWait.Or(0) < shortWait: // The error is then no share of the real wait.
			return trace.TrustNothing, total.name + " is too far off"
		default:
			return trace.TrustNothing, fmt.Sprintf("%s is off by %.0f%%", total.name, 100*math.Abs(total.error))
		}
	}
	const slight = 0.1
	worseTotals := math.Abs(j.Model.Mean) > max(math.Abs(j.Guess.Mean), slight) && j.Model.Queue > max(j.Guess.Queue, slight)
	untested := j.Verdict.RealWait.Or(0) < noWait
	copied := fmt.Sprintf("%.0f%% of the waiting is copied from the record as inferred holds", 100*j.Inferred.Share)
	switch {
	case worseTotals && j.Model.Single > j.Guess.Single:
		return trace.TrustNothing, "guessing the median wait for every job does better"
	case j.Inferred.Share > maxInferred && untested:
		return trace.TrustNothing, copied + ", and the rest does not test the queue"
	case j.Model.Near < minNear:
		return trace.TrustTotals, fmt.Sprintf("only %.0f%% of the jobs that waited start near their real time", 100*j.Model.Near)
	case j.Inferred.Share > maxInferred:
		return trace.TrustTotals, copied
	case untested:
		return trace.TrustStarts, "hardly any job waited, so the record does not test the queue"
	}
	return trace.TrustStarts, ""
}

// Misfit sums up the errors in one number, by which runs are ranked.
func (j *Judgement) Misfit() float64 {
	e := j.Model
	return (math.Abs(e.Mean)+math.Abs(e.P90)+e.Queue)/3 + e.Single
}
