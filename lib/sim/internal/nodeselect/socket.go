package nodeselect

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// This file lays a job's cores and GPUs out over a node's sockets. That matters where GPUs are bound
// to sockets by Cores= in gres.conf, and where jobs share CPUs.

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
	first  int // The number of its first CPU, where they are named.
	cores  int64
	gpus   int64 // Of the kinds that the job may take.
	// While a share is laid out: the cores that it may not have, and those that it has.
	spare, taken int64
	required     bool // It has GPUs that the job needs.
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
	for i := 0; i < len(sockets) && r.GPUsPerSocket > 0; i++ {
		sockets[i].gpus = min(sockets[i].gpus/r.GPUsPerSocket, 1) * r.GPUsPerSocket
	}
	return sockets, unbound
}

func byNumber(a, b socket) int    { return a.number - b.number }
func byMostCores(a, b socket) int { return cmp.Or(cmp.Compare(b.cores, a.cores), byNumber(a, b)) }

// offerBySocket returns the GPUs that are near free cores, and at most how many GPUs and of some CPUs the job can have.
// Unlike what filterSockets leaves of them, these never shrink when a job ends.
func (m *Machine) offerBySocket(node int, r *Request, free *room, cpus int64) (near, gpus, usable int64) {
	sockets, unbound := m.socketsOf(node, r, free)
	slices.SortFunc(sockets, byMostCores)
	near, gpus = unbound, unbound
	var nearCores, nearSockets int64
	for _, s := range sockets {
		gpus += s.gpus
		if s.cores > 0 {
			near += s.gpus
		}
		// Under enforced binding, each socket on which it has cores must give it a GPU.
		if unbound > 0 || s.gpus > 0 && (nearSockets < r.gpuNeed().Count || r.GPUsPerSocket > 0) {
			nearCores += s.cores
			nearSockets++
		}
	}
	if r.Binding != EnforcesBinding || r.Whole {
		return near, gpus, cpus
	}
	return near, near, min(cpus, nearCores*m.kindOfNode(node).threadsUsed(r))
}

// bindsTo reports whether the sockets of a node's GPUs have a say in a request's cores.
func (m *Machine) bindsTo(node int, r *Request) bool {
	return m.kindOfNode(node).bindsGPUs && r.Binding != IgnoresBinding && !r.Whole && r.gpuNeed() != nil
}

// filtered returns what filterSockets leaves of a node, and its sockets, which last until the next call.
func (m *Machine) filtered(node int, r *Request, free *room) (socketFit, []socket) {
	k := m.kindOfNode(node)
	sockets, unbound := m.socketsOf(node, r, free)
	f := socketFilter{r: r, sockets: sockets, threads: k.threadsUsed(r), isFirstPass: m.isFirstPass}
	fit := f.run(m.usableCPUs(node, r, k, free), unbound)
	slices.SortFunc(sockets, byNumber)
	return fit, sockets
}

// takeBySocket lays a share out over the sockets, and takes its GPUs.
func (m *Machine) takeBySocket(node int, r *Request, room *room, want demand, free, taken []int64) {
	k := m.kindOfNode(node)
	var sockets []socket
	if m.bindsTo(node, r) {
		_, sockets = m.filtered(node, r, room)
	} else {
		sockets, _ = m.socketsOf(node, r, room)
		trimForGres(sockets, r, k)
	}
	m.layCores(sockets, r, k, want.cpus/k.threads)
	for _, s := range sockets {
		taken[s.column] = s.taken * k.threads
	}
	if r.gpuNeed() != nil {
		most := int64(math.MaxInt64)
		if r.MemPerGPU > 0 && m.CountsMemory {
			most = room.memory / r.MemPerGPU
		}
		m.takeNearGPUs(r, want.gpus, most, sockets, free, taken)
	}
}

// layCores takes so many cores of some sockets, which are in order (dist_tasks).
func (m *Machine) layCores(sockets []socket, r *Request, k *kind, cores int64) {
	switch {
	case r.TasksPerNode > 0 && !r.HasGres(): // It was offered only the lowest cores (_allocate_sc).
		cores = fillCores(sockets, cores, 1)
	case m.BlockCores || m.WholeSockets:
		cores = bestFitCores(sockets, cores)
	case r.CPUsPerTask > 1:
		cores = dealCores(sockets, fillCores(sockets, cores, max(r.CPUsPerTask/k.threadsUsed(r), 1)))
	default:
		cores = dealCores(sockets, cores)
	}
	for i := range sockets { // A job that was running at a warm start may have more than it would be given.
		sockets[i].cores += sockets[i].spare
	}
	dealCores(sockets, cores)
}

// dealCores takes cores from the sockets in turn, and returns how many it could not find (_cyclic_sync_core_bitmap).
func dealCores(sockets []socket, cores int64) int64 {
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
func bestFitCores(sockets []socket, cores int64) (left int64) {
	order := slices.Clone(sockets)
	slices.SortStableFunc(order, func(a, b socket) int {
		if a.cores >= cores && b.cores >= cores {
			return cmp.Compare(a.cores, b.cores)
		}
		return cmp.Compare(b.cores, a.cores)
	})
	left = fillCores(order, cores, 1)
	slices.SortFunc(order, byNumber)
	copy(sockets, order)
	return left
}

// takeNearGPUs takes GPUs in proportion to the job's cores on each socket, then any that are beside its cores,
// then any others (_set_node_bits). A count for each socket is for each on which it has cores, up to the most that memory allows (_set_sock_bits).
func (m *Machine) takeNearGPUs(r *Request, gpus, most int64, sockets []socket, free, taken []int64) {
	var cores, used int64
	for _, s := range sockets {
		cores += s.taken
		used += min(s.taken, 1)
	}
	need, left := r.gpuNeed(), max(gpus, min(used*r.GPUsPerSocket, most))
	takeOn := func(socket int, count int64) {
		for _, kind := range need.Kinds {
			if m.Hardware.Gres[kind].Socket == socket {
				some := move(kind, min(count, left), free, taken)
				count -= some
				left -= some
			}
		}
	}
	for _, s := range sockets {
		takeOn(s.number, cmp.Or(min(s.taken, 1)*r.GPUsPerSocket, gpus*s.taken/max(cores, 1)))
	}
	takeOn(cluster.AnySocket, left)
	for _, s := range sockets {
		if s.taken > 0 {
			takeOn(s.number, left)
		}
	}
	m.take(need, left, free, taken)
}
