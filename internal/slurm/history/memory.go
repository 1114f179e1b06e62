package history

import (
	"cmp"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ask gives the job one of its three ways to ask for memory, and takes the others away.
func (s *shape) ask(field *opt.Int, mib opt.Int) {
	s.job.MemPerCPU, s.job.MemPerNode, s.job.MemPerGPU = opt.Int{}, opt.Int{}, opt.Int{}
	*field = mib
}

// setMemory takes the recorded request, which is the site's default for a job that made none.
func (s *shape) setMemory() {
	job, row := s.job, s.row
	total, nodes := row.Requested.Memory.Or(0), s.askedNodes()
	stated := cmp.Or(job.MemPerCPU, job.MemPerNode).IsSet()
	defaults := s.Site.defaults(row.Partition)
	// The controller shows DefMemPerGPU as if the job had asked for it, also beside its own request.
	showsDefault := row.Current && job.MemPerGPU.IsSet() && job.MemPerGPU == defaults.DefMemPerGPU
	switch {
	case row.Current && row.MemPerNode.Or(0) > 0 && row.MemPerNode != defaults.DefMemPerNode:
		s.ask(&job.MemPerNode, row.MemPerNode)
	case showsDefault && row.MemPerCPU.Or(0) == 0 && s.takeHiddenMemory(defaults):
		return
	case showsDefault && (row.MemPerCPU.Or(0) == 0 || row.MemPerCPU == defaults.DefMemPerCPU):
		s.ask(&job.MemPerGPU, opt.Int{})
		return
	case job.MemPerGPU.IsSet() && !showsDefault: // The other columns then show a default that does not apply.
		s.ask(&job.MemPerGPU, job.MemPerGPU)
		return
	case row.MemPerCPU.Or(0) > 0:
		s.ask(&job.MemPerCPU, row.MemPerCPU)
	case row.MemPerNode.Or(0) > 0:
		s.ask(&job.MemPerNode, row.MemPerNode)
	case job.MemPerNode == opt.Of(0), total > 0 && total == job.MemPerNode.Or(0)*nodes:
	case total > 0 && job.MemPerCPU.IsSet() && total%max(job.MemPerCPU.Or(0), 1) == 0:
	case row.MemPerNode.IsSet(), total > 0 && !stated && s.sameMemory(total) && s.sameMemory(s.Site.nodes(row.Nodelist).memory):
		if !stated {
			s.explainZero(total)
		}
	case total > 0 && !stated && total == defaults.DefMemPerGPU.Or(0)*s.gpusOn(nodes): // As newer versions record that default.
	case total > 0:
		s.divideMemory(total, nodes)
	}
	if !stated && s.mayHaveDefaultPerGPU() {
		s.ask(&job.MemPerGPU, opt.Int{})
	}
}

// takeHiddenMemory finds the job's own request where newer versions show DefMemPerGPU in its place, and reports whether it has one.
func (s *shape) takeHiddenMemory(defaults cluster.JobDefaults) bool {
	total, nodes := s.row.Requested.Memory.Or(0), s.askedNodes()
	var line trace.Job
	_, _ = sbatch.ApplySubmitLine(&line, s.row.SubmitLine, time.UTC) // What it can read is enough.
	switch {
	case line.MemPerNode.IsSet():
		s.ask(&s.job.MemPerNode, line.MemPerNode)
	case line.MemPerCPU.IsSet():
		s.ask(&s.job.MemPerCPU, line.MemPerCPU)
	case total == 0, s.Site.isBefore("23.02"), total == defaults.DefMemPerNode.Or(0)*nodes, total%defaults.DefMemPerGPU.Or(1) == 0:
		return false
	default:
		s.divideMemory(total, nodes)
	}
	return true
}

// explainZero reads a request of no amount. Slurm records that for all of a node's memory,
// for memory by GPU, and where it does not count memory.
func (s *shape) explainZero(total int64) {
	defaults, gpus := s.Site.defaults(s.row.Partition), s.wantedGPUs()
	switch {
	case max(total, s.memory) == 0 || !s.Site.countsMemory():
	case gpus > 0 && s.memory > 0 && !s.sameMemory(s.Site.nodes(s.row.Nodelist).memory): // What it held settles it.
	case gpus > 0 && s.memory == 0 && total%gpus == 0 && !s.row.Current && !defaults.DefMemPerGPU.IsSet():
		s.job.MemPerGPU = opt.Of(total / gpus)
	case gpus > 0 && s.memory == 0 && defaults.DefMemPerGPU.IsSet():
	case s.Site == nil || cmp.Or(defaults.DefMemPerCPU, defaults.DefMemPerNode).Or(0) > 0:
		s.job.MemPerNode = opt.Of(0) // Only asking for all of it escapes a default.
	}
}

// divideMemory takes a total to be per CPU where it grew with the CPUs, or must hold however the tasks are spread.
func (s *shape) divideMemory(total, nodes int64) {
	job := s.job
	cpus := job.RequestedCPUs()
	usual := s.Site.defaults(s.row.Partition).DefMemPerCPU
	perCPU := nodes > 1 || !job.Nodes.IsSet() && job.Tasks.IsSet()
	switch {
	case total == usual.Or(0)*cpus, total == usual.Or(0)*s.row.Requested.CPUs.Or(0):
		s.ask(&job.MemPerCPU, usual)
		return
	case s.memory == 0:
	case s.cpus > cpus && s.memory == total/cpus*s.cpus:
		perCPU = true
	case s.nodes > nodes:
		perCPU = s.memory == total
	case s.cpus > cpus && s.memory == total:
		perCPU = false
	}
	if perCPU && total%cpus == 0 {
		s.ask(&job.MemPerCPU, opt.Of(total/cpus))
	} else {
		s.ask(&job.MemPerNode, opt.Of(max(total/nodes, 1)))
	}
}

// mayHaveDefaultPerGPU reports whether the job's memory is DefMemPerGPU's. Its record then shows the other defaults.
func (s *shape) mayHaveDefaultPerGPU() bool {
	defaults := s.Site.defaults(s.row.Partition)
	if !defaults.DefMemPerGPU.IsSet() || s.wantedGPUs() == 0 {
		return false
	}
	showsDefaults := s.job.MemPerCPU == defaults.DefMemPerCPU && s.job.MemPerNode == defaults.DefMemPerNode
	return showsDefaults && (s.memory == 0 || s.sameMemory(defaults.DefMemPerGPU.Or(0)*cmp.Or(s.gpus, s.wantedGPUs())))
}

// sameMemory reports whether the job held so much, allowing for the two decimals to which sacct rounds.
func (s *shape) sameMemory(mib int64) bool {
	return s.memory > 0 && max(mib-s.memory, s.memory-mib) <= s.memory/200+s.nodes
}

// usedCPUs returns those of the job's CPUs that its memory per CPU is multiplied by.
func (s *shape) usedCPUs() int64 {
	cpus := cmp.Or(s.cpus, s.job.RequestedCPUs())
	if used, limited := s.job.ThreadsPerCore.Get(); limited {
		if threads := s.Site.nodes(s.row.Nodelist).threads; used < threads {
			return max(cpus/threads*used, 1)
		}
	}
	return cpus
}

// wantedMemory returns what the request comes to on the job's nodes, or 0 for all that they have.
func (s *shape) wantedMemory() int64 {
	job, gpus := s.job, cmp.Or(s.gpus, s.wantedGPUs())
	perCPU, perNode, perGPU := job.MemPerCPU, job.MemPerNode, job.MemPerGPU
	if !cmp.Or(perCPU, perNode, perGPU).IsSet() {
		defaults := s.Site.defaults(s.row.Partition)
		perCPU, perNode, perGPU = defaults.DefMemPerCPU, defaults.DefMemPerNode, defaults.DefMemPerGPU
	}
	switch {
	case perGPU.IsSet() && gpus > 0:
		return perGPU.Or(0) * gpus
	case perCPU.IsSet():
		return perCPU.Or(0) * s.usedCPUs()
	}
	return perNode.Or(0) * max(s.nodes, 1)
}

// reconcileMemory accounts for a job that held other memory than it asked for.
func (s *shape) reconcileMemory() {
	if s.memory == 0 || !s.Site.countsMemory() {
		return
	}
	job, wanted := s.job, s.wantedMemory()
	if s.sameMemory(wanted) {
		return
	}
	on := s.Site.nodes(s.row.Nodelist)
	all := s.sameMemory(on.memory)
	if wanted == 0 && (all || on.memory == 0 && job.MemPerNode.IsSet()) {
		return
	}
	if job.MemPerCPU.IsSet() || job.MemPerNode.IsSet() || job.MemPerGPU.IsSet() {
		s.count("held other memory than its recorded request; it now asks for what it held")
	}
	switch cpus := s.usedCPUs(); {
	case all:
		s.ask(&job.MemPerNode, opt.Of(0))
	case s.gpus > 0 && s.memory%s.gpus == 0:
		s.ask(&job.MemPerGPU, opt.Of(s.memory/s.gpus))
	case s.memory%cpus == 0 && s.nodes > 1:
		s.ask(&job.MemPerCPU, opt.Of(s.memory/cpus))
	default:
		s.ask(&job.MemPerNode, opt.Of(max(s.memory/max(s.nodes, 1), 1)))
	}
}
