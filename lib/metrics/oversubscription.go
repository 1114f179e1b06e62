package metrics

import (
	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Oversubscription is what extra jobs gained and cost. Work is CPU-seconds really used.
type Oversubscription struct {
	ExtraJobs   int64     `json:"extra_jobs"` // That ran to their end as such.
	Gained      float64   `json:"gained_cpu_seconds"`
	Regular     float64   `json:"regular_cpu_seconds"`
	Gain        opt.Float `json:"gain"` // Gained over Regular.
	Preemptions int64     `json:"preemptions"`
	Lost        float64   `json:"lost_cpu_seconds"`
	Confined    int64     `json:"confined_jobs"`
	// A slowdown is a job's run time over what it would have been with all the CPU that it wanted.
	RegularSlowdown   tally.Distribution `json:"regular_slowdown"`
	NeighbourSlowdown tally.Distribution `json:"neighbour_slowdown"` // Of the regular jobs that kept to their CPUs.
	ExtraSlowdown     tally.Distribution `json:"extra_slowdown"`
}

// oversubscriptionTally accumulates an Oversubscription. The zero value is ready to use.
type oversubscriptionTally struct {
	Oversubscription
	seen                      bool
	regular, neighbour, extra tally.Sample
}

// add takes any job. Only those of an oversubscribed run count.
func (t *oversubscriptionTally) add(job *trace.Job) {
	sharing := job.Sharing
	if sharing == nil {
		return
	}
	t.seen = true
	t.Lost += sharing.LostCPUSeconds
	for _, attempt := range job.Attempts {
		if attempt.State == trace.Preempted {
			t.Preemptions++
		}
	}
	if sharing.Confined {
		t.Confined++
	}
	if !job.Start.IsSet() || !job.End.IsSet() {
		return
	}
	unhindered := float64(max(job.End.Or(0)-job.Start.Or(0)-sharing.Delay, 1))
	slowdown := 1 + float64(sharing.Delay)/unhindered
	if sharing.IsExtra {
		t.ExtraJobs, t.Gained = t.ExtraJobs+1, t.Gained+sharing.CPUSeconds
		t.extra.Add(slowdown)
		return
	}
	t.Regular += sharing.CPUSeconds
	t.regular.Add(slowdown)
	if !sharing.Confined && !payload.Overuses(sharing.CPUSeconds/unhindered, job.CPUs()) {
		t.neighbour.Add(slowdown)
	}
}

// result is nil for a trace that is not of an oversubscribed run.
func (t *oversubscriptionTally) result() *Oversubscription {
	if !t.seen {
		return nil
	}
	o := t.Oversubscription
	o.Gain = tally.Ratio(o.Gained, o.Regular)
	o.RegularSlowdown, o.NeighbourSlowdown, o.ExtraSlowdown = t.regular.Distribution(), t.neighbour.Distribution(), t.extra.Distribution()
	return &o
}
