package monitor

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (b *board) takeJob(job *trace.Job) {
	before, known := b.jobs[job.ID]
	now := standing{b.groupOf(job), job.State, job.CPUs(), job.Nodelist, job.Alloc.CPUsPerNode, len(job.Attempts)}
	if known {
		b.count(before, -1)
	}
	if last := now.attempts - 1; before.state == trace.Running && last >= before.attempts {
		b.countFailure(before.group, failure{job.Attempts[last].State, job.Attempts[last].ErrorCode.Or(0)})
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
		b.countFailure(now.group, failure{job.State, job.ErrorCode.Or(0)})
	}
	if b.unsaved != nil {
		b.unsaved[job.ID] = rowOf(job)
	}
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
	if change(&b.total); g != nil {
		change(g)
	}
}

func (b *board) countFailure(g *group, kind failure) {
	b.failures[kind]++
	b.each(g, func(g *group) { g.Failures++ })
}

// count adds a job to the board, or with -1 takes it off.
func (b *board) count(job standing, sign int64) {
	if job.state != trace.Running {
		b.each(job.group, func(g *group) { g.Pending += sign })
		return
	}
	b.each(job.group, func(g *group) { g.Running, g.UsedCPUs = g.Running+sign, g.UsedCPUs+sign*job.cpus })
	if b.unsaved == nil {
		return // Only the database shows single nodes' use.
	}
	nodes := b.nodesOf(job.nodelist)
	shares, _ := cluster.ParseCPUList(job.cpusPerNode, len(nodes)) // There is none where nodes have equal shares.
	for i, n := range nodes {
		if n.jobs += sign; len(shares) == len(nodes) {
			n.usedCPUs += sign * shares[i]
		} else {
			n.usedCPUs += sign * (job.cpus / int64(len(nodes)))
		}
		b.touch(n)
	}
}
