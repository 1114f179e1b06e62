package oversub

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Changed implements engine.Overlay.
func (m *Model) Changed(given *engine.Job) {
	slot := engine.At(&m.jobs, given)
	if *slot == nil {
		if given.Phase() == lifecycle.Gone || given.Phase() == engine.Waiting {
			return
		}
		*slot = m.newJob(given)
	}
	j := *slot
	m.queue.remove(j)
	if j.started {
		j.advance(m.engine.Now())
		m.vacate(j)
	}
	switch given.Phase() {
	case engine.Eligible:
		j.recordLoss()
		m.queue.add(j)
	case engine.Running, engine.Suspended:
		m.occupy(j)
	case engine.Waiting:
		m.endAttempt(j)
	case lifecycle.Gone:
		*slot = nil
	}
}

// occupy puts a job on its nodes when it starts, and again after each change.
func (m *Model) occupy(j *job) {
	if !j.started {
		m.beginAttempt(j)
	}
	placement := &j.Placement
	shares := placement.Shares
	if m.engine.Hardware.Flat {
		shares = []engine.Share{{CPUs: int32(placement.CPUs)}}
	}
	var held int64
	for _, share := range shares {
		held += int64(share.CPUs)
	}
	j.firstCPUs = cmp.Or(j.firstCPUs, held)
	for _, share := range shares {
		t := &tenant{job: j, node: &m.nodes[share.Node], cpus: int64(share.CPUs), memory: share.Memory % engine.Boundless}
		if j.Phase() == engine.Suspended { // It keeps only its memory.
			t.cpus = 0
		}
		j.tenants, t.node.tenants = append(j.tenants, t), append(t.node.tenants, t)
		t.node.heldCPUs += t.cpus
		m.touch(t.node)
	}
	m.tenancies++
	j.tenancy = m.tenancies
	j.divideUse()
	j.speed = 0 // Until the CPUs are shared out, in this second.
	m.watchOveruse(j)
}

// divideUse deals a job's busy cores to its nodes, by the CPUs that it has of each.
func (j *job) divideUse() {
	if j.busyUnknown {
		j.phases[0].cores = float64(cmp.Or(j.firstCPUs, j.CPUs))
		j.use = j.phases[0]
	}
	for _, t := range j.tenants {
		t.part = 1
		if !j.extra {
			t.part = float64(t.cpus) / float64(j.firstCPUs)
		}
	}
}

func (m *Model) beginAttempt(j *job) {
	now := m.engine.Now()
	j.attempt = attempt{
		started: true, extra: j.Placement.Extra, confineAt: sim.Never, since: now, progress: float64(j.Elapsed(now)),
	}
	j.phases[len(j.phases)-1].end = float64(j.Duration())
	if then := j.Warm(); then != nil && then.Sharing != nil && then.Start.Or(sim.Never) == j.StartedAt {
		j.progress -= float64(then.Sharing.Delay)
		j.confined = then.Sharing.Confined
	}
	j.advance(now)
}

func (m *Model) vacate(j *job) {
	for _, t := range j.tenants {
		t.node.tenants = slices.DeleteFunc(t.node.tenants, func(other *tenant) bool { return other == t })
		t.node.heldCPUs -= t.cpus
		m.touch(t.node)
	}
	j.tenants, j.wake = nil, sim.Never
}

func (m *Model) endAttempt(j *job) {
	if !j.started {
		return // It has been held while it waited.
	}
	j.recordSharing(m.engine.Now())
	if j.extra && j.Record().State == trace.Preempted {
		j.lostCPU += j.cpuSecondsBy(j.progress)
	}
	j.attempt = attempt{}
	j.divideUse()
}

// wake does whatever has come due for a running job.
func (m *Model) wake(j *job) {
	now := m.engine.Now()
	j.wake = sim.Never
	j.advance(now)
	if j.extra && j.LimitEnd() <= now && !j.isDone() && j.Duration() <= j.Placement.TimeLimit.Or(0) {
		m.preempt(j) // It would have ended in time as a regular job.
		return
	}
	m.watchOveruse(j)
	for _, t := range j.tenants {
		m.touch(t.node)
	}
}

func (m *Model) preempt(j *job) {
	m.engine.PreemptExtra(j.Job)
	m.again = true
}

// watchOveruse confines a regular job once it has overused for the whole of the grace period.
func (m *Model) watchOveruse(j *job) {
	if !m.options.Confine || j.extra || j.confined || !payload.Overuses(j.use.cores, j.firstCPUs) {
		j.confineAt = sim.Never
		return
	}
	now := m.engine.Now()
	j.confineAt = min(j.confineAt, now+m.options.Grace)
	if j.confineAt <= now {
		j.confined, j.confineAt = true, sim.Never
	}
}
