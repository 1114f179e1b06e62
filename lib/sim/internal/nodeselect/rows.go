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

// sort numbers the rows in their order, and reports whether that changed any.
func (p *packing) sort() bool {
	order, old := p.order(0), p.rowOf
	if slices.IsSorted(order) && (len(order) == 0 || order[len(order)-1] == len(order)) {
		return false
	}
	*p = *newPacking()
	for h, number := range old {
		p.put(h, slices.Index(order, number)+1)
	}
	return true
}

// join puts a holder into the lowest row that has room for it, and reports whether there is one.
func (m *Machine) join(p *packing, h *Holder, rows int) bool {
	for number := 1; number <= rows; number++ {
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
		p.sort()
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
	if m.Clashes(h, allRows) { // It found too few idle CPUs.
		p.sort()
	}
	if !m.join(p, h, rows) { // As at a warm start, where it is not known which CPUs the jobs have.
		p.put(h, 1)
	}
	m.adopt(p)
}

// SortRows puts a partition's fullest row first, as Slurm does whenever it tests a job that finds too few idle CPUs there.
func (m *Machine) SortRows(partition string) {
	if p, _ := m.rowsOf(partition, noneEnded); p.sort() {
		m.adopt(p)
	}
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

// shuns reports whether a job keeps a request off its nodes altogether. One that has agreed to share goes to no node with
// one that has not, and that one to none in another partition's rows (_verify_node_state).
func (m *Machine) shuns(r *Request, t *tenant) bool {
	h := t.holder
	switch {
	case h.asleep && m.view > 0: // Only a will-run test takes a job that would be suspended as gone.
		return false
	case r.Whole && !h.asleep && m.holdsGres(t.share):
		return true
	case r.Shares:
		return !h.Shares
	}
	return h.Placement.InRow() && h.Placement.Partition != r.Partition && (h.Shares || !m.ShunsOnlySharers)
}

// shareCPUs corrects a node's room for rows. Outside fitsInRow it gives an oversubscribing job what the best row could at most.
func (m *Machine) shareCPUs(node int, r *Request, tenants []tenant, free *room) {
	for i := range tenants {
		if m.shuns(r, &tenants[i]) {
			free.cpus = 0
			return
		}
	}
	if len(m.sharers) == 0 && !r.Oversubscribes {
		return
	}
	all := int64(m.Hardware.Nodes[node].Usable.CPUs)
	inAllRows, outsideRows := int64(r.Rows)*all, int64(0)
	taken, inWay := m.cpuSet(all), m.row
	if !r.Oversubscribes {
		inWay = allRows
	} else {
		r.addBarredCPUs(node, int(all), taken)
	}
	for _, t := range tenants {
		switch sharing := t.holder.Placement.Sharing; {
		case t.holder.asleep:
			continue
		case sharing == nil:
			outsideRows += t.cpus
		case inWay != nil && inWay(t.holder):
			taken.Or(sharing.CPUs[int32(node)])
		}
		if t.holder.Placement.Partition == r.Partition {
			inAllRows -= t.cpus
		}
	}
	free.cpus = all - outsideRows - int64(taken.Count())
	if r.Oversubscribes {
		free.cpus = min(free.cpus, inAllRows)
		free.tenants = int(min(all-free.cpus, 1))
	}
	if m.kindOfNode(node).bindsGPUs {
		free.gres = slices.Clone(free.gres)
		for _, s := range m.socketsByName(node, taken) {
			free.gres[s.column] = s.cores * m.kindOfNode(node).threads
		}
	}
}

// socketsByName returns a node's sockets with the cores that are not in a set of its CPUs.
func (m *Machine) socketsByName(node int, taken nodeset.Set) (sockets []socket) {
	threads, first := int(m.kindOfNode(node).threads), 0
	for number, cpus := range m.Hardware.Nodes[node].SocketCPUs() {
		s := socket{number: number, first: first, column: slices.IndexFunc(m.Hardware.Gres, func(c engine.Column) bool {
			return c.IsCPUs() && c.Socket == number
		})}
		for cpu := first; cpu < first+int(cpus); cpu += threads {
			if !taken.Has(cpu) {
				s.cores++
			}
		}
		sockets, first = append(sockets, s), first+int(cpus)
	}
	return sockets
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

// SharingOf names a placement's CPUs, or returns nil if its partition has no rows.
func (m *Machine) SharingOf(r *Request, p *engine.Placement) *engine.Sharing {
	if r.Rows == 0 {
		return nil
	}
	sharing := &engine.Sharing{CPUs: map[int32]nodeset.Set{}}
	for i := range p.Shares {
		share := &p.Shares[i]
		node, all := int(share.Node), int(m.Hardware.Nodes[share.Node].Usable.CPUs)
		taken := nodeset.New(all)
		r.addBarredCPUs(node, all, taken)
		for _, t := range m.tenants[node] {
			if other := t.holder.Placement.Sharing; other != nil && (m.row == nil || m.row(t.holder)) {
				taken.Or(other.CPUs[share.Node])
			}
		}
		sharing.CPUs[share.Node] = m.nameCPUs(r, share, taken)
	}
	return sharing
}

// nameCPUs returns which CPUs a share has: on each socket the lowest that are not taken, and if those are too few, the lowest others.
func (m *Machine) nameCPUs(r *Request, share *engine.Share, taken nodeset.Set) nodeset.Set {
	node := int(share.Node)
	k, sockets := m.kindOfNode(node), m.socketsByName(node, taken)
	if k.bindsGPUs && r.HasGres() {
		for i, s := range sockets {
			sockets[i].taken = min(s.cores, share.Gres[s.column]/k.threads)
		}
	} else {
		trimForGres(sockets, r, k)
		m.layCores(sockets, r, k, int64(share.CPUs)/k.threads)
	}
	own, lacking := make(nodeset.Set, len(taken)), int64(share.CPUs)
	for _, s := range sockets {
		for cpu, left := s.first, s.taken*k.threads; left > 0; cpu++ {
			if !taken.Has(cpu) {
				own.Put(cpu, true)
				left--
				lacking--
			}
		}
	}
	for cpu := 0; lacking > 0 && cpu < int(m.Hardware.Nodes[node].Usable.CPUs); cpu++ {
		if !own.Has(cpu) {
			own.Put(cpu, true)
			lacking--
		}
	}
	return own
}
