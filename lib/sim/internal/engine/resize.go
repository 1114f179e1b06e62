package engine

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Resizer is the part of a Scheduler that follows a running job's change of size.
type Resizer interface {
	// Resize calls shrink, which changes the job's Placement and frees what it gives up.
	Resize(job *Job, shrink func())
}

// nextResize returns when a running job next changes its size, or sim.Never.
func (j *Job) nextResize() int64 {
	if len(j.resizes) == 0 {
		return sim.Never
	}
	return j.StartedAt + j.Paused + j.resizes[0].After
}

// resize has a job give up all but its first nodes, as scontrol update NumNodes does.
func (e *Engine) resize(job *Job) {
	nodes := job.resizes[0].Nodes
	job.resizes = job.resizes[1:]
	defer e.setEndAlarm(job)
	if job.Placement.Extra {
		return
	}
	smaller := e.shrunk(job, nodes)
	if smaller.CPUs == job.Placement.CPUs {
		if nodes > e.nodesOf(job) {
			e.Remarks.Count(1, "resize", "to more nodes than the job has, which Slurm refuses")
		}
		return
	}
	if job.sizes == nil {
		job.sizes = []trace.Resized{e.sizeOf(job)}
	}
	e.scheduler.Resize(job, func() {
		e.giveBack(job)
		job.Placement = smaller
		e.take(job)
	})
	job.sizes = append(job.sizes, e.sizeOf(job))
	e.show(job)
}

// nodesOf returns a running job's count of nodes. On a pool, that is the count that its CPUs stand for.
func (e *Engine) nodesOf(job *Job) int64 {
	if !e.Hardware.Flat {
		return int64(len(job.Placement.Shares))
	}
	first := job.ticket.Nodes.Or(1)
	if observed := job.ticket.Observed; observed != nil {
		first = job.ticket.Nodes.Or(observed.Alloc.Nodes.Or(1))
	}
	return ceil.Div(max(first, 1)*job.Placement.CPUs, job.CPUs)
}

// shrunk returns a job's placement on at most so many nodes.
func (e *Engine) shrunk(job *Job, nodes int64) Placement {
	p, has := job.Placement, e.nodesOf(job)
	if nodes >= has {
		return p
	}
	if e.Hardware.Flat {
		p.CPUs = max(p.CPUs*nodes/has, 1)
		p.Shares = p.Shares[:min(p.CPUs, int64(len(p.Shares)))] // If it has shares, each is one CPU.
		return p
	}
	for _, share := range p.Shares[nodes:] {
		p.CPUs -= int64(share.CPUs)
	}
	p.Shares = p.Shares[:nodes]
	if p.Spare != nil {
		for _, spare := range p.Spare[nodes:] {
			p.CPUs += int64(spare) // Those were never counted.
		}
		p.Spare = p.Spare[:nodes]
	}
	return p
}

// sizeOf returns what a job holds from now on, as its outcome gives it.
func (e *Engine) sizeOf(job *Job) trace.Resized {
	size := trace.Resized{Time: e.Now()}
	if !e.Hardware.Flat {
		size.Nodelist, size.Alloc = e.Hardware.describe(&job.Placement)
	} else if job.Placement.CPUs != job.CPUs {
		size.Alloc.CPUs = opt.Of(job.Placement.CPUs)
	}
	if job.Placement.Extra {
		size.Alloc = extraAlloc(size.Alloc)
	}
	return size
}

// atPresentSize returns a warm start's outcome with the size that the job has by then, and keeps the earlier ones.
func (j *Job) atPresentSize(then *trace.Outcome) *trace.Outcome {
	if len(then.Resized) == 0 {
		return then
	}
	j.sizes = slices.Concat([]trace.Resized{{Nodelist: then.Nodelist, Alloc: then.Alloc}}, then.Resized)
	present, last := *then, then.Resized[len(then.Resized)-1]
	present.Nodelist, present.Alloc = last.Nodelist, last.Alloc
	return &present
}
