package pages

import (
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
)

var metricUnits = map[metrics.Unit]report.Unit{
	metrics.Number: report.Number, metrics.Count: report.Count, metrics.Share: report.Percent, metrics.Seconds: report.Span,
	metrics.CPUSeconds: report.CPUTime, metrics.MiB: report.Memory, metrics.Bytes: report.Bytes, metrics.KWh: report.Energy,
}

func unitOf(m *metrics.Metric) report.Unit { return metricUnits[m.Unit] }

// withMargin shows a mean with its margin, if it has any.
func withMargin(u report.Unit, e compare.Estimate) report.Value {
	if e.Margin.Or(0) == 0 {
		return u.Maybe(e.Mean)
	}
	return u.Maybe(e.Mean).And(" ± " + u.Difference().Maybe(e.Margin).String())
}

// signedChange shows a change with its sign and margin.
func signedChange(u report.Unit, c *compare.Change) report.Value {
	if c == nil {
		return report.Value{}
	}
	return withMargin(u.Difference(), c.Estimate).Signed()
}

func relative(c *compare.Change) report.Value {
	if c == nil {
		return report.Value{}
	}
	return report.Percent.Maybe(c.Relative).Signed()
}

func verdict(v compare.Verdict) report.Value {
	switch v {
	case compare.Better, compare.Meets:
		return report.Text(string(v)).AsBetter()
	case compare.Worse, compare.LosesJobs, compare.FallsShort:
		return report.Text(string(v)).AsWorse()
	default:
		return report.Text(string(v))
	}
}

func verdictOf(c *compare.Change) report.Value {
	if c == nil {
		return report.Value{}
	}
	return verdict(c.Verdict)
}
