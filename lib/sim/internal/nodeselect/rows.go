package nodeselect

import (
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
	for _, id := range packed.toTry(r.Rows) {
		m.row = func(h *Holder) bool {
			own := packed.rowOf(h)
			return own == id || own == noRow && m.Preempts
		}
		if fits := m.fitsAfter(r, candidates, gone); fits || m.missedSwitches {
			return fits
		}
	}
	return false
}

// Clashes reports whether a holder has a CPU of any other that a test picks. One that is in no row may have any on its nodes.
func (m *Machine) Clashes(h *Holder, picks func(*Holder) bool) bool {
	for _, share := range h.Placement.Shares {
		own := h.Placement.Sharing.CPUs[share.Node]
		for _, t := range m.tenants[share.Node] {
			if t.holder != h && (t.named == nil || own.Meets(t.named)) && picks(t.holder) {
				return true
			}
		}
	}
	return false
}

func (m *Machine) noteSharer(h *Holder, comes bool) {
	if comes {
		node := h.Placement.Shares[0].Node
		h.firstCPU = int64(node)<<32 | int64(max(h.Placement.Sharing.CPUs[node].First(), 0))
		at, _ := slices.BinarySearchFunc(m.sharers, h, byFirstCPU)
		m.sharers = slices.Insert(m.sharers, at, h)
	} else {
		at := slices.Index(m.sharers, h)
		m.sharers = slices.Delete(m.sharers, at, at+1)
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
		switch {
		case t.holder.asleep:
			continue
		case t.named == nil:
			outsideRows += t.cpus
		case inWay != nil && inWay(t.holder):
			taken.Or(t.named)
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
		taken := m.cpusInWay(r, node, m.row)
		if m.row == nil && all-taken.Count() < int(share.CPUs) {
			// A job that a warm start finds suspended lies under its preemptor, and beside the jobs of its own partition.
			taken = m.cpusInWay(r, node, func(h *Holder) bool { return h.Placement.Partition == r.Partition })
		}
		sharing.CPUs[share.Node] = m.nameCPUs(r, share, taken)
	}
	return sharing
}

// cpusInWay returns the CPUs of a node that a request cannot have in a row, or in any if that is nil.
func (m *Machine) cpusInWay(r *Request, node int, inWay row) nodeset.Set {
	all := int(m.Hardware.Nodes[node].Usable.CPUs)
	taken := nodeset.New(all)
	r.addBarredCPUs(node, all, taken)
	m.addUnnamedCPUs(node, all, taken)
	for _, t := range m.tenants[node] {
		if t.named != nil && (inWay == nil || inWay(t.holder)) {
			taken.Or(t.named)
		}
	}
	return taken
}

// addUnnamedCPUs adds to a set the CPUs of the jobs that are only counted: so many of those that no other job has by name.
func (m *Machine) addUnnamedCPUs(node, all int, taken nodeset.Set) {
	named, count := slices.Clone(taken), int64(0)
	for _, t := range m.tenants[node] {
		if t.named != nil {
			named.Or(t.named)
		} else if !t.holder.asleep {
			count += t.cpus
		}
	}
	for cpu := 0; cpu < all && count > 0; cpu++ {
		if !named.Has(cpu) {
			taken.Put(cpu, true)
			count--
		}
	}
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
