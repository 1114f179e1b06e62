package trace

// SlowdownBound is the least run time, in seconds, that bounded slowdown divides by.
const SlowdownBound = 10

// Timing is how long a job waited and ran. No span is negative, even where the clocks of a record disagree.
type Timing struct {
	Started, Ended     bool
	Wait, EligibleWait int64 // From submission, and from eligibility, to the last start.
	Run, Turnaround    int64 // Known once it has ended. The run leaves out time spent suspended.
}

// Timing measures one of the job's outcomes: its own, or the observed one.
func (j *Job) Timing(o *Outcome) Timing {
	start, started := o.Start.Get()
	if !started {
		return Timing{}
	}
	eligible := max(o.Eligible.Or(j.Begin.Or(0)), j.Submit)
	t := Timing{Started: true, Ended: o.End.IsSet(), Wait: max(start-j.Submit, 0), EligibleWait: max(start-eligible, 0)}
	if t.Ended {
		elapsed := max(o.End.Or(0)-start, 0)
		t.Run, t.Turnaround = max(elapsed-o.Suspended.Or(0), 0), t.Wait+elapsed
	}
	return t
}

// Slowdown returns the turnaround over the run time, which is taken as no less than the bound. It is at least 1.
func (t Timing) Slowdown(bound int64) float64 {
	return max(1, float64(t.Turnaround)/float64(max(t.Run, bound)))
}
