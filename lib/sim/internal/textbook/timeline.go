package textbook

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
)

// timeline is what is free of several resources over time. Each step holds until the next, and the last for ever.
type timeline struct {
	width int     // The number of resources.
	times []int64 // Where each step begins.
	free  []int64 // A row of width for each step.
}

func newTimeline(capacity []int64) timeline {
	return timeline{width: len(capacity), times: []int64{math.MinInt64}, free: slices.Clone(capacity)}
}

func (t *timeline) row(step int) []int64 { return t.free[step*t.width : (step+1)*t.width] }

// stepAt returns the step in force at a time.
func (t *timeline) stepAt(at int64) int {
	step, found := slices.BinarySearch(t.times, at)
	if found {
		return step
	}
	return step - 1
}

// add gives amounts back over a stretch of time, or with a sign of -1 takes them. It forgets what lies before now.
func (t *timeline) add(now, from, to int64, amounts []int64, sign int64) {
	if past := t.stepAt(now); past > 0 {
		t.times, t.free = slices.Delete(t.times, 1, past+1), slices.Delete(t.free, 0, past*t.width)
	}
	if from >= to || to <= now {
		return
	}
	first := 0
	if from > now {
		first = t.split(from)
	}
	last := t.split(to)
	for step := first; step < last; step++ {
		row := t.row(step)
		for i, amount := range amounts {
			row[i] += sign * amount
		}
	}
	t.merge(last)
	t.merge(first)
}

func (t *timeline) split(at int64) int {
	step := t.stepAt(at)
	if t.times[step] == at {
		return step
	}
	t.times = slices.Insert(t.times, step+1, at)
	t.free = slices.Insert(t.free, (step+1)*t.width, t.row(step)...)
	return step + 1
}

func (t *timeline) merge(step int) {
	if step > 0 && slices.Equal(t.row(step), t.row(step-1)) {
		t.times, t.free = slices.Delete(t.times, step, step+1), slices.Delete(t.free, step*t.width, (step+1)*t.width)
	}
}

// least returns, in a buffer, what is free throughout a stretch of time.
func (t *timeline) least(from, to int64, buffer []int64) []int64 {
	step := t.stepAt(from)
	buffer = append(buffer[:0], t.row(step)...)
	for step++; step < len(t.times) && t.times[step] < to; step++ {
		for i, free := range t.row(step) {
			buffer[i] = min(buffer[i], free)
		}
	}
	return buffer
}

// end returns when a step is over.
func (t *timeline) end(step int) int64 {
	if step+1 == len(t.times) {
		return sim.Never
	}
	return t.times[step+1]
}
