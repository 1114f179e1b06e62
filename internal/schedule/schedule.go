// Package schedule compares what two schedulers, or two runs of one, made of the same jobs.
package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Tolerance is how many seconds a start in a small scenario differs between runs of real Slurm.
const Tolerance = 90

// Schedule is the jobs of a trace by id.
type Schedule map[int64]*trace.Job

// Of picks the jobs from records.
func Of(records []trace.Record) Schedule {
	s := Schedule{}
	for _, record := range records {
		if job, isJob := record.(*trace.Job); isJob {
			s[job.ID] = job
		}
	}
	return s
}

// ByStart lists the jobs in order of their starts. Those that never ran come last.
func (s Schedule) ByStart() []*trace.Job {
	jobs := make([]*trace.Job, 0, len(s))
	for _, job := range s {
		jobs = append(jobs, job)
	}
	slices.SortFunc(jobs, func(a, b *trace.Job) int {
		return cmp.Or(cmp.Compare(a.Start.Or(math.MaxInt64), b.Start.Or(math.MaxInt64)), cmp.Compare(a.ID, b.ID))
	})
	return jobs
}

// Difference describes the first job that other gives another state, other nodes or CPUs, another number
// of restarts, or a start or a time in suspension further off than the tolerance. It is "" if there is none.
func (s Schedule) Difference(other Schedule, tolerance int64) string {
	far := func(a, b opt.Int) bool { return max(a.Or(0)-b.Or(0), b.Or(0)-a.Or(0)) > tolerance }
	for _, want := range s.ByStart() {
		got := cmp.Or(other[want.ID], new(trace.Job))
		if want.State != got.State || want.Restarts.Or(0) != got.Restarts.Or(0) || !slices.Equal(hosts(want), hosts(got)) ||
			want.Alloc.CPUs.IsSet() && want.CPUs() != got.CPUs() ||
			far(want.Start, got.Start) || far(want.Suspended, got.Suspended) {
			return fmt.Sprintf("job %d: %s, against %s", want.ID, describe(want), describe(got))
		}
	}
	return ""
}

// Through returns the jobs up to and including the first at which other differs.
func (s Schedule) Through(other Schedule, tolerance int64) Schedule {
	early := Schedule{}
	for _, job := range s.ByStart() {
		early[job.ID] = job
		if (Schedule{job.ID: job}).Difference(other, tolerance) != "" {
			break
		}
	}
	return early
}

// Overtaking describes the first two jobs that other starts in the opposite order. Jobs that
// start within a few seconds have no order. It is "" if there are none.
func (s Schedule) Overtaking(other Schedule) string {
	const together = 5
	jobs := slices.DeleteFunc(s.ByStart(), func(job *trace.Job) bool { return !job.Start.IsSet() || other[job.ID] == nil })
	for i, first := range jobs {
		for _, second := range jobs[i+1:] {
			if second.Start.Or(0) > first.Start.Or(0)+together && other[second.ID].Start.Or(0) < other[first.ID].Start.Or(0) {
				return fmt.Sprintf("job %d overtakes job %d", second.ID, first.ID)
			}
		}
	}
	return ""
}

func hosts(job *trace.Job) []string {
	names, _ := hostlist.Expand(job.Nodelist) // The reader has checked it.
	slices.Sort(names)
	return names
}

func describe(job *trace.Job) string {
	if !job.Start.IsSet() {
		return fmt.Sprintf("%s with no start", cmp.Or(job.State, "missing"))
	}
	return fmt.Sprintf("%s (start %s, %d CPUs on %s, %d restarts, %d s suspended)",
		job.State, job.Start, job.CPUs(), job.Nodelist, job.Restarts.Or(0), job.Suspended.Or(0))
}
