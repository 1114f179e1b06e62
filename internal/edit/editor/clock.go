package editor

import (
	"fmt"
	"math"
	"strconv"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// mapTimes is trace.MapTimes, and also moves a record of an unknown type, so that it keeps its place.
func mapTimes(record trace.Record, change func(int64) int64) {
	unknown, isUnknown := record.(*trace.Unknown)
	if !isUnknown {
		trace.MapTimes(record, change)
		return
	}
	spelling, _ := unknown.Extra.Get("time")
	if at, err := strconv.ParseFloat(spelling, 64); err == nil {
		whole, _ := trace.TimeOf(record)
		unknown.Extra = unknown.Extra.With("time", strconv.FormatFloat(at+float64(change(whole)-whole), 'f', -1, 64))
	}
}

func later(by int64) func(int64) int64 { return func(at int64) int64 { return at + by } }

// Shift moves every time in the trace by some seconds. Its outcomes stay true to each other.
func Shift(seconds int64) Operation {
	return Operation{apply: func(s *subject) error { return s.shift(seconds) }}
}

// ShiftTo shifts the trace so that it begins at a moment.
func ShiftTo(moment int64) Operation {
	return Operation{apply: func(s *subject) error {
		beginning, err := s.beginning()
		if err != nil {
			return err
		}
		return s.shift(moment - beginning)
	}}
}

func (s *subject) shift(seconds int64) error {
	earliest := int64(0)
	move := func(at int64) int64 {
		earliest = min(earliest, at+seconds)
		return at + seconds
	}
	mapTimes(&s.Header, move)
	visit := func(record trace.Record) (bool, error) {
		mapTimes(record, move)
		if earliest < 0 {
			return false, blame(record,
				fmt.Errorf("the shift puts a time %d s before 1970, where a trace's clock begins", -earliest))
		}
		return true, nil
	}
	return s.each(visit)
}

// Compress makes jobs arrive factor times as fast, which multiplies the load. Each job keeps its
// run time, and its own times keep their distance from its submission. Outages and reservations
// shrink with the clock. What lies before the trace's beginning stays where it is.
func Compress(factor float64) Operation {
	return Operation{apply: func(s *subject) error {
		origin, err := s.beginning()
		origin = max(origin, s.Header.AsOf.Or(0))
		scale := func(at int64) int64 {
			if at <= origin {
				return at
			}
			return origin + int64(math.Ceil(float64(at-origin)/factor))
		}
		s.Header.Change(fmt.Sprintf("compress time by %g", factor))
		mapTimes(&s.Header, scale)
		s.eachInTimeline(func(record trace.Record) (bool, error) {
			if job, isJob := record.(*trace.Job); isJob {
				mapTimes(job, later(scale(job.Submit)-job.Submit))
			} else {
				mapTimes(record, scale)
			}
			return true, nil
		})
		return err
	}}
}
