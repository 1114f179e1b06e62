package slurmctld

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

const longAgo = -1 << 40

// timers is when the passes last ran, and whether they have reason to again.
type timers struct {
	boot                   int64
	lastMain, lastBackfill int64
	mainWanted             bool
	lastChange             int64 // To a job, node or reservation.
	lastEnd                int64
	lastActive             int64 // The last thing that could help a waiting job.
}

func newTimers(boot, now int64) timers {
	return timers{boot: boot, lastMain: longAgo, lastBackfill: longAgo, lastChange: longAgo - 1, lastEnd: longAgo, lastActive: now}
}

// noteChange asks for both passes.
func (c *Controller) noteChange() {
	c.timers.mainWanted = true
	c.timers.lastChange = c.Now()
	c.timers.lastActive = c.Now()
}

// HasChangedSince reports whether a job, node or reservation has changed, or a period has ended, at a moment or later.
func (c *Controller) HasChangedSince(moment int64) bool { return c.timers.lastChange >= moment }

// Schedule runs the passes that are due (_slurmctld_background and backfill_agent).
func (c *Controller) Schedule() error {
	c.Preemption.resumeSuspended()
	if c.isResuming() {
		c.restoreTimers()
		c.restoreQueue()
		c.gang.restore()
		c.restoreCompleting()
		return c.failure // This second's passes ran before the stop.
	}
	c.gang.update()
	if c.gang.nextSlice(c.Now()) == c.Now() {
		c.gang.cycle()
	}
	defer c.gang.update()
	c.ringAlarms()
	if c.MainInterval != site.Off {
		c.runMainIfDue()
	}
	if c.backfillAt() <= c.Now() {
		c.timers.lastBackfill = c.Now()
		c.pass++
		c.backfill()
	}
	c.gang.sortRows()
	return c.failure
}

func (c *Controller) runMainIfDue() {
	t, now := &c.timers, c.Now()
	tick := engine.NextTick(now, t.boot, c.MainInterval)
	// Full passes over an empty queue were passed over, but they still delay a short one.
	t.lastMain = max(t.lastMain, tick-c.MainInterval)
	depth := int(c.DefaultQueueDepth.Or(0)) + 1
	switch {
	case tick == now && t.lastMain < now:
		depth = wholeQueue
		fallthrough
	case c.shortPassAt() <= now:
		t.lastMain = now
		t.mainWanted = false
		c.main.run(depth)
	case c.HasEpilog && !c.Defer && !c.DeferBatch && t.lastEnd == now && now >= t.lastMain+c.MainGap:
		c.main.run(depth)
	}
}

func (c *Controller) shortPassAt() int64 {
	if !c.timers.mainWanted || c.MainInterval == site.Off {
		return sim.Never
	}
	return c.timers.lastMain + max(c.BatchSchedDelay.Or(0), c.MainGap)
}

// backfillAt returns when backfill next runs: after its interval, if anything has changed.
// While jobs wait something always has, since the passes themselves update them.
func (c *Controller) backfillAt() int64 {
	t := &c.timers
	changed := t.lastChange >= t.lastBackfill || !c.Queue.IsEmpty() && c.main.leftWaiting
	if c.BackfillInterval == site.Off || !changed {
		return sim.Never
	}
	return max(t.lastBackfill+c.BackfillInterval, c.passesHeldUntil())
}

// Next implements engine.Scheduler.
func (c *Controller) Next() int64 {
	now := c.Now()
	next := min(c.shortPassAt(), c.Reservations.next(), c.nextAlarm(), c.completing.next(), c.gang.nextSlice(now+1))
	isBusy := !c.Queue.IsEmpty() && !c.isStuck()
	if isBusy || c.Queue.IsEmpty() {
		next = min(next, c.backfillAt())
	}
	if isBusy || c.Ledger.Budgeted() && len(c.running) > 0 {
		next = min(next, c.Priorities.nextPeriod)
	}
	// A full pass also serves for a short one, which it might otherwise put off for ever.
	if (isBusy || c.timers.mainWanted) && c.MainInterval != site.Off {
		next = min(next, engine.NextTick(now+1, c.timers.boot, c.MainInterval))
	}
	if c.timers.mainWanted && c.BatchSchedDelay.Or(0) == 0 && c.timers.lastMain == now {
		return min(next, now+1)
	}
	return max(next, now+1)
}

// isStuck reports whether the waiting jobs have had every chance on an empty machine. The
// timers then stop until something happens, so that a run always ends.
func (c *Controller) isStuck() bool {
	if len(c.running) > 0 || c.completing.any() {
		return false
	}
	patience := 2*max(c.MainInterval, c.BackfillInterval, c.CalcPeriod) + c.BfMinAgeReserve.Or(0)
	if c.Ledger.Budgeted() && c.Multifactor {
		patience = max(patience, c.Priorities.usageLasts())
	}
	active := c.timers.lastActive
	return c.Now() > max(active, c.Reservations.lastChance(active))+patience
}
