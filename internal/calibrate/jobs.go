package calibrate

import (
	"fmt"
	"maps"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// likelySizes returns the CPUs that jobs held in place of those that they asked for, where the machine's
// rounding to cores and nodes is not known and the difference is a real part of the load.
func (m *model) likelySizes() []conclusion {
	const minExtraLoad = 0.02
	if !m.hardwareIsVague() {
		return nil
	}
	var jobs int64
	var load, extra float64
	for _, job := range m.jobs {
		resized := *job
		resize(&resized)
		duration := float64(job.Duration.Or(0))
		load += duration * float64(job.RequestedCPUs())
		if more := resized.RequestedCPUs() - job.RequestedCPUs(); more > 0 {
			jobs++
			extra += duration * float64(more)
		}
	}
	if extra <= minExtraLoad*load {
		return nil
	}
	text := remark.Plural(jobs, "job") + " take the CPUs that they held, which is more than they asked for"
	return []conclusion{{subject: trace.AboutSizes, text: text, apply: func(m *model) { m.sizes = true }}}
}

// resize makes a job ask for the CPUs that it really held.
func resize(job *trace.Job) {
	record := job.Recorded()
	if record == nil || job.Exclusive || record.Alloc.CPUs.Or(0) <= job.RequestedCPUs()+1 {
		return
	}
	held := record.Alloc.CPUs.Or(0)
	switch {
	case held%job.TaskCount() == 0 && job.Nodes.IsSet():
		job.CPUsPerTask = opt.Of(held / job.TaskCount())
		mark(job, "cpus_per_task")
	case !job.TasksPerNode.IsSet() && job.CPUsPerTask.Or(1) == 1:
		job.Tasks = opt.Of(held)
		mark(job, "tasks")
	}
}

// likelyHolds returns the holds and dependencies that the record proves and the model lacks, apart from waits that its caps explain.
func (m *model) likelyHolds() []conclusion {
	const minShare = 0.01 // Of all waiting. A few jobs look held by chance in any history.
	holds := map[int]evidence.Hold{}
	var chained, explained int64
	for _, hold := range m.evidence.Holds(func(r *evidence.Run) bool { return m.capped[r] }) {
		if m.jobs[hold.Run.Place].InferredWait.IsSet() || m.isHeld(hold.Run) {
			continue
		}
		holds[hold.Run.Place] = hold
		explained += hold.Until - hold.Run.Submit
		if hold.Parent != nil {
			chained++
		}
	}
	share := float64(explained) / float64(max(m.evidence.Waiting(), 1))
	if share < minShare {
		return nil
	}
	text := fmt.Sprintf("%s held and %d chained to another, which is %.0f%% of the waiting and no credit to the model",
		remark.Plural(int64(len(holds))-chained, "job"), chained, 100*share)
	return []conclusion{{subject: trace.AboutHolds, text: text, local: true, apply: func(m *model) { maps.Copy(m.holds, holds) }}}
}

func (m *model) isHeld(r *evidence.Run) bool { return m.holds[r.Place].Run != nil }

func (h *history) applyHold(job *trace.Job, hold evidence.Hold) {
	job.InferredWait = opt.Of(max(hold.Until-job.Submit, 0))
	if hold.Parent == nil {
		job.Begin = opt.Of(hold.Until)
		mark(job, "begin")
		return
	}
	parent := h.jobs[hold.Parent.Place]
	job.Dependency = fmt.Sprint("afterany:", parent.ID)
	if parent.ArrayID.IsSet() && parent.ArrayTask.IsSet() { // Its id alone might name the whole array.
		job.Dependency = fmt.Sprintf("afterany:%s_%s", parent.ArrayID, parent.ArrayTask)
	}
	mark(job, "dependency")
}
