package drain

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	maxPeriods = 100_000
	maxSteps   = 512 // Of the timeline, whose steps double in length to stay within it.
)

// history spreads the totals over time.
type history struct {
	named    []Period
	every    calendar.Unit
	zone     *time.Location
	calendar []Period
	remarks  *remark.Log

	start, step int64
	steps       [maxSteps]Totals
}

func newHistory(options *Options, first, start int64) *history {
	h := &history{every: options.Every, zone: cmp.Or(options.Zone, time.Local), remarks: options.Remarks, start: start, step: 1}
	for _, period := range options.Periods {
		span := resolve(period.From, period.To, first)
		h.named = append(h.named, Period{Name: period.Name, From: span.from, To: span.to})
	}
	return h
}

func resolve(from, to units.Moment, first int64) interval {
	return interval{from.From(first).Or(first), to.From(first).Or(math.MaxInt64)}
}

// add books a level that held for a while, which follows on the last.
func (h *history) add(span interval, level *Totals) error {
	if span.length() == 0 {
		return nil
	}
	for i := range h.named {
		p := &h.named[i]
		p.add(level, span.clip(interval{p.From, p.To}).length())
	}
	h.addToSteps(span, level)
	for at := span.from; h.every != "" && at < span.to; {
		if n := len(h.calendar); n == 0 || h.calendar[n-1].To <= at {
			if n == maxPeriods {
				return fmt.Errorf("the trace has more than the limit of %d periods of one %s", maxPeriods, h.every)
			}
			moment := time.Unix(at, 0).In(h.zone)
			_, end := h.every.Bounds(moment)
			h.calendar = append(h.calendar, Period{Name: h.every.Name(moment), From: at, To: end})
		}
		p := &h.calendar[len(h.calendar)-1]
		p.add(level, min(p.To, span.to)-at)
		at = p.To
	}
	return nil
}

func (h *history) addToSteps(span interval, level *Totals) {
	for ; span.to-h.start > maxSteps*h.step; h.step *= 2 {
		var joined [maxSteps]Totals
		for i := range h.steps {
			joined[i/2].add(&h.steps[i], 1)
		}
		h.steps = joined
	}
	for i := (span.from - h.start) / h.step; h.start+i*h.step < span.to; i++ {
		h.steps[i].add(level, span.clip(interval{h.start + i*h.step, h.start + (i+1)*h.step}).length())
	}
}

func (h *history) fill(r *Result) {
	finish := func(periods []Period) []Period {
		for i := range periods {
			p := &periods[i]
			span := interval{p.From, p.To}.clip(interval{r.From, r.To})
			p.From, p.To = span.from, span.to
			p.finish(r.Nodes * span.length())
			if span.length() == 0 {
				h.remarks.Sayf("nothing was measured in the period %q", p.Name)
			}
		}
		return append([]Period{}, periods...)
	}
	r.Periods, r.Calendar = finish(h.named), finish(h.calendar)
	line := Timeline{Start: h.start, Step: h.step}
	for _, step := range h.steps[:ceil.Div(r.To-r.From, h.step)] {
		line.DrainShare = append(line.DrainShare, tally.Ratio(step.Drain, step.Schedulable))
		line.AllocatedShare = append(line.AllocatedShare, tally.Ratio(step.Allocated, step.Schedulable))
	}
	r.Timeline = line
}
