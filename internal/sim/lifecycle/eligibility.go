package lifecycle

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Why a job is not eligible, in Slurm's words.
const (
	heldByUser               = "JobHeldUser"
	heldByAdmin              = "JobHeldAdmin"
	Dependency               = "Dependency"
	DependencyNeverSatisfied = "DependencyNeverSatisfied"
	beginTime                = "BeginTime"
	ArrayTaskLimit           = "JobArrayTaskLimit"
)

// review makes a waiting job eligible, or else notes what it waits for.
func (t *Tracker) review(job *Job) {
	if job.phase != Waiting {
		return
	}
	job.Reason = t.obstacle(job)
	switch {
	case job.Reason == "":
		job.phase, job.EligibleAt = Eligible, t.eligibleSince(job)
		job.ticket.Eligible = opt.Of(job.EligibleAt)
		if job.Place == 0 || !t.atWarmStart() {
			t.joinQueue(job)
		}
		t.hooks.Enqueue(job.Slot)
	case job.Reason == DependencyNeverSatisfied && t.Rules.KillInvalid:
		t.hooks.Cancel(job.Slot, job.Reason)
	}
}

func (t *Tracker) joinQueue(job *Job) {
	t.lastPlace++
	job.Place = t.lastPlace
}

// obstacle returns what keeps a job from being eligible, and arranges a review for when it may have gone.
// It follows Slurm's job_independent.
func (t *Tracker) obstacle(job *Job) string {
	if job.IsHeld() {
		t.passTurn(job)
		return holdReason(job)
	}
	if job.dependency != nil {
		switch t.settle(job) {
		case unmet:
			return Dependency
		case impossible:
			return DependencyNeverSatisfied
		}
	}
	if job.notBefore > t.loop.Now() {
		t.alarms.Add(job.notBefore, alarm{ref: job.ref()})
		return beginTime
	}
	if job.array != nil && !job.askTurn() {
		return ArrayTaskLimit
	}
	return ""
}

func holdReason(job *Job) string {
	switch then := job.ticket.Warm; {
	case then != nil && strings.Contains(strings.ToLower(then.Reason), "held"):
		return then.Reason // Such as "launch failed requeued held".
	case job.Requested().Held:
		return heldByUser
	}
	return heldByAdmin
}

// eligibleSince is now, except that a job that was waiting at a warm start keeps its age.
func (t *Tracker) eligibleSince(job *Job) int64 {
	ticket := job.ticket
	switch {
	case ticket.Warm == nil || !t.atWarmStart():
		return t.loop.Now()
	case ticket.Dependency == "" && job.array == nil:
		return ticket.Eligible.Or(max(ticket.Submit, job.notBefore))
	}
	return ticket.Eligible.Or(t.loop.Now())
}

// carryOver gives a job the past that it had at a warm start.
func (t *Tracker) carryOver(job *Job, then *trace.Outcome) {
	ticket := job.ticket
	ticket.Eligible, ticket.Attempts, ticket.Restarts = then.Eligible, then.Attempts, then.Restarts
	if ticket.Snapshot != nil {
		job.Place = ticket.Snapshot.Place
		t.lastPlace = max(t.lastPlace, job.Place)
	}
	if len(then.Attempts) > 0 {
		job.StartedAt = then.Attempts[0].Start
		if job.array != nil {
			t.leaveQueue(job, job.StartedAt)
		}
	}
	if then.State != trace.Pending {
		job.StartedAt, job.EligibleAt = then.Start.Or(0), then.Eligible.Or(ticket.Submit)
		return
	}
	if ticket.Snapshot != nil {
		job.restore(ticket.Snapshot)
	} else if job.dependency != nil && (then.Eligible.Or(sim.Never) <= t.loop.Now() || then.Attempts != nil) {
		job.dependency.waiveSingleton()
	}
	last := len(then.Attempts) - 1
	if last >= 0 && then.Eligible.Or(0) < then.Attempts[last].End && !wasReturned(then.Attempts[last]) {
		job.notBefore = then.Attempts[last].End + t.Rules.RequeueDelay
		ticket.Eligible = opt.Int{}
	}
}

// IsExtra reports whether an allocation is that of an extra job, which holds no CPUs.
func IsExtra(alloc *trace.Alloc) bool { return alloc.CPUs == opt.Of(0) }

// wasReturned reports whether an attempt ended with Return.
func wasReturned(attempt trace.Attempt) bool {
	return attempt.State == trace.Preempted && IsExtra(&attempt.Alloc)
}

// wasEligibleAt returns when a job that is carried over a warm start became eligible, as far as is known.
func (j *Job) wasEligibleAt() int64 {
	switch {
	case j.phase == Gone:
		return sim.Never
	case j.ticket.Dependency != "" || j.array != nil && j.array.limit > 0:
		return j.ticket.Eligible.Or(sim.Never)
	}
	return j.ticket.Eligible.Or(max(j.ticket.Submit, j.notBefore))
}
