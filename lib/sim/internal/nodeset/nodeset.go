// Package nodeset holds sets of nodes as bits, by the nodes' numbers.
package nodeset

import "math/bits"

// Set is a set of one machine's nodes. Sets that are combined have the same length.
type Set []uint64

// New returns an empty set for a machine of so many nodes.
func New(nodes int) Set { return make(Set, (nodes+63)/64) }

// Of returns a set of the given members.
func Of(nodes int, members []int) Set {
	s := New(nodes)
	for _, node := range members {
		s.Put(node, true)
	}
	return s
}

// Has reports whether the node is in the set.
func (s Set) Has(node int) bool { return s[node>>6]&(1<<(node&63)) != 0 }

// WordAt returns the members among the 64 nodes from one on, which may lie outside the set.
func (s Set) WordAt(first int) (word uint64) {
	i, shift := first>>6, first&63
	if uint(i) < uint(len(s)) {
		word = s[i] >> shift
	}
	if uint(i+1) < uint(len(s)) {
		word |= s[i+1] << (64 - shift)
	}
	return word
}

// Put adds a node or removes it.
func (s Set) Put(node int, member bool) {
	if member {
		s[node>>6] |= 1 << (node & 63)
	} else {
		s[node>>6] &^= 1 << (node & 63)
	}
}

// SetAnd makes s the nodes that are in both a and b, and returns their number.
func (s Set) SetAnd(a, b Set) int { return setAnd(s, a, b) }

// SetAtMost makes s those of some nodes whose values are at most a limit, and returns their number.
// There must be a value for every bit of the set.
func (s Set) SetAtMost(among Set, values []int64, limit int64) int {
	return setAtMost(s, among, values, limit)
}

// SharesAtLeast reports whether so many of the nodes are also in the other.
func (s Set) SharesAtLeast(count int, other Set) bool {
	const step = 256 // Words between two looks at the count.
	for first := 0; first < len(s) && count > 0; first += step {
		count -= countIn(s[first:min(first+step, len(s))], other[first:])
	}
	return count <= 0
}

// And removes the nodes that the other lacks.
func (s Set) And(other Set) {
	other = other[:len(s)]
	for i := range s {
		s[i] &= other[i]
	}
}

// Or adds the other's nodes.
func (s Set) Or(other Set) {
	for i, word := range other {
		s[i] |= word
	}
}

// AndNot removes the other's nodes.
func (s Set) AndNot(other Set) {
	for i, word := range other {
		s[i] &^= word
	}
}

// Count returns the number of nodes.
func (s Set) Count() int { return s.CountIn(s) }

// CountIn returns the number of nodes that are also in the other.
func (s Set) CountIn(other Set) int { return countIn(s, other) }

// IsEmpty reports whether the set has no node.
func (s Set) IsEmpty() bool { return !s.Meets(s) }

// IsSame reports whether the sets are one and the same, not just equal.
func (s Set) IsSame(other Set) bool { return len(s) == 0 || &s[0] == &other[0] }

// Meets reports whether the sets share a node.
func (s Set) Meets(other Set) bool {
	for i, word := range other {
		if s[i]&word != 0 {
			return true
		}
	}
	return false
}

// Covers reports whether all the other's nodes are in s.
func (s Set) Covers(other Set) bool {
	for i, word := range other {
		if word&^s[i] != 0 {
			return false
		}
	}
	return true
}

// First returns the lowest node, or -1.
func (s Set) First() int {
	for node := range s.All {
		return node
	}
	return -1
}

// All yields the nodes in order.
func (s Set) All(yield func(node int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i<<6 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Run is adjacent nodes.
type Run struct{ First, Length int }

// Edges lists in order where each run of the nodes begins, and the node after its last. It stops after the first run
// of a given length, if that is above 0. It needs a buffer for one more than the machine's nodes.
func (s Set) Edges(buffer []int32, stopLength int) []int32 {
	count, previous := 0, int32(0)
	for first := 0; first < len(s); first += 64 {
		for words := edgeWords(s, first, min(first+64, len(s))); words != 0; words &= words - 1 {
			i := first + bits.TrailingZeros64(words)
			for edges := s.edgesIn(i); edges != 0; edges &= edges - 1 {
				edge := int32(i<<6 + bits.TrailingZeros64(edges))
				buffer[count] = edge
				count++
				if int(edge-previous)<<1|count&1 == stopLength<<1 { // The run has that length, and has ended.
					return buffer[:count]
				}
				previous = edge
			}
		}
	}
	if count%2 == 1 {
		buffer[count] = int32(len(s) << 6)
		count++
	}
	return buffer[:count]
}

// edgesIn returns the nodes of a word that differ from the node before them.
func (s Set) edgesIn(i int) uint64 {
	before := s[i] << 1
	if i > 0 {
		before |= s[i-1] >> 63
	}
	return s[i] ^ before
}
