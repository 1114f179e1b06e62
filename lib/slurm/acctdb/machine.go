package acctdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// buildMachine returns the configured machine, with whatever the history had and it lacks.
func (h *reader) buildMachine() (*cluster.Machine, error) {
	m := cmp.Or(h.Machine, new(cluster.Machine)).Clone()
	periods := h.inventory.within(h.window)
	hosts, err := m.Hosts()
	if err != nil {
		return nil, err
	}
	known := map[string]resources{}
	for _, host := range hosts {
		gres, _ := cluster.ParseResources(host.Gres) // Whoever schedules it reports a bad list.
		known[host.Name] = resources{cpus: host.CPUs, memory: host.Memory.Or(0), gres: gres}
	}
	added, err := h.sizeNodes(periods, known)
	if err != nil {
		return nil, err
	}
	switch {
	case len(hosts) == 0 && len(added) == 0:
		h.Remarks.Sayf("there is no slurm.conf, and the database has no inventory, so the trace has no nodes; give --conf")
	case len(hosts) == 0:
		h.Remarks.Sayf("there is no slurm.conf, so the nodes come from the database's inventory, partitions and features " +
			"from where jobs ran, and the scheduler's settings are defaults; give --conf")
		h.survey.matchesInventory = true
	case len(periods) == 0:
		h.survey.matchesInventory = true
	case !h.survey.matchesInventory:
		h.Remarks.Sayf("the configuration has none of the nodes in the database's inventory, so outages are left out")
	default:
		h.Remarks.Count(int64(len(added)), "node", "in the history but not in slurm.conf; added from the database's inventory")
	}
	if h.survey.matchesInventory {
		h.addNodes(m, added)
		h.addPartitions(m, added, len(hosts) > 0)
	}
	if m.Settings == nil {
		m.Settings = h.inferSettings(periods)
	}
	addLicenses(m.Settings, h.licenses)
	m.Settings.ClusterName = cmp.Or(m.Settings.ClusterName, h.Cluster)
	m.Settings.SlurmVersion = cmp.Or(m.Settings.SlurmVersion, h.version)
	return m, nil
}

func (h *reader) inferSettings(periods []period) *cluster.Settings {
	s := &cluster.Settings{SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_CPU"}}
	if h.survey.asksForMemory && !h.survey.sharesMemory {
		s.SelectTypeParameters = cluster.Words{"CR_CPU_Memory"}
	}
	if h.survey.highestTask >= s.Effective(h.version).MaxArraySize.Or(0) {
		s.MaxArraySize = opt.Of(h.survey.highestTask + 1)
	}
	if len(periods) > 0 {
		s.Licenses = cluster.FormatResources(periods[len(periods)-1].total.licenses)
	}
	return s
}

// sizeNodes returns the inventory's nodes that are not yet known. One that has had an event has
// its size from that; the others share what is left of their period's total.
func (h *reader) sizeNodes(periods []period, known map[string]resources) (map[string]resources, error) {
	added := map[string]resources{}
	periods = slices.Clone(periods)
	slices.Reverse(periods)
	for _, p := range slices.CompactFunc(periods, func(a, b period) bool { return a.nodes == b.nodes }) {
		names, err := hostlist.Expand(p.nodes)
		if err != nil {
			return nil, fmt.Errorf("the inventory: %w", err)
		}
		var unsized []string
		for _, name := range names {
			size, isKnown := known[name]
			_, wasAdded := added[name]
			h.survey.matchesInventory = h.survey.matchesInventory || isKnown && !wasAdded
			if !isKnown {
				size = h.inventory.sizes[name]
				if size.cpus == 0 {
					unsized = append(unsized, name)
					continue
				}
				size = h.atLeastSeen(name, size)
				known[name], added[name] = size, size
			}
			p.total = p.total.less(size)
		}
		for name, size := range h.share(p.total, unsized) {
			known[name], added[name] = size, size
		}
	}
	return added, nil
}

func (h *reader) seen(name string) *seenNode { return cmp.Or(h.survey.nodes[name], new(seenNode)) }

func (h *reader) atLeastSeen(name string, size resources) resources {
	seen := h.seen(name).largest
	if len(size.gres) > 0 {
		seen.gres = nil
	}
	size.raise(seen, 1)
	return size
}

// share splits a total over some nodes: those on which jobs held more than an even share get that much.
func (h *reader) share(total resources, names []string) map[string]resources {
	sizes := map[string]resources{}
	split := func(total int64, amount func(*resources) *int64) {
		seen := func(name string) int64 { return *amount(&h.seen(name).largest) }
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(seen(b), seen(a)) })
		for i, name := range names {
			size := sizes[name]
			*amount(&size) = max(seen(name), total/int64(len(names)-i))
			sizes[name], total = size, total-*amount(&size)
		}
	}
	split(total.cpus, func(r *resources) *int64 { return &r.cpus })
	split(total.memory, func(r *resources) *int64 { return &r.memory })
	// GRES are shared only among the nodes on which jobs held some.
	holders := slices.DeleteFunc(names, func(name string) bool { return len(h.seen(name).largest.gres) == 0 })
	for _, name := range holders {
		size := sizes[name]
		for _, g := range h.seen(name).largest.gres {
			g.Count = max(g.Count, total.count(g)/int64(len(holders)))
			size.gres = append(size.gres, g)
		}
		sizes[name] = size
	}
	return sizes
}

func (r resources) count(like cluster.Resource) int64 {
	for _, g := range r.gres {
		if g.Name == like.Name && g.Type == like.Type {
			return g.Count
		}
	}
	return 0
}

func (r resources) less(part resources) resources {
	r.cpus -= part.cpus
	r.memory -= part.memory
	r.gres = slices.Clone(r.gres)
	for i, g := range r.gres {
		r.gres[i].Count -= part.count(g)
	}
	return r
}

func sortedHosts[V any](nodes map[string]V) []string {
	return slices.SortedFunc(maps.Keys(nodes), hostlist.Compare)
}

// kindOf is the same for nodes that look alike.
func kindOf(name string, size resources) string {
	return fmt.Sprint(strings.TrimRight(name, "0123456789"), size.cpus, size.memory, size.gres)
}

// addNodes gives nodes that look alike one record, and the features that jobs found on any of them.
func (h *reader) addNodes(m *cluster.Machine, added map[string]resources) {
	var kinds []string
	members := map[string][]string{}
	for _, name := range sortedHosts(added) {
		kind := kindOf(name, added[name])
		if members[kind] == nil {
			kinds = append(kinds, kind)
		}
		members[kind] = append(members[kind], name)
	}
	for _, kind := range kinds {
		var features []string
		for _, name := range members[kind] {
			features = append(features, h.seen(name).features...)
		}
		slices.Sort(features)
		size := added[members[kind][0]]
		m.Nodes = append(m.Nodes, cluster.Node{
			Names: hostlist.Compress(members[kind]), CPUs: max(size.cpus, 1), Memory: opt.Positive(size.memory),
			Gres: cluster.FormatResources(size.gres), Features: slices.Compact(features),
		})
	}
}

// addPartitions puts each added node where its jobs were, or if it had none where those of its kind
// were. A partition that only the jobs name is made of the nodes they ran on.
func (h *reader) addPartitions(m *cluster.Machine, added map[string]resources, configured bool) {
	ofKind := map[string][]string{}
	for name, size := range added {
		ofKind[kindOf(name, size)] = append(ofKind[kindOf(name, size)], h.seen(name).partitions...)
	}
	hosts, _ := m.Hosts() // They were listed once already.
	members := func(partition string, onlyAdded bool) (names []string) {
		for _, host := range hosts {
			size, isAdded := added[host.Name]
			in := h.seen(host.Name).partitions
			if len(in) == 0 && isAdded {
				in = ofKind[kindOf(host.Name, size)]
			}
			if slices.Contains(in, partition) && (isAdded || !onlyAdded) {
				names = append(names, host.Name)
			}
		}
		return names
	}
	lacking := maps.Clone(h.survey.partitions)
	for i := range m.Partitions {
		p := &m.Partitions[i]
		if more := members(p.Name, true); len(more) > 0 && !cluster.IsAll(p.Nodes) {
			p.Nodes = strings.TrimPrefix(p.Nodes+","+hostlist.Compress(more), ",")
		}
		delete(lacking, p.Name)
	}
	busiestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(lacking[b], lacking[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(lacking), busiestFirst) {
		if configured {
			h.Remarks.Sayf("partition %s is in the history but not in slurm.conf; it is made of the nodes that its jobs ran on", name)
		}
		nodes := cmp.Or(hostlist.Compress(members(name, false)), cluster.AllNodes)
		m.Partitions = append(m.Partitions, cluster.Partition{Name: name, Nodes: nodes, Default: len(m.Partitions) == 0})
	}
}
