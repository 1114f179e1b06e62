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

func edgeWords(s Set, first, end int) uint64 {
	n := inVectors(end - first - 1) // A vector reads the word before its own, so the first word is left over.
	if n == 0 {
		return edgeWordsAmong(s, first, end)
	}
	rest := end - n
	return edgeWordsAmong(s, first, rest) | edgeWordsAVX2(&s[rest-1], n)<<(rest-first)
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
func edgeWordsAVX2(before *uint64, words int) uint64

//go:noescape
func setAtMostAVX2(s, among *uint64, values *int64, words int, limit int64) int
