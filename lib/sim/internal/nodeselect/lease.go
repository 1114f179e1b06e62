package nodeselect

import (
	"math/bits"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// rank orders holders by the end of their limits, and then by the last bits of their ids.
// It also names a future: the one in which the holders up to that rank have ended.
type rank int64

const (
	rankShift      = 24
	noneEnded rank = -1
	allEnded  rank = 1<<63 - 1
	// neverEnds is the rank of what a suspension leaves of a job. No will-run test frees that (_build_cr_job_list).
	neverEnds = allEnded - 1
)

// freshRank returns a holder's rank, or if another has that, the next that is free.
func (l *leases) freshRank(h *Holder) rank {
	for id := h.Job.ID; ; id++ {
		r := rank(h.End<<rankShift | id&(1<<rankShift-1))
		if count := l.upTo(r); count == 0 || l.all[count-1].rank != r {
			return r
		}
	}
}

func lastRankAt(moment int64) rank { return rank(moment+1)<<rankShift - 1 }

func (r rank) end() int64 { return int64(r >> rankShift) }

// FirstEnd returns when the first holder reaches its limit, or a time far off if there is none.
func (m *Machine) FirstEnd() int64 {
	if len(m.leases.all) == 0 {
		return allEnded.end()
	}
	return m.leases.all[0].end()
}

// lease is one word of a holder's nodes.
type lease struct {
	rank
	nodeset.Word
}

// leases are all the holders' nodes in the order in which they fall vacant. They lie side by
// side in memory because will-run tests spend most of their time walking through them.
type leases struct {
	all  []lease
	idle nodeset.Set
	// The vacant nodes once so many leases have ended, as an index into sets plus one; 0 where that is not known.
	known []int32
	sets  []nodeset.Set
	used  []int

	vacantCounts []int32 // By the number of ended leases. Empty until it is asked for.

	version     int64
	changedEnds [32]int64 // Of the holders behind the latest versions.
	counted     [256]leaseCount
}

// leaseCount is an answer of endedBy.
type leaseCount struct {
	moment, version int64
	count           int
}

// endedBy returns the number of leases that end by a moment. A pass asks about the same moments again and again.
func (l *leases) endedBy(moment int64) int {
	const scatter = 0x9e3779b97f4a7c15
	known := &l.counted[uint64(moment)*scatter>>56]
	if known.moment != moment || known.version != l.version {
		*known = leaseCount{moment, l.version, l.upTo(lastRankAt(moment))}
	}
	return known.count
}

// upTo returns the number of leases up to and including a rank.
func (l *leases) upTo(r rank) int {
	all := l.all
	if len(all) == 0 || all[0].rank > r {
		return 0
	}
	last := 0
	for n := len(all); n > 1; n -= n / 2 {
		last += n / 2 &^ int((r-all[last+n/2].rank)>>63) // A branch here is mispredicted half the time.
	}
	return last + 1
}

func (l *leases) add(h *Holder) {
	l.forget(h)
	if h.asleep {
		return
	}
	at := l.upTo(h.rank)
	l.all = slices.Grow(l.all, len(h.Nodes))[:len(l.all)+len(h.Nodes)]
	copy(l.all[at+len(h.Nodes):], l.all[at:])
	for i, word := range h.Nodes {
		l.all[at+i] = lease{h.rank, word}
	}
}

func (l *leases) remove(h *Holder) {
	l.forget(h)
	if !h.asleep {
		at := l.upTo(h.rank - 1)
		l.all = slices.Delete(l.all, at, at+len(h.Nodes))
	}
}

// Version rises whenever a holder comes or goes.
func (m *Machine) Version() int64 { return m.leases.version }

// LastEndChangedSince returns the latest end of a holder that has come or gone since a version, or a time far off.
func (m *Machine) LastEndChangedSince(version int64) (last int64) {
	l := &m.leases
	if l.version-version > int64(len(l.changedEnds)) {
		return allEnded.end()
	}
	for ; version < l.version; version++ {
		last = max(last, l.changedEnds[version%int64(len(l.changedEnds))])
	}
	return last
}

func (l *leases) forget(changed *Holder) {
	l.changedEnds[l.version%int64(len(l.changedEnds))] = changed.rank.end()
	l.version++
	for _, count := range l.used {
		l.known[count] = 0
	}
	l.used = l.used[:0]
	l.vacantCounts = l.vacantCounts[:0]
}

// CountsVacant reports whether VacantCount is exact, because no two jobs have ever had one node.
func (m *Machine) CountsVacant() bool { return !m.everShared && m.sleepers == 0 }

// VacantCount returns how many nodes are empty once every job whose limit falls by a moment has ended.
func (m *Machine) VacantCount(moment int64) int {
	l := &m.leases
	if len(l.vacantCounts) == 0 {
		count := l.idle.Count()
		l.vacantCounts = append(l.vacantCounts, int32(count))
		for i := range l.all {
			count += bits.OnesCount64(l.all[i].Bits)
			l.vacantCounts = append(l.vacantCounts, int32(count))
		}
	}
	return int(l.vacantCounts[l.endedBy(moment)])
}

// vacantAfter returns the nodes that are idle once so many leases have ended. On a shared node
// it takes the first job's end for the last one's.
func (l *leases) vacantAfter(count int) nodeset.Set {
	if count == 0 {
		return l.idle
	}
	if count >= len(l.known) {
		l.known = append(l.known, make([]int32, count+1)...)
	}
	if set := l.known[count]; set > 0 {
		return l.sets[set-1]
	}
	const stride = 128 // Sets at this distance are always kept, so that no other is far from one.
	from := (count - 1) / stride * stride
	earlier := l.vacantAfter(from)
	if len(l.used) == len(l.sets) {
		l.sets = append(l.sets, make(nodeset.Set, len(l.idle)))
	}
	vacant := l.sets[len(l.used)]
	copy(vacant, earlier)
	for _, ended := range l.all[from:count] {
		vacant[ended.Index] |= ended.Bits
	}
	l.used = append(l.used, count)
	l.known[count] = int32(len(l.used))
	return vacant
}
