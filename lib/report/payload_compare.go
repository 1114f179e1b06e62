package report

import (
	"fmt"
	"math"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// payloadMeasures are the rows on which two jobs are compared.
var payloadMeasures = []struct {
	label string
	unit  Unit
	of    func(*metrics.MonitoredJob) opt.Float
}{
	{"wall seconds", Number, func(j *metrics.MonitoredJob) opt.Float { return opt.OfFloat(j.WallSeconds) }},
	{"CPU seconds", Number, func(j *metrics.MonitoredJob) opt.Float { return j.CPUSeconds }},
	{"in the kernel", Number, func(j *metrics.MonitoredJob) opt.Float { return j.SystemSeconds }},
	{"efficiency", Percent, func(j *metrics.MonitoredJob) opt.Float { return j.Efficiency }},
	{"peak memory", Memory, func(j *metrics.MonitoredJob) opt.Float { return j.PeakMemory }},
	{"voluntary switches", Count, func(j *metrics.MonitoredJob) opt.Float { return asFloat(j.Voluntary) }},
	{"involuntary switches", Count, func(j *metrics.MonitoredJob) opt.Float { return asFloat(j.Involuntary) }},
	{"read", Bytes, func(j *metrics.MonitoredJob) opt.Float { return asFloat(j.ReadChars) }},
	{"written", Bytes, func(j *metrics.MonitoredJob) opt.Float { return asFloat(j.WriteChars) }},
}

func asFloat(n opt.Int) opt.Float {
	if !n.IsSet() {
		return opt.Float{}
	}
	return opt.OfFloat(float64(n.Or(0)))
}

// PayloadComparison returns the report on how one monitored job differs from another.
func PayloadComparison(c *metrics.PayloadComparison) *Document {
	d := &Document{
		Title: fmt.Sprintf("%s against %s", monitoredName(c.After), monitoredName(c.Before)),
		Notes: []string{"Each job ran once, so a small change may be the host's noise."},
		Data:  c,
	}
	totals := Table{Columns: []string{"whole job", "before", "after", "change"}}
	for _, measure := range payloadMeasures {
		before, after := measure.of(c.Before), measure.of(c.After)
		if before.IsSet() || after.IsSet() {
			totals.Add(Text(measure.label), measure.unit.Maybe(before), measure.unit.Maybe(after), relativeChange(before, after))
		}
	}
	d.Add("", totals)
	d.Add("Programs", programChanges(c)...)
	return d
}

func programChanges(c *metrics.PayloadComparison) []Block {
	cpu := func(job *metrics.MonitoredJob, p *metrics.ProgramCost) opt.Float {
		if len(job.Programs) == 0 {
			return opt.Float{}
		}
		return opt.OfFloat(p.CPUSeconds)
	}
	table := Table{Columns: []string{"program", "CPU s before", "CPU s after", "change", "processes before", "processes after"},
		Limit: 2 * payloadRows}
	bars := Bars{Title: "CPU seconds by program", Unit: Number, Series: []Series{{Name: "before"}, {Name: "after"}}}
	for _, p := range c.Programs {
		before, after := cpu(c.Before, &p.Before), cpu(c.After, &p.After)
		table.Add(Text(p.Name), Number.Maybe(before), Number.Maybe(after), relativeChange(before, after),
			known(Count, p.Before.Processes), known(Count, p.After.Processes))
		if len(bars.Labels) < payloadRows && before.Or(0)+after.Or(0) > 0 {
			bars.Labels = append(bars.Labels, p.Name)
			bars.Series[0].Values = append(bars.Series[0].Values, before.Or(math.NaN()))
			bars.Series[1].Values = append(bars.Series[1].Values, after.Or(math.NaN()))
		}
	}
	return []Block{table, onPage(bars)}
}

func relativeChange(before, after opt.Float) Value {
	if before.Or(0) <= 0 || !after.IsSet() {
		return Value{}
	}
	return Percent.Of(after.Or(0)/before.Or(0) - 1).Signed()
}
