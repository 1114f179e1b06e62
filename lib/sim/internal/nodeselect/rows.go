package nodeselect

import (
	"cmp"
	"maps"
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
// The first that has room decides, even if its nodes lie under too many switches.
func (m *Machine) fitsInRow(r *Request, candidates nodeset.Set, gone rank) bool {
	if m.mayOffer(r, candidates, gone) == nil {
		return false
	}
	defer func() { m.chosenRow, m.row = m.row, nil }()
	m.row, m.missedSwitches = allRows, false
	if fits := m.fitsAfter(r, candidates, gone); fits || m.missedSwitches {
		return fits
	}
	packed := m.packingOf(r, gone)
	for _, number := range packed.order(r.Rows) {
		m.row = func(h *Holder) bool {
			own, isOwn := packed.rowOf[h]
			return isOwn && own == number || !isOwn && m.Preempts
		}
		if fits := m.fitsAfter(r, candidates, gone); fits || m.missedSwitches {
			return fits
		}
	}
	return false
}

// packing is a partition's jobs in its rows, which are numbered from 1.
type packing struct {
	rowOf map[*Holder]int
	cpus  map[int]int64 // By row.
}

func newPacking() *packing { return &packing{map[*Holder]int{}, map[int]int64{}} }

func (p *packing) put(h *Holder, number int) {
	p.rowOf[h] = number
	p.cpus[number] += h.Placement.CPUs
}

// order lists the rows that have jobs, the fullest first, and then an empty one if there is any (part_data_sort_res).
func (p *packing) order(rows int) []int {
	order := slices.SortedFunc(maps.Keys(p.cpus), func(a, b int) int { return cmp.Or(cmp.Compare(p.cpus[b], p.cpus[a]), a-b) })
	empty := 1
	for p.cpus[empty] > 0 {
		empty++
	}
	if len(order) < rows {
		order = append(order, empty)
	}
	return order
}

// join puts a holder into the first row that has room for it, and reports whether there is one.
func (m *Machine) join(p *packing, h *Holder, rows int) bool {
	for _, number := range p.order(rows) {
		if !m.clashesIn(p, number, h) {
			p.put(h, number)
			return true
		}
	}
	return false
}

// rowsOf returns the rows in which a partition's jobs are, less those that have ended in a future.
func (m *Machine) rowsOf(partition string, gone rank) (p *packing, someEnded bool) {
	p = newPacking()
	for _, h := range m.sharers {
		switch number := h.Placement.Sharing.Row; {
		case h.Placement.Partition != partition || number == 0:
		case h.rank <= gone:
			someEnded = true
		default:
			p.put(h, number)
		}
	}
	return p, someEnded
}

// repacked sorts jobs into rows anew in some order. If one is then left over, they stay as they were (part_data_build_row_bitmaps).
func (m *Machine) repacked(old *packing, rows int, order func(a, b *Holder) int) *packing {
	p := newPacking()
	holders := slices.SortedFunc(maps.Keys(old.rowOf), func(a, b *Holder) int {
		return cmp.Or(order(a, b), cmp.Compare(old.cpus[old.rowOf[b]], old.cpus[old.rowOf[a]]), old.rowOf[a]-old.rowOf[b], inOrderOfArrival(a, b))
	})
	for _, h := range holders {
		if !m.join(p, h, rows) {
			return old
		}
	}
	return p
}

// byFirstCPU is the order in which jobs are repacked after one has ended (_compare_support).
func byFirstCPU(a, b *Holder) int {
	first := func(h *Holder) (node int32, cpu int) {
		node = h.Placement.Shares[0].Node
		for cpu = range h.Placement.Sharing.CPUs[node].All {
			break
		}
		return node, cpu
	}
	aNode, aCPU := first(a)
	bNode, bCPU := first(b)
	return cmp.Or(int(aNode-bNode), aCPU-bCPU, cmp.Compare(a.Job.CPUs, b.Job.CPUs))
}

func inOrderOfArrival(a, b *Holder) int { return engine.ByOrder(a.Job, b.Job) }

// JoinRow gives a holder that has just come its row (job_res_add_job).
func (m *Machine) JoinRow(h *Holder, rows int) {
	p, _ := m.rowsOf(h.Placement.Partition, noneEnded)
	if !m.join(p, h, rows) { // As at a warm start, where it is not known which CPUs the jobs have.
		p.put(h, p.order(rows)[0])
	}
	m.adopt(p)
}

// Repack sorts a partition's jobs into its rows anew, as Slurm does when one has ended.
func (m *Machine) Repack(partition string, rows int) {
	p, _ := m.rowsOf(partition, noneEnded)
	m.adopt(m.repacked(p, rows, byFirstCPU))
}

// Reseat is Repack for a reconfiguration, which enters the jobs in their order of submission.
func (m *Machine) Reseat(partition string, rows int) {
	p, _ := m.rowsOf(partition, noneEnded)
	m.adopt(m.repacked(p, rows, inOrderOfArrival))
}

func (m *Machine) adopt(p *packing) {
	for h, number := range p.rowOf {
		h.Placement.Sharing.Row = number
	}
	m.rowChanges++
}

type packingKey struct {
	partition string
	gone      rank
}

// packingOf returns the rows of a request's partition in a future.
func (m *Machine) packingOf(r *Request, gone rank) *packing {
	if m.packings == nil || m.packedAt != m.rowChanges {
		m.packedAt, m.packings = m.rowChanges, map[packingKey]*packing{}
	}
	key := packingKey{r.Partition, gone}
	if m.packings[key] == nil {
		p, someEnded := m.rowsOf(r.Partition, gone)
		if someEnded {
			p = m.repacked(p, r.Rows, byFirstCPU)
		}
		m.packings[key] = p
	}
	return m.packings[key]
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

func (m *Machine) noteSharer(h *Holder, comes bool) {
	if comes {
		m.sharers = append(m.sharers, h)
	} else {
		m.sharers = slices.DeleteFunc(m.sharers, func(other *Holder) bool { return other == h })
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
	} else {
		r.addBarredCPUs(node, int(all), taken)
	}
	for _, t := range tenants {
		sharing, isOwn := t.holder.Placement.Sharing, t.holder.Placement.Partition == r.Partition
		switch {
		case t.holder.asleep:
			continue
		case r.Whole && m.holdsGres(t.share), r.Oversubscribes && (sharing == nil || !sharing.Oversubscribes), !r.Oversubscribes && sharing != nil && !isOwn && (sharing.Oversubscribes || !m.ShunsOnlySharers):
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

func (m *Machine) holdsGres(share *engine.Share) bool {
	for kind, count := range share.Gres {
		if count > 0 && !m.Hardware.Gres[kind].IsCPUs() {
			return true
		}
	}
	return false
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
		barred := m.cpuSet(int64(len(users)))
		r.addBarredCPUs(int(share.Node), len(users), barred)
		for cpu := range barred.All {
			users[cpu] += r.Rows
		}
		// A count of tasks for each node has already cut the job's choice down to the first cores (_allocate_sc).
		order := m.orderOfCPUs(int(share.Node), !m.BlockCores && !m.WholeSockets && r.TasksPerNode == 0, users)
		sharing.CPUs[share.Node] = nodeset.Of(len(users), order[:min(int(share.CPUs), len(order))])
	}
	return sharing
}

// orderOfCPUs puts the least used first, and of those the lowest, or a core of each socket in turn (_cyclic_sync_core_bitmap).
func (m *Machine) orderOfCPUs(node int, inTurn bool, users []int) []int {
	k := m.kindOfNode(node)
	perSocket := max(len(users)/int(max(k.sockets, 1)), 1)
	if !inTurn {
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
