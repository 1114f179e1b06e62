package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

func (s *setter) changeNodes(a assignment) error {
	switch {
	case s.machine.Pool != nil:
		return errors.New("a flat machine has no nodes; give its size with --cpus")
	case a.key != "":
		return s.editNodes(a.name, func(n *cluster.Node) error { return s.reshape(n, append([]pair{a.pair}, a.more...)) })
	case a.value == "0": // As the lower end of a sweep or a search.
		return nil
	case a.sign == "+":
		return s.addNodes(a.value, a.more)
	}
	return s.removeNodes(a.value, a.more)
}

// hostsIn returns the hosts of a list, all of which must exist, in Slurm's order.
func (s *setter) hostsIn(list string) ([]cluster.Host, error) {
	hosts, err := s.machine.Hosts()
	if err != nil || cluster.IsAll(list) || list == "*" {
		return hosts, err
	}
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, err
	}
	if lacking := undefined(names, hosts); len(lacking) > 0 {
		return nil, fmt.Errorf("there is no node %s (the machine has %s)", hostlist.Compress(lacking),
			remark.List(namesOf(s.machine.Nodes, func(n *cluster.Node) string { return n.Names })))
	}
	slices.SortFunc(names, hostlist.Compare)
	return slices.DeleteFunc(hosts, func(h cluster.Host) bool {
		_, listed := slices.BinarySearchFunc(names, h.Name, hostlist.Compare)
		return !listed
	}), nil
}

func hostNames(hosts []cluster.Host) []string {
	return namesOf(hosts, func(h *cluster.Host) string { return h.Name })
}

func (s *setter) editNodes(list string, edit func(*cluster.Node) error) error {
	hosts, err := s.hostsIn(list)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		return errors.New("it names no node")
	}
	classOf := func(name string) string {
		if hasHost(hosts, name) {
			return "picked"
		}
		return ""
	}
	return splitNodes(s.machine, classOf, func(n *cluster.Node, _ string) error { return edit(n) })
}

// reshape changes a node and keeps its CPUs in step with its sockets, cores and threads.
func (s *setter) reshape(n *cluster.Node, pairs []pair) error {
	described := nodeLine{Node: *n}
	if err := described.assign(&s.Assigner, pairs); err != nil {
		return err
	}
	sameLayout := described.socketsPerBoard == 0 && described.Sockets == n.Sockets &&
		described.CoresPerSocket == n.CoresPerSocket && described.ThreadsPerCore == n.ThreadsPerCore
	setsCPUs := slices.ContainsFunc(pairs, func(p pair) bool { return p.is("CPUs") || p.is("Procs") })
	switch perCore := max(n.Sockets.Or(1)*n.ThreadsPerCore.Or(1), 1); {
	case setsCPUs && described.CPUs == 0:
		return errors.New("a node needs at least one CPU")
	case sameLayout && described.CPUs == n.CPUs && n.CPUs > 0:
		described.Names = n.Names
		*n = described.Node
		return nil
	case sameLayout && n.Sockets.IsSet() && described.CPUs%perCore == 0:
		described.CoresPerSocket = opt.Of(described.CPUs / perCore)
	case sameLayout:
		described.Sockets, described.CoresPerSocket, described.ThreadsPerCore = opt.Int{}, opt.Int{}, opt.Int{}
	case !setsCPUs && (n.Sockets.IsSet() || described.Sockets.IsSet() && described.CoresPerSocket.IsSet()):
		described.CPUs = 0
	case !setsCPUs && described.Sockets.IsSet():
		described.CoresPerSocket = opt.Of(n.CPUs / max(described.Sockets.Or(1)*described.ThreadsPerCore.Or(1), 1))
	}
	node, err := described.finish(n.Names)
	*n = node
	return err
}

// pool returns the nodes that a count of nodes is drawn from: a partition's, else the default one's, else all.
func (s *setter) pool(partitions cluster.Words) ([]cluster.Host, error) {
	for _, name := range partitions {
		if s.machine.FindPartition(name) == nil {
			return nil, missingPartition(s.machine, name)
		}
	}
	list := cluster.AllNodes
	if p := find(s.machine.Partitions, func(p *cluster.Partition) bool {
		return p.Default && len(partitions) == 0 || len(partitions) > 0 && p.Name == partitions[0]
	}); p != nil && p.Nodes != "" {
		list = p.Nodes
	}
	return s.hostsIn(list)
}

func (s *setter) removeNodes(which string, pairs []pair) error {
	if count, err := strconv.Atoi(which); err == nil {
		hosts, err := s.pool(take(&pairs, "Partition"))
		if err != nil {
			return err
		}
		if count < 1 || count > len(hosts) {
			return fmt.Errorf("there are %s to take from", remark.Plural(int64(len(hosts)), "node"))
		}
		which = compress(hostNames(hosts[len(hosts)-count:]))
	}
	if len(pairs) > 0 {
		return fmt.Errorf("%s does not go with removing nodes", pairs[0].key)
	}
	if err := s.editNodes(which, func(n *cluster.Node) error { n.Names = ""; return nil }); err != nil {
		return err
	}
	s.machine.Nodes = slices.DeleteFunc(s.machine.Nodes, func(n cluster.Node) bool { return n.Names == "" })
	if len(s.machine.Nodes) == 0 {
		return errors.New("that would leave no node")
	}
	return pruneTo(s.machine)
}

// resizePartition buys or sells a count of nodes, or moves named ones in or out of the partition.
func (s *setter) resizePartition(p *cluster.Partition, a assignment) error {
	if _, err := strconv.Atoi(a.value); err == nil {
		return s.changeNodes(assignment{
			pair: pair{value: a.value, sign: a.sign}, more: append(a.more, pair{key: "Partition", value: p.Name}),
		})
	}
	held, heldErr := s.hostsIn(p.Nodes)
	moved, err := s.hostsIn(a.value)
	if err = cmp.Or(heldErr, err); err != nil {
		return err
	}
	held = slices.DeleteFunc(held, func(h cluster.Host) bool { return hasHost(moved, h.Name) })
	if a.sign == "+" {
		held = append(held, moved...)
	}
	p.Nodes = compress(hostNames(held))
	return s.assignAll(p, a.more)
}
