package history

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// jobWriter gives unique ids to jobs that come in the order of Slurm's.
type jobWriter struct {
	out     trace.Sink
	remarks *remark.Log
	nextID  int64
	written trace.IDSet
	latest  holder
	reused  map[int64][]holder // The later holders of each id that Slurm gave out again.
	// lastTasks wait for the other tasks of their arrays: Slurm gives the last task the lowest id.
	lastTasks trace.Spool
	// superseded has the tasks of rows such as 12_[4-9] that still wait, and whether another row tells of them too.
	superseded map[taskKey]bool
}

type taskKey struct{ array, task, submit int64 }

func keyOf(job *trace.Job) taskKey {
	return taskKey{job.ArrayID.Or(-1), job.ArrayTask.Or(-1), job.Submit}
}

// finish writes the last tasks, without those that a later dump has shown by themselves.
func (w *jobWriter) finish() error {
	return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if job, isJob := record.(*trace.Job); isJob && job.State == trace.Pending && w.superseded[keyOf(job)] {
			w.remarks.Count(1, "array task", "waiting in one row and shown again in a later one, which is kept")
			return nil
		}
		return w.out.Write(record)
	}), &w.lastTasks)
}

type holder struct{ submit, id int64 }

func (w *jobWriter) write(job *trace.Job, last *Row) error {
	w.setID(job, last)
	w.followReusedIDs(job)
	key := keyOf(job)
	if _, listed := w.superseded[key]; listed {
		w.superseded[key] = true
	}
	switch {
	case last.ArrayTasks != "" && !last.Ran():
		return w.writeTasks(job, last.ArrayTasks)
	case last.ArrayTasks != "":
		w.remarks.Count(1, "row", "names several array tasks but ran on one allocation, so taken as one job")
	case last.ID.IsSet() && last.ID == last.ArrayID:
		return w.lastTasks.Write(job)
	}
	return w.out.Write(job)
}

func (w *jobWriter) freshID() int64 {
	w.nextID++
	return w.nextID - 1
}

// setID leaves a job its id, or its group's, unless an earlier job has that.
func (w *jobWriter) setID(job *trace.Job, row *Row) {
	id := job.ID
	defer func() { w.latest = holder{job.Submit, id} }()
	switch {
	case w.written.Add(id):
	case !row.ID.IsSet(), w.latest == (holder{job.Submit, id}) && job.ArrayID.IsSet(): // Some dumps give every task the array's id.
		w.remarks.Count(1, "job", "no id of its own within its array or heterogeneous job, so given an unused one")
		job.ID = w.freshID()
	default:
		w.remarks.Count(1, "job", "renumbered, because Slurm had used its id before; source_id keeps the old one")
		job.ID, job.SourceID = w.freshID(), opt.Of(id)
		if w.reused == nil {
			w.reused = map[int64][]holder{}
		}
		w.reused[id] = append(w.reused[id], holder{job.Submit, job.ID})
	}
}

// followReusedIDs points a job's references at the jobs that had those ids when it was submitted.
func (w *jobWriter) followReusedIDs(job *trace.Job) {
	if w.reused == nil {
		return
	}
	for _, group := range []*opt.Int{&job.ArrayID, &job.HetID} {
		if id, inGroup := group.Get(); inGroup {
			*group = opt.Of(w.holderAt(id, job.Submit))
		}
	}
	if dependency, err := depend.Parse(job.Dependency); err == nil && job.Dependency != "" {
		for i, condition := range dependency.Conditions {
			dependency.Conditions[i].Target = w.holderAt(condition.Target, job.Submit)
		}
		job.Dependency = dependency.String()
	}
}

func (w *jobWriter) holderAt(id, at int64) int64 {
	for _, later := range slices.Backward(w.reused[id]) {
		if later.submit <= at+ClockSlack {
			return later.id
		}
	}
	return id
}

// writeTasks writes a job for each waiting task of an array. As in Slurm, the last keeps the row's id.
func (w *jobWriter) writeTasks(job *trace.Job, list string) error {
	tasks, err := sbatch.ArrayTasks(list)
	if err != nil {
		return err
	}
	id := job.ID
	for i, task := range tasks {
		job.ID, job.ArrayTask = id, opt.Of(task)
		if i+1 < len(tasks) {
			job.ID = w.freshID()
		}
		if job.State == trace.Pending {
			w.superseded[keyOf(job)] = false
		}
		if err := w.lastTasks.Write(job); err != nil {
			return err
		}
	}
	return nil
}
