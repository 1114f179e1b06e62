package live

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Durations is a way to fill in the run times of jobs that have not ended.
type Durations string

// The ways.
const (
	Limit   Durations = "limit"   // The time limit.
	Elapsed Durations = "elapsed" // The time run so far; for a job that waits, its limit.
	Random  Durations = "random"  // Uniform from the time run so far to the limit.
	History Durations = "history" // Drawn from the same user's past jobs: see Snapshot.Learn.
)

// IsDrawn reports whether the run times depend on the seed.
func (d Durations) IsDrawn() bool { return d == Random || d == History }

const (
	historySpan = 14 * units.Day
	runsPerUser = 500 // The latest are kept.
	fewestRuns  = 3   // A draw among like jobs needs at least this many.
)

// pastRun is a job that ran to an end of its own.
type pastRun struct {
	name            string
	limit, duration int64
}

// past holds the runs of each user who has a job in the queue.
type past map[string][]pastRun

// Learn reads the past jobs that History draws from. With a nil trace it asks
// the snapshot's own source for the last 14 days.
func (s *Snapshot) Learn(ctx context.Context, from trace.Source) error {
	s.past = past{}
	for _, job := range s.cluster.Jobs {
		if job.IsActive() && job.User != "" {
			s.past[job.User] = nil
		}
	}
	asOf := s.cluster.Time.Or(0)
	sink := trace.JobSink(func(job *trace.Job) error {
		s.past.add(job, asOf)
		return nil
	})
	if from != nil {
		return trace.Copy(sink, from)
	}
	if len(s.past) == 0 {
		return nil
	}
	if err := s.source.history(ctx, slices.Sorted(maps.Keys(s.past)), max(0, asOf-historySpan), sink); err != nil {
		return fmt.Errorf("reading past jobs: %w; they can also be given with --history TRACE", err)
	}
	return nil
}

// importHistory gives a sink the jobs in sacct's output, by submission.
func importHistory(name string, content io.Reader, zone *time.Location, sink trace.Sink) error {
	var merger merge.Merger
	defer merger.Close()
	if err := new(sacctfile.Reader).ReadStream(content, name, zone, nil, &merger); err != nil {
		return err
	}
	return merger.Finish(sink)
}

func (p past) add(job *trace.Job, asOf int64) {
	runs, wanted := p[job.User]
	if !wanted || job.DurationIs == trace.Guess || !job.Duration.IsSet() || job.End.Or(0) > asOf {
		return
	}
	switch job.State {
	case trace.Pending, trace.Running, trace.Suspended, trace.NodeFail, trace.Preempted, trace.Requeued:
		return // Its time says nothing of how long the user's jobs take.
	}
	if len(runs) == runsPerUser {
		runs = runs[1:]
	}
	p[job.User] = append(runs, pastRun{job.Name, job.TimeLimit.Or(0), job.Duration.Or(0)})
}

// draw picks among the user's runs that are most like the job and would not have ended yet.
// A run under another limit stands for the same share of this one.
func (p past) draw(job *trace.Job, elapsed, limit int64, dice *rand.Rand) (duration int64, found bool) {
	var byLikeness [3][]int64
	for _, run := range p[job.User] {
		scaled, likeness := run.duration, 0
		switch {
		case run.limit > 0 && run.limit != limit:
			scaled = int64(float64(run.duration) / float64(run.limit) * float64(limit))
		case run.name == job.Name:
			likeness = 2
		default:
			likeness = 1
		}
		for ; likeness >= 0 && scaled > elapsed; likeness-- {
			byLikeness[likeness] = append(byLikeness[likeness], min(scaled, limit))
		}
	}
	for likeness, durations := range slices.Backward(byLikeness[:]) {
		if len(durations) >= fewestRuns || likeness == 0 && len(durations) > 0 {
			return durations[dice.IntN(len(durations))], true
		}
	}
	return 0, false
}

// guesser fills in run times for one trace.
type guesser struct {
	method     Durations
	dice       *rand.Rand
	past       past
	partitions map[string]opt.Int // Their MaxTime.
	remarks    *remark.Log
}

func (g *guesser) fill(job *trace.Job, elapsed int64) {
	limit, limited := cmp.Or(opt.Positive(job.TimeLimit.Or(0)), g.partitions[job.Partition]).Get()
	if !limited {
		limit = units.Year
		g.remarks.Count(1, "job", "no time limit; taken as a year, as Slurm's own plan does")
	}
	duration := limit
	job.DurationIs = trace.Guess
	switch {
	case elapsed >= limit, g.method == Elapsed && job.Start.IsSet():
		duration, job.DurationIs = elapsed, trace.AtLeast
	case g.method == History:
		var found bool
		if duration, found = g.past.draw(job, elapsed, limit, g.dice); found {
			break
		}
		g.remarks.Count(1, "job", "no past job of the same user to go by; run time drawn at random below the limit")
		fallthrough
	case g.method == Random:
		duration = elapsed + 1 + g.dice.Int64N(limit-elapsed)
	}
	job.Duration = opt.Of(duration)
}
