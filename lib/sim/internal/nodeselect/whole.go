package nodeselect

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// runs are the edges of a set: each even one begins a run of nodes, and the next ends it.
type runs []int32

func (r runs) length(edge int) int { return int(r[edge+1] - r[edge]) }

// chooseWhole is choose for a request that takes a set.
func (m *Machine) chooseWhole(r *Request, vacant nodeset.Set) bool {
	if !r.FirstFit {
		return m.bestFitWhole(r.wholeNodeCount, vacant)
	}
	m.clearPicks()
	for node := range vacant.All {
		m.chosen = m.chosen.Append(nodeset.Run{First: node, Length: 1})
		return true
	}
	return false
}

// bestFitWhole is bestFit for a number of whole nodes that are all alike, among a set of them.
func (m *Machine) bestFitWhole(count int, vacant nodeset.Set) bool {
	if m.Torus != nil {
		return m.brickOfWhole(count, vacant)
	}
	m.clearPicks()
	all := runs(vacant.Edges(m.edges, count))
	if edge := all.tightest(count); edge >= 0 {
		m.chosen = m.chosen.Append(nodeset.Run{First: int(all[edge]), Length: count})
		return true
	}
	if all.total() < count {
		return false
	}
	// The longest runs are taken whole, the first of equals first, until one run holds the rest.
	shortest, quota, rest := m.lastWholeRuns(all, count)
	taken := m.takenRuns[:0]
	for edge := 0; edge < len(all); edge += 2 {
		length := all.length(edge)
		if length == shortest {
			quota--
		}
		if length > shortest || length == shortest && quota >= 0 {
			taken = append(taken, nodeset.Run{First: int(all[edge]), Length: length})
			all[edge+1] = all[edge]
		}
	}
	last := nodeset.Run{First: int(all[all.tightest(rest)]), Length: rest}
	at, _ := slices.BinarySearchFunc(taken, last, func(a, b nodeset.Run) int { return a.First - b.First })
	m.takenRuns = slices.Insert(taken, at, last)
	for _, run := range m.takenRuns {
		m.chosen = m.chosen.Append(run)
	}
	return true
}

func (r runs) total() (nodes int) {
	for edge := 0; edge+1 < len(r); edge += 2 {
		nodes += r.length(edge)
	}
	return nodes
}

// tightest returns the first of the shortest runs that hold so many nodes, or -1.
func (r runs) tightest(count int) int {
	best, excess := -1, ^uint(0)>>1
	for edge := 0; edge+1 < len(r) && excess > 0; edge += 2 {
		if over := uint(r.length(edge) - count); over < excess { // A run that is too short wraps around.
			best, excess = edge, over
		}
	}
	return best
}

// lastWholeRuns returns the length at which taking the longest runs stops, how many of that length are taken, and the nodes still wanted.
func (m *Machine) lastWholeRuns(all runs, count int) (shortest, quota, rest int) {
	const long = 64 // Nearly all runs are shorter, and are counted instead of sorted.
	var short [long]int
	lengths := m.longRuns[:0]
	for edge := 0; edge+1 < len(all); edge += 2 {
		if length := all.length(edge); length < long {
			short[length]++
		} else {
			lengths = append(lengths, length)
		}
	}
	slices.Sort(lengths)
	m.longRuns = lengths
	for _, length := range slices.Backward(lengths) {
		if length != shortest {
			shortest, quota = length, 0
		}
		if length >= count {
			return shortest, quota, count
		}
		count -= length
		quota++
	}
	for shortest = long - 1; short[shortest]*shortest < count; shortest-- {
		count -= short[shortest] * shortest
	}
	quota = (count - 1) / shortest
	return shortest, quota, count - quota*shortest
}
