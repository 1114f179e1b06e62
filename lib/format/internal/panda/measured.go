package panda

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/piloterror"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// measure splits the run time of a job that has ended into phases, so that a replay at its site takes as long.
func (r *reader) measure(job *trace.Job) {
	elapsed := float64(job.End.Or(0) - job.Start.Or(0))
	measured := &trace.Measured{Site: job.Site}
	if job.ExitCode.IsSet() {
		measured.FailedIn = piloterror.Of(job.ExitCode.Or(0)).Phase
	}
	compute := elapsed
	if pilot := job.Staging; pilot != nil { // Its phases may overlap, or leave gaps.
		compute = min(pilot.Compute, elapsed)
		measured.StageOut = min(pilot.StageOut, elapsed-compute)
		if compute > 0 && measured.FailedIn == cluster.StageIn {
			measured.FailedIn = cluster.Compute // Space can also run out under the payload.
		}
	} else if measured.FailedIn == cluster.StageIn {
		compute = 0
	}
	measured.StageIn = elapsed - compute - measured.StageOut
	// A job waits for its processor while any one of its cores is busy.
	busy := min(job.CPUSeconds.Or(compute), compute)
	measured.Idle = compute - busy
	speed := cmp.Or(r.speeds[job.Site], 1)
	job.Grid.Work = opt.OfFloat(math.Round(busy*speed*1e3) / 1e3)
	job.Grid.Measured = measured
}

// outcomes counts how a queue's jobs ended.
type outcomes struct {
	jobs     int64
	failures map[failure]int64
}

type failure struct {
	code  int64
	phase cluster.Phase
}

func (r *reader) countOutcome(job *trace.Job) {
	counts := r.outcomes[job.Queue]
	if counts == nil {
		counts = &outcomes{failures: map[failure]int64{}}
		r.outcomes[job.Queue] = counts
	}
	counts.jobs++
	if code, failed := job.ExitCode.Get(); failed {
		kind := failure{code: code}
		if measured := job.Grid.Measured; measured != nil && measured.FailedIn != piloterror.Of(code).Phase {
			kind.phase = measured.FailedIn
		}
		counts.failures[kind]++
	}
}

// deriveErrorTables gives a table of its own jobs to each queue whose site has none from a file.
func (r *reader) deriveErrorTables() {
	given := map[string]bool{"": true} // A queue without a site has no use for one.
	for _, table := range r.machine.ErrorTables {
		given[r.siteOf(table.Queue)] = true
	}
	var tables []cluster.ErrorTable
	var anyFailed bool
	for _, queue := range slices.Sorted(maps.Keys(r.outcomes)) {
		if given[r.siteOf(queue)] {
			continue
		}
		counts := r.outcomes[queue]
		table := cluster.ErrorTable{Queue: queue, Jobs: counts.jobs, FromJobs: true}
		for kind, count := range counts.failures {
			table.Errors = append(table.Errors, cluster.ErrorCount{Code: kind.code, Count: count, Phase: kind.phase})
		}
		slices.SortFunc(table.Errors, func(a, b cluster.ErrorCount) int {
			return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Phase, b.Phase))
		})
		tables = append(tables, table)
		anyFailed = anyFailed || len(table.Errors) > 0
	}
	if anyFailed {
		r.machine.ErrorTables = append(r.machine.ErrorTables, tables...)
	}
}
