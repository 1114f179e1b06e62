package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Unit says how a number is shown to people. CSV always has the plain number.
type Unit int

// The units.
const (
	Number  Unit = iota // 0.123, 12.3 or 1,234.
	Count               // 1,234.
	Percent             // A share from 0 to 1, shown as 12.3%.
	Span                // Seconds, shown as 3h 05m.
	Time                // Unix seconds, shown in the local zone.
	Memory              // MiB, shown as 1.5 GiB.
	Bytes               // Shown as 1.5 GB.
	Points              // A difference of two shares, shown as 1.8 points.
	CPUTime             // CPU-seconds, shown as 1,234 CPU-h.
	Energy              // Shown as 1,234 kWh.
	Power               // Watts, shown as 1.5 kW.
)

// Value is a number with its unit, or some text. The zero value is absent.
type Value struct {
	unit   Unit
	number opt.Float
	text   string
	signed bool
	class  canvas.Markup // Colours a table's cell on the page.
}

// Text returns a value that is not a number.
func Text(text string) Value { return Value{text: text} }

// Of returns a number in this unit. One that is not finite is absent.
func (u Unit) Of(x float64) Value {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return Value{}
	}
	return Value{unit: u, number: opt.OfFloat(x)}
}

// OfInt returns an integer in this unit.
func (u Unit) OfInt(n int64) Value { return u.Of(float64(n)) }

// Maybe returns a number that may be absent.
func (u Unit) Maybe(x opt.Float) Value { return u.Of(x.Or(math.NaN())) }

// Signed returns the value as a change, which is shown with its plus sign.
func (v Value) Signed() Value {
	v.signed = true
	return v
}

// AsBetter returns the value marked as a gain, which the page colours.
func (v Value) AsBetter() Value {
	v.class = ` class="better"`
	return v
}

// AsWorse returns the value marked as a loss, which the page colours.
func (v Value) AsWorse() Value {
	v.class = ` class="worse"`
	return v
}

// And returns a number with some words after it.
func (v Value) And(words string) Value {
	v.text += words
	return v
}

// String shows the value to people; an absent one is a dash.
func (v Value) String() string {
	if x, isNumber := v.number.Get(); isNumber {
		if v.signed && x > 0 {
			return "+" + v.unit.format(x) + v.text
		}
		return v.unit.format(x) + v.text
	}
	if v.text == "" {
		return "-"
	}
	return v.text
}

// Zoned is String, but a time has its zone.
func (v Value) Zoned() string {
	if at, isNumber := v.number.Get(); isNumber && v.unit == Time {
		return v.String() + " " + time.Unix(int64(at), 0).Format("MST")
	}
	return v.String()
}

func (u Unit) format(x float64) string {
	if x < 0 && u != Time {
		return "-" + u.format(-x)
	}
	switch u {
	case Count:
		return grouped(x)
	case Percent:
		return strconv.FormatFloat(100*x, 'f', 1, 64) + "%"
	case Span:
		return formatSpan(x)
	case Time:
		return time.Unix(int64(x), 0).Format("2006-01-02 15:04")
	case Memory:
		return scaled(x, 1024, "MiB", "GiB", "TiB", "PiB")
	case Bytes:
		return scaled(x, 1000, "B", "kB", "MB", "GB", "TB", "PB")
	case Points:
		return strconv.FormatFloat(100*x, 'f', 1, 64) + " points"
	case CPUTime:
		return formatNumber(x/units.Hour) + " CPU-h"
	case Energy:
		return formatNumber(x) + " kWh"
	case Power:
		return scaled(x, 1000, "W", "kW", "MW")
	}
	return formatNumber(x)
}

func formatNumber(x float64) string {
	if x >= 100 {
		return grouped(x)
	}
	if x < 0.001 {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func grouped(x float64) string {
	digits := strconv.FormatFloat(x, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func scaled(x, step float64, names ...string) string {
	for x >= step && len(names) > 1 {
		x /= step
		names = names[1:]
	}
	return formatNumber(x) + " " + names[0]
}

// formatSpan keeps the two largest units.
func formatSpan(seconds float64) string {
	pair := func(small, perLarge float64, largeName, smallName string) string {
		n := math.Round(seconds / small)
		return fmt.Sprintf("%.0f%s %02.0f%s", math.Floor(n/perLarge), largeName, math.Mod(n, perLarge), smallName)
	}
	switch {
	case seconds < 10:
		return strings.TrimSuffix(strconv.FormatFloat(seconds, 'f', 1, 64), ".0") + "s"
	case seconds < units.Minute-0.5:
		return fmt.Sprintf("%.0fs", seconds)
	case seconds < units.Hour-0.5:
		return pair(1, 60, "m", "s")
	case seconds < units.Day-units.Minute/2:
		return pair(units.Minute, 60, "h", "m")
	}
	return pair(units.Hour, 24, "d", "h")
}

// Difference returns the unit of a difference of means.
func (u Unit) Difference() Unit {
	switch u {
	case Count:
		return Number
	case Percent:
		return Points
	default:
		return u
	}
}
