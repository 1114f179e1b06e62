package nodeselect

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Request is what a job needs in one partition, with all defaults filled in.
type Request struct {
	Partition      string
	MinNodes       int
	WantNodes      int // More than MinNodes for a range.
	MaxNodes       int
	Tasks          int64
	CountsTasks    bool // Otherwise Tasks follows from its nodes, and is only the least.
	CPUsPerTask    int64
	TasksPerNode   int64 // At most; 0 is any number.
	CPUs           int64 // In total, at least.
	NodeCPUs       int64 // On each node, at least.
	PartitionCPUs  int64 // The most that the partition's jobs may have of one node; 0 is all.
	MemPerCPU      int64
	MemPerGPU      int64
	MemPerNode     int64 // With none of these, the job takes all of a node's memory.
	Gres           []GresNeed
	GPUs           GresNeed // In total.
	GPUsPerTask    int64    // If set, tasks decide where those go.
	TaskOnEachCPU  bool     // Then each CPU brings a task's GPUs, as far as the node has any.
	GPUsPerSocket  int64
	CPUsPerGPU     int64
	OwnCPUsPerGPU  bool  // That is no default, so a node gives no more GPUs than its CPUs serve (_set_job_bits1).
	TaskCPUsPerGPU int64 // What its tasks come to, where they divide evenly over a total of GPUs. Slurm tries that first.
	FreeCPUs       int64 // That a node must offer, although the job may take fewer.
	OfferCap       int64 // The most CPUs that a node offers; 0 is all that it has.
	Binding        Binding
	ThreadsPerCore int64 // The most that it uses; 0 is all.
	Sockets        int64 // Of each node, at least.
	Whole          bool
	Rows           int  // How many of the partition's jobs may have one CPU; 0 where it does not matter which CPUs a job has.
	Shares         bool // It has agreed to share CPUs, or its partition makes it (NODE_CR_AVAILABLE).
	MustShare      bool // The latter.
	Oversubscribes bool // It may be put on CPUs that are in use: it shares, or jobs take turns.
	Contiguous     bool
	Spread         bool
	Switches       int  // The most leaf switches; 0 is any number.
	FirstFit       bool // It takes the first of the lightest nodes that has room.
	LeastLoaded    bool
	Allowed        nodeset.Set // Complete narrows this to the nodes that can hold a share of the job.
	AllowedCount   int         // Complete sets it.
	Required       nodeset.Set // Nil for none.
	Features       *Features   // Nil for none.
	wholeNodeCount int         // Where the job takes that many whole nodes and all are alike, else 0.
	// No node offers more than largestOffer CPUs, so every choice that meets the request has at least
	// leastNodes nodes, each of which offers at least leastOffer.
	largestOffer, leastOffer int64
	leastNodes               int
	openings                 []*openings // By view.
	closedAt                 rank        // A future in which it lately did not fit: a guess, which is checked before use.

	// alone is the request as backfill first tests it, if that differs.
	alone   *Request
	isAlone bool

	// Reservations of cores and GRES that bear on the job.
	meetsReserved bool
	within        *Reserved
	beside        []*Reserved
}

// kind is the nodes that no request can tell apart.
type kind struct {
	nodes     nodeset.Set
	example   int
	weight    int64
	unit      int64 // CPUs are given out in multiples of this.
	threads   int64
	sockets   int64
	bindsGPUs bool // Its GPUs are bound to sockets.
	features  cluster.Words
}

func (l *layout) kindOfNode(node int) *kind { return &l.kinds[l.kindOf[node]] }

// threadsUsed returns the threads of a core that count as CPUs for a request.
func (k *kind) threadsUsed(r *Request) int64 {
	if r.ThreadsPerCore > 0 {
		return min(k.threads, r.ThreadsPerCore)
	}
	return k.threads
}

// cpusFor returns how many of a node's CPUs a request can use (job_mgr_determine_cpus_per_core).
func (k *kind) cpusFor(r *Request, cpus int64) int64 {
	if r.ThreadsPerCore == 0 {
		return cpus
	}
	return cpus / k.threads * k.threadsUsed(r)
}

func (l *layout) sortKinds() {
	byTraits, bySpec := map[string]int32{}, map[*cluster.Node]int32{}
	for i, node := range l.Hardware.Nodes {
		index, known := bySpec[node.Node]
		if !known {
			k := kind{example: i, weight: node.Weight.Or(1), unit: node.Threads(), threads: node.Threads(), features: node.Features}
			if sockets := node.Sockets.Or(1); l.WholeSockets && sockets > 0 && int64(node.Usable.CPUs)%(sockets*k.threads) == 0 {
				k.unit = int64(node.Usable.CPUs) / sockets
			}
			k.sockets = node.Sockets.Or(math.MaxInt64) // A node that does not say has enough.
			for i, column := range l.Hardware.Gres {
				k.bindsGPUs = k.bindsGPUs || column.IsCPUs() && node.Usable.Gres[i] > 0
				l.sharesGPUs = l.sharesGPUs || column.Device != engine.NoDevice
			}
			l.bindsGPUs = l.bindsGPUs || k.bindsGPUs
			traits := fmt.Sprint(node.Usable.CPUs, node.Usable.Memory, node.Usable.Gres, k.weight, k.unit, k.threads, k.sockets, k.features)
			if index, known = byTraits[traits]; !known {
				k.nodes, index = l.NewSet(), int32(len(l.kinds))
				byTraits[traits] = index
				l.kinds = append(l.kinds, k)
			}
			bySpec[node.Node] = index
		}
		l.kinds[index].nodes.Put(i, true)
		l.kindOf = append(l.kindOf, index)
	}
}

func (l *layout) groupByWeight() {
	groups := map[int64]nodeset.Set{}
	for _, k := range l.kinds {
		if groups[k.weight] == nil {
			groups[k.weight] = l.NewSet()
		}
		groups[k.weight].Or(k.nodes)
	}
	for _, weight := range slices.Sorted(maps.Keys(groups)) {
		l.byWeight = append(l.byWeight, groups[weight])
	}
}

// Complete readies a request for use, and returns what it would be given on the empty machine, if that can hold it.
// It changes no set in place, so requests may share theirs.
func (m *Machine) Complete(r *Request) (Selection, bool) {
	given := r.Allowed
	if r.Features != nil {
		r.Allowed = slices.Clone(r.Allowed)
		r.Allowed.SetAnd(r.Allowed, r.Features.nodes)
	}
	var first offer
	alike := true
	for _, k := range m.kinds {
		if !r.Allowed.Meets(k.nodes) {
			continue
		}
		o := m.offerOf(k.example, r, allEnded)
		o.node = 0
		r.largestOffer = max(r.largestOffer, o.cpus)
		switch {
		case o.cpus == 0:
			r.Allowed = slices.Clone(r.Allowed)
			r.Allowed.AndNot(k.nodes)
		case first.cpus == 0:
			first = o
		case o != first:
			alike = false
		}
	}
	if r.Allowed.Covers(given) {
		r.Allowed = given
	} else {
		r.Allowed = m.intern(r.Allowed)
	}
	r.AllowedCount = r.Allowed.Count()
	r.boundOffers()
	if alike && first.cpus > 0 && (m.Pool || m.takesWholeByBestFit(r)) {
		r.wholeNodeCount = max(r.MinNodes, int(ceil.Div(r.CPUs, first.cpus)))
	}
	if r.wholeNodeCount > r.MaxNodes || !m.FitsEmpty(r, r.Allowed) {
		return Selection{}, false
	}
	m.addAlone(r)
	return m.selection(r, allEnded), true
}

// addAlone prepares backfill's first test of a job without features, which is for a start at once as a job that will
// not share (_try_sched). A node then offers it all its free CPUs, whatever its tasks for each node.
func (m *Machine) addAlone(r *Request) {
	mayNotShare := r.Shares && !r.MustShare
	getsMore := r.TasksPerNode > 0 && !r.Whole && !r.HasGres() && !m.RawOffers
	if r.Features != nil || !mayNotShare && !getsMore {
		return
	}
	alone := *r
	alone.Shares, alone.isAlone, alone.openings = r.MustShare, true, nil
	alone.Oversubscribes = r.Oversubscribes && (r.MustShare || m.Gang)
	for _, k := range m.kinds {
		if r.Allowed.Meets(k.nodes) {
			alone.largestOffer = max(alone.largestOffer, m.offerOf(k.example, &alone, allEnded).cpus)
		}
	}
	alone.boundOffers()
	r.alone = &alone
}

func (r *Request) boundOffers() {
	r.leastNodes, r.leastOffer = r.MinNodes, max(r.NodeCPUs, 1)
	if r.largestOffer == 0 || r.Features != nil && !r.Features.isSimple() { // Counts of features may add nodes.
		return
	}
	r.leastNodes = max(r.MinNodes, int(min(ceil.Div(r.CPUs, r.largestOffer), math.MaxInt32)))
	r.leastOffer = max(r.leastOffer, r.CPUs-int64(r.MaxNodes-1)*r.largestOffer)
}

// hasNoOwnMethod reports whether no option or setting overrules the topology's way to choose nodes.
func (m *Machine) hasNoOwnMethod(r *Request) bool {
	return !r.Contiguous && !r.LeastLoaded && !r.Spread && !m.BusyNodesFirst && (!m.PackSerialAtEnd || r.CPUs > 1)
}

// picksByBestFit reports whether a request's nodes are chosen by best fit, or else on a torus.
func (m *Machine) picksByBestFit(r *Request) bool { return m.Tree == nil && m.hasNoOwnMethod(r) }

// takesWholeByBestFit reports whether the request is for whole nodes, chosen by best fit or as a brick alone.
func (m *Machine) takesWholeByBestFit(r *Request) bool {
	return r.Whole && !r.Oversubscribes && r.WantNodes == r.MinNodes && r.GPUs.Count == 0 && r.Required == nil && r.PartitionCPUs == 0 &&
		(r.Features == nil || r.Features.isSimple()) && (m.picksByBestFit(r) || r.FirstFit)
}

// intern returns one copy of equal sets, so that what is learnt of one request's nodes serves for another's.
func (l *layout) intern(nodes nodeset.Set) nodeset.Set {
	const maxSets = 256
	if i := slices.IndexFunc(l.allowed, func(known nodeset.Set) bool { return slices.Equal(known, nodes) }); i >= 0 {
		return l.allowed[i]
	}
	if len(l.allowed) < maxSets {
		l.allowed = append(l.allowed, nodes)
	}
	return nodes
}

// HasGres reports whether the job asks for any GRES.
func (r *Request) HasGres() bool { return len(r.Gres) > 0 || r.GPUs.Count > 0 }

// WholeNodes returns how many nodes the job takes if it takes whole ones that are all alike, and else 0.
func (r *Request) WholeNodes() int { return r.wholeNodeCount }

// LeastNodes returns the fewest nodes that the job can be given.
func (r *Request) LeastNodes() int { return max(r.leastNodes, r.wholeNodeCount) }

// MostNodes returns the most nodes that the job can be given.
func (r *Request) MostNodes() int {
	switch {
	case r.wholeNodeCount > 0:
		return r.wholeNodeCount
	case r.Features != nil && !r.Features.isSimple():
		return r.AllowedCount
	}
	return min(r.MaxNodes, r.AllowedCount)
}

// takesAnyOffers reports whether the least that a node can offer is enough of each.
func (r *Request) takesAnyOffers() bool {
	return r.GPUs.Count == 0 && r.CPUs <= int64(r.leastNodes)*r.leastOffer
}
