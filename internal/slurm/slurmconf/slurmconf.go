package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// slurmConf gathers a slurm.conf. Partitions are resolved last, as they may precede their nodes.
type slurmConf struct {
	*loader
	defaultNode      nodeLine
	defaultPartition cluster.Partition
	partitionLines   []line
	nodeSets         map[string][]pair
	downNodes        map[string]string // The state of each.
	nodeCount        int
}

func (l *loader) readSlurmConf(path string, lines []line) error {
	c := slurmConf{loader: l, nodeSets: map[string][]pair{}, downNodes: map[string]string{}}
	if err := (&walker{visit: c.statement}).walk(path, lines); err != nil {
		return err
	}
	hosts, err := l.machine.Hosts()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for i, where := range c.partitionLines {
		if err := c.resolveNodes(&l.machine.Partitions[i], hosts); err != nil {
			return where.wrap(err)
		}
	}
	return splitNodes(l.machine, func(host string) string { return c.downNodes[host] },
		func(n *cluster.Node, state string) error { n.State = state; return nil })
}

func (c *slurmConf) statement(where line, pairs []pair) error {
	switch name, rest := pairs[0].value, pairs[1:]; strings.ToLower(pairs[0].key) {
	case "nodename":
		return c.node(name, rest)
	case "partitionname":
		return c.partition(where, name, rest)
	case "nodeset":
		c.nodeSets[name] = rest
		return nil
	case "downnodes":
		return c.down(name, rest)
	case "frontendname", "poweraction":
		return nil
	}
	if c.machine.Settings == nil {
		c.machine.Settings = new(cluster.Settings)
	}
	return c.assignAll(c.machine.Settings, pairs)
}

func (a *Assigner) assignAll(record cluster.Part, pairs []pair) error {
	// Exclusive overrides OverSubscribe wherever it stands in the line.
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.is("Exclusive") }); i >= 0 {
		pairs = append(slices.Clip(pairs), pairs[i])
	}
	for _, p := range pairs {
		if err := a.assignPair(record, p); err != nil {
			return err
		}
	}
	return nil
}

func (c *slurmConf) node(names string, pairs []pair) error {
	described := c.defaultNode
	if err := described.assign(&c.Assigner, pairs); err != nil {
		return err
	}
	if strings.EqualFold(names, "DEFAULT") {
		c.defaultNode = described
		return nil
	}
	hosts, err := hostlist.Expand(names)
	c.nodeCount += len(hosts)
	switch {
	case err != nil:
		return err
	case len(hosts) == 0:
		return errors.New("NodeName names no node")
	case strings.Contains(names, "="):
		return fmt.Errorf("%.60q is not a host list; quote single values, not the whole line", names)
	case c.nodeCount > hostlist.MaxHosts:
		return fmt.Errorf("the machine has more than the limit of %d nodes", hostlist.MaxHosts)
	}
	node, err := described.finish(names)
	if described.CPUs != 0 && described.CPUs != node.CPUs {
		c.remarks.Count(int64(len(hosts)), "node",
			"CPUs matches neither sockets, cores nor threads; the threads count, as in Slurm")
	}
	// Slurm's default is 1 MiB, where a record without memory has no limit.
	node.Memory = opt.Of(node.Memory.Or(1))
	c.machine.Nodes = append(c.machine.Nodes, node)
	return err
}

// nodeLine is a node as its line describes it, before the missing counts are worked out.
type nodeLine struct {
	cluster.Node
	boards, socketsPerBoard int64
	specCPUs                string
}

func (n *nodeLine) assign(a *Assigner, pairs []pair) (err error) {
	hasCPUs := slices.ContainsFunc(pairs, func(p pair) bool { return p.is("CPUs") })
	for _, p := range pairs {
		switch {
		case p.is("Boards"):
			n.boards, err = parseCount(p.value)
		case p.is("SocketsPerBoard"):
			n.socketsPerBoard, err = parseCount(p.value)
		case p.is("CPUSpecList"):
			n.specCPUs = p.value
		case p.is("Procs") && hasCPUs:
		default:
			err = a.assignPair(&n.Node, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxNodeCPUs is what Slurm's 16 bits hold.
const maxNodeCPUs = 65533

// finish works out sockets and CPUs from each other, as slurmctld does.
func (n *nodeLine) finish(names string) (cluster.Node, error) {
	node := n.Node
	node.Names = names
	boards, cores, threads := max(n.boards, 1), max(n.CoresPerSocket.Or(1), 1), max(n.ThreadsPerCore.Or(1), 1)
	sockets := cmp.Or(boards*min(n.socketsPerBoard, maxNodeCPUs+1), n.Sockets.Or(0))
	if float64(max(sockets, boards))*float64(cores)*float64(threads) > maxNodeCPUs || n.CPUs > maxNodeCPUs {
		return node, fmt.Errorf("a node has more than Slurm's limit of %d CPUs", maxNodeCPUs)
	}
	onlyCPUs := sockets == 0 && boards*cores*threads == 1
	if sockets == 0 && n.CPUs%(cores*threads) == 0 {
		sockets = n.CPUs / (cores * threads)
	}
	sockets = cmp.Or(sockets, boards)
	if n.CPUs != sockets && n.CPUs != sockets*cores {
		node.CPUs = sockets * cores * threads
	}
	if !onlyCPUs {
		node.Sockets, node.CoresPerSocket, node.ThreadsPerCore = opt.Of(sockets), opt.Of(cores), opt.Of(threads)
	}
	return node, specialise(&node, n.specCPUs)
}

// specialise applies CPUSpecList. A core with a listed thread is lost to jobs whole.
func specialise(node *cluster.Node, list string) error {
	if noValue.Has(list) || list == "" {
		return nil
	}
	cpus, err := hostlist.Expand("[" + list + "]")
	cores := map[int64]bool{}
	for _, cpu := range cpus {
		number, _ := strconv.ParseInt(cpu, 10, 64) // A range expands to digits alone.
		cores[number/max(node.ThreadsPerCore.Or(1), 1)] = true
	}
	if err != nil {
		return fmt.Errorf("CPUSpecList: %.60q is not a list of CPUs, such as 0-1,64", list)
	}
	node.SpecCores = opt.Of(int64(len(cores)))
	return nil
}

func (c *slurmConf) partition(where line, name string, pairs []pair) error {
	partition := c.defaultPartition
	// The old Priority yields to the two keys that replaced it, wherever it stands.
	if i := slices.IndexFunc(pairs, func(p pair) bool { return p.is("Priority") }); i > 0 {
		pairs = slices.Concat(pairs[i:i+1], pairs[:i], pairs[i+1:])
	}
	if err := c.assignAll(&partition, pairs); err != nil {
		return err
	}
	partition.Name = name
	switch {
	case strings.EqualFold(name, "DEFAULT"):
		c.defaultPartition = partition
		return nil
	case name == "":
		return errors.New("PartitionName names no partition")
	case c.machine.FindPartition(name) != nil:
		return fmt.Errorf("partition %s is defined twice", name)
	}
	c.machine.Partitions = append(c.machine.Partitions, partition)
	c.partitionLines = append(c.partitionLines, where)
	if partition.Default {
		makeDefault(c.machine, name)
	}
	return nil
}

func (c *slurmConf) down(names string, pairs []pair) error {
	state := "down"
	hosts, err := hostlist.Expand(names)
	for _, p := range pairs {
		if p.is("State") && err == nil {
			state, err = nodeState(p.value)
		}
	}
	for _, host := range hosts {
		c.downNodes[host] = state
	}
	return err
}

// resolveNodes replaces the node sets in a partition's list by their nodes, and checks that all exist.
func (c *slurmConf) resolveNodes(p *cluster.Partition, hosts []cluster.Host) error {
	if p.Nodes == cluster.AllNodes {
		return nil
	}
	listed, err := hostlist.Expand(p.Nodes)
	if err != nil {
		return err
	}
	var names []string
	for _, name := range listed {
		members := []string{name}
		if set, isSet := c.nodeSets[name]; isSet {
			if members, err = nodeSetMembers(set, hosts); err != nil {
				return err
			}
		}
		names = append(names, members...)
	}
	switch missing := undefined(names, hosts); {
	case len(missing) > 0 && len(hosts) == 0:
		return fmt.Errorf("partition %s names nodes, but there is no NodeName line: this is only a fragment of a slurm.conf", p.Name)
	case len(missing) > 0:
		return fmt.Errorf("partition %s names %s, which no NodeName or NodeSet line defines", p.Name, remark.List(missing))
	}
	if !slices.Equal(names, listed) {
		p.Nodes = compress(names)
	}
	return nil
}

func nodeSetMembers(set []pair, hosts []cluster.Host) ([]string, error) {
	var members []string
	for _, p := range set {
		if p.is("Nodes") && !cluster.IsAll(p.value) {
			names, err := hostlist.Expand(p.value)
			if err != nil {
				return nil, err
			}
			members = append(members, names...)
			continue
		}
		for _, host := range hosts {
			if p.is("Nodes") || p.is("Feature") && slices.Contains(host.Features, p.value) {
				members = append(members, host.Name)
			}
		}
	}
	return members, nil
}
