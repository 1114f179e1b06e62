package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Site is the machine that ran the jobs. A nil Site knows nothing, and so objects to nothing.
type Site struct {
	// Reservations, if set, has the starts of all that the trace holds, by name.
	Reservations map[string][]int64

	settings   *cluster.Settings
	hosts      map[string]*cluster.Node
	partitions map[string]*cluster.Partition
	sizes      Memo[nodeSet]
}

// NewSite returns nil for no machine.
func NewSite(machine *cluster.Machine) (*Site, error) {
	if machine == nil {
		return nil, nil
	}
	hosts, err := machine.Hosts()
	s := &Site{settings: cmp.Or(machine.Settings, new(cluster.Settings)), hosts: map[string]*cluster.Node{}, partitions: map[string]*cluster.Partition{}}
	for _, host := range hosts {
		s.hosts[host.Name] = host.Node
	}
	for i := range machine.Partitions {
		partition := &machine.Partitions[i]
		s.partitions[partition.Name] = partition
		if partition.Default {
			s.partitions[""] = partition
		}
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
	names, err := hostlist.Expand(nodelist)
	for _, name := range names {
		node := s.hosts[name]
		if node == nil {
			return nodeSet{}, nil
		}
		threads := int64(1)
		if node.Sockets.IsSet() {
			threads = max(node.CPUs/max(node.Sockets.Or(1)*node.CoresPerSocket.Or(1), 1), 1)
		}
		set.cpus += node.CPUs - node.SpecCores.Or(0)*threads
		set.memory += node.Memory.Or(0) - node.SpecMemory.Or(0)
		gres, _ := cluster.ParseResources(node.Gres)
		set.gpus += countOf(gres, gpu)
		set.threads, set.unit = max(set.threads, threads), max(set.unit, threads)
	}
	return set, err
}

// CPUs returns those that jobs can have on some nodes, or 0 if any node is unknown.
func (s *Site) CPUs(nodelist string) int64 { return s.nodes(nodelist).cpus }

// Existing returns the part of a host list that the machine has.
func (s *Site) Existing(nodelist string) string {
	if s == nil || len(s.hosts) == 0 || nodelist == "" {
		return nodelist
	}
	names, _ := hostlist.Expand(nodelist) // It was read once already.
	return hostlist.Compress(slices.DeleteFunc(names, func(name string) bool { return s.hosts[name] == nil }))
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
	return s.settings.SelectType == "select/linear" || p != nil && p.OverSubscribe == "EXCLUSIVE"
}

// countsMemory reports whether memory is, or may be, handed out to jobs.
func (s *Site) countsMemory() bool {
	return s == nil || slices.ContainsFunc(s.settings.SelectTypeParameters, func(word string) bool { return strings.HasSuffix(strings.ToUpper(word), "MEMORY") })
}

// defaults returns what a job in the partition gets without asking.
func (s *Site) defaults(partition string) cluster.JobDefaults {
	if s == nil {
		return cluster.JobDefaults{}
	}
	defaults := s.settings.JobDefaults
	if p := s.partitions[partition]; p != nil {
		defaults.DefCPUPerGPU, defaults.DefMemPerGPU = cmp.Or(p.DefCPUPerGPU, defaults.DefCPUPerGPU), cmp.Or(p.DefMemPerGPU, defaults.DefMemPerGPU)
		if p.DefMemPerCPU.IsSet() || p.DefMemPerNode.IsSet() {
			defaults.DefMemPerCPU, defaults.DefMemPerNode = p.DefMemPerCPU, p.DefMemPerNode
		}
	}
	return defaults
}

// Overtime returns how long jobs may run past their limits.
func (s *Site) Overtime() int64 {
	if s == nil {
		return 0
	}
	return s.settings.OverTimeLimit.Or(0)
}

func (s *Site) lacksReservation(name string) bool {
	return s != nil && s.Reservations != nil && s.Reservations[name] == nil
}

// opensAt reports whether a reservation began within the minute before a moment.
func (s *Site) opensAt(reservation string, moment int64) bool {
	return s != nil && reservation != "" &&
		slices.ContainsFunc(s.Reservations[reservation], func(start int64) bool { return start <= moment && moment <= start+units.Minute })
}

// widest holds the most CPUs that a job was seen to hold on each node, which is all that is known of an unknown machine.
type widest map[string]int64

func (w *widest) observe(row *Row) {
	if cpus := row.Allocated.CPUs.Or(0); row.Allocated.Nodes.Or(0) == 1 && cpus > (*w)[row.Nodelist] && row.Nodelist != "" {
		if *w == nil {
			*w = widest{}
		}
		(*w)[strings.Clone(row.Nodelist)] = cpus
	}
}
