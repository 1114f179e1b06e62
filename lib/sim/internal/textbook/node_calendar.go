package textbook

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// nodeCalendar is the calendar of nodes, where a booking also fixes the job's nodes.
type nodeCalendar struct {
	*Nodes
	seenChanges int64
	change      change // The greatest since the last was taken.
	// A job that has been tried can move only onto a node that has had something freed:
	// since the last compression began, and since the one before.
	freed, freedLately nodeset.Set
}

func newNodeCalendar(nodes *Nodes, checkpoint *cluster.Checkpoint) *nodeCalendar {
	freed, _, _ := nodes.engine.Hardware.Find(checkpoint.Freed) // The checkpoint's digest vouches for the machine.
	count := len(nodes.nodes)
	return &nodeCalendar{
		Nodes:       nodes,
		freed:       nodeset.Of(count, freed),
		freedLately: nodeset.New(count),
	}
}

func (c *nodeCalendar) freedNames() string {
	return c.engine.Hardware.Names(slices.Collect(c.freed.All))
}

func (c *nodeCalendar) noteFreed(p *plan) {
	for _, share := range p.placement.Shares {
		c.freed.Put(int(share.Node), true)
		c.freedLately.Put(int(share.Node), true)
	}
}

func (c *nodeCalendar) alike(a, b *engine.Job) bool {
	return slices.Equal(c.Requests(a), c.Requests(b))
}

func (c *nodeCalendar) book(b *booking, from int64) {
	b.start, b.plan, b.tried = sim.Never, plan{}, true
	for _, request := range c.Requests(b.job) {
		if p, found := c.earliest(request, from, b.start); found {
			b.start, b.plan = p.start, p
		}
	}
	c.take(&b.plan)
}

func (c *nodeCalendar) moveUp(b *booking, from int64) (moved bool) {
	worthTrying := !b.tried || slices.ContainsFunc(b.plan.placement.Shares, func(s engine.Share) bool {
		return c.freedLately.Has(int(s.Node))
	}) ||
		slices.ContainsFunc(c.Requests(b.job), func(r *slurmctld.Request) bool { return c.mayHaveGained(r, b.start) })
	b.tried = true
	if !worthTrying {
		return false
	}
	old := b.plan
	c.giveBack(&old)
	for _, request := range c.Requests(b.job) {
		if p, found := c.earliest(request, from, b.start); found {
			b.start, b.plan, moved = p.start, p, true
		}
	}
	c.take(&b.plan)
	if moved {
		c.noteFreed(&old)
	}
	return moved
}

// mayHaveGained reports false only if nothing that was lately freed lets a request start before a time.
func (c *nodeCalendar) mayHaveGained(request *slurmctld.Request, before int64) bool {
	if request.Licenses() != nil {
		return true
	}
	allowed := request.Allowed()
	for node := range c.freedLately.All {
		if allowed.Has(node) && c.firstOffer(request, node, c.engine.Now(), before) != sim.Never {
			return true
		}
	}
	return false
}

func (c *nodeCalendar) cancel(b *booking) {
	c.giveBack(&b.plan)
	c.noteFreed(&b.plan)
	c.change = max(c.change, freedEarly)
}

func (c *nodeCalendar) restore(b *booking, saved simstate.Booking) bool {
	b.tried = saved.Tried
	if b.start == sim.Never {
		return true
	}
	for _, request := range c.Requests(b.job) {
		if request.Partition() != saved.Partition || saved.Licenses != nil && !slices.Equal(request.Licenses(), saved.Licenses) {
			continue
		}
		if placement, valid := c.Restore(request, saved.Shares); valid {
			b.plan = plan{request, b.start, b.start + request.Span, placement}
			c.take(&b.plan)
			return true
		}
	}
	return false
}

func (*nodeCalendar) save(b *booking, saved *simstate.Booking) {
	saved.Licenses = b.plan.placement.Licenses
	saved.Partition = b.plan.placement.Partition
	saved.Shares = slurmctld.Save(&b.plan.placement)
	saved.Tried = b.tried
}

// isStillPossible is false beside reserved cores, which may have come since the booking was made: only a new one is sure to avoid them.
func (c *nodeCalendar) isStillPossible(b *booking) bool {
	return b.start == sim.Never || c.isOpen(b) && !c.MeetsReservedCores(b.plan.request, b.start)
}

func (c *nodeCalendar) isOpen(b *booking) bool {
	if b.start < c.engine.Now() || !c.Open(b.plan.request, b.start, c.open) {
		return false
	}
	return !slices.ContainsFunc(b.plan.placement.Shares, func(s engine.Share) bool { return !c.open.Has(int(s.Node)) })
}

func (c *nodeCalendar) start(b *booking, backfilled bool) (bool, error) {
	c.giveBack(&b.plan)
	if !c.isOpen(b) || !c.engine.Free.Has(&b.plan.placement) || !c.LicensesFree(b.plan.request) {
		c.noteFreed(&b.plan)
		return false, nil
	}
	return true, c.Nodes.start(b.job, &b.plan, backfilled)
}

// occupy is for a job whose limit or size has changed. With a longer limit it may be in a booking's way, which start sees.
func (*nodeCalendar) occupy(*engine.Job) {}

func (c *nodeCalendar) release(job *engine.Job) {
	c.noteFreed(&c.running[job.Slot])
	c.change = max(c.change, freedEarly)
}

// takeChange takes all of a second's changes as one.
func (c *nodeCalendar) takeChange() change {
	if c.seenChanges != c.Changes() && !c.Resuming() { // Then they are only the old records, played again.
		c.change = nodesChanged
		for node := range c.nodes {
			c.freed.Put(node, true)
		}
	}
	taken := c.change
	c.change, c.seenChanges = noChange, c.Changes()
	if taken != noChange {
		copy(c.freedLately, c.freed)
		clear(c.freed)
	}
	return taken
}
