// Package affinity chooses the CPUs that a job is confined to, and confines it.
package affinity

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

// Request is what a job is to get.
type Request struct {
	Cores  int
	Layout pin.Layout
	Seed   int64 // For Random.
}

// candidate is a free CPU.
type candidate struct {
	cpu
	crowded int // 1 if one of its siblings is somebody else's.
	rank    int // How many of its free siblings come before it.
}

// Choose picks CPUs among those that are allowed and not taken. For Unpinned it picks none.
func (t Topology) Choose(request Request, allowed, taken pin.CPUs) (pin.CPUs, error) {
	if request.Layout == pin.Unpinned || request.Cores < 1 {
		return nil, nil
	}
	free := t.candidates(allowed, taken)
	if len(free) < request.Cores {
		return nil, fmt.Errorf("it needs %d of the CPUs that nobody has pinned, and there are %d", request.Cores, len(free))
	}
	switch request.Layout {
	case pin.Private:
		free = together(byNode(free, privateFirst), request.Cores)
	case pin.Shared:
		free = together(byNode(free, siblingsTogether), request.Cores)
	case pin.Spread:
		free = inTurn(byNode(free, privateFirst))
	case pin.Random:
		rand.New(rand.NewPCG(uint64(request.Seed), 0)).Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	default:
		return nil, fmt.Errorf("%q is not a layout", request.Layout)
	}
	chosen := make(pin.CPUs, request.Cores)
	for i := range chosen {
		chosen[i] = free[i].number
	}
	slices.Sort(chosen)
	return chosen, nil
}

func (t Topology) candidates(allowed, taken pin.CPUs) []candidate {
	var free []candidate
	for _, cpu := range t.cpus {
		if !allowed.Has(cpu.number) || taken.Has(cpu.number) {
			continue
		}
		c := candidate{cpu: cpu}
		for _, sibling := range cpu.siblings {
			if taken.Has(sibling) {
				c.crowded = 1
			} else if sibling < cpu.number && allowed.Has(sibling) {
				c.rank++
			}
		}
		free = append(free, c)
	}
	return free
}

// privateFirst would rather share a cache within the job than with another job.
func privateFirst(a, b candidate) int { return cmp.Or(a.crowded-b.crowded, a.rank-b.rank) }

func siblingsTogether(a, b candidate) int {
	return cmp.Or(a.crowded-b.crowded, a.siblings[0]-b.siblings[0])
}

// byNode groups CPUs by NUMA node, the best of each first.
func byNode(free []candidate, better func(a, b candidate) int) [][]candidate {
	slices.SortStableFunc(free, better)
	groups := map[int][]candidate{}
	for _, c := range free {
		groups[c.node] = append(groups[c.node], c)
	}
	var nodes [][]candidate
	for _, node := range slices.Sorted(maps.Keys(groups)) {
		nodes = append(nodes, groups[node])
	}
	return nodes
}

// together returns the node whose last needed CPU is best, or of equals the fullest, which keeps
// room for larger jobs. If no node has enough it joins them, the emptiest first.
func together(nodes [][]candidate, cores int) []candidate {
	enough := slices.DeleteFunc(slices.Clone(nodes), func(node []candidate) bool { return len(node) < cores })
	if len(enough) == 0 {
		slices.SortStableFunc(nodes, func(a, b []candidate) int { return len(b) - len(a) })
		return slices.Concat(nodes...)
	}
	return slices.MinFunc(enough, func(a, b []candidate) int {
		return cmp.Or(privateFirst(a[cores-1], b[cores-1]), len(a)-len(b))
	})
}

// inTurn takes one CPU from each node in turn, and leaves those without a private cache until last.
func inTurn(nodes [][]candidate) []candidate {
	var all []candidate
	for turn, before := 0, -1; len(all) > before; turn++ {
		before = len(all)
		for _, node := range nodes {
			if turn < len(node) {
				all = append(all, node[turn])
			}
		}
	}
	slices.SortStableFunc(all, privateFirst)
	return all
}
