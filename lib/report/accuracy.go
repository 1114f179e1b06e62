package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
)

// Accuracy returns the report on how near a simulation came. Its CSV is the groups, or else the misses.
func Accuracy(a *metrics.Accuracy) *Document {
	d := &Document{
		Title: titleOf(&a.About) + ": simulated against observed", Notes: notesOf(&a.About), Data: a, Sheet: accuracySheet(a),
	}
	if j := a.Judgement; j != nil {
		d.Notes = append([]string{"Verdict: " + verdictLine(&j.Verdict) + "."}, d.Notes...)
		d.Add("", judgementBlocks(j)...)
		d.Add("", baselineAdvice(&a.About, "accuracy")...)
		addDiagnosis(d, a)
	}
	d.Add("Job by job", Figures{
		{"Jobs compared", Count.OfInt(a.Jobs), leftOut(a)},
		{
			"Median start error", Span.Maybe(a.StartError.P50),
			fmt.Sprintf("%s of starts are within a minute", Percent.Maybe(a.WithinMinute)),
		},
		{"Bias", Span.Maybe(a.Bias).Signed(), "the simulated mean wait less the real one"},
		{"Wait correlation", Number.Maybe(a.Correlation), "by rank; 1 is the same order"},
		{"Same final state", Percent.Maybe(a.SameState), sameNodes(a)},
		{"Run-time error", Percent.Maybe(a.RunTimeError), "of the real run time"},
	})
	if a.HeldOut != nil {
		t := fitTable("jobs")
		if a.Calibration != nil {
			t.Add(fitRow(Text("used for calibration"), a.Calibration)...)
		}
		t.Add(fitRow(Text("left out of calibration"), a.HeldOut)...)
		d.Add("Calibration", t)
	}
	waits := distributions("")
	waits.Add(distributionRow("observed wait", Span, &a.ObservedWait)...)
	waits.Add(distributionRow("simulated wait", Span, &a.SimulatedWait)...)
	waits.Add(distributionRow("start error", Span, &a.StartError)...)
	d.Add("Waits", waits, histogramOf("Jobs by start error", a.ErrorHistogram), waitScatter(a.Sample))
	for _, breakdown := range a.Breakdowns {
		d.Add("By "+breakdown.Field, groupFits(breakdown, a.HeldOut != nil))
	}
	misses := Table{Columns: []string{"job", "name", "user", "CPUs", "observed wait", "simulated wait", "error"}}
	for _, pair := range a.Misses {
		misses.Add(Text(fmt.Sprint(pair.ID)), Text(pair.Name), Text(pair.User), Count.OfInt(pair.CPUs),
			Span.OfInt(pair.ObservedWait), Span.OfInt(pair.SimulatedWait), Span.OfInt(pair.Error).Signed())
	}
	d.Add("Largest misses", misses)
	return d
}

func sameNodes(a *metrics.Accuracy) string {
	if !a.SameNodes.IsSet() {
		return ""
	}
	return fmt.Sprintf("%s ran on the same nodes", Percent.Maybe(a.SameNodes))
}

func leftOut(a *metrics.Accuracy) string {
	var parts []string
	for _, kind := range []metrics.Class{
		{Label: "pinned by the warm start", Jobs: a.Pinned}, {Label: "ran only in reality", Jobs: a.OnlyObserved},
		{Label: "ran only in the simulation", Jobs: a.OnlySimulated}, {Label: "ran in neither", Jobs: a.Neither},
		{Label: "with one outcome only", Jobs: a.Unpaired},
	} {
		if kind.Jobs > 0 {
			parts = append(parts, fmt.Sprintf("%s %s", Count.OfInt(kind.Jobs), kind.Label))
		}
	}
	if len(parts) == 0 {
		return "none left out"
	}
	return "left out: " + strings.Join(parts, ", ")
}

func fitTable(first string) Table {
	return Table{Columns: []string{
		first, "compared", "observed wait", "simulated", "median start error", "run-time error", "its bias",
	}}
}

func fitRow(name Value, fit *metrics.Fit) []Value {
	return []Value{
		name, Count.OfInt(fit.Jobs), Span.Maybe(fit.ObservedWait.Mean), Span.Maybe(fit.SimulatedWait.Mean),
		Span.Maybe(fit.StartError.P50), Percent.Maybe(fit.RunTimeError), Percent.Maybe(fit.RunTimeBias).Signed(),
	}
}

func heldOutError(group *metrics.GroupFit) Value {
	if group.HeldOut == nil {
		return Value{}
	}
	return Percent.Of(group.HeldOut.RunTimeError.Or(math.NaN()))
}

func groupFits(breakdown metrics.FitBreakdown, heldOut bool) Table {
	t := fitTable(breakdown.Field)
	if heldOut {
		t.Columns = append(t.Columns, "error on those left out")
	}
	for _, group := range breakdown.Groups {
		t.Add(append(fitRow(groupName(group.Key), &group.Fit), heldOutError(&group))...)
	}
	return t
}

func waitScatter(pairs []metrics.Pair) Scatter {
	chart := Scatter{Title: "Each job's wait", X: Axis{"observed", Span, true}, Y: Axis{"simulated", Span, true}, Diagonal: true}
	for _, pair := range pairs {
		chart.Points = append(chart.Points,
			Point{float64(pair.ObservedWait), float64(pair.SimulatedWait), jobLabel(pair.ID, pair.Name, pair.User)})
	}
	return chart
}

func accuracySheet(a *metrics.Accuracy) *Table {
	var sheet Table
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
		sheet.Add(Count.OfInt(pair.ID), Text(pair.Name), Text(pair.User), Count.OfInt(pair.CPUs),
			Span.OfInt(pair.ObservedWait), Span.OfInt(pair.SimulatedWait), Span.OfInt(pair.Error))
	}
	return &sheet
}
