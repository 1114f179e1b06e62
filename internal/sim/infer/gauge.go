package infer

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// clockSlack is by how many seconds accounting may show a job's end after the start of its successor.
const clockSlack = 2

// held returns the time in which a run surely held what it was given. It is empty for a run
// that was suspended, since others then used its CPUs.
func held(outcome *trace.Outcome) (from, to int64) {
	from = outcome.Start.Or(0)
	switch end, ended := outcome.End.Get(); {
	case outcome.Suspended.Or(0) > 0 || outcome.State == trace.Suspended:
		return from, from
	case len(outcome.Resized) > 0:
		return from, max(from, outcome.Resized[0].Time-clockSlack)
	case ended:
		return from, max(from, end-clockSlack)
	}
	return from, sim.Never / 4
}

// evidenceOf returns the outcome that tells of the machine: the real one, or else an earlier simulation's.
func evidenceOf(job *trace.Job) *trace.Outcome {
	if job.Observed != nil {
		return job.Observed
	}
	return &job.Outcome
}

// timeline replays starts and ends in order, though jobs come in order of submission.
type timeline[T any] struct {
	changes sim.Agenda[change[T]] // At twice their time, and a start one later, so that ends come first.
}

type change[T any] struct {
	what   T
	starts bool
}

func (t *timeline[T]) add(from, to int64, what T) {
	t.changes.Add(2*from+1, change[T]{what, true})
	t.changes.Add(2*to, change[T]{what, false})
}

// play applies the changes before a moment. No job that is submitted then or later can add to them.
func (t *timeline[T]) play(moment int64, apply func(at int64, what T, starts bool)) {
	for t.changes.Len() > 0 && t.changes.Next()/2 < moment {
		at := t.changes.Next() / 2
		next := t.changes.Pop()
		apply(at, next.what, next.starts)
	}
}

// gauge is the use of one resource.
type gauge struct {
	largest     int64 // For one job.
	inUse, peak int64
	work        float64
	timeline    timeline[int64]
}

func (g *gauge) add(job *trace.Job, amount int64) {
	g.largest = max(g.largest, amount)
	g.work += float64(amount) * float64(job.Duration.Or(0))
	g.timeline.play(job.Submit, g.apply)
	if outcome := evidenceOf(job); outcome.Start.IsSet() {
		if from, to := held(outcome); from < to {
			g.timeline.add(from, to, amount)
		}
	}
}

func (g *gauge) apply(_, amount int64, starts bool) {
	if !starts {
		amount = -amount
	}
	g.inUse += amount
	g.peak = max(g.peak, g.inUse)
}

func (g *gauge) finish() { g.timeline.play(sim.Never, g.apply) }

func (g *gauge) most() int64 { return max(g.largest, g.peak) }
