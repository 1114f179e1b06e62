package grid

import (
	"math"

	"github.com/jobtrace/jobtrace/internal/cluster/piloterror"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// step is what an attempt is busy with.
type step uint8

const (
	fetching step = iota // Stage-in: it waits for its input's transfers.
	reading              // Stage-in: it sets up, and reads the input.
	computing
	writing // Stage-out: it writes the output.
	sending // Stage-out: it waits for the transfer of the output or the log.
	over
)

// attempt is a job on a host. It holds its cores from the start of stage-in to the end of stage-out.
type attempt struct {
	job       *job
	host      *host
	fate      fate
	timing    timing
	step      step
	since     int64 // The tick at which the phase began.
	due       int64 // The tick at which the step ends, if that is known.
	awaited   int
	transfers []*transfer
	pinned    []*replica
	reserved  [2]*site // Where room is held for the output: the job's own site, and its destination.
	staging   trace.Staging
	// Most attempts need no more than this, and one allocation keeps it together in the cache.
	space struct {
		transfers [4]*transfer
		pinned    [4]*replica
		moves     [2]trace.Transfer
	}
}

// start begins an attempt, and reports false if its site's storage has no room for it now.
func (m *model) start(j *job, h *host) bool {
	a := &attempt{job: j, host: h, fate: m.drawFate(j, h.site), timing: j.timingOn(h), since: m.tick}
	a.transfers, a.pinned, a.staging.Transfers = a.space.transfers[:0], a.space.pinned[:0], a.space.moves[:0]
	failsAtOnce := a.fate.phase == cluster.StageIn // It fails before it fetches anything.
	if !failsAtOnce && !a.claimStorage(m) {
		m.setReason(j, reasonFull)
		return false
	}
	j.leaveQueue()
	a.occupy(m, m.loop.Now())
	if !failsAtOnce {
		a.fetchInputs(m)
	}
	if j.fullDemand != nil && j.demand.measured && !a.timing.replays {
		m.loop.Remarks.Count(1, "job", "really failed but ran at another site, with the work of a like job that completed")
	}
	if a.awaited == 0 {
		a.fire(m)
	}
	return true
}

func (a *attempt) occupy(m *model, start int64) {
	j, h := a.job, a.host
	h.take(j.want, +1)
	h.attempts = append(h.attempts, a)
	j.attempt = a
	h.site.Running++
	h.site.StagingIn++
	m.running++
	j.life.StartedAt = start
	m.life.Start(&j.life)
	m.backlog.changed = true
	j.State = trace.Running
	j.Start = opt.Of(start)
	j.Site = h.site.Name
	j.Nodelist = h.name
	m.loop.Changed(&j.Job)
}

func (a *attempt) isPending(tick int64) bool { return a.step != over && tick == a.due }

// wait ends the present step after some seconds.
func (a *attempt) wait(m *model, seconds float64) {
	a.due = m.after(seconds)
	if a.due == m.tick {
		a.fire(m)
	} else {
		m.schedule(a.due, a)
	}
}

// fire ends the present step and begins the next.
func (a *attempt) fire(m *model) {
	a.due = -1
	a.forgetTransfers()
	failsIn := a.fate.phase
	switch {
	case a.step == fetching:
		if a.timing.replays {
			a.fitTransfers(m)
		}
		a.enter(m, reading)
		a.wait(m, a.readTime())
	case a.step == reading && failsIn != cluster.StageIn:
		a.enter(m, computing)
		a.wait(m, a.computeTime())
	case a.step == reading, a.step == computing:
		a.enter(m, writing)
		a.wait(m, a.writeTime())
	case a.step == writing && a.fate.losesOutput():
		a.sendLog(m)
	case a.step == writing:
		a.sendOutput(m)
	default:
		a.end(m, "")
	}
}

func (a *attempt) readTime() float64 {
	if a.fate.phase == cluster.StageIn && !a.timing.replays {
		return float64(a.host.site.setup.Or(0))
	}
	return a.timing.stageIn
}

func (a *attempt) writeTime() float64 {
	if a.fate.losesOutput() && !a.timing.replays {
		return 0
	}
	return a.timing.stageOut
}

// computeTime returns how long the attempt computes: to its end, its error or its time limit.
func (a *attempt) computeTime() float64 {
	seconds := a.timing.compute
	if a.fate.phase == cluster.Compute {
		seconds *= a.fate.share
	}
	if limit := a.job.limit; 0 < limit && (limit < seconds || limit == seconds && a.job.DurationIs == trace.AtLeast) {
		a.fate = fate{phase: cluster.Compute, code: piloterror.TimeLimit, final: true, timedOut: true}
		return limit
	}
	return seconds
}

func (a *attempt) phaseTime(m *model) float64 { return float64(m.tick-a.since) / ticksPerSecond }

func (s step) phase() cluster.Phase {
	return [...]cluster.Phase{cluster.StageIn, cluster.StageIn, cluster.Compute, cluster.StageOut, cluster.StageOut, ""}[s]
}

// enter moves on to a step, and closes the phase if that begins another.
func (a *attempt) enter(m *model, next step) {
	if a.step.phase() != next.phase() {
		a.timePhase(m)
		a.since = m.tick
		if a.step.phase() == cluster.StageIn {
			a.host.site.StagingIn--
		}
	}
	a.step = next
}

func (a *attempt) timePhase(m *model) {
	seconds := math.Round(a.phaseTime(m)*1000) / 1000
	switch a.step.phase() {
	case cluster.StageIn:
		a.staging.StageIn = seconds
	case cluster.Compute:
		a.staging.Compute = seconds
	case cluster.StageOut:
		a.staging.StageOut = seconds
	}
}
