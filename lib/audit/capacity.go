package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/cpulist"
)

// claim is an amount that a run takes from a resource.
type claim struct {
	*resource
	amount int64
}

func (r *run) claim(from *resource, amount int64) {
	if from != nil && amount > 0 {
		r.claims = append(r.claims, claim{from, amount})
	}
}

// cpus returns the least that a run held in all.
func (r *run) cpus() int64 { return r.Alloc.CPUs.Or(r.job.RequestedCPUs()) }

// borrows reports whether a run lived on what other jobs left idle, holding nothing itself.
func (r *run) borrows() bool {
	sharing := r.job.Sharing
	return sharing != nil && (sharing.IsExtra || r.Start != r.job.Start.Or(-1))
}

// listClaims lists the least that a run can have held.
func (a *auditor) listClaims(r *run) error {
	if r.borrows() {
		r.yields = true
		return nil
	}
	if r.keepsCPUs() {
		r.claim(a.cpus, r.cpus())
	}
	for _, name := range namesIn(r.job.licenses) {
		r.claim(a.licenses[name], r.job.licenses[name])
		if a.licenses[name] == nil {
			a.skip("licenses that the machine does not list")
		}
	}
	if len(r.nodes) == 0 {
		return nil
	}
	cpus, err := r.cpusPerNode()
	if err != nil {
		return err
	}
	gres, err := r.gresPerNode()
	names := namesIn(gres)
	for i, n := range r.nodes {
		if r.keepsCPUs() {
			r.claim(&n.cpus, cpus[i])
		} else if !r.yields {
			r.claim(n.sharedBy(r), cpus[i])
		}
		r.claim(n.memory, r.memoryOn(n, cpus[i]))
		for _, name := range names {
			r.claim(resourceOf(n.gres, name, n.name+"'s "), gres[name])
		}
	}
	return err
}

// keepsCPUs reports whether a run has its CPUs to itself all the time.
func (r *run) keepsCPUs() bool { return !r.yields && r.depth == 0 }

func (n *node) sharedBy(r *run) *resource {
	name := r.partition.Name
	if n.shared == nil {
		n.shared = map[string]*resource{}
	}
	shared := resourceOf(n.shared, name, n.name+"'s shares of CPUs in partition ")
	shared.has = n.cpus.has * r.depth
	return shared
}

// namesIn returns a map's names in order, so that reports do not vary.
func namesIn(counts map[string]int64) []string {
	if len(counts) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(counts))
}

func (r *run) cpusPerNode() ([]int64, error) {
	if r.Alloc.CPUsPerNode != "" {
		return parseCPUsPerNode(r.Alloc.CPUsPerNode, len(r.nodes))
	}
	total, count, whole := r.cpus(), int64(len(r.nodes)), int64(0)
	for _, n := range r.nodes {
		whole += n.cpus.has
	}
	least := min(max(r.job.CPUsPerTask.Or(1), 1), total/count)
	switch perNode := r.job.TasksPerNode.Or(0); {
	case r.job.modelled && r.Alloc.CPUs.IsSet() && !r.exclusive: // A simulation says so where nodes differ.
		least = total / count
	case perNode*count == r.job.TaskCount() && !r.resized:
		least = min(least*perNode, total/count)
	}
	cpus := make([]int64, count)
	for i, n := range r.nodes {
		cpus[i] = max(least, total-(whole-n.cpus.has)) // What the other nodes cannot hold.
	}
	return cpus, nil
}

// parseCPUsPerNode reads a list such as 8(x2),4.
func parseCPUsPerNode(text string, nodes int) ([]int64, error) {
	cpus, err := cpulist.Parse(text, nodes)
	if err != nil {
		return nil, fmt.Errorf("alloc.cpus_per_node: %w", err)
	}
	return cpus, nil
}

func (r *run) memoryOn(n *node, cpus int64) int64 {
	perNode, byNode := r.job.MemPerNode.Get()
	switch {
	case n.memory == nil:
		return 0
	case len(r.nodes) == 1 && r.Alloc.Memory.IsSet():
		return r.Alloc.Memory.Or(0)
	case byNode && perNode == 0:
		return n.memory.has
	case byNode:
		return perNode
	case r.Alloc.Memory.IsSet() && r.job.modelled && r.Alloc.CPUsPerNode == "" &&
		!r.exclusive && r.job.RequestedGPUs() == r.job.gres["gpu"]*max(r.job.Nodes.Or(1), 1):
		return r.Alloc.Memory.Or(0) / int64(len(r.nodes))
	case r.Alloc.Memory.IsSet() && r.Alloc.Memory.Or(0) < r.job.MemPerCPU.Or(0)*r.cpus():
		return 0 // Some of its CPUs came without memory.
	}
	return r.job.MemPerCPU.Or(0) * cpus
}

// gresPerNode goes by the allocation where that was on one node.
func (r *run) gresPerNode() (map[string]int64, error) {
	if len(r.nodes) == 1 && r.Alloc.Gres != "" {
		return countsOf(r.Alloc.Gres)
	}
	if gpus := r.job.RequestedGPUs(); gpus > 0 && len(r.job.gres) == 0 {
		if len(r.nodes) > 1 {
			gpus = min(gpus/int64(len(r.nodes)), 1)
		}
		return map[string]int64{"gpu": gpus}, nil
	}
	return r.job.gres, nil
}

// acquire takes a run's claims, and reports the first thing that it overbooks.
func (a *auditor) acquire(r *run) {
	fault := r.intrusion()
	if fault == "" {
		fault = r.shortage()
	}
	for _, c := range r.claims {
		// The machine's total is the vaguest of faults, so it comes last.
		c.taken += c.amount
		if c.taken > c.has && fault == "" && c.resource != a.cpus {
			fault = c.excess()
		}
	}
	for _, n := range r.nodes {
		fault = cmp.Or(fault, n.sharedGPUs())
	}
	if fault == "" && a.cpus != nil && r.keepsCPUs() && a.cpus.taken > a.cpus.has {
		fault = a.cpus.excess()
	}
	if fault != "" {
		a.report(Overbooked, r.job, r.Start, "%s", fault)
	}
	for _, n := range r.nodes {
		n.runs = append(n.runs, r)
	}
}

func (s *resource) excess() string {
	return fmt.Sprintf("%s: %d in use, of %d", s.name, s.taken, s.has)
}

// sharedGPUs finds more shards or MPS in use than the GPUs hold that are not in use whole.
func (n *node) sharedGPUs() string {
	gpus := n.gres["gpu"]
	if gpus == nil || gpus.has == 0 || gpus.taken == 0 {
		return ""
	}
	for _, name := range []string{"shard", "mps"} {
		parts := n.gres[name]
		if parts != nil && parts.taken > max(gpus.has-gpus.taken, 0)*ceil.Div(parts.has, gpus.has) {
			return fmt.Sprintf("%s: %d in use, beside %d of its %d GPUs", parts.name, parts.taken, gpus.taken, gpus.has)
		}
	}
	return ""
}

// intrusion finds a job that shares a node with this one although either wants it alone.
func (r *run) intrusion() string {
	for _, n := range r.nodes {
		for _, other := range n.runs {
			if (r.exclusive || other.exclusive) && r.keepsCPUs() && other.keepsCPUs() {
				return fmt.Sprintf("shares %s with job %d, although one of them is exclusive", n.name, other.job.ID)
			}
			if (r.ownsNodes || other.ownsNodes) && r.job.User != other.job.User && !r.yields && !other.yields {
				return fmt.Sprintf("shares %s with job %d, although one of them keeps it for its user", n.name, other.job.ID)
			}
		}
	}
	return ""
}

// shortage finds a run whose CPUs fit its nodes in no arrangement.
func (r *run) shortage() string {
	free := int64(0)
	for _, n := range r.nodes {
		free += n.cpus.has - n.cpus.taken
	}
	if len(r.nodes) < 2 || !r.keepsCPUs() || r.cpus() <= free {
		return ""
	}
	return fmt.Sprintf("needs %d CPUs, and %s have %d free", r.cpus(), r.Nodelist, max(free, 0))
}

func (r *run) release() {
	for _, c := range r.claims {
		c.taken -= c.amount
	}
	for _, n := range r.nodes {
		n.runs = slices.DeleteFunc(n.runs, func(other *run) bool { return other == r })
	}
}
