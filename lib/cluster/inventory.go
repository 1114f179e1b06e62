package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/hostlist"
)

// AllNodes is the host list that stands for every node.
const AllNodes = "ALL"

// IsAll reports whether a host list is AllNodes, in any letter case.
func IsAll(list string) bool { return strings.EqualFold(list, AllNodes) }

// Host is a single node.
type Host struct {
	Name string
	*Node
}

// Hosts lists the machine's nodes one by one, in Slurm's order.
func (m *Machine) Hosts() ([]Host, error) {
	var hosts []Host
	for i := range m.Nodes {
		names, err := hostlist.Expand(m.Nodes[i].Names)
		if err != nil {
			return nil, err
		}
		if len(hosts)+len(names) > hostlist.MaxHosts {
			return nil, fmt.Errorf("the machine has more than the limit of %d nodes", hostlist.MaxHosts)
		}
		for _, name := range names {
			hosts = append(hosts, Host{name, &m.Nodes[i]})
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return hostlist.Compare(a.Name, b.Name) })
	for i := 1; i < len(hosts); i++ {
		if hosts[i].Name == hosts[i-1].Name {
			return nil, fmt.Errorf("node %s is defined twice", hosts[i].Name)
		}
	}
	return hosts, nil
}

// Inventory is a machine's nodes, numbered in Slurm's order. The zero value has none.
type Inventory struct {
	Hosts   []Host
	numbers map[string]int
}

// Inventory numbers the machine's nodes. They point into the machine.
func (m *Machine) Inventory() (Inventory, error) {
	hosts, err := m.Hosts()
	inventory := Inventory{Hosts: hosts, numbers: make(map[string]int, len(hosts))}
	for i, host := range hosts {
		inventory.numbers[host.Name] = i
	}
	return inventory, err
}

// Number returns the number of the named node.
func (v *Inventory) Number(name string) (number int, known bool) {
	number, known = v.numbers[name]
	return number, known
}

// Find returns the numbers of the nodes in a host list or AllNodes, in the list's order, and the
// names that are not the machine's.
func (v *Inventory) Find(list string) (nodes []int, unknown []string, err error) {
	return v.AppendFound(nil, list)
}

// AppendFound is Find into a slice that the caller reuses.
func (v *Inventory) AppendFound(nodes []int, list string) (_ []int, unknown []string, err error) {
	if number, single := v.numbers[list]; single {
		return append(nodes, number), nil, nil
	}
	if IsAll(list) {
		for number := range v.Hosts {
			nodes = append(nodes, number)
		}
		return nodes, nil, nil
	}
	names, err := hostlist.Expand(list)
	for _, name := range names {
		if number, known := v.numbers[name]; known {
			nodes = append(nodes, number)
		} else {
			unknown = append(unknown, name)
		}
	}
	return nodes, unknown, err
}

// Names returns the host list of some nodes.
func (v *Inventory) Names(nodes []int) string {
	names := make([]string, len(nodes))
	for i, number := range nodes {
		names[i] = v.Hosts[number].Name
	}
	return hostlist.Compress(names)
}
