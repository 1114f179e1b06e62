package backfill

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// nodeSpace is Slurm's node_space: the window cut into slots, each with the whole nodes and the licenses that no plan holds in it.
type nodeSpace struct {
	slots         []*slot
	ends          []int64 // The slots', side by side for searching.
	lastIndex     int     // The latest answer of indexAt, which is often the next.
	end           int64
	records       int // The slots ever made, which bf_node_space_size caps. A join gives none back.
	plans         []plan
	neverPromised int         // At least so many nodes are in no plan.
	all           nodeset.Set // What is available past the window.
	// Slots and windows are used again in later passes.
	made        []*slot
	windows     []*window
	windowsUsed int
}

// slot is a stretch of time in which no plan begins or ends.
type slot struct {
	begin    int64
	avail    nodeset.Set
	count    int // Of avail.
	licenses []int64
	// The nodes of the plans that begin with it, and that end just before it. They spare a walk through every slot's whole set.
	taken, freed nodeset.Sparse
	windows      []*window
	// The nodes of the plans that wait for whole, empty nodes, and if not 0, at most so many nodes are empty by its end.
	awaited, vacant int
	vacancies       []vacancy
}

// plan is nodes and licenses held over a stretch of time.
type plan struct {
	begin, end int64
	nodes      nodeset.Sparse
	licenses   []int64
	isChecked  bool // All its nodes are known to be available.
	isAwaited  bool // They are all empty by its start.
}

// reset leaves one slot, in which all is available. Licenses are nil unless they are planned too.
func (ns *nodeSpace) reset(begin, end int64, nodes nodeset.Set, licenses []int64) {
	ns.end, ns.all = end, nodes
	ns.records, ns.windowsUsed = 0, 0
	ns.plans = ns.plans[:0]
	ns.slots = append(ns.slots[:0], ns.newSlot(begin, &slot{avail: nodes, count: nodes.Count(), licenses: licenses}))
	ns.ends = append(ns.ends[:0], end)
	ns.neverPromised = ns.slots[0].count
}

func (ns *nodeSpace) newSlot(begin int64, like *slot) *slot {
	if ns.records == len(ns.made) {
		ns.made = append(ns.made, &slot{})
	}
	s := ns.made[ns.records]
	ns.records++
	*s = slot{begin: begin, avail: append(s.avail[:0], like.avail...), count: like.count,
		licenses: append(s.licenses[:0], like.licenses...), taken: s.taken[:0], freed: s.freed[:0],
		awaited: like.awaited, vacant: like.vacant, windows: s.windows[:0], vacancies: s.vacancies[:0]}
	return s
}

// indexAt returns the slot that holds a moment, or past the window the number of slots.
func (ns *nodeSpace) indexAt(moment int64) int {
	if i := ns.lastIndex; i < len(ns.ends) && ns.slots[i].begin <= moment && moment < ns.ends[i] {
		return i
	}
	ends, first := ns.ends, 0
	for n := len(ends); n > 1; n -= n / 2 {
		first += n / 2 & int((ends[first+n/2-1]-moment-1)>>63) // A branch here is mispredicted half the time.
	}
	if ends[first] <= moment {
		first++
	}
	ns.lastIndex = first
	return first
}

// split makes a slot's part from a moment on a slot of its own.
func (ns *nodeSpace) split(i int, at int64) {
	ns.slots = slices.Insert(ns.slots, i+1, ns.newSlot(at, ns.slots[i]))
	ns.ends = slices.Insert(ns.ends, i, at)
	ns.slots[i].vacant = 0
}

// add enters a plan (_add_reservation).
func (ns *nodeSpace) add(p plan) {
	if p.begin >= ns.end {
		return
	}
	ns.plans = append(ns.plans, p)
	count := p.nodes.Count()
	ns.neverPromised -= count
	before := ns.indexAt(p.begin - 1)
	if ns.ends[before] > p.begin { // At the window's beginning this leaves a slot of no length, as in Slurm.
		ns.split(before, p.begin)
	}
	first, last := before+1, ns.indexAt(min(p.end, ns.end)-1)
	if ns.ends[last] > p.end {
		ns.split(last, p.end)
	}
	for _, s := range ns.slots[first : last+1] {
		if p.isChecked {
			s.count -= count
			p.nodes.RemoveFrom(s.avail)
		} else {
			s.count -= p.nodes.TakeFrom(s.avail)
		}
		if p.isAwaited {
			s.awaited += count
		}
		for kind, taken := range p.licenses {
			s.licenses[kind] -= taken
		}
	}
	ns.slots[first].taken = append(ns.slots[first].taken, p.nodes...)
	if last+1 < len(ns.slots) {
		last++
		ns.slots[last].freed = append(ns.slots[last].freed, p.nodes...)
	}
	ns.joinOnePair(max(before-1, 0), last)
}

// joinOnePair joins the first two neighbours, from one slot to another, that have the same nodes and licenses.
// They have the same nodes if they have as many, and the second takes none of the first's.
func (ns *nodeSpace) joinOnePair(first, last int) {
	for i := first; i < last; i++ {
		if a, b := ns.slots[i], ns.slots[i+1]; a.count == b.count && !b.taken.Meets(a.avail) && slices.Equal(a.licenses, b.licenses) {
			a.vacancies = a.vacancies[:0] // They were for its old end.
			a.awaited, a.vacant = min(a.awaited, b.awaited), b.vacant
			ns.slots = slices.Delete(ns.slots, i+1, i+2)
			ns.ends = slices.Delete(ns.ends, i, i+1)
			return
		}
	}
}

// frees reports whether a usable node that a plan holds just before a slot is available in it.
func (s *slot) frees(usable nodeset.Set) bool {
	for _, word := range s.freed {
		if word.Bits&s.avail[word.Index]&usable[word.Index] != 0 {
			return true
		}
	}
	return false
}

// laterStart returns when a job that does not fit from a slot to a moment is next tried, or 0: at the first slot
// that frees a usable node. Slurm looks only two slots past the job's end, and may then fall back on the third.
func (ns *nodeSpace) laterStart(first int, to int64, usable nodeset.Set, fallsBack bool) int64 {
	beyond := 0
	for i := first + 1; i < len(ns.slots); i++ {
		switch s := ns.slots[i]; {
		case beyond == 2 && !fallsBack:
			return 0
		case beyond == 2, s.frees(usable):
			return s.begin
		case s.begin > to:
			beyond++
		}
	}
	return 0
}

// lacksLicenses returns the end of the first slot, from one up to a moment, that lacks some licenses, or 0.
func (ns *nodeSpace) lacksLicenses(first int, to int64, wanted []int64) int64 {
	for i := first; wanted != nil && i < len(ns.slots) && ns.slots[i].begin <= to; i++ {
		for kind, free := range ns.slots[i].licenses {
			if wanted[kind] > max(free, 0) {
				return ns.ends[i]
			}
		}
	}
	return 0
}

// overlaps reports whether a plan needs anything that another holds (_test_resv_overlap).
// Its nodes are known to be available up to a moment.
func (ns *nodeSpace) overlaps(p plan, checkedTo int64) bool {
	if p.licenses != nil && ns.lacksLicenses(ns.indexAt(p.begin), p.end-1, p.licenses) != 0 {
		return true
	}
	for i := max(ns.indexAt(checkedTo)+1, ns.indexAt(p.begin)); i < len(ns.slots) && ns.slots[i].begin < p.end; i++ {
		if !p.nodes.Within(ns.slots[i].avail) {
			return true
		}
	}
	return false
}

// firstTaken returns when a plan first holds any of some nodes after a moment, or else the limit.
func (ns *nodeSpace) firstTaken(nodes nodeset.Sparse, after, limit int64) int64 {
	for _, s := range ns.slots {
		if s.begin > after && !nodes.Within(s.avail) {
			return min(limit, s.begin)
		}
	}
	return limit
}
