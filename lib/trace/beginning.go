package trace

// Beginning returns the time from which a moment such as +2d counts: the start of the window
// that was imported, else the time of a snapshot, else the first submission.
func (h *Header) Beginning(firstSubmit int64) int64 {
	if h.Simulation != nil && h.Simulation.Stopped { // AsOf is then where the run ended.
		return h.From.Or(firstSubmit)
	}
	return h.From.Or(h.AsOf.Or(firstSubmit))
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
