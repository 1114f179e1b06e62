package editor

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxPieces is the longest chain that one job may become.
const maxPieces = 10_000

// Split gives the selected jobs a time limit of at most limit. A job that runs for longer becomes a
// chain of pieces that are submitted together, each of which waits for the one before. Every piece
// but the first spends overhead on reading its checkpoint. The first piece keeps the job's id, and
// jobs that waited for the job's end wait for the last piece.
func Split(selection Selection, limit, overhead int64) Operation {
	picker := selection.picker()
	return Operation{apply: func(s *subject) error {
		picker.begin(s, "split at "+units.FormatSpan(limit))
		c := &chains{
			limit: limit, overhead: overhead, remarks: s.remarks, pieces: map[int64]int64{}, arrays: map[int64]*splitArray{},
		}
		if err := c.survey(s, picker); err != nil {
			return err
		}
		s.expand(c.split)
		return nil
	}}
}

type chains struct {
	limit, overhead int64
	idStep          int64
	pieces          map[int64]int64       // By id, for each job whose limit is lowered: 1 if it fits the new one.
	arrays          map[int64]*splitArray // By array id.
	inArray         trace.IDSet           // The ids that name an array.
	remarks         *remark.Log
}

// splitArray is an array of which some tasks are split.
type splitArray struct {
	pieces  map[int64]int64 // By task.
	longest int64
}

func (c *chains) noteTask(array, task, pieces int64) {
	if c.arrays[array] == nil {
		c.arrays[array] = &splitArray{pieces: map[int64]int64{}}
	}
	split := c.arrays[array]
	split.pieces[task] = pieces
	split.longest = max(split.longest, pieces)
}

func (c *chains) survey(s *subject, picker *picker) error {
	var highest, longest, split, added int64
	err := s.surveyPicked(picker, func(job *trace.Job, picked bool) {
		highest = max(highest, highestNumber(job))
		if array, isTask := job.ArrayID.Get(); isTask {
			c.inArray.Add(array)
		}
		if !picked || job.Limit().Or(units.Unlimited) <= c.limit || startedBefore(job, s.Header.AsOf) {
			return
		}
		pieces := c.count(runTimeOf(job))
		if pieces > 1 && (job.HetID.IsSet() || len(job.Resizes) > 0) {
			s.remarks.Count(1, "job", "not split, being heterogeneous or resized")
			return
		}
		c.pieces[job.ID] = pieces
		if pieces == 1 {
			return
		}
		split++
		added += pieces - 1
		longest = max(longest, pieces)
		if array, isTask := job.ArrayID.Get(); isTask {
			c.noteTask(array, job.ArrayTask.Or(0), pieces)
		}
	})
	switch {
	case err != nil:
		return err
	case longest > maxPieces || added > maxAddedJobs:
		return fmt.Errorf("splitting at %s makes a chain of %d jobs, which is past the limit of %d",
			units.FormatSpan(c.limit), longest, maxPieces)
	case len(c.pieces) == 0:
		s.remarks.Sayf("warning: split no job: none that is picked has a time limit above %s", units.FormatSpan(c.limit))
	default:
		s.remarks.Sayf("split %s into %d, and lowered the time limit of %d that fit the new one",
			remark.Plural(split, "job"), split+added, int64(len(c.pieces))-split)
	}
	c.idStep, err = idStepAbove(highest, longest-1)
	return err
}

// startedBefore reports whether a job had started, or left the queue, by a warm start.
func startedBefore(job *trace.Job, asOf opt.Int) bool {
	return asOf.IsSet() && job.Start.Or(job.End.Or(units.MaxTime)) < asOf.Or(0)
}

// count returns the pieces that a run time needs.
func (c *chains) count(runTime int64) int64 {
	progress := c.limit - c.overhead
	return 1 + ceil.Div(max(runTime-c.limit, 0), progress)
}

func (c *chains) split(record trace.Record) trace.Source {
	switch typed := record.(type) {
	case *trace.JobUpdate:
		if c.pieces[typed.Job] > 0 && typed.TimeLimit.Or(0) > c.limit {
			typed.TimeLimit = opt.Of(c.limit)
		}
	case *trace.Job:
		c.retarget(typed)
		if c.pieces[typed.ID] > 0 {
			whole := *typed
			c.cut(typed, &whole, 0)
			return followedBy(typed, c.pieces[whole.ID]-1, func(number int64) trace.Record {
				return c.laterPiece(&whole, number)
			})
		}
	}
	return followedBy(record, 0, nil)
}

// cut gives a piece its share of the whole job's time. Only the last piece ends as the job did.
func (c *chains) cut(piece, whole *trace.Job, number int64) {
	done := number * (c.limit - c.overhead)
	piece.TimeLimit = opt.Of(min(c.limit, whole.Limit().Or(units.Unlimited)-done))
	if c.pieces[whole.ID] > 1 || piece.TimeMin.Or(0) > c.limit {
		piece.TimeMin = opt.Int{} // A piece that backfill shortened would break the chain.
	}
	if number == c.pieces[whole.ID]-1 {
		piece.Duration = opt.Of(whole.Duration.Or(runTimeOf(whole)) - done)
		return
	}
	piece.Duration, piece.ExitCode, piece.EndsAs = opt.Of(c.limit), opt.Int{}, ""
	if piece.DurationIs == trace.AtLeast {
		piece.DurationIs = ""
	}
}

// laterPiece makes a piece that follows the first. The nth pieces of an array's tasks form an array of their own.
func (c *chains) laterPiece(whole *trace.Job, number int64) *trace.Job {
	piece := withoutPast(*whole)
	c.cut(piece, whole, number)
	piece.ID, piece.SourceID, piece.AddedBy = whole.ID+number*c.idStep, opt.Of(whole.ID), trace.AddedBySplit
	piece.Held = false
	previous := depend.Condition{Kind: depend.AfterOK, Target: piece.ID - c.idStep}
	if array, isTask := whole.ArrayID.Get(); isTask {
		piece.ArrayID = opt.Of(array + number*c.idStep)
		previous.Target, previous.Task = array+(number-1)*c.idStep, whole.ArrayTask
	}
	piece.Dependency = depend.Spec{Conditions: []depend.Condition{previous}}.String()
	return piece
}

// retarget makes a job that waits for another's end wait for the last of its pieces.
func (c *chains) retarget(job *trace.Job) {
	dependency, err := depend.Parse(job.Dependency)
	if err != nil { // The simulator reports it.
		return
	}
	var conditions []depend.Condition
	for _, condition := range dependency.Conditions {
		conditions = append(conditions, c.onLastPieces(condition, job, dependency.Any)...)
	}
	if !slices.Equal(conditions, dependency.Conditions) {
		dependency.Conditions = conditions
		job.Dependency = dependency.String()
	}
}

// onLastPieces returns the conditions that take the place of one on a job that may have been split.
func (c *chains) onLastPieces(condition depend.Condition, job *trace.Job, anyIsEnough bool) []depend.Condition {
	toLast := func(pieces int64) int64 { return max(pieces-1, 0) * c.idStep }
	array := c.arrays[condition.Target]
	switch {
	case condition.Kind == depend.Singleton || condition.Kind == depend.After:
	case !c.inArray.Has(condition.Target):
		condition.Target += toLast(c.pieces[condition.Target])
	case array == nil:
	case condition.Task.IsSet() || condition.Kind == depend.AfterCorr && job.ArrayTask.IsSet():
		condition.Target += toLast(array.pieces[condition.Task.Or(job.ArrayTask.Or(0))])
	case anyIsEnough || condition.Kind == depend.AfterNotOK:
		c.remarks.Count(1, "job", "left to depend on the first pieces of an array, which is all that Slurm can spell")
	default:
		var all []depend.Condition
		for offset := int64(0); offset <= toLast(array.longest); offset += c.idStep {
			all = append(all, depend.Condition{Kind: condition.Kind, Target: condition.Target + offset})
		}
		return all
	}
	return []depend.Condition{condition}
}
