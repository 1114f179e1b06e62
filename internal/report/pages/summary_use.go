package pages

import (
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxBars keeps a bar chart readable.
const maxBars = 20

// seriesOf scales numbers that may be absent.
func seriesOf(name string, values []opt.Float, factor float64) widget.Series {
	series := widget.Series{Name: name}
	for _, x := range values {
		series.Values = append(series.Values, factor*x.Or(math.NaN()))
	}
	return series
}

func timeCharts(s *metrics.Summary) []report.Block {
	t := s.Timeline
	if t == nil {
		return nil
	}
	chart := func(title string, unit report.Unit, all ...widget.Series) report.Block {
		chart := widget.TimeSeries{Title: title, Unit: unit, Start: t.Start, Step: t.Step}
		for _, series := range all {
			if len(series.Values) > 0 {
				chart.Series = append(chart.Series, series)
			}
		}
		return widget.OnPage(chart)
	}
	blocks := []report.Block{
		chart("Utilisation", report.Percent, seriesOf("CPUs", t.CPUs, 1),
			seriesOf("memory", t.Memory, 1), seriesOf("GPUs", t.GPUs, 1)),
		chart("Jobs waiting", report.Number, seriesOf("jobs", t.QueueLength, 1)),
	}
	if s.Occupancy != nil {
		blocks = append(blocks, widget.Gantt{Occupancy: s.Occupancy})
	}
	return append(blocks, chart("Backlog: the work that waits, in CPU-hours",
		report.Number, seriesOf("CPU-hours", t.Backlog, 1.0/units.Hour)),
		chart("Power", report.Power, seriesOf("all nodes", t.Watts, 1)))
}

func useBlocks(s *metrics.Schedule) []report.Block {
	resources := report.Table{Title: "Resources", Columns: []string{"", "capacity", "in service", "utilisation"}}
	for _, r := range resourcesOf(&s.Resources) {
		resources.Add(report.Text(r.name), r.unit.Of(r.Capacity),
			report.Percent.Of(r.InService/r.Capacity/float64(s.To-s.From)), report.Percent.Maybe(r.Utilization))
	}
	limits := widget.Histogram{
		Title: "Jobs by the share of their time limit that they used",
		Unit:  report.Count, Across: "share of the time limit", Counts: "jobs",
	}
	for i, jobs := range s.Limits.Histogram {
		if s.Limits.Jobs > 0 {
			limits.Bars = append(limits.Bars, widget.Bar{Label: fmt.Sprintf("%d%%+", 10*i), Value: float64(jobs)})
		}
	}
	return []report.Block{useFigures(s), widget.OnPage(limits), widget.OnPage(resources), widget.OnPage(shareChart(s.Shares))}
}

func useFigures(s *metrics.Schedule) report.Figures {
	figures := report.Figures{{
		Label: "Backlog", Value: report.Number.Of(s.Backlog.Or(math.NaN()) / units.Hour),
		Detail: "CPU-hours of work waiting, on average",
	}}
	if s.Limits.Jobs > 0 {
		figures = append(figures, report.Figure{
			Label: "Time limit used", Value: report.Percent.Maybe(s.Limits.MeanUsed),
			Detail: fmt.Sprintf("on average; %s of jobs timed out", report.Percent.Maybe(s.Limits.TimedOut)),
		})
	}
	var causes []string
	for _, cause := range []widget.Bar{
		{Label: "preemption", Value: s.Lost.Preemption}, {Label: "node failures", Value: s.Lost.NodeFailure},
		{Label: "time limits", Value: s.Lost.Timeout},
		{Label: "failed jobs", Value: s.Lost.JobFailure}, {Label: "other requeues", Value: s.Lost.Requeue},
	} {
		if cause.Value > 0 {
			causes = append(causes, fmt.Sprintf("%s to %s", report.Number.Of(cause.Value/units.Hour), cause.Label))
		}
	}
	if len(causes) > 0 {
		figures = append(figures, report.Figure{
			Label: "Work lost", Value: report.Number.Of(s.Lost.Total() / units.Hour),
			Detail: "CPU-hours: " + strings.Join(causes, ", "),
		})
	}
	return figures
}

// shareChart shows as many levels of the account tree as fit.
func shareChart(shares []metrics.AccountShare) widget.Bars {
	chart := widget.Bars{
		Title: "Usage against shares", Unit: report.Percent, Series: []widget.Series{{Name: "used"}, {Name: "entitled"}},
	}
	for _, share := range shares {
		if share.Depth > 1 && len(shares) > maxBars {
			continue
		}
		if len(chart.Labels) == 2*maxBars {
			chart.Title += fmt.Sprintf(" (the first %d accounts)", len(chart.Labels))
			break
		}
		chart.Labels = append(chart.Labels, share.Account)
		chart.Series[0].Values = append(chart.Series[0].Values, share.Used.Or(math.NaN()))
		chart.Series[1].Values = append(chart.Series[1].Values, share.Entitled.Or(math.NaN()))
	}
	return chart
}
