package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var trustWords = map[trace.Trust]string{
	trace.TrustStarts:  "trust single starts",
	trace.TrustTotals:  "trust totals only",
	trace.TrustNothing: "do not trust",
}

// verdictLine says in one line how far a replay can be trusted.
func verdictLine(v *trace.Verdict) string {
	switch v.Trust {
	case trace.NoRecord:
		return "there is no record to check the model against"
	case trace.Unchecked:
		return "the model is unchecked; replay the unchanged history with simrun first, and make the change to its output"
	}
	line := cmp.Or(trustWords[v.Trust], string(v.Trust))
	switch {
	case v.Reason == "":
	case v.Trust == trace.TrustStarts:
		line += ", but " + v.Reason
	default:
		line += ", as " + v.Reason
	}
	if v.RealWait.IsSet() {
		line += fmt.Sprintf(" (mean wait %s, really %s)", report.Span.Maybe(v.SimulatedWait), report.Span.Maybe(v.RealWait))
	}
	return line
}

// verdictNote is the line that a report on a simulation carries, if any.
func verdictNote(about *metrics.About) string {
	switch {
	case about.Verdict == nil:
		return ""
	case about.Kind == metrics.WhatIf:
		return "Baseline: " + verdictLine(about.Verdict) + "."
	}
	return "Verdict: " + verdictLine(about.Verdict) + "."
}

// judgementBlocks gives the figures that a verdict stands on.
func judgementBlocks(j *trust.Judgement) []report.Block {
	t := report.Table{Columns: []string{"error of", "this replay", "guessing the median"}}
	all := []*trust.Errors{&j.Model, &j.Guess}
	if j.Noise != nil {
		t.Columns = append(t.Columns, "between repeats")
		all = append(all, j.Noise)
	}
	row := func(label string, cell func(*trust.Errors) report.Value) {
		values := []report.Value{report.Text(label)}
		for _, errors := range all {
			values = append(values, cell(errors))
		}
		t.Add(values...)
	}
	signed := func(e *trust.Errors, x float64) report.Value {
		if e == j.Noise {
			return report.Percent.Of(x)
		}
		return report.Percent.Of(x).Signed()
	}
	row("mean wait", func(e *trust.Errors) report.Value { return signed(e, e.Mean) })
	row("p90 wait", func(e *trust.Errors) report.Value { return signed(e, e.P90) })
	row("daily queue length", func(e *trust.Errors) report.Value { return report.Percent.Of(e.Queue) })
	row("single waits, as a log", func(e *trust.Errors) report.Value { return report.Text(fmt.Sprintf("%.2f", e.Single)) })

	basis := fmt.Sprintf("This stands on %s jobs", report.Count.OfInt(j.Verdict.Jobs))
	if j.HeldOut {
		basis += " that calibration held out"
	}
	if j.Repeats > 1 {
		basis += fmt.Sprintf(", over %d repeats", j.Repeats)
	}
	blocks := []report.Block{t, widget.Note(basis + ".")}
	if j.Inferred.Jobs > 0 {
		blocks = append(blocks, widget.Note(fmt.Sprintf("Inferred holds and dependencies of %s explain %s of the real waiting. "+
			"That is no credit to the model, and is left out above.",
			remark.Plural(j.Inferred.Jobs, "job"), report.Percent.Of(j.Inferred.Share))))
	}
	return blocks
}

func addDiagnosis(d *report.Document, a *metrics.Accuracy) {
	places := report.Table{Columns: []string{"", "jobs", "share of the error", "real wait", "simulated"}}
	for _, p := range a.Places {
		places.Add(report.Text(p.Field+" "+cmp.Or(p.Key, "(none)")), report.Count.OfInt(p.Jobs),
			report.Percent.Of(p.Share), report.Span.Of(p.RealWait), report.Span.Of(p.SimulatedWait))
	}
	d.Add("Where the error lies", places)
	var causes []widget.Line
	for _, cause := range a.Causes {
		causes = append(causes, widget.Line{Label: "-", Text: cause})
	}
	addLines(d, "Likely causes", causes)
	if flags, advised := remedyFlags[a.Next]; advised {
		source := sourceCommand(&a.Header)
		if a.Next == trust.Repeat { // It has the machine that was given or fitted.
			source = "cat THIS_TRACE"
		}
		d.Add("Try next", widget.Command(source+" | simrun "+flags+" | tracestat accuracy"))
	}
	var inferred []widget.Line
	for _, i := range a.Header.Inferred {
		text := cmp.Or(i.Text, "inferred")
		if i.With.IsSet() {
			text += fmt.Sprintf(" (error %.2f with, %.2f without)", i.With.Or(0), i.Without.Or(0))
		}
		inferred = append(inferred, widget.Line{Label: string(i.Subject), Text: text})
	}
	addLines(d, "What was inferred", inferred)
}

func addLines(d *report.Document, title string, lines []widget.Line) {
	if len(lines) > 0 {
		d.Add(title, widget.Facts{{Lines: lines}})
	}
}

var remedyFlags = map[trust.Remedy]string{
	trust.Calibrate: "--calibrate",
	trust.Configure: "--conf /etc/slurm --calibrate",
	trust.RealSlurm: "--conf /etc/slurm --engine slurm",
	trust.Repeat:    "--repeat 5",
}

// Accuracies returns the reports on several simulations. People get the runs ranked by fit, and the best in full;
// programs get every trace.
func Accuracies(all []*metrics.Accuracy, format report.Format) (documents []*report.Document) {
	if format == report.FormatJSON || format == report.FormatCSV {
		for _, a := range all {
			documents = append(documents, Accuracy(a))
		}
		return documents
	}
	runs := slices.SortedStableFunc(slices.Values(all), func(a, b *metrics.Accuracy) int { return a.Rank - b.Rank })
	runs = slices.CompactFunc(runs, func(a, b *metrics.Accuracy) bool { return a.Rank == b.Rank })
	if len(runs) > 1 {
		documents = append(documents, fitRanking(runs))
	}
	return append(documents, Accuracy(runs[0]))
}

func fitRanking(runs []*metrics.Accuracy) *report.Document {
	t := report.Table{Columns: []string{"run", "rank", "verdict", "mean wait", "p90 wait", "daily queue", "single waits"}}
	for _, a := range runs {
		name := report.Text(cmp.Or(a.Run, strings.Join(a.Changes, "; "), fmt.Sprint("trace ", a.Number)))
		e := a.Judgement.Model
		t.Add(name, report.Count.OfInt(int64(a.Rank)), report.Text(trustWords[a.Judgement.Verdict.Trust]),
			report.Percent.Of(e.Mean).Signed(), report.Percent.Of(e.P90).Signed(),
			report.Percent.Of(e.Queue), report.Text(fmt.Sprintf("%.2f", e.Single)))
	}
	d := &report.Document{Title: "Runs by their errors against the record, the best first"}
	d.Add("", t)
	return d
}
