package monitor

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/cpulist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (b *board) takeJob(job *trace.Job) {
	before, known := b.jobs[job.ID]
	now := b.statusOf(job)
	if known {
		b.count(before, -1)
	}
	if last := now.attempts - 1; before.state == trace.Running && last >= before.attempts {
		b.countFailure(before.group, failure{State: job.Attempts[last].State, Code: job.Attempts[last].ErrorCode.Or(0)})
	}
	switch job.State {
	case trace.Pending, trace.Running, trace.Suspended:
		b.jobs[job.ID] = now
		b.count(now, +1)
	case trace.Completed:
		delete(b.jobs, job.ID)
		b.each(now.group, func(g *group) { g.Completed++ })
	default:
		delete(b.jobs, job.ID)
		kind := failure{State: job.State, Code: job.ErrorCode.Or(0)}
		if !job.Start.IsSet() {
			kind.Reason = job.Reason
		}
		b.countFailure(now.group, kind)
	}
	if b.unsaved != nil {
		b.unsaved[job.ID] = rowOf(job)
	}
}

func (b *board) statusOf(job *trace.Job) jobStatus {
	nodelist, alloc := job.Nodelist, job.Alloc
	if n := len(job.Resized); n > 0 {
		nodelist, alloc = job.Resized[n-1].Nodelist, job.Resized[n-1].Alloc
	}
	status := jobStatus{
		group:    b.groupOf(job),
		state:    job.State,
		attempts: len(job.Attempts),
		reason:   waitReason(job),
		nodelist: nodelist,
	}
	if job.Sharing == nil || !job.Sharing.IsExtra { // An extra job runs on CPUs that others hold.
		status.cpus, status.cpusPerNode = alloc.CPUs.Or(job.CPUs()), alloc.CPUsPerNode
	}
	return status
}

// waitReason is the model's reason or else, for a job that has not reached the broker, what its request suggests.
func waitReason(job *trace.Job) string {
	switch {
	case job.Reason != "":
		return job.Reason
	case job.Held || job.FixedPriority == opt.Of(0):
		return "JobHeldUser"
	case job.Dependency != "":
		return "Dependency"
	case job.Begin.IsSet():
		return "BeginTime"
	case job.ArrayLimit.IsSet():
		return "JobArrayTaskLimit"
	}
	return ""
}

// groupOf is nil for a job that a grid's broker has not placed, or that names an unknown partition.
func (b *board) groupOf(job *trace.Job) *group {
	if b.isGrid {
		return b.groupNamed[job.Site]
	}
	if name := partitionOf(job); name != "" && len(b.groups) > 1 {
		return b.groupNamed[name]
	}
	return b.defaultGroup
}

func partitionOf(job *trace.Job) string {
	first, _, _ := strings.Cut(job.Partition, ",")
	return cmp.Or(job.Alloc.Partition, first)
}

func (b *board) each(g *group, change func(*group)) {
	change(&b.total)
	change(cmp.Or(g, &b.unplaced))
}

func (b *board) countFailure(g *group, kind failure) {
	b.failures[kind]++
	b.each(g, func(g *group) { g.Failures++ })
}

// count adds a job to the board, or with -1 takes it off.
func (b *board) count(job jobStatus, sign int64) {
	if job.state != trace.Running {
		b.each(job.group, func(g *group) { g.Pending += sign })
		if b.isGrid {
			b.reasons[job.reason] += sign
		}
		return
	}
	b.each(job.group, func(g *group) {
		g.Running += sign
		g.UsedCPUs += sign * job.cpus
	})
	if b.unsaved == nil {
		return // Only the database shows single nodes' use.
	}
	nodes := b.nodesOf(job.nodelist)
	shares, _ := cpulist.Parse(job.cpusPerNode, len(nodes)) // There is none where nodes have equal shares.
	for i, n := range nodes {
		n.jobs += sign
		if len(shares) == len(nodes) {
			n.usedCPUs += sign * shares[i]
		} else {
			n.usedCPUs += sign * (job.cpus / int64(len(nodes)))
		}
		b.touch(n)
	}
}
