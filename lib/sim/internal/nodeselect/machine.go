// Package nodeselect chooses nodes for a job as Slurm's select plugins do: now, or in
// the future in which running jobs reach their time limits.
package nodeselect

import (
	"iter"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Options are the settings that govern the choice of nodes.
type Options struct {
	Linear        bool // select/linear.
	WholeSockets  bool // CR_Socket.
	CountsThreads bool // CR_CPU: a job holds whole cores, but only the threads that it asked for count.
	CountsMemory  bool
	BlockCores    bool // Cores are taken from as few sockets as can be, and not from each in turn.
	// From 23.02, a node offers a job with CPUs for each GPU no more CPUs than that. Before, only with --gpus-per-task.
	GPUsCapOffers bool
	// From 24.11, such a job gets the CPUs of all the GPUs that a node offered it, even where it takes fewer.
	KeepsOfferedCPUs bool
	// From 24.05, the node that is chosen first gives all that it can of a total of GPUs. Before, the lowest did.
	GPUsByChoice   bool
	SharesSpanGPUs bool // MULTIPLE_SHARING_GRES_PJ.
	LeastLoadedGPU bool // LL_SHARED_GRES.
	// In 22.05 a node offers a job without GRES all its free CPUs, not only what whole tasks can use.
	RawOffers       bool
	PackSerialAtEnd bool
	BusyNodesFirst  bool  // bf_busy_nodes.
	WindowStep      int64 // bf_window_linear; 0 doubles.
	KillDelay       int64 // From a job's limit until it is surely gone.
	// From 24.11 a will-run test begins with the jobs that end by its time gone, and stops at the next retry.
	BoundedWillRun bool
	// From 25.05 its result is the end of the last job on the chosen nodes.
	ExactWillRun bool
	EvenSpread   bool // From 25.05, --spread-job deals tasks evenly.
	// From 25.11, LLN counts a chosen node for the CPUs of the last node that it examined.
	LLNCreditsLast bool
	// From 25.11, a choice that has failed is tried again without one small offer at a time.
	DropsOneOffer bool
	// From 23.11, a job that wants its CPUs alone avoids another partition's rows only where a job oversubscribes.
	ShunsOnlySharers bool
	Gang             bool // Jobs on one CPU take turns.
	Preempts         bool // Jobs of different partitions then share no CPU, but preempt each other.
	// Pool promises that every job takes whole, equal nodes and has them alone.
	// Nothing is then kept for each node, and placements have no shares.
	Pool  bool
	Tree  *Tree
	Torus *Torus
}

// layout is what the views of one machine have in common.
type layout struct {
	Options
	Hardware   *engine.Hardware
	All        nodeset.Set
	kinds      []kind
	kindOf     []int32
	byWeight   []nodeset.Set // The lightest nodes first.
	allowed    []nodeset.Set // See intern.
	rowChanges int64         // In any view.
	views      int
	// Some node has GPUs that are bound to sockets, or can be shared out.
	bindsGPUs, sharesGPUs bool
	scratch
}

// Machine is the nodes and the jobs that hold them, as the scheduler sees it.
// A suspended job still holds its nodes here.
type Machine struct {
	*layout
	Free      *engine.Free
	Idle      nodeset.Set // Nodes with no job.
	Open      nodeset.Set // Nodes with a free CPU, and free memory where that counts.
	OpenCount int

	view       int         // Its number among the views of its layout.
	tenants    [][]tenant  // By node, each in order of rank.
	shared     nodeset.Set // Nodes with a job that has not taken them whole and alone.
	everShared bool
	vacated    int       // Preemptees that are off their nodes for the present call.
	sleepers   int       // Holders that keep only memory and GRES.
	loners     int       // Holders that have not agreed to share.
	sharers    []*Holder // Those whose CPUs are named, by the first.
	packedAt   int64     // The count of rowChanges that the packings are of.
	packings   map[packingKey]*packing
	leases     leases
	openings   openingCache
}

// Holder is a started job.
type Holder struct {
	Job         *engine.Job
	Placement   *engine.Placement
	Nodes       nodeset.Sparse
	End         int64 // Of its limit.
	Whole       bool
	Shares      bool   // As its request.
	Reservation string // That it runs in, if any.
	asleep      bool
	rank        rank
	firstCPU    int64 // With its node, where CPUs are named.
}

// Asleep returns the holder as it would be if suspended: without its CPUs.
func (h *Holder) Asleep() *Holder {
	kept := engine.Placement{Shares: slices.Clone(h.Placement.Shares)}
	for i := range kept.Shares {
		kept.Shares[i].CPUs = 0
	}
	return &Holder{Job: h.Job, Placement: &kept, Nodes: h.Nodes, End: h.End, Reservation: h.Reservation, Shares: h.Shares, asleep: true, rank: neverEnds}
}

// tenant is a holder's part of one node. Will-run tests read every tenant, so what they need is copied here.
type tenant struct {
	rank         rank
	cpus, memory int64
	holder       *Holder
	share        *engine.Share
	named        nodeset.Set // Its CPUs, where it matters which.
}

// NewMachine returns an empty machine.
func NewMachine(hardware *engine.Hardware, options Options) *Machine {
	count := len(hardware.Nodes)
	l := &layout{Options: options, Hardware: hardware, All: nodeset.New(count), scratch: newScratch(hardware)}
	for node := range count {
		l.All.Put(node, true)
	}
	l.sortKinds()
	l.groupByWeight()
	return l.NewView()
}

// NewView returns another empty machine of the same nodes, for which the same requests serve.
// A scheduler shows it only some of the holders, such as those that a QOS cannot preempt.
func (l *layout) NewView() *Machine {
	m := &Machine{layout: l, Free: l.Hardware.NewFree(), Idle: slices.Clone(l.All), Open: slices.Clone(l.All),
		OpenCount: len(l.Hardware.Nodes), view: l.views, shared: l.NewSet()}
	if !l.Pool {
		m.tenants = make([][]tenant, len(l.Hardware.Nodes))
	}
	m.leases.idle = m.Idle
	l.views++
	return m
}

// NewSet returns an empty set of the machine's nodes.
func (l *layout) NewSet() nodeset.Set { return make(nodeset.Set, len(l.All)) }

// Hold gives a holder its placement's resources. The first view must have it before any other.
func (m *Machine) Hold(h *Holder) {
	if m.view == 0 {
		h.rank = m.leases.freshRank(h)
	}
	m.seat(h)
	m.leases.add(h)
	m.openings.noteChanges(h.Placement.Shares, len(m.tenants))
}

// Release takes them back.
func (m *Machine) Release(h *Holder) {
	m.unseat(h)
	m.leases.remove(h)
	m.openings.noteChanges(h.Placement.Shares, len(m.tenants))
}

// seat puts a holder on its nodes, which is all that a selection for now looks at.
func (m *Machine) seat(h *Holder) {
	m.Free.Add(h.Placement, -1)
	if m.Pool {
		h.Nodes.RemoveFrom(m.Idle)
		m.OpenCount -= h.Nodes.TakeFrom(m.Open)
		return
	}
	if h.asleep {
		m.sleepers++
	}
	if !h.Shares {
		m.loners++
	}
	if h.Placement.Sharing != nil {
		m.noteSharer(h, true)
	}
	for i := range h.Placement.Shares {
		share := &h.Placement.Shares[i]
		tenants := m.tenants[share.Node]
		at := len(tenants)
		for at > 0 && tenants[at-1].rank > h.rank {
			at--
		}
		m.tenants[share.Node] = slices.Insert(tenants, at, tenant{h.rank, int64(share.CPUs), share.Memory, h, share, h.Placement.CPUsOn(share.Node)})
		m.classify(int(share.Node))
	}
}

func (m *Machine) unseat(h *Holder) {
	m.Free.Add(h.Placement, 1)
	if m.Pool {
		h.Nodes.AddTo(m.Idle)
		h.Nodes.AddTo(m.Open)
		m.OpenCount += h.Nodes.Count()
		return
	}
	if h.asleep {
		m.sleepers--
	}
	if !h.Shares {
		m.loners--
	}
	if h.Placement.Sharing != nil {
		m.noteSharer(h, false)
	}
	for i := range h.Placement.Shares {
		node := h.Placement.Shares[i].Node
		m.tenants[node] = slices.DeleteFunc(m.tenants[node], func(t tenant) bool { return t.holder == h })
		m.classify(int(node))
	}
}

func (m *Machine) classify(node int) {
	tenants := m.tenants[node]
	outOfMemory := m.CountsMemory && m.Free.Memory[node] <= 0 && m.allMemory(node) > 0
	hasRows := len(m.sharers) > 0 && slices.ContainsFunc(tenants, func(t tenant) bool { return t.named != nil })
	shared := hasRows || len(tenants) > 1 || len(tenants) == 1 && !tenants[0].holder.Whole
	m.Idle.Put(node, len(tenants) == 0)
	isOpen := (m.Free.CPUs[node] > 0 || hasRows) && !outOfMemory
	if m.Open.Has(node) {
		m.OpenCount--
	}
	if isOpen {
		m.OpenCount++
	}
	m.Open.Put(node, isOpen)
	m.shared.Put(node, shared)
	m.everShared = m.everShared || shared
}

// Tenants yields the holders of a node, by the end of their limits. A pool has none.
func (m *Machine) Tenants(node int) iter.Seq[*Holder] {
	return func(yield func(*Holder) bool) {
		if m.Pool {
			return
		}
		for _, t := range m.tenants[node] {
			if !yield(t.holder) {
				return
			}
		}
	}
}
