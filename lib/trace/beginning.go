package trace

import "github.com/jobtrace/jobtrace/lib/opt"

// IsStopped reports whether the trace is of a simulation that was ended early.
func (h *Header) IsStopped() bool { return h.Simulation != nil && h.Simulation.Stopped }

// StoppedAt returns when the simulation was ended early, if it was.
func (h *Header) StoppedAt() opt.Int {
	if h.IsStopped() {
		return h.AsOf
	}
	return opt.Int{}
}

// WarmStart returns the moment up to which a simulation is handed the real outcomes, if there is one.
func (h *Header) WarmStart() opt.Int {
	if h.IsStopped() { // AsOf is then where the run ended.
		return h.From
	}
	return h.AsOf
}

// Beginning returns the time from which a moment such as +2d counts: the start of the window
// that was imported, else the time of a snapshot, else the first submission.
func (h *Header) Beginning(firstSubmit int64) int64 {
	return h.From.Or(h.WarmStart().Or(firstSubmit))
}

// Beginning is [Header.Beginning] for a sorted trace whose timeline has not been read.
func (t *Trace) Beginning() (int64, error) {
	if job, isJob := t.first.(*Job); isJob {
		return t.Header.Beginning(job.Submit), nil
	}
	firstSubmit, found := int64(0), false
	err := t.Preview(func(record Record) error {
		if job, isJob := record.(*Job); isJob && !found {
			firstSubmit, found = job.Submit, true
		}
		return nil
	})
	return t.Header.Beginning(firstSubmit), err
}
