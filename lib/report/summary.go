package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// summaryGridRows is how many sites, links and errors a summary shows.
const summaryGridRows = 5

// Summary returns the report on one trace. Without charts its page has only figures and tables.
func Summary(s *metrics.Summary, charts bool) *Document {
	d := &Document{Title: titleOf(&s.About), Notes: notesOf(&s.About), Data: s, Sheet: summarySheet(s)}
	if s.Kind == metrics.Requests {
		d.Add("", Figures{{Label: "Jobs", Value: Count.OfInt(s.Jobs)}})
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
		d.Add("Simulated beside observed", append([]Block{besideObserved(s)}, baselineAdvice(&s.About, "")...)...)
	} else if s.Kind == metrics.WhatIf && s.Run == "" {
		d.Add("", Note("To see what the change did, set this beside the unchanged baseline:"), baselineCommand(&s.About, ""))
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

func headline(s *metrics.Summary) Figures {
	figures := Figures{
		{"Jobs", Count.OfInt(s.Jobs), statesOf(&s.Schedule)},
		{"Makespan", Span.OfInt(s.Makespan), fmt.Sprintf("window %s to %s", Time.OfInt(s.From), Time.OfInt(s.To).zoned())},
		{"Utilisation", Percent.Maybe(s.Utilization), capacityOf(&s.Resources)},
		{"Offered load", Percent.Maybe(s.Arrivals.OfferedLoad), whileArriving(s)},
		{"Mean wait", Span.Maybe(s.Wait.Mean), fmt.Sprintf("%s jobs waiting on average", Number.Maybe(s.QueueLength))},
		{"Throughput", Number.Maybe(s.Throughput), "jobs an hour"},
	}
	if s.Backfilled.IsSet() {
		figures = append(figures, Figure{"Backfilled", Percent.Maybe(s.Backfilled), "of the jobs that ran"})
	}
	if s.Energy != nil {
		figures = append(figures, Figure{"Energy", Energy.Of(s.Energy.Total), energyParts(s.Energy)})
	}
	return figures
}

// askedFor shows the metrics that were asked for.
func askedFor(s *metrics.Summary) (figures Figures) {
	for _, m := range s.Asked {
		figures = append(figures, Figure{Label: m.Label, Value: unitOf(m).Maybe(m.Of(s))})
	}
	return figures
}

func whileArriving(s *metrics.Summary) string {
	if s.Arrivals.To == s.To {
		return "of the CPU time in the window"
	}
	return fmt.Sprintf("of the CPU time up to the last submission, of which %s was used", Percent.Maybe(s.Arrivals.Utilization))
}

func energyParts(e *metrics.Energy) string {
	parts := []string{"the jobs' alone"}
	if e.Idle.IsSet() {
		parts = []string{fmt.Sprintf("%s for jobs, %s idle", Energy.Of(e.Jobs), Energy.Maybe(e.Idle))}
	}
	if e.Saved > 0 {
		parts = append(parts, fmt.Sprintf("powering down saved %s", Energy.Of(e.Saved)))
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
		parts[i] = fmt.Sprintf("%s %s", Count.OfInt(s.States[state]), state)
	}
	return strings.Join(parts, ", ")
}

func capacityOf(r *metrics.Resources) string {
	if r.CPUs == nil {
		return ""
	}
	text := fmt.Sprintf("of %s CPUs", Count.Of(r.CPUs.Capacity))
	if r.CPUs.Inferred {
		return text + ", the most in use at once: the trace has no machine (give --conf or --cpus)"
	}
	for _, other := range resourcesOf(r)[1:] {
		text += fmt.Sprintf("; %s %s", other.name, Percent.Maybe(other.Utilization))
	}
	return text
}

type namedResource struct {
	name string
	unit Unit
	*metrics.Resource
}

func resourcesOf(r *metrics.Resources) []namedResource {
	all := []namedResource{
		{"CPUs", Count, r.CPUs}, {"nodes", Count, r.Nodes}, {"memory", Memory, r.Memory}, {"GPUs", Count, r.GPUs},
	}
	return slices.DeleteFunc(all, func(r namedResource) bool { return r.Resource == nil })
}

func distributions(first string) Table {
	return Table{Columns: []string{first, "mean", "median", "p90", "p95", "p99", "max"}}
}

func distributionRow(name string, unit Unit, d *metrics.Distribution) []Value {
	row := []Value{Text(name)}
	for _, x := range []opt.Float{d.Mean, d.P50, d.P90, d.P95, d.P99, d.Max} {
		row = append(row, unit.Maybe(x))
	}
	return row
}

func histogramOf(title string, classes []metrics.Class) Histogram {
	for len(classes) > 0 && classes[len(classes)-1].Jobs == 0 {
		classes = classes[:len(classes)-1]
	}
	histogram := Histogram{Title: title, Unit: Count, Across: strings.TrimPrefix(title, "Jobs by "), Counts: "jobs"}
	for _, class := range classes {
		histogram.Bars = append(histogram.Bars, Bar{class.Label, float64(class.Jobs)})
	}
	return histogram
}

func waitBlocks(s *metrics.Summary) []Block {
	if s.Ran == 0 {
		return nil
	}
	t := distributions("")
	t.Add(distributionRow("wait from submission", Span, &s.Wait)...)
	t.Add(distributionRow("wait from eligibility", Span, &s.EligibleWait)...)
	t.Add(distributionRow("run time", Span, &s.RunTime)...)
	t.Add(distributionRow("slowdown", Number, &s.Slowdown)...)
	t.Add(distributionRow("bounded slowdown", Number, &s.BoundedSlowdown)...)
	shapes := Heatmap{
		Title: "Mean wait by CPUs asked for and duration", Unit: Span,
		Rows: s.WaitByShape.Sizes, Columns: s.WaitByShape.Lengths, Down: "CPUs", Across: "duration",
	}
	for _, means := range s.WaitByShape.Means {
		shapes.Values = append(shapes.Values, seriesOf("", means, 1).Values)
	}
	return []Block{t, histogramOf("Jobs by wait", s.WaitHistogram), shapes}
}

func neverRan(s *metrics.Schedule) Table {
	t := Table{Columns: []string{"state", "reason", "jobs"}, Limit: 10}
	for _, cause := range s.Unstarted {
		t.Add(Text(string(cause.State)), Text(cause.Reason), Count.OfInt(cause.Jobs))
	}
	return t
}

func besideObserved(s *metrics.Summary) Table {
	t := Table{Columns: []string{"", "simulated", "observed", "gap"}}
	add := func(name string, unit Unit, simulated, observed opt.Float) {
		gap := simulated.Or(math.NaN()) - observed.Or(math.NaN())
		t.Add(Text(name), unit.Maybe(simulated), unit.Maybe(observed), unit.Of(gap).Signed())
	}
	count := func(n int64) opt.Float { return opt.OfFloat(float64(n)) }
	o := s.Observed
	add("jobs that ran", Count, count(s.Ran), count(o.Ran))
	add("mean wait", Span, s.Wait.Mean, o.Wait.Mean)
	add("median wait", Span, s.Wait.P50, o.Wait.P50)
	add("p90 wait", Span, s.Wait.P90, o.Wait.P90)
	add("bounded slowdown", Number, s.BoundedSlowdown.Mean, o.BoundedSlowdown.Mean)
	add("utilisation", Percent, s.Utilization, o.Utilization)
	add("makespan", Span, count(s.Makespan), count(o.Makespan))
	return t
}
