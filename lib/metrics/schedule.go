package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// noOutcome stands in for the state of a job that has none.
const noOutcome trace.State = "NO_OUTCOME"

// schedule accumulates a Schedule.
type schedule struct {
	options    Options
	use        *usage
	shares     *shareTally
	breakdowns []*breakdown

	jobs, ran, backfilled int64
	firstSubmit, lastEnd  int64
	states                map[trace.State]int64
	causes                map[Cause]int64
	wait, eligibleWait    tally.Sample
	runTime               tally.Sample
	slowdown, bounded     tally.Sample
	waitClasses           [len(waitBounds) + 1]int64
	work                  Work
	cohort                cohortTally
	broken                trace.IDSet // The jobs that did not survive.
	longest               longestTally
	shapes                shapeTally
	limits                TimeLimits
	limitUsed, limitsHit  float64
}

func newSchedule(c *Collector, options Options, firstSubmit int64) *schedule {
	s := &schedule{
		options: options, use: newUsage(&c.header, c.hardware, options, firstSubmit), shares: newShareTally(c.machine.Associations),
		firstSubmit: never, states: map[trace.State]int64{}, causes: map[Cause]int64{},
	}
	for _, grouping := range options.By {
		s.breakdowns = append(s.breakdowns, &breakdown{Grouping: grouping, groups: map[string]*groupTally{}, periods: map[int64]periodUse{}})
		if grouping.period != nil {
			s.use.periods = append(s.use.periods, s.breakdowns[len(s.breakdowns)-1])
		}
	}
	return s
}

// jobResult is how one job fared.
type jobResult struct {
	trace.Timing
	bounded     float64
	killed      bool
	withdrawn   bool // Its owner cancelled it while it waited.
	added       bool // The baseline lacks it.
	aside       bool // Its wait is not counted.
	continues   bool // It is a later piece of a split job.
	breaksChain bool // It is the first such piece to be killed or left unstarted.
}

// waitIsNotCounted reports whether a job's wait is left out of the metrics. A filler is there to wait, and a later
// piece of a split job waits for the piece before it.
func waitIsNotCounted(job *trace.Job) bool {
	return job.AddedBy == trace.AddedByFill || job.AddedBy == trace.AddedBySplit
}

// wholeJob returns the id of a job, or of the one that it is a piece of.
func wholeJob(job *trace.Job) int64 {
	if job.AddedBy == trace.AddedBySplit {
		return job.SourceID.Or(job.ID)
	}
	return job.ID
}

func resultOf(job *trace.Job, outcome *trace.Outcome) jobResult {
	t := job.Timing(outcome)
	if !t.Started {
		return jobResult{withdrawn: outcome.State == trace.Cancelled && job.Cancel.IsSet()}
	}
	return jobResult{Timing: t, killed: isKill(outcome.State), bounded: t.Slowdown(trace.SlowdownBound)}
}

func (s *schedule) add(job *trace.Job, outcome *trace.Outcome, m *membership, added bool) error {
	cpuSeconds, err := s.use.add(job, outcome, m.picked)
	if err != nil {
		return job.Errorf("%w", err)
	}
	if !m.picked {
		return nil
	}
	s.shares.add(job, cpuSeconds)
	if !s.options.counts(job) {
		return nil
	}
	f := resultOf(job, outcome)
	f.added = added
	f.aside = waitIsNotCounted(job)
	f.continues = job.AddedBy == trace.AddedBySplit
	if f.killed || !f.Started && !f.withdrawn {
		f.breaksChain = s.broken.Add(wholeJob(job)) && f.continues
	}
	s.jobs++
	s.work.add(job, outcome, f)
	s.cohort.add(f)
	s.firstSubmit = min(s.firstSubmit, job.Submit)
	s.states[stateOf(outcome)]++
	for i, b := range s.breakdowns {
		b.add(m.keys[i], f, cpuSeconds)
	}
	if !f.Started {
		s.causes[Cause{State: stateOf(outcome), Reason: outcome.Reason}]++
		return nil
	}
	s.ran++
	if outcome.Backfilled {
		s.backfilled++
	}
	s.lastEnd = max(s.lastEnd, outcome.End.Or(0))
	if f.aside {
		return nil
	}
	s.addStart(job, outcome, f)
	if f.Ended {
		s.addEnd(job, outcome, f)
	}
	return nil
}

// stateOf supplies the state of a record that has times but names none.
func stateOf(outcome *trace.Outcome) trace.State {
	switch {
	case outcome.State != "":
		return outcome.State
	case outcome.Start.IsSet() && outcome.End.IsSet():
		return trace.Completed
	case outcome.Start.IsSet():
		return trace.Running
	}
	return noOutcome
}

func (s *schedule) addStart(job *trace.Job, outcome *trace.Outcome, f jobResult) {
	start := outcome.Start.Or(0)
	if start < job.Submit {
		s.options.Remarks.Count(1, "job", "started before submission; taken as a wait of 0")
	}
	s.wait.Add(float64(f.Wait))
	s.eligibleWait.Add(float64(f.EligibleWait))
	s.longest.add(job, f.EligibleWait)
	s.waitClasses[classOf(f.Wait, waitBounds[:])]++
}

func (s *schedule) addEnd(job *trace.Job, outcome *trace.Outcome, f jobResult) {
	s.runTime.Add(float64(f.Run))
	s.bounded.Add(f.bounded)
	if f.Run > 0 {
		s.slowdown.Add(f.Slowdown(0))
	}
	if s.options.Pictures {
		s.shapes.add(job, f)
	}
	if limit := job.TimeLimit.Or(0); limit > 0 {
		s.limits.Jobs++
		s.limitUsed += min(float64(f.Run)/float64(limit), 1)
		s.limits.Histogram[min(10*f.Run/limit, 9)]++
		if outcome.State == trace.Timeout {
			s.limitsHit++
		}
	}
}

func (s *schedule) result(sharesJobs bool) Schedule {
	r := Schedule{
		Jobs: s.jobs, Ran: s.ran, NeverRan: s.jobs - s.ran, States: s.states,
		Makespan: max(s.lastEnd-s.firstSubmit, 0), Limits: s.limits,
		Work: s.work, Cohort: s.cohort.result(sharesJobs), Longest: s.longest.result(),
		Wait: s.wait.Distribution(), EligibleWait: s.eligibleWait.Distribution(), RunTime: s.runTime.Distribution(),
		Slowdown: s.slowdown.Distribution(), BoundedSlowdown: s.bounded.Distribution(),
		Shares: s.shares.result(), WaitHistogram: classes(waitLabels[:], s.waitClasses[:]), WaitByShape: s.shapes.result(),
	}
	r.Limits.MeanUsed, r.Limits.TimedOut = tally.Ratio(s.limitUsed, float64(s.limits.Jobs)), tally.Ratio(s.limitsHit, float64(s.limits.Jobs))
	if s.backfilled > 0 {
		r.Backfilled = tally.Ratio(s.backfilled, r.Ran)
	}
	for cause, jobs := range s.causes {
		cause.Jobs = jobs
		r.Unstarted = append(r.Unstarted, cause)
	}
	slices.SortFunc(r.Unstarted, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Jobs, a.Jobs), cmp.Compare(a.State, b.State), cmp.Compare(a.Reason, b.Reason))
	})
	s.use.finish(&r, s.options.UntilLastSubmit)
	for _, b := range s.breakdowns {
		r.Breakdowns = append(r.Breakdowns, b.result(sharesJobs))
	}
	return r
}
