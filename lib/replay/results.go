package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// noticeableLag is one backfill interval: less hardly changes a schedule.
const noticeableLag = 30

// Stop implements sim.Model.
func (p *player) Stop() error {
	queue, err := p.listQueue()
	if err != nil {
		return err
	}
	reasons := map[string]string{}
	for _, q := range queue {
		reasons[q.name] = q.reason
	}
	accounted, err := p.readAccounting(reasons)
	if err != nil {
		return err
	}
	log, err := p.readLog()
	if err != nil {
		return err
	}
	p.report.Boot = log.boot - p.shift
	if err := p.noteLag(log.stall, log.stalled); err != nil {
		return err
	}
	for _, j := range p.jobs {
		if j.State != trace.Rejected {
			if err := p.conclude(j, accounted[j.slurm], reasons, log); err != nil {
				return err
			}
		}
		p.loop.Finish(j.Ticket)
	}
	if p.report.Lag > noticeableLag {
		p.Remarks.Sayf("warning: this host fell up to %d s behind the replay's clock; a lower rate is more faithful",
			p.report.Lag)
	}
	return nil
}

// conclude gives a job its outcome. Accounted may be nil for a job that never ran.
func (p *player) conclude(j *job, accounted *trace.Job, reasons map[string]string, log *controllerLog) error {
	reason, waits := reasons[j.slurm.String()]
	var outcome trace.Outcome
	switch {
	case accounted != nil:
		outcome = accounted.Outcome
		p.report.Submitted[j.ID] = accounted.Submit - p.shift
	case !waits && !j.Cancel.IsSet():
		return j.Errorf("Slurm's accounting has no record of it, as job %v; try a lower rate", j.slurm)
	case !waits: // A task that is cancelled before it is split from its array leaves no record.
		outcome = trace.Outcome{State: trace.Cancelled, End: opt.Of(max(j.Cancel.Or(0), j.Submit) + p.shift)}
	}
	outcome.Reason = ""
	if waits {
		outcome.State, outcome.Reason, outcome.End = trace.Pending, reason, opt.Int{}
	} else if accounted != nil && log.restoreStart(accounted.ID, &outcome) {
		outcome.Alloc.CPUs = cmp.Or(outcome.Alloc.CPUs, opt.Of(j.RequestedCPUs()))
		p.Remarks.Count(1, "start", "missing from Slurm's accounting, and taken from the controller's log")
	}
	outcome.Priority = opt.Int{} // Accounting keeps that of the submission, not of the start.
	if j.doomed && waits {
		outcome.Reason = "DependencyNeverSatisfied"
	}
	shiftOutcome(&outcome, -p.shift)
	if err := p.checkRunTime(j, &outcome); err != nil {
		return err
	}
	if j.Warm != nil {
		p.joinWarm(j, &outcome)
	}
	if p.flat {
		dropNodes(&outcome)
	}
	j.SetOutcome(outcome)
	return nil
}

// checkRunTime counts as lag the time by which a job ran longer than it was told to.
func (p *player) checkRunTime(j *job, o *trace.Outcome) error {
	if o.State != trace.Completed && o.State != trace.Failed || !o.Start.IsSet() {
		return nil
	}
	intended := j.runTime
	if len(o.Attempts) == 0 {
		intended = max(0, intended-j.doneBefore)
	}
	// The components of a heterogeneous job end with its script, which is the first one's.
	if j.slurm.offset.Or(0) > 0 {
		return nil
	}
	return p.noteLag(o.End.Or(0)-o.Start.Or(0)-o.Suspended.Or(0)-intended, fmt.Sprint("the end of job ", j.ID))
}

func shiftOutcome(o *trace.Outcome, by int64) {
	for _, moment := range []*opt.Int{&o.Eligible, &o.Start, &o.End} {
		if moment.IsSet() {
			*moment = opt.Of(moment.Or(0) + by)
		}
	}
	o.Resized = shiftedSizes(o.Resized, by)
	o.Attempts = slices.Clone(o.Attempts)
	for i := range o.Attempts {
		o.Attempts[i].Start += by
		o.Attempts[i].End += by
		o.Attempts[i].Resized = shiftedSizes(o.Attempts[i].Resized, by)
	}
}

func shiftedSizes(sizes []trace.Resized, by int64) []trace.Resized {
	sizes = slices.Clone(sizes)
	for i := range sizes {
		sizes[i].Time += by
	}
	return sizes
}

// joinWarm puts a job's past before what became of it in the replay.
func (p *player) joinWarm(j *job, o *trace.Outcome) {
	switch began := j.Warm.Start.Or(0); {
	case !j.wasRunning():
	case len(o.Attempts) > 0 && o.Attempts[0].Start <= p.survey.first:
		o.Attempts[0].Start = began
	case o.Start.IsSet() && o.Start.Or(0) <= p.survey.first:
		o.Start, o.Backfilled, o.Priority = j.Warm.Start, j.Warm.Backfilled, j.Warm.Priority
		o.Suspended = opt.Positive(o.Suspended.Or(0) + j.Warm.Suspended.Or(0))
	default:
		p.Remarks.Count(1, "job", "running at the warm start, but Slurm could not put them back on their nodes in time")
	}
	if len(o.Attempts) == 0 && (o.Eligible.IsSet() || j.Warm.Eligible.IsSet()) && o.Eligible.Or(0) <= p.survey.first {
		o.Eligible = cmp.Or(j.Warm.Eligible, opt.Of(max(j.Submit, j.Begin.Or(0))))
	}
	o.Attempts = slices.Concat(j.Warm.Attempts, o.Attempts)
	o.Restarts = opt.Positive(j.Warm.Restarts.Or(0) + o.Restarts.Or(0))
}

// dropNodes hides the nodes that stood for a flat machine.
func dropNodes(o *trace.Outcome) {
	o.Nodelist, o.Alloc = "", trace.Alloc{CPUs: o.Alloc.CPUs}
	for i := range o.Attempts {
		o.Attempts[i].Nodelist, o.Attempts[i].Alloc = "", trace.Alloc{CPUs: o.Attempts[i].Alloc.CPUs}
	}
}
