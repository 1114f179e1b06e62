package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// NodeKind is the nodes that are alike in CPUs, memory and GPUs, and how full they are while jobs wait for them.
// A job waits for the kind on which it runs in the end.
type NodeKind struct {
	Names  string  `json:"names"`
	Nodes  int     `json:"nodes"`
	CPUs   float64 `json:"cpus"` // Of one node, as are the next two.
	Memory float64 `json:"memory,omitempty"`
	GPUs   float64 `json:"gpus,omitempty"`
	// Waiting is this kind's share of all the waiting from eligibility.
	Waiting float64 `json:"share_of_waiting"`
	// These are the shares that are allocated, averaged with the number of waiting jobs as the weight.
	CPUsFull   opt.Float `json:"cpus_allocated"`
	MemoryFull opt.Float `json:"memory_allocated"`
	GPUsFull   opt.Float `json:"gpus_allocated"`
	// Binds is the fullest of CPUs, memory and GPUs, unless none is full enough to explain the waiting.
	Binds string `json:"binds,omitempty"`
}

const (
	// maxKinds bounds the memory of a machine whose nodes all differ. Further kinds are not reported.
	maxKinds = 64
	// minBinding is how full a resource must be to be called binding.
	minBinding = 0.7
	// Each kind has a channel for CPUs, memory and GPUs, and then this one.
	kindWaiting  = gpus + 1
	kindChannels = kindWaiting + 1
)

type kindTally struct {
	hosts  []host
	kindOf []int // By place; -1 past maxKinds.
	levels levels
	kinds  int
}

func newKindTally(hosts []host, from int64) *kindTally {
	t := &kindTally{hosts: hosts}
	numbers := map[amounts]int{}
	for _, host := range hosts {
		shape := host.has
		shape[memory] = math.Round(2 * math.Log2(shape[memory]+1)) // Nodes that are alike report slightly different sizes.
		kind, known := numbers[shape]
		switch {
		case known:
		case len(numbers) == maxKinds:
			kind = -1
		default:
			kind = len(numbers)
			numbers[shape] = kind
		}
		t.kindOf = append(t.kindOf, kind)
	}
	t.kinds = len(numbers)
	t.levels = newLevels(from, t.kinds*kindChannels)
	return t
}

// addRun shares what a run held evenly among its nodes.
func (t *kindTally) addRun(run interval, held amounts, places []int) {
	for first := 0; first < len(places) && run.from < run.to; {
		kind, next := t.kindOf[places[first]], first+1
		for next < len(places) && t.kindOf[places[next]] == kind {
			next++
		}
		share := float64(next-first) / float64(len(places))
		for resource := range kindWaiting {
			if kind >= 0 && held[resource] > 0 {
				t.levels.add(kind*kindChannels+resource, run.from, run.to, share*held[resource])
			}
		}
		first = next
	}
}

func (t *kindTally) addWait(wait interval, places []int) {
	if len(places) > 0 && t.kindOf[places[0]] >= 0 && wait.from < wait.to {
		t.levels.add(t.kindOf[places[0]]*kindChannels+kindWaiting, wait.from, wait.to, 1)
	}
}

// result lists the kinds for which any job waited, with the most waiting first.
func (t *kindTally) result(end int64) (kinds []NodeKind) {
	var allWaiting float64
	for kind := range t.kinds {
		if k := t.describe(kind, end); k.Waiting > 0 {
			kinds = append(kinds, k)
			allWaiting += k.Waiting
		}
	}
	for i := range kinds {
		kinds[i].Waiting /= allWaiting
	}
	slices.SortStableFunc(kinds, func(a, b NodeKind) int { return cmp.Compare(b.Waiting, a.Waiting) })
	return kinds
}

// describe returns a kind's figures, with Waiting still in job-seconds.
func (t *kindTally) describe(kind int, end int64) NodeKind {
	var names []string
	var total amounts
	for place, host := range t.hosts {
		if t.kindOf[place] == kind {
			names = append(names, host.name)
			total.add(host.has)
		}
	}
	k := NodeKind{
		Names: hostlist.Compress(names), Nodes: len(names),
		CPUs: total[cpus] / total[nodes], Memory: total[memory] / total[nodes], GPUs: total[gpus] / total[nodes],
	}
	waiting := t.levels.areas(kind*kindChannels+kindWaiting, end)
	spans := t.levels.spans(end)
	for _, seconds := range waiting {
		k.Waiting += seconds
	}
	fullest := minBinding
	fullness := func(resource int, name string) opt.Float {
		var weighted float64
		for step, area := range t.levels.areas(kind*kindChannels+resource, end) {
			weighted += waiting[step] * area / max(spans[step], 1)
		}
		full := tally.Ratio(weighted, k.Waiting*total[resource])
		if full.Or(0) > fullest {
			fullest, k.Binds = full.Or(0), name
		}
		return full
	}
	k.CPUsFull = fullness(cpus, "CPUs")
	k.MemoryFull = fullness(memory, "memory")
	k.GPUsFull = fullness(gpus, "GPUs")
	return k
}
