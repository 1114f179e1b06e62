package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// This file says which row a job lies in. A holder's Sharing.Row is its row's place in Slurm's list of them.

// rowID names a row of a packing, wherever in the list it is sorted.
type rowID int16

const noRow rowID = 0

// packing is a partition's jobs in its rows.
type packing struct {
	holders []*Holder
	bySlot  []rowID
	cpus    []int64 // By id.
	list    []rowID // Slurm's order.
}

func (p *packing) rowOf(h *Holder) rowID {
	if h.Job.Slot >= len(p.bySlot) {
		return noRow
	}
	return p.bySlot[h.Job.Slot]
}

// rowAt returns the row at a place in the list, from 1.
func (p *packing) rowAt(place int) rowID {
	for len(p.list) < place {
		p.list = append(p.list, rowID(len(p.list)+1))
		p.cpus = append(p.cpus, make([]int64, len(p.list)+1-len(p.cpus))...)
	}
	return p.list[place-1]
}

func (p *packing) put(h *Holder, id rowID) {
	p.holders = append(p.holders, h)
	*engine.At(&p.bySlot, h.Job) = id
	p.cpus[id] += h.Placement.CPUs
}

func (p *packing) fullestFirst(a, b rowID) int { return cmp.Compare(p.cpus[b], p.cpus[a]) }

// sort is part_data_sort_res.
func (p *packing) sort() { slices.SortStableFunc(p.list, p.fullestFirst) }

// toTry lists the rows that have jobs, the fullest first, and then an empty one if there is any.
func (p *packing) toTry(rows int) []rowID {
	p.rowAt(min(len(p.list)+1, rows))
	p.sort()
	if empty := slices.IndexFunc(p.list, func(id rowID) bool { return p.cpus[id] == 0 }); empty >= 0 {
		return p.list[:min(empty+1, max(rows, empty))]
	}
	return p.list
}

// join puts a holder into the first row that has room for it, and reports whether there is one.
func (m *Machine) join(p *packing, h *Holder, rows int) bool {
	for place := 1; place <= rows; place++ {
		if id := p.rowAt(place); !m.Clashes(h, func(other *Holder) bool { return p.rowOf(other) == id }) {
			p.put(h, id)
			return true
		}
	}
	return false
}

// rowsOf returns the rows in which a partition's jobs are, less those that have ended in a future.
func (m *Machine) rowsOf(partition string, gone rank) (p *packing, someEnded bool) {
	p = &packing{holders: make([]*Holder, 0, len(m.sharers))}
	for _, h := range m.sharers {
		switch place := h.Placement.Sharing.Row; {
		case place == 0 || h.Placement.Partition != partition:
		case h.rank <= gone:
			someEnded = true
		default:
			p.put(h, p.rowAt(place))
		}
	}
	return p, someEnded
}

// repacked sorts jobs into rows anew in some order. If one is then left over, they stay as they were (part_data_build_row_bitmaps).
func (m *Machine) repacked(old *packing, rows int, order func(a, b *Holder) int) *packing {
	slices.SortFunc(old.holders, func(a, b *Holder) int {
		if first := order(a, b); first != 0 {
			return first
		}
		return cmp.Or(old.fullestFirst(old.rowOf(a), old.rowOf(b)), int(old.rowOf(a)-old.rowOf(b)), inOrderOfArrival(a, b))
	})
	p := &packing{holders: make([]*Holder, 0, len(old.holders)), bySlot: make([]rowID, len(old.bySlot))}
	for _, h := range old.holders {
		if !m.join(p, h, rows) {
			return old
		}
		p.sort()
	}
	return p
}

// byFirstCPU is the order in which jobs are repacked after one has ended (_compare_support).
func byFirstCPU(a, b *Holder) int {
	if a.firstCPU != b.firstCPU {
		return cmp.Compare(a.firstCPU, b.firstCPU)
	}
	return cmp.Compare(a.Job.CPUs, b.Job.CPUs)
}

func inOrderOfArrival(a, b *Holder) int { return engine.ByOrder(a.Job, b.Job) }

// JoinRow gives a holder that has just come its row (job_res_add_job).
func (m *Machine) JoinRow(h *Holder, rows int) {
	p, _ := m.rowsOf(h.Placement.Partition, noneEnded)
	if m.Clashes(h, allRows) { // It found too few idle CPUs.
		p.sort()
	}
	if !m.join(p, h, rows) { // As at a warm start, where it is not known which CPUs the jobs have.
		p.put(h, p.rowAt(1))
	}
	m.adopt(p)
}

// SortRows puts a partition's fullest row first, as Slurm does whenever it tests a job that finds too few idle CPUs there.
func (m *Machine) SortRows(partition string) {
	if p, _ := m.rowsOf(partition, noneEnded); !slices.IsSortedFunc(p.list, p.fullestFirst) {
		p.sort()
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
	for _, h := range p.holders {
		h.Placement.Sharing.Row = slices.Index(p.list, p.rowOf(h)) + 1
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
