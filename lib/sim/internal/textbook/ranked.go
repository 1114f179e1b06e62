package textbook

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// rankedQueue orders jobs by a ranking that may change at any time, so it sorts for every pass.
type rankedQueue struct {
	ranking Ranking
	jobs    []ranked
	cursor  int // No earlier job can be backfilled in this pass.
}

type ranked struct {
	job      *engine.Job
	priority float64
}

func (q *rankedQueue) add(job *engine.Job) { q.jobs = append(q.jobs, ranked{job: job}) }

func (q *rankedQueue) remove(job *engine.Job) {
	i := slices.IndexFunc(q.jobs, func(r ranked) bool { return r.job == job })
	copy(q.jobs[1:], q.jobs[:i])
	q.jobs = q.jobs[1:]
}

func (q *rankedQueue) begin() (err error) {
	q.cursor = 0
	for i := range q.jobs {
		r := &q.jobs[i]
		if r.priority, err = rankOf(r.job, q.ranking); err != nil {
			return err
		}
	}
	slices.SortFunc(q.jobs, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), engine.ByOrder(a.job, b.job))
	})
	return nil
}

func (q *rankedQueue) head() *engine.Job {
	if len(q.jobs) == 0 {
		return nil
	}
	return q.jobs[0].job
}

func (q *rankedQueue) mayFit(free int64) bool { return free > 0 }

func (q *rankedQueue) firstFit(free, gap, extra int64) *engine.Job {
	for ; q.cursor < len(q.jobs); q.cursor++ {
		if job := q.jobs[q.cursor].job; job.CPUs <= free && (estimate(job) <= gap || job.CPUs <= extra) {
			return job
		}
	}
	return nil
}
