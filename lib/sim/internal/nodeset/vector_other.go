//go:build !amd64

package nodeset

func setAnd(s, a, b Set) int                 { return setAndWords(s, a, b) }
func countIn(a, b Set) int                   { return countInWords(a, b) }
func edgeWords(s Set, first, end int) uint64 { return edgeWordsAmong(s, first, end) }

func setAtMost(s, among Set, values []int64, limit int64) int {
	return setAtMostWords(s, among, values, limit)
}
