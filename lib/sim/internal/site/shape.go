package site

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxCached bounds the caches of shapes and details.
const maxCached = 1 << 14

// resources is the hardware that a job asks for.
type resources struct {
	nodes, maxNodes, tasks, cpusPerTask, tasksPerNode opt.Int
	memPerNode, memPerCPU                             opt.Int
	minCPUs, sockets, threadsPerCore                  opt.Int
	gresOptions
	constraint, required, excluded string
	exclusive, contiguous          bool
	placing
}

func (s *Site) resourcesOf(r *trace.Job) resources {
	w := resources{r.Nodes, r.MaxNodes, r.Tasks, r.CPUsPerTask, r.TasksPerNode, r.MemPerNode, r.MemPerCPU,
		r.MinCPUs, r.SocketsPerNode, r.ThreadsPerCore, gresOptionsOf(r),
		r.Constraint, r.RequiredNodes, r.ExcludedNodes, r.Exclusive, r.Contiguous, placingOf(r)}
	if !s.Hardware.Flat {
		return w
	}
	w.tasks, w.cpusPerTask, w.memPerCPU = (opt.Int{}), (opt.Int{}), (opt.Int{})
	if w != (resources{}) {
		s.remarks.Count(1, "job", "given only their CPUs, because a flat pool has no nodes, memory or GRES")
	}
	return resources{tasks: opt.Of(r.RequestedCPUs()), exclusive: true}
}

// Shape is the resources worked out for one partition. Jobs that ask for the same share one.
type Shape struct {
	nodeselect.Request
	OwnsNodes bool           // It shares them with no other user.
	refusal   string         // Why no such job can ever run there.
	amounts   limits.Amounts // What it holds on the empty machine.
	Least     limits.Amounts // What it holds wherever it runs.
	// sizeNodes and sizeCPUs are its size as the priority sees it.
	sizeNodes, sizeCPUs int64
}

type shapeKey struct {
	resources
	partition *Partition
}

func (s *Site) shapeOf(w resources, p *Partition) (*Shape, error) {
	if known := s.shapes[shapeKey{w, p}]; known != nil {
		return known, nil
	}
	sh := &Shape{amounts: make(limits.Amounts, len(s.Catalog.Names)), Least: make(limits.Amounts, len(s.Catalog.Names))}
	key := shapeKey{w, p}
	s.settleGPUs(&w, p)
	r := &sh.Request
	*r = nodeselect.Request{Partition: p.Name, Allowed: p.Nodes, Contiguous: w.contiguous, PartitionCPUs: p.MaxCPUsPerNode.Or(0),
		Whole:       w.exclusive || s.Linear || strings.EqualFold(p.OverSubscribe, "EXCLUSIVE"),
		LeastLoaded: p.LLN || s.SelectTypeParameters.Has("CR_LLN")}
	known, err := s.setNodes(r, w)
	if err != nil {
		return nil, err
	}
	r.Sockets, r.ThreadsPerCore = w.sockets.Or(0), w.threadsPerCore.Or(0)
	setCounts(r, w, p, s.Hardware.Flat)
	s.setPlacing(r, w, p)
	s.setSharing(sh, w, p)
	if r.MaxNodes == 1 && !s.Linear { // select/linear keeps the nodes that are too small in view, which sways its choice.
		r.NodeCPUs = r.CPUs
	}
	if s.SelectTypeParameters.Has("CR_ONE_TASK_PER_CORE") && r.ThreadsPerCore == 0 {
		s.giveTasksWholeCores(r)
	}
	if s.Since("24.11") && w.tasks.IsSet() { // The job then gets CPUs for its tasks alone (_get_task_count).
		r.FreeCPUs = w.minCPUs.Or(0)
	} else {
		raiseNodeCPUs(r, w.minCPUs.Or(0))
	}
	if err := s.setGres(r, w); err != nil {
		return nil, err
	}
	memoryFits := s.setMemory(r, w, p)
	if tasks := w.tasks.Or(0); r.HasGres() && r.TasksPerNode == 0 && tasks > 0 && (r.MaxNodes == 1 || tasks == w.nodes.Or(0)) {
		// A node offers such a job no more than it needs there, so the first node wins, not the tightest.
		r.TasksPerNode = r.NodeCPUs / r.CPUsPerTask
	} else if r.HasGres() && tasks > 0 && r.CPUsPerGPU == 0 && !r.Whole && s.Since("25.11") { // Nor more than for all its tasks.
		r.OfferCap = r.CPUs
	}
	switch {
	case !memoryFits:
		sh.refusal = engine.TooMuchMemory
	case !known || !s.complete(sh, p):
		sh.refusal = engine.BadConstraints
	}
	if len(s.shapes) >= maxCached {
		clear(s.shapes)
	}
	s.shapes[key] = sh
	return sh, nil
}

// complete sizes a shape by what it would be given on the empty machine, and reports whether that can hold it.
func (s *Site) complete(sh *Shape, p *Partition) bool {
	selection, fits := s.Machine.Complete(&sh.Request)
	if !fits {
		return false
	}
	placed := selection.Placement
	sh.amounts = s.Catalog.Of(&placed)
	sh.amounts[limits.Billing] = int64(p.BillingWeights.Bill(sh.amounts))
	sh.Least[limits.CPU], sh.Least[limits.Node] = sh.CPUs, int64(sh.MinNodes)
	sh.sizeNodes, sh.sizeCPUs = int64(sh.MinNodes), sh.CPUs
	if sh.Whole {
		sh.sizeCPUs = placed.CPUs
	}
	if s.Hardware.Flat {
		sh.sizeNodes = sh.CPUs
	}
	return true
}

// setNodes applies the constraint and the lists of nodes, and reports whether the required ones exist.
func (s *Site) setNodes(r *nodeselect.Request, w resources) (known bool, err error) {
	count := len(s.Hardware.Nodes)
	if w.constraint != "" {
		if r.Features, err = s.Machine.ParseFeatures(w.constraint); err != nil {
			return false, fmt.Errorf("constraint: %w", err)
		}
	}
	excluded, _, err := s.Hardware.Find(w.excluded)
	if err != nil {
		return false, fmt.Errorf("excluded_nodes: %w", err)
	}
	if excluded != nil {
		r.Allowed = slices.Clone(r.Allowed)
		r.Allowed.AndNot(nodeset.Of(count, excluded))
	}
	required, unknown, err := s.Hardware.Find(w.required)
	if err != nil {
		return false, fmt.Errorf("required_nodes: %w", err)
	}
	if required != nil {
		r.Required = nodeset.Of(count, required)
	}
	return unknown == nil, nil
}

// setCounts works out nodes, tasks and CPUs as sbatch does.
func setCounts(r *nodeselect.Request, w resources, p *Partition, flat bool) {
	tasks, perNode := w.tasks.Or(0), w.tasksPerNode.Or(0)
	minNodes, maxNodes := w.nodes.Or(0), max(w.nodes.Or(0), w.maxNodes.Or(0))
	if required := int64(r.Required.Count()); maxNodes > 0 && maxNodes < required {
		// From Slurm 23.02, a list longer than the job is a choice.
		choice := r.Required
		choice.SetAnd(choice, r.Allowed)
		r.Allowed, r.Required = choice, nil
	} else {
		minNodes = max(minNodes, required)
	}
	if tasks > 0 && perNode > 0 {
		minNodes = max(minNodes, ceil.Div(tasks, perNode))
	}
	if tasks > 0 {
		minNodes, maxNodes = min(minNodes, tasks), min(cmp.Or(maxNodes, tasks), tasks)
	}
	minNodes = max(minNodes, 1)
	maxNodes = max(maxNodes, minNodes)
	if !flat {
		maxNodes = max(minNodes, min(maxNodes, p.MaxNodes.Or(maxNodes)))
	}
	if tasks == 0 && w.gpus.Or(0) > 0 && !w.nodes.IsSet() {
		maxNodes = w.gpus.Or(0)
	}
	want := minNodes
	if w.maxNodes.IsSet() {
		want = maxNodes
	}
	r.MinNodes = int(min(minNodes, math.MaxInt32))
	r.WantNodes = int(min(want, math.MaxInt32))
	r.MaxNodes = int(min(maxNodes, math.MaxInt32))
	r.CountsTasks = tasks > 0
	r.CPUsPerTask, r.TasksPerNode = max(w.cpusPerTask.Or(1), 1), perNode
	r.Tasks = min(cmp.Or(tasks, minNodes*max(perNode, 1)), math.MaxUint32)
	r.CPUs, r.NodeCPUs = r.Tasks*r.CPUsPerTask, min(max(perNode, 1), r.Tasks)*r.CPUsPerTask
}

// giveTasksWholeCores rounds each task up to the threads of a core, as the first of its nodes has them.
func (s *Site) giveTasksWholeCores(r *nodeselect.Request) {
	for node := range r.Allowed.All {
		threads := s.Hardware.Nodes[node].Threads()
		perTask := ceil.To(r.CPUsPerTask, threads)
		r.CPUs = r.Tasks * perTask
		r.NodeCPUs = r.NodeCPUs / r.CPUsPerTask * perTask
		r.CPUsPerTask = perTask
		return
	}
}

func raiseNodeCPUs(r *nodeselect.Request, cpus int64) {
	if cpus > r.NodeCPUs {
		r.NodeCPUs = ceil.To(cpus, r.CPUsPerTask)
		r.TasksPerNode = 0
		r.CPUs = max(r.CPUs, min(r.NodeCPUs, math.MaxInt32)*int64(r.MinNodes))
	}
}
