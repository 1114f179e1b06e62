package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// GresNeed is a count of any of some kinds of GRES.
type GresNeed struct {
	Kinds []int // Columns of the hardware.
	Count int64
	IsGPU bool
	// oneDevice means that it is shards or MPS, which must all come from one GPU.
	oneDevice bool
}

// Need returns the kinds of the machine's GRES that a request for a resource may take.
func (m *Machine) Need(r cluster.Resource) GresNeed {
	need := GresNeed{Count: r.Count, IsGPU: r.Name == "gpu", oneDevice: r.IsShared() && !m.SharesSpanGPUs}
	for i, have := range m.Hardware.Gres {
		if have.Name == r.Name && (r.Type == "" || have.Type == r.Type) {
			need.Kinds = append(need.Kinds, i)
		}
	}
	return need
}

func (n *GresNeed) available(gres []int64) (count int64) {
	for _, kind := range n.Kinds {
		if n.oneDevice {
			count = max(count, gres[kind])
		} else {
			count += max(gres[kind], 0)
		}
	}
	return count
}

// take moves up to count from free to taken.
func (m *Machine) take(n *GresNeed, count int64, free, taken []int64) {
	kinds := n.Kinds
	if n.oneDevice {
		enough := count
		if m.LeastLoadedGPU {
			enough = n.available(free)
		}
		if first := slices.IndexFunc(kinds, func(kind int) bool { return free[kind] >= enough }); first >= 0 {
			kinds = kinds[first : first+1]
		}
	}
	for _, kind := range kinds {
		if !m.Hardware.Gres[kind].NoConsume {
			count -= move(kind, count, free, taken)
		}
	}
}

// move takes up to count of one kind, and returns how many there were.
func move(kind int, count int64, free, taken []int64) int64 {
	count = max(min(count, free[kind]), 0)
	free[kind] -= count
	taken[kind] += count
	return count
}

// gpuNeed returns the job's need of GPUs, on each node or in total, or nil.
func (r *Request) gpuNeed() *GresNeed {
	if r.GPUs.Count > 0 {
		return &r.GPUs
	}
	for i := range r.Gres {
		if r.Gres[i].IsGPU {
			return &r.Gres[i]
		}
	}
	return nil
}

// maxNodeGPUs returns the most GPUs that a job which asks for some can have of one node.
func (r *Request) maxNodeGPUs() int64 {
	if r.GPUs.Count == 0 {
		return r.gpuNeed().Count
	}
	most := r.GPUs.Count - int64(r.MinNodes-1)
	if ofTasks := r.TasksPerNode * r.GPUsPerTask; ofTasks > 0 {
		return min(most, ofTasks)
	}
	return most
}

// offerGres puts a node's GPUs in its offer, and returns how many of some CPUs the job can use beside its GRES
// (gres_select_filter_remove_unusable).
func (m *Machine) offerGres(o *offer, r *Request, free *room, cpus int64) int64 {
	for i := range r.Gres {
		if r.Gres[i].available(free.gres) < r.Gres[i].Count {
			return 0
		}
	}
	need := r.gpuNeed()
	if need == nil {
		return cpus
	}
	gpus := need.available(free.gres)
	near := gpus
	if m.kindOfNode(o.node).bindsGPUs && r.Binding != IgnoresBinding {
		near, gpus, cpus = m.offerBySocket(o.node, r, free, cpus)
	}
	if r.MemPerGPU > 0 && m.CountsMemory {
		backed := free.memory / r.MemPerGPU
		if r.Whole && backed < m.gpusIn(free.gres) { // It is given memory for all the node's GPUs.
			return 0
		}
		gpus = min(gpus, backed)
	}
	if r.CPUsPerGPU > 0 {
		gpus = min(gpus, cpus/r.CPUsPerGPU)
	}
	if r.GPUsPerTask > 0 {
		cpus = min(cpus, gpus/r.GPUsPerTask*r.CPUsPerTask)
	}
	if gpus == 0 || r.GPUs.Count == 0 && gpus < need.Count {
		return 0
	}
	if r.CPUsPerGPU > 0 && (m.GPUsCapOffers || r.GPUsPerTask > 0) && !r.Whole {
		core := m.kindOfNode(o.node).threadsUsed(r)
		cpus = min(cpus, max(ceil.To(min(gpus, r.maxNodeGPUs())*r.CPUsPerGPU, core), r.NodeCPUs))
	}
	o.gpus = gpus
	// At equal weight, the node comes first that has more GPUs near free cores, of which the job would make use.
	if !r.Whole && r.GPUsPerSocket == 0 {
		near = min(near, gpus, need.Count)
	}
	o.weight -= min(near, 0xff)
	return cpus
}

// hideSharedGPUs leaves a GPU that is partly in use only its parts, and one that is in use whole nothing.
// MPS runs on one GPU of a node at a time.
func (m *Machine) hideSharedGPUs(node int, free []int64) {
	usable, columns := m.Hardware.Nodes[node].Usable.Gres, m.Hardware.Gres
	busy := m.busyColumns[:0]
	for kind := range columns {
		if columns[kind].Device != engine.NoDevice && free[kind] < usable[kind] {
			busy = append(busy, kind)
		}
	}
	m.busyColumns = busy
	for _, used := range busy {
		for kind := range columns {
			sameDevice := columns[kind].Device == columns[used].Device
			bothMPS := columns[kind].Name == "mps" && columns[used].Name == "mps"
			if kind != used && (sameDevice || bothMPS) && !slices.Contains(busy, kind) {
				free[kind] = 0
			}
		}
	}
}

// gresOf returns the columns of a share that has so many CPUs, and so many of the job's total of GPUs.
func (m *Machine) gresOf(r *Request, node int, cpus, gpus int64, gone rank) []int64 {
	room := m.roomFor(node, r, gone)
	free := slices.Clone(room.gres)
	taken := make([]int64, len(free))
	if r.Whole {
		m.takeAll(r, free, taken)
		return taken
	}
	need := r.gpuNeed()
	if need != nil && r.GPUs.Count == 0 {
		gpus = need.Count
	}
	if m.kindOfNode(node).bindsGPUs {
		m.takeBySocket(node, r, &room, demand{cpus, gpus}, free, taken)
	} else if need != nil {
		m.take(need, gpus, free, taken)
	}
	for i := range r.Gres {
		if &r.Gres[i] != need {
			m.take(&r.Gres[i], r.Gres[i].Count, free, taken)
		}
	}
	return taken
}

// takeAll gives a job that has a node whole all its GRES: the GPUs, or their parts if it asked for parts.
func (m *Machine) takeAll(r *Request, free, taken []int64) {
	wantsParts := slices.ContainsFunc(r.Gres, func(need GresNeed) bool {
		return len(need.Kinds) > 0 && m.Hardware.Gres[need.Kinds[0]].IsShared()
	})
	for kind, column := range m.Hardware.Gres {
		if column.Device == engine.NoDevice && !column.NoConsume || column.Device != engine.NoDevice && column.IsShared() == wantsParts {
			move(kind, free[kind], free, taken)
		}
	}
}

// gpusIn counts the GPUs in a share's columns.
func (m *Machine) gpusIn(gres []int64) (gpus int64) {
	for kind, count := range gres {
		if m.Hardware.Gres[kind].Name == "gpu" {
			gpus += count
		}
	}
	return gpus
}

// OfTypes returns a request that takes only the types of GPU in a list of GRES, if that names any.
func (m *Machine) OfTypes(r *Request, list string) *Request {
	held, _ := cluster.ParseResources(list) // A list that cannot be read names no types.
	narrowed := *r
	narrowed.Gres = slices.Clone(r.Gres)
	need := narrowed.gpuNeed()
	if need == nil {
		return r
	}
	need.Kinds = slices.DeleteFunc(slices.Clone(need.Kinds), func(kind int) bool {
		return !slices.ContainsFunc(held, func(h cluster.Resource) bool { return h.Name == "gpu" && h.Type == m.Hardware.Gres[kind].Type })
	})
	if len(need.Kinds) == 0 {
		return r
	}
	return &narrowed
}

// hasFirstPass reports whether Slurm's first pass could make a difference to a request. In that, a job is offered
// only the cores beside its GPUs, and only as many as its tasks need for those.
func (m *Machine) hasFirstPass(r *Request) bool {
	return !r.Whole && (r.TaskCPUsPerGPU > 0 || m.bindsGPUs && r.Binding != IgnoresBinding && r.gpuNeed() != nil)
}

// filterOffers appends what is left of some offers in the present pass (gres_filter_sock_core).
func (m *Machine) filterOffers(left []offer, r *Request, offers []offer, gone rank) []offer {
	for _, o := range offers {
		switch each := cmp.Or(r.CPUsPerGPU, r.TaskCPUsPerGPU); {
		case m.bindsTo(o.node, r):
			free := m.roomFor(o.node, r, gone)
			fit, _ := m.filtered(o.node, r, &free)
			o.cpus, o.gpus = min(o.cpus, fit.cpus), min(o.gpus, fit.gpus)
		case m.isFirstPass && r.TaskCPUsPerGPU > 0:
			o.gpus = min(o.gpus, o.cpus/each)
			o.cpus = min(o.cpus, o.gpus*each)
		}
		o.cpus -= o.cpus % r.CPUsPerTask
		if o.cpus >= r.NodeCPUs && o.gpus > 0 {
			left = append(left, o)
		}
	}
	return left
}
