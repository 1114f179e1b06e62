package editor

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Insert adds one job in its place in time. Until the changes say otherwise it has a fresh id,
// is submitted at the warm start or else with the last job, and runs for its whole time limit.
func Insert(list ...Change) Operation {
	return Operation{apply: func(s *subject) error {
		job := &trace.Job{ID: 1}
		err := s.survey(func(other *trace.Job) {
			job.ID, job.Submit = max(job.ID, highestNumber(other)+1), max(job.Submit, other.Submit)
		})
		if err == nil {
			job.Submit = s.Header.AsOf.Or(job.Submit)
			err = fillIn(job, list, s)
		}
		if err != nil {
			return err
		}
		s.Header.Change("insert " + strings.TrimPrefix(strings.ReplaceAll(changes(list).describe(), ", set ", " "), "set "))
		s.add(job)
		s.remarks.Sayf("inserted job %d, submitted at %s", job.ID, units.FormatTime(job.Submit, time.Local))
		return nil
	}}
}

func fillIn(job *trace.Job, list changes, s *subject) error {
	if err := list.prepare(s); err != nil {
		return err
	}
	if _, err := list.apply(job, s.remarks); err != nil {
		return err
	}
	switch {
	case job.Duration.IsSet():
	case job.Limit().IsSet():
		job.Duration, job.DurationIs = job.TimeLimit, trace.Guess
	default:
		return errors.New("the new job needs a duration or a time_limit, as in time_limit=2h")
	}
	return nil
}

// Duplicate keeps each selected job and adds a changed copy after it. The copy has no outcome,
// belongs to no array or heterogeneous job, and has a fresh id unless the changes give one.
func Duplicate(selection Selection, list ...Change) Operation {
	d := &duplication{picker: selection.picker(), changes: list}
	return Operation{apply: d.apply, report: func(remarks *remark.Log) {
		d.picker.report(remarks, "copied", d.picker.picked)
		d.changes.report(remarks)
	}}
}

type duplication struct {
	picker   *picker
	changes  changes
	highest  int64
	timeouts timeouts
}

func (d *duplication) apply(s *subject) error {
	d.highest, d.timeouts = 0, timeouts{}
	if err := s.survey(func(job *trace.Job) { d.highest = max(d.highest, highestNumber(job)) }); err != nil {
		return err
	}
	if err := d.changes.prepare(s); err != nil {
		return err
	}
	d.picker.begin(s, strings.TrimSuffix("copy and "+d.changes.describe(), " and "))
	s.Header.Sorted = s.Header.Sorted && !d.changes.touch("submit")
	s.expand(func(original trace.Record) trace.Source {
		given := 0
		return sourceFunc(func() (trace.Record, error) {
			given++
			switch given {
			case 1:
				return original, nil
			case 2:
				return d.copyOf(original, s.remarks)
			}
			return nil, io.EOF
		})
	})
	return d.changes.finish(s, &d.timeouts)
}

// copyOf returns io.EOF for a record that is not selected.
func (d *duplication) copyOf(original trace.Record, remarks *remark.Log) (trace.Record, error) {
	picked, err := d.picker.picks(original)
	if err != nil {
		return nil, err
	}
	job, isJob := original.(*trace.Job)
	if !picked || !isJob {
		return nil, io.EOF
	}
	twin := withoutPast(*job)
	twin.SourceID = opt.Int{}
	twin.ArrayID = opt.Int{}
	twin.ArrayTask = opt.Int{}
	twin.ArrayLimit = opt.Int{}
	twin.HetID, twin.HetOffset = opt.Int{}, opt.Int{}
	_, err = d.changes.apply(twin, remarks)
	if twin.ID == job.ID {
		d.highest++
		twin.ID = d.highest
	}
	d.timeouts.note(twin, job.Limit(), job.Duration)
	return twin, err
}
