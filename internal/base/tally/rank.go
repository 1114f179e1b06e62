package tally

import "slices"

// selectRank moves values so that the one at a rank is where sorting would put it, with none
// greater before it and none less after it. A few ranks cost a fraction of a sort.
func selectRank(values []float64, rank int) {
	const maxRounds = 64 // Bad pivots must not make it quadratic.
	for round := 0; len(values) > 8 && round < maxRounds; round++ {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		low, high := 0, len(values)-1
		for low <= high {
			for values[low] < pivot {
				low++
			}
			for values[high] > pivot {
				high--
			}
			if low <= high {
				values[low], values[high] = values[high], values[low]
				low++
				high--
			}
		}
		switch {
		case rank <= high:
			values = values[:high+1]
		case rank >= low:
			values = values[low:]
			rank -= low
		default:
			return
		}
	}
	slices.Sort(values)
}
