// Package pages builds each report of tracestat, as a [report.Document], from its numbers.
package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// summaryGridRows is how many sites, links and errors a summary shows.
const summaryGridRows = 5

// Summary returns the report on one trace. Without charts its page has only figures and tables.
func Summary(s *metrics.Summary, charts bool) *report.Document {
	d := &report.Document{Title: titleOf(&s.About), Notes: notesOf(&s.About), Data: s, Sheet: summarySheet(s)}
	if s.Kind == metrics.Requests {
		d.Add("", report.Figures{{Label: "Jobs", Value: report.Count.OfInt(s.Jobs)}})
		addBreakdowns(d, s)
		return d
	}
	d.Add("", headline(s))
	d.Add("", askedFor(s))
	if charts {
		d.Add("Over time", timeCharts(s)...)
	}
	addOversubscription(d, s.Oversubscription)
	d.Add("Waits", waitBlocks(s)...)
	d.Add("Who waits longest, and why", longestBlocks(s)...)
	d.Add("Jobs that never ran", neverRan(&s.Schedule))
	if s.Observed != nil {
		d.Add("Simulated beside observed", append([]report.Block{besideObserved(s)}, baselineAdvice(&s.About, "")...)...)
	} else if s.Kind == metrics.WhatIf && s.Run == "" {
		d.Add("", widget.Note("To see what the change did, set this beside the unchanged baseline:"),
			baselineCommand(&s.About, ""))
	}
	addBreakdowns(d, s)
	if s.Grid != nil {
		addGrid(d, s.Grid, summaryGridRows)
	}
	if s.Ran > 0 {
		d.Add("Use of the machine", useBlocks(&s.Schedule)...)
	}
	return d
}

func headline(s *metrics.Summary) report.Figures {
	figures := report.Figures{
		{Label: "Jobs", Value: report.Count.OfInt(s.Jobs), Detail: statesOf(&s.Schedule)},
		{
			Label: "Makespan", Value: report.Span.OfInt(s.Makespan),
			Detail: fmt.Sprintf("window %s to %s", report.Time.OfInt(s.From), report.Time.OfInt(s.To).Zoned()),
		},
		{Label: "Utilisation", Value: report.Percent.Maybe(s.Utilization), Detail: capacityOf(&s.Resources)},
		{Label: "Offered load", Value: report.Percent.Maybe(s.Arrivals.OfferedLoad), Detail: whileArriving(s)},
		{
			Label: "Mean wait", Value: report.Span.Maybe(s.Wait.Mean),
			Detail: fmt.Sprintf("%s jobs waiting on average", report.Number.Maybe(s.QueueLength)),
		},
		{Label: "Throughput", Value: report.Number.Maybe(s.Throughput), Detail: "jobs an hour"},
	}
	if s.Backfilled.IsSet() {
		figures = append(figures, report.Figure{
			Label: "Backfilled", Value: report.Percent.Maybe(s.Backfilled), Detail: "of the jobs that ran",
		})
	}
	if s.Energy != nil {
		figures = append(figures, report.Figure{
			Label: "Energy", Value: report.Energy.Of(s.Energy.Total), Detail: energyParts(s.Energy),
		})
	}
	return figures
}

// askedFor shows the metrics that were asked for.
func askedFor(s *metrics.Summary) (figures report.Figures) {
	for _, m := range s.Asked {
		figures = append(figures, report.Figure{Label: m.Label, Value: unitOf(m).Maybe(m.Of(s))})
	}
	return figures
}

func whileArriving(s *metrics.Summary) string {
	if s.Arrivals.To == s.To {
		return "of the CPU time in the window"
	}
	return fmt.Sprintf("of the CPU time up to the last submission, of which %s was used",
		report.Percent.Maybe(s.Arrivals.Utilization))
}

func energyParts(e *metrics.Energy) string {
	parts := []string{"the jobs' alone"}
	if e.Idle.IsSet() {
		parts = []string{fmt.Sprintf("%s for jobs, %s idle", report.Energy.Of(e.Jobs), report.Energy.Maybe(e.Idle))}
	}
	if e.Saved > 0 {
		parts = append(parts, fmt.Sprintf("powering down saved %s", report.Energy.Of(e.Saved)))
	}
	if e.MeasuredRuns > 0 {
		parts = append(parts, remark.Plural(e.MeasuredRuns, "run")+" measured")
	}
	if e.UnknownRuns > 0 {
		parts = append(parts, remark.Plural(e.UnknownRuns, "run")+" unknown, and left out")
	}
	return strings.Join(parts, "; ")
}

func statesOf(s *metrics.Schedule) string {
	states := slices.SortedFunc(maps.Keys(s.States), func(a, b trace.State) int {
		return cmp.Or(cmp.Compare(s.States[b], s.States[a]), cmp.Compare(a, b))
	})
	parts := make([]string, len(states))
	for i, state := range states {
		parts[i] = fmt.Sprintf("%s %s", report.Count.OfInt(s.States[state]), state)
	}
	return strings.Join(parts, ", ")
}

func capacityOf(r *metrics.Resources) string {
	if r.CPUs == nil {
		return ""
	}
	text := fmt.Sprintf("of %s CPUs", report.Count.Of(r.CPUs.Capacity))
	if r.CPUs.Inferred {
		return text + ", the most in use at once: the trace has no machine (give --conf or --cpus)"
	}
	for _, other := range resourcesOf(r)[1:] {
		text += fmt.Sprintf("; %s %s", other.name, report.Percent.Maybe(other.Utilization))
	}
	return text
}

type namedResource struct {
	name string
	unit report.Unit
	*metrics.Resource
}

func resourcesOf(r *metrics.Resources) []namedResource {
	all := []namedResource{
		{"CPUs", report.Count, r.CPUs}, {"nodes", report.Count, r.Nodes},
		{"memory", report.Memory, r.Memory}, {"GPUs", report.Count, r.GPUs},
	}
	return slices.DeleteFunc(all, func(r namedResource) bool { return r.Resource == nil })
}

func distributions(first string) report.Table {
	return report.Table{Columns: []string{first, "mean", "median", "p90", "p95", "p99", "max"}}
}

func distributionRow(name string, unit report.Unit, d *tally.Distribution) []report.Value {
	row := []report.Value{report.Text(name)}
	for _, x := range []opt.Float{d.Mean, d.P50, d.P90, d.P95, d.P99, d.Max} {
		row = append(row, unit.Maybe(x))
	}
	return row
}

func histogramOf(title string, classes []metrics.Class) widget.Histogram {
	for len(classes) > 0 && classes[len(classes)-1].Jobs == 0 {
		classes = classes[:len(classes)-1]
	}
	histogram := widget.Histogram{Title: title, Unit: report.Count, Across: strings.TrimPrefix(title, "Jobs by "), Counts: "jobs"}
	for _, class := range classes {
		histogram.Bars = append(histogram.Bars, widget.Bar{Label: class.Label, Value: float64(class.Jobs)})
	}
	return histogram
}

func waitBlocks(s *metrics.Summary) []report.Block {
	if s.Ran == 0 {
		return nil
	}
	t := distributions("")
	t.Add(distributionRow("wait from submission", report.Span, &s.Wait)...)
	t.Add(distributionRow("wait from eligibility", report.Span, &s.EligibleWait)...)
	t.Add(distributionRow("run time", report.Span, &s.RunTime)...)
	t.Add(distributionRow("slowdown", report.Number, &s.Slowdown)...)
	t.Add(distributionRow("bounded slowdown", report.Number, &s.BoundedSlowdown)...)
	shapes := widget.Heatmap{
		Title: "Mean wait by CPUs asked for and duration", Unit: report.Span,
		Rows: s.WaitByShape.Sizes, Columns: s.WaitByShape.Lengths, Down: "CPUs", Across: "duration",
	}
	for _, means := range s.WaitByShape.Means {
		shapes.Values = append(shapes.Values, seriesOf("", means, 1).Values)
	}
	return []report.Block{t, histogramOf("Jobs by wait", s.WaitHistogram), shapes}
}

func neverRan(s *metrics.Schedule) report.Table {
	t := report.Table{Columns: []string{"state", "reason", "jobs"}, Limit: 10}
	for _, cause := range s.Unstarted {
		t.Add(report.Text(string(cause.State)), report.Text(cause.Reason), report.Count.OfInt(cause.Jobs))
	}
	return t
}

func besideObserved(s *metrics.Summary) report.Table {
	t := report.Table{Columns: []string{"", "simulated", "observed", "gap"}}
	add := func(name string, unit report.Unit, simulated, observed opt.Float) {
		gap := simulated.Or(math.NaN()) - observed.Or(math.NaN())
		t.Add(report.Text(name), unit.Maybe(simulated), unit.Maybe(observed), unit.Of(gap).Signed())
	}
	add("jobs that ran", report.Count, opt.OfFloat(float64(s.Ran)), opt.OfFloat(float64(s.Observed.Ran)))
	observed := &metrics.Summary{Schedule: *s.Observed}
	for _, name := range []string{metricname.MeanWait, "wait.p50", metricname.P90Wait,
		"bounded_slowdown.mean", metricname.Utilization, "makespan"} {
		m := metrics.Named(name)
		add(m.Label, unitOf(m), m.Of(s), m.Of(observed))
	}
	return t
}
