package oversub

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// Stop implements engine.Overlay.
func (m *Model) Stop(given *engine.Job) *simstate.Pace {
	j := *engine.At(&m.jobs, given)
	switch {
	case j == nil:
		return nil
	case !j.started:
		return &simstate.Pace{Offered: j.offered}
	}
	j.advance(m.engine.Now())
	j.recordSharing(m.engine.Now())
	saved := &simstate.Pace{Tenancy: j.tenancy, Progress: j.progress, FirstCPUs: j.firstCPUs, Confined: j.confined}
	if j.confineAt != sim.Never {
		saved.ConfineAt = opt.Of(j.confineAt)
	}
	if at := j.tenants[0].node.preemptAt; j.extra && at != sim.Never {
		saved.PreemptAt = opt.Of(at)
	}
	return saved
}

// resume takes the place of the first second's decisions, which were made before the stop.
func (m *Model) resume() {
	for _, j := range m.jobs {
		if j != nil && j.Pace() != nil {
			m.restore(j, j.Pace())
		}
	}
	for _, n := range m.touched {
		slices.SortFunc(n.tenants, func(a, b *tenant) int { return cmp.Compare(a.job.tenancy, b.job.tenancy) })
		n.measure()
		m.noteSpare(n)
	}
	m.shareCPU()
}

func (m *Model) restore(j *job, saved *simstate.Pace) {
	j.offered = saved.Offered
	if !j.started || saved.FirstCPUs <= 0 && !j.extra {
		return
	}
	j.attempt = attempt{
		started: true, extra: j.extra, firstCPUs: saved.FirstCPUs, confined: saved.Confined, tenants: j.tenants,
		confineAt: saved.ConfineAt.Or(sim.Never), progress: saved.Progress, since: j.since, tenancy: saved.Tenancy,
	}
	m.tenancies = max(m.tenancies, j.tenancy)
	j.divideUse()
	j.advance(m.engine.Now())
	if at, isShort := saved.PreemptAt.Get(); isShort {
		m.preemptAt(j.tenants[0].node, at)
	}
}
