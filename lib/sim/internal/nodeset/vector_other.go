//go:build !amd64

package nodeset

func setAnd(s, a, b Set) int      { return setAndWords(s, a, b) }
func countIn(a, b Set) int        { return countInWords(a, b) }
func skip(s Set, word uint64) int { return skipWords(s, word) }

func setAtMost(s, among Set, values []int64, limit int64) int {
	return setAtMostWords(s, among, values, limit)
}
