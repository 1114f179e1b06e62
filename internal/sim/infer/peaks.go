package infer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/group"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// peaks sizes each node by the most that recorded runs used of it at once.
//
// Accounting gives a job's CPUs in total, so its share of each node is known only where it
// has one node or asked for so many tasks on each. The others count on each node with the
// least that they can have had, and their total is a shortfall that their nodes make up together.
type peaks struct {
	timeline   timeline[*run]
	shortfalls []shortfall
	kept       int // Nodes in the shortfalls.
}

// run is a job on its nodes.
type run struct {
	nodes []*node
	each  amounts // What it surely had on each.
	total amounts // Where it had more than that: what it had on all.
}

// shortfall is an amount that some nodes must have between them.
type shortfall struct {
	nodes    []*node
	resource resource
	need     int64
}

func (s *site) runOf(job *trace.Job, f footprint, outcome *trace.Outcome, nodes []*node) (*run, error) {
	count := int64(len(nodes))
	cpus := outcome.Alloc.CPUs.Or(job.RequestedCPUs())
	gpus := job.RequestedGPUs()
	if f.nodeGPUs > 0 {
		f.nodeGPUs = max(gpus/count, 1)
	}
	tasks := max(job.TasksPerNode.Or(1), 1)
	if perTask := job.GPUsPerTask.Or(0); perTask > 0 { // Its tasks are where its GPUs are taken to be.
		tasks = max(tasks, f.nodeGPUs/perTask)
	}
	each := max(f.cpusPerTask*tasks, job.MinCPUs.Or(0), job.CPUsPerGPU.Or(0)*(gpus/count))
	each = min(each, max(cpus/count, 1))
	if count == 1 {
		each = cpus
	}
	r := &run{nodes: nodes}
	var err error
	if r.each, err = s.need(&f, each); err != nil {
		return nil, err
	}
	// The allocation can show more than the request: all the memory under --mem=0, every GPU of an exclusive job, and their type.
	total, err := s.need(&footprint{gres: outcome.Alloc.Gres, nodeMemory: outcome.Alloc.Memory.Or(0)}, cpus)
	total.raise(amounts{memory: max(f.memoryFor(cpus), f.nodeMemory*count)})
	if count == 1 {
		r.each.raise(total)
		return r, err
	}
	for kind, amount := range total {
		if amount > r.each.of(resource(kind))*count {
			r.total.add(resource(kind), amount)
		}
	}
	return r, err
}

func (p *peaks) add(job *trace.Job, outcome *trace.Outcome, r *run) {
	p.timeline.play(job.Submit, p.apply)
	if from, to := held(outcome); from < to {
		p.timeline.add(from, to, r)
		return
	}
	for _, n := range r.nodes {
		n.size.raise(r.each)
	}
	for kind, total := range r.total {
		p.require(shortfall{r.nodes, resource(kind), total})
	}
}

func (p *peaks) apply(_ int64, r *run, starts bool) {
	sign := int64(-1)
	if starts {
		sign = 1
		for kind, need := range r.total {
			for _, n := range r.nodes {
				need += n.inUse.of(resource(kind))
			}
			p.require(shortfall{r.nodes, resource(kind), need})
		}
	}
	for _, n := range r.nodes {
		for kind, amount := range r.each {
			n.inUse.add(resource(kind), sign*amount)
		}
		if starts {
			n.size.raise(n.inUse)
		}
	}
}

// require notes a shortfall. It waits as long as memory allows, since exact evidence may yet make it up.
func (p *peaks) require(s shortfall) {
	const maxKept = 1 << 21
	if s.lacking() <= 0 {
		return
	}
	p.shortfalls = append(p.shortfalls, s)
	p.kept += len(s.nodes)
	if p.kept > maxKept {
		p.makeUp()
	}
}

func (s *shortfall) lacking() int64 {
	lacking := s.need
	for _, n := range s.nodes {
		lacking -= n.size.of(s.resource)
	}
	return lacking
}

// makeUp raises nodes until every shortfall is covered. Those with the most per node go first, because they reveal the
// large nodes, which may then cover the others.
func (p *peaks) makeUp() {
	density := func(s shortfall) float64 { return float64(s.need) / float64(len(s.nodes)) }
	slices.SortStableFunc(p.shortfalls, func(a, b shortfall) int { return cmp.Compare(density(b), density(a)) })
	for _, s := range p.shortfalls {
		s.makeUp()
	}
	p.shortfalls, p.kept = nil, 0
}

// makeUp raises the smallest nodes to the lowest level at which all have enough.
func (s *shortfall) makeUp() {
	if len(s.nodes) == 0 || s.lacking() <= 0 {
		return
	}
	sizes := make([]int64, len(s.nodes))
	for i, n := range s.nodes {
		sizes[i] = n.size.of(s.resource)
	}
	level := levelFor(sizes, s.need)
	for _, n := range s.nodes {
		n.size.add(s.resource, max(level-n.size.of(s.resource), 0))
	}
}

// levelFor returns the level to which the smallest sizes must rise for all to add up to a need.
func levelFor(sizes []int64, need int64) int64 {
	slices.Sort(sizes)
	raised := int64(len(sizes))
	for raised > 1 && sizes[raised-1] > ceil.Div(need, raised) {
		need -= sizes[raised-1]
		raised--
	}
	return ceil.Div(need, raised)
}

// fitTasks makes room for a job's tasks on the nodes that it ran on. Its totals do not ensure that:
// one node may have the CPUs and another the memory, and a task cannot be split.
func (f *footprint) fitTasks(nodes []*node, threads int64) {
	room := make([]int64, len(nodes))
	lacking := f.tasks
	for i, n := range nodes {
		cpus := ceil.To(n.size[cpu], threads)
		if f.cpuMemory > 0 {
			cpus = min(cpus, n.size.of(memory)/f.cpuMemory/threads*threads)
		}
		room[i] = cpus / f.cpusPerTask
		lacking -= room[i]
	}
	tasks := int64(1)
	if lacking > 0 {
		tasks = levelFor(room, f.tasks)
	}
	cpus := ceil.To(tasks*f.cpusPerTask, threads)
	for _, n := range nodes {
		n.size.raise(amounts{cpus, f.memoryFor(cpus)})
	}
}

func (p *peaks) finish() {
	p.timeline.play(sim.Never, p.apply)
	p.makeUp()
}

// levelMemory gives nodes that differ only in their peak of memory the largest peak that is under twice their own.
// Jobs seldom fill a node's memory, and its sizes come in doublings.
func levelMemory(nodes []*node) {
	alike := func(n *node) string {
		return fmt.Sprint(n.size[cpu], trimmed(n.size[min(int(firstGres), len(n.size)):]), n.features, n.partitions)
	}
	for _, group := range group.By(nodes, alike) {
		slices.SortFunc(group, func(a, b *node) int { return cmp.Compare(b.size.of(memory), a.size.of(memory)) })
		level := group[0].size.of(memory)
		for _, n := range group {
			if own := n.size.of(memory); !n.unmetered && 2*own <= level {
				level = own
			}
			n.size.raise(amounts{memory: level})
		}
	}
}
