package slurmconf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

// addNodes adds a count or a list of nodes, modelled on one that the machine has.
func (s *setter) addNodes(which string, pairs []pair) error {
	partitions := take(&pairs, "Partition")
	model, err := s.modelNode(take(&pairs, "Like"), partitions)
	if err != nil {
		return err
	}
	if model.CPUs == 0 && len(pairs) == 0 {
		return errors.New("the machine has no node to copy; describe them, as in 'Nodes+=64 CPUs=32 RealMemory=128G'")
	}
	names, err := s.newNames(which, model.Name)
	if err != nil {
		return err
	}
	node := *model.Node
	node.Names, node.State = hostlist.Compress(names), ""
	if err := s.reshape(&node, pairs); err != nil {
		return err
	}
	s.machine.Nodes = append(s.machine.Nodes, node)
	if _, err := s.machine.Hosts(); err != nil {
		return err
	}
	for i := range s.machine.Partitions {
		p := &s.machine.Partitions[i]
		if p.Nodes != cluster.AllNodes &&
			(slices.Contains(partitions, p.Name) || len(partitions) == 0 && lists(p.Nodes, model.Name)) {
			p.Nodes = joinLists(p.Nodes, names)
		}
	}
	s.cable(names, model.Name)
	return nil
}

// modelNode returns the node named, or else the last of the commonest kind in the partition.
func (s *setter) modelNode(like, partitions cluster.Words) (cluster.Host, error) {
	hosts, err := s.pool(partitions)
	if err == nil && len(like) > 0 {
		hosts, err = s.hostsIn(strings.Join(like, ","))
	}
	type kind struct {
		cpus, memory int64
		gres         string
	}
	counts, highest := map[kind]int{}, 0
	model := cluster.Host{Name: "n0", Node: new(cluster.Node)}
	for _, host := range hosts {
		k := kind{host.CPUs, host.Memory.Or(0), host.Gres}
		counts[k]++
		if counts[k] >= highest {
			model, highest = host, counts[k]
		}
	}
	return model, err
}

// newNames expands a list, or makes a count of names by carrying on the model's numbering.
func (s *setter) newNames(which, model string) ([]string, error) {
	if strings.Trim(which, "-0123456789") != "" {
		return hostlist.Expand(which)
	}
	count, err := strconv.Atoi(which)
	if err != nil || count < 1 || count > hostlist.MaxHosts {
		return nil, fmt.Errorf("the count of nodes must be from 1 to %d", hostlist.MaxHosts)
	}
	hosts, err := s.machine.Hosts()
	if err != nil {
		return nil, err
	}
	prefix, last := strings.TrimRight(model, "0123456789"), 0
	for _, host := range hosts {
		if digits, found := strings.CutPrefix(host.Name, prefix); found {
			number, _ := strconv.Atoi(digits) // Another kind of name counts as 0.
			last = max(last, number)
		}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", prefix, len(model)-len(prefix), last+1+i)
	}
	return names, nil
}

// cable puts new nodes on new leaf switches as large as the model's and under the same parents.
// In a tree of one switch they join that.
func (s *setter) cable(names []string, model string) {
	m := s.machine
	leaf := find(m.Switches, func(sw *cluster.Switch) bool { return lists(sw.Nodes, model) })
	if leaf == nil {
		return
	}
	isParent := func(sw *cluster.Switch) bool { return lists(sw.Switches, leaf.Name) }
	if find(m.Switches, isParent) == nil {
		leaf.Nodes = joinLists(leaf.Nodes, names)
		return
	}
	siblings, _ := hostlist.Expand(leaf.Nodes) // It has just been expanded.
	var added []string
	for group := range slices.Chunk(names, len(siblings)) {
		added = append(added, "leaf-"+group[0])
		m.Switches = append(m.Switches, cluster.Switch{Name: "leaf-" + group[0], Nodes: hostlist.Compress(group)})
	}
	for i := range m.Switches {
		if parent := &m.Switches[i]; isParent(parent) {
			parent.Switches = joinLists(parent.Switches, added)
		}
	}
}

// lists reports whether a host list holds a name. A bad list holds none.
func lists(list, name string) bool {
	names, _ := hostlist.Expand(list)
	return slices.Contains(names, name)
}

func joinLists(list string, more []string) string {
	names, err := hostlist.Expand(list)
	if err != nil {
		return list
	}
	return compress(append(names, more...))
}
