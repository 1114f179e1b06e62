package editor

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	// minLikeJobs is how many like jobs must have finished after a longer run, for an estimate to rest on them.
	minLikeJobs = 3
	// killSlack is how long Slurm may take to notice a time limit and kill the job.
	killSlack = units.Minute
)

// timeouts estimates the run time of jobs that were killed at a time limit which an edit has raised.
// Their recorded run time is only a lower bound, so without this they would succeed where they were killed.
type timeouts struct {
	raised map[int64]bool
	runs   [likenesses][]run
}

// Jobs are alike by user and name, else by user, else by being in the same trace.
const likenesses = 3

// run is one job's run time. The lists of them are sorted by likeness and then by length.
type run struct {
	likeness uint32
	seconds  int32
	killed   bool
}

func likenessesOf(job *trace.Job) [likenesses]uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(job.User + "\x00"))
	user := hash.Sum32()
	hash.Write([]byte(job.Name))
	return [...]uint32{hash.Sum32(), user, 0}
}

// wasKilled reports whether the job would have run on, had the system let it.
func wasKilled(job *trace.Job) bool {
	if recorded := job.Recorded(); job.DurationIs == "" && recorded != nil && recorded.State == trace.Timeout {
		return job.Duration.Or(-1) == recorded.End.Or(0)-recorded.Start.Or(0) // A longer or shorter one was set on purpose.
	}
	return job.DurationIs == trace.AtLeast && (job.EndsAs == "" || job.EndsAs == trace.Timeout)
}

// note compares a job with what it was before an edit.
func (t *timeouts) note(job *trace.Job, oldLimit, oldDuration opt.Int) {
	duration, limit := job.Duration.Or(0), job.Limit().Or(units.Unlimited)
	recorded := job.Recorded()
	timedOut := duration >= oldLimit.Or(units.Unlimited) || recorded != nil && recorded.State == trace.Timeout
	// A job without a limit of its own had its partition's, which its run time shows.
	raised := job.Limit() != oldLimit && limit > max(duration, oldLimit.Or(0))
	if wasKilled(job) && timedOut && job.Duration == oldDuration && raised {
		if t.raised == nil {
			t.raised = map[int64]bool{}
		}
		t.raised[job.ID] = true
	}
}

// extend reads the rest of the trace, so that all edits are noted, and gives the noted jobs their estimates.
func (t *timeouts) extend(s *subject) error {
	var count int64
	isDue := func(job *trace.Job) bool {
		passesThrough := job.End.Or(units.MaxTime) <= s.Header.AsOf.Or(-1) // It had ended by a warm start.
		return t.raised[job.ID] && !passesThrough
	}
	err := s.survey(func(job *trace.Job) {
		if isDue(job) {
			count++
		}
		t.learn(job)
	})
	if err != nil || count == 0 {
		return err
	}
	for _, runs := range t.runs {
		slices.SortFunc(runs, compareRuns)
	}
	s.Header.Change(fmt.Sprintf("estimate the run time of %s that had timed out", remark.Plural(count, "job")))
	s.eachInTimeline(func(record trace.Record) (bool, error) {
		if job, isJob := record.(*trace.Job); isJob && isDue(job) {
			t.estimate(job, s.remarks)
		}
		return true, nil
	})
	return nil
}

func (t *timeouts) learn(job *trace.Job) {
	if !job.Duration.IsSet() || job.DurationIs == trace.Guess {
		return
	}
	for level, likeness := range likenessesOf(job) {
		t.runs[level] = append(t.runs[level], run{likeness, int32(min(job.Duration.Or(0), 1<<31-1)), wasKilled(job)})
	}
}

func compareRuns(a, b run) int {
	order := cmp.Or(cmp.Compare(a.likeness, b.likeness), cmp.Compare(a.seconds, b.seconds))
	switch {
	case order != 0 || a.killed == b.killed:
		return order
	case a.killed:
		return 1
	}
	return -1
}

func (t *timeouts) estimate(job *trace.Job, remarks *remark.Log) {
	ran := job.Duration.Or(0)
	job.DurationIs, job.EndsAs = trace.Guess, ""
	for level, likeness := range likenessesOf(job) {
		if longer := longerThan(t.runs[level], likeness, ran); haveFinishers(longer) {
			if needs, finishes := draw(longer, job.ID); finishes {
				job.Duration = opt.Of(needs)
				remarks.Count(1, "job", "had timed out; the run time under the longer limit is drawn from like jobs that ran longer")
				return
			}
			break
		}
	}
	job.Duration = opt.Of(min(2*job.Limit().Or(ran), units.Unlimited))
	remarks.Count(1, "job", "had timed out, and like jobs do not show an end; taken to need twice the time allowed")
}

// longerThan returns the like runs that clearly outlasted a run time.
func longerThan(runs []run, likeness uint32, seconds int64) []run {
	first := sort.Search(len(runs), func(i int) bool {
		return runs[i].likeness > likeness || runs[i].likeness == likeness && int64(runs[i].seconds) > seconds+killSlack
	})
	end := sort.Search(len(runs), func(i int) bool { return runs[i].likeness > likeness })
	return runs[first:end]
}

func haveFinishers(runs []run) bool {
	finished := 0
	for i := 0; i < len(runs) && finished < minLikeJobs; i++ {
		if !runs[i].killed {
			finished++
		}
	}
	return finished == minLikeJobs
}

// draw picks one of the runs. Where that one was killed too it picks again among those that
// outlasted it, which amounts to a draw from the Kaplan-Meier estimate of their distribution.
func draw(runs []run, id int64) (seconds int64, finishes bool) {
	for attempt := int64(0); len(runs) > 0; attempt++ {
		picked := runs[int(query.Uniform(attempt, drawRunTime, id)*float64(len(runs)))]
		if !picked.killed {
			return int64(picked.seconds), true
		}
		runs = longerThan(runs, picked.likeness, int64(picked.seconds))
	}
	return 0, false
}
