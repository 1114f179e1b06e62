package compare

import (
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// cohortRepeats is some of the baseline's jobs in each repeat of a variant.
type cohortRepeats []metrics.Cohort

func (r cohortRepeats) values(of func(metrics.Cohort) opt.Float) []opt.Float {
	values := make([]opt.Float, len(r))
	for i, cohort := range r {
		values[i] = of(cohort)
	}
	return values
}

func (r cohortRepeats) mean(of func(metrics.Cohort) opt.Float) opt.Float {
	return estimateOf(present(r.values(of))).Mean
}

func jobsOf(c metrics.Cohort) opt.Float     { return opt.OfFloat(float64(c.Jobs)) }
func ranOf(c metrics.Cohort) opt.Float      { return opt.OfFloat(float64(c.Ran)) }
func neverRanOf(c metrics.Cohort) opt.Float { return opt.OfFloat(float64(c.Jobs - c.Ran)) }
func survivedOf(c metrics.Cohort) opt.Float { return opt.OfFloat(float64(c.Survived)) }

// losses is how the number of jobs that survive, and of those that run, has changed.
type losses struct{ survived, ran *Change }

// maxWithdrawn is the share of jobs that their owners may cancel, having waited longer, before that
// counts as losing them. Any change of the order lets a few start just before or just after that moment.
const maxWithdrawn = 0.02

func lossesOf(before, after cohortRepeats, paired bool) losses {
	return losses{
		survived: changeOf(before.values(survivedOf), after.values(survivedOf), paired, metrics.Higher),
		ran:      changeOf(before.values(ranOf), after.values(ranOf), paired, metrics.Higher),
	}
}

func (l losses) jobs() float64 { return max(-l.survived.Mean.Or(0), 0) }

func (l losses) areReal() bool { return l.survived.fallsBy(0) || l.ran.fallsBy(maxWithdrawn) }

// withdrawGain takes back the verdict on a gain that lost jobs may have made.
func (l losses) withdrawGain(c *Change) {
	if c.IsReal() && c.Favours() && l.areReal() {
		c.Verdict = LosesJobs
	}
}
