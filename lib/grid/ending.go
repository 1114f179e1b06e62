package grid

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// end closes an attempt in the given state, or with none in the one that its fate gives.
// Then it finishes the job or has it tried again.
func (a *attempt) end(m *model, state trace.State) {
	j := a.job
	a.enter(m, over)
	a.release(m)
	m.life.End(&j.life)
	j.End = opt.Of(m.loop.Now())
	j.Staging = &a.staging
	j.ErrorCode = opt.Positive(a.fate.code)
	j.State, a.staging.FailedIn = cmp.Or(state, a.fate.state()), a.fate.phase
	if j.State == trace.Completed || a.fate.final || j.NoRequeue || int64(len(j.Attempts)) >= m.Retries || m.whyNever(j) != "" {
		m.finish(j)
		return
	}
	attempts := j.Runs(0)
	j.SetOutcome(trace.Outcome{State: trace.Pending, Attempts: attempts, Restarts: opt.Of(int64(len(attempts)))})
	m.life.Requeue(&j.life)
	m.loop.Changed(&j.Job)
}

// kill ends an attempt at once.
func (a *attempt) kill(m *model, state trace.State) {
	a.abandonTransfers(m)
	if a.step != sending || a.fate.phase == "" { // Otherwise it had failed already.
		a.fate = fate{phase: a.step.phase()}
	}
	a.fate.final = a.fate.final || state == trace.Cancelled
	a.end(m, state)
}

func (f fate) state() trace.State {
	switch {
	case f.phase == "":
		return trace.Completed
	case f.timedOut:
		return trace.Timeout
	}
	return trace.Failed
}

// release gives back what the attempt holds, but for the output of one that succeeded.
func (a *attempt) release(m *model) {
	j, h := a.job, a.host
	h.take(j.want, -1)
	h.attempts = slices.DeleteFunc(h.attempts, func(other *attempt) bool { return other == a })
	j.attempt = nil
	h.site.Running--
	m.running--
	m.backlog.changed = true
	m.markChanged(h.site)
	a.unpin(m)
	keeper := cmp.Or(a.reserved[1], a.reserved[0])
	for _, s := range a.reserved {
		switch {
		case s == nil:
			continue
		case s == keeper && a.fate.phase == "":
			s.store(j.outputBytes)
		default:
			s.use(-j.outputBytes)
		}
		m.markChanged(s)
	}
}

func (a *attempt) unpin(m *model) {
	for _, r := range a.pinned {
		m.unpin(r)
	}
	clear(a.space.pinned[:])
	a.pinned = nil
}

// record fills in what a running attempt has done so far.
func (a *attempt) record(m *model) {
	m.tick = m.loop.Now() * ticksPerSecond
	a.timePhase(m)
	a.job.Staging = &a.staging
}
