package oversub

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// niceStep is the factor by which Linux's scheduler lowers a thread's weight for each step of nice.
const niceStep = 1.25

// load is what a node's jobs are really asking of it.
type load struct {
	regular, extra           float64 // Cores that the jobs would keep busy.
	regularShare, extraShare float64 // The part of those that they get.
	memory                   int64
	extraCPUs                int64 // What the extra jobs would hold as regular ones.
}

func (n *node) measure() {
	n.load = load{}
	for _, t := range n.tenants {
		j := t.job
		cores := j.allowed() * t.part
		if j.extra {
			n.load.memory += j.use.memory.Or(j.memory)
			n.load.extra += cores
			n.load.extraCPUs += j.CPUs
		} else {
			n.load.memory += j.use.memory.Or(t.memory)
			n.load.regular += cores
		}
	}
}

func (n *node) isShortOfCPU() bool { return n.load.regular+n.load.extra > float64(n.cpus)+slack }

func (n *node) isShortOfMemory() bool {
	return n.load.memory > n.memory || n.heldCPUs+n.load.extraCPUs > n.backed
}

// enforceLimits preempts a node's newest extra jobs while it is short.
func (m *Model) enforceLimits(n *node) {
	now := m.engine.Now()
	for n.measure(); n.load.extraCPUs > 0; n.measure() {
		if n.isShortOfCPU() && n.preemptAt == sim.Never {
			m.preemptAt(n, now+m.options.Grace)
		}
		if !n.isShortOfMemory() && (!n.isShortOfCPU() || now < n.preemptAt) {
			break
		}
		m.preempt(n.newestExtra())
	}
	if n.load.extraCPUs == 0 || !n.isShortOfCPU() {
		n.preemptAt = sim.Never
	}
}

func (m *Model) preemptAt(n *node, at int64) {
	n.preemptAt = at
	m.alarms.Add(at, alarm{node: n})
}

func (n *node) newestExtra() *job {
	for _, t := range slices.Backward(n.tenants) {
		if t.job.extra {
			return t.job
		}
	}
	return nil
}

// shareCPU sets the speed of the jobs on the nodes whose load changed.
func (m *Model) shareCPU() {
	for _, n := range m.touched {
		n.divide(math.Pow(niceStep, -float64(m.options.ExtraNice)))
	}
	for _, n := range m.touched {
		for _, t := range n.tenants {
			// A job on many nodes is paced once, not once for each.
			if j := t.job; j.pacedIn != m.round+1 && j.Phase() == engine.Running {
				j.pacedIn = m.round + 1
				m.pace(j)
			}
		}
		n.touched = false
	}
	m.touched = m.touched[:0]
	m.round++
}

// divide shares a node's CPUs as a fair scheduler does: by busy threads, weighted by nice.
func (n *node) divide(extraWeight float64) {
	l, cpus := &n.load, float64(n.cpus)
	l.regularShare, l.extraShare = 1, 1
	if !n.isShortOfCPU() {
		return
	}
	regular := min(l.regular, max(cpus-l.extra, cpus*l.regular/(l.regular+extraWeight*l.extra)))
	if l.regular > 0 {
		l.regularShare = regular / l.regular
	}
	if l.extra > 0 {
		l.extraShare = (cpus - regular) / l.extra
	}
}

// pace sets a job's speed, which is that of its slowest node.
func (m *Model) pace(j *job) {
	speed := 1.0
	if j.use.cores > 0 {
		for _, t := range j.tenants {
			if j.extra {
				speed = min(speed, t.node.load.extraShare)
			} else {
				speed = min(speed, t.node.load.regularShare)
			}
		}
		speed *= j.allowed() / j.use.cores
	}
	j.advance(m.engine.Now())
	if speed != j.speed {
		j.speed = speed
		m.engine.SetRunTime(j.Job, j.Elapsed(j.since)+j.secondsTo(float64(j.Duration())))
	}
	m.wakeAt(j, j.nextChange())
}
