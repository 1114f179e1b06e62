package history

import (
	"cmp"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// shape adjusts a job's request until a replay would give the job what it really held.
type shape struct {
	*Converter
	job *trace.Job
	row *Row
	// What it held. All are 0 for a job that never ran, and where the row does not say.
	cpus, nodes, gpus, memory int64
}

func (c *Converter) setShape(job *trace.Job, row *Row) {
	s := shape{Converter: c, job: job, row: row}
	if held := &row.Allocated; row.Ran() {
		s.cpus, s.nodes, s.memory = held.CPUs.Or(0), held.Nodes.Or(0), held.Memory.Or(0)
		s.gpus = countOf(c.parseGres(held.Gres), gpu)
	}
	// The controller shows the site's default as if the job had asked for it.
	if row.Current && job.CPUsPerGPU == c.Site.defaults(row.Partition).DefCPUPerGPU {
		job.CPUsPerGPU = opt.Int{}
	}
	s.setCounts()
	s.setGres()
	if row.Current && job.Nodes.IsSet() && !job.MaxNodes.IsSet() && c.Site.lacksGPUs(job.Nodes.Or(0), job.GPUs.Or(0)) {
		job.Nodes = opt.Int{} // Slurm would have refused that, so it is an estimate.
	}
	s.setMemory()
	if job.Exclusive && !row.Exclusive && !row.Current && s.heldPartOfNodes() {
		s.count("held only part of its nodes, although its submit line has --exclusive; not marked as exclusive")
		job.Exclusive = false
	}
	if !job.Exclusive && !c.Site.givesWholeNodes(row.Partition) {
		s.reconcileCPUs()
		s.reconcileGPUs()
	}
	s.reconcileMemory()
}

// askedNodes returns the count on which the requested totals rest. Without --nodes it is Slurm's estimate.
func (s *shape) askedNodes() int64 {
	return max(s.row.Requested.Nodes.Or(s.job.Nodes.Or(s.nodes)), 1)
}

// setCounts keeps the options' nodes and tasks if they add up to the recorded request.
func (s *shape) setCounts() {
	job, asked := s.job, &s.row.Requested
	nodes := cmp.Or(asked.Nodes, job.Nodes, s.row.Allocated.Nodes).Or(0)
	if s.nodes > nodes && !job.MaxNodes.IsSet() {
		nodes = 0 // Slurm chose the number of nodes.
	}
	if s.countsAgree(nodes) {
		// GPUs for a whole job may need more nodes than Slurm estimates.
		mayBeTooFew := s.nodes == 0 && job.Gres == "" && job.RequestedGPUs() > 1
		if !job.Nodes.IsSet() && s.row.hasScript() && job.TaskCount() >= nodes && !mayBeTooFew && !s.lineExplains(nodes) {
			job.Nodes = opt.Positive(nodes) // The script may have had --nodes.
		}
		return
	}
	cpus := cmp.Or(asked.CPUs, s.row.Allocated.CPUs).Or(0)
	if s.cpus > 0 {
		cpus = min(cpus, s.cpus)
	}
	if s.nodes > 0 {
		nodes = min(nodes, s.nodes)
	}
	if job.Nodes.Or(0) != nodes {
		job.Nodes, job.MaxNodes = opt.Positive(nodes), opt.Int{}
	}
	switch {
	case cpus > 0:
		setCPUs(job, max(cpus, nodes, s.nodes))
	case nodes == 0:
		s.count("no count of CPUs or nodes, so taken to need one CPU")
	}
}

// lineExplains reports whether a count of nodes is just Slurm's estimate for the counts of the submit line.
func (s *shape) lineExplains(nodes int64) bool {
	if s.row.SubmitLine == "" {
		return false
	}
	if s.job.Tasks.Or(1) == 1 {
		return nodes == 1 && !s.job.Tasks.IsSet()
	}
	each := s.Site.nodes(s.row.Nodelist).cpus / max(s.nodes, 1)
	return nodes == 1 || each > 0 && ceil.Div(s.job.RequestedCPUs(), each) >= nodes
}

// hasScript reports whether the job may have had options that its row does not show.
func (r *Row) hasScript() bool {
	program, _, _ := strings.Cut(r.SubmitLine, " ")
	return !r.Current && (program == "" || strings.HasSuffix(program, "sbatch") && !strings.Contains(r.SubmitLine, " --wrap"))
}

func (s *shape) countsAgree(nodes int64) bool {
	job := s.job
	hasCounts := cmp.Or(job.Nodes, job.Tasks, job.TasksPerNode, job.CPUsPerTask, job.MinCPUs, job.GPUs).IsSet() || job.Gres != "" || s.row.Current
	if !hasCounts || job.Nodes.Or(nodes) != nodes {
		return false
	}
	own := job.RequestedCPUs()
	if s.cpus > 0 && own > s.cpus && s.row.Requested.CPUs != opt.Of(own) {
		return false
	}
	// Some versions record the CPUs that the other options come to.
	switch recorded := s.row.Requested.CPUs.Or(own); {
	case recorded == own, recorded == job.MinCPUs.Or(0)*max(nodes, 1), recorded == job.CPUsPerGPU.Or(0)*job.RequestedGPUs():
		return true
	default:
		return job.GPUs.IsSet() && !job.Tasks.IsSet() && recorded == own*nodes
	}
}

// setCPUs changes the count of tasks, and their size and spread only if these no longer fit.
func setCPUs(job *trace.Job, cpus int64) {
	if each := job.CPUsPerTask.Or(1); cpus%each != 0 || cpus/each < job.Nodes.Or(1) {
		job.CPUsPerTask = opt.Int{}
	}
	if tasks := job.Tasks.Or(0); !job.CPUsPerTask.IsSet() && tasks >= job.Nodes.Or(1) && cpus > tasks && cpus%tasks == 0 {
		job.CPUsPerTask = opt.Of(cpus / tasks)
	}
	tasks := cpus / job.CPUsPerTask.Or(1)
	job.Tasks = opt.Of(tasks)
	if job.Nodes.IsSet() && job.TasksPerNode.Or(0)*job.Nodes.Or(0) < tasks {
		job.TasksPerNode = opt.Int{}
	}
}

// wantedCPUs returns the CPUs that the request comes to on the job's nodes, before any rounding.
func (s *shape) wantedCPUs() int64 {
	job, nodes := s.job, max(s.nodes, 1)
	cpus := job.RequestedCPUs()
	if !job.Tasks.IsSet() {
		cpus = min(nodes*job.TasksPerNode.Or(1), math.MaxInt32) * job.CPUsPerTask.Or(1)
	}
	return max(cpus, job.MinCPUs.Or(0)*nodes, s.cpusPerGPU()*s.wantedGPUs())
}

// cpusPerGPU returns the job's own count or the default that applies, or 0.
func (s *shape) cpusPerGPU() int64 {
	if s.job.CPUsPerGPU.IsSet() || s.job.CPUsPerTask.IsSet() {
		return s.job.CPUsPerGPU.Or(0)
	}
	return s.Site.defaults(s.row.Partition).DefCPUPerGPU.Or(0)
}

// reconcileCPUs accounts for a job that held more CPUs than it asked for.
func (s *shape) reconcileCPUs() {
	if s.gpus > 0 && s.cpus > 0 && s.wantedCPUs() > s.cpus && !s.job.CPUsPerGPU.IsSet() {
		s.job.CPUsPerTask = opt.Of(s.job.CPUsPerTask.Or(1)) // Only --cpus-per-task escapes DefCpuPerGPU.
	}
	if s.cpus <= s.job.RequestedCPUs() {
		return
	}
	job, wanted, on := s.job, s.wantedCPUs(), s.Site.nodes(s.row.Nodelist)
	if used := job.ThreadsPerCore.Or(on.threads); used < on.threads {
		wanted = ceil.Div(wanted, used) * on.threads
	}
	wholeCores := on.threads > 1 && !job.ThreadsPerCore.IsSet() && s.cpus == wanted*on.threads
	switch {
	case s.cpus-wanted <= max(s.nodes, 1)*max(on.unit-1, 0): // Rounding explains the rest.
	case job.GPUs.IsSet() && s.nodes > 1 && s.cpus <= s.cpusPerGPU()*on.gpus: // Newer versions count all GPUs of its nodes.
	case wholeCores && s.memoryIsFor(wanted):
		s.useOneThread()
	case s.heldWholeNodes(on, wanted):
		s.makeExclusive()
	case wholeCores && !s.memoryIsFor(s.cpus):
		s.useOneThread()
	case s.gpus > 0 && s.cpus%s.gpus == 0 && !job.CPUsPerTask.IsSet() && !job.ThreadsPerCore.IsSet():
		s.count("held more CPUs than its recorded request; taken to have asked for them by GPU")
		job.CPUsPerGPU = opt.Of(s.cpus / s.gpus)
	default:
		s.count("held more CPUs than its recorded request; the request is raised to match")
		s.askForHeldCPUs()
	}
}

// memoryIsFor reports whether the job held what its memory per CPU comes to for so many CPUs.
func (s *shape) memoryIsFor(cpus int64) bool {
	return s.job.MemPerCPU.IsSet() && s.sameMemory(s.job.MemPerCPU.Or(0)*cpus)
}

func (s *shape) useOneThread() {
	s.count("held a whole core for each CPU that it asked for; taken to use one thread of each")
	s.job.ThreadsPerCore = opt.Of(1)
}

// heldWholeNodes goes by the nodes' size or, where that is not known, by a surplus that nothing else explains.
func (s *shape) heldWholeNodes(on nodeSet, wanted int64) bool {
	if on.cpus > 0 {
		return s.cpus == on.cpus && (s.gpus == 0 || s.gpus >= on.gpus)
	}
	const usualThreads = 2
	byGPU := s.gpus > 0 && s.gpus == s.wantedGPUs()
	return s.cpus > usualThreads*wanted && !byGPU && s.cpus >= s.widest[s.row.Nodelist]
}

// heldPartOfNodes reports whether the job held fewer CPUs than whole nodes would give, even at one thread of each core.
func (s *shape) heldPartOfNodes() bool {
	on := s.Site.nodes(s.row.Nodelist)
	return s.cpus > 0 && s.cpus*max(on.threads, 2) < on.cpus
}

func (s *shape) makeExclusive() {
	s.count("held whole nodes without a record of asking; marked as exclusive")
	s.job.Exclusive = true
	if s.nodes > 0 {
		s.job.Nodes, s.job.MaxNodes = opt.Of(s.nodes), opt.Int{}
	}
}

func (s *shape) askForHeldCPUs() {
	job := s.job
	tasks := job.TaskCount()
	job.ThreadsPerCore, job.CPUsPerGPU, job.CPUsPerTask = opt.Int{}, opt.Int{}, opt.Int{}
	job.Nodes, job.MaxNodes, job.Tasks = opt.Positive(s.nodes), opt.Int{}, opt.Int{}
	if tasks%max(s.nodes, 1) == 0 {
		job.Tasks = opt.Of(tasks)
	}
	setCPUs(job, s.cpus)
}
