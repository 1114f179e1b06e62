package nodeset

import "math/bits"

// Sparse is a small set: only the words of a Set that hold a node. A word may come more than once.
type Sparse []Word

// Word is 64 nodes of a set.
type Word struct {
	Index int
	Bits  uint64
}

// Append returns s with a run of nodes added.
func (s Sparse) Append(run Run) Sparse {
	if run.Length <= 0 {
		return s
	}
	last := run.First + run.Length - 1
	index, nodes := run.First>>6, ^uint64(0)<<(run.First&63)
	inLastWord := ^uint64(0) >> (63 - last&63)
	var shared uint64 // The nodes that s has in the run's first word.
	if len(s) > 0 && s[len(s)-1].Index == index {
		shared = s[len(s)-1].Bits
		s = s[:len(s)-1]
	}
	for ; index < last>>6; index++ {
		s = append(s, Word{index, nodes | shared})
		nodes, shared = ^uint64(0), 0
	}
	return append(s, Word{index, nodes&inLastWord | shared})
}

// Compact returns s with each word once. It borrows an empty set.
func (s Sparse) Compact(empty Set) Sparse {
	s.AddTo(empty)
	compact := s[:0]
	for _, word := range s {
		if all := empty[word.Index]; all != 0 {
			compact = append(compact, Word{word.Index, all})
			empty[word.Index] = 0
		}
	}
	return compact
}

// AddTo puts the nodes in a set.
func (s Sparse) AddTo(set Set) {
	for _, word := range s {
		set[word.Index] |= word.Bits
	}
}

// RemoveFrom takes the nodes out of a set.
func (s Sparse) RemoveFrom(set Set) {
	for _, word := range s {
		set[word.Index] &^= word.Bits
	}
}

// CountIn returns how many of the nodes are in a set.
func (s Sparse) CountIn(set Set) (count int) {
	for _, word := range s {
		count += bits.OnesCount64(set[word.Index] & word.Bits)
	}
	return count
}

// TakeFrom is like RemoveFrom, and returns how many of the nodes were in the set.
func (s Sparse) TakeFrom(set Set) (count int) {
	for _, word := range s {
		count += bits.OnesCount64(set[word.Index] & word.Bits)
		set[word.Index] &^= word.Bits
	}
	return count
}

// Meets reports whether any of the nodes is in a set.
func (s Sparse) Meets(set Set) bool {
	for _, word := range s {
		if set[word.Index]&word.Bits != 0 {
			return true
		}
	}
	return false
}

// Within reports whether all the nodes are in a set.
func (s Sparse) Within(set Set) bool {
	for _, word := range s {
		if word.Bits&^set[word.Index] != 0 {
			return false
		}
	}
	return true
}

// Count returns the number of nodes.
func (s Sparse) Count() (count int) {
	for _, word := range s {
		count += bits.OnesCount64(word.Bits)
	}
	return count
}

// All yields the nodes.
func (s Sparse) All(yield func(node int) bool) {
	for _, word := range s {
		for rest := word.Bits; rest != 0; rest &= rest - 1 {
			if !yield(word.Index<<6 + bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}
