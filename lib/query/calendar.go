package query

import (
	"time"

	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// calendarFields place a job's submission in the calendar.
func calendarFields(zone *time.Location) []derivedField {
	field := func(name string, kind schema.Kind, of func(time.Time) Value) derivedField {
		// Every time zone's offset is a multiple of 15 minutes, so the last result holds for the jobs of the same
		// quarter of an hour.
		quarter, last := int64(-1), Value{}
		return derivedField{name, kind, "submit", func(j *trace.Job, _ *trace.Outcome) Value {
			if now := j.Submit / (15 * units.Minute); now != quarter {
				quarter, last = now, of(time.Unix(j.Submit, 0).In(zone))
			}
			return last
		}}
	}
	return []derivedField{
		field("hour", schema.KindInt, func(t time.Time) Value { return integer(schema.KindInt, opt.Of(int64(t.Hour()))) }),
		field("weekday", schema.KindText, func(t time.Time) Value { return rankedText(calendar.Weekday(t), t.Format("Mon")) }),
		field("day", schema.KindText, func(t time.Time) Value { return text(calendar.Day.Name(t)) }),
		field("week", schema.KindText, func(t time.Time) Value { return text(calendar.Week.Name(t)) }),
		field("month", schema.KindText, func(t time.Time) Value { return text(calendar.Month.Name(t)) }),
	}
}
