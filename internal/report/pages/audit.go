package pages

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Audit returns the report on a schedule's violations. Text and HTML list at most so many.
func Audit(result *audit.Result, header *trace.Header, most int) *report.Document {
	d := &report.Document{Title: remark.Plural(result.Jobs, "job") + " checked: no rule is broken", Data: result}
	if result.Broken > 0 {
		d.Title = remark.Plural(result.Jobs, "job") + " checked: " + remark.Plural(result.Broken, "violation")
	}
	if header.Run != nil {
		d.Title = header.Run.Name + ": " + d.Title
	}
	if header.Stale {
		d.Notes = append(d.Notes, staleNote)
	}
	for _, what := range result.Unchecked {
		d.Notes = append(d.Notes, "Not checked: "+what+".")
	}
	var counts report.Figures
	for _, rule := range slices.Sorted(maps.Keys(result.ByRule)) {
		counts = append(counts, report.Figure{Label: string(rule), Value: report.Count.OfInt(result.ByRule[rule])})
	}
	violations := report.Table{Columns: []string{"time", "job", "rule", "detail"}, Limit: most}
	for _, v := range result.Violations {
		violations.Add(report.Time.OfInt(v.Time), report.Text(fmt.Sprint(v.Job)),
			report.Text(string(v.Rule)), report.Text(v.Detail))
	}
	d.Sheet = &violations
	d.Add("", counts, violations)
	return d
}
