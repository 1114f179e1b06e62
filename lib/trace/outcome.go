package trace

import "slices"

// InProgress reports whether a job in this state has started and not ended.
func (s State) InProgress() bool { return s == Running || s == Suspended }

// IsActive reports whether a job in this state is still in the queue or in progress.
func (s State) IsActive() bool { return s == Pending || s.InProgress() }

// LastAttempt returns the run of an outcome that has a start, in the form of its earlier attempts.
// If it has not ended, it ends at openEnd.
func (o *Outcome) LastAttempt(openEnd int64) Attempt {
	return Attempt{
		Start:       o.Start.Or(0),
		End:         o.End.Or(openEnd),
		State:       o.State,
		Nodelist:    o.Nodelist,
		Suspended:   o.Suspended,
		Alloc:       o.Alloc,
		Resized:     o.Resized,
		GridOutcome: o.GridOutcome,
	}
}

// Runs returns all of an outcome's attempts, with the last one if it has started.
func (o *Outcome) Runs(openEnd int64) []Attempt {
	if !o.Start.IsSet() {
		return o.Attempts
	}
	return append(slices.Clip(o.Attempts), o.LastAttempt(openEnd))
}
