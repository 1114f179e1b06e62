package compare

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Question is what a search is asked: the metric to improve, and the requirements to keep.
type Question struct {
	trace.Search
	Metric       *metrics.Metric // Its Goal is the search's.
	Requirements []Requirement
}

// ParseQuestion reads the goal and the requirements.
func ParseQuestion(search trace.Search) (*Question, error) {
	parsed, err := metrics.Parse(search.Goal)
	if err != nil {
		return nil, err
	}
	goal := *parsed
	goal.Goal = metrics.Lower
	if search.Maximize {
		goal.Goal = metrics.Higher
	}
	q := &Question{Search: search, Metric: &goal}
	for _, text := range search.Require {
		requirement, err := parseRequirement(text)
		if err != nil {
			return nil, fmt.Errorf("--require %.200q: %w", text, err)
		}
		q.Requirements = append(q.Requirements, requirement)
	}
	return q, nil
}

// Metrics returns the goal's metric, and then each requirement's.
func (q *Question) Metrics() []*metrics.Metric {
	all := []*metrics.Metric{q.Metric}
	for _, r := range q.Requirements {
		all = append(all, r.Metric)
	}
	return all
}

// Requirement bounds a metric, as in p90(wait) < 4h or utilization >= baseline - 0.01.
type Requirement struct {
	Text     string
	Metric   *metrics.Metric
	operator string
	bound    *query.Expr
}

var (
	comparator = regexp.MustCompile(`[<>]=?|==`)
	percentage = regexp.MustCompile(`([\d.]+)\s*%`)
)

// parseRequirement cuts at the last comparison, since the metric's own condition may hold others.
func parseRequirement(text string) (Requirement, error) {
	operators := comparator.FindAllStringIndex(text, -1)
	if len(operators) == 0 {
		return Requirement{}, errors.New("expected a metric, one of < <= > >= ==, and a bound, as in p90(wait) < 4h")
	}
	last := operators[len(operators)-1]
	metric, err := metrics.Parse(text[:last[0]])
	if err != nil {
		return Requirement{}, err
	}
	bound, err := parseBound(text[last[1]:], "($1/100)")
	if err != nil {
		return Requirement{}, err
	}
	if i := slices.IndexFunc(bound.Reads(), func(name string) bool { return name != "baseline" }); i >= 0 {
		return Requirement{}, fmt.Errorf("the bound may use numbers and baseline, but not %s", bound.Reads()[i])
	}
	r := Requirement{Text: text, Metric: metric, operator: text[last[0]:last[1]], bound: bound}
	return r, r.checkUnit(text[last[1]:])
}

// parseBound reads a bound, with each percentage replaced as the template says.
func parseBound(text, template string) (*query.Expr, error) {
	return query.Scope{Variables: []string{"baseline"}}.Formula(percentage.ReplaceAllString(text, template))
}

// checkUnit refuses a bound that would quietly mean something else: baseline - 10% for a wait is a
// tenth of a second less, and baseline - 1 for a share is 100 points less.
func (r Requirement) checkUnit(bound string) error {
	withoutPercentages, err := parseBound(bound, "0")
	if err != nil {
		return err
	}
	// At a baseline of 0, what is left of a bound is what it adds.
	added := math.Abs(r.Bound(opt.OfFloat(0)).Or(0))
	addedPlainly := math.Abs(Requirement{bound: withoutPercentages}.Bound(opt.OfFloat(0)).Or(0))
	isShare := r.Metric.Unit == metrics.Share
	mayBeShare := isShare || r.Metric.Unit == metrics.Number && !r.IsRelative() // As mean(run_time / time_limit) is.
	isTooLarge := addedPlainly > 1 || addedPlainly == 1 && r.IsRelative()
	switch {
	case added != addedPlainly && !mayBeShare:
		return fmt.Errorf("%s is not a share; for a part of the baseline's, write baseline * 90%%", r.Metric.Name)
	case isShare && isTooLarge && r.Metric.Name != metricname.OfferedLoad:
		return fmt.Errorf("%s runs from 0 to 1; write %g%% or %g", r.Metric.Name, addedPlainly, addedPlainly/100)
	}
	return nil
}

// Bound returns the limit, given the baseline's value of the metric.
func (r Requirement) Bound(baseline opt.Float) opt.Float {
	bound, present, err := r.bound.Number(&trace.Job{}, baseline.Or(math.NaN()))
	if !present || err != nil || math.IsNaN(bound) {
		return opt.Float{}
	}
	return opt.OfFloat(bound)
}

// IsRelative reports whether the bound depends on the baseline.
func (r Requirement) IsRelative() bool { return slices.Contains(r.bound.Reads(), "baseline") }

// CapsNodes reports whether more nodes work against the requirement, as they do against a least utilisation.
func (r Requirement) CapsNodes() bool {
	switch r.Metric.Name {
	case metricname.Utilization, metricname.OfferedLoad:
		return r.operator[0] == '>'
	case metricname.Nodes, metricname.CPUs, metricname.EnergyUsed:
		return r.operator[0] == '<'
	}
	return false
}

// Excess returns how far a value is on the wrong side of the bound. It is 0 or less where the requirement is met.
func (r Requirement) Excess(value, baseline opt.Float) float64 {
	bound := r.Bound(baseline)
	if !value.IsSet() || !bound.IsSet() {
		return math.Inf(1)
	}
	const rounding = 1e-12
	switch excess := value.Or(0) - bound.Or(0); {
	case math.Abs(excess) > rounding*math.Abs(bound.Or(0)):
		return map[byte]float64{'<': excess, '>': -excess, '=': math.Abs(excess)}[r.operator[0]]
	case r.operator == "<" || r.operator == ">":
		return rounding
	}
	return 0
}

// Decision is the answer to a search, from runs on seeds that the search itself did not use.
type Decision struct {
	trace.Search `json:"-"`
	Goal         string   `json:"goal"`
	Outcome      Outcome  `json:"outcome"`
	Settings     []string `json:"settings"` // The best trial's.
	Checks       []Check  `json:"requirements,omitempty"`
	Runs         int64    `json:"runs"`
	Tried        []Trial  `json:"trials"`
	// Sizes means that the search changed the number of nodes.
	Sizes bool `json:"-"`
	// LosesJobs means that the best trial loses jobs beyond those that the scenario does.
	LosesJobs bool `json:"-"`
}

// NeedsNodes reports whether the best trial fails in a way that more nodes may mend.
func (d *Decision) NeedsNodes() bool {
	return d.LosesJobs || slices.ContainsFunc(d.Checks, func(c Check) bool { return !c.Met && !c.capsNodes })
}

// Trial is one set of settings that a search tried.
type Trial struct {
	Settings []string  `json:"settings"`
	Runs     int64     `json:"runs"`
	Value    opt.Float `json:"value"`
	Measured opt.Float `json:"first_requirement,omitzero"`
	Meets    bool      `json:"meets"`
}

// Outcome is what a search came to.
type Outcome string

// The outcomes.
const (
	Gain   Outcome = "gain"    // The winner beats the baseline beyond noise, and meets the requirements.
	NoGain Outcome = "no gain" // Nothing that meets the requirements beats the baseline beyond noise.
	Met    Outcome = "met"     // The winner meets requirements that the baseline does not, or under other demand.
	Unmet  Outcome = "unmet"   // Nothing meets the requirements.
)

// Check is one requirement on the fresh seeds.
type Check struct {
	Requirement   string          `json:"requirement"`
	Metric        *metrics.Metric `json:"-"`
	Bound         opt.Float       `json:"bound"`
	Met           bool            `json:"met"`
	BaselineMeets bool            `json:"baseline_meets"`
	// Narrowly means that the bound lies within the noise of the winner's value.
	Narrowly bool `json:"within_noise"`

	capsNodes bool
}

func (q *Question) decide(baseline, winner *Variant) *Decision {
	if baseline.Repeats == 0 || winner.Repeats == 0 || winner.Summaries[0].Header.Run == nil {
		return nil
	}
	d := &Decision{Search: q.Search, Goal: q.Metric.Name, Runs: q.Runs, Settings: winner.Summaries[0].Header.Run.Settings}
	for _, t := range q.Trials {
		d.Tried = append(d.Tried, Trial{t.Settings, t.Runs, t.Value, t.Measured, t.Meets})
	}
	d.Sizes = slices.ContainsFunc(q.Keys, SizesNodes)
	d.LosesJobs = winner.losesJobs && (q.Scenario == "" || winner.JobsLost > q.MayLose.Or(0))
	winnerMeets := !d.LosesJobs
	baselineMeets := q.Scenario == ""
	for _, r := range q.Requirements {
		check := r.check(baseline, winner)
		d.Checks = append(d.Checks, check)
		winnerMeets = winnerMeets && check.Met
		baselineMeets = baselineMeets && check.BaselineMeets
	}
	switch {
	case winnerMeets && baselineMeets && winner.Verdict == Better:
		d.Outcome = Gain
	case baselineMeets:
		d.Outcome = NoGain
	case winnerMeets:
		d.Outcome = Met
	default:
		d.Outcome = Unmet
	}
	// The requirements outrank the goal.
	baseline.Rank, winner.Rank = 2, 1
	if d.Outcome == NoGain {
		baseline.Rank, winner.Rank = 1, 2
	}
	switch {
	case d.Outcome == Met:
		winner.Verdict = Meets
	case d.LosesJobs:
		winner.Verdict = LosesJobs
	case !winnerMeets:
		winner.Verdict = FallsShort
	}
	return d
}

func (r Requirement) check(baseline, winner *Variant) Check {
	before, after := baseline.Metrics[r.Metric.Name], winner.Metrics[r.Metric.Name]
	excess := r.Excess(after.Mean, before.Mean)
	margin := after.Margin
	if r.IsRelative() && after.Change != nil {
		margin = after.Change.Margin
	}
	return Check{
		Requirement: r.Text, Metric: r.Metric, Bound: r.Bound(before.Mean), capsNodes: r.CapsNodes(),
		Met: excess <= 0, BaselineMeets: r.Excess(before.Mean, before.Mean) <= 0, Narrowly: math.Abs(excess) < margin.Or(0),
	}
}

var nodeCountKey = regexp.MustCompile(`(?i)^(nodes?|partitions?\.[^=]+\.nodes)[+-]=`)

// SizesNodes reports whether a setting, or a key of a search, adds or removes nodes.
func SizesNodes(setting string) bool { return nodeCountKey.MatchString(setting) }
