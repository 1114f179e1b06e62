package grid

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// delayClasses is how many equally likely values stand for a site's delays.
const delayClasses = 20

// queueHistory is the real waits at a site, and the cores that its jobs held.
type queueHistory struct {
	waits   []realWait
	changes []coreChange
}

type realWait struct{ ready, start, cores int64 }

type coreChange struct{ time, cores int64 }

func (q *queueHistory) add(job *trace.Job, observed *trace.Outcome) {
	start, cores := observed.Start.Or(0), job.RequestedCPUs()
	q.changes = append(q.changes, coreChange{start, cores})
	if end, ended := observed.End.Get(); ended {
		q.changes = append(q.changes, coreChange{end, -cores})
	}
	if !job.HeldOut {
		q.waits = append(q.waits, realWait{readySince(job.Submit, observed), start, cores})
	}
}

// readySince returns when a job's last attempt could have begun.
func readySince(submit int64, outcome *trace.Outcome) int64 {
	ready := max(submit, outcome.Eligible.Or(0))
	if n := len(outcome.Attempts); n > 0 {
		return max(ready, outcome.Attempts[n-1].End)
	}
	return ready
}

// delays returns the part of the waits that the trace's own jobs do not explain, as the means of equally large
// classes. The simulation adds the waits for a full site by itself.
func (q *queueHistory) delays(capacity int64) []int64 {
	slices.SortFunc(q.changes, func(a, b coreChange) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.cores, b.cores))
	})
	openings := map[int64][]int64{} // By the cores wanted.
	var delays []int64
	for _, w := range q.waits {
		if _, known := openings[w.cores]; !known {
			openings[w.cores] = q.openings(capacity - w.cores)
		}
		since := w.ready
		if n, _ := slices.BinarySearch(openings[w.cores], w.start+1); n > 0 {
			since = max(since, openings[w.cores][n-1])
		}
		// A job that started as soon as there was room does not show how long its delay was.
		if since == w.ready || since < w.start {
			delays = append(delays, max(w.start-since, 0))
		}
	}
	return classMeans(delays)
}

// openings returns the times at which the cores in use fell to the limit or below.
func (q *queueHistory) openings(limit int64) (times []int64) {
	var held int64
	for _, change := range q.changes {
		if held > limit && held+change.cores <= limit {
			times = append(times, change.time)
		}
		held += change.cores
	}
	return times
}

// classMeans is nil where all values are 0.
func classMeans(values []int64) []int64 {
	slices.Sort(values)
	if len(values) == 0 || values[len(values)-1] == 0 {
		return nil
	}
	// Cutting each value into as many shares as there are classes gives every class len(values) shares.
	classes := min(len(values), delayClasses)
	sums := make([]int64, classes)
	for share := range len(values) * classes {
		sums[share/len(values)] += values[share/classes]
	}
	for i := range sums {
		sums[i] /= int64(len(values))
	}
	if sums[0] == sums[classes-1] {
		return sums[:1]
	}
	return sums
}
