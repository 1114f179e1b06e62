package compare

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/montanaflynn/stats"
	"gonum.org/v1/gonum/mathext"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Estimate is a mean over repeats.
type Estimate struct {
	Mean opt.Float `json:"mean"`
	// Margin is half the width of the 95% confidence interval. A single repeat has none.
	Margin opt.Float `json:"margin"`
}

// Change is a run's value less the baseline's.
type Change struct {
	Estimate
	Relative opt.Float `json:"relative"` // To the baseline's value.
	// Chance is how often noise alone would give a change as large: the two-sided p-value of Student's t.
	Chance  opt.Float `json:"p_value"`
	Verdict Verdict   `json:"verdict"`

	goal     metrics.Goal
	level    float64 // The mean of the two sides.
	variance float64 // Of the change.
	freedom  float64 // 0 without repeats.
}

// Verdict is what a change amounts to.
type Verdict string

// The verdicts.
const (
	Better      Verdict = "better"
	Worse       Verdict = "worse"
	Higher      Verdict = "higher" // For a metric that is neither good nor bad, as is the next.
	Lower       Verdict = "lower"
	Same        Verdict = "same"
	WithinNoise Verdict = "within noise"
	Untested    Verdict = "untested"    // There are no repeats, so nothing tells the change from noise.
	LosesJobs   Verdict = "loses jobs"  // Whatever was gained, more jobs were killed or never ran.
	Meets       Verdict = "meets"       // A search's winner meets requirements that the baseline does not.
	FallsShort  Verdict = "falls short" // It misses one.
)

// noiseLevel is the chance that goes with a 95% interval.
const noiseLevel = 0.05

func present(values []opt.Float) (numbers stats.Float64Data) {
	for _, value := range values {
		if x, known := value.Get(); known {
			numbers = append(numbers, x)
		}
	}
	return numbers
}

func estimateOf(numbers stats.Float64Data) Estimate {
	mean, err := stats.Mean(numbers)
	if err != nil {
		return Estimate{}
	}
	estimate := Estimate{Mean: opt.OfFloat(mean)}
	if n := float64(len(numbers)); n > 1 {
		estimate.Margin = opt.OfFloat(student95(n-1) * math.Sqrt(varianceOfMean(numbers)))
	}
	return estimate
}

// varianceOfMean needs two numbers or more.
func varianceOfMean(numbers stats.Float64Data) float64 {
	variance, _ := stats.SampleVariance(numbers)
	return variance / float64(len(numbers))
}

// student95 returns the 97.5th percentile of Student's t. The degrees of freedom are rounded down.
func student95(freedom float64) float64 {
	n := max(math.Floor(freedom+1e-9), 1)
	if t, known := student95ByFreedom.Load(n); known {
		return t.(float64)
	}
	t := math.Sqrt(n/mathext.InvRegIncBeta(n/2, 0.5, noiseLevel) - n)
	student95ByFreedom.Store(n, t)
	return t
}

// student95ByFreedom remembers the percentiles, because every group of every run needs one and they are slow.
var student95ByFreedom sync.Map

// chanceOf returns the two-sided p-value of a difference with this variance.
func chanceOf(difference, variance, freedom float64) float64 {
	if difference == 0 {
		return 1
	}
	return mathext.RegIncBeta(freedom/2, 0.5, freedom*variance/(freedom*variance+difference*difference))
}

// changeOf compares repeat with repeat where they are paired, and otherwise uses Welch's interval.
// It is nil where either side has no value. The verdict is left to judge.
func changeOf(baseline, run []opt.Float, paired bool, goal metrics.Goal) *Change {
	before, after := present(baseline), present(run)
	if len(before) == 0 || len(after) == 0 {
		return nil
	}
	base, _ := stats.Mean(before)
	now, _ := stats.Mean(after)
	c := &Change{goal: goal, level: (base + now) / 2}
	if math.Abs(now-base) < 1e-12*math.Abs(base) { // A difference this small comes from adding up in another order.
		now = base
	}
	c.Mean = opt.OfFloat(now - base)
	if base > 0 {
		c.Relative = opt.OfFloat((now - base) / base)
	}
	switch {
	case len(before) == 1 || len(after) == 1:
		return c
	case paired && len(before) == len(baseline) && len(after) == len(run):
		for i := range after {
			after[i] -= before[i]
		}
		c.variance, c.freedom = varianceOfMean(after), float64(len(after)-1)
	default:
		c.variance, c.freedom = welch(before, after)
	}
	if c.variance < 1e-24*base*base {
		c.variance = 0
	}
	c.Margin = opt.OfFloat(student95(c.freedom) * math.Sqrt(c.variance))
	c.Chance = opt.OfFloat(chanceOf(now-base, c.variance, c.freedom))
	return c
}

func welch(a, b stats.Float64Data) (variance, freedom float64) {
	va, vb := varianceOfMean(a), varianceOfMean(b)
	if va+vb == 0 {
		return 0, float64(len(a) + len(b) - 2)
	}
	return va + vb, (va + vb) * (va + vb) / (va*va/float64(len(a)-1) + vb*vb/float64(len(b)-1))
}

// judge gives a family of changes their verdicts. None is more than noise unless the run differs from its baseline.
func judge(family []*Change, rate float64, runDiffers bool) {
	for _, c := range family {
		switch {
		case c == nil:
		case c.isNone():
			c.Verdict = Same
		case c.freedom == 0:
			c.Verdict = Untested
		default:
			c.Verdict = WithinNoise
		}
	}
	if !runDiffers {
		return
	}
	for _, c := range discoveries(family, rate) {
		c.Verdict = c.direction()
	}
}

// discoveries returns the changes that are more than noise, by Benjamini and Hochberg's rule. Where nothing has
// really changed, the chance that there is any is at most the rate, however large the family.
func discoveries(family []*Change, rate float64) []*Change {
	tested := slices.DeleteFunc(slices.Clone(family), func(c *Change) bool { return c == nil || c.isNone() || c.freedom == 0 })
	slices.SortFunc(tested, func(a, b *Change) int { return cmp.Compare(a.Chance.Or(1), b.Chance.Or(1)) })
	found := len(tested)
	for found > 0 && tested[found-1].Chance.Or(1) > rate*float64(found)/float64(len(tested)) {
		found--
	}
	return tested[:found]
}

func (c *Change) isNone() bool { return c.Mean.Or(0) == 0 && c.variance == 0 }

func (c *Change) direction() Verdict {
	rises := c.Mean.Or(0) > 0
	switch {
	case c.goal == metrics.Neither && rises:
		return Higher
	case c.goal == metrics.Neither:
		return Lower
	case rises == (c.goal == metrics.Higher):
		return Better
	}
	return Worse
}

// Favours reports whether the change is for the better, be it noise or not.
func (c *Change) Favours() bool { return c.direction() == Better }

// IsReal reports whether the change is more than noise, or may be because nothing tested it.
func (c *Change) IsReal() bool { return c != nil && c.Verdict != Same && c.Verdict != WithinNoise }

// fallsBy reports whether the value fell by more than a share of itself, and not evidently by chance.
func (c *Change) fallsBy(share float64) bool {
	return c != nil && c.Relative.Or(0) < -share && c.Chance.Or(0) < noiseLevel
}
