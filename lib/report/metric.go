package report

import (
	"github.com/jobtrace/jobtrace/internal/compare"
	"github.com/jobtrace/jobtrace/lib/metrics"
)

var metricUnits = map[metrics.Unit]Unit{
	metrics.Number: Number, metrics.Count: Count, metrics.Share: Percent, metrics.Seconds: Span,
	metrics.CPUSeconds: CPUTime, metrics.MiB: Memory, metrics.Bytes: Bytes, metrics.KWh: Energy,
}

func unitOf(m *metrics.Metric) Unit { return metricUnits[m.Unit] }

// estimate shows a mean with its margin, if it has any.
func (u Unit) estimate(e compare.Estimate) Value {
	if e.Margin.Or(0) == 0 {
		return u.Maybe(e.Mean)
	}
	return u.Maybe(e.Mean).and(" ± " + u.difference().Maybe(e.Margin).String())
}

// change shows a change with its sign and margin.
func (u Unit) change(c *compare.Change) Value {
	if c == nil {
		return Value{}
	}
	return u.difference().estimate(c.Estimate).Signed()
}

// difference returns the unit of a difference of means.
func (u Unit) difference() Unit {
	switch u {
	case Count:
		return Number
	case Percent:
		return Points
	default:
		return u
	}
}

func relative(c *compare.Change) Value {
	if c == nil {
		return Value{}
	}
	return Percent.Maybe(c.Relative).Signed()
}

func verdict(v compare.Verdict) Value {
	switch v {
	case compare.Better, compare.Meets:
		return Value{text: string(v), class: ` class="better"`}
	case compare.Worse, compare.LosesJobs, compare.FallsShort:
		return Value{text: string(v), class: ` class="worse"`}
	default:
		return Text(string(v))
	}
}

func verdictOf(c *compare.Change) Value {
	if c == nil {
		return Value{}
	}
	return verdict(c.Verdict)
}
