package sim

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (l *Loop) endedBeforeWarmStart(job *trace.Job) bool {
	asOf, warm := l.warmAt.Get()
	if !warm || job.Submit > asOf {
		return false
	}
	switch job.State {
	case trace.Pending, trace.Running, trace.Suspended, trace.Requeued:
		return false
	case "":
		return job.End.Or(Never) <= asOf
	}
	return job.End.Or(asOf) <= asOf
}

// outcomeAt returns a job's outcome as it stood at a moment: running, suspended or pending.
func outcomeAt(job *trace.Job, moment int64) *trace.Outcome {
	then := &trace.Outcome{State: trace.Pending}
	if job.Eligible.Or(Never) <= moment {
		then.Eligible = job.Eligible
	}
	for i, attempt := range job.Attempts {
		if attempt.End <= moment {
			then.Attempts, then.Restarts = job.Attempts[:i+1:i+1], opt.Of(int64(i+1))
		} else if attempt.Start <= moment {
			then.State = trace.Running
			then.Start = opt.Of(attempt.Start)
			then.Nodelist = attempt.Nodelist
			then.Alloc = attempt.Alloc
			then.Resized = resizedBy(attempt.Resized, moment)
			return then
		}
	}
	if job.State == trace.Pending {
		then.Reason, then.Priority, then.Restarts = job.Reason, job.Priority, job.Restarts
		then.Sharing = job.Sharing
	} else if job.Start.Or(Never) <= moment || awaitsResume(job) {
		*then = job.Outcome
		then.End = opt.Int{}
		then.Extra = nil
		then.Resized = resizedBy(job.Resized, moment)
		if job.State != trace.Suspended {
			then.State = trace.Running
		}
	}
	return then
}

// applySnapshot corrects a job's warm outcome by what the checkpoint knows of it.
func (l *Loop) applySnapshot(ticket *Ticket) {
	i, found := slices.BinarySearchFunc(l.snapshots, ticket.ID, func(s simstate.Snapshot, id int64) int {
		return cmp.Compare(s.Job, id)
	})
	if !found {
		return
	}
	snapshot, then := &l.snapshots[i], ticket.Warm
	ticket.Snapshot = snapshot
	then.Eligible, then.Priority, then.Suspended = snapshot.Eligible, snapshot.Priority, snapshot.Suspended
	if snapshot.IsSuspended {
		then.State = trace.Suspended
	}
}

// awaitsResume reports whether a stopped simulation left a job on nodes that were still resuming, with its start ahead.
func awaitsResume(job *trace.Job) bool {
	return job.Simulated && job.Start.IsSet() && job.State.InProgress()
}

func resizedBy(all []trace.Resized, moment int64) []trace.Resized {
	return slices.DeleteFunc(slices.Clone(all), func(r trace.Resized) bool { return r.Time > moment })
}
