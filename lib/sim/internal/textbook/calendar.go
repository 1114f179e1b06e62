package textbook

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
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

func (c *poolCalendar) restore(b *booking, _ cluster.Booking) bool {
	c.take(b)
	return true
}

func (*poolCalendar) save(b *booking) cluster.Booking {
	return cluster.Booking{Job: b.job.ID, Start: b.start}
}

func (*poolCalendar) holds(*booking) bool { return true }

func (c *poolCalendar) start(b *booking, backfilled bool) (bool, error) {
	if !c.pool.Fits(b.job) {
		c.profile.add(c.now(), b.plan.end, b.job.CPUs)
		return false, nil
	}
	*engine.At(&c.ends, b.job) = b.plan.end
	return true, c.pool.Start(b.job, backfilled)
}

func (c *poolCalendar) hold(job *engine.Job) {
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

// nodeCalendar is the calendar of nodes, where a booking also fixes the job's nodes.
type nodeCalendar struct {
	*Nodes
	seenChanges int64
	change      change // The greatest since the last was taken.
}

func (c *nodeCalendar) alike(a, b *engine.Job) bool {
	return slices.Equal(c.Requests(a), c.Requests(b))
}

func (c *nodeCalendar) book(b *booking, from int64) {
	b.start, b.plan, b.gains = sim.Never, plan{}, c.gains
	for _, request := range c.Requests(b.job) {
		if p, found := c.earliest(request, from, b.start); found {
			b.start, b.plan = p.start, p
		}
	}
	c.take(&b.plan)
}

func (c *nodeCalendar) moveUp(b *booking, from int64) (moved bool) {
	old := b.plan
	c.giveBack(&old)
	for _, request := range c.Requests(b.job) {
		if !c.mayHaveGained(request, b.gains, b.start) {
			continue
		}
		if p, found := c.earliest(request, from, b.start); found {
			b.start, b.plan, moved = p.start, p, true
		}
	}
	c.take(&b.plan)
	if moved {
		c.noteGain(&old)
	}
	b.gains = c.gains
	return moved
}

func (c *nodeCalendar) cancel(b *booking) {
	c.giveBack(&b.plan)
	c.noteGain(&b.plan)
	c.change = freedEarly
}

// restore selects again among the saved CPUs of the saved nodes.
func (c *nodeCalendar) restore(b *booking, saved cluster.Booking) bool {
	requests := c.Requests(b.job)
	i := slices.IndexFunc(requests, func(r *slurmctld.Request) bool { return r.Partition() == saved.Partition })
	nodes, unknown, err := c.engine.Hardware.Find(saved.Nodelist)
	cpus, listErr := cluster.ParseCPUList(saved.CPUsPerNode, len(nodes))
	if i < 0 || unknown != nil || err != nil || listErr != nil {
		return false
	}
	end := b.start + requests[i].Span
	rooms := make([]engine.Share, len(nodes))
	for k, node := range nodes {
		rooms[k] = shareOf(node, c.nodes[node].least(b.start, end, nil))
		rooms[k].CPUs = min(rooms[k].CPUs, int32(cpus[k]))
	}
	placement, fits := c.Select(requests[i], rooms)
	if fits {
		b.plan, b.gains = plan{requests[i], b.start, end, placement}, -1
		c.take(&b.plan)
	}
	return fits
}

func (c *nodeCalendar) save(b *booking) cluster.Booking {
	shares := b.plan.placement.Shares
	cpus := make([]int64, len(shares))
	for i, share := range shares {
		cpus[i] = int64(share.CPUs)
	}
	return cluster.Booking{Job: b.job.ID, Start: b.start, Partition: b.plan.request.Partition(),
		Nodelist: c.engine.Hardware.Nodelist(shares), CPUsPerNode: cmp.Or(cluster.FormatCPUList(cpus), fmt.Sprintf("%d(x%d)", cpus[0], len(cpus)))}
}

func (c *nodeCalendar) holds(b *booking) bool {
	if b.start == sim.Never {
		return true
	}
	if b.start < c.engine.Now() || !c.Open(b.plan.request, b.start, c.open) {
		return false
	}
	return !slices.ContainsFunc(b.plan.placement.Shares, func(s engine.Share) bool { return !c.open.Has(int(s.Node)) })
}

func (c *nodeCalendar) start(b *booking, backfilled bool) (bool, error) {
	c.giveBack(&b.plan)
	if !c.holds(b) || !c.engine.Free.Has(&b.plan.placement) || !c.LicensesFree(b.plan.request) {
		c.noteGain(&b.plan)
		return false, nil
	}
	return true, c.Nodes.start(b.job, &b.plan, backfilled)
}

// hold is for a job whose limit or size has changed. With a longer limit it may be in a booking's way, which start sees.
func (*nodeCalendar) hold(*engine.Job) {}

func (c *nodeCalendar) release(job *engine.Job) {
	c.change = max(c.change, endedOnTime)
	if c.running[job.Slot].end > c.engine.Now() {
		c.change = freedEarly
	}
}

// takeChange takes all of a second's changes as one.
func (c *nodeCalendar) takeChange() change {
	if c.seenChanges != c.Changes() {
		c.gains++
		for node := range c.gainedAt {
			c.gainedAt[node] = c.gains
		}
		c.seenChanges, c.change = c.Changes(), nodesChanged
	}
	taken := c.change
	c.change = noChange
	return taken
}
