// Package compare sets runs against a baseline, and says which differences are more than noise.
//
// A verdict must be one that an administrator can sign. So groups are those of the baseline, nothing
// counts as a gain that comes from losing jobs, and the more verdicts there are, the more each needs.
package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Comparison is runs side by side. The first is the baseline.
type Comparison struct {
	Runs     []Variant `json:"runs"`
	Failed   []Failure `json:"failed,omitempty"`
	RankedBy string    `json:"ranked_by"`
	Search   *Decision `json:"search,omitempty"`
	// Trust is the verdict on the replay that the runs go on from.
	Trust trace.Verdict `json:"baseline_verdict"`
	// Metrics are those that the runs have: first the Asked ones, then the table's.
	Metrics []*metrics.Metric `json:"-"`
	Asked   int               `json:"-"`

	isSearch bool
}

// Failure is a repeat that did not finish.
type Failure struct {
	Name   string  `json:"name"`
	Repeat opt.Int `json:"repeat,omitzero"`
	Error  string  `json:"error"`
}

// Variant is one set of settings, over its finished repeats.
type Variant struct {
	Name    string `json:"name"`
	Repeats int    `json:"repeats"`
	Failed  int    `json:"failed"`
	// Paired means that its repeats have the baseline's seeds, and are compared one with one.
	Paired bool `json:"paired"`
	// Rank is its place by the ranking metric, from 1. Runs that lose jobs come after all that do not.
	Rank    int     `json:"rank"`
	Verdict Verdict `json:"verdict,omitempty"`
	// Differences is all that sets it apart from the baseline.
	Differences []string          `json:"differences,omitempty"`
	Recipe      slurmconf.Recipe  `json:"apply,omitzero"` // What makes the baseline's cluster into its own.
	Metrics     map[string]Result `json:"metrics"`
	// JobsLost is how many more of the baseline's jobs are killed, refused, deleted or left waiting.
	JobsLost float64  `json:"jobs_lost"`
	Shifts   []Shifts `json:"by,omitempty"`
	// Summaries are those of the finished repeats.
	Summaries []*metrics.Summary `json:"-"`

	setup     *setup
	losesJobs bool // Also where its verdict is that it is worse.
}

// Result is one metric of one variant.
type Result struct {
	Estimate
	Change *Change `json:"change,omitempty"`
}

// Compare sets the runs that a reader has measured against the first.
func (r *Reader) Compare(runs []Run) *Comparison {
	c := &Comparison{Trust: trustIn(runs), isSearch: r.question != nil}
	places := map[string]int{}
	for _, run := range runs {
		if _, seen := places[run.Name]; !seen {
			places[run.Name] = len(c.Runs)
			c.Runs = append(c.Runs, Variant{Name: run.Name, Metrics: map[string]Result{}})
		}
		v := &c.Runs[places[run.Name]]
		if run.Failure != "" {
			v.Failed++
			c.Failed = append(c.Failed, Failure{run.Name, run.Summary.Repeat, run.Failure})
			continue
		}
		v.Repeats++
		v.Summaries = append(v.Summaries, run.Summary)
		v.setup = cmp.Or(v.setup, run.setup)
	}
	c.chooseMetrics(r.Options.Metrics)
	for i := range c.Runs {
		c.measure(&c.Runs[i])
	}
	c.rank()
	if r.question != nil && len(c.Runs) == 2 {
		c.Search = r.question.decide(&c.Runs[0], &c.Runs[1])
	}
	return c
}

// trustIn returns the verdict of the first run that was checked against a record.
func trustIn(runs []Run) trace.Verdict {
	verdict := trace.Verdict{Trust: trace.NoRecord}
	for _, run := range runs {
		switch v := run.Summary.Verdict; {
		case v == nil || v.Trust == trace.NoRecord:
		case v.Trust == trace.Unchecked:
			verdict = *v
		default:
			return *v
		}
	}
	return verdict
}

// Baseline returns the run that the others are set against.
func (c *Comparison) Baseline() *Variant { return &c.Runs[0] }

// Ranking returns the metric that the runs are ranked by.
func (c *Comparison) Ranking() *metrics.Metric {
	return c.Metrics[slices.IndexFunc(c.Metrics, func(m *metrics.Metric) bool { return m.Name == c.RankedBy })]
}

// Ranked returns the runs by rank, the baseline among them.
func (c *Comparison) Ranked() []*Variant {
	ranked := make([]*Variant, len(c.Runs))
	for i := range c.Runs {
		ranked[c.Runs[i].Rank-1] = &c.Runs[i]
	}
	return ranked
}

// addsJobs reports whether some run has jobs beside those of the baseline.
func (c *Comparison) addsJobs() bool {
	return slices.ContainsFunc(c.Runs, func(v Variant) bool {
		return slices.ContainsFunc(v.Summaries, func(s *metrics.Summary) bool { return s.Cohort.Jobs < s.Jobs })
	})
}

func (c *Comparison) chooseMetrics(asked []*metrics.Metric) {
	add := func(m *metrics.Metric) {
		if !slices.ContainsFunc(c.Metrics, func(other *metrics.Metric) bool { return other.Name == m.Name }) {
			c.Metrics = append(c.Metrics, m)
		}
	}
	for _, m := range asked {
		add(m)
	}
	c.Asked = len(c.Metrics)
	isGrid := c.anyHas(metrics.Named(metricname.Turnaround))
	for i := range metrics.Table {
		m := &metrics.Table[i]
		if m.Name == metricname.BaselineWait && !c.addsJobs() || m.Optional && !c.anyHas(m) {
			continue
		}
		if isGrid && m.Name == metricname.Utilization { // Cores that wait for data count as used, so more is not better.
			m = new(*m)
			m.Goal = metrics.Neither
		}
		add(m)
	}
	switch i := slices.IndexFunc(asked, func(m *metrics.Metric) bool { return m.Goal != metrics.Neither }); {
	case i >= 0:
		c.RankedBy = asked[i].Name
	case c.addsJobs():
		c.RankedBy = metricname.BaselineWait
	case isGrid: // A job that starts at once may then spend hours on a slow link or site.
		c.RankedBy = metricname.Turnaround
	default:
		c.RankedBy = metricname.MeanWait
	}
}

func (c *Comparison) anyHas(m *metrics.Metric) bool {
	return slices.ContainsFunc(c.Runs, func(v Variant) bool {
		return slices.ContainsFunc(v.Summaries, func(s *metrics.Summary) bool { return m.Of(s).Or(0) != 0 })
	})
}

func (v *Variant) values(m *metrics.Metric) []opt.Float {
	values := make([]opt.Float, len(v.Summaries))
	for i, summary := range v.Summaries {
		values[i] = m.Of(summary)
	}
	return values
}

func (v *Variant) cohorts() (cohorts cohortRepeats) {
	for _, summary := range v.Summaries {
		cohorts = append(cohorts, summary.Cohort)
	}
	return cohorts
}

func (c *Comparison) measure(v *Variant) {
	for _, m := range c.Metrics {
		v.Metrics[m.Name] = Result{Estimate: estimateOf(present(v.values(m)))}
	}
	baseline := c.Baseline()
	if v == baseline || v.Repeats == 0 || baseline.Repeats == 0 {
		return
	}
	v.Paired = v.Repeats > 1 && slices.EqualFunc(v.Summaries, baseline.Summaries, func(a, b *metrics.Summary) bool {
		return a.Seed.IsSet() && a.Seed == b.Seed && a.Repeat == b.Repeat
	})
	var family []*Change
	for _, m := range c.Metrics {
		change := changeOf(baseline.values(m), v.values(m), v.Paired, m.Goal)
		v.Metrics[m.Name] = Result{v.Metrics[m.Name].Estimate, change}
		family = append(family, change)
	}
	v.Shifts = v.shiftsFrom(baseline)
	losses := lossesOf(baseline.cohorts(), v.cohorts(), v.Paired)
	v.JobsLost = losses.jobs()
	differs := c.differs(v, losses)
	judge(family, noiseLevel, differs)
	if c.isSearch { // Its goal was chosen before these runs were made, so that is a family of its own.
		judge(family[:1], noiseLevel, true)
	}
	for i := range v.Shifts {
		v.Shifts[i].conclude(differs)
	}
	for i, m := range c.Metrics {
		if m.OfJobs {
			losses.withdrawGain(family[i])
		}
	}
	if ranking := v.Metrics[c.RankedBy].Change; ranking != nil {
		v.Verdict = ranking.Verdict
	}
	v.losesJobs = (differs || v.Verdict == Better) && losses.areReal()
	if v.losesJobs && v.Verdict != Worse {
		v.Verdict = LosesJobs
	}
	v.describe(baseline)
}

// differs reports whether anything shows that a run is more than the baseline under other seeds. Until then
// it gets no verdicts at all. The ranking metric, the other metrics and the groups each have a third of the risk.
func (c *Comparison) differs(v *Variant, l losses) bool {
	const risk = 0.01
	totals := []*Change{l.survived, l.ran}
	for _, m := range c.Metrics {
		if !m.Echo {
			totals = append(totals, v.Metrics[m.Name].Change)
		}
	}
	var groups []*Change
	for _, shifts := range v.Shifts {
		groups = append(groups, shifts.family()...)
	}
	families := [][]*Change{{v.Metrics[c.RankedBy].Change}, totals, groups}
	return l.survived.freedom == 0 || slices.ContainsFunc(families, func(family []*Change) bool {
		return len(discoveries(family, risk/float64(len(families)))) > 0
	})
}

func (c *Comparison) rank() {
	sign := 1.0
	if c.Ranking().Goal == metrics.Higher {
		sign = -1
	}
	order := func(v *Variant) (losesJobs int, value float64) {
		if v.losesJobs {
			losesJobs = 1
		}
		return losesJobs, sign * v.Metrics[c.RankedBy].Mean.Or(math.Inf(int(sign)))
	}
	ranked := make([]*Variant, len(c.Runs))
	for i := range ranked {
		ranked[i] = &c.Runs[i]
	}
	slices.SortStableFunc(ranked, func(a, b *Variant) int {
		aLoses, aValue := order(a)
		bLoses, bValue := order(b)
		return cmp.Or(cmp.Compare(aLoses, bLoses), cmp.Compare(aValue, bValue))
	})
	for i, v := range ranked {
		v.Rank = i + 1
	}
}
