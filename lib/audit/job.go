package audit

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	// limitCheck is how often Slurm looks for jobs past their limit.
	limitCheck = 30
	// realSlack is how long real Slurm may take, beyond that, to end a job and record it.
	realSlack = 60
)

// job is a job in the system.
type job struct {
	trace.Job
	modelled  bool  // Its outcome is the native simulator's, and so is exact and complete.
	slack     int64 // How late its ends may be.
	needs     needs
	gres      map[string]int64 // Asked for on each node.
	licenses  map[string]int64
	submitted []limitUse // The caps on submissions that it counts towards.
	jobAccounting
	changes
}

// run is one attempt of a job.
type run struct {
	trace.Attempt
	job       *job
	nodes     []*node
	partition *partition // Nil where it is not known.
	yields    bool       // It was suspended or shared its CPUs, at times that the trace does not give.
	exclusive bool
	ownsNodes bool  // It shares its nodes only with its user's jobs.
	depth     int64 // How many jobs may hold each of its CPUs, if more than one.
	resized   bool  // It continues an earlier run with another size.
	claims    []claim
	limits    []limitUse
}

func (a *auditor) takeJob(record *trace.Job) (err error) {
	a.result.Jobs++
	a.result.ids.Add(record.ID)
	submitted := record.Alloc
	if !strings.Contains(record.QOS, ",") { // Any other QOS that it ran under came from an update.
		submitted.QOS = ""
	}
	j := &job{Job: *record, jobAccounting: a.accountingOf(record, &submitted)}
	j.modelled = j.Simulated && (a.header.Simulation == nil || a.header.Simulation.Engine != "slurm")
	if !j.modelled {
		j.slack = realSlack
	}
	if j.needs.Spec, err = depend.Parse(j.Dependency); err != nil {
		return err
	}
	if j.gres, err = countsOf(j.Gres); err != nil {
		return err
	}
	if strings.Contains(j.Licenses, "|") {
		a.skip("either-or licenses: the trace does not say which a job got")
	} else if j.licenses, err = countsOf(j.Licenses); err != nil {
		return err
	}
	a.checkAccounted(j)
	a.enter(j)
	for _, attempt := range j.Runs(forever) {
		a.at(attempt.Start, starting, func() {
			if err := a.start(j, attempt); err != nil {
				a.failure = cmp.Or(a.failure, j.Errorf("%w", err))
			}
		})
	}
	return nil
}

// leftAt returns when a job left the system, or forever.
func (j *job) leftAt() int64 {
	switch j.State {
	case trace.Pending, trace.Running, trace.Suspended:
		return forever
	case trace.Rejected:
		return j.Submit
	}
	if j.State == "" || j.Start.IsSet() {
		return j.End.Or(forever)
	}
	return max(j.End.Or(j.Cancel.Or(j.Submit)), j.Submit)
}

func (a *auditor) checkAccounted(j *job) {
	stopped := a.header.IsStopped()
	if stopped && j.Submit >= a.header.AsOf.Or(0) && !j.Start.IsSet() {
		return // The simulation did not reach it.
	}
	if fault := faultOf(j, a.header.Simulation != nil, stopped); fault != "" {
		a.report(Accounted, j, max(j.Submit, j.Start.Or(a.header.AsOf.Or(0)+1)), "%s", fault)
	}
	previousEnd := int64(0)
	for _, attempt := range j.Runs(forever) {
		if attempt.Start < previousEnd || attempt.End < attempt.Start {
			a.report(Accounted, j, attempt.Start, "has attempts that overlap or run backwards")
		}
		previousEnd = attempt.End
	}
}

func faultOf(j *job, simulated, stopped bool) string {
	started, state := j.Start.IsSet(), string(j.State)
	inProgress := j.State.InProgress()
	switch {
	case !j.HasOutcome():
		return "has no outcome"
	case simulated && !j.Simulated:
		return "was not simulated"
	case started && (j.State == trace.Pending || j.State == trace.Rejected):
		return "is " + state + " but has a start"
	case !started && (inProgress || j.State == trace.Completed || j.State == trace.Timeout || j.State == ""):
		return "is " + cmp.Or(state, "ended") + " but has no start"
	case inProgress && j.End.IsSet():
		return "is " + state + " but has an end"
	case inProgress && j.modelled && !stopped:
		return "is still " + state + " at the end of the simulation"
	case started && !inProgress && !j.End.IsSet():
		return "has a start but no end"
	case j.modelled && !stopped && j.Reason == "" && (j.State == trace.Pending || j.State == trace.Rejected):
		return "never ran and has no reason"
	}
	return ""
}

func (a *auditor) newRun(j *job, part trace.Attempt, resized bool) (*run, error) {
	r := &run{Attempt: part, job: j, resized: resized, yields: part.Suspended.Or(0) > 0 || part.State == trace.Suspended}
	name := cmp.Or(part.Alloc.Partition, j.Partition, a.defaultPartition)
	r.partition = a.partitions[name]
	a.setSharing(r)
	if r.yields {
		a.skip("the CPUs of jobs that were suspended: the trace does not say when")
	}
	if err := a.place(r, cluster.SplitWords(name)); err != nil {
		return nil, err
	}
	return r, a.listClaims(r)
}

func (a *auditor) checkStart(r *run) {
	j := r.job
	switch {
	case r.Start < j.Submit:
		a.report(Start, j, r.Start, "starts %d s before its submission", j.Submit-r.Start)
	case r.Start < j.Begin.Or(0) && (j.modelled || j.Restarts.Or(0) == 0): // A requeue sets a new begin time.
		a.report(Start, j, r.Start, "starts %d s before its begin time", j.Begin.Or(0)-r.Start)
	case r.Start > j.Cancel.Or(forever)+j.slack:
		a.report(Start, j, r.Start, "starts after it was cancelled")
	}
	a.checkHold(r)
	a.checkDeadline(r)
}

// checkRunTime takes a whole attempt at its end, when its last limit is known.
func (a *auditor) checkRunTime(r *run) {
	j := r.job
	// A grid's sites, shared nodes and a torus all change how long a job takes.
	if r.Site != "" || j.Sharing != nil || !a.judges(j, r.Start) {
		return
	}
	ran := r.End - r.Start - r.Suspended.Or(0)
	limit := max(j.Limit().Or(units.Unlimited), j.limitSetAt.Or(0)-r.Start)
	if !a.textbook { // Slurm keeps limits in whole minutes.
		limit = ceil.To(limit, units.Minute)
	}
	if ran > limit+a.overTime(r) {
		a.report(RunTime, j, r.End, "runs for %d s, past its limit of %s s", ran, j.TimeLimit)
	}
	if j.modelled && r.State == trace.Completed && ran < j.Duration.Or(0) && !a.settings.CompactGain.IsSet() {
		a.report(RunTime, j, r.End, "completes after %d s of its %s s", ran, j.Duration)
	}
}

func (a *auditor) overTimeLimit(r *run) int64 {
	over := a.settings.OverTimeLimit
	if r.partition != nil {
		over = cmp.Or(r.partition.OverTimeLimit, over)
	}
	return over.Or(0)
}

func (a *auditor) overTime(r *run) int64 {
	return a.overTimeLimit(r) + limitCheck + a.settings.KillWait.Or(0) + r.job.slack
}

// start plays the beginning of an attempt, and plans its changes of size and its end.
func (a *auditor) start(j *job, attempt trace.Attempt) error {
	j.jobAccounting = a.accountingOf(&j.Job, &attempt.Alloc)
	resized := false
	for part := range attempt.Sizes() {
		r, err := a.newRun(j, part, resized)
		if err != nil {
			return err
		}
		if resized {
			a.at(r.Start, returning, func() { a.hold(r) })
			continue
		}
		resized = true
		a.checkStart(r)
		a.checkService(r)
		a.checkReservations(r)
		a.checkDependency(r)
		a.hold(r)
		a.at(attempt.End, ending, func() { a.checkRunTime(&run{Attempt: attempt, job: j, partition: r.partition}) })
	}
	return nil
}

// hold has a run take its resources until it ends.
func (a *auditor) hold(r *run) {
	r.limits = a.runningLimits(r)
	if r.End <= r.Start { // It held nothing.
		return
	}
	a.acquire(r)
	a.count(r.job, r.Start, r.limits, r.nodes, +1)
	a.targets.start(r)
	a.at(r.End, ending, func() {
		r.release()
		a.count(r.job, r.End, r.limits, r.nodes, -1)
		a.targets.stop(r)
	})
}
