package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// machine is what a trace's machine offers, and how much of it is taken.
type machine struct {
	records          *cluster.Machine
	settings         cluster.Effective
	leaves           []map[*node]bool // The nodes of each leaf switch.
	textbook         bool             // The policy enforces no limits on users and accounts.
	flat             bool             // There are no nodes, partitions or limits, but at most a pool.
	cpus             *resource        // All of them; nil where the trace has no machine.
	inventory        cluster.Inventory
	nodes            []*node // Empty on a flat machine.
	sites            map[string]string
	licenses         map[string]*resource
	partitions       map[string]*partition
	defaultPartition string
	accounting
}

// resource is an amount of something, and how much of it is taken.
type resource struct {
	name       string
	has, taken int64
}

type node struct {
	name     string
	features cluster.Words
	threads  int64 // Of a core.
	cpus     resource
	memory   *resource            // Nil where it is not consumed.
	gres     map[string]*resource // By name, and by name:type.
	service  trace.Service
	lastUp   int64                // For a node that is out of service, or has come back.
	shared   map[string]*resource // By partition: its CPUs, once for each job that may share one.
	runs     []*run
}

type partition struct {
	*cluster.Partition
	nodes map[*node]bool
}

func (a *auditor) readMachine(m *cluster.Machine) (err error) {
	a.records, a.settings = m, m.Settings.Effective("")
	a.textbook = a.isTextbook()
	a.flat = m.Pool != nil || a.header.Simulation != nil && a.header.Simulation.Flat
	if err := a.readNodes(m); err != nil {
		return err
	}
	switch {
	case m.Pool != nil:
		a.cpus = &resource{name: "the pool's CPUs", has: m.Pool.CPUs}
	case len(m.Nodes) == 0:
		a.cpus = nil
		a.skip("capacity, placement and outages: the trace has no machine")
	}
	if a.flat {
		a.inventory, a.nodes = cluster.Inventory{}, nil
		return nil
	}
	if a.licenses, err = resourcesOf(a.settings.Licenses, "the cluster's licenses for "); err != nil {
		return fmt.Errorf("licenses: %w", err)
	}
	a.sites = map[string]string{}
	for _, site := range m.Sites {
		a.sites[site.Name] = site.Nodes
	}
	for _, s := range m.Switches {
		nodes, err := a.nodeSet(s.Nodes)
		if err != nil {
			return fmt.Errorf("switch %s: %w", s.Name, err)
		}
		a.leaves = append(a.leaves, nodes)
	}
	return a.readConfiguration()
}

// readConfiguration reads the part of the records that can change within a trace.
func (m *machine) readConfiguration() error {
	m.settings = m.records.Settings.Effective("")
	m.accounting = readAccounting(m.records, m.settings.Enforces("limits") && !m.textbook)
	return m.readPartitions(m.records.Partitions)
}

func (m *machine) readNodes(from *cluster.Machine) (err error) {
	if m.inventory, err = from.Inventory(); err != nil {
		return err
	}
	m.cpus = &resource{name: "the machine's CPUs"}
	for _, host := range m.inventory.Hosts {
		n := &node{name: host.Name, features: host.Features, threads: host.Threads(), service: trace.Up, lastUp: -forever}
		n.cpus = resource{name: host.Name + "'s CPUs", has: host.CPUs}
		if host.State != "" {
			n.service = trace.Service(strings.ToLower(host.State))
		}
		if memory, known := host.UsableMemory().Get(); known && m.settings.CountsMemory() {
			n.memory = &resource{name: host.Name + "'s MiB of memory", has: memory}
		}
		if n.gres, err = resourcesOf(host.Gres, host.Name+"'s "); err != nil {
			return fmt.Errorf("node %s: %w", host.Name, err)
		}
		m.nodes = append(m.nodes, n)
		m.cpus.has += host.CPUs
	}
	return nil
}

// countsOf reads a list of GRES or licenses. One with a type counts under both its names.
func countsOf(list string) (map[string]int64, error) {
	resources, err := cluster.ParseResources(strings.ToLower(list))
	if len(resources) == 0 {
		return nil, err
	}
	counts := cluster.TRES{}
	counts.AddResources("", resources, 1)
	return counts, nil
}

func resourcesOf(list, owner string) (map[string]*resource, error) {
	counts, err := countsOf(list)
	resources := map[string]*resource{}
	for name, count := range counts {
		resources[name] = &resource{name: owner + name, has: count}
	}
	listed, _ := cluster.ParseResources(strings.ToLower(list)) // countsOf has reported a bad list.
	for name, resource := range resources {
		if slices.ContainsFunc(listed,
			func(r cluster.Resource) bool { return r.NoConsume && strings.HasPrefix(name+":", r.Name+":") }) {
			resource.has = forever
		}
	}
	return resources, err
}

// resourceOf finds a resource, and adds an empty one where its owner lacks it.
func resourceOf(resources map[string]*resource, name, owner string) *resource {
	if resources[name] == nil {
		resources[name] = &resource{name: owner + name}
	}
	return resources[name]
}

func (m *machine) readPartitions(partitions []cluster.Partition) error {
	m.partitions = map[string]*partition{}
	for i := range partitions {
		p := &partitions[i]
		nodes, err := m.nodeSet(p.Nodes)
		if err != nil {
			return fmt.Errorf("partition %s: %w", p.Name, err)
		}
		m.partitions[p.Name] = &partition{p, nodes}
		if p.Default {
			m.defaultPartition = p.Name
		}
	}
	return nil
}

// find returns the listed nodes in the list's order, and the names that are not the machine's.
func (m *machine) find(list string) (nodes []*node, unknown []string, err error) {
	numbers, unknown, err := m.inventory.Find(list)
	for _, number := range numbers {
		nodes = append(nodes, m.nodes[number])
	}
	return nodes, unknown, err
}

func (m *machine) nodeSet(list string) (map[*node]bool, error) {
	set := map[*node]bool{}
	nodes, _, err := m.find(list)
	for _, n := range nodes {
		set[n] = true
	}
	return set, err
}
