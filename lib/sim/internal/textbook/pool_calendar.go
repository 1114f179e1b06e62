package textbook

import (
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// poolCalendar is the calendar of a pool.
type poolCalendar struct {
	pool    *Pool
	profile profile
	ends    []int64   // Of the running jobs, by slot.
	freed   []stretch // In this second.
}

type stretch struct{ from, to, cpus int64 }

func (c *poolCalendar) now() int64 {
	now := c.pool.engine.Now()
	c.profile.forget(now)
	return now
}

func (*poolCalendar) alike(a, b *engine.Job) bool {
	return a.CPUs == b.CPUs && a.TimeLimit == b.TimeLimit
}

func (c *poolCalendar) book(b *booking, from int64) {
	b.start = c.profile.earliest(b.job.CPUs, estimate(b.job), max(from, c.now()), sim.Never)
	c.take(b)
}

func (c *poolCalendar) take(b *booking) {
	b.plan.end = b.start + estimate(b.job) // An update may change the estimate.
	c.profile.add(b.start, b.plan.end, -b.job.CPUs)
}

func (c *poolCalendar) moveUp(b *booking, from int64) bool {
	if b.start == sim.Never {
		c.book(b, from)
		return true
	}
	span := b.plan.end - b.start
	start := c.profile.earliest(b.job.CPUs, span, from, b.start)
	if start == b.start {
		return false
	}
	c.profile.move(b.start, start, span, b.job.CPUs)
	b.start, b.plan.end = start, start+span
	return true
}

func (c *poolCalendar) cancel(b *booking) {
	c.freed = append(c.freed, stretch{b.start, b.plan.end, b.job.CPUs})
}

func (c *poolCalendar) restore(b *booking, _ simstate.Booking) bool {
	if b.start == sim.Never {
		return false
	}
	c.take(b)
	return true
}

func (*poolCalendar) save(*booking, *simstate.Booking) {}

func (*poolCalendar) isStillPossible(*booking) bool { return true }

func (c *poolCalendar) start(b *booking, backfilled bool) (bool, error) {
	if !c.pool.Fits(b.job) {
		c.profile.add(c.now(), b.plan.end, b.job.CPUs)
		return false, nil
	}
	*engine.At(&c.ends, b.job) = b.plan.end
	return true, c.pool.Start(b.job, backfilled)
}

func (c *poolCalendar) occupy(job *engine.Job) {
	now := c.now()
	*engine.At(&c.ends, job) = expectedEnd(job, now)
	c.profile.add(now, c.ends[job.Slot], -job.Placement.CPUs)
}

// release counts only once the second's submissions have been booked.
func (c *poolCalendar) release(job *engine.Job) {
	c.freed = append(c.freed, stretch{job.StartedAt, c.ends[job.Slot], job.Placement.CPUs})
}

func (c *poolCalendar) takeChange() change {
	if len(c.freed) == 0 {
		return noChange
	}
	freed, now := c.freed[0], c.now()
	c.freed = c.freed[1:]
	if freed.to <= now {
		return endedOnTime
	}
	c.profile.add(max(freed.from, now), freed.to, freed.cpus)
	return freedEarly
}
