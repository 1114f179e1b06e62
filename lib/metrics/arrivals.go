package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Arrivals is the part of the window in which jobs arrive. After it the machine only drains, for as
// long as the last long job takes, and that says nothing about how well it is used.
type Arrivals struct {
	// To is the last submission. It is the window's end if the trace or the options fix that,
	// or if all the jobs arrive within ten minutes.
	To          int64     `json:"to"`
	Utilization opt.Float `json:"utilization"`
	// OfferedLoad is the work that was submitted, over the CPU-seconds in service until To.
	OfferedLoad opt.Float `json:"offered_load"`
}

const minArrivalSpan = 10 * units.Minute

// tail remembers the use that reaches past the latest submission, which may turn out to be the last.
type tail struct {
	lastSubmit int64
	offered    float64 // CPU-seconds.
	parts      []tailPart
}

type tailPart struct {
	interval
	channel int
	amount  float64
}

func (t *tail) add(channel int, stretch interval, amount float64) {
	if stretch.to <= t.lastSubmit {
		return
	}
	if len(t.parts) == cap(t.parts) {
		t.parts = slices.DeleteFunc(t.parts, func(p tailPart) bool { return p.to <= t.lastSubmit })
		t.parts = slices.Grow(t.parts, len(t.parts)+256)
	}
	t.parts = append(t.parts, tailPart{stretch, channel, amount})
}

// offer counts the work that a job brings.
func (u *usage) offer(job *trace.Job, outcome *trace.Outcome) {
	if job.Submit < u.from || job.Submit >= u.to.Or(never) {
		return
	}
	seconds := job.Duration.Or(max(outcome.End.Or(0)-outcome.Start.Or(never), 0))
	// An extra job on an oversubscribed node holds no CPUs, but brings its work all the same.
	u.tail.offered += float64(cmp.Or(outcome.Alloc.CPUs.Or(0), job.RequestedCPUs())) * float64(seconds)
}

// arrivalsEnd returns the last submission, or never where the whole window counts.
func (u *usage) arrivalsEnd() int64 {
	if u.fixedEnd || u.tail.lastSubmit < max(u.from, u.warmStart.Or(0))+minArrivalSpan {
		return never
	}
	return u.tail.lastSubmit
}

// totalUntil is a channel's total without what comes after a time, which is the last submission or later.
func (u *usage) totalUntil(channel int, until int64) float64 {
	total := u.total(channel)
	for _, part := range u.tail.parts {
		if part.channel == channel {
			total -= part.amount * float64(max(part.to-max(part.from, until), 0))
		}
	}
	return max(total, 0)
}

func (u *usage) arrivals(window interval) Arrivals {
	to := min(u.arrivalsEnd(), window.to)
	capacity := u.totalUntil(inService+cpus, to)
	return Arrivals{To: to, Utilization: tally.Ratio(u.totalUntil(allocated+cpus, to), capacity), OfferedLoad: tally.Ratio(u.tail.offered, capacity)}
}
