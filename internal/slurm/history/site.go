package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Site is the machine that ran the jobs. A nil Site stands for an unknown machine, on which every request is possible.
type Site struct {
	settings     cluster.Effective
	inventory    cluster.Inventory
	partitions   map[string]*cluster.Partition
	reservations map[string][]int64 // The starts of all, by name, once they are known.
	sizes        Memo[nodeSet]
	mostGPUs     int64 // In one node.
}

// NewSite returns nil for no machine.
func NewSite(machine *cluster.Machine) (*Site, error) {
	if machine == nil {
		return nil, nil
	}
	inventory, err := machine.Inventory()
	s := &Site{settings: machine.Settings.Effective(""), inventory: inventory, partitions: map[string]*cluster.Partition{}}
	for i := range machine.Partitions {
		partition := &machine.Partitions[i]
		s.partitions[partition.Name] = partition
		if partition.Default {
			s.partitions[""] = partition
		}
	}
	for i := range machine.Nodes {
		s.mostGPUs = max(s.mostGPUs, cluster.CountGPUs(machine.Nodes[i].Gres))
	}
	return s, err
}

// nodeSet is what some nodes offer together. It is zero where any of them is unknown.
type nodeSet struct {
	cpus, memory, gpus int64
	threads            int64 // The most CPUs in one core.
	unit               int64 // The most CPUs that are handed out as one.
}

func (s *Site) nodes(nodelist string) nodeSet {
	if s == nil {
		return nodeSet{}
	}
	set, _ := s.sizes.Parse(nodelist, s.measure) // A list that cannot be read is unknown.
	return set
}

func (s *Site) measure(nodelist string) (set nodeSet, err error) {
	numbers, unknown, err := s.inventory.Find(nodelist)
	if len(unknown) > 0 {
		return set, err
	}
	bySocket := slices.ContainsFunc([]string{"CR_Socket", "CR_Socket_Memory"}, s.settings.SelectTypeParameters.Has)
	for _, number := range numbers {
		node := s.inventory.Hosts[number]
		set.cpus += node.UsableCPUs()
		set.memory += node.UsableMemory().Or(0)
		set.gpus += cluster.CountGPUs(node.Gres)
		set.threads = max(set.threads, node.Threads())
		set.unit = max(set.unit, node.Threads())
		if bySocket {
			set.unit = max(set.unit, node.CPUs/max(node.Sockets.Or(1), 1))
		}
	}
	return set, err
}

// lacksGPUs reports whether no choice of so many nodes has so many GPUs.
func (s *Site) lacksGPUs(nodes, gpus int64) bool {
	return s != nil && s.mostGPUs > 0 && ceil.Div(gpus, s.mostGPUs) > nodes
}

// existing returns the part of a host list that the machine has.
func (s *Site) existing(nodelist string) string {
	if s == nil || len(s.inventory.Hosts) == 0 || nodelist == "" {
		return nodelist
	}
	numbers, unknown, _ := s.inventory.Find(nodelist) // A list that cannot be read has none.
	if len(unknown) == 0 && len(numbers) > 0 {
		return nodelist
	}
	return s.inventory.Names(numbers)
}

func (s *Site) hasPartitions(list string) bool {
	if s == nil || len(s.partitions) == 0 || !strings.Contains(list, ",") {
		return true
	}
	return !slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return s.partitions[name] == nil })
}

// givesWholeNodes reports whether jobs get whole nodes without asking.
func (s *Site) givesWholeNodes(partition string) bool {
	if s == nil {
		return false
	}
	p := s.partitions[partition]
	return s.settings.IsLinear() || p != nil && p.OverSubscribe == "EXCLUSIVE"
}

// countsMemory reports whether memory is, or may be, handed out to jobs.
func (s *Site) countsMemory() bool {
	return s == nil || s.settings.CountsMemory()
}

// defaults returns what a job in the partition gets without asking.
func (s *Site) defaults(partition string) cluster.JobDefaults {
	if s == nil {
		return cluster.JobDefaults{}
	}
	defaults := s.settings.JobDefaults
	if p := s.partitions[partition]; p != nil {
		defaults.DefCPUPerGPU = cmp.Or(p.DefCPUPerGPU, defaults.DefCPUPerGPU)
		defaults.DefMemPerGPU = cmp.Or(p.DefMemPerGPU, defaults.DefMemPerGPU)
		if p.DefMemPerCPU.IsSet() || p.DefMemPerNode.IsSet() {
			defaults.DefMemPerCPU, defaults.DefMemPerNode = p.DefMemPerCPU, p.DefMemPerNode
		}
	}
	return defaults
}

// isBefore reports whether the site is known to run an older Slurm than some version.
func (s *Site) isBefore(version string) bool { return s != nil && !s.settings.Since(version) }

// overtime returns how long jobs may run past their limits.
func (s *Site) overtime() int64 {
	if s == nil {
		return 0
	}
	return s.settings.OverTimeLimit.Or(0)
}

// widest holds the most CPUs that a job was seen to hold on each node. Without a machine, that is the only sign of a
// node's size.
type widest map[string]int64

func (w *widest) observe(row *Row) {
	if cpus := row.Allocated.CPUs.Or(0); row.Allocated.Nodes.Or(0) == 1 && cpus > (*w)[row.Nodelist] && row.Nodelist != "" {
		if *w == nil {
			*w = widest{}
		}
		(*w)[strings.Clone(row.Nodelist)] = cpus
	}
}
