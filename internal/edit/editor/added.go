package editor

import (
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxAddedJobs keeps a mistyped factor from filling TMPDIR.
const maxAddedJobs = 1_000_000_000

// Each kind of random draw has a stream of its own, apart from the others and from random() in expressions.
const (
	drawSample = 1<<32 + iota
	drawCopies
	drawDelay
	drawRunTime
)

// withoutPast returns a job as it was submitted, for a copy that never really ran.
func withoutPast(job trace.Job) *trace.Job {
	job.SetOutcome(trace.Outcome{})
	job.Observed, job.Simulated, job.ExpectedStart = nil, false, opt.Int{}
	return &job
}

// idStepAbove returns the power of ten by which the ids of each further copy of a job rise.
func idStepAbove(highest, copies int64) (int64, error) {
	step := math.Pow10(len(strconv.FormatInt(highest, 10)))
	if copies > 0 && float64(copies+1)*step > codec.MaxInteger {
		return 0, errors.New("the job ids are too large to give each added job its own")
	}
	return int64(step), nil
}

// followedBy yields a record and then the records that added makes, which are numbered from 1.
func followedBy(first trace.Record, count int64, added func(number int64) trace.Record) trace.Source {
	number := int64(-1)
	return sourceFunc(func() (trace.Record, error) {
		number++
		switch {
		case number == 0:
			return first, nil
		case number <= count:
			return added(number), nil
		}
		return nil, io.EOF
	})
}

// runTimeOf is how long a job runs once it has started.
func runTimeOf(job *trace.Job) int64 {
	return min(job.Duration.Or(job.TimeLimit.Or(0)), job.Limit().Or(units.Unlimited))
}

// cpuSecondsOf is the work that a job brings. One that was cancelled while it waited brings none.
func cpuSecondsOf(job *trace.Job) float64 {
	if job.Cancel.IsSet() && job.DurationIs == trace.Guess {
		return 0
	}
	return float64(job.CPUs()) * float64(runTimeOf(job))
}

// surveyPicked is survey, and also tells whether the picker picks each job.
func (s *subject) surveyPicked(picker *picker, look func(job *trace.Job, picked bool)) error {
	var failure error
	err := s.survey(func(job *trace.Job) {
		picked, err := picker.picks(job)
		if failure == nil {
			failure = err
		}
		look(job, picked)
	})
	return errors.Join(failure, err)
}
