package widget

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

// scale places values along one direction of a chart.
type scale struct {
	low, high float64
	log       bool
	from, to  float64 // In pixels.
	ticks     []tick
	caption   string
}

type tick struct {
	value float64
	label string
}

func (s scale) place(x float64) float64 {
	low, high := s.low, s.high
	if s.log {
		x, low, high = math.Log1p(max(x, 0)), math.Log1p(low), math.Log1p(high)
	}
	return s.from + (s.to-s.from)*(x-low)/(high-low)
}

var roundSpans = []float64{
	1, 2, 5, 10, 15, 30, units.Minute, 2 * units.Minute, 5 * units.Minute,
	10 * units.Minute, 15 * units.Minute, 30 * units.Minute,
	units.Hour, 2 * units.Hour, 3 * units.Hour, 6 * units.Hour,
	12 * units.Hour, units.Day, 2 * units.Day, units.Week, 2 * units.Week,
}

// roundStep returns the first step that is round in the unit and no shorter than the given one.
func roundStep(least float64, unit report.Unit) float64 {
	switch {
	case unit == report.Span || unit == report.Time:
		for _, step := range roundSpans {
			if step >= least {
				return step
			}
		}
		return units.Day * roundStep(least/units.Day, report.Number)
	case unit == report.CPUTime:
		return units.Hour * roundStep(least/units.Hour, report.Number)
	case unit == report.Memory:
		return math.Exp2(math.Ceil(math.Log2(least)))
	case unit == report.Count && least < 1:
		return 1
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 2.5, 5} {
		if factor*power >= least && (factor != 2.5 || unit == report.Percent) {
			return factor * power
		}
	}
	return 10 * power
}

// captionOf names an axis by its unit.
func captionOf(u report.Unit) string {
	return map[report.Unit]string{
		report.Count: "count", report.Percent: "per cent", report.Span: "duration", report.Memory: "memory",
		report.Bytes: "data", report.CPUTime: "CPU-hours", report.Energy: "energy", report.Power: "power",
	}[u]
}

var zeroPart = regexp.MustCompile(` 00[smh]$`)

func tickLabel(x float64, unit report.Unit) string {
	return strings.Replace(zeroPart.ReplaceAllString(unit.Of(x).String(), ""), ".0%", "%", 1)
}

// linearScale widens a range to round ticks.
func linearScale(low, high float64, unit report.Unit) scale {
	if high <= low {
		high = low + 1
	}
	const slack = 1e-9 // A sum of shares may pass 1 by a rounding error.
	step := roundStep((high-low)/5, unit)
	first, last := math.Floor(low/step+slack), math.Ceil(high/step-slack)
	s := scale{low: first * step, high: last * step}
	for i := range min(int(last-first), 10) + 1 {
		x := (first + float64(i)) * step
		s.ticks = append(s.ticks, tick{x, tickLabel(x, unit)})
	}
	return s
}

// logScale runs from zero to a little past high.
func logScale(high float64, unit report.Unit) scale {
	s := scale{high: max(high, 1) * 1.2, log: true}
	marks := []float64{0, 10, units.Minute, 10 * units.Minute, units.Hour, 6 * units.Hour, units.Day, units.Week, units.Year}
	if unit != report.Span {
		marks = []float64{0}
		for x := 1.0; x <= s.high; x *= 10 {
			marks = append(marks, x)
		}
	}
	for _, x := range marks {
		if x <= s.high {
			s.ticks = append(s.ticks, tick{x, tickLabel(x, unit)})
		}
	}
	return s
}

// timeScale has its ticks at round times on a zone's clock, also after that has changed.
func timeScale(from, to int64, zone *time.Location) scale {
	s := scale{low: float64(from), high: float64(max(to, from+1))}
	step := int(roundStep((s.high-s.low)/10, report.Time))
	first := time.Unix(from, 0).In(zone)
	zones := []string{first.Format("MST")}
	year, month, day := first.Date()
	for second := 0; ; second += step {
		moment := time.Date(year, month, day, 0, 0, second, 0, zone)
		at := moment.Unix()
		if at > to {
			break
		}
		if at < from || len(s.ticks) > 0 && float64(at) <= s.ticks[len(s.ticks)-1].value { // The clock skipped this hour.
			continue
		}
		layout := "15:04"
		switch {
		case step > 2*units.Week:
			layout = "2 Jan 2006"
		case second%units.Day == 0:
			layout = "2 Jan"
		case step < units.Minute:
			layout = time.TimeOnly
		}
		s.ticks = append(s.ticks, tick{float64(at), moment.Format(layout)})
		if name := moment.Format("MST"); !slices.Contains(zones, name) {
			zones = append(zones, name)
		}
	}
	s.caption = "time (" + strings.Join(zones, ", ") + ")"
	return s
}
