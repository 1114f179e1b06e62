package nodeselect

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// offer is what one node can give a job. With no CPUs it can give nothing.
type offer struct {
	node   int
	cpus   int64
	gpus   int64
	weight int64
}

// room is what is free on a node, now or in some future.
type room struct {
	cpus, memory  int64
	gres          []int64
	tenants       int
	partitionCPUs int64 // Held by jobs of the request's partition.
}

// roomOn returns what is free on a node once the holders up to a rank have ended.
// Its GRES are right only for a request that could take any, and last until the next call.
func (m *Machine) roomOn(node int, r *Request, gone rank) room {
	if gone == allEnded {
		usable := &m.Hardware.Nodes[node].Usable
		return room{cpus: int64(usable.CPUs), memory: usable.Memory, gres: usable.Gres}
	}
	free := room{cpus: int64(m.Free.CPUs[node]), memory: m.Free.Memory[node], gres: m.Free.Gres[node]}
	tenants := m.tenants[node]
	ended := 0
	for ; ended < len(tenants) && tenants[ended].rank <= gone; ended++ {
		free.cpus += tenants[ended].cpus
		free.memory += tenants[ended].memory
	}
	if ended > 0 && len(free.gres) > 0 && (r.Whole || r.HasGres() || m.bindsGPUs) {
		free.gres = append(m.gres[:0], free.gres...)
		for _, t := range tenants[:ended] {
			for kind, count := range t.share.Gres {
				free.gres[kind] += count
			}
		}
	}
	free.tenants = len(tenants) - ended
	if m.sleepers == 0 && r.PartitionCPUs == 0 && len(m.sharers) == 0 && !r.Oversubscribes && (!r.Shares || m.loners == 0) {
		return free
	}
	for _, t := range tenants[ended:] {
		if t.holder.asleep {
			free.tenants--
		} else if t.holder.Placement.Partition == r.Partition {
			free.partitionCPUs += t.cpus
		}
	}
	alone := free
	m.shareCPUs(node, r, tenants[ended:], &free)
	if r.Shares && !r.MustShare && m.row == nil && r.alone != nil { // A bound must also hold for backfill's first test.
		m.shareCPUs(node, r.alone, tenants[ended:], &alone)
		free.cpus = max(free.cpus, alone.cpus)
	}
	return free
}

// roomFor is roomOn less what the request may not take: reserved cores and GRES, and GPUs that are shared out.
func (m *Machine) roomFor(node int, r *Request, gone rank) room {
	free := m.roomOn(node, r, gone)
	if m.restricts(r) {
		m.restrict(node, r, gone, &free)
	}
	return free
}

func (m *Machine) restricts(r *Request) bool {
	return r.meetsReserved || m.sharesGPUs && (r.HasGres() || r.Whole)
}

func (m *Machine) restrict(node int, r *Request, gone rank, free *room) {
	free.gres = append(m.gres[:0], free.gres...)
	if m.sharesGPUs {
		m.hideSharedGPUs(node, free.gres)
	}
	if r.meetsReserved {
		m.leaveReserved(node, r, gone, free)
	}
}

// offerOf returns what a node can give once the holders up to a rank have ended (_can_job_run_on_node).
func (m *Machine) offerOf(node int, r *Request, gone rank) offer {
	free := m.roomOn(node, r, gone)
	if m.restricts(r) {
		m.restrict(node, r, gone, &free)
	}
	k := m.kindOfNode(node)
	o := offer{node: node, weight: k.weight<<8 | 0xff}
	if r.Whole && free.tenants > 0 || free.cpus < r.NodeCPUs {
		return o
	}
	if r.Sockets > k.sockets || r.meetsReserved && r.Whole && free.cpus < int64(m.Hardware.Nodes[node].Usable.CPUs) {
		return o
	}
	cpus := m.usableCPUs(node, r, k, &free)
	if cpus < r.FreeCPUs {
		return o
	}
	if r.HasGres() && cpus > 0 {
		cpus = m.offerGres(&o, r, &free, cpus)
	}
	if r.TasksPerNode > 0 && !r.Whole && (!m.RawOffers && !r.isAlone || r.HasGres()) {
		cpus = min(cpus, r.TasksPerNode*r.CPUsPerTask)
	}
	if r.OfferCap > 0 {
		cpus = min(cpus, r.OfferCap)
	}
	if r.CPUsPerTask > 1 && m.offersWholeTasks(r) {
		cpus -= cpus % r.CPUsPerTask
	}
	if cpus >= r.NodeCPUs {
		o.cpus = cpus
	}
	return o
}

// usableCPUs returns the CPUs of a room that a request's partition, threads and memory let it use.
func (m *Machine) usableCPUs(node int, r *Request, k *kind, free *room) int64 {
	cpus := free.cpus
	if r.PartitionCPUs > 0 {
		cpus = min(cpus, r.PartitionCPUs-free.partitionCPUs)
	}
	cpus = k.cpusFor(r, cpus)
	if m.CountsMemory && r.MemPerGPU == 0 {
		cpus = m.backedCPUs(node, r, cpus, free.memory, k)
	}
	return cpus
}

func (m *Machine) offersWholeTasks(r *Request) bool {
	return !m.RawOffers || r.HasGres() || m.CountsMemory && r.MemPerCPU > 0
}

// backedCPUs returns how many of some CPUs a node's free memory lets the job use.
func (m *Machine) backedCPUs(node int, r *Request, cpus, memory int64, k *kind) int64 {
	if r.MemPerCPU == 0 {
		if memory < cmp.Or(r.MemPerNode, m.allMemory(node)) {
			return 0
		}
		return cpus
	}
	if usable := &m.Hardware.Nodes[node].Usable; r.Whole && memory < min(r.MemPerCPU*k.cpusFor(r, int64(usable.CPUs)), usable.Memory) {
		return 0 // It is given memory for all the node's CPUs, even if its partition lets it use fewer.
	}
	switch backed := memory / r.MemPerCPU; {
	case backed >= cpus+k.unit, backed >= cpus && r.Whole:
		return cpus
	case r.Whole:
		return 0
	case m.CountsThreads:
		return min(cpus, backed)
	default: // It is given memory for whole cores or sockets, even if a limit or a reservation lets it use only a part of one.
		return min(cpus, backed-backed%k.cpusFor(r, k.unit))
	}
}

// allMemory is what a job takes that asks for all of a node's memory.
func (m *Machine) allMemory(node int) int64 {
	return m.Hardware.Nodes[node].Usable.Memory % engine.Boundless
}

// supply adds up offers.
type supply struct {
	nodes               int
	cpus, gpus, maxCPUs int64
}

func (s *supply) add(o offer) {
	s.nodes++
	s.cpus += o.cpus
	s.gpus += o.gpus
	s.maxCPUs = max(s.maxCPUs, o.cpus)
}

// mayMeet reports false only if no choice among the offers, nor among fewer or smaller ones, meets a request.
func (s *supply) mayMeet(r *Request) bool {
	return s.nodes >= r.MinNodes && min(s.cpus, s.maxCPUs*int64(r.MaxNodes)) >= r.CPUs && s.gpus >= r.GPUs.Count
}

// offersAmong yields the offers that some nodes make once the holders up to a rank have ended.
func (m *Machine) offersAmong(r *Request, nodes nodeset.Set, gone rank, yield func(offer) bool) {
	var empty offer // Empty nodes of a kind all make the same offer.
	emptyKind := int32(-1)
	for node := range nodes.All {
		var o offer
		if r.meetsReserved || gone != allEnded && m.isHeldAfter(node, gone) {
			o = m.offerOf(node, r, gone)
		} else {
			if m.kindOf[node] != emptyKind {
				emptyKind = m.kindOf[node]
				empty = m.offerOf(node, r, allEnded)
			}
			o = empty
			o.node = node
		}
		if o.cpus > 0 && !yield(o) {
			return
		}
	}
}

func (m *Machine) isHeldAfter(node int, gone rank) bool {
	tenants := m.tenants[node]
	return len(tenants) > 0 && tenants[len(tenants)-1].rank > gone
}

// gather lists the candidates' offers, or returns nil if together they cannot be enough.
func (m *Machine) gather(r *Request, candidates nodeset.Set, gone rank) []offer {
	nodes := candidates
	if m.row == nil { // What is remembered of a request is not for one row.
		nodes = m.mayOffer(r, candidates, gone)
	}
	if nodes == nil {
		return nil
	}
	var total supply
	m.offers = m.offers[:0]
	if m.vacated > 0 || gone == allEnded || m.row != nil {
		m.offersAmong(r, nodes, gone, func(o offer) bool {
			m.offers = append(m.offers, o)
			return true
		})
	} else {
		m.offers = m.futureOffers(m.offers, r, nodes, gone)
	}
	for i := range m.offers {
		total.add(m.offers[i])
	}
	if !total.mayMeet(r) {
		return nil
	}
	return m.offers
}

// mayOffer leaves out candidates that are known to offer nothing or not to be chosen, and returns nil if too few remain.
func (m *Machine) mayOffer(r *Request, candidates nodeset.Set, gone rank) nodeset.Set {
	if gone == allEnded {
		return candidates
	}
	if gone == noneEnded && m.vacated > 0 { // The openings do not know of that.
		if m.vacant.SetAnd(candidates, m.Open) < r.leastNodes {
			return nil
		}
		return m.vacant
	}
	switch {
	case m.openBy(m.vacant, r, candidates, gone) < r.leastNodes:
		return nil
	case r.leastOffer > r.NodeCPUs:
		return candidates // Offers that are too small to be of use still sway the choice.
	case r.FirstFit && r.takesAnyOne():
		keepFirstFit(m.vacant, m.byWeight)
	case m.takesOneByTree(r):
		m.Tree.keepFirstChoice(m.vacant, m.byWeight)
	}
	return m.vacant
}
