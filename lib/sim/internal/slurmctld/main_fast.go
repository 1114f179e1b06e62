package slurmctld

import "math"

// mainShortcuts is what the main scheduler keeps only to skip work. Tests compare the result with the plain pass.
type mainShortcuts struct {
	open int // No partition before this one has entries and is not blocked.
}

// runFast is the plain pass, less the entries on which consider would do nothing.
func (p *mainScheduler) runFast(walk *Walk) {
	p.open = 0
	for e := walk.Next(); e != nil; e = walk.Next() {
		// Only entries in reservations can start in a blocked partition. They come first, unless preemption holds them back.
		isPastReservations := p.c.Queue.linesInReservations == 0 || !e.InReservation() && !walk.holds
		if isPastReservations && p.allBlocked() {
			return
		}
		if !p.consider(e) {
			return
		}
		if e.Jobs != nil && p.passesOver(e.Line) {
			walk.SkipLine()
		}
	}
}

func (p *mainScheduler) allBlocked() bool {
	queued := p.c.Queue.byPartition
	for p.open < len(queued) && (queued[p.open] == 0 || p.blockers[p.open] >= 0) {
		p.open++
	}
	return p.open == len(queued)
}

// passesOver reports whether the rest of a line can neither start nor count in this pass. Both causes last to its end.
// Entries of a blocked partition do count against default_queue_depth, which matters only where that can run out.
func (p *mainScheduler) passesOver(l *Line) bool {
	if p.leavesOut(l) {
		return true
	}
	return !l.InReservation() && p.isBlocked(l) && p.depth > math.MaxInt/2
}
