package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ComparisonOptions say how much of a comparison is shown after its first screen.
type ComparisonOptions struct {
	Top int // How many of the groups that gain most are listed, and how many that lose most.
	// Groups lists them in text too, however many runs there are.
	Groups bool
}

const (
	// maxDescribed is how many runs the first screen describes beyond their line in the ranking.
	maxDescribed = 6
	// maxDetailed is how many runs the text gives in full without being asked.
	maxDetailed = 3
	// maxRunName is how much of a name the ranking shows in text.
	maxRunName = 32
)

// Comparison returns the report on several runs: first what a decision needs, then each run in full.
func Comparison(c *compare.Comparison, options ComparisonOptions) *report.Document {
	baseline := c.Baseline()
	d := &report.Document{
		Title: remark.Plural(int64(len(c.Runs)), "run") + " compared",
		Notes: comparisonNotes(c), Data: c, Sheet: comparisonSheet(c),
	}
	if baseline.Name != "baseline" {
		d.Title += "; the baseline is " + baseline.Name
	}
	if baseline.Repeats > 0 && baseline.Summaries[0].Source == trace.SourceDemo {
		d.Title = demoName + ": " + d.Title
	}
	d.Script = comparisonScript(c)
	if c.Search != nil {
		d.Add("", widget.Conclusion(SearchConclusion(c)), requirements(c))
	}
	d.Add("", ranking(c))
	told := consequences(c)
	d.Add("", told[:min(len(told), maxDescribed)], widget.OnPage(told[min(len(told), maxDescribed):]))
	d.Add("", caveats(c))
	if c.Search != nil {
		d.Add("The search", searchBlocks(c)...)
	}
	d.Add("", runCharts(c)...)
	for _, run := range c.Ranked() {
		if run != baseline && run.Repeats > 0 && baseline.Repeats > 0 {
			d.Add(run.Name+" against "+baseline.Name, details(c, run, options)...)
		}
	}
	return d
}

func comparisonNotes(c *compare.Comparison) (notes []string) {
	for _, failure := range c.Failed {
		name := failure.Name
		if failure.Repeat.IsSet() {
			name += ", repeat " + failure.Repeat.String()
		}
		notes = append(notes, fmt.Sprintf("FAILED, and in none of the numbers: %s: %s", name, failure.Error))
	}
	for _, run := range c.Runs {
		if run.Repeats > 0 && (run.Summaries[0].Stale || run.Summaries[0].Kind == metrics.Requests) {
			notes = append(notes, run.Name+" has stale outcomes or none: put it through simrun first.")
		}
	}
	for i, m := range c.Metrics {
		isKnown := slices.ContainsFunc(c.Runs, func(run compare.Variant) bool { return run.Metrics[m.Name].Mean.IsSet() })
		switch {
		case isKnown || i >= c.Asked && m.Name != c.RankedBy:
		case m.Unit == metrics.KWh:
			notes = append(notes, "No run has "+m.Label+": give the nodes' watts, as in --watts 120,450.")
		default:
			notes = append(notes, "No run has "+m.Label+": no job counts towards it, or the machine does not say.")
		}
	}
	return notes
}

// columnsOf returns the metrics that stand beside the ranking one: those asked for, and what a gain may cost.
func columnsOf(c *compare.Comparison) (columns []*metrics.Metric) {
	always := []string{
		metricname.Utilization, metricname.Completed, metricname.Killed, metricname.NeverRan,
		metricname.Preempted, metricname.EnergyUsed, metricname.BytesMoved,
	}
	for i, m := range c.Metrics {
		differs := slices.ContainsFunc(c.Runs, func(run compare.Variant) bool { return run.Metrics[m.Name].Change.IsReal() })
		if m.Name != c.RankedBy && (i < c.Asked || slices.Contains(always, m.Name) || m.Name == metricname.Nodes && differs) {
			columns = append(columns, m)
		}
	}
	return columns
}

func ranking(c *compare.Comparison) report.Table {
	ranked, columns := c.Ranking(), columnsOf(c)
	t := report.Table{
		Title: "Ranked by " + ranked.Label, Columns: []string{"rank", "run", ranked.Label, "change", "verdict"}, MaxCell: maxRunName,
	}
	keys, values := sweptValues(c)
	if values != nil {
		t.Title += "; each run is named by its " + strings.Join(keys, ", ")
	}
	t.TextColumns = slices.Clone(t.Columns)
	if len(ranked.Label) > len("bounded slowdown") { // The title has it.
		t.TextColumns[2] = "value"
	}
	for _, m := range columns {
		t.Columns = append(t.Columns, m.Label)
		t.TextColumns = append(t.TextColumns, strings.TrimPrefix(strings.TrimPrefix(m.Label, "jobs "), "that "))
	}
	for _, run := range c.Ranked() {
		result, name, judged := run.Metrics[ranked.Name], cmp.Or(values[run.Name], run.Name), verdict(run.Verdict)
		if run.Failed > 0 {
			name += fmt.Sprintf(" (%d failed)", run.Failed)
		}
		if run == c.Baseline() {
			judged = report.Text("baseline")
		}
		row := []report.Value{
			report.Count.Of(float64(run.Rank)), report.Text(name), unitOf(ranked).Maybe(result.Mean),
			signedChange(unitOf(ranked), result.Change), judged,
		}
		for _, m := range columns {
			row = append(row, unitOf(m).Maybe(run.Metrics[m.Name].Mean))
		}
		t.Add(row...)
	}
	return t
}

// sweptValues returns the keys of a sweep and each run's values, by its name, if the names are too long for the
// ranking. Cutting them short would keep the keys, which all share, and drop what tells them apart.
func sweptValues(c *compare.Comparison) (keys []string, byName map[string]string) {
	if !slices.ContainsFunc(c.Runs, func(run compare.Variant) bool { return len(run.Name) > maxRunName }) {
		return nil, nil
	}
	byName = map[string]string{}
	for _, run := range c.Runs {
		var own, values []string
		for word := range strings.FieldsSeq(run.Name) {
			key, value, isSetting := strings.Cut(word, "=")
			if !isSetting {
				return nil, nil
			}
			own, values = append(own, key), append(values, cmp.Or(value, "-"))
		}
		if keys != nil && !slices.Equal(keys, own) {
			return nil, nil
		}
		keys, byName[run.Name] = own, strings.Join(values, ", ")
	}
	return keys, byName
}

// caveats says how sure the verdicts are, how heavy the load was, and how far the model is trusted.
func caveats(c *compare.Comparison) widget.Facts {
	facts := widget.Fact{Lines: []widget.Line{
		{Label: "how sure", Text: certainty(c)}, {Label: "load", Text: load(c)}, {Label: "trust", Text: verdictLine(&c.Trust)},
	}}
	return widget.Facts{facts}
}

func certainty(c *compare.Comparison) string {
	fewest := slices.MinFunc(c.Runs, func(a, b compare.Variant) int { return a.Repeats - b.Repeats }).Repeats
	switch {
	case fewest < 2:
		return "Not at all: schedules are chaotic, and a single run cannot tell a change from noise. Use simrun --repeat 5."
	case c.Search != nil:
		return fmt.Sprintf("%d repeats each, on seeds that the search did not use; ± is the 95%% interval.", fewest)
	}
	return fmt.Sprintf("%d repeats each; ± is the 95%% interval. A verdict needs more, the more metrics and groups there are.", fewest)
}

func load(c *compare.Comparison) string {
	baseline := c.Baseline()
	offered := baseline.Metrics[metricname.OfferedLoad].Mean
	if !offered.IsSet() {
		return ""
	}
	text := fmt.Sprintf("The baseline's jobs offer %s of its CPU time.", report.Percent.Maybe(offered))
	if first := baseline.Summaries[0]; first.Arrivals.To < first.To {
		measured := "Utilisation leaves"
		if first.Energy != nil {
			measured = "Utilisation and idle energy leave"
		}
		text += " " + measured + " out the tail after the last submission."
	}
	return text
}

// runCharts draws the ranking metric, those asked for, and the main costs.
func runCharts(c *compare.Comparison) (charts []report.Block) {
	for i, m := range c.Metrics {
		if m.Name != c.RankedBy && i >= c.Asked &&
			!slices.Contains([]string{metricname.P90Wait, metricname.Utilization, metricname.EnergyUsed}, m.Name) {
			continue
		}
		chart := widget.Bars{Title: "By run: " + m.Label, Unit: unitOf(m), Series: make([]widget.Series, 1)}
		for _, run := range c.Ranked() {
			result := run.Metrics[m.Name]
			chart.Labels = append(chart.Labels, run.Name)
			chart.Series[0].Values = append(chart.Series[0].Values, result.Mean.Or(math.NaN()))
			chart.Margins = append(chart.Margins, result.Margin.Or(0))
		}
		charts = append(charts, widget.OnPage(chart))
	}
	return charts
}

func details(c *compare.Comparison, run *compare.Variant, options ComparisonOptions) []report.Block {
	t := report.Table{Columns: []string{"metric", "baseline", "this run", "change", "relative", "verdict"}}
	for i, m := range c.Metrics {
		before := c.Baseline().Metrics[m.Name]
		after := run.Metrics[m.Name]
		unit := unitOf(m)
		if i < c.Asked || m.Name == c.RankedBy || after.Change != nil && !isTrifle(m, after.Change) {
			t.Add(report.Text(m.Label), unit.Maybe(before.Mean), unit.Maybe(after.Mean),
				signedChange(unit, after.Change), relative(after.Change), verdictOf(after.Change))
		}
	}
	blocks := []report.Block{t}
	for _, shifts := range run.Shifts {
		var table report.Block = shiftTable(shifts, options.Top)
		if len(c.Runs) > maxDetailed && !options.Groups {
			table = widget.OnPage(table)
		}
		blocks = append(blocks, table)
	}
	return blocks
}

func shiftTable(shifts compare.Shifts, top int) report.Table {
	groups := shifts.Groups
	if len(groups) == 1 && groups[0].Verdict != compare.LosesJobs { // It would repeat the mean wait.
		return report.Table{}
	}
	t := report.Table{
		Title:   "Who gains and who loses: mean wait by " + shifts.Field,
		Columns: []string{shifts.Field, "jobs", "baseline", "this run", "change", "relative", "verdict"},
	}
	if top < len(groups)-top {
		groups = slices.DeleteFunc(slices.Clone(groups), func(g compare.Shift) bool {
			return g.Verdict == compare.Same || g.Verdict == compare.WithinNoise
		})
		t.Title += fmt.Sprintf(" (%d of %d changed)", len(groups), len(shifts.Groups))
	}
	if top < len(groups)-top {
		groups = slices.Concat(groups[:top], groups[len(groups)-top:])
	}
	if slices.ContainsFunc(groups, func(g compare.Shift) bool { return g.JobsLost > 0 }) {
		t.Columns = append(t.Columns, "jobs lost")
	}
	for _, g := range groups {
		t.Add(groupName(g.Key), report.Count.Maybe(g.Jobs), report.Span.Maybe(g.Baseline), report.Span.Maybe(g.Wait),
			signedChange(report.Span, g.Change), relative(g.Change), verdict(g.Verdict), report.Number.Of(g.JobsLost))
	}
	return t
}

// comparisonSheet has a row for each metric of each run, and then for each of its groups.
func comparisonSheet(c *compare.Comparison) *report.Table {
	sheet := &report.Table{Columns: []string{
		"run", "repeats", "failed", "by", "key", "metric", "mean", "margin", "change", "change_margin", "relative", "verdict",
	}}
	for _, run := range c.Runs {
		add := func(field, key, metric string, value compare.Estimate, change *compare.Change, v compare.Verdict) {
			if change == nil {
				change = new(compare.Change)
			}
			sheet.Add(report.Text(run.Name), report.Count.Of(float64(run.Repeats)),
				report.Count.Of(float64(run.Failed)), report.Text(field), report.Text(key), report.Text(metric),
				report.Number.Maybe(value.Mean), report.Number.Maybe(value.Margin),
				report.Number.Maybe(change.Mean), report.Number.Maybe(change.Margin),
				report.Number.Maybe(change.Relative), report.Text(string(v)))
		}
		for _, m := range c.Metrics {
			result := run.Metrics[m.Name]
			var judged compare.Verdict
			if result.Change != nil {
				judged = result.Change.Verdict
			}
			add("", "", m.Name, result.Estimate, result.Change, judged)
		}
		for _, shifts := range run.Shifts {
			for _, g := range shifts.Groups {
				add(shifts.Field, g.Key, metricname.MeanWait, compare.Estimate{Mean: g.Wait}, g.Change, g.Verdict)
			}
		}
	}
	return sheet
}
