package drain

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// play applies the changes before a moment. No record from then on can add to them.
func (e *estimator) play(before int64) error {
	before = min(before, e.header.To.Or(before))
	for now := e.nextChange(); now < before; now = e.nextChange() {
		if e.history == nil {
			if err := e.open(); err != nil {
				return err
			}
		}
		if err := e.advance(now); err != nil {
			return err
		}
		for e.changes.Next() <= now {
			e.changes.Pop()()
		}
		e.settle()
	}
	return nil
}

// nextChange returns when the nodes next change. All that precedes the first moment happens in it.
func (e *estimator) nextChange() int64 {
	if e.history == nil {
		return e.first
	}
	return max(e.changes.Next(), e.now)
}

func (e *estimator) open() error {
	err := e.begin(e.first)
	for i, h := range e.hosts {
		h.node = e.node(e.inventory.Hosts[i].Name)
		e.touch(h)
	}
	return err
}

// settle books the nodes that have changed, and those that are now held for something else.
func (e *estimator) settle() {
	for _, h := range e.dirty {
		h.pool.place(h, h.service == trace.Up && len(h.tenants) == 0 && len(h.open) == 0)
	}
	for _, p := range e.pools {
		p.pending = claim{}
	}
	for _, g := range e.groups {
		g.claim(e.coming, e.now)
	}
	for _, p := range e.pools {
		if p.pending != p.claim {
			p.claim = p.pending
			for _, h := range p.idle {
				e.touch(h)
			}
		}
	}
	for _, h := range e.dirty {
		h.dirty = false
		next := e.stateOf(h)
		e.move(h.node, &next)
	}
	e.dirty = e.dirty[:0]
}

// place adds a node to the idle ones, or takes it out.
func (p *pool) place(h *host, idle bool) {
	switch {
	case idle && h.place < 0:
		h.place, p.idle = len(p.idle), append(p.idle, h)
	case !idle && h.place >= 0:
		last := p.idle[len(p.idle)-1]
		p.idle[h.place], last.place = last, h.place
		p.idle, h.place = p.idle[:len(p.idle)-1], -1
	}
}

// claim marks what the group's idle nodes are held for: the first waiting job that needs more nodes than are idle
// and can be planned, and the first reservation that keeps one of its jobs from starting.
func (g *group) claim(coming []*reservation, now int64) {
	const maxSeen = 500 // Backfill too looks no deeper, by default.
	var idle, inSight int64
	for _, p := range g.pools {
		idle += int64(len(p.idle))
		inSight += p.size - p.beyond
	}
	if idle == 0 {
		return
	}
	waiters := g.waiters[:min(len(g.waiters), maxSeen)]
	if at := slices.IndexFunc(waiters, func(w *waiter) bool { return w.nodes > idle && w.nodes <= inSight }); at >= 0 {
		for _, p := range g.pools {
			if p.pending.job == nil || waiters[at].start < p.pending.job.start {
				p.pending.job = waiters[at]
			}
		}
	}
	for _, r := range coming {
		if len(waiters) == 0 || waiters[len(waiters)-1].start < r.End {
			continue
		}
		if slices.ContainsFunc(waiters, func(w *waiter) bool { return w.start >= r.End && now+w.limit > r.Start }) {
			for _, p := range g.pools {
				if r.pools[p] && p.pending.reservation == nil {
					p.pending.reservation = r
				}
			}
		}
	}
}

func (e *estimator) stateOf(h *host) node {
	service := h.service
	if service != trace.Down && slices.ContainsFunc(h.open, func(r *reservation) bool { return r.maintenance }) {
		service = trace.Drain
	}
	state := trace.NodeState{State: service.Activity(len(h.tenants) > 0, h.cpus <= 0)}
	if len(h.tenants) > 0 {
		state.Jobs = "some"
	}
	state.Reservations = h.heldFor(state.State == trace.ActivityIdle)
	next := node{cell: cellOf(&state), jobs: h.tenants}
	if state.IsDrain() {
		next.heldFor = e.ledger.find(state.Reservations)
	}
	return next
}

// heldFor names the reservation or the job that comes first on a node.
func (h *host) heldFor(idle bool) string {
	job, coming := h.pool.claim.job, h.pool.claim.reservation
	for _, w := range h.wanted {
		if job == nil || w.start < job.start {
			job = w
		}
	}
	switch {
	case len(h.open) > 0:
		return h.open[0].Name
	case !idle:
		return ""
	case coming != nil && coming.nodes[h] && (job == nil || job.start >= coming.Start):
		return coming.Name
	case job != nil:
		return job.name
	}
	return ""
}

func (e *estimator) finish() (*Result, error) {
	if e.listed == 0 {
		return nil, ErrNoEvidence
	}
	e.options.Remarks.Count(e.runs-e.listed, "run", "on no known node, so left out of the estimate of drain")
	end := e.header.To.Or(max(e.last, e.header.AsOf.Or(0)))
	if err := e.play(max(end, e.first+1)); err != nil {
		return nil, err
	}
	if e.history == nil {
		return nil, ErrNoEvidence
	}
	if err := e.advance(max(end, e.now)); err != nil {
		return nil, err
	}
	// Jobs that end together with the measurement were not cut short by it.
	for e.changes.Next() <= end {
		e.changes.Pop()()
	}
	e.settle()
	result, err := e.measurement.finish()
	if err == nil {
		result.Estimated = true
	}
	return result, err
}
