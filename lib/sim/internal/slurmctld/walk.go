package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// Walk goes through the queue's entries in order, by merging its lines.
//
// Under preempt/qos, Slurm sorts a job before those that it may preempt. So a QOS is held back until the walk is
// through with all lines of the QOS that may preempt it, and the order is otherwise kept.
type Walk struct {
	serial  int64
	lines   []*Line  // Those that it has not come to yet.
	heap    []*Entry // The next entry of each line that it has begun.
	current *Entry
	skips   bool // The current entry's line is passed over.
	byQOS   []qosTurn
	holds   bool
}

// qosTurn is one QOS's part in a walk.
type qosTurn struct {
	qos      *site.QOS
	lines    int // Those that the walk is not through with.
	isHeld   bool
	preempts bool // It holds another back.
	held     []*Entry
}

// Walk begins a walk, which ends the one before.
func (q *Queue) Walk() *Walk {
	w := &q.walk
	*w = Walk{serial: w.serial + 1, lines: q.Lines(), heap: w.heap[:0], byQOS: w.byQOS}
	if q.c.PreemptsByQOS {
		w.holdPreemptees(q.c.QOS, q.linesByQOS)
	}
	return w
}

// Next returns the next entry, or nil at the end.
func (w *Walk) Next() *Entry {
	for {
		w.current = w.advance()
		if e := w.current; e == nil || e.Jobs != nil && e.doneIn != w.serial {
			return e
		}
	}
}

// SkipLine passes over the entries that follow the current one in its line.
func (w *Walk) SkipLine() { w.skips = true }

// IsThrough reports whether the walk will yield nothing more of a line.
func (w *Walk) IsThrough(l *Line) bool { return l.doneIn == w.serial }

func (w *Walk) advance() *Entry {
	e := w.takeFirst(w.successor())
	for w.holds {
		switch {
		case e == nil && !w.breakRing():
			return nil
		case e != nil && !w.byQOS[e.QOS.Index].isHeld:
			return e
		case e != nil:
			turn := &w.byQOS[e.QOS.Index]
			turn.held = append(turn.held, e)
		}
		e = w.takeFirst(nil)
	}
	return e
}

// successor returns the entry with which the current one's line goes on, or nil.
func (w *Walk) successor() *Entry {
	e, skips := w.current, w.skips
	w.skips = false
	if e == nil {
		return nil
	}
	if e.next != nil && !skips {
		return e.next
	}
	e.doneIn = w.serial
	if !w.holds {
		return nil
	}
	turn := &w.byQOS[e.QOS.Index]
	if e.next != nil && turn.preempts {
		return e.tail // It is not yielded, but the QOS that it holds back must wait until its place is passed.
	}
	turn.lines--
	if turn.lines == 0 && turn.preempts {
		w.releaseQOS()
	}
	return nil
}

// takeFirst returns the first of an entry, which may be nil, the heap's and the next line's, and keeps the others.
func (w *Walk) takeFirst(e *Entry) *Entry {
	first := e
	if len(w.heap) > 0 && (e == nil || w.heap[0].order.before(e.key())) {
		first = w.heap[0]
	}
	switch {
	case len(w.lines) > 0 && (first == nil || w.lines[0].sorted.before(first.key())):
		first = w.lines[0].head
		w.lines = w.lines[1:]
		w.push(e)
	case first != e:
		w.replaceTop(e)
	}
	return first
}

func (w *Walk) push(e *Entry) {
	if e == nil {
		return
	}
	key := e.key()
	i := len(w.heap)
	w.heap = append(w.heap, e)
	for ; i > 0 && key.before(&w.heap[(i-1)/2].order); i = (i - 1) / 2 {
		w.heap[i] = w.heap[(i-1)/2]
	}
	w.heap[i] = e
}

// replaceTop puts an entry in place of the heap's first, or with nil just removes that.
func (w *Walk) replaceTop(e *Entry) {
	if e == nil {
		e = w.heap[len(w.heap)-1]
		w.heap = w.heap[:len(w.heap)-1]
	}
	heap, i := w.heap, 0
	if len(heap) == 0 {
		return
	}
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].order.before(&heap[child].order) {
			child++
		}
		if !heap[child].order.before(&e.order) {
			break
		}
		heap[i] = heap[child]
		i = child
	}
	heap[i] = e
}

// holdPreemptees holds back each QOS that another in the queue may preempt.
func (w *Walk) holdPreemptees(all []*site.QOS, linesByQOS []int) {
	for len(w.byQOS) < len(all) {
		w.byQOS = append(w.byQOS, qosTurn{})
	}
	for i, qos := range all {
		w.byQOS[i] = qosTurn{qos: qos, held: w.byQOS[i].held[:0]}
	}
	for i, lines := range linesByQOS {
		w.byQOS[i].lines = lines
	}
	for i := range w.byQOS {
		turn := &w.byQOS[i]
		for k := 0; k < len(w.byQOS) && turn.lines > 0; k++ {
			if other := &w.byQOS[k]; turn.holdsBack(other) {
				turn.preempts, other.isHeld, w.holds = true, true, true
			}
		}
	}
}

func (t *qosTurn) holdsBack(other *qosTurn) bool {
	return t != other && t.lines > 0 && other.lines > 0 && t.qos.Preempt.Has(other.qos.Name)
}

// releaseQOS lets each QOS go on that no other holds back any longer.
func (w *Walk) releaseQOS() {
	for i := range w.byQOS {
		turn := &w.byQOS[i]
		if turn.isHeld && !slices.ContainsFunc(w.byQOS, func(other qosTurn) bool { return other.qos != turn.qos && other.holdsBack(turn) }) {
			w.release(turn)
		}
	}
}

// breakRing releases the QOS with the first entry, if all that are left preempt each other in a ring.
func (w *Walk) breakRing() bool {
	var first *qosTurn
	for i := range w.byQOS {
		if turn := &w.byQOS[i]; len(turn.held) > 0 && (first == nil || turn.held[0].order.before(&first.held[0].order)) {
			first = turn
		}
	}
	if first != nil {
		w.release(first)
	}
	return first != nil
}

func (w *Walk) release(turn *qosTurn) {
	for _, e := range turn.held {
		w.push(e)
	}
	turn.held = turn.held[:0]
	turn.isHeld = false
}
