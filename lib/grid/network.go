package grid

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// link shares its bandwidth equally among the transfers that flow on it. Rather than update each
// of them whenever the share changes, it counts the bytes that any one would have moved: a
// transfer ends when that count has grown by its size.
type link struct {
	Link
	from, to *site
	latency  float64

	served    float64 // The bytes that any one transfer would have moved.
	servedAt  int64   // The tick up to which served is counted.
	flowing   int64
	byEnd     sim.Agenda[*transfer] // Ordered by the count at which they end.
	due       int64                 // The tick of the next end.
	transfers []*transfer           // Those that flow, and those that wait out the latency.
	moved     int64
}

type transfer struct {
	link        *link
	from, to    *site
	bytes       int64
	purpose     trace.Purpose
	replica     *replica    // The replica that it fills, if it moves an input or a copy.
	waiters     []*attempt  // The first one is credited with the bytes.
	firstWaiter [1]*attempt // Spares the list an allocation.
	endsAt      float64     // On the link's count.
	index       int
	flows       bool
	over        bool
}

func (m *model) startTransfer(t *transfer) {
	l := m.link(t.from, t.to)
	t.link, t.index = l, len(l.transfers)
	l.transfers = append(l.transfers, t)
	l.Transfers++
	m.schedule(m.after(l.latency), t)
	m.showLink(l)
}

func (t *transfer) isPending(int64) bool { return !t.over }

// fire lets the transfer flow, once its latency has passed.
func (t *transfer) fire(m *model) {
	l := t.link
	l.catchUp(m.tick)
	t.flows, t.endsAt = true, l.served+float64(t.bytes)
	l.flowing++
	l.byEnd.Add(int64(t.endsAt), t)
	l.plan(m)
}

func (l *link) catchUp(tick int64) {
	if l.flowing > 0 {
		l.served += float64(tick-l.servedAt) / ticksPerSecond * l.Bandwidth / float64(l.flowing)
	}
	l.servedAt = tick
}

// plan makes the appointment for the next end.
func (l *link) plan(m *model) {
	for l.byEnd.Len() > 0 && l.byEnd.Peek().over {
		l.byEnd.Pop()
	}
	if l.flowing == 0 {
		l.served, l.due = 0, sim.Never // Starting afresh keeps the count precise.
		return
	}
	l.due = m.after((l.byEnd.Peek().endsAt - l.served) * float64(l.flowing) / l.Bandwidth)
	m.schedule(l.due, l)
}

func (l *link) isPending(tick int64) bool { return tick == l.due }

// fire completes the transfer that is due.
func (l *link) fire(m *model) {
	t := l.byEnd.Peek()
	l.served = max(l.served, t.endsAt)
	l.servedAt = m.tick
	m.closeTransfer(t)
	if t.replica != nil {
		m.arrived(t.replica)
	}
	for _, a := range t.waiters {
		a.awaited--
		if a.awaited == 0 {
			a.fire(m)
		}
	}
}

// closeTransfer takes a transfer off its link, complete or not, and credits the bytes that it moved.
func (m *model) closeTransfer(t *transfer) {
	l, moved := t.link, int64(0)
	last := l.transfers[len(l.transfers)-1]
	l.transfers[t.index], last.index = last, t.index
	l.transfers = slices.Delete(l.transfers, len(l.transfers)-1, len(l.transfers))
	l.Transfers--
	t.over = true
	if t.flows {
		l.catchUp(m.tick)
		moved = max(0, t.bytes-int64(max(0, t.endsAt-l.served)))
		l.flowing--
		l.plan(m)
	}
	for i, a := range t.waiters {
		if i == 0 && t.purpose != trace.ForReplica {
			a.credit(t, moved)
		} else {
			a.staging.SharedBytes += moved
		}
	}
	l.moved += moved
	m.showLink(l)
}

// abandon ends an attempt's wait for a transfer, and the transfer too if nothing else wants it.
func (m *model) abandon(t *transfer, a *attempt) {
	if t.over {
		return
	}
	if len(t.waiters) == 1 && t.purpose != trace.ForReplica {
		m.closeTransfer(t)
	}
	t.waiters = slices.DeleteFunc(t.waiters, func(waiter *attempt) bool { return waiter == a })
}

// cutOff breaks every transfer from or to a site. The attempts that wait for them fail.
func (m *model) cutOff(s *site) {
	var broken []*transfer
	for _, other := range m.sites {
		for _, l := range []*link{m.link(s, other), m.link(other, s)} {
			for l != nil && len(l.transfers) > 0 {
				broken = append(broken, l.transfers[0])
				m.closeTransfer(l.transfers[0])
			}
		}
	}
	for _, t := range broken {
		for _, a := range t.waiters {
			if slices.Contains(a.transfers, t) { // Otherwise another of these has failed it already.
				a.lose(m)
			}
		}
		if t.purpose == trace.ForReplica {
			m.unpin(t.replica)
		}
	}
}

func (m *model) showLink(l *link) {
	if m.loop.Watched() {
		m.loop.Changed(&LinkActivity{From: l.from.Name, To: l.to.Name, Transfers: l.Transfers, Bytes: l.moved})
	}
}
