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
)

// maxNamed is how many groups, or costs, one line names.
const maxNamed = 3

// consequences says of each run what it changes, who gains and loses, and what it costs.
func consequences(c *compare.Comparison) (facts widget.Facts) {
	for _, run := range c.Ranked() {
		if run == c.Baseline() || run.Repeats == 0 || c.Baseline().Repeats == 0 {
			continue
		}
		fact := widget.Fact{Title: fmt.Sprintf("%d. %s", run.Rank, titleOfRun(run))}
		fact.Lines = []widget.Line{
			{Label: "gains", Text: movers(run, -1)}, {Label: "loses", Text: movers(run, +1)},
			{Label: "costs", Text: costs(c, run)},
		}
		if fact.Lines[0].Text+fact.Lines[1].Text == "" && len(run.Differences) > 0 { // Other seeds alone are all chance.
			fact.Lines = append(fact.Lines, widget.Line{Label: "unsure", Text: unconfirmed(run)})
		}
		if !slices.ContainsFunc(fact.Lines, func(line widget.Line) bool { return line.Text != "" }) {
			fact.Title += "; no group gains or loses beyond noise"
		}
		facts = append(facts, fact)
	}
	return facts
}

// titleOfRun is a run's name, with its differences from the baseline unless the name says them.
func titleOfRun(run *compare.Variant) string {
	unsaid := slices.DeleteFunc(slices.Clone(run.Differences), func(d string) bool { return strings.Contains(run.Name, d) })
	if len(unsaid) == 0 {
		return run.Name
	}
	return run.Name + ": " + remark.List(unsaid)
}

// movers names the groups whose waits fall, or with a sign of +1 rise, by the most job-seconds.
// Each grouping gets its turn, since they are different views of the same jobs.
func movers(run *compare.Variant, sign float64) string {
	var names []string
	others := 0
	for _, shifts := range run.Shifts {
		moved := slices.DeleteFunc(slices.Clone(shifts.Groups), func(g compare.Shift) bool { return sign*burden(&g) <= 0 })
		if len(moved) == 0 || len(shifts.Groups) == 1 {
			continue
		}
		slices.SortStableFunc(moved, func(a, b compare.Shift) int { return cmp.Compare(sign*burden(&b), sign*burden(&a)) })
		named := min(len(moved), max(maxNamed/len(run.Shifts), 1), maxNamed-len(names))
		for _, g := range moved[:named] {
			names = append(names, shifts.Field+" "+describeShift(&g))
		}
		others += len(moved) - named
	}
	if others > 0 {
		names = append(names, fmt.Sprintf("%d more", others))
	}
	return strings.Join(names, ", ")
}

// unconfirmed names the largest changes whose intervals leave out zero, but which among so many groups may be chance.
func unconfirmed(run *compare.Variant) string {
	type mover struct {
		text string
		size float64
	}
	var all []mover
	for _, shifts := range run.Shifts {
		for _, g := range shifts.Groups {
			if g.Change == nil || g.Verdict != compare.WithinNoise || math.Abs(g.Change.Mean.Or(0)) <= g.Change.Margin.Or(0) {
				continue
			}
			text := fmt.Sprintf("%s %s (%s)", shifts.Field, groupName(g.Key), signedChange(report.Span, g.Change))
			all = append(all, mover{text, math.Abs(g.Change.Mean.Or(0))})
		}
	}
	if len(all) == 0 {
		return ""
	}
	slices.SortStableFunc(all, func(a, b mover) int { return cmp.Compare(b.size, a.size) })
	var names []string
	for _, m := range all[:min(len(all), maxNamed)] {
		names = append(names, m.text)
	}
	return strings.Join(names, ", ") + ": unconfirmed, and among so many groups maybe chance; add repeats"
}

// burden is the job-seconds that a group waits longer, or 0 where that is noise. Lost jobs outweigh any wait.
func burden(g *compare.Shift) float64 {
	switch {
	case g.Verdict == compare.LosesJobs:
		return math.MaxFloat32 * (1 + g.JobsLost)
	case !g.Change.IsReal():
		return 0
	}
	return g.Change.Mean.Or(0) * g.Jobs.Or(0)
}

func describeShift(g *compare.Shift) string {
	if g.Verdict == compare.LosesJobs {
		return fmt.Sprintf("%s (%s of %s jobs lost)",
			groupName(g.Key), report.Number.Of(max(g.JobsLost, g.NeverRan)), report.Count.Maybe(g.Jobs))
	}
	return fmt.Sprintf("%s (%s)", groupName(g.Key), report.Span.Maybe(g.Change.Mean).Signed())
}

// costs lists the jobs that a run loses, and the metrics that it makes worse by the largest shares.
func costs(c *compare.Comparison, run *compare.Variant) string {
	var all []string
	if run.JobsLost >= 0.5 && run.Verdict != compare.Better && run.Verdict != compare.WithinNoise {
		all = append(all, fmt.Sprintf("%s of the baseline's jobs lost", report.Count.Of(run.JobsLost)))
	}
	var worse []*metrics.Metric
	for _, m := range c.Metrics {
		change := run.Metrics[m.Name].Change
		if change.IsReal() && m.Name != c.RankedBy && !m.Echo && isCost(m, change) {
			worse = append(worse, m)
		}
	}
	share := func(m *metrics.Metric) float64 {
		if m.Name == metricname.Nodes || m.Name == metricname.EnergyUsed { // They are paid for.
			return math.Inf(1)
		}
		return math.Abs(run.Metrics[m.Name].Change.Relative.Or(math.MaxFloat64))
	}
	slices.SortStableFunc(worse, func(a, b *metrics.Metric) int { return cmp.Compare(share(b), share(a)) })
	for _, m := range worse[:min(len(worse), maxNamed)] {
		all = append(all, fmt.Sprintf("%s %s", m.Label, unitOf(m).Difference().Maybe(run.Metrics[m.Name].Change.Mean).Signed()))
	}
	return strings.Join(all, ", ")
}

// isTrifle reports whether a change is too small to mention, however sure it is.
func isTrifle(m *metrics.Metric, change *compare.Change) bool {
	const trifle = 0.001 // Of the baseline's value. A count is of jobs or nodes, and each of those matters.
	return change.Verdict == compare.Same || m.Unit != metrics.Count && math.Abs(change.Relative.Or(1)) < trifle
}

func isCost(m *metrics.Metric, change *compare.Change) bool {
	if isTrifle(m, change) {
		return false
	}
	rises := change.Mean.Or(0) > 0
	return rises && (m.Goal == metrics.Lower || m.Name == metricname.Nodes) || !rises && m.Goal == metrics.Higher
}

// comparisonScript is what to put into slurm.conf, and what to run, for each run in the order of the ranking.
func comparisonScript(c *compare.Comparison) (lines []string) {
	lines = append(lines, "# Baseline: "+verdictLine(&c.Trust)+".", "")
	if c.Search != nil {
		lines = append(lines, "# "+SearchConclusion(c), "")
	}
	for _, run := range c.Ranked() {
		if run == c.Baseline() || run.Repeats == 0 {
			continue
		}
		lines = append(lines, fmt.Sprintf("# %d. %s", run.Rank, titleOfRun(run)))
		if change := run.Metrics[c.RankedBy].Change; change != nil {
			outcome := fmt.Sprintf("# %s %s: %s", c.Ranking().Label, signedChange(unitOf(c.Ranking()), change), run.Verdict)
			if costs := costs(c, run); costs != "" {
				outcome += "; costs: " + costs
			}
			lines = append(lines, outcome)
		}
		lines = append(append(lines, recipeLines(run)...), "")
	}
	return lines[:len(lines)-1]
}

func recipeLines(run *compare.Variant) (lines []string) {
	recipe := run.Recipe
	if recipe.IsZero() {
		return []string{"# Slurm's configuration stays as it is."}
	}
	for _, line := range recipe.Removed {
		lines = append(lines, "# From slurm.conf, remove: "+line)
	}
	if len(recipe.Lines) > 0 {
		lines = append(lines, "# In slurm.conf, add these lines. Change any that has the same key or name instead, and keep its other options:")
		lines = append(lines, recipe.Lines...)
	}
	for _, option := range recipe.Options {
		if name, isRemoved := strings.CutSuffix(option, "="); isRemoved {
			lines = append(lines, "# In slurm.conf, take "+name+" out of SchedulerParameters.")
		} else {
			lines = append(lines, "# In slurm.conf, set this within SchedulerParameters, and keep its other options:", option)
		}
	}
	if len(recipe.Switches) > 0 {
		lines = append(lines, "# In topology.conf, add these lines or replace those with the same name:")
		lines = append(lines, recipe.Switches...)
	}
	if len(recipe.Commands) > 0 {
		lines = append(lines, "# Run:")
		lines = append(lines, recipe.Commands...)
	}
	return lines
}
