package tabular

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/units"
)

// The units of a time limit that is written as a bare number.
const (
	Seconds = "seconds"
	Minutes = "minutes"
)

// SecondsIn returns the seconds of such a unit.
func SecondsIn(unit string) int64 {
	if unit == Minutes {
		return units.Minute
	}
	return 1
}

// UnitCheck compares time limits, as written, with run times in seconds, to notice a wrong unit.
type UnitCheck struct{ jobs, covered, tight, onlyAsMinutes int64 }

// Add takes one job's numbers.
func (c *UnitCheck) Add(limit, duration int64) {
	if limit <= 0 || duration <= 0 {
		return
	}
	c.jobs++
	switch {
	case limit >= duration:
		c.covered++
		if 2*limit <= 3*duration {
			c.tight++
		}
	case 2*limit < duration && limit*units.Minute >= duration:
		c.onlyAsMinutes++
	}
}

// Suggests returns the unit that the numbers point to: the one they were read in, unless they speak against it.
func (c *UnitCheck) Suggests(unit string) string {
	switch {
	case c.jobs == 0:
	case unit == Minutes && 10*c.covered >= 9*c.jobs && 20*c.tight >= c.jobs:
		return Seconds
	case unit == Seconds && 3*c.onlyAsMinutes >= c.jobs:
		return Minutes
	}
	return unit
}

// Doubt returns an error that says why, if the numbers suggest another unit than the one they were read in.
func (c *UnitCheck) Doubt(unit string) error {
	switch c.Suggests(unit) {
	case unit:
		return nil
	case Seconds:
		return fmt.Errorf("the time limits look like seconds: as minutes, %d of %d are at least 60 times the run time; "+
			"try --limit-unit seconds", c.covered, c.jobs)
	}
	return fmt.Errorf("the time limits look like minutes: as seconds, %d of %d are under half the run time; "+
		"try --limit-unit minutes", c.onlyAsMinutes, c.jobs)
}

// Overruns notices time limits such as 4 or 4:00 that were hours, by the jobs that ran far past them.
type Overruns struct {
	jobs, overran int64
	example       string
}

// Add takes a job's limit, as written and as read, and its run time. A limit that spells out its unit is beyond doubt.
func (o *Overruns) Add(cell string, limit, duration int64) {
	if limit <= 0 || duration <= 0 || strings.Count(cell, ":") > 1 || strings.Trim(cell, "0123456789.,:") != "" {
		return
	}
	o.jobs++
	if duration > 2*limit+units.Minute {
		o.overran++
		o.example = cell
	}
}

// Doubt returns an error if more jobs overran than a site's grace can explain.
func (o *Overruns) Doubt() error {
	if o.overran == 0 || 5*o.overran < o.jobs {
		return nil
	}
	return fmt.Errorf("time limits such as %q must be in a larger unit, since %d of %d jobs ran more than twice as long; "+
		"save them as HH:MM:SS, or name the unit in a CSV's header, as in walltime_h", o.example, o.overran, o.jobs)
}
