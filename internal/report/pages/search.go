package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
)

// SearchConclusion says in a sentence or two what the search of a comparison came to.
func SearchConclusion(c *compare.Comparison) string {
	search, winner, goal := c.Search, &c.Runs[1], c.Ranking()
	settings := strings.Join(search.Settings, " ")
	unit := unitOf(goal)
	result := winner.Metrics[goal.Name]
	moves := fmt.Sprintf("%s: %s, against the baseline's %s",
		goal.Label, unit.Maybe(result.Mean), unit.Maybe(c.Baseline().Metrics[goal.Name].Mean))
	var text string
	switch search.Outcome {
	case compare.Gain:
		text = fmt.Sprintf("The best is %s (%s).", settings, moves) + luckyTrial(search)
	case compare.Met:
		text = fmt.Sprintf("The best that meets the requirements is %s (%s).", settings, moves) + luckyTrial(search)
		if len(search.Checks) == 0 {
			text = fmt.Sprintf("The best trial is %s (%s). Only the trial has the scenario %s, so the change is that of both.",
				settings, moves, search.Scenario)
		}
	case compare.NoGain:
		text = fmt.Sprintf("No gain: no trial is shown to beat the baseline, so keep it. The best trial, %s, %s.", settings, shortfall(c))
		if search.Sizes && len(search.Checks) > 0 && winner.Verdict == compare.Same {
			text = fmt.Sprintf("No gain from another size: the baseline meets the requirements as it is, so the best is %s.", settings)
		}
		if winner.Verdict == compare.WithinNoise && result.Change.Favours() {
			text += " A larger --repeat may tell that from noise."
		}
	case compare.Unmet:
		text = fmt.Sprintf("Nothing that was tried meets the requirements. The nearest, %s, %s.", settings, shortfall(c))
		if slices.ContainsFunc(search.Tried, func(t compare.Trial) bool { return t.Meets }) {
			text = fmt.Sprintf("Nothing is shown to meet the requirements. %s did in the search, but on fresh seeds it %s; raise --repeat and --budget.", settings, shortfall(c))
		}
	}
	if !search.Sizes && (search.Outcome == compare.Gain || search.Outcome == compare.NoGain) {
		text += ruledOutTrial(c)
	}
	if search.Sizes && search.Outcome != compare.NoGain {
		text += " " + bottleneck(shortOfNodes(c).NodeKinds)
	}
	return strings.TrimSpace(text)
}

// ruledOutTrial names the best trial of all if it was ruled out, since its reader may rather loosen a requirement.
func ruledOutTrial(c *compare.Comparison) string {
	search := c.Search
	trials := slices.DeleteFunc(slices.Clone(search.Tried), func(t compare.Trial) bool { return !t.Value.IsSet() })
	if len(search.Checks) == 0 || len(trials) == 0 {
		return ""
	}
	best := slices.MinFunc(trials, func(a, b compare.Trial) int { return compareValues(search, a.Value, b.Value) })
	if best.Meets || compareValues(search, best.Value, c.Baseline().Metrics[c.RankedBy].Mean) >= 0 {
		return ""
	}
	return fmt.Sprintf(" In the search, %s reached %s, but missed a requirement or lost jobs.",
		strings.Join(best.Settings, " "), unitOf(c.Ranking()).Maybe(best.Value))
}

// luckyTrial explains why a sizing's answer is not the best of its trials, if it is not.
func luckyTrial(search *compare.Decision) string {
	if !search.Sizes || len(search.Tried) == 0 || search.Goal != metricname.Nodes && search.Goal != metricname.CPUs {
		return ""
	}
	best := slices.MinFunc(search.Tried, func(a, b compare.Trial) int { return compareTrials(search, &a, &b) })
	if !best.Meets || len(best.Settings) > 1 || slices.Equal(best.Settings, search.Settings) {
		return ""
	}
	return fmt.Sprintf(" %s was enough in the search, but not on fresh seeds.", best.Settings[0])
}

// shortfall says why the best trial is not recommended.
func shortfall(c *compare.Comparison) string {
	winner := &c.Runs[1]
	for _, check := range c.Search.Checks {
		if !check.Met {
			return fmt.Sprintf("has %s where %s is required",
				unitOf(check.Metric).Maybe(winner.Metrics[check.Metric.Name].Mean), check.Requirement)
		}
	}
	switch winner.Verdict {
	case compare.LosesJobs:
		return "loses jobs"
	case compare.Same:
		return "leaves " + c.Ranking().Label + " as it is"
	default:
		return fmt.Sprintf("changes %s by %s",
			c.Ranking().Label, signedChange(unitOf(c.Ranking()), winner.Metrics[c.RankedBy].Change))
	}
}

// shortOfNodes returns the run of a sizing that shows what is lacking: the one whose jobs
// wait longer, or one that is still too small.
func shortOfNodes(c *compare.Comparison) *metrics.Summary {
	baseline, winner := c.Baseline().Summaries[0], c.Runs[1].Summaries[0]
	if c.Search.Outcome != compare.Unmet && baseline.Wait.Mean.Or(0) > winner.Wait.Mean.Or(0) {
		return baseline
	}
	return winner
}

// bottleneck names the kind of node for which jobs wait most, and the resource that runs out on it.
func bottleneck(kinds []metrics.NodeKind) string {
	if len(kinds) == 0 {
		return ""
	}
	k := kinds[0]
	where := fmt.Sprintf("%s of the waiting is for %s (%s)",
		report.Percent.Of(k.Waiting), canvas.Shorten(k.Names, 40), shapeOf(&k))
	if k.Binds == "" {
		return fmt.Sprintf("No resource binds: %s, which have room meanwhile, so limits, priorities or the jobs' shapes hold them.", where)
	}
	full := max(k.CPUsFull.Or(0), k.MemoryFull.Or(0), k.GPUsFull.Or(0))
	return fmt.Sprintf("The resource that binds is %s: %s, with %s of their %[1]s allocated meanwhile.",
		k.Binds, where, report.Percent.Of(full))
}

func shapeOf(k *metrics.NodeKind) string {
	shape := remark.Plural(int64(k.CPUs), "CPU")
	if k.Memory > 0 {
		shape += ", " + report.Memory.Of(k.Memory).String()
	}
	if k.GPUs > 0 {
		shape += ", " + remark.Plural(int64(k.GPUs), "GPU")
	}
	return shape
}

func requirements(c *compare.Comparison) report.Table {
	t := report.Table{Columns: []string{"requirement", "bound", "baseline", "best trial", "verdict"}}
	for _, check := range c.Search.Checks {
		unit, judged := unitOf(check.Metric), report.Text("met").AsBetter()
		if !check.Met {
			judged = report.Text("not met").AsWorse()
		}
		if check.Narrowly {
			judged = judged.And(", within noise")
		}
		t.Add(report.Text(check.Requirement), unit.Maybe(check.Bound),
			withMargin(unit, c.Baseline().Metrics[check.Metric.Name].Estimate),
			withMargin(unit, c.Runs[1].Metrics[check.Metric.Name].Estimate), judged)
	}
	return t
}

func searchBlocks(c *compare.Comparison) []report.Block {
	search, goal := c.Search, c.Ranking()
	t := report.Table{
		Title: fmt.Sprintf("%s in %s, the best first",
			remark.Plural(int64(len(search.Tried)), "trial"), remark.Plural(search.Runs, "run")),
		Columns: []string{"trial", "settings", "runs", goal.Label},
	}
	if len(search.Checks) > 0 {
		t.Columns = append(t.Columns, search.Checks[0].Metric.Label, "meets all")
	}
	order := make([]int, len(search.Tried))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return compareTrials(search, &search.Tried[a], &search.Tried[b]) })
	for _, i := range order {
		trial := &search.Tried[i]
		row := []report.Value{
			report.Count.Of(float64(i + 1)), report.Text(strings.Join(trial.Settings, " ")),
			report.Count.OfInt(trial.Runs), unitOf(goal).Maybe(trial.Value),
		}
		if len(search.Checks) > 0 {
			row = append(row, unitOf(search.Checks[0].Metric).Maybe(trial.Measured),
				report.Text(map[bool]string{true: "yes", false: "no"}[trial.Meets]))
		}
		t.Add(row...)
	}
	t.TextLimit = 8
	blocks := append(trialPlots(c), t)
	if search.Sizes {
		blocks = append(blocks, kindTable(shortOfNodes(c).NodeKinds))
	}
	return blocks
}

func compareTrials(search *compare.Decision, a, b *compare.Trial) int {
	misses := map[bool]int{false: 1}
	return cmp.Or(misses[a.Meets]-misses[b.Meets], compareValues(search, a.Value, b.Value))
}

// compareValues orders two values of the goal, the better first.
func compareValues(search *compare.Decision, a, b opt.Float) int {
	if search.Maximize {
		a, b = b, a
	}
	return cmp.Compare(a.Or(0), b.Or(0))
}

// trialPlots draws the goal in the order of the trials, and against each key that is a number.
// In sizing the goal is that number itself, so there the first requirement takes its place.
func trialPlots(c *compare.Comparison) []report.Block {
	search, shown := c.Search, c.Ranking()
	height := func(t *compare.Trial) float64 { return t.Value.Or(math.NaN()) }
	level, levelLabel := c.Baseline().Metrics[shown.Name].Mean, "baseline"
	if search.Sizes && len(search.Checks) > 0 {
		shown, level, levelLabel = search.Checks[0].Metric, search.Checks[0].Bound, "bound"
		height = func(t *compare.Trial) float64 { return t.Measured.Or(math.NaN()) }
	}
	plot := func(title, label string, across func(int, *compare.Trial) (float64, error)) widget.Scatter {
		s := widget.Scatter{
			Title: title, X: widget.Axis{Label: label, Unit: report.Count},
			Y: widget.Axis{Label: shown.Label, Unit: unitOf(shown)}, Level: level, LevelLabel: levelLabel,
		}
		for i := range search.Tried {
			trial := &search.Tried[i]
			x, err := across(i, trial)
			if err != nil {
				return widget.Scatter{}
			}
			s.X.Log = s.X.Log || x >= 10_000
			point := widget.Point{X: x, Y: height(trial), Label: strings.Join(trial.Settings, " ")}
			switch {
			case slices.Equal(trial.Settings, search.Settings):
				s.Best = append(s.Best, point)
			case trial.Meets:
				s.Points = append(s.Points, point)
			default:
				s.Misses = append(s.Misses, point)
			}
		}
		return s
	}
	plots := []report.Block{plot("Trials in order", "trial", func(i int, _ *compare.Trial) (float64, error) {
		return float64(i + 1), nil
	})}
	for place, setting := range search.Settings {
		key, _, _ := strings.Cut(setting, "=")
		plots = append(plots, plot("Trials by "+key, key, func(_ int, t *compare.Trial) (float64, error) {
			_, value, _ := strings.Cut(t.Settings[min(place, len(t.Settings)-1)], "=")
			number, _, _ := strings.Cut(value, " ")
			return strconv.ParseFloat(number, 64)
		}))
	}
	return plots
}
