package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/compare"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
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
)

// Comparison returns the report on several runs: first what a decision needs, then each run in full.
func Comparison(c *compare.Comparison, options ComparisonOptions) *Document {
	baseline := c.Baseline()
	d := &Document{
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
		d.Add("", Conclusion(SearchConclusion(c)), requirements(c))
	}
	d.Add("", ranking(c))
	told := consequences(c)
	d.Add("", told[:min(len(told), maxDescribed)], onPage(told[min(len(told), maxDescribed):]))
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
	return notes
}

// columnsOf returns the metrics that stand beside the ranking one: those asked for, and what a gain may cost.
func columnsOf(c *compare.Comparison) (columns []*metrics.Metric) {
	always := []string{
		metrics.Utilization, metrics.Completed, metrics.Killed, metrics.NeverRan,
		metrics.Preempted, metrics.EnergyUsed, metrics.BytesMoved,
	}
	for i, m := range c.Metrics {
		differs := slices.ContainsFunc(c.Runs, func(run compare.Variant) bool { return run.Metrics[m.Name].Change.IsReal() })
		if m.Name != c.RankedBy && (i < c.Asked || slices.Contains(always, m.Name) || m.Name == metrics.Nodes && differs) {
			columns = append(columns, m)
		}
	}
	return columns
}

func ranking(c *compare.Comparison) Table {
	ranked, columns := c.Ranking(), columnsOf(c)
	t := Table{
		Title: "Ranked by " + ranked.Label, Columns: []string{"rank", "run", ranked.Label, "change", "verdict"}, maxCell: 32,
	}
	t.textColumns = slices.Clone(t.Columns)
	if len(ranked.Label) > len("bounded slowdown") { // The title has it.
		t.textColumns[2] = "value"
	}
	for _, m := range columns {
		t.Columns = append(t.Columns, m.Label)
		t.textColumns = append(t.textColumns, strings.TrimPrefix(strings.TrimPrefix(m.Label, "jobs "), "that "))
	}
	for _, run := range c.Ranked() {
		result, name, judged := run.Metrics[ranked.Name], run.Name, verdict(run.Verdict)
		if run.Failed > 0 {
			name += fmt.Sprintf(" (%d failed)", run.Failed)
		}
		if run == c.Baseline() {
			judged = Text("baseline")
		}
		row := []Value{
			Count.Of(float64(run.Rank)), Text(name), unitOf(ranked).Maybe(result.Mean),
			unitOf(ranked).change(result.Change), judged,
		}
		for _, m := range columns {
			row = append(row, unitOf(m).Maybe(run.Metrics[m.Name].Mean))
		}
		t.Add(row...)
	}
	return t
}

// caveats says how sure the verdicts are, how heavy the load was, and how far the model is trusted.
func caveats(c *compare.Comparison) Facts {
	facts := Fact{Lines: []Line{{"how sure", certainty(c)}, {"load", load(c)}, {"trust", trustLine(c)}}}
	return Facts{facts}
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
	offered := baseline.Metrics[metrics.OfferedLoad].Mean
	if !offered.IsSet() {
		return ""
	}
	text := fmt.Sprintf("The baseline's jobs offer %s of its CPU time.", Percent.Maybe(offered))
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
func runCharts(c *compare.Comparison) (charts []Block) {
	for i, m := range c.Metrics {
		if m.Name != c.RankedBy && i >= c.Asked &&
			!slices.Contains([]string{metrics.P90Wait, metrics.Utilization, metrics.EnergyUsed}, m.Name) {
			continue
		}
		chart := Bars{Title: "By run: " + m.Label, Unit: unitOf(m), Series: make([]Series, 1)}
		for _, run := range c.Ranked() {
			result := run.Metrics[m.Name]
			chart.Labels = append(chart.Labels, run.Name)
			chart.Series[0].Values = append(chart.Series[0].Values, orNaN(result.Mean))
			chart.Margins = append(chart.Margins, result.Margin.Or(0))
		}
		charts = append(charts, onPage(chart))
	}
	return charts
}

func details(c *compare.Comparison, run *compare.Variant, options ComparisonOptions) []Block {
	t := Table{Columns: []string{"metric", "baseline", "this run", "change", "relative", "verdict"}}
	for i, m := range c.Metrics {
		before, after, unit := c.Baseline().Metrics[m.Name], run.Metrics[m.Name], unitOf(m)
		if i < c.Asked || m.Name == c.RankedBy || after.Change != nil && after.Change.Verdict != compare.Same {
			t.Add(Text(m.Label), unit.Maybe(before.Mean), unit.Maybe(after.Mean),
				unit.change(after.Change), relative(after.Change), verdictOf(after.Change))
		}
	}
	blocks := []Block{t}
	for _, shifts := range run.Shifts {
		var table Block = shiftTable(shifts, options.Top)
		if len(c.Runs) > maxDetailed && !options.Groups {
			table = onPage(table)
		}
		blocks = append(blocks, table)
	}
	return blocks
}

func shiftTable(shifts compare.Shifts, top int) Table {
	groups := shifts.Groups
	if len(groups) == 1 && groups[0].Verdict != compare.LosesJobs { // It would repeat the mean wait.
		return Table{}
	}
	t := Table{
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
		t.Add(groupName(g.Key), Count.Maybe(g.Jobs), Span.Maybe(g.Baseline), Span.Maybe(g.Wait),
			Span.change(g.Change), relative(g.Change), verdict(g.Verdict), Number.Of(g.JobsLost))
	}
	return t
}

// comparisonSheet has a row for each metric of each run, and then for each of its groups.
func comparisonSheet(c *compare.Comparison) *Table {
	sheet := &Table{Columns: []string{
		"run", "repeats", "failed", "by", "key", "metric", "mean", "margin", "change", "change_margin", "relative", "verdict",
	}}
	for _, run := range c.Runs {
		add := func(field, key, metric string, value compare.Estimate, change *compare.Change, v compare.Verdict) {
			if change == nil {
				change = new(compare.Change)
			}
			sheet.Add(Text(run.Name), Count.Of(float64(run.Repeats)),
				Count.Of(float64(run.Failed)), Text(field), Text(key), Text(metric),
				Number.Maybe(value.Mean), Number.Maybe(value.Margin), Number.Maybe(change.Mean), Number.Maybe(change.Margin),
				Number.Maybe(change.Relative), Text(string(v)))
		}
		for _, m := range c.Metrics {
			result := run.Metrics[m.Name]
			add("", "", m.Name, result.Estimate, result.Change, compare.Verdict(verdictOf(result.Change).text))
		}
		for _, shifts := range run.Shifts {
			for _, g := range shifts.Groups {
				add(shifts.Field, g.Key, metrics.MeanWait, compare.Estimate{Mean: g.Wait}, g.Change, g.Verdict)
			}
		}
	}
	return sheet
}
