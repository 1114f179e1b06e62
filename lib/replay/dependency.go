package replay

import (
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// target is a job that others may depend on.
type target struct {
	task opt.Int     // In the trace's array.
	job  *job        // Nil if it had ended before a warm start.
	end  trace.State // How it had then ended.
}

// targets finds jobs by the numbers that dependencies use.
type targets struct {
	byID     map[int64]target
	byArray  map[int64][]target
	finished int64
}

func newTargets() targets { return targets{byID: map[int64]target{}, byArray: map[int64][]target{}} }

func (ts *targets) add(record *trace.Job, t target) {
	t.task = record.ArrayTask
	ts.byID[record.ID] = t
	if record.ArrayID.IsSet() {
		ts.byArray[record.ArrayID.Or(0)] = append(ts.byArray[record.ArrayID.Or(0)], t)
	}
}

func (ts *targets) addFinished(record *trace.Job) {
	ts.finished++
	ts.add(record, target{end: record.State})
}

// find returns a condition's targets, and whether they are a whole array.
func (ts *targets) find(c depend.Condition) (found []target, whole bool) {
	tasks, isArray := ts.byArray[c.Target]
	if t, known := ts.byID[c.Target]; known && !isArray {
		return []target{t}, false
	}
	for _, t := range tasks {
		if !c.Task.IsSet() || t.task == c.Task {
			found = append(found, t)
		}
	}
	return found, !c.Task.IsSet()
}

// translated is a condition in terms of Slurm's ids. If it waits for nothing more, its result is known.
type translated struct {
	conditions []depend.Condition
	failed     bool
	absent     bool
}

func (ts *targets) translate(c depend.Condition) translated {
	if c.Kind == depend.Singleton {
		return translated{conditions: []depend.Condition{c}}
	}
	found, whole := ts.find(c)
	t := translated{absent: len(found) == 0}
	named := map[int64]bool{}
	anyEnded, anyFailed := false, false
	for _, target := range found {
		if target.job == nil {
			anyEnded = true
			anyFailed = anyFailed || target.end != trace.Completed && target.end != ""
			continue
		}
		c.Target, c.Task = target.job.slurm.id, target.job.slurm.task
		if whole {
			c.Task = opt.Int{}
		}
		if !named[c.Target] {
			named[c.Target] = true
			t.conditions = append(t.conditions, c)
		}
	}
	switch {
	case c.Kind == depend.AfterOK:
		t.failed = anyFailed
	case c.Kind == depend.AfterNotOK && anyFailed:
		t.conditions = nil
	case c.Kind == depend.AfterNotOK:
		t.failed = anyEnded && len(t.conditions) == 0
	}
	return t
}

// rewrite returns a dependency with Slurm's ids and without the conditions whose result is known. It also reports
// whether it can still be met.
func (ts *targets) rewrite(dependency depend.Spec) (_ depend.Spec, possible bool, absent int64) {
	rewritten := depend.Spec{Any: dependency.Any}
	met, failed := false, false
	for _, condition := range dependency.Conditions {
		t := ts.translate(condition)
		if t.absent {
			absent++
		}
		failed = failed || t.failed
		if !t.failed {
			met = met || len(t.conditions) == 0
			rewritten.Conditions = append(rewritten.Conditions, t.conditions...)
		}
	}
	if dependency.Any && met {
		return depend.Spec{}, true, absent
	}
	return rewritten, !failed || dependency.Any && len(rewritten.Conditions) > 0, absent
}
