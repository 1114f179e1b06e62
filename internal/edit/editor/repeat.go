package editor

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Repeat plays the workload a number of times in all, with its outages and reservations, each
// round a period after the one before. A period of 0 is the trace's window, or else the span of
// its submissions. The copies have new ids and no outcomes. What precedes a warm start is not repeated.
func Repeat(times, period int64) Operation {
	return Operation{apply: func(s *subject) error {
		r := &repetition{times: times, period: period, first: math.MaxInt64, from: s.Header.AsOf.Or(0), once: map[string]bool{}}
		if err := s.lookAhead(r.measure); err != nil {
			return err
		}
		if err := r.plan(&s.Header); err != nil {
			return err
		}
		s.Header.Change(fmt.Sprintf("repeat %d times, every %s", times, units.FormatSpan(r.period)))
		s.remarks.Sayf("played %s %d times, every %s", remark.Plural(r.jobs, "job"), times, units.FormatSpan(r.period))
		if end, bounded := s.Header.To.Get(); bounded {
			s.Header.To = opt.Of(end + (times-1)*r.period)
		}
		s.expand(r.rounds)
		s.Header.Sorted = false
		return s.sort()
	}}
}

type repetition struct {
	times, period     int64
	from              int64 // Earlier records are not repeated.
	jobs, first, last int64
	highest, idStep   int64
	once              map[string]bool // Whether each reservation is left unrepeated.
}

func (r *repetition) measure(record trace.Record) bool {
	switch typed := record.(type) {
	case *trace.Job:
		r.highest = max(r.highest, highestNumber(typed))
		if r.repeats(typed) {
			r.jobs++
			r.first, r.last = min(r.first, typed.Submit), max(r.last, typed.Submit)
		}
	case *trace.Reservation:
		r.once[typed.Name] = r.once[typed.Name] || typed.Start < r.from || recurs(typed)
	}
	return true
}

func recurs(reservation *trace.Reservation) bool {
	recurring := []string{"hourly", "daily", "weekday", "weekend", "weekly", "time_float"}
	return slices.ContainsFunc(recurring, cluster.SplitWords(reservation.Flags).Has)
}

func (r *repetition) plan(header *trace.Header) error {
	switch {
	case r.period > 0:
	case header.From.IsSet() && header.To.IsSet():
		r.period = max(header.To.Or(0)-header.From.Or(0), 1)
	case r.jobs > 0 && r.last > r.first: // One mean gap parts the rounds.
		r.period = r.last - r.first + max((r.last-r.first)/(r.jobs-1), 1)
	case r.jobs > 0:
		return errors.New("all jobs are submitted at once, so repeating them needs a period")
	}
	switch times := float64(r.times); {
	case times*float64(max(r.jobs, 1)) > maxAddedJobs:
		return fmt.Errorf("repeating %s %d times is past the limit of a billion jobs", remark.Plural(r.jobs, "job"), r.times)
	case float64(r.last)+times*float64(r.period) > units.MaxTime:
		return errors.New("the last round would lie after the year 9999")
	}
	var err error
	r.idStep, err = idStepAbove(r.highest, r.times-1)
	return err
}

func (r *repetition) repeats(record trace.Record) bool {
	switch typed := record.(type) {
	case *trace.Reservation:
		return !r.once[typed.Name]
	case *trace.Job, *trace.JobUpdate, *trace.NodeEvent, *trace.SiteEvent:
		return typed.(trace.Event).At() >= r.from
	}
	return false
}

func (r *repetition) rounds(original trace.Record) trace.Source {
	if !r.repeats(original) {
		return followedBy(original, 0, nil)
	}
	return followedBy(original, r.times-1, func(round int64) trace.Record { return r.copyOf(original, round) })
}

func (r *repetition) copyOf(original trace.Record, round int64) trace.Record {
	rename := func(name string) string {
		if once, known := r.once[name]; once || !known {
			return name
		}
		return fmt.Sprintf("%s_round%d", name, round+1)
	}
	record := trace.Clone(original)
	switch typed := record.(type) {
	case *trace.Job:
		*typed = *withoutPast(*typed)
		typed.Reservation = mapList(typed.Reservation, rename)
		renumbering{later(round * r.idStep)}.rewrite(typed)
	case *trace.JobUpdate:
		typed.Job += round * r.idStep
	case *trace.Reservation:
		typed.Name = rename(typed.Name)
	}
	mapTimes(record, later(round*r.period))
	return record
}
