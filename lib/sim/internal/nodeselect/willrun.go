package nodeselect

import (
	"math/bits"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// firstWindow is the span, in seconds, of the first batch of jobs that a will-run test removes.
const firstWindow = 30

// Span is the times that bound a will-run test.
type Span struct {
	Now  int64
	From int64 // The job cannot start earlier.
	To   int64 // The caller tries again then; 0 if it will not.
}

// Forecast is when and where a job could start.
type Forecast struct {
	Start int64
	Nodes nodeset.Sparse
}

// WillRun says when a job could start on the candidates, if running jobs last to their limits (_will_run_test).
// As in Slurm, jobs are removed in ever larger batches, so the time is often later than need be.
func (m *Machine) WillRun(r *Request, candidates nodeset.Set, span Span) (Forecast, bool) {
	t := willRunTest{Machine: m, r: r, candidates: candidates, window: firstWindow, closedUpTo: noneEnded, limit: len(m.leases.all)}
	if m.BoundedWillRun && span.From > span.Now {
		t.ended = m.leases.endedBy(span.From)
	}
	t.bySets = m.TakesSet(r) && (!m.everShared || !m.shared.Meets(candidates))
	if t.bySets {
		t.vacantCount = m.vacant.SetAnd(m.leases.vacantAfter(t.ended), candidates)
	}
	if !t.bySets && r.closedAt > t.gone() && t.isClosed(r.closedAt) {
		t.closedUpTo = r.closedAt
	} else if r.alone != nil && m.fitsAfter(r.alone, candidates, t.gone()) || t.fits() {
		return Forecast{span.Now, m.copyChosen()}, true
	}
	if m.BoundedWillRun && span.To > 0 {
		t.limit = m.leases.endedBy(span.To)
	}
	first := t.ended
	if !t.bySets && t.closedUpTo == noneEnded {
		t.findClosed()
	}
	for t.removeBatch() {
		if t.gone() <= t.closedUpTo {
			continue
		}
		if !t.fits() {
			r.closedAt = t.gone()
			continue
		}
		removed := m.leases.all[first:t.ended]
		start := removed[len(removed)-1].end()
		if m.ExactWillRun {
			start = m.lastOnChosen(removed).end()
		}
		if start <= span.Now { // The job is overdue (_guess_job_end).
			start = max(span.Now+1, start+m.KillDelay)
		}
		return Forecast{start, m.copyChosen()}, true
	}
	return Forecast{}, false
}

type willRunTest struct {
	*Machine
	r            *Request
	candidates   nodeset.Set
	ended        int   // How many leases are taken as ended.
	limit        int   // The most leases that will be.
	edge, window int64 // A batch is the jobs that end by edge + window.
	bySets       bool  // The vacant candidates are kept as a set.
	vacantCount  int
	closedUpTo   rank // Too few nodes are open in the futures up to this one, so their batches need no test.
}

func (t *willRunTest) fits() bool {
	if t.bySets {
		return t.vacantCount >= t.r.wholeNodeCount && t.chooseWhole(t.r, t.vacant)
	}
	return t.fitsAfter(t.r, t.candidates, t.gone())
}

func (t *willRunTest) gone() rank {
	if t.ended == 0 {
		return noneEnded
	}
	return t.leases.all[t.ended-1].rank
}

// isClosed reports whether too few candidates make the job an offer in a future, and so in any before it.
func (t *willRunTest) isClosed(gone rank) bool {
	return t.openBy(t.vacant, t.r, t.candidates, gone) < t.r.leastNodes
}

// findClosed looks for a late future that is closed. The next test for the request begins with it.
func (t *willRunTest) findClosed() {
	const steps = 3
	low, high := t.ended, t.limit
	for step := 0; step < steps && low < high; step++ {
		middle := (low + high) / 2
		if gone := t.leases.all[middle].rank; t.isClosed(gone) {
			t.closedUpTo, t.r.closedAt = gone, gone
			low = middle + 1
		} else {
			high = middle
		}
	}
}

// skipWindows begins with the last window that ends in a closed future. Where a batch ends depends on its window alone.
func (t *willRunTest) skipWindows() {
	room := t.closedUpTo.end() - 1 - t.edge
	if step := t.WindowStep; step > 0 {
		t.window += max(room-t.window, 0) / step * step
		return
	}
	for 2*t.window <= room {
		t.window *= 2
	}
}

// removeBatch ends the next holders of candidate nodes, and reports whether there were any.
// A batch ends with the first such holder after which no job at all ends within the window.
func (t *willRunTest) removeBatch() bool {
	leases := t.leases.all
	last := t.nextOnCandidates(t.ended)
	if last == t.limit {
		return false
	}
	if t.edge == 0 {
		end := leases[last].end()
		t.edge = end + firstWindow - end%firstWindow
		t.skipWindows()
	}
	if inWindow := t.leases.endedBy(t.edge + t.window); inWindow > last && !t.Linear {
		last = t.closingLease(min(inWindow, t.limit) - 1)
	}
	ended := last + 1
	for ended < len(leases) && leases[ended].rank == leases[last].rank {
		ended++
	}
	if t.bySets {
		t.vacantCount += addLeased(t.vacant, leases[t.ended:ended], t.candidates)
	}
	t.ended = ended
	if ended < len(leases) {
		t.widenTo(leases[ended].end())
	}
	return true
}

// addLeased adds to a set the candidates that some leases hold, and returns their number.
func addLeased(set nodeset.Set, leases []lease, candidates nodeset.Set) (count int) {
	candidates = candidates[:len(set)]
	for i := range leases {
		index := leases[i].Index
		freed := leases[i].Bits & candidates[index]
		set[index] |= freed
		count += bits.OnesCount64(freed)
	}
	return count
}

// nextOnCandidates returns the first lease from one on that has a candidate, or else the limit.
func (t *willRunTest) nextOnCandidates(i int) int {
	for leases, candidates := t.leases.all[:t.limit], t.candidates; i < len(leases); i++ {
		if leases[i].Bits&candidates[leases[i].Index] != 0 {
			return i
		}
	}
	return t.limit
}

// closingLease returns a lease on a candidate: the first from a lease's holder on, or else the last before it.
func (t *willRunTest) closingLease(i int) int {
	leases := t.leases.all
	for i > 0 && leases[i-1].rank == leases[i].rank {
		i--
	}
	if next := t.nextOnCandidates(i); next < t.limit {
		return next
	}
	for leases[i].Bits&t.candidates[leases[i].Index] == 0 {
		i--
	}
	return i
}

func (t *willRunTest) widenTo(end int64) {
	if step := t.WindowStep; step > 0 && end > t.edge+t.window {
		t.window += ceil.To(end-t.edge-t.window, step)
	}
	for end > t.edge+t.window {
		t.window *= 2
	}
}

// lastOnChosen returns the last of some leases that is on a chosen node, or else the last of all.
func (m *Machine) lastOnChosen(leases []lease) rank {
	awaited := m.none
	m.chosen.AddTo(awaited)
	for i := range m.site.volume() { // The job waits for its whole brick, even if it takes less.
		awaited.Put(m.Torus.nodeOf(m.site, i), true)
	}
	i := len(leases) - 1
	for i >= 0 && leases[i].Bits&awaited[leases[i].Index] == 0 {
		i--
	}
	m.chosen.RemoveFrom(awaited)
	if m.site.volume() > 0 {
		clear(awaited)
	}
	if i < 0 {
		return leases[len(leases)-1].rank
	}
	return leases[i].rank
}
