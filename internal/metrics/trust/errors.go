package trust

import (
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/units"
)

// Errors is how far simulated waits are from real ones.
type Errors struct {
	// Mean and P90 are the errors of those waits, as shares of the real ones. Above 0 the simulation is late.
	Mean float64 `json:"mean_wait"`
	P90  float64 `json:"p90_wait"`
	// Queue is the sum of the errors in each day's mean queue length, over the sum of the real lengths.
	Queue float64 `json:"daily_queue_length"`
	// Single is the mean of [JobError].
	Single float64 `json:"single_waits"`
	// Near is the share of the jobs that waited, on either side, whose waits agree.
	Near float64 `json:"near_starts"`
}

const (
	// noWait is a wait that only the scheduler's timers cause.
	noWait = 90
	// shortWait is the least that an error is measured against, so that seconds do not look like large shares.
	shortWait = 5 * units.Minute
	// waitOffset is added to both waits of a job before their ratio is taken, for the same reason.
	waitOffset = 10 * units.Minute
)

// JobError is the logarithm of the ratio of two waits, without its sign.
func JobError(recorded, simulated int64) float64 {
	return math.Abs(math.Log(float64(simulated+waitOffset) / float64(recorded+waitOffset)))
}

// ErrorsOf measures some waits, of which there must be one at least.
func ErrorsOf(waits []Wait) Errors {
	var (
		e                         Errors
		realSum, simulatedSum     float64
		waited, near              float64
		realWaits, simulatedWaits []int64
		queueErrors               = map[int64]int64{} // In job-seconds, by day.
	)
	for _, w := range waits {
		r, s := w.Real.Length(), w.Simulated.Length()
		realWaits = append(realWaits, r)
		simulatedWaits = append(simulatedWaits, s)
		realSum += float64(r)
		simulatedSum += float64(s)
		e.Single += JobError(r, s) / float64(len(waits))
		if max(r, s) > noWait {
			waited++
			if max(r-s, s-r) <= max(noWait, r/10) {
				near++
			}
		}
		spread(queueErrors, w.Real, -1)
		spread(queueErrors, w.Simulated, 1)
	}
	scale := max(realSum, float64(len(waits))*shortWait)
	e.Mean = (simulatedSum - realSum) / scale
	realP90 := percentile(realWaits, 90)
	e.P90 = float64(percentile(simulatedWaits, 90)-realP90) / float64(max(realP90, shortWait))
	for _, day := range slices.Sorted(maps.Keys(queueErrors)) {
		e.Queue += math.Abs(float64(queueErrors[day])) / scale
	}
	e.Near = 1
	if waited > 0 {
		e.Near = near / waited
	}
	return e
}

// spread adds an interval's seconds to the days that it covers.
func spread(days map[int64]int64, i Interval, sign int64) {
	const maxDays = 1000 // The rest of an absurd wait falls on the last of these.
	for n := 1; i.From < i.To; n++ {
		day := i.From / units.Day
		end := min((day+1)*units.Day, i.To)
		if n == maxDays {
			end = i.To
		}
		days[day] += sign * (end - i.From)
		i.From = end
	}
}

func percentile(waits []int64, percent int) int64 {
	slices.Sort(waits)
	return waits[(len(waits)-1)*percent/100]
}

// Guess returns the waits as the trivial guess has them: every job waits for the real median.
func Guess(waits []Wait) []Wait {
	lengths := make([]int64, len(waits))
	for i, w := range waits {
		lengths[i] = w.Real.Length()
	}
	median, guessed := percentile(lengths, 50), slices.Clone(waits)
	for i, w := range guessed {
		guessed[i].Simulated = Interval{w.Real.From, w.Real.From + median}
	}
	return guessed
}

// between pairs two replays of the same jobs, with the first in the record's place.
func between(first, second []Wait) (waits []Wait) {
	simulated := make(map[int64]Interval, len(first))
	for _, w := range first {
		simulated[w.ID] = w.Simulated
	}
	for _, w := range second {
		if other, inBoth := simulated[w.ID]; inBoth {
			waits = append(waits, Wait{w.ID, other, w.Simulated})
		}
	}
	return waits
}

// average returns the mean of errors. It keeps the signs only if asked.
func average(all []Errors, signed bool) (mean Errors) {
	for _, e := range all {
		if !signed {
			e.Mean, e.P90 = math.Abs(e.Mean), math.Abs(e.P90)
		}
		n := float64(len(all))
		mean = Errors{
			mean.Mean + e.Mean/n, mean.P90 + e.P90/n, mean.Queue + e.Queue/n, mean.Single + e.Single/n, mean.Near + e.Near/n,
		}
	}
	return mean
}
