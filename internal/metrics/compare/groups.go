package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Shifts says who gains and who loses in one grouping, with the largest gain first.
type Shifts struct {
	Field  string  `json:"field"`
	Groups []Shift `json:"groups"`
}

// Shift is the mean wait of one of the baseline's groups, there and under a variant.
type Shift struct {
	Key      string    `json:"key"`
	Jobs     opt.Float `json:"jobs"`
	Baseline opt.Float `json:"baseline_wait"`
	Wait     opt.Float `json:"wait"`
	Change   *Change   `json:"change"` // Nil where none of its jobs ran in one of the two.
	Verdict  Verdict   `json:"verdict,omitempty"`
	// NeverRan is the change in its jobs that never ran.
	NeverRan float64 `json:"never_ran_change"`
	// JobsLost is how many more of its jobs are killed, refused, deleted or left waiting.
	JobsLost float64 `json:"jobs_lost"`

	losses losses
}

const (
	// groupRate is stricter than that of a run's metrics, because a small group's wait is far from normal.
	groupRate = 0.01
	// peers is how many groups of a like size lend their noise to each other.
	peers = 12
)

// shiftsFrom sets the variant's groups against the baseline's.
func (v *Variant) shiftsFrom(baseline *Variant) (all []Shifts) {
	for i, breakdown := range baseline.Summaries[0].Breakdowns {
		groups := v.shiftsIn(baseline, i)
		if len(groups) == 0 || len(groups) == 1 && groups[0].Key == "" {
			continue
		}
		borrowNoise(groups)
		all = append(all, Shifts{breakdown.Field, groups})
	}
	return all
}

// family returns the changes that are judged together.
func (s *Shifts) family() (family []*Change) {
	for _, g := range s.Groups {
		family = append(family, g.Change, g.losses.survived)
	}
	return family
}

// conclude gives the groups their verdicts, and their order.
func (s *Shifts) conclude(runDiffers bool) {
	judge(s.family(), groupRate, runDiffers)
	for i := range s.Groups {
		s.Groups[i].conclude()
	}
	slices.SortStableFunc(s.Groups, func(a, b Shift) int { return cmp.Compare(a.loss(), b.loss()) })
}

func (v *Variant) groups(breakdown int) map[string]cohortRepeats {
	groups := map[string]cohortRepeats{}
	for i, summary := range v.Summaries {
		for _, group := range summary.Breakdowns[breakdown].Groups {
			if groups[group.Key] == nil {
				groups[group.Key] = make(cohortRepeats, v.Repeats)
			}
			groups[group.Key][i] = group.Cohort
		}
	}
	return groups
}

func (v *Variant) shiftsIn(baseline *Variant, breakdown int) (shifts []Shift) {
	after := v.groups(breakdown)
	for key, then := range baseline.groups(breakdown) {
		now := after[key]
		if now == nil {
			now = make(cohortRepeats, v.Repeats)
		}
		wait := metrics.Cohort.MeanWait
		s := Shift{
			Key: key, Jobs: then.mean(jobsOf), Baseline: then.mean(wait), Wait: now.mean(wait),
			Change:   changeOf(then.values(wait), now.values(wait), v.Paired, metrics.Lower),
			NeverRan: now.mean(neverRanOf).Or(0) - then.mean(neverRanOf).Or(0),
			losses:   lossesOf(then, now, v.Paired),
		}
		s.JobsLost = s.losses.jobs()
		shifts = append(shifts, s)
	}
	slices.SortFunc(shifts, func(a, b Shift) int { return cmp.Compare(a.Key, b.Key) })
	return shifts
}

// borrowNoise keeps a group from looking certain only because its few repeats happened to agree, as
// one in hundreds will. Its variance, relative to its wait, is raised half way to that of its peers.
// The group that does most of the waiting has no true peers, so none borrows more noise than all have together.
func borrowNoise(shifts []Shift) {
	shifts = slices.DeleteFunc(slices.Clone(shifts), func(s Shift) bool {
		return s.Change == nil || s.Change.freedom == 0 || s.Change.Mean.Or(0) == 0
	})
	if len(shifts) < peers {
		return
	}
	slices.SortStableFunc(shifts, func(a, b Shift) int { return cmp.Compare(a.Jobs.Or(0), b.Jobs.Or(0)) })
	relative := make([]float64, len(shifts))
	var total float64 // The variance of the job-seconds that all groups wait.
	for i, s := range shifts {
		relative[i] = s.Change.variance / (s.Change.level * s.Change.level)
		total += s.Change.variance * math.Pow(s.Jobs.Or(0), 2)
	}
	for i, s := range shifts {
		first := min(max(i-peers/2, 0), len(shifts)-peers)
		typical, _ := stats.Median(relative[first : first+peers])
		c := s.Change
		borrowed := min(typical*c.level*c.level, total/math.Pow(s.Jobs.Or(1), 2))
		moderated := (c.variance + borrowed) / 2
		c.Chance = opt.OfFloat(chanceOf(c.Mean.Or(0), max(c.variance, moderated), c.freedom))
	}
}

func (s *Shift) conclude() {
	s.losses.withdrawGain(s.Change)
	switch {
	case s.losses.survived.IsReal() && s.JobsLost > 0:
		s.Verdict = LosesJobs
	case s.Change != nil:
		s.Verdict = s.Change.Verdict
	}
}

// loss orders groups: by the change in their wait, and last those that lose jobs.
func (s *Shift) loss() float64 {
	switch {
	case s.Verdict == LosesJobs:
		return math.MaxFloat32 * (1 + s.JobsLost)
	case s.Change == nil:
		return 0
	}
	return s.Change.Mean.Or(0)
}
