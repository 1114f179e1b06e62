package grid

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Rewind has a stopped run go on exactly, by playing its past again. That takes no longer than it took the first time,
// and spares a checkpoint every transfer, copy and policy's state. The trace's header must name the new run's options:
// if those or the trace have changed, or the stopped run itself began warm, the stop stays an ordinary warm start.
func Rewind(t *trace.Trace) {
	if t.CheckpointHolds() {
		t.Header.AsOf = opt.Int{}
	}
	t.Machine.Checkpoint = nil
}

// recall takes a job that had ended before a warm start.
func (m *model) recall(ended *trace.Job) {
	m.life.Recall(ended)
	m.precedents.note(ended, m.demandOf(ended))
	keeper := m.byName[cmp.Or(gridOf(ended).Destination, ended.Site)]
	if ended.Simulated && ended.State == trace.Completed && keeper != nil {
		bytes := gridOf(ended).OutputBytes.Or(0)
		keeper.use(bytes)
		keeper.store(bytes)
	}
}

// resume puts a job that was running at a warm start back on its host, with its input at hand.
func (m *model) resume(j *job, warm *trace.Outcome) {
	h := m.hosts[warm.Nodelist]
	if s := m.byName[warm.Site]; s != nil && warm.Nodelist == "" { // PanDA's history names no hosts.
		h = s.hosts.first(j.want)
	}
	if h == nil || !h.free.holds(j.want) {
		m.loop.Remarks.Count(1, "job", "running at the warm start, but brokered anew because no known host has room for it")
		return
	}
	start, soFar := warm.Start.Or(0), cmp.Or(warm.Staging, new(trace.Staging))
	a := &attempt{
		job: j, host: h, fate: m.drawFate(j, h.site), timing: j.timingOn(h), step: reading, since: start * ticksPerSecond,
	}
	a.staging = *soFar
	a.staging.Compute, a.staging.StageOut, a.staging.FailedIn = 0, 0, ""
	a.staging.Transfers = slices.DeleteFunc(slices.Clone(soFar.Transfers), func(t trace.Transfer) bool {
		return t.For == trace.ForOutput || t.For == trace.ForLog
	})
	if a.fate.phase == cluster.StageIn && soFar.Compute > 0 {
		a.fate = fate{} // It has got past that.
	}
	a.reserve(0, h.site)
	a.occupy(m, start)
	stageIn := max(soFar.StageIn, a.readTime())
	if left := stageIn - a.phaseTime(m); left > 0 {
		a.wait(m, left)
		return
	}
	stagedIn := a.since + int64(stageIn*ticksPerSecond)
	due := a.catchUp(m, stagedIn)
	a.wait(m, float64(due-m.tick)/ticksPerSecond)
}

// catchUp goes through the steps that lie between the end of stage-in and now, on a clock that it
// sets back meanwhile. It returns the tick at which the step that it stops in ends.
func (a *attempt) catchUp(m *model, stagedIn int64) (due int64) {
	now := m.tick
	defer func() { m.tick = now }()
	m.tick = stagedIn
	if a.timing.replays {
		a.fitTransfers(m)
	}
	if a.fate.phase != cluster.StageIn {
		a.enter(m, computing)
		due = m.after(a.computeTime())
		if due > now {
			return due
		}
		m.tick = due
	}
	a.enter(m, writing)
	return m.after(a.writeTime())
}
