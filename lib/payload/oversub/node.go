package oversub

import (
	"errors"
	"iter"
	"math/bits"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// boundless is the memory of a node that states none.
const boundless = 1 << 60

// nodeKind is the size of a node, and in model.kinds how many there are of that size.
type nodeKind struct{ cpus, memory, count int64 }

type node struct {
	nodeKind
	index   int
	name    string
	backed  int64 // The cores that its memory can back.
	closed  bool
	tenants []*tenant // Oldest first.

	heldCPUs, heldMemory int64 // By regular jobs.
	load                 load
	preemptAt            int64 // When its shortage of CPU will have outlasted the grace period.
	touched              bool
}

// tenant is a job's part on one node. An extra job holds nothing.
type tenant struct {
	job          *job
	node         *node
	cpus, memory int64
}

func (m *model) addNodes(machine *cluster.Machine) error {
	hosts, err := machine.Hosts()
	switch {
	case err != nil:
		return err
	case len(hosts) > 0:
		m.byName = make(map[string]*node, len(hosts))
	case machine.Pool == nil:
		return errors.New("oversubscription needs a machine with nodes")
	default:
		m.loop.Remarks.Sayf("the machine is flat, so it is taken as one node of %d CPUs with memory enough", machine.Pool.CPUs)
		hosts = []cluster.Host{{Node: &cluster.Node{CPUs: machine.Pool.CPUs}}}
	}
	if len(machine.Partitions) > 1 || len(machine.QOS) > 1 || len(machine.Associations) > 0 {
		m.loop.Remarks.Sayf("partitions, QOS and priorities are not modelled with oversubscription: all nodes serve one queue")
	}
	m.nodes, m.roomy, m.spare = make([]node, len(hosts)), newNodeSet(len(hosts)), newNodeSet(len(hosts))
	for i, host := range hosts {
		m.addNode(i, host)
	}
	return nil
}

func (m *model) addNode(index int, host cluster.Host) {
	kind := nodeKind{cpus: host.UsableCPUs(), memory: boundless}
	if memory, stated := host.Memory.Get(); stated {
		kind.memory = memory - host.SpecMemory.Or(0)
	}
	n := &m.nodes[index]
	*n = node{nodeKind: kind, index: index, name: host.Name, closed: host.State != "", preemptAt: sim.Never}
	n.backed = payload.BackedCores(n.memory, m.Swap)
	if !m.NoExtras && n.backed <= n.cpus {
		m.loop.Remarks.Count(1, "node", "memory backs no more cores than there are, so they take no extra job when full")
	}
	if m.byName != nil {
		m.byName[n.name] = n
	}
	m.roomy.put(index, !n.closed)
	known := slices.IndexFunc(m.kinds, func(k nodeKind) bool { return k.cpus == kind.cpus && k.memory == kind.memory })
	if known < 0 {
		known, m.kinds = len(m.kinds), append(m.kinds, kind)
	}
	m.kinds[known].count++
}

func (m *model) touch(n *node) {
	if !n.touched {
		n.touched, m.touched = true, append(m.touched, n)
	}
}

// hold changes what regular jobs hold of a node.
func (m *model) hold(n *node, cpus, memory int64) {
	n.heldCPUs, n.heldMemory = n.heldCPUs+cpus, n.heldMemory+memory
	m.roomy.put(n.index, !n.closed && n.heldCPUs < n.cpus)
	m.touch(n)
}

// nodesNamed returns a host list's nodes, or none if the machine lacks any of them.
func (m *model) nodesNamed(list string) []*node {
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil
	}
	nodes := make([]*node, len(names))
	for i, name := range names {
		if nodes[i] = m.byName[name]; nodes[i] == nil {
			return nil
		}
	}
	return nodes
}

func (m *model) changeService(event *trace.NodeEvent) error {
	names, err := hostlist.Expand(event.Nodes)
	if err != nil {
		return err
	}
	for _, name := range names {
		n := m.byName[name]
		if n == nil {
			m.loop.Remarks.Count(1, "node", "named by an event but not in the machine")
			continue
		}
		for event.State == trace.Down && len(n.tenants) > 0 {
			if j := n.tenants[0].job; j.NoRequeue {
				m.end(j, trace.NodeFail)
			} else {
				m.requeue(j, trace.NodeFail)
			}
		}
		n.closed, m.blocked = event.State != trace.Up, nil
		m.hold(n, 0, 0)
	}
	return nil
}

// nodeSet holds nodes by index.
type nodeSet []uint64

func newNodeSet(nodes int) nodeSet { return make(nodeSet, (nodes+63)/64) }

func (s nodeSet) put(index int, in bool) {
	if s[index/64] &^= 1 << (index % 64); in {
		s[index/64] |= 1 << (index % 64)
	}
}

func (s nodeSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
