package tabular

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/lib/units"
)

// Clock reads the times of one file.
type Clock struct {
	// Relative says that times may be small numbers of seconds from the origin.
	Relative bool
	Numbers  Numbers

	in        *File
	head      []byte // Evidence of the order of day and month.
	order     string
	usedZone  bool
	noSeconds bool
	counting  counting
	// The zone's offset holds for these wall-clock times, counted as if in UTC.
	offset, from, until int64
	// The latest date in ISO form, and its midnight. Most times have the date of the one before.
	date     string
	midnight int64
}

// counting is what a file's bare numbers mean as times.
type counting int

const (
	noNumberYet counting = iota
	countsSeconds
	countsDays        // As a spreadsheet does.
	spellsDigits      // 20250301.
	spellsOtherDigits // 2503010800, in one of several orders.
)

// Clock returns the clock of a file that has not been read yet.
func (f *File) Clock() *Clock {
	head, _ := f.Head()
	return &Clock{in: f, head: bytes.Clone(head), order: f.DateOrder}
}

// Parse reads Unix seconds or a date in any common spelling.
func (c *Clock) Parse(cell string) (int64, error) {
	wall, ok := c.isoSeconds(cell)
	if ok {
		return c.check(c.fromWall(wall), cell)
	}
	if number, err := c.Numbers.Parse(cell); err == nil {
		return c.fromNumber(number, cell)
	}
	at, err := c.parseDate(cell)
	if err != nil {
		return 0, err
	}
	return c.check(at, cell)
}

func (*Clock) check(at int64, cell string) (int64, error) {
	if at < 0 || at > units.MaxTime {
		return 0, fmt.Errorf("%.40q is not between 1970 and 9999", cell)
	}
	return at, nil
}

// milliseconds is the least number that counts those, and not seconds.
const milliseconds = 1e12

// fromNumber lets the file's first number say what they all mean.
func (c *Clock) fromNumber(number float64, cell string) (int64, error) {
	const daysBefore1970 = 25569 // A spreadsheet counts from 1900.
	if c.counting == noNumberYet && number > 0 {
		c.counting = c.countingOf(number, cell)
	}
	switch {
	case number == 0:
		return c.in.Origin, nil
	case c.counting == spellsOtherDigits:
		return 0, fmt.Errorf("%.40q could be a date in digits; write it as in 2025-03-01T08:00:00, or give --origin if it counts seconds", cell)
	case c.counting == spellsDigits:
		wall, ok := digitsSeconds(cell)
		if !ok {
			return 0, fmt.Errorf("%.40q is not a date in digits like the times above it; with --origin they are all seconds", cell)
		}
		return c.check(c.fromWall(wall), cell)
	case c.counting == countsDays && !isLikeDays(number):
		return 0, fmt.Errorf("%.40q is not a spreadsheet's date like the times above it; with --origin they are all seconds", cell)
	case c.counting == countsDays:
		return c.fromWall(int64(math.Round((number - daysBefore1970) * units.Day))), nil
	case number >= milliseconds:
		return c.check(int64(number/1000), cell)
	}
	return c.check(c.in.Origin+int64(math.Round(number)), cell)
}

// isLikeDays reports whether a number could be a spreadsheet's date in this century.
func isLikeDays(number float64) bool { return 36526 <= number && number < 73051 }

func (c *Clock) countingOf(number float64, cell string) counting {
	_, isDate := digitsSeconds(cell)
	say := func(how string) { c.in.Remarks.Sayf("%s: times such as %s are read as %s", c.in.Name, cell, how) }
	switch {
	case c.in.Origin != 0:
	case isDate:
		say("year, month and day; with --origin they are seconds")
		return spellsDigits
	case isLikeOtherDigits(number, cell):
		return spellsOtherDigits
	case isLikeDays(number) && (!c.Relative || number != math.Trunc(number)):
		say("a spreadsheet's dates; with --origin they are seconds")
		return countsDays
	case isLikeDays(number):
		say("seconds; if they are a spreadsheet's dates, save them as text")
	}
	return countsSeconds
}

// isLikeOtherDigits reports whether a number spells a date since 2000, and as a Unix time would lie in 1970 or years ahead.
func isLikeOtherDigits(number float64, cell string) bool {
	const from2001 = 1e9
	ahead := time.Now().AddDate(2, 0, 0)
	if number >= milliseconds {
		number /= 1000
	}
	if from2001 <= number && number < float64(ahead.Unix()) {
		return false
	}
	layouts := []string{"02012006", "01022006", "2006010215", "0601021504", "060102150405", "020120061504", "02012006150405", "01022006150405"}
	return slices.ContainsFunc(layouts, func(layout string) bool {
		t, err := time.Parse(layout, cell)
		return len(layout) == len(cell) && err == nil && t.Year() >= 2000 && t.Before(ahead)
	})
}

// digitsSeconds reads a date from 1990 to 2099 that is digits alone, as if it were UTC. Ten digits are always Unix seconds.
func digitsSeconds(cell string) (int64, bool) {
	const layout = "20060102150405"
	if len(cell) != 8 && len(cell) != 12 && len(cell) != 14 {
		return 0, false
	}
	t, err := time.Parse(layout[:len(cell)], cell)
	return t.Unix(), err == nil && 1990 <= t.Year() && t.Year() < 2100
}

// isoSeconds reads Slurm's own spelling quickly, as if it were UTC.
func (c *Clock) isoSeconds(s string) (int64, bool) {
	if len(s) != 19 || s[4] != '-' || s[7] != '-' || s[10] != 'T' && s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return 0, false
	}
	valid := true
	two := func(i int) int {
		high, low := s[i]-'0', s[i+1]-'0'
		valid = valid && high <= 9 && low <= 9
		return int(high)*10 + int(low)
	}
	if s[:10] != c.date {
		midnight, exists := wallSeconds(two(0)*100+two(2), two(5), two(8), 0, 0, 0)
		if !exists || !valid {
			return 0, false
		}
		c.date, c.midnight = s[:10], midnight
	}
	hour, minute, second := two(11), two(14), two(17)
	return c.midnight + int64(hour*units.Hour+minute*units.Minute+second), valid && hour <= 23 && minute <= 59 && second <= 60
}

func wallSeconds(year, month, day, hour, minute, second int) (int64, bool) {
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	exists := 1 <= month && month <= 12 && day >= 1 && (day <= 28 || date.Day() == day)
	return date.Unix() + int64(hour*units.Hour+minute*units.Minute+second), exists && hour <= 23 && minute <= 59 && second <= 60
}

// fromWall turns a wall-clock time into a Unix one. In the hour that comes twice it takes the first.
func (c *Clock) fromWall(wall int64) int64 {
	if c.from <= wall && wall < c.until {
		return wall - c.offset
	}
	c.usedZone = true
	w := time.Unix(wall, 0).UTC()
	at := time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), 0, c.in.Zone)
	if before := at.Add(-time.Hour); before.Unix()+c.offsetAt(before.Unix()) == wall {
		at = before
	}
	c.offset, c.from, c.until = c.offsetAt(at.Unix()), math.MinInt64, math.MaxInt64
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		c.from = start.Unix() + c.offset + 2*units.Hour
	}
	if !end.IsZero() {
		c.until = end.Unix() + c.offset - 2*units.Hour
	}
	return at.Unix()
}

func (c *Clock) offsetAt(at int64) int64 {
	_, offset := time.Unix(at, 0).In(c.in.Zone).Zone()
	return int64(offset)
}

// ComesTwice reports whether the clocks show the same an hour after this time, at the end of summer time.
func (c *Clock) ComesTwice(at int64) bool {
	return c.usedZone && c.offsetAt(at)-c.offsetAt(at+units.Hour) == units.Hour
}

// ReportZone says so if the local zone was assumed.
func (c *Clock) ReportZone() {
	if c.usedZone && c.in.Zone == time.Local {
		c.in.Remarks.Sayf("dates without a zone are read as local time; %s names another zone", c.in.zoneOption())
	}
}

// Report says what was assumed of a history's times.
func (c *Clock) Report() {
	c.ReportZone()
	if c.noSeconds {
		c.in.Remarks.Sayf("%s: some times have no seconds, as when a spreadsheet has saved them; waits are only as exact as that", c.in.Name)
	}
}
