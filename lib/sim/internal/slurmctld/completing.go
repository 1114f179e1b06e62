package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// completing is the jobs that have ended while their nodes still clean up. Those nodes take no job at all (cg_node_bitmap).
type completing struct {
	jobs  []completion
	nodes nodeset.Set
}

type completion struct {
	nodes        nodeset.Sparse
	since, until int64
	requeued     *Job // It gets its new priority at the end.
}

func (cg *completing) any() bool { return len(cg.jobs) > 0 }

func (cg *completing) add(job completion) {
	cg.jobs = append(cg.jobs, job)
	job.nodes.AddTo(cg.nodes)
}

// next returns when a job has next cleaned up.
func (cg *completing) next() int64 {
	next := int64(sim.Never)
	for _, job := range cg.jobs {
		next = min(next, job.until)
	}
	return next
}

// IsCompleting reports whether any of some nodes is cleaning up.
func (c *Controller) IsCompleting(nodes nodeset.Sparse) bool {
	return c.completing.any() && nodes.Meets(c.completing.nodes)
}

// WithoutCompleting returns those of some nodes that are not cleaning up.
func (c *Controller) WithoutCompleting(nodes nodeset.Set) nodeset.Set {
	if c.completing.any() {
		nodes = slices.Clone(nodes)
		nodes.AndNot(c.completing.nodes)
	}
	return nodes
}

// beginCompleting is for a job that ends now. Even without an epilog, the node on which
// a failed job's script runs takes a moment longer than the others, and misses their pass.
func (c *Controller) beginCompleting(j *Job) {
	switch seconds := c.EpilogTime.Or(0); {
	case seconds > 0:
		job := completion{nodes: j.Run.Nodes, since: c.Now(), until: c.Now() + seconds}
		if j.Requeues() && c.Since("24.05") {
			job.requeued = j
		}
		c.completing.add(job)
	case j.EndsAs() == trace.NodeFail && len(j.Placement.Shares) > 1 && !c.Unshared:
		c.completing.add(completion{nodes: nodesOf(j.Placement.Shares[:1]), since: c.Now(), until: c.Now() + 1})
	}
}

// finishCompleting gives back the nodes that have cleaned up (job_epilog_complete).
func (c *Controller) finishCompleting() {
	cg := &c.completing
	if cg.next() > c.Now() {
		return
	}
	for _, job := range cg.jobs {
		if job.until <= c.Now() && job.requeued != nil && c.has(job.requeued) {
			c.rankLast(job.requeued)
		}
	}
	cg.jobs = slices.DeleteFunc(cg.jobs, func(job completion) bool { return job.until <= c.Now() })
	clear(cg.nodes)
	for _, job := range cg.jobs {
		job.nodes.AddTo(cg.nodes)
	}
	c.windfalls++
	c.noteChange()
	c.timers.lastEnd = c.Now()
}

// passesHeldUntil returns the end of CompleteWait: until then no pass runs, so that a wide job finds its nodes together (job_is_completing).
func (c *Controller) passesHeldUntil() int64 {
	until := int64(longAgo)
	if wait := c.CompleteWait.Or(0); wait > 0 {
		for _, job := range c.completing.jobs {
			until = max(until, min(job.until, job.since+wait+1))
		}
	}
	return until
}

func (c *Controller) saveCompleting() (saved []simstate.Completing) {
	for _, job := range c.completing.jobs {
		entry := simstate.Completing{Nodes: c.hostlistOf(job.nodes.All), Since: job.since, Until: job.until}
		if job.requeued != nil && c.has(job.requeued) {
			entry.Requeued = opt.Of(job.requeued.ID)
		}
		saved = append(saved, entry)
	}
	return saved
}

func (c *Controller) restoreCompleting() {
	for _, saved := range c.options.Checkpoint.Completing {
		job := completion{since: saved.Since, until: saved.Until}
		for node := range c.nodesIn(saved.Nodes).All {
			job.nodes = job.nodes.Append(nodeset.Run{First: node, Length: 1})
		}
		if i := slices.IndexFunc(c.jobs, func(j *Job) bool { return j != nil && opt.Of(j.ID) == saved.Requeued }); i >= 0 {
			job.requeued = c.jobs[i]
		}
		c.completing.add(job)
	}
}
