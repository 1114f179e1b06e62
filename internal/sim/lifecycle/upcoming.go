package lifecycle

import (
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// upcoming is the jobs that the trace submits later. An edit can put a parent after its child,
// which must then wait for it, whereas a parent that the trace lacks is taken to have succeeded.
type upcoming struct {
	known   bool // The rest of the trace has been read.
	jobs    trace.IDSet
	arrived trace.IDSet // Since then.
	arrays  map[int64]*upcomingArray

	dependents map[int64][]dependent // By the id that they name.
	relink     []dependent           // Their target, or a task of it, has just been submitted.
}

type upcomingArray struct {
	left           int64
	tasks, arrived trace.IDSet
}

func (u *upcoming) expect(job *trace.Job) {
	u.jobs.Add(job.ID)
	id, inArray := job.ArrayID.Get()
	if !inArray {
		return
	}
	if u.arrays[id] == nil {
		put(&u.arrays, id, &upcomingArray{})
	}
	u.arrays[id].left++
	u.arrays[id].tasks.Add(job.ArrayTask.Or(0))
}

// has reports whether a condition's target is yet to come. A number names an array before a job.
func (u *upcoming) has(condition depend.Condition, isArray bool) bool {
	if a := u.arrays[condition.Target]; a != nil {
		task, ofTask := condition.Task.Get()
		return !ofTask || a.tasks.Has(task) && !a.arrived.Has(task)
	}
	return !isArray && u.jobs.Has(condition.Target) && !u.arrived.Has(condition.Target)
}

func (u *upcoming) noteSubmission(job *trace.Job) {
	if !u.known {
		return
	}
	u.arrived.Add(job.ID)
	u.release(job.ID)
	id, inArray := job.ArrayID.Get()
	if a := u.arrays[id]; inArray && a != nil {
		a.arrived.Add(job.ArrayTask.Or(0))
		a.left--
		if a.left == 0 {
			delete(u.arrays, id)
		}
		u.release(id)
	}
}

func (u *upcoming) release(id int64) {
	u.relink = append(u.relink, u.dependents[id]...)
	delete(u.dependents, id)
}

// lookAhead reads the rest of the trace, once, and only if a condition names an array or an unknown job.
func (t *Tracker) lookAhead(condition depend.Condition) error {
	id := condition.Target
	if t.upcoming.known || t.history.jobs.Has(id) && !t.history.arrays.Has(id) {
		return nil
	}
	t.upcoming.known = true
	return t.loop.Preview(func(record trace.Record) {
		if job, isJob := record.(*trace.Job); isJob {
			t.upcoming.expect(job)
		}
	})
}

// relinkAwaited ties dependents to their targets that have been submitted in this second.
func (t *Tracker) relinkAwaited() {
	for _, d := range t.upcoming.relink {
		if d.present() && d.job.dependency != nil {
			t.subscribe(d)
		}
	}
	t.wake(t.upcoming.relink)
	t.upcoming.relink = t.upcoming.relink[:0]
}
