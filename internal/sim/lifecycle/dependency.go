package lifecycle

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/units"
)

type verdict uint8

const (
	unmet verdict = iota
	met
	impossible
)

// waived is the kind of a condition that counts as met, whatever it was.
const waived depend.Kind = ""

// dependency is a job's conditions. Each is judged again only when its target has
// changed, so waiting for many jobs costs no more than their number.
type dependency struct {
	depend.Spec
	verdicts []verdict
	counts   [impossible + 1]int
	stale    []int         // The conditions to judge next time.
	dueAt    map[int]int64 // For those that wait only for some minutes to pass.
}

// dependent is a job with one of its conditions.
type dependent struct {
	ref
	condition int
}

func (t *Tracker) readDependency(job *Job) error {
	parsed, err := depend.Parse(job.ticket.Dependency)
	if err != nil {
		return err
	}
	d := &dependency{Spec: parsed, verdicts: make([]verdict, len(parsed.Conditions))}
	d.counts[unmet] = len(d.verdicts)
	for i := range d.verdicts {
		d.stale = append(d.stale, i)
	}
	job.dependency = d
	return t.cycles.add(&job.ticket.Job, parsed, t.history.has)
}

// waiveSingleton drops the singleton condition of a job that has started once. Unlike other conditions, it could
// become unmet again.
func (d *dependency) waiveSingleton() {
	for i := range d.Conditions {
		if d.Conditions[i].Kind == depend.Singleton {
			d.Conditions[i].Kind = waived
		}
	}
}

// wake has the conditions judged again in this second.
func (t *Tracker) wake(dependents []dependent) {
	for _, d := range dependents {
		if d.present() && d.job.dependency != nil {
			d.job.dependency.stale = append(d.job.dependency.stale, d.condition)
			t.recheck = append(t.recheck, d.job)
		}
	}
}

// link has the targets of a job's dependency wake it when they start or end.
func (t *Tracker) link(job *Job) error {
	if t.index == nil {
		t.buildIndex()
	}
	for i, condition := range job.dependency.Conditions {
		if condition.Kind == depend.Singleton || condition.Kind == waived {
			continue
		}
		if err := t.lookAhead(condition); err != nil {
			return err
		}
		t.subscribe(dependent{job.ref(), i})
	}
	return nil
}

func (t *Tracker) buildIndex() {
	t.index = &index{}
	present := slices.DeleteFunc(slices.Clone(t.jobs), func(job *Job) bool { return job.phase == Gone })
	slices.SortFunc(present, func(a, b *Job) int { return cmp.Compare(a.Order, b.Order) })
	for _, job := range present {
		t.index.add(job)
	}
}

func (t *Tracker) subscribe(d dependent) {
	condition := &d.job.dependency.Conditions[d.condition]
	switch target := t.find(d.job, *condition); {
	case target.upcoming:
		put(&t.upcoming.dependents, condition.Target, append(t.upcoming.dependents[condition.Target], d))
	case target.unfinished:
		*target.dependents = append(*target.dependents, d)
	case !target.known:
		t.loop.Remarks.Count(1, "dependency", "on jobs that the trace lacks, taken as satisfied")
		condition.Kind = waived
	}
}

// settle judges a job's dependency, and drops it once it is met. It follows Slurm's test_job_dependency.
func (t *Tracker) settle(job *Job) verdict {
	d := job.dependency
	d.stale = slices.DeleteFunc(d.stale, func(i int) bool {
		if d.verdicts[i] != met {
			d.counts[d.verdicts[i]]--
			d.verdicts[i] = t.judge(job, i)
			d.counts[d.verdicts[i]]++
		}
		// No target wakes a singleton or a delay, so those stay stale.
		return d.Conditions[i].Kind != depend.Singleton && d.dueAt[i] <= t.loop.Now()
	})
	switch counts := d.counts; {
	case counts[met] == len(d.verdicts), d.Any && counts[met] > 0:
		job.dependency = nil
		return met
	case d.Any && counts[unmet] > 0, counts[impossible] == 0:
		return unmet
	}
	return impossible
}

func (t *Tracker) judge(job *Job, index int) verdict {
	d, now := job.dependency, t.loop.Now()
	if at, isDue := d.dueAt[index]; isDue {
		return metIf(at <= now, unmet)
	}
	condition := d.Conditions[index]
	switch condition.Kind {
	case waived:
		return met
	case depend.Singleton:
		return metIf(t.index.singletons[singletonOf(job)].allows(job), unmet)
	}
	target := t.find(job, condition)
	switch {
	case condition.Kind == depend.After:
		at := target.startedAt + condition.Minutes*units.Minute
		if target.started && at > now {
			put(&d.dueAt, index, at)
			t.alarms.Add(at, alarm{ref: job.ref()})
			return unmet
		}
		return metIf(target.started, unmet)
	case target.unfinished:
		return unmet
	case condition.Kind == depend.AfterOK, condition.Kind == depend.AfterCorr:
		return metIf(!target.failed, impossible)
	case condition.Kind == depend.AfterNotOK:
		return metIf(target.failed, impossible)
	}
	return met
}

func metIf(holds bool, otherwise verdict) verdict {
	if holds {
		return met
	}
	return otherwise
}

// Awaits returns the part of a waiting job's dependency that is not yet met.
func (j *Job) Awaits() string {
	if j.dependency == nil {
		return ""
	}
	left := depend.Spec{Any: j.dependency.Any}
	for i, condition := range j.dependency.Conditions {
		if j.dependency.verdicts[i] != met && condition.Kind != waived {
			left.Conditions = append(left.Conditions, condition)
		}
	}
	return left.String()
}
