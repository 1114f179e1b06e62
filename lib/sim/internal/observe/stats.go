package observe

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/backfill"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// stats finds out why jobs wait and which caps backfill hits. Every run has it, so it only takes samples:
// the totals are exact, and each sample divides up what has come together since the one before.
type stats struct {
	c *slurmctld.Controller
	b *backfill.Scheduler

	countedTo, sampledAt int64
	looksLeft            int64
	unassigned           float64                   // Seconds of waiting since the last sample that found any.
	sample, waiting      map[string]*trace.Waiting // By reason: the last such sample, and the sums.

	passes, sampledPass int64
	caps                map[string]int64
}

// looksPerEvent is how many jobs the samples may look at for each second in which something happens.
const looksPerEvent = 4

func newStats(c *slurmctld.Controller, b *backfill.Scheduler) *stats {
	s := &stats{c: c, b: b, countedTo: c.Now(), sampledAt: c.Now(),
		sample: map[string]*trace.Waiting{noReason: {Seconds: 1}}, waiting: map[string]*trace.Waiting{}, caps: map[string]int64{}}
	c.UseBackfill(s.runBackfill)
	return s
}

// runBackfill counts the caps of only some passes, because counting is slow: about half the square root of their
// number.
func (s *stats) runBackfill() {
	if s.c.Queue.IsEmpty() {
		s.b.Run()
		return
	}
	s.passes++
	gap := s.passes - s.sampledPass
	if gap*gap < 16*s.sampledPass {
		s.b.Run()
		return
	}
	s.sampledPass = s.passes
	for _, name := range s.b.RunCounted() {
		s.caps[name] += gap
	}
}

// catchUp counts the waiting since the last second that was played, in which nothing has changed.
func (s *stats) catchUp() {
	now, jobs := s.c.Now(), int64(s.c.Engine.Count())
	waiting := jobs - s.c.Engine.Started()
	s.unassigned += float64(waiting * (now - s.countedTo))
	s.countedTo = now
	// A sample looks at every job, so the more jobs there are, the more time and events lie between two.
	s.looksLeft += looksPerEvent
	if waiting > 0 && s.looksLeft > 0 && now-s.sampledAt >= min(max(2*jobs, 30), units.Hour) {
		s.sampledAt = now
		s.looksLeft -= jobs
		s.takeSample()
		s.assign()
	}
}

func (s *stats) takeSample() {
	clear(s.sample)
	for job := range s.c.Engine.Jobs {
		if job.Phase() > engine.Eligible {
			continue
		}
		w := entryOf(s.sample, cmp.Or(s.c.ReasonOf(s.c.JobOf(job)), noReason))
		w.Seconds++
		w.CPUSeconds += float64(job.CPUs)
	}
}

func (s *stats) assign() {
	var jobs float64
	for _, w := range s.sample {
		jobs += w.Seconds
	}
	for reason, w := range s.sample {
		sum := entryOf(s.waiting, reason)
		sum.Seconds += s.unassigned * w.Seconds / jobs
		sum.CPUSeconds += s.unassigned * w.CPUSeconds / jobs
	}
	s.unassigned = 0
}

func entryOf(byReason map[string]*trace.Waiting, reason string) *trace.Waiting {
	if byReason[reason] == nil {
		byReason[reason] = &trace.Waiting{Reason: reason}
	}
	return byReason[reason]
}

// record returns nil if no job has waited.
func (s *stats) record(at int64) *trace.SchedulerStats {
	s.assign()
	record := &trace.SchedulerStats{Time: at, BackfillPasses: s.sampledPass}
	for _, reason := range slices.Sorted(maps.Keys(s.waiting)) {
		if w := s.waiting[reason]; w.Seconds >= 0.5 {
			record.Waiting = append(record.Waiting,
				trace.Waiting{Reason: reason, Seconds: math.Round(w.Seconds), CPUSeconds: math.Round(w.CPUSeconds)})
		}
	}
	if record.Waiting == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.caps)) {
		record.BackfillCaps = append(record.BackfillCaps, trace.BackfillCap{Name: name, Passes: s.caps[name]})
	}
	slices.SortStableFunc(record.Waiting, func(a, b trace.Waiting) int { return cmp.Compare(b.Seconds, a.Seconds) })
	slices.SortStableFunc(record.BackfillCaps, func(a, b trace.BackfillCap) int { return cmp.Compare(b.Passes, a.Passes) })
	return record
}
