package oversub

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/payload"
)

// admitExtraJobs tries the pairs of node and job that are new: the nodes whose load changed
// against all candidates, then the new candidates against all nodes.
func (m *Model) admitExtraJobs() {
	for _, n := range m.touched {
		m.fill(n)
	}
	for _, p := range []pattern{cpuBound, ioBound} {
		for j := range m.queue.candidates(p) {
			if !j.offered {
				m.offer(j)
			}
		}
	}
}

func (m *Model) fill(n *node) {
	if !m.noteSpare(n) {
		return
	}
	for j := range m.queue.candidates(n.complement()) {
		if m.startExtra(j, n) && !m.spare.Has(n.index) {
			return
		}
	}
}

func (m *Model) offer(j *job) {
	for i := range m.spare.All {
		if n := &m.nodes[i]; n.complement() == j.pattern && m.startExtra(j, n) {
			return
		}
	}
	j.offered = true
}

// startExtra starts a job on a node if the node has enough for it and the scheduler's rules allow.
func (m *Model) startExtra(j *job, n *node) bool {
	if !n.admits(j) {
		return false
	}
	started, err := m.engine.StartExtra(j.Job, n.index)
	m.failure = cmp.Or(m.failure, err)
	if started {
		n.measure()
		m.noteSpare(n)
		m.again = true
	}
	return started
}

func (m *Model) noteSpare(n *node) bool {
	spare := n.heldCPUs > 0 && n.idle() >= m.options.IdleCores-slack &&
		n.memory-n.load.memory >= payload.MemoryPerCore && n.heldCPUs+n.load.extraCPUs < n.backed
	m.spare.Put(n.index, spare)
	return spare
}

// idle returns the cores that regular jobs hold and nobody uses. Those that nobody holds are
// the scheduler's: using them would be backfilling, not oversubscription.
func (n *node) idle() float64 {
	return float64(min(n.heldCPUs, n.cpus)) - n.load.regular - n.load.extra
}

// complement returns the pattern that the node's regular jobs lack.
func (n *node) complement() pattern {
	if patternOf(n.load.regular, min(n.heldCPUs, n.cpus)) == cpuBound {
		return ioBound
	}
	return cpuBound
}

// admits reports whether a node with something to spare has enough for the job.
func (n *node) admits(j *job) bool {
	return j.CPUs <= n.cpus && max(j.meanUse, j.phases[0].cores) <= n.idle()+slack &&
		n.heldCPUs+n.load.extraCPUs+j.CPUs <= n.backed &&
		max(j.memory, j.CPUs*payload.MemoryPerCore) <= n.memory-n.load.memory
}
