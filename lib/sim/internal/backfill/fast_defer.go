package backfill

import (
	"sort"

	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// backlog is the entries that the walk has passed, and whose plans are put off. None of them can start, so the pass
// can consider them later with the same result.
type backlog struct {
	entries []putOff
	first   int // Those before it have been considered.
	unsure  int // Of the rest, those that may use places in the quotas that are not booked.
	// The most nodes that any of them may not use.
	maxForbidden int
}

type putOff struct {
	*slurmctld.Entry
	isUnsure  bool
	hasBooked bool // Its place in the quotas.
	// Totals up to and including it: of the entries that count if they find nodes, and of the nodes that their plans could take.
	countable, nodes int
}

func (b *backlog) isEmpty() bool { return b.first == len(b.entries) }

// before returns the totals of the entries before one.
func (b *backlog) before(i int) putOff {
	if i == 0 {
		return putOff{}
	}
	return b.entries[i-1]
}

// putOff adds an entry to the backlog. It is sure to use a place in its quotas,
// unless the further tasks of an array, or the entries behind one, fill one of several first.
func (s *Scheduler) putOff(e *slurmctld.Entry) {
	c, b := s.c, &s.backlog
	quotas := len(s.quotas.of(e.Line))
	p := b.before(len(b.entries))
	p.Entry = e
	p.hasBooked = b.unsure == 0 || quotas <= 1
	p.isUnsure = len(e.Jobs) > 1 || !p.hasBooked
	p.nodes += e.MostNodes() * min(len(e.Jobs), s.maxArrayPlans)
	if (b.unsure == 0 || quotas == 0) && s.triesEverySlot(e) && !c.LicensesShort(e.Line) {
		p.countable++
		b.maxForbidden = max(b.maxForbidden, len(c.Hardware.Nodes)-e.AllowedCount)
	}
	if p.hasBooked {
		s.quotas.book(e.Line, 1)
	}
	if p.isUnsure {
		b.unsure++
	}
	b.entries = append(b.entries, p)
}

func (s *Scheduler) takePutOff() *slurmctld.Entry {
	b := &s.backlog
	p := &b.entries[b.first]
	b.first++
	if p.hasBooked {
		s.quotas.book(p.Line, -1)
	}
	if p.isUnsure {
		b.unsure--
	}
	return p.Entry
}

// triesEverySlot reports whether nothing but nodes can end an entry's search, or keep a try from counting.
func (s *Scheduler) triesEverySlot(e *slurmctld.Entry) bool {
	c := s.c
	return e.Required == nil && !e.HetID.IsSet() && (!c.BfLicenses || e.LicenseCounts == nil) &&
		!c.Reservations.Matter(e.Line, s.now+s.window+e.Span) && !c.OwnersMatter(e.Line) &&
		!c.ReservesNothing(e) && !c.BfOneResvPerJob && s.quotas.plansPerPart <= 0
}

// isOutOfReach reports whether bf_max_job_test is sure to end the pass before the backlog's last entry.
//
// A job counts if any try finds it enough nodes that no plan holds. From 24.11 its search goes on until no later slot
// frees a node, so those of the last slot are enough. Before, only the first try is sure.
func (s *Scheduler) isOutOfReach() bool {
	b := &s.backlog
	done := b.before(b.first)
	ahead := b.entries[b.first : len(b.entries)-1]
	wanted := done.countable + s.maxJobTest - s.tested
	if len(ahead) == 0 || ahead[len(ahead)-1].countable < wanted {
		return false
	}
	last := sort.Search(len(ahead), func(i int) bool { return ahead[i].countable >= wanted })
	unpromised := s.space.slots[len(s.space.slots)-1].count
	if !s.fallsBack {
		unpromised = s.space.neverPromised
	}
	return ahead[last].nodes-done.nodes <= unpromised-b.maxForbidden
}
