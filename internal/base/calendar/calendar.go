// Package calendar divides time into the hours, days, weeks and months of a zone.
package calendar

import (
	"fmt"
	"time"
)

// Unit is a kind of period.
type Unit string

// The units. Weeks are ISO's, which begin on Monday.
const (
	Hour  Unit = "hour"
	Day   Unit = "day"
	Week  Unit = "week"
	Month Unit = "month"
)

// Weekday returns the day's place in its week, from 0 for Monday.
func Weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// Name names the period that holds a time, as in 2025-03-03 08:00, 2025-03-03, 2025-W10 or 2025-03.
func (u Unit) Name(t time.Time) string {
	switch u {
	case Hour:
		return t.Format("2006-01-02 15:00")
	case Week:
		year, week := t.ISOWeek()
		return fmt.Sprintf("%d-W%02d", year, week)
	case Month:
		return t.Format("2006-01")
	}
	return t.Format(time.DateOnly)
}

// Bounds returns the first second of the period that holds a time, and the first second of the next.
func (u Unit) Bounds(t time.Time) (from, to int64) {
	year, month, day := t.Date()
	zone := t.Location()
	switch u {
	case Hour:
		from = t.Unix() - int64(60*t.Minute()+t.Second())
		return from, from + 3600
	case Week:
		monday := day - Weekday(t)
		return midnight(year, month, monday, zone), midnight(year, month, monday+7, zone)
	case Month:
		return midnight(year, month, 1, zone), midnight(year, month+1, 1, zone)
	}
	return midnight(year, month, day, zone), midnight(year, month, day+1, zone)
}

// midnight returns a day's first second, also where summer time skips its first hour.
func midnight(year int, month time.Month, day int, zone *time.Location) int64 {
	first := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if first.Hour() == 23 {
		first = first.Add(time.Hour)
	}
	return first.Unix()
}
