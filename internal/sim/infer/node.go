package infer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/group"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// resource numbers what a node has: CPUs, memory, and then each generic resource as it is met.
type resource int

const (
	cpu resource = iota
	memory
	firstGres
)

// amounts is indexed by resource. What lies past its end is 0.
type amounts []int64

func (a amounts) of(r resource) int64 {
	if int(r) < len(a) {
		return a[r]
	}
	return 0
}

func (a *amounts) add(r resource, n int64) {
	for len(*a) <= int(r) {
		*a = append(*a, 0)
	}
	(*a)[r] += n
}

func (a *amounts) raise(to amounts) {
	for r, n := range to {
		if lacking := n - a.of(resource(r)); lacking > 0 {
			a.add(resource(r), lacking)
		}
	}
}

func (a amounts) covers(need amounts) bool {
	for r, n := range need {
		if a.of(resource(r)) < n {
			return false
		}
	}
	return true
}

// node is one node of the machine being inferred.
type node struct {
	name       string
	size       amounts
	inUse      amounts
	features   []string // Sorted, like partitions.
	partitions []string
	// unmetered means that it ran jobs that asked for no memory, so its peak says little of its memory.
	unmetered bool
}

// include adds a word to a sorted list. It never changes a list in place, so nodes may share one.
func include(words []string, word string) []string {
	at, found := slices.BinarySearch(words, word)
	if found {
		return words
	}
	return slices.Insert(slices.Clone(words), at, word)
}

// site is the machine being inferred.
type site struct {
	nodes  []*node
	named  map[string]*node
	gres   []cluster.Resource // From firstGres on. One without a type counts all types.
	lists  map[string][]*node // Host lists that were expanded lately.
	madeUp int                // The number in the last name that was made up.
}

func (s *site) node(name string) *node {
	if s.named[name] == nil {
		s.named[name] = &node{name: name, size: amounts{1}}
		s.nodes = append(s.nodes, s.named[name])
	}
	return s.named[name]
}

// find returns the nodes of a host list, and adds those that are new.
func (s *site) find(list string) ([]*node, error) {
	const maxLists = 1 << 12
	if nodes, known := s.lists[list]; known || list == "" || cluster.IsAll(list) {
		return nodes, nil
	}
	names, err := hostlist.Expand(list)
	nodes := make([]*node, len(names))
	for i, name := range names {
		nodes[i] = s.node(name)
	}
	if len(s.lists) == maxLists {
		clear(s.lists)
	}
	s.lists[list] = nodes
	if len(s.nodes) > hostlist.MaxHosts {
		return nil, errTooManyNodes
	}
	return nodes, err
}

var errTooManyNodes = fmt.Errorf("the jobs would need more than the limit of %d nodes; give a machine with --cpus or --conf",
	hostlist.MaxHosts)

// addLike adds a node like the given one, under a name that is made up.
func (s *site) addLike(model *node) *node {
	name := ""
	for name == "" || s.named[name] != nil {
		s.madeUp++
		name = fmt.Sprint("node", s.madeUp)
	}
	added := s.node(name)
	added.size = slices.Clone(model.size)
	added.features = model.features
	added.partitions = model.partitions
	return added
}

func (s *site) resourceOf(kind cluster.Resource) resource {
	at := slices.Index(s.gres, kind)
	if at < 0 {
		at = len(s.gres)
		s.gres = append(s.gres, kind)
	}
	return firstGres + resource(at)
}

// need returns what a job needs on a node where it has so many CPUs.
func (s *site) need(f *footprint, cpus int64) (amounts, error) {
	need := amounts{cpus, f.memoryFor(cpus)}
	gres, err := f.nodeGres()
	for _, r := range gres {
		need.add(s.resourceOf(cluster.Resource{Name: r.Name}), r.Count)
		if r.Type != "" {
			need.add(s.resourceOf(kindOf(r)), r.Count)
		}
	}
	return need, err
}

// gresOf spells a node's generic resources. What no job named a type for has the node's type, if it has just one.
func (s *site) gresOf(n *node) string {
	types, untyped := map[string][]cluster.Resource{}, map[string]int64{}
	for i, kind := range s.gres {
		kind.Count = n.size.of(firstGres + resource(i))
		switch {
		case kind.Count == 0:
		case kind.Type == "":
			untyped[kind.Name] += kind.Count
		default:
			types[kind.Name] = append(types[kind.Name], kind)
			untyped[kind.Name] -= kind.Count
		}
	}
	var gres []cluster.Resource
	for _, name := range slices.Sorted(maps.Keys(untyped)) {
		typed := types[name]
		switch rest := untyped[name]; {
		case rest <= 0:
		case len(typed) == 1:
			typed[0].Count += rest
		default:
			typed = append(typed, cluster.Resource{Name: name, Count: rest})
		}
		slices.SortFunc(typed, compareKinds)
		gres = append(gres, typed...)
	}
	return cluster.FormatResources(gres)
}

// records returns one record for each set of nodes that are alike, and how many nodes each has.
func (s *site) records(threads int64) (records []cluster.Node, counts []int64) {
	slices.SortFunc(s.nodes, func(a, b *node) int { return hostlist.Compare(a.name, b.name) })
	countsMemory := slices.ContainsFunc(s.nodes, func(n *node) bool { return n.size.of(memory) > 0 })
	for _, alike := range group.By(s.nodes, func(n *node) string { return fmt.Sprint(trimmed(n.size), n.features) }) {
		first := alike[0]
		record := cluster.Node{Names: namesOf(alike), CPUs: first.size[cpu], Gres: s.gresOf(first), Features: first.features}
		if countsMemory {
			record.Memory = opt.Of(max(first.size.of(memory), record.CPUs))
		}
		if threads > 1 {
			cores := ceil.Div(record.CPUs, threads)
			record.CPUs = cores * threads
			record.Sockets = opt.Of(1)
			record.CoresPerSocket = opt.Of(cores)
			record.ThreadsPerCore = opt.Of(threads)
		}
		records = append(records, record)
		counts = append(counts, int64(len(alike)))
	}
	return records, counts
}

func trimmed(a amounts) amounts {
	for len(a) > 0 && a[len(a)-1] == 0 {
		a = a[:len(a)-1]
	}
	return a
}

func namesOf(nodes []*node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	return hostlist.Compress(names)
}

func describeNode(record *cluster.Node) string {
	has := fmt.Sprint(record.CPUs, " CPUs")
	if record.CPUs == 1 {
		has = "1 CPU"
	}
	if size, counted := record.Memory.Get(); counted {
		has += ", " + units.FormatMemory(size)
	}
	if record.Gres != "" {
		has += ", " + record.Gres
	}
	return has
}
