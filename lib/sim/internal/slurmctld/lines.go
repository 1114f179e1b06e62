package slurmctld

import "slices"

// This file keeps the queue's lines sorted by their heads.

// Lines makes the changes that wait, and returns the lines by their heads. It must not be called during a walk.
func (q *Queue) Lines() []*Line {
	for _, e := range q.left {
		q.unlink(e)
	}
	clear(q.left)
	q.left = q.left[:0]
	if len(q.unplaced) > 0 {
		q.dropDisplaced()
		q.placeLines()
	}
	return q.lines
}

func (q *Queue) unlink(e *Entry) {
	l := e.Line
	q.byPartition[l.Partition.Index]--
	if e.next == nil {
		l.tail = e.prev
	} else {
		e.next.prev = e.prev
	}
	if e.prev != nil {
		e.prev.next = e.next
		return
	}
	l.head = e.next
	if l.placed && !l.displaced {
		l.displaced = true
		q.unplaced = append(q.unplaced, l)
	}
}

// dropDisplaced takes the lines whose heads have left out of the sorted list.
func (q *Queue) dropDisplaced() {
	const few = 8 // So many are cheaper to find one by one than by going through the whole list.
	if len(q.unplaced) > few {
		q.lines = slices.DeleteFunc(q.lines, func(l *Line) bool { return l.displaced })
		return
	}
	for _, l := range q.unplaced {
		if l.displaced {
			i, _ := slices.BinarySearchFunc(q.lines, l, compareLines)
			i += slices.Index(q.lines[i:], l)
			q.lines = slices.Delete(q.lines, i, i+1)
		}
	}
}

func (q *Queue) placeLines() {
	more := slices.DeleteFunc(q.unplaced, q.retireIfEmpty)
	for _, l := range more {
		l.sorted = *l.head.key()
		l.placed, l.displaced = true, false
	}
	slices.SortFunc(more, compareLines)
	end := len(q.lines)
	q.lines = append(q.lines, more...)
	for i, l := range slices.Backward(more) {
		at, _ := slices.BinarySearchFunc(q.lines[:end], l, compareLines)
		copy(q.lines[at+i+1:], q.lines[at:end])
		q.lines[at+i] = l
		end = at
	}
	clear(more)
	q.unplaced = more[:0]
}

func (q *Queue) retireIfEmpty(l *Line) bool {
	if l.head != nil {
		return false
	}
	q.freeSlots = append(q.freeSlots, l.Slot)
	q.linesByQOS[l.QOS.Index]--
	if l.InReservation() {
		q.linesInReservations--
	}
	if key := (lineKey{l.Option, l.magnet, l.reservation}); q.joinable[key] == l {
		delete(q.joinable, key)
	}
	return true
}

// resort puts the lines in order again after their priorities have changed, which moves few of them far.
func (q *Queue) resort() {
	for _, l := range q.lines {
		l.sorted.priority = l.head.Priority()
	}
	budget := 8 * len(q.lines)
	for i, l := range q.lines {
		for ; i > 0 && l.sorted.before(&q.lines[i-1].sorted); i-- {
			q.lines[i] = q.lines[i-1]
			budget--
		}
		q.lines[i] = l
		if budget < 0 {
			slices.SortFunc(q.lines, compareLines)
			return
		}
	}
}

func compareLines(a, b *Line) int {
	switch {
	case a.sorted.before(&b.sorted):
		return -1
	case b.sorted.before(&a.sorted):
		return 1
	}
	return 0
}
