package acctdb

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
)

// survey is what the jobs show of the machine that ran them.
type survey struct {
	nodes      map[string]*seenNode
	partitions map[string]int64 // The jobs that name each.
	// sharesMemory means that a job with all of a node's memory shared that node, so memory is not scheduled.
	sharesMemory     bool
	asksForMemory    bool
	matchesInventory bool // The machine has the inventory's nodes.
	highestTask      int64
	knownGres        history.Memo[[]cluster.Resource]
}

type seenNode struct {
	largest    resources // The most that one job held.
	partitions []string
	features   []string
	// The last job seen here that held all its memory.
	wholeStart, wholeEnd int64
}

func addWord(words *[]string, word string) {
	if word != "" && !slices.Contains(*words, word) {
		*words = append(*words, strings.Clone(word))
	}
}

func (h *reader) observe(r *history.Row) {
	s := &h.survey
	if s.nodes == nil {
		s.nodes, s.partitions = map[string]*seenNode{}, map[string]int64{}
	}
	for name := range strings.SplitSeq(r.Partition, ",") {
		if name != "" {
			s.partitions[name]++
		}
	}
	s.highestTask = max(s.highestTask, r.ArrayTask.Or(0))
	if r.ArrayTasks != "" {
		tasks, _ := sbatch.ArrayTasks(r.ArrayTasks) // The row has passed SetTasks.
		s.highestTask = max(s.highestTask, tasks[len(tasks)-1])
	}
	asksForMemory := cmp.Or(r.MemPerCPU, r.MemPerNode).Or(0) > 0
	s.asksForMemory = s.asksForMemory || asksForMemory
	if !r.Ran() {
		return
	}
	start, end, suspended := r.Start.Or(0), r.End.Or(0), r.Suspended.Or(0) > 0
	held := resources{cpus: r.Allocated.CPUs.Or(0), memory: r.Allocated.Memory.Or(0), gres: s.parseGres(r.Allocated.Gres)}
	perNode := resources{gres: s.parseGres(r.NodeGres)}
	names, _ := hostlist.Expand(r.Nodelist) // A list that cannot be read shows nothing.
	features := provenFeatures(r.Constraint)
	for _, name := range names {
		node := s.nodes[name]
		if node == nil {
			node = new(seenNode)
			s.nodes[strings.Clone(name)] = node
		}
		node.largest.raise(held, int64(len(names)))
		node.largest.raise(perNode, 1)
		if !strings.Contains(r.Partition, ",") {
			addWord(&node.partitions, r.Partition)
		}
		for _, feature := range features {
			addWord(&node.features, feature)
		}
		s.sharesMemory = s.sharesMemory || min(end, node.wholeEnd)-max(start, node.wholeStart) > history.ClockSlack && !suspended
		if !asksForMemory && !suspended && len(held.gres) == 0 { // A job with GPUs may have asked by GPU.
			node.wholeStart, node.wholeEnd = start, end
		}
		h.inventory.outages.NoteStart(name, start)
	}
}

func (s *survey) parseGres(list string) []cluster.Resource {
	if list == "" {
		return nil
	}
	gres, _ := s.knownGres.Parse(list, cluster.ParseResources) // It was written from such a list.
	return gres
}

// provenFeatures returns features with which a node meets a constraint: all of a&b, the first of a|b.
func provenFeatures(constraint string) []string {
	constraint, _, _ = strings.Cut(constraint, "|")
	words := strings.FieldsFunc(constraint, func(r rune) bool { return strings.ContainsRune("&,[]()*", r) })
	return slices.DeleteFunc(words, func(word string) bool { return strings.TrimFunc(word, unicode.IsDigit) == "" })
}

// raise makes r at least one node's even share of a total.
func (r *resources) raise(total resources, nodes int64) {
	r.cpus, r.memory = max(r.cpus, total.cpus/nodes), max(r.memory, total.memory/nodes)
	for _, g := range total.gres {
		same := func(held cluster.Resource) bool { return held.Name == g.Name && held.Type == g.Type }
		g.Count /= nodes
		if i := slices.IndexFunc(r.gres, same); i >= 0 {
			r.gres[i].Count = max(r.gres[i].Count, g.Count)
		} else if g.Count > 0 {
			r.gres = append(r.gres, g)
		}
	}
}
