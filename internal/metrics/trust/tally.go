// Package trust judges a replay by the record of what really happened.
package trust

import (
	"math"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Wait is one job's time in the queue, in the record and in a replay.
type Wait struct {
	ID              int64
	Real, Simulated Interval
}

// Interval is the time from when a job began to wait until it started.
type Interval struct{ From, To int64 }

// Length returns the interval's seconds.
func (i Interval) Length() int64 { return max(i.To-i.From, 0) }

// Pairing tells which jobs of a trace can be compared with the record.
type Pairing struct {
	pinnedUntil int64 // A warm start hands the simulation the starts up to here.
	stopped     bool
}

// PairingOf returns the pairing for a trace.
func PairingOf(header *trace.Header) Pairing {
	return Pairing{header.WarmStart().Or(math.MinInt64), header.IsStopped()}
}

// Standing is how a job's two outcomes relate.
type Standing int

// The standings.
const (
	Paired        Standing = iota
	Pinned                 // It started before a warm start, so it was not simulated.
	Unpaired               // One of the outcomes is not known.
	OnlyReal               // It ran in the record alone.
	OnlySimulated          // It ran in the simulation alone.
	Neither
)

// Standing returns that of a job.
func (p Pairing) Standing(job *trace.Job) Standing {
	record := job.Recorded()
	switch {
	case record == nil:
		return Unpaired
	case job.Submit <= p.pinnedUntil && record.Start.Or(record.End.Or(math.MaxInt64)) <= p.pinnedUntil:
		return Pinned
	case !job.Simulated, record.State == trace.Pending && job.Start.IsSet() && p.pinnedUntil > math.MinInt64:
		return Unpaired // A job that still waited when its history was read has no real start yet.
	case record.Start.IsSet() && job.Start.IsSet():
		return Paired
	case p.stopped && job.State == trace.Pending:
		return Unpaired
	case record.Start.IsSet():
		return OnlyReal
	case job.Start.IsSet():
		return OnlySimulated
	}
	return Neither
}

// wholeWait returns a paired job's waits from its submission.
func wholeWait(job *trace.Job) Wait {
	return Wait{job.ID, Interval{job.Submit, job.Observed.Start.Or(0)}, Interval{job.Submit, job.Start.Or(0)}}
}

// unexplainedWait leaves out what a begin time or an inferred dependency explains. Those come from the record,
// so they are no credit to the model.
func unexplainedWait(job *trace.Job) Wait {
	w := wholeWait(job)
	if given, inferred := job.InferredWait.Get(); inferred {
		w.Real.From += given
		w.Simulated.From = max(job.Eligible.Or(0), job.Submit)
	}
	w.Real.From = max(w.Real.From, job.Begin.Or(0))
	w.Simulated.From = max(w.Simulated.From, job.Begin.Or(0))
	return w
}

// Tally gathers the waits of a replay.
type Tally struct {
	pairing      Pairing
	all, heldOut sample
	lost         int64
	inferred     Inferred
	waited       float64 // By all paired jobs in the record.
}

// Inferred is the part of the real waiting that inferred holds and dependencies explain.
type Inferred struct {
	Jobs  int64   `json:"jobs"`
	Share float64 `json:"share_of_waiting"`
}

// NewTally returns an empty tally for a trace.
func NewTally(header *trace.Header) *Tally { return &Tally{pairing: PairingOf(header)} }

// Add counts a job.
func (t *Tally) Add(job *trace.Job) {
	if job.Observed == nil {
		return
	}
	switch t.pairing.Standing(job) {
	case OnlyReal:
		t.lost++
	case Paired:
		wait := unexplainedWait(job)
		t.all.add(wait)
		if job.HeldOut {
			t.heldOut.add(wait)
		}
		t.waited += float64(wholeWait(job).Real.Length())
		if given, inferred := job.InferredWait.Get(); inferred {
			t.inferred.Jobs++
			t.inferred.Share += float64(given)
		}
	}
}

// sample keeps waits, and thins them evenly once they are very many.
type sample struct {
	waits   []Wait
	count   int64
	halving int
}

const maxSampled = 1 << 19

func (s *sample) add(w Wait) {
	if s.count%(1<<s.halving) == 0 {
		s.waits = append(s.waits, w)
	}
	s.count++
	if len(s.waits) == maxSampled {
		for i := range maxSampled / 2 {
			s.waits[i] = s.waits[2*i]
		}
		s.waits = s.waits[:maxSampled/2]
		s.halving++
	}
}

func (s *sample) means() (recorded, simulated opt.Float) {
	var r, m float64
	for _, w := range s.waits {
		r += float64(w.Real.Length())
		m += float64(w.Simulated.Length())
	}
	return opt.OfFloat(r / float64(len(s.waits))), opt.OfFloat(m / float64(len(s.waits)))
}
