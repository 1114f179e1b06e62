package pages

import (
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
)

// Accuracy returns the report on how near a simulation came. Its CSV is the groups, or else the misses.
func Accuracy(a *metrics.Accuracy) *report.Document {
	d := &report.Document{
		Title: titleOf(&a.About) + ": simulated against observed", Notes: notesOf(&a.About), Data: a, Sheet: accuracySheet(a),
	}
	if j := a.Judgement; j != nil {
		d.Notes = append([]string{"Verdict: " + verdictLine(&j.Verdict) + "."}, d.Notes...)
		d.Add("", judgementBlocks(j)...)
		d.Add("", baselineAdvice(&a.About, "accuracy")...)
		addDiagnosis(d, a)
	}
	d.Add("Job by job", report.Figures{
		{Label: "Jobs compared", Value: report.Count.OfInt(a.Jobs), Detail: leftOut(a)},
		{
			Label: "Median start error", Value: report.Span.Maybe(a.StartError.P50),
			Detail: fmt.Sprintf("%s of starts are within a minute", report.Percent.Maybe(a.WithinMinute)),
		},
		{Label: "Bias", Value: report.Span.Maybe(a.Bias).Signed(), Detail: "the simulated mean wait less the real one"},
		{Label: "Wait correlation", Value: report.Number.Maybe(a.Correlation), Detail: "by rank; 1 is the same order"},
		{Label: "Same final state", Value: report.Percent.Maybe(a.SameState), Detail: sameNodes(a)},
		{Label: "Run-time error", Value: report.Percent.Maybe(a.RunTimeError), Detail: "of the real run time"},
	})
	if a.HeldOut != nil {
		t := fitTable("jobs")
		if a.Calibration != nil {
			t.Add(fitRow(report.Text("used for calibration"), a.Calibration)...)
		}
		t.Add(fitRow(report.Text("left out of calibration"), a.HeldOut)...)
		d.Add("Calibration", t)
	}
	waits := distributions("")
	waits.Add(distributionRow("observed wait", report.Span, &a.ObservedWait)...)
	waits.Add(distributionRow("simulated wait", report.Span, &a.SimulatedWait)...)
	waits.Add(distributionRow("start error", report.Span, &a.StartError)...)
	d.Add("Waits", waits, histogramOf("Jobs by start error", a.ErrorHistogram), waitScatter(a.Sample))
	for _, breakdown := range a.Breakdowns {
		d.Add("By "+breakdown.Field, groupFits(breakdown, a.HeldOut != nil))
	}
	misses := report.Table{Columns: []string{"job", "name", "user", "CPUs", "observed wait", "simulated wait", "error"}}
	for _, pair := range a.Misses {
		misses.Add(report.Text(fmt.Sprint(pair.ID)), report.Text(pair.Name),
			report.Text(pair.User), report.Count.OfInt(pair.CPUs),
			report.Span.OfInt(pair.ObservedWait), report.Span.OfInt(pair.SimulatedWait), report.Span.OfInt(pair.Error).Signed())
	}
	d.Add("Largest misses", misses)
	return d
}

func sameNodes(a *metrics.Accuracy) string {
	if !a.SameNodes.IsSet() {
		return ""
	}
	return fmt.Sprintf("%s ran on the same nodes", report.Percent.Maybe(a.SameNodes))
}

func leftOut(a *metrics.Accuracy) string {
	var parts []string
	for _, kind := range []metrics.Class{
		{Label: "pinned by the warm start", Jobs: a.Pinned}, {Label: "ran only in reality", Jobs: a.OnlyObserved},
		{Label: "ran only in the simulation", Jobs: a.OnlySimulated}, {Label: "ran in neither", Jobs: a.Neither},
		{Label: "with one outcome only", Jobs: a.Unpaired},
	} {
		if kind.Jobs > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", report.Count.OfInt(kind.Jobs), kind.Label))
		}
	}
	if len(parts) == 0 {
		return "none left out"
	}
	return "left out: " + strings.Join(parts, ", ")
}

func fitTable(first string) report.Table {
	return report.Table{Columns: []string{
		first, "compared", "observed wait", "simulated", "median start error", "run-time error", "its bias",
	}}
}

func fitRow(name report.Value, fit *metrics.Fit) []report.Value {
	return []report.Value{
		name, report.Count.OfInt(fit.Jobs), report.Span.Maybe(fit.ObservedWait.Mean), report.Span.Maybe(fit.SimulatedWait.Mean),
		report.Span.Maybe(fit.StartError.P50), report.Percent.Maybe(fit.RunTimeError),
		report.Percent.Maybe(fit.RunTimeBias).Signed(),
	}
}

func heldOutError(group *metrics.GroupFit) report.Value {
	if group.HeldOut == nil {
		return report.Value{}
	}
	return report.Percent.Of(group.HeldOut.RunTimeError.Or(math.NaN()))
}

func groupFits(breakdown metrics.FitBreakdown, heldOut bool) report.Table {
	t := fitTable(breakdown.Field)
	if heldOut {
		t.Columns = append(t.Columns, "error on those left out")
	}
	for _, group := range breakdown.Groups {
		t.Add(append(fitRow(groupName(group.Key), &group.Fit), heldOutError(&group))...)
	}
	return t
}

func waitScatter(pairs []metrics.Pair) widget.Scatter {
	chart := widget.Scatter{
		Title: "Each job's wait", X: widget.Axis{Label: "observed", Unit: report.Span, Log: true},
		Y: widget.Axis{Label: "simulated", Unit: report.Span, Log: true}, Diagonal: true,
	}
	for _, pair := range pairs {
		chart.Points = append(chart.Points,
			widget.Point{
				X: float64(pair.ObservedWait), Y: float64(pair.SimulatedWait),
				Label: widget.JobLabel(pair.ID, pair.Name, pair.User),
			})
	}
	return chart
}

func accuracySheet(a *metrics.Accuracy) *report.Table {
	var sheet report.Table
	var r record
	for _, breakdown := range a.Breakdowns {
		for _, group := range breakdown.Groups {
			r.group(breakdown.Field, group.Key, len(a.Breakdowns))
			r.count("jobs", group.Jobs)
			r.number("observed_wait_mean", group.ObservedWait.Mean)
			r.number("simulated_wait_mean", group.SimulatedWait.Mean)
			r.distribution("start_error", &group.StartError)
			r.number("run_time_error", group.RunTimeError)
			r.put("held_out_run_time_error", heldOutError(&group))
			r.addTo(&sheet)
		}
	}
	if len(sheet.Rows) > 0 {
		return &sheet
	}
	sheet.Columns = []string{"id", "name", "user", "cpus", "observed_wait", "simulated_wait", "error"}
	for _, pair := range a.Misses {
		sheet.Add(report.Count.OfInt(pair.ID), report.Text(pair.Name), report.Text(pair.User), report.Count.OfInt(pair.CPUs),
			report.Span.OfInt(pair.ObservedWait), report.Span.OfInt(pair.SimulatedWait), report.Span.OfInt(pair.Error))
	}
	return &sheet
}
