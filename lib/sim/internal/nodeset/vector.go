package nodeset

import "math/bits"

// The loops that the scheduler spends most time in. Where the processor has AVX2, vector_amd64.s does them
// four words at a time, and these finish the last few words.

func setAndWords(s, a, b Set) (count int) {
	a, b = a[:len(s)], b[:len(s)]
	for i := range s {
		s[i] = a[i] & b[i]
		count += bits.OnesCount64(s[i])
	}
	return count
}

func countInWords(a, b Set) (count int) {
	b = b[:len(a)]
	for i, word := range a {
		count += bits.OnesCount64(word & b[i])
	}
	return count
}

// edgeWordsAmong returns a bit for each of up to 64 words, which is set if a run begins or ends in the word.
func edgeWordsAmong(s Set, first, end int) (words uint64) {
	for i := first; i < end; i++ {
		if s.edgesIn(i) != 0 {
			words |= 1 << (i - first)
		}
	}
	return words
}

func setAtMostWords(s, among Set, values []int64, limit int64) (count int) {
	for i, word := range among {
		var found uint64
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word)
			if values[i<<6+bit] <= limit {
				found |= 1 << bit
			}
		}
		s[i] = found
		count += bits.OnesCount64(found)
	}
	return count
}
