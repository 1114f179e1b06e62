package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxBars keeps a bar chart readable.
const maxBars = 20

// seriesOf scales numbers that may be absent.
func seriesOf(name string, values []opt.Float, factor float64) Series {
	series := Series{Name: name}
	for _, x := range values {
		series.Values = append(series.Values, factor*x.Or(math.NaN()))
	}
	return series
}

func timeCharts(s *metrics.Summary) []Block {
	t := s.Timeline
	if t == nil {
		return nil
	}
	chart := func(title string, unit Unit, all ...Series) Block {
		chart := TimeSeries{Title: title, Unit: unit, Start: t.Start, Step: t.Step}
		for _, series := range all {
			if len(series.Values) > 0 {
				chart.Series = append(chart.Series, series)
			}
		}
		return onPage(chart)
	}
	blocks := []Block{
		chart("Utilisation", Percent, seriesOf("CPUs", t.CPUs, 1), seriesOf("memory", t.Memory, 1), seriesOf("GPUs", t.GPUs, 1)),
		chart("Jobs waiting", Number, seriesOf("jobs", t.QueueLength, 1)),
	}
	if s.Occupancy != nil {
		blocks = append(blocks, gantt{s.Occupancy})
	}
	return append(blocks, chart("Backlog: the work that waits, in CPU-hours",
		Number, seriesOf("CPU-hours", t.Backlog, 1.0/units.Hour)),
		chart("Power", Power, seriesOf("all nodes", t.Watts, 1)))
}

func useBlocks(s *metrics.Schedule) []Block {
	resources := Table{Title: "Resources", Columns: []string{"", "capacity", "in service", "utilisation"}}
	for _, r := range resourcesOf(&s.Resources) {
		resources.Add(Text(r.name), r.unit.Of(r.Capacity),
			Percent.Of(r.InService/r.Capacity/float64(s.To-s.From)), Percent.Maybe(r.Utilization))
	}
	limits := Histogram{
		Title: "Jobs by the share of their time limit that they used",
		Unit:  Count, Across: "share of the time limit", Counts: "jobs",
	}
	for i, jobs := range s.Limits.Histogram {
		if s.Limits.Jobs > 0 {
			limits.Bars = append(limits.Bars, Bar{fmt.Sprintf("%d%%+", 10*i), float64(jobs)})
		}
	}
	return []Block{useFigures(s), onPage(limits), onPage(resources), onPage(shareChart(s.Shares))}
}

func useFigures(s *metrics.Schedule) Figures {
	figures := Figures{{"Backlog", Number.Of(s.Backlog.Or(math.NaN()) / units.Hour), "CPU-hours of work waiting, on average"}}
	if s.Limits.Jobs > 0 {
		figures = append(figures, Figure{
			"Time limit used", Percent.Maybe(s.Limits.MeanUsed),
			fmt.Sprintf("on average; %s of jobs timed out", Percent.Maybe(s.Limits.TimedOut)),
		})
	}
	var causes []string
	for _, cause := range []Bar{
		{"preemption", s.Lost.Preemption}, {"node failures", s.Lost.NodeFailure}, {"time limits", s.Lost.Timeout},
		{"failed jobs", s.Lost.JobFailure}, {"other requeues", s.Lost.Requeue},
	} {
		if cause.Value > 0 {
			causes = append(causes, fmt.Sprintf("%s to %s", Number.Of(cause.Value/units.Hour), cause.Label))
		}
	}
	if len(causes) > 0 {
		figures = append(figures, Figure{
			"Work lost", Number.Of(s.Lost.Total() / units.Hour), "CPU-hours: " + strings.Join(causes, ", "),
		})
	}
	return figures
}

// shareChart shows as many levels of the account tree as fit.
func shareChart(shares []metrics.AccountShare) Bars {
	chart := Bars{Title: "Usage against shares", Unit: Percent, Series: []Series{{Name: "used"}, {Name: "entitled"}}}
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
