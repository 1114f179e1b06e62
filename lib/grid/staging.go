package grid

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/piloterror"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// claimStorage pins the copies that are at the site, and makes room for the rest and for the output.
func (a *attempt) claimStorage(m *model) bool {
	s, bytes := a.host.site, a.job.outputBytes
	for _, f := range a.job.inputs {
		if r := f.replicaAt(s); r != nil {
			r.pin()
			a.pinned = append(a.pinned, r)
		} else if !f.origin.holds(s) {
			bytes += f.bytes
		}
	}
	if m.makeRoom(s, bytes) {
		a.reserve(0, s)
		return true
	}
	for _, r := range a.pinned {
		r.pins--
		if r.pins == 0 {
			r.markIdle()
		}
	}
	return false
}

func (a *attempt) reserve(slot int, s *site) {
	a.reserved[slot] = s
	s.use(a.job.outputBytes)
}

func (a *attempt) fetchInputs(m *model) {
	s := a.host.site
	for _, f := range a.job.inputs {
		r := f.replicaAt(s)
		if r == nil && !f.origin.holds(s) {
			r = m.fetch(f, m.sourceOf(f, s), s, trace.ForInput)
			a.pinned = append(a.pinned, r)
		}
		if r != nil && r.arriving != nil {
			a.await(r.arriving)
		} else {
			a.staging.LocalBytes += f.bytes
		}
	}
	for _, f := range a.job.inputs {
		m.noteUse(f, a)
	}
}

func (a *attempt) await(t *transfer) {
	if t.waiters == nil {
		t.waiters = t.firstWaiter[:0]
	}
	t.waiters = append(t.waiters, a)
	a.transfers = append(a.transfers, t)
	a.awaited++
}

func (a *attempt) sendOutput(m *model) {
	to, bytes := a.job.destination, a.job.outputBytes
	if to != nil && to != a.host.site && bytes > 0 {
		if to.state == trace.Down || !m.makeRoom(to, bytes) {
			a.fate = fate{phase: cluster.StageOut, code: piloterror.StageOutFailed}
			a.sendLog(m)
			return
		}
		a.reserve(1, to)
	}
	a.send(m, bytes, trace.ForOutput)
}

func (a *attempt) sendLog(m *model) {
	a.send(m, gridOf(&a.job.Job).LogBytes.Or(defaultLogBytes), trace.ForLog)
}

// send takes bytes to the job's destination, if it has one elsewhere that can be reached, and then ends the attempt.
func (a *attempt) send(m *model, bytes int64, purpose trace.Purpose) {
	from, to := a.host.site, a.job.destination
	a.enter(m, sending)
	if to == nil || to.state == trace.Down || m.link(from, to) == nil || bytes == 0 {
		a.end(m, "")
		return
	}
	t := &transfer{from: from, to: to, bytes: bytes, purpose: purpose}
	a.await(t)
	m.startTransfer(t)
}

// credit adds moved bytes to the attempt's account.
func (a *attempt) credit(t *transfer, bytes int64) {
	moves := a.staging.Transfers
	i := slices.IndexFunc(moves, func(known trace.Transfer) bool {
		return known.For == t.purpose && known.From == t.from.Name && known.To == t.to.Name
	})
	if i >= 0 {
		moves[i].Bytes += bytes
	} else if bytes > 0 {
		a.staging.Transfers = append(a.staging.Transfers,
			trace.Transfer{From: t.from.Name, To: t.to.Name, Bytes: bytes, For: t.purpose})
	}
}

func (a *attempt) abandonTransfers(m *model) {
	for _, t := range a.transfers {
		m.abandon(t, a)
	}
	a.forgetTransfers()
}

func (a *attempt) forgetTransfers() {
	clear(a.space.transfers[:])
	a.transfers, a.awaited = a.space.transfers[:0], 0
}

// lose fails an attempt whose transfer was broken off.
func (a *attempt) lose(m *model) {
	a.abandonTransfers(m)
	if a.step == sending {
		a.fate = cmp.Or(a.fate, fate{phase: cluster.StageOut, code: piloterror.StageOutFailed})
		a.end(m, "")
		return
	}
	a.fate = fate{phase: cluster.StageIn, code: piloterror.StageInFailed}
	a.unpin(m)
	a.sendLog(m)
}
