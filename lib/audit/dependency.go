package audit

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// target is what a dependency needs to know of a job, or of a whole array.
type target struct {
	started int64 // First, or when it left without starting.
	left    int64
	failed  bool
}

type array struct {
	whole target
	tasks map[opt.Int]target
	known int // The tasks that have not been purged.
}

func (f *array) add(task opt.Int, t target) {
	f.whole = target{max(f.whole.started, t.started), max(f.whole.left, t.left), f.whole.failed || t.failed}
	f.tasks[task] = t
	f.known++
}

type singleton struct{ user, name string }

func singletonOf(j *job) singleton { return singleton{j.User, j.Name} }

// targets are the jobs that Slurm would still remember.
type targets struct {
	jobs    map[int64]target
	arrays  map[int64]*array
	running map[singleton][]*run
}

func newTargets() targets {
	return targets{jobs: map[int64]target{}, arrays: map[int64]*array{}, running: map[singleton][]*run{}}
}

func (t *targets) start(r *run) {
	t.running[singletonOf(r.job)] = append(t.running[singletonOf(r.job)], r)
}

func (t *targets) stop(r *run) {
	name := singletonOf(r.job)
	t.running[name] = slices.DeleteFunc(t.running[name], func(other *run) bool { return other == r })
	if len(t.running[name]) == 0 {
		delete(t.running, name)
	}
}

// isAlone reports whether the jobs of the same user and name that ran when this one became eligible have all ended.
// Jobs that were submitted later may still overtake it.
func (t *targets) isAlone(r *run) bool {
	running := t.running[singletonOf(r.job)]
	freed := r.job.Eligible.Or(forever)
	if r.job.Begin.IsSet() || r.job.releasedAt.IsSet() { // Then its eligible time does not tell.
		freed = r.job.Submit
	}
	return len(running) == 0 || running[0].Start >= freed && running[0].job.Submit >= r.job.Submit
}

// needs is a job's dependency, with the target of each condition as it was at its submission.
type needs struct {
	depend.Spec
	targets []*target // Nil for one that is absent.
}

// enter plans a job's life in the system, apart from its runs.
func (a *auditor) enter(j *job) {
	if j.State == trace.Rejected {
		if j.ArrayID.IsSet() { // Its array has failed.
			a.remember(j, j.Submit)
		}
		return
	}
	left := j.leftAt()
	a.remember(j, left)
	a.jobs[j.ID] = j
	a.at(left+j.slack, failing, func() { delete(a.jobs, j.ID) })
	if len(j.needs.Conditions) > 0 {
		a.at(j.Submit, submitting, func() { a.bind(j) })
	}
	if strings.Contains(j.QOS, ",") {
		a.skip("the limits on submissions, for jobs that name several QOS")
		return
	}
	if uses := a.submitLimits(j); len(uses) > 0 && left > j.Submit {
		a.at(j.Submit, submitting, func() {
			j.submitted = uses
			a.count(j, j.Submit, uses, nil, +1)
		})
		a.at(left, ending, func() { a.uncountSubmission(j, left) })
	}
}

func (a *auditor) remember(j *job, left int64) {
	id := j.ID
	t := target{started: left, left: left, failed: j.State != trace.Completed && j.State != ""}
	if attempts := j.Runs(forever); len(attempts) > 0 {
		t.started = attempts[0].Start
	}
	a.targets.jobs[id] = t
	arrayID, inArray := j.ArrayID.Get()
	if inArray {
		if a.targets.arrays[arrayID] == nil {
			a.targets.arrays[arrayID] = &array{tasks: map[opt.Int]target{}}
		}
		a.targets.arrays[arrayID].add(j.ArrayTask, t)
	}
	// A target that was purged before a job's submission satisfies it.
	if age := a.settings.MinJobAge.Or(0); age > 0 {
		a.at(max(left, j.Submit)+age, ending, func() {
			delete(a.targets.jobs, id)
			if family := a.targets.arrays[arrayID]; inArray {
				family.known--
				if family.known == 0 {
					delete(a.targets.arrays, arrayID)
				}
			}
		})
	}
}

func (a *auditor) bind(j *job) {
	for _, condition := range j.needs.Conditions {
		if condition.Kind == depend.AfterCorr {
			condition.Task = j.ArrayTask
		}
		j.needs.targets = append(j.needs.targets, a.targets.find(condition))
	}
}

func (t *targets) find(condition depend.Condition) *target {
	found, known := t.jobs[condition.Target]
	if family := t.arrays[condition.Target]; family != nil {
		found, known = family.whole, true
		if condition.Task.IsSet() {
			found, known = family.tasks[condition.Task]
		}
	}
	if !known {
		return nil
	}
	return &found
}

func (a *auditor) checkDependency(r *run) {
	j := r.job
	if len(j.needs.targets) == 0 || len(j.Attempts) > 0 && r.Start != j.Attempts[0].Start || len(j.Attempts) == 0 && j.Restarts.Or(0) > 0 {
		return // Once met, a dependency is gone.
	}
	met := 0
	for i, condition := range j.needs.Conditions {
		if condition.Kind == depend.Singleton && a.targets.isAlone(r) ||
			condition.Kind != depend.Singleton && isMet(condition, j.needs.targets[i], r.Start) {
			met++
		}
	}
	if met == 0 || !j.needs.Any && met < len(j.needs.Conditions) {
		a.report(Dependency, j, r.Start, "starts before %s is met", j.Dependency)
	}
}

func isMet(condition depend.Condition, t *target, now int64) bool {
	if t == nil {
		return true
	}
	switch condition.Kind {
	case depend.After:
		return t.started+condition.Minutes*units.Minute <= now
	case depend.AfterOK, depend.AfterCorr:
		return t.left <= now && !t.failed
	case depend.AfterNotOK:
		return t.left <= now && t.failed
	}
	return t.left <= now
}
