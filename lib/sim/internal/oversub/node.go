package oversub

import (
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

type node struct {
	index        int
	cpus, memory int64
	backed       int64     // The cores that its memory can back.
	tenants      []*tenant // Oldest first.

	heldCPUs  int64 // By regular jobs.
	load      load
	preemptAt int64 // When its shortage of CPU will have outlasted the grace period.
	touched   bool
}

// tenant is a job's part on one node.
type tenant struct {
	job          *job
	node         *node
	cpus, memory int64   // What it holds, which for an extra job is nothing.
	part         float64 // Of the job's busy cores, those that are here.
}

// addNodes takes a pool as one node with memory enough.
func (m *Model) addNodes() {
	hardware := m.engine.Hardware
	if hardware.Flat {
		m.addNode(hardware.CPUs, engine.Boundless)
	} else {
		for _, n := range hardware.Nodes {
			m.addNode(int64(n.Usable.CPUs), n.Usable.Memory)
		}
	}
	m.spare = nodeset.New(len(m.nodes))
}

func (m *Model) addNode(cpus, memory int64) {
	n := node{
		index:     len(m.nodes),
		cpus:      cpus,
		memory:    memory,
		backed:    payload.BackedCores(memory, m.options.Swap),
		preemptAt: sim.Never,
	}
	if !m.options.NoExtras && n.backed <= cpus {
		m.engine.Remarks.Count(1, "node", "memory backs no more cores than there are, so they take no extra job when full")
	}
	m.nodes = append(m.nodes, n)
}

func (m *Model) touch(n *node) {
	if !n.touched {
		n.touched, m.touched = true, append(m.touched, n)
	}
}
