package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// checkAmounts checks that a simulated run has all that the job asked for.
func (a *auditor) checkAmounts(r *run) {
	j := r.job
	oversubscribed := j.Sharing != nil || a.header.Simulation != nil && slices.Contains(a.header.Simulation.Options, "oversubscribe")
	isExtra := oversubscribed && r.Alloc.CPUs == opt.Of(0)
	if !j.modelled || isExtra {
		return
	}
	gpus, nodes := j.RequestedGPUs(), max(j.Nodes.Or(1), 1)
	wanted := j.RequestedCPUs()
	if !a.flat {
		wanted = max(wanted, j.CPUsPerGPU.Or(0)*gpus)
	}
	if !a.flat && !j.Tasks.IsSet() { // Recent versions give a job with a count of tasks no more than those need.
		wanted = max(wanted, j.MinCPUs.Or(0)*nodes)
	}
	// 22.05 adds up the free CPUs of nodes without regard to tasks, so one task on each may get less (dist_tasks_compute_c_b).
	short := int64(0)
	if held := r.Alloc.Nodes.Or(1); held > 1 && !a.settings.Since("23.02") {
		short = min(held, j.TaskCount()) * (max(j.CPUsPerTask.Or(1), 1) - 1)
	}
	if cpus := r.Alloc.CPUs.Or(wanted); cpus < wanted-short {
		a.report(Placement, j, r.Start, "gets %d of its %d CPUs", cpus, wanted)
	}
	if a.flat || !r.Alloc.CPUs.IsSet() || len(a.nodes) == 0 {
		return
	}
	kind := "gpu"
	if j.GPUType != "" && j.gres["gpu"] == 0 {
		kind += ":" + strings.ToLower(j.GPUType)
	}
	if held, _ := countsOf(r.Alloc.Gres); held[kind] < gpus { // A bad list is reported when the run's claims are listed.
		a.report(Placement, j, r.Start, "gets %d of its %d %s", held[kind], gpus, kind)
	}
	if memory := j.MemPerGPU.Or(0) * gpus; r.Alloc.Memory.Or(memory) < memory && !j.MemPerNode.IsSet() && !j.MemPerCPU.IsSet() {
		a.report(Placement, j, r.Start, "gets %s of its %d MiB", r.Alloc.Memory, memory)
	}
}

func (a *auditor) checkDeadline(r *run) {
	j := r.job
	deadline, set := j.Deadline.Get()
	if set && r.Start+r.leastLimit() > deadline+j.slack && r.State != trace.Deadline && !a.textbook {
		a.report(Start, j, r.Start, "starts too late for its deadline")
	}
}

// isTextbook reports whether the schedule is of a policy that knows none of Slurm's options.
func (a *auditor) isTextbook() bool {
	return a.header.Simulation != nil && a.header.Simulation.Policy != "slurm"
}

// checkSwitches goes by the job's submission, before which its wait cannot have begun.
func (a *auditor) checkSwitches(r *run) {
	j := r.job
	longest := a.settings.SchedulerParameters.MaxSwitchWait.Or(0)
	if j.Switches.Or(0) == 0 || r.Start >= j.Submit+min(j.SwitchWait.Or(longest), longest) || !a.placesByTree(r) || a.textbook {
		return
	}
	var leaves int64
	for _, leaf := range a.leaves {
		if slices.ContainsFunc(r.nodes, func(n *node) bool { return leaf[n] }) {
			leaves++
		}
	}
	if leaves > j.Switches.Or(0) {
		a.report(Placement, j, r.Start, "runs under %d leaf switches, although it still waits for %s", leaves, j.Switches)
	}
}

// placesByTree is false where another way of choosing nodes takes precedence over the topology.
func (a *auditor) placesByTree(r *run) bool {
	j, s := r.job, &a.settings
	return s.TopologyPlugin == "topology/tree" && !s.IsLinear() &&
		!j.SpreadJob && !j.Contiguous && r.partition != nil && !r.partition.LLN &&
		!s.SelectTypeParameters.Has("CR_LLN") && !s.SchedulerParameters.BfBusyNodes
}

func (a *auditor) checkGroups(r *run) {
	groups := cluster.SplitWords(r.job.Groups)
	p := r.partition
	if p != nil && len(p.AllowGroups) > 0 && len(groups) > 0 && !slices.ContainsFunc(groups, p.AllowGroups.Has) {
		a.report(Placement, r.job, r.Start, "runs in partition %s, which allows none of its groups", p.Name)
	}
}

// setSharing notes how a run may share its nodes and its CPUs.
func (a *auditor) setSharing(r *run) {
	j := r.job
	p := cmp.Or(r.partition, &partition{Partition: new(cluster.Partition)})
	depth, forced := p.MaxShare()
	r.exclusive = j.Exclusive || a.settings.IsLinear() || depth == 0
	r.ownsNodes = (j.ExclusiveUser && !j.Exclusive || p.ExclusiveUser) && !a.textbook
	if depth > 1 && (forced || j.Oversubscribe && !j.Exclusive && !j.ExclusiveUser) {
		r.depth = depth
	}
}
