package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// entry is where an item lies in the sorter's data.
type entry struct {
	rank                   uint64 // The key's first bytes, which settle most comparisons.
	start, key, value, end int32
}

func rankOf(key []byte) uint64 {
	var first [8]byte
	copy(first[:], key)
	return binary.BigEndian.Uint64(first[:])
}

func (s *Sorter) keyOf(e entry) []byte { return s.data[e.key:e.value] }

// compare orders entries by their keys, and then as they were added.
func (s *Sorter) compare(a, b entry) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return cmp.Or(bytes.Compare(s.keyOf(a), s.keyOf(b)), int(a.key-b.key))
}

// sort is a radix sort on the bytes in which the ranks differ, which times and ids have few of.
func (s *Sorter) sort() {
	if !s.unsorted {
		return
	}
	var differing uint64
	for _, e := range s.entries {
		differing |= e.rank ^ s.entries[0].rank
	}
	for shift := 0; differing>>shift != 0; shift += 8 {
		if byte(differing>>shift) != 0 {
			s.sortByByte(shift)
		}
	}
	for start, end := 0, 0; start < len(s.entries); start = end {
		for end < len(s.entries) && s.entries[end].rank == s.entries[start].rank {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(s.entries[start:end], s.compare)
		}
	}
}

// sortByByte keeps the order of the entries whose ranks agree in that byte.
func (s *Sorter) sortByByte(shift int) {
	var places [256]int
	for _, e := range s.entries {
		places[byte(e.rank>>shift)]++
	}
	before := 0
	for value, count := range places {
		places[value] = before
		before += count
	}
	sorted := slices.Grow(s.spare[:0], len(s.entries))[:len(s.entries)]
	for _, e := range s.entries {
		place := &places[byte(e.rank>>shift)]
		sorted[*place] = e
		*place++
	}
	s.entries, s.spare = sorted, s.entries
}
