package backfill

// lull is a pass that started nothing. Until something that it read changes, later passes would go the same way.
type lull struct {
	since, until int64
	changes      changes
	exit         Exit
}

// changes are counts that only rise.
type changes struct{ holders, nodes, queue int64 }

func (s *Scheduler) changes() changes {
	return changes{s.c.Machine.Version(), s.c.Version(), s.c.Queue.Version()}
}

// isInLull reports whether a pass now would repeat the last one.
func (s *Scheduler) isInLull() bool {
	l := &s.lull
	return s.c.Now() <= l.until && l.changes == s.changes() && !s.c.HasChangedSince(l.since) && !s.plansAreWanted()
}

// noteLull notes until when the pass that has just ended would repeat itself. With nothing else changed, time can
// outdate a search in the memo, end a reservation, or bring a job to bf_min_age_reserve.
func (s *Scheduler) noteLull(before changes) {
	s.lull = lull{since: s.now, until: s.now, changes: before, exit: s.exit}
	if s.starts > 0 || s.wasOutOfReach || s.c.BfMinAgeReserve.Or(0) > 0 {
		return
	}
	s.lull.until = min(s.c.Reservations.SteadyUntil(0, s.window, s.resolution), s.c.Reservations.AttractsUntil())
	for i := range s.memo.answers[:s.memo.next] {
		a := &s.memo.answers[i]
		s.lull.until = min(s.lull.until, a.holdsUntil, a.slotsUntil)
	}
}
