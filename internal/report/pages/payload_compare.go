package pages

import (
	"fmt"
	"math"

	"github.com/jobtrace/jobtrace/internal/metrics/monitored"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
)

// payloadMeasures are the rows on which two jobs are compared.
var payloadMeasures = []struct {
	label string
	unit  report.Unit
	of    func(*monitored.Job) opt.Float
}{
	{"wall seconds", report.Number, func(j *monitored.Job) opt.Float { return opt.OfFloat(j.WallSeconds) }},
	{"CPU seconds", report.Number, func(j *monitored.Job) opt.Float { return j.CPUSeconds }},
	{"in the kernel", report.Number, func(j *monitored.Job) opt.Float { return j.SystemSeconds }},
	{"efficiency", report.Percent, func(j *monitored.Job) opt.Float { return j.Efficiency }},
	{"peak memory", report.Memory, func(j *monitored.Job) opt.Float { return j.PeakMemory }},
	{"voluntary switches", report.Count, func(j *monitored.Job) opt.Float { return j.Voluntary.Float() }},
	{"involuntary switches", report.Count, func(j *monitored.Job) opt.Float { return j.Involuntary.Float() }},
	{"read", report.Bytes, func(j *monitored.Job) opt.Float { return j.ReadChars.Float() }},
	{"written", report.Bytes, func(j *monitored.Job) opt.Float { return j.WriteChars.Float() }},
}

// PayloadComparison returns the report on how one monitored job differs from another.
func PayloadComparison(c *monitored.Comparison) *report.Document {
	d := &report.Document{
		Title: fmt.Sprintf("%s against %s", monitoredName(c.After), monitoredName(c.Before)),
		Notes: []string{"Each job ran once, so a small change may be the host's noise."},
		Data:  c,
	}
	totals := report.Table{Columns: []string{"whole job", "before", "after", "change"}}
	for _, measure := range payloadMeasures {
		before, after := measure.of(c.Before), measure.of(c.After)
		if before.IsSet() || after.IsSet() {
			totals.Add(report.Text(measure.label), measure.unit.Maybe(before),
				measure.unit.Maybe(after), relativeChange(before, after))
		}
	}
	d.Add("", totals)
	d.Add("Programs", programChanges(c)...)
	return d
}

func programChanges(c *monitored.Comparison) []report.Block {
	cpu := func(job *monitored.Job, p *monitored.ProgramCost) opt.Float {
		if len(job.Programs) == 0 {
			return opt.Float{}
		}
		return opt.OfFloat(p.CPUSeconds)
	}
	table := report.Table{Columns: []string{
		"program", "CPU s before", "CPU s after", "change", "processes before", "processes after",
	},
		Limit: 2 * payloadRows}
	bars := widget.Bars{
		Title: "CPU seconds by program", Unit: report.Number, Series: []widget.Series{{Name: "before"}, {Name: "after"}},
	}
	for _, p := range c.Programs {
		before, after := cpu(c.Before, &p.Before), cpu(c.After, &p.After)
		table.Add(report.Text(p.Name), report.Number.Maybe(before), report.Number.Maybe(after), relativeChange(before, after),
			report.Count.Maybe(p.Before.Processes.Float()), report.Count.Maybe(p.After.Processes.Float()))
		if len(bars.Labels) < payloadRows && before.Or(0)+after.Or(0) > 0 {
			bars.Labels = append(bars.Labels, p.Name)
			bars.Series[0].Values = append(bars.Series[0].Values, before.Or(math.NaN()))
			bars.Series[1].Values = append(bars.Series[1].Values, after.Or(math.NaN()))
		}
	}
	return []report.Block{table, widget.OnPage(bars)}
}

func relativeChange(before, after opt.Float) report.Value {
	if before.Or(0) <= 0 || !after.IsSet() {
		return report.Value{}
	}
	return report.Percent.Of(after.Or(0)/before.Or(0) - 1).Signed()
}
