package nodeset

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// inVectors returns how many of some words are worth doing in vectors.
func inVectors(words int) int {
	if words < 16 || !hasAVX2 {
		return 0
	}
	return words &^ 3
}

func setAnd(s, a, b Set) (count int) {
	a, b = a[:len(s)], b[:len(s)]
	n := inVectors(len(s))
	if n > 0 {
		count = setAndAVX2(&s[0], &a[0], &b[0], n)
	}
	return count + setAndWords(s[n:], a[n:], b[n:])
}

func countIn(a, b Set) (count int) {
	b = b[:len(a)]
	n := inVectors(len(a))
	if n > 0 {
		count = countInAVX2(&a[0], &b[0], n)
	}
	return count + countInWords(a[n:], b[n:])
}

func skip(s Set, word uint64) (count int) {
	if n := inVectors(len(s)); n > 0 {
		count = skipAVX2(&s[0], n, word)
	}
	return count + skipWords(s[count:], word)
}

func setAtMost(s, among Set, values []int64, limit int64) int {
	if !hasAVX2 || len(s) == 0 {
		return setAtMostWords(s, among, values, limit)
	}
	return setAtMostAVX2(&s[0], &among[:len(s)][0], &values[:64*len(s)][0], len(s), limit)
}

//go:noescape
func setAndAVX2(s, a, b *uint64, words int) int

//go:noescape
func countInAVX2(a, b *uint64, words int) int

//go:noescape
func skipAVX2(s *uint64, words int, word uint64) int

//go:noescape
func setAtMostAVX2(s, among *uint64, values *int64, words int, limit int64) int
