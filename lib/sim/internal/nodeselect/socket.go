package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// This file is for nodes whose GPUs are bound to sockets by Cores= in gres.conf. Only there
// does it matter on which sockets a job has its cores (gres_filter_sock_core).

// Binding is how much a job cares that its cores and GPUs are on the same sockets.
type Binding uint8

// The values of --gres-flags.
const (
	PrefersBinding Binding = iota
	EnforcesBinding
	IgnoresBinding
)

// socket is what is free on one socket.
type socket struct {
	number int
	column int // Of its CPUs.
	cores  int64
	gpus   int64 // Of the kinds that the job may take.
	taken  int64 // Cores, while a share is laid out.
}

// demand is so many CPUs and GPUs of one node.
type demand struct{ cpus, gpus int64 }

// socketsOf returns a node's sockets in order, which last until the next call, and the GPUs that are bound to none.
func (m *Machine) socketsOf(node int, r *Request, free *room) (sockets []socket, unbound int64) {
	usable, threads := m.Hardware.Nodes[node].Usable.Gres, m.kindOfNode(node).threads
	sockets = m.sockets[:0]
	missing := free.cpus / threads
	for kind := range m.Hardware.Gres {
		if column := &m.Hardware.Gres[kind]; column.IsCPUs() && usable[kind] > 0 {
			sockets = append(sockets, socket{number: column.Socket, column: kind, cores: max(free.gres[kind], 0) / threads})
			missing -= sockets[len(sockets)-1].cores
		}
	}
	m.sockets = sockets
	// Suspension and reservations give and take cores without saying where.
	for i := range sockets {
		s := &sockets[i]
		change := max(min(missing, usable[s.column]/threads-s.cores), -s.cores)
		s.cores += change
		missing -= change
	}
	need := r.gpuNeed()
	if need == nil {
		return sockets, 0
	}
	for _, kind := range need.Kinds {
		i := slices.IndexFunc(sockets, func(s socket) bool { return s.number == m.Hardware.Gres[kind].Socket })
		if i < 0 {
			unbound += max(free.gres[kind], 0)
			continue
		}
		sockets[i].gpus += max(free.gres[kind], 0)
	}
	return sockets, unbound
}

// nearFirst puts the sockets that have both cores and GPUs first, those with most cores ahead, and returns them.
func nearFirst(sockets []socket, unbound int64) []socket {
	isNear := func(s socket) bool { return s.cores > 0 && s.gpus+unbound > 0 }
	slices.SortStableFunc(sockets, func(a, b socket) int {
		return cmp.Or(compareTrueFirst(isNear(a), isNear(b)), cmp.Compare(b.cores, a.cores))
	})
	if far := slices.IndexFunc(sockets, func(s socket) bool { return !isNear(s) }); far >= 0 {
		return sockets[:far]
	}
	return sockets
}

// required returns the first of the near sockets that together have so many GPUs and cores, or all of them.
func required(near []socket, unbound, gpus, cores int64) []socket {
	for i, s := range near {
		gpus -= s.gpus
		cores -= s.cores
		if gpus <= 0 && cores <= 0 && unbound == 0 {
			return near[:i+1]
		}
	}
	return near
}

func sumOf(sockets []socket) (cores, gpus int64) {
	for _, s := range sockets {
		cores += s.cores
		gpus += s.gpus
	}
	return cores, gpus
}

// offerBySocket returns the GPUs that are near free cores, the GPUs that the job can have, and how many of some CPUs.
func (m *Machine) offerBySocket(node int, r *Request, free *room, cpus int64) (near, gpus, usable int64) {
	sockets, unbound := m.socketsOf(node, r, free)
	if r.GPUsPerSocket > 0 {
		for i := range sockets {
			sockets[i].gpus = min(sockets[i].gpus/r.GPUsPerSocket, 1) * r.GPUsPerSocket
		}
	}
	_, gpus = sumOf(sockets)
	nearSockets := nearFirst(sockets, unbound)
	_, near = sumOf(nearSockets)
	if r.Binding != EnforcesBinding || r.Whole {
		return near + unbound, gpus + unbound, cpus
	}
	if unbound == 0 { // Each socket on which it has cores must give it a GPU.
		nearSockets = nearSockets[:min(int64(len(nearSockets)), r.gpuNeed().Count)]
	}
	cores, _ := sumOf(nearSockets)
	if cpus < m.boundCPUs(node, r, min(near, r.gpuNeed().Count), free) {
		return 0, 0, 0 // The cores that binding adds have no memory, or are over the partition's limit.
	}
	return near + unbound, near + unbound, min(cpus, cores*m.kindOfNode(node).threadsUsed(r))
}

// bindOffer cuts an offer down to the fewest sockets that have the job's GPUs.
func (m *Machine) bindOffer(o *offer, r *Request, gone rank) {
	free := m.roomFor(o.node, r, gone)
	sockets, unbound := m.socketsOf(o.node, r, &free)
	cores, gpus := sumOf(required(nearFirst(sockets, unbound), unbound, min(o.gpus, r.maxNodeGPUs()), 0))
	o.cpus = min(o.cpus, cores*m.kindOfNode(o.node).threadsUsed(r))
	o.gpus = min(o.gpus, gpus+unbound)
}

// boundCPUs returns the least CPUs that a job which enforces binding takes of a node: a core beside each of its GPUs' sockets.
func (m *Machine) boundCPUs(node int, r *Request, gpus int64, free *room) int64 {
	sockets, unbound := m.socketsOf(node, r, free)
	if unbound > 0 {
		return 0
	}
	return int64(len(required(nearFirst(sockets, 0), 0, gpus, 0))) * m.kindOfNode(node).threadsUsed(r)
}

// takeBySocket lays a share out over the sockets, and takes its GPUs.
func (m *Machine) takeBySocket(node int, r *Request, room *room, want demand, free, taken []int64) {
	k := m.kindOfNode(node)
	sockets, unbound := m.socketsOf(node, r, room)
	cores := want.cpus / k.threads
	need := r.gpuNeed()
	switch {
	case need != nil && r.Binding != IgnoresBinding:
		nearCores := int64(0)
		if r.Binding == EnforcesBinding {
			nearCores = cores
		}
		near := required(nearFirst(sockets, unbound), unbound, want.gpus, nearCores)
		left := dealCores(near, cores, true)
		slices.SortFunc(sockets, func(a, b socket) int { return a.number - b.number })
		slices.Reverse(sockets)
		fillCores(sockets, left, 1)
		slices.Reverse(sockets)
	case m.BlockCores:
		bestFitCores(sockets, cores)
	case r.TasksPerNode > 0 && need == nil: // It is offered only the lowest cores.
		fillCores(sockets, cores, 1)
	default:
		left := cores
		if r.CPUsPerTask > 1 {
			left = fillCores(sockets, cores, max(r.CPUsPerTask/k.threadsUsed(r), 1))
		}
		dealCores(sockets, left, false)
	}
	for _, s := range sockets {
		taken[s.column] = s.taken * k.threads
	}
	if need != nil {
		m.takeNearGPUs(need, want.gpus, sockets, free, taken)
	}
}

// dealCores takes cores from the sockets in turn, and returns how many it could not find (_cyclic_sync_core_bitmap).
func dealCores(sockets []socket, cores int64, lastFirst bool) int64 {
	slices.SortFunc(sockets, func(a, b socket) int { return a.number - b.number })
	if lastFirst {
		slices.Reverse(sockets)
	}
	for dealt := true; dealt && cores > 0; {
		dealt = false
		for i := range sockets {
			if s := &sockets[i]; cores > 0 && s.taken < s.cores {
				s.taken++
				cores--
				dealt = true
			}
		}
	}
	return cores
}

// fillCores takes all that it can from each socket, in groups of so many cores, and returns how many are left.
func fillCores(sockets []socket, cores, group int64) int64 {
	for i := range sockets {
		s := &sockets[i]
		some := min(cores, (s.cores-s.taken)/group*group)
		s.taken += some
		cores -= some
	}
	return cores
}

// bestFitCores takes the tightest socket that is enough, else the largest ones (_block_sync_core_bitmap).
func bestFitCores(sockets []socket, cores int64) {
	order := slices.Clone(sockets)
	slices.SortStableFunc(order, func(a, b socket) int {
		if a.cores >= cores && b.cores >= cores {
			return cmp.Compare(a.cores, b.cores)
		}
		return cmp.Compare(b.cores, a.cores)
	})
	fillCores(order, cores, 1)
	slices.SortFunc(order, func(a, b socket) int { return a.number - b.number })
	copy(sockets, order)
}

// takeNearGPUs takes GPUs in proportion to the job's cores on each socket, then any that are beside its cores,
// then any others (_set_node_bits).
func (m *Machine) takeNearGPUs(need *GresNeed, gpus int64, sockets []socket, free, taken []int64) {
	left := gpus
	takeOn := func(socket int, count int64) {
		for _, kind := range need.Kinds {
			if m.Hardware.Gres[kind].Socket == socket {
				some := move(kind, min(count, left), free, taken)
				count -= some
				left -= some
			}
		}
	}
	var cores int64
	for _, s := range sockets {
		cores += s.taken
	}
	for _, s := range sockets {
		takeOn(s.number, gpus*s.taken/max(cores, 1))
	}
	takeOn(cluster.AnySocket, left)
	for _, s := range sockets {
		if s.taken > 0 {
			takeOn(s.number, left)
		}
	}
	m.take(need, left, free, taken)
}
