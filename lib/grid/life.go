package grid

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// newTracker returns what holds jobs back from the broker until they are eligible.
func (m *model) newTracker() *lifecycle.Tracker {
	tracker := lifecycle.New(m.loop, lifecycle.Hooks{
		Enqueue: func(slot int) { m.backlog.ready = append(m.backlog.ready, m.jobs[slot]) },
		Cancel:  func(slot int, reason string) { m.cancel(m.jobs[slot], reason) },
	})
	tracker.Rules.KillInvalid = true // No grid has an operator who mends a failed dependency.
	return tracker
}

// admit takes a new job into the system.
func (m *model) admit(j *job) error {
	if err := m.life.Add(&j.life, j.Ticket); err != nil {
		return err
	}
	if j.life.Slot == len(m.jobs) {
		m.jobs = append(m.jobs, nil)
	}
	m.jobs[j.life.Slot] = j
	m.life.Admit(&j.life)
	if j.Ticket != nil && j.Warm != nil && j.Warm.Start.IsSet() {
		m.resume(j, j.Warm)
	}
	return nil
}

// update holds or releases a job that has not started, or changes its time limit.
func (m *model) update(change *trace.JobUpdate) {
	life := m.life.Find(change.Job)
	if life == nil || life.Phase() > lifecycle.Eligible || change.Held == nil && !change.TimeLimit.IsSet() {
		m.loop.Remarks.Count(1, "job update", "ignored, because a grid follows only the holds and time limits of jobs that wait")
		return
	}
	j := m.jobs[life.Slot]
	isJob := func(other *job) bool { return other == j }
	if s := j.queuedAt; s != nil {
		j.leaveQueue()
		s.queue = slices.DeleteFunc(s.queue, isJob)
		m.markChanged(s)
	}
	for _, list := range []*[]*job{&m.backlog.ready, &m.backlog.stranded, &m.backlog.declined} {
		*list = slices.DeleteFunc(*list, isJob)
	}
	life.Amend(change)
	j.limit = float64(life.Requested().TimeLimit.Or(0))
	m.life.Reconsider(life)
	m.setReason(j, life.Reason)
}

func (m *model) cancel(j *job, reason string) {
	if j.attempt != nil {
		j.attempt.kill(m, trace.Cancelled)
		return
	}
	if s := j.queuedAt; s != nil {
		j.leaveQueue()
		m.markChanged(s)
	}
	j.State, j.End, j.Reason = trace.Cancelled, opt.Of(m.loop.Now()), reason
	m.finish(j)
}

// finish gives back a job whose outcome is filled in.
func (m *model) finish(j *job) {
	m.jobs[j.life.Slot], j.Ticket = nil, nil
	m.life.Finish(&j.life)
}
