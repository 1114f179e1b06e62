package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// addHardware gives a machine the hardware that the survey calls for, and describes it.
func (s *survey) addHardware(machine *cluster.Machine) (string, error) {
	for i := range machine.Partitions {
		machine.Partitions[i].Nodes = cluster.AllNodes
	}
	if !s.needsNodes {
		cpus, basis := s.size(&s.cpus)
		machine.Pool = &cluster.Pool{CPUs: cpus}
		return fmt.Sprintf("a pool of %s, %s", remark.Plural(cpus, "CPU"), basis), nil
	}
	build := s.uniformNodes
	if s.listed > s.unlisted {
		build = s.listedNodes
	}
	basis, err := build(machine)
	if err != nil {
		return "", err
	}
	var counts []int64
	machine.Nodes, counts = s.site.records(s.threads())
	settings := machine.Settings
	if !settings.DefMemPerCPU.IsSet() && !settings.DefMemPerNode.IsSet() && machine.Nodes[0].Memory.IsSet() {
		settings.DefMemPerNode = opt.Of(1) // Otherwise a job that asks for no memory takes it all.
	}
	return describe(machine, counts) + ", " + basis, nil
}

// threads returns 2 if every job got whole cores of two threads, and else 1.
func (s *survey) threads() int64 {
	if s.roundedUp && !s.oddAlloc {
		return 2
	}
	return 1
}

func describe(machine *cluster.Machine, counts []int64) string {
	var nodes, cpus int64
	for i, count := range counts {
		nodes += count
		cpus += count * machine.Nodes[i].CPUs
	}
	text := fmt.Sprintf("%s with %s each", remark.Plural(nodes, "node"), describeNode(&machine.Nodes[0]))
	if len(counts) > 1 {
		text = fmt.Sprintf("%s of %d kinds with %d CPUs in all", remark.Plural(nodes, "node"), len(counts), cpus)
	}
	if len(machine.Partitions) > 1 {
		text += fmt.Sprintf(", in %d partitions", len(machine.Partitions))
	}
	return text
}

// inferredLoad is the offered load of a machine whose size nothing else tells.
const inferredLoad = 0.9

// size chooses how much of a resource the machine has, and says why.
func (s *survey) size(use *gauge) (int64, string) {
	size := max(use.largest, 1)
	loaded := int64(use.work / inferredLoad / float64(max(s.lastEnd-s.firstSubmit, 1)))
	switch {
	case use.peak > size:
		return use.peak, "the most that was in use at once"
	case use.peak == 0 && loaded > size:
		return loaded, "for a load of 90%"
	}
	return size, "the size of the largest job"
}

// uniformNodes makes nodes that each suit every job, for a trace that does not say where its jobs ran.
func (s *survey) uniformNodes(*cluster.Machine) (string, error) {
	model := &node{size: amounts{max(s.largestShare, 1)}, partitions: []string{""}}
	for _, f := range s.footprints {
		model.size.raise(amounts{f.nodeCPUs})
	}
	for i := range s.footprints {
		need, _ := s.site.need(&s.footprints[i], model.size[cpu]) // The survey has checked them.
		model.size.raise(need)
		features, _ := featuresOf(s.footprints[i].constraint)
		for _, feature := range features {
			model.features = include(model.features, feature)
		}
	}
	cpus, basis := s.size(&s.cpus)
	count := max(s.reservedNodes, ceil.Div(cpus, model.size[cpu]))
	if whole, wholeBasis := s.size(&s.exclusiveNodes); whole > count {
		count, basis = whole, wholeBasis
	}
	if count > hostlist.MaxHosts {
		return "", errTooManyNodes
	}
	for _, name := range slices.Sorted(maps.Keys(s.eventNodes)) {
		s.site.node(name)
	}
	if int64(len(s.site.nodes)) >= count {
		basis = "the nodes that the trace names"
	}
	for _, n := range s.site.nodes {
		n.size = slices.Clone(model.size)
		n.features = model.features
		n.partitions = model.partitions
	}
	for int64(len(s.site.nodes)) < count {
		s.site.addLike(model)
	}
	// Every partition has all nodes, so only their number matters.
	_, err := s.fitAll("", func(f footprint) (footprint, bool) {
		f.partition = strings.Repeat(",", strings.Count(f.partition, ","))
		f.neverStarted = false
		return f, true
	})
	return basis, err
}

// listedNodes sizes the nodes that jobs ran on, and gives each partition those that its jobs used.
func (s *survey) listedNodes(machine *cluster.Machine) (string, error) {
	s.settleChoices()
	fallback := s.defaultPartition(machine)
	for _, n := range s.site.nodes {
		if len(n.partitions) == 0 || n.partitions[0] == "" {
			n.partitions = include(slices.DeleteFunc(slices.Clone(n.partitions),
				func(name string) bool { return name == "" }), fallback)
		}
	}
	// Jobs whose shares of their nodes are unknown may have overlapped, which only the sums show.
	for _, name := range slices.Sorted(maps.Keys(s.partitions)) {
		(&shortfall{s.members(cmp.Or(name, fallback)), cpu, s.partitions[name].peak}).makeUp()
	}
	for _, f := range s.footprints {
		if nodes, _ := s.site.find(s.ranOn[f]); len(nodes) > 1 { // The survey has checked the list.
			f.fitTasks(nodes, s.threads())
		}
	}
	levelMemory(s.site.nodes)
	added, err := s.fitAll(fallback, func(f footprint) (footprint, bool) { return f, s.ranOn[f] == "" })
	if err != nil {
		return "", err
	}
	s.addPartitions(machine, fallback)
	machine.Settings.SelectType = cmp.Or(machine.Settings.SelectType, "select/cons_tres") // The peaks were measured by the CPU.
	basis := "from each node's peak use"
	if added > 0 {
		basis += fmt.Sprintf(" and with %s made up for jobs that need more", remark.Plural(added, "node"))
	}
	return basis, nil
}

// fitAll makes room for each footprint that choose returns, and reports how many nodes that took.
func (s *survey) fitAll(fallback string, choose func(footprint) (footprint, bool)) (added int64, err error) {
	slices.SortStableFunc(s.site.nodes, func(a, b *node) int { return slices.Compare(b.size, a.size) })
	room := fitting{site: &s.site, fallback: fallback}
	for _, f := range s.footprints {
		if f, wanted := choose(f); wanted {
			if err := room.fit(f); err != nil {
				return 0, err
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.hets)) {
		var components []footprint
		for _, f := range s.hets[id] {
			if f, wanted := choose(f); wanted {
				components = append(components, f)
			}
		}
		if err := room.fit(components...); err != nil {
			return 0, err
		}
	}
	return room.added, nil
}

// defaultPartition returns the machine's own, or else the one that did the most work.
func (s *survey) defaultPartition(machine *cluster.Machine) (busiest string) {
	for _, partition := range machine.Partitions {
		if partition.Default {
			return partition.Name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.partitions)) {
		if busiest == "" || s.partitions[name].work > s.partitions[busiest].work {
			busiest = name
		}
	}
	return busiest
}

func (s *survey) members(partition string) (members []*node) {
	for _, n := range s.site.nodes {
		if slices.Contains(n.partitions, partition) {
			members = append(members, n)
		}
	}
	slices.SortFunc(members, func(a, b *node) int { return hostlist.Compare(a.name, b.name) })
	return members
}

// addPartitions writes each partition's members into the machine. Where no job names one, there are none.
func (s *survey) addPartitions(machine *cluster.Machine, fallback string) {
	var names []string
	for _, n := range s.site.nodes {
		for _, name := range n.partitions {
			names = include(names, name)
		}
	}
	if fallback == "" {
		return
	}
	// A job that ran in one of several partitions names the others too.
	for _, f := range s.footprints {
		for name := range strings.SplitSeq(cmp.Or(f.partition, fallback), ",") {
			names = include(names, name)
		}
	}
	for _, name := range names {
		at := slices.IndexFunc(machine.Partitions, func(p cluster.Partition) bool { return p.Name == name })
		if at < 0 {
			at = len(machine.Partitions)
			machine.Partitions = append(machine.Partitions, cluster.Partition{Name: name, Default: name == fallback})
		}
		machine.Partitions[at].Nodes = namesOf(s.members(name))
	}
}
