package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// This file is OverSubscribe=FORCE:n and YES:n. Such a partition has n rows, each a copy of its CPUs, and
// a job lies in one row on all its nodes. So here it matters which CPUs a job has, and not only how many.

// row reports whether a holder is in the way of the job that is being placed.
type row func(*Holder) bool

func allRows(*Holder) bool { return true }

// fitsInRow tries idle CPUs, then each row from the fullest on, then an empty one (_job_test).
func (m *Machine) fitsInRow(r *Request, candidates nodeset.Set, gone rank) bool {
	if m.mayOffer(r, candidates, gone) == nil {
		return false
	}
	defer func() { m.chosenRow, m.row = m.row, nil }()
	m.row = allRows
	if m.fitsAfter(r, candidates, gone) {
		return true
	}
	packed := m.packingOf(r, gone)
	for _, number := range packed.order {
		m.row = func(h *Holder) bool {
			own, isOwn := packed.rowOf[h]
			return isOwn && (own == number || own == noRow) || !isOwn && m.Preempts
		}
		if m.fitsAfter(r, candidates, gone) {
			return true
		}
	}
	return false
}

// packing is a partition's jobs sorted into its rows.
type packing struct {
	rowOf map[*Holder]int
	order []int // The rows that are worth a try.
}

const noRow = -1

type packingKey struct {
	partition string
	gone      rank
}

// packingOf puts each job that is left in a future into the fullest row that has room for it (part_data_build_row_bitmaps).
func (m *Machine) packingOf(r *Request, gone rank) *packing {
	if m.packedAt != m.rowChanges {
		m.packedAt = m.rowChanges
		clear(m.packings)
	}
	key := packingKey{r.Partition, gone}
	if known := m.packings[key]; known != nil {
		return known
	}
	p := &packing{rowOf: map[*Holder]int{}}
	cpus := make([]int64, r.Rows)
	for _, h := range m.packingOrder(r.Partition, gone) {
		at := slices.IndexFunc(p.order, func(number int) bool { return !m.clashesIn(p, number, h) })
		if at < 0 && len(p.order) == r.Rows {
			p.rowOf[h] = noRow
			continue
		}
		if at < 0 {
			at, p.order = len(p.order), append(p.order, len(p.order))
		}
		p.rowOf[h] = p.order[at]
		cpus[p.order[at]] += h.Placement.CPUs
		slices.SortStableFunc(p.order, func(a, b int) int { return cmp.Compare(cpus[b], cpus[a]) })
	}
	if len(p.order) < r.Rows {
		p.order = append(p.order, len(p.order))
	}
	if m.packings == nil {
		m.packings = map[packingKey]*packing{}
	}
	m.packings[key] = p
	return p
}

// packingOrder lists a partition's holders. Those that came after the last end join the rows in the order of their starts.
func (m *Machine) packingOrder(partition string, gone rank) []*Holder {
	var sorted, later []*Holder
	repacks := slices.ContainsFunc(m.sharers, func(h *Holder) bool { return h.rank <= gone && h.Placement.Partition == partition })
	for _, h := range m.sharers {
		switch {
		case h.rank <= gone || h.Placement.Partition != partition:
		case repacks || h.Placement.Sharing.Repacked:
			sorted = append(sorted, h)
		default:
			later = append(later, h)
		}
	}
	slices.SortFunc(later, func(a, b *Holder) int {
		return cmp.Or(cmp.Compare(a.Job.StartedAt, b.Job.StartedAt), engine.ByOrder(a.Job, b.Job))
	})
	return append(sorted, later...)
}

func (m *Machine) clashesIn(p *packing, number int, h *Holder) bool {
	return m.Clashes(h, func(other *Holder) bool {
		own, isPacked := p.rowOf[other]
		return isPacked && own == number
	})
}

// Clashes reports whether a holder has a CPU of any other that a test picks. One that is in no row may have any on its nodes.
func (m *Machine) Clashes(h *Holder, picks func(*Holder) bool) bool {
	for _, share := range h.Placement.Shares {
		own := h.Placement.Sharing.CPUs[share.Node]
		for _, t := range m.tenants[share.Node] {
			if other := t.holder.Placement.Sharing; t.holder != h && (other == nil || own.Meets(other.CPUs[share.Node])) && picks(t.holder) {
				return true
			}
		}
	}
	return false
}

// noteSharer keeps the holders that are in rows in the order in which they are packed (_compare_support).
func (m *Machine) noteSharer(h *Holder, comes bool) {
	first := func(h *Holder) (node int32, cpu int) {
		node = h.Placement.Shares[0].Node
		for cpu = range h.Placement.Sharing.CPUs[node].All {
			break
		}
		return node, cpu
	}
	at, _ := slices.BinarySearchFunc(m.sharers, h, func(a, b *Holder) int {
		aNode, aCPU := first(a)
		bNode, bCPU := first(b)
		return cmp.Or(int(aNode-bNode), aCPU-bCPU, cmp.Compare(b.Placement.CPUs, a.Placement.CPUs), cmp.Compare(a.Job.ID, b.Job.ID))
	})
	if comes {
		m.sharers = slices.Insert(m.sharers, at, h)
	} else {
		m.sharers = slices.Delete(m.sharers, at, at+1)
	}
	m.rowChanges++
}

// shareCPUs corrects a node's room for rows. Jobs that oversubscribe keep apart from those that do not (_verify_node_state).
// Outside fitsInRow it gives an oversubscribing job what the best row could at most.
func (m *Machine) shareCPUs(node int, r *Request, tenants []tenant, free *room) {
	all := int64(m.Hardware.Nodes[node].Usable.CPUs)
	inAllRows, outsideRows := int64(r.Rows)*all, int64(0)
	taken, inWay := m.cpuSet(all), m.row
	if !r.Oversubscribes {
		inWay = allRows
	}
	for _, t := range tenants {
		sharing, isOwn := t.holder.Placement.Sharing, t.holder.Placement.Partition == r.Partition
		switch {
		case t.holder.asleep:
			continue
		case r.Oversubscribes && (sharing == nil || !sharing.Oversubscribes), !r.Oversubscribes && sharing != nil && !isOwn:
			free.cpus = 0
			return
		case sharing == nil:
			outsideRows += t.cpus
		case inWay != nil && inWay(t.holder):
			taken.Or(sharing.CPUs[int32(node)])
		}
		if isOwn {
			inAllRows -= t.cpus
		}
	}
	free.cpus = all - outsideRows - int64(taken.Count())
	if r.Oversubscribes {
		free.cpus = min(free.cpus, inAllRows)
		free.tenants = int(min(all-free.cpus, 1))
	}
}

// cpuSet returns an empty set of a node's CPUs, which lasts until the next call.
func (m *Machine) cpuSet(cpus int64) nodeset.Set {
	m.takenCPUs = append(m.takenCPUs[:0], make(nodeset.Set, (cpus+63)/64)...)
	return m.takenCPUs
}

// SharingOf gives a placement the CPUs that the fewest other jobs have, or returns nil if its partition has no rows.
func (m *Machine) SharingOf(r *Request, p *engine.Placement) *engine.Sharing {
	return m.sharingIn(allRows, r, p)
}

func (m *Machine) sharingIn(inWay row, r *Request, p *engine.Placement) *engine.Sharing {
	if r.Rows < 2 {
		return nil
	}
	sharing := &engine.Sharing{Oversubscribes: r.Oversubscribes, CPUs: map[int32]nodeset.Set{}}
	for _, share := range p.Shares {
		users := make([]int, m.Hardware.Nodes[share.Node].Usable.CPUs)
		for _, t := range m.tenants[share.Node] {
			if other := t.holder.Placement.Sharing; other != nil && inWay(t.holder) {
				for cpu := range other.CPUs[share.Node].All {
					users[cpu]++
				}
			}
		}
		order := m.orderOfCPUs(int(share.Node), r, users)
		sharing.CPUs[share.Node] = nodeset.Of(len(users), order[:min(int(share.CPUs), len(order))])
	}
	return sharing
}

// orderOfCPUs puts the least used first. Of those a job takes a core from each socket in turn (_cyclic_sync_core_bitmap),
// unless a count of tasks for each node has already cut its choice down to the first ones (_allocate_sc).
func (m *Machine) orderOfCPUs(node int, r *Request, users []int) []int {
	k := m.kindOfNode(node)
	perSocket := max(len(users)/int(max(k.sockets, 1)), 1)
	if m.BlockCores || m.WholeSockets || r.TasksPerNode > 0 {
		perSocket = len(users)
	}
	order, round, free := make([]int, len(users)), make([]int, len(users)), 0
	for cpu := range order {
		if cpu%perSocket == 0 {
			free = 0
		}
		order[cpu], round[cpu] = cpu, free/int(k.threads)
		if users[cpu] == 0 {
			free++
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(users[a]-users[b], round[a]-round[b]) })
	return order
}
