package editor

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Estimates returns the change that makes time limits better or worse. "perfect" is the run time,
// "3x" is three times that, and a plain factor scales the unused part of the limit: 0.5 halves it.
// A job that ran into its limit keeps it, and no limit grows past its partition's.
func Estimates(quality string) (Change, error) {
	number, ofDuration := strings.CutSuffix(strings.Replace(quality, "perfect", "1x", 1), "x")
	factor, err := strconv.ParseFloat(number, 64)
	if err != nil || !(factor >= 0 && factor <= 1e6) || ofDuration && factor < 1 {
		return Change{}, fmt.Errorf("%.80q is not a quality of estimates; try perfect, 3x the run time, or 0.5 of the unused time", quality)
	}
	e := &estimates{factor: factor, ofDuration: ofDuration}
	return Change{
		description: "estimates " + quality,
		fields:      []string{"time_limit"},
		apply:       e.apply,
		prepare: func(s *subject) error {
			err := s.gatherMachine()
			e.partitions = s.Machine.Partitions
			return err
		},
	}, nil
}

type estimates struct {
	factor     float64
	ofDuration bool
	partitions []cluster.Partition
}

func (e *estimates) apply(record trace.Record, remarks *remark.Log) (bool, error) {
	job, isJob := record.(*trace.Job)
	if !isJob {
		return false, nil
	}
	duration, old := job.Duration.Or(0), job.Limit().Or(units.Unlimited)
	switch {
	case !job.Duration.IsSet() || job.DurationIs == trace.Guess || duration >= old:
		remarks.Count(1, "job", "time_limit left as it was, because the run time is unknown or reaches it")
		return false, nil
	case !job.Limit().IsSet() && !e.ofDuration:
		remarks.Count(1, "job", "left without a time_limit")
		return false, nil
	}
	limit := e.limit(job, duration, old)
	if allowed := e.longest(job); limit > allowed && limit > old {
		limit = max(allowed, old)
		remarks.Count(1, "job", "time_limit held to the partition's MaxTime")
	}
	job.TimeLimit = opt.Of(limit)
	if job.TimeMin.Or(0) > limit {
		job.TimeMin = job.TimeLimit
	}
	return limit != old, nil
}

func (e *estimates) limit(job *trace.Job, duration, old int64) int64 {
	wanted := float64(duration) + e.factor*float64(old-duration)
	if e.ofDuration {
		wanted = e.factor * float64(duration)
	}
	least := max(duration, 1)
	if job.DurationIs == trace.AtLeast { // With a limit that it reaches, a cancelled job would time out.
		least = duration + 1
	}
	return max(least, int64(math.Round(min(wanted, units.Unlimited-1))))
}

// longest is the highest limit that all of the job's partitions allow.
func (e *estimates) longest(job *trace.Job) int64 {
	allowed, asked := int64(units.Unlimited), strings.Split(job.Partition, ",")
	for i := range e.partitions {
		if p := &e.partitions[i]; slices.Contains(asked, p.Name) || job.Partition == "" && p.Default {
			allowed = min(allowed, p.MaxTime.Or(allowed))
		}
	}
	return allowed
}
