package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// Reasons says why jobs waited under the slurm policy. It is of all jobs, and estimated from samples.
type Reasons struct {
	Waiting      []ReasonShare `json:"waiting"`       // The largest first.
	BackfillCaps []CapShare    `json:"backfill_caps"` // The most frequent first.
}

// ReasonShare is the waiting for which squeue would give one reason.
type ReasonShare struct {
	Reason string  `json:"reason"`
	Share  float64 `json:"share"`
	// CPUShare weights each job by the CPUs that it asks for.
	CPUShare float64 `json:"cpu_share"`
}

// CapShare is the share of backfill passes that one parameter cut short.
type CapShare struct {
	Name  string  `json:"name"`
	Share float64 `json:"share_of_passes"`
}

// reasonTally adds up the statistics of a run that was stopped and continued. Its shares are sums until result.
type reasonTally struct {
	Reasons
	seconds, cpuSeconds, passes float64
}

func (t *reasonTally) add(stats *trace.SchedulerStats) {
	for _, w := range stats.Waiting {
		i := slices.IndexFunc(t.Waiting, func(r ReasonShare) bool { return r.Reason == w.Reason })
		if i < 0 {
			i = len(t.Waiting)
			t.Waiting = append(t.Waiting, ReasonShare{Reason: w.Reason})
		}
		t.Waiting[i].Share += w.Seconds
		t.Waiting[i].CPUShare += w.CPUSeconds
		t.seconds += w.Seconds
		t.cpuSeconds += w.CPUSeconds
	}
	for _, hit := range stats.BackfillCaps {
		i := slices.IndexFunc(t.BackfillCaps, func(c CapShare) bool { return c.Name == hit.Name })
		if i < 0 {
			i = len(t.BackfillCaps)
			t.BackfillCaps = append(t.BackfillCaps, CapShare{Name: hit.Name})
		}
		t.BackfillCaps[i].Share += float64(hit.Passes)
	}
	t.passes += float64(stats.BackfillPasses)
}

func (t *reasonTally) result() *Reasons {
	if t.seconds == 0 {
		return nil
	}
	for i := range t.Waiting {
		t.Waiting[i].Share /= t.seconds
		t.Waiting[i].CPUShare /= max(t.cpuSeconds, 1)
	}
	for i := range t.BackfillCaps {
		t.BackfillCaps[i].Share /= max(t.passes, 1)
	}
	slices.SortStableFunc(t.Waiting, func(a, b ReasonShare) int { return cmp.Compare(b.Share, a.Share) })
	slices.SortStableFunc(t.BackfillCaps, func(a, b CapShare) int { return cmp.Compare(b.Share, a.Share) })
	return &t.Reasons
}
