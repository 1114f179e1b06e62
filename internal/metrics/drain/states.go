package drain

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var activities = [...]trace.Activity{
	trace.ActivityDown, trace.ActivityIdle, trace.ActivityBusy,
	trace.ActivityRunning, trace.ActivityDrained, trace.ActivityDraining,
}

// cell is the index of an accumulator. Each activity has four: with and without reservations, and with and without
// jobs.
type cell int

const (
	jobsBit     cell = 1
	reservedBit cell = 2
	errorCell        = cell(4 * len(activities))
	unwatched        = errorCell + 1 // Not accumulated.
)

// cellOf takes an activity that it does not know for an error.
func cellOf(s *trace.NodeState) cell {
	place := slices.Index(activities[:], s.State)
	switch {
	case s.State == trace.ActivityUnwatched:
		return unwatched
	case place < 0:
		return errorCell
	}
	c := cell(4 * place)
	if s.Reservations != "" {
		c |= reservedBit
	}
	if s.Jobs != "" {
		c |= jobsBit
	}
	return c
}

func (c cell) state() State {
	if c == errorCell {
		return State{State: trace.ActivityError}
	}
	return State{State: activities[c/4], Reserved: c&reservedBit != 0, HasJobs: c&jobsBit != 0}
}

// IsDrain reports whether this is the accumulator of drain.
func (s State) IsDrain() bool { return s.State == trace.ActivityIdle && s.Reserved && !s.HasJobs }

// worth is what one node-second in each cell adds to the totals.
var worth = func() (all [unwatched + 1]Totals) {
	for c := range unwatched {
		t, s := &all[c], c.state()
		t.Basis = 1
		switch {
		case c == errorCell:
			t.Error = 1
		case s.State == trace.ActivityDown, s.State == trace.ActivityDrained:
		case s.IsDrain():
			t.Schedulable, t.Drain = 1, 1
		case s.State == trace.ActivityIdle && !s.HasJobs:
			t.Schedulable = 1
		default:
			t.Schedulable, t.Allocated = 1, 1
		}
	}
	return all
}()

func (t *Totals) add(more *Totals, times int64) {
	t.Drain += more.Drain * times
	t.Allocated += more.Allocated * times
	t.Schedulable += more.Schedulable * times
	t.Error += more.Error * times
	t.Basis += more.Basis * times
}

func (t *Totals) finish(expected int64) {
	t.Expected, t.BasisShare = expected, tally.Ratio(t.Basis, expected)
	t.DrainShare, t.AllocatedShare = tally.Ratio(t.Drain, t.Schedulable), tally.Ratio(t.Allocated, t.Schedulable)
}

// accumulators are node-seconds by cell.
type accumulators [unwatched + 1]int64

func (a *accumulators) result(expected int64) (totals Totals, states []State) {
	for c := range unwatched {
		state := c.state()
		state.NodeSeconds = a[c]
		states = append(states, state)
		totals.add(&worth[c], a[c])
	}
	totals.finish(expected)
	return totals, states
}
