// Package tally accumulates numbers, and gives their mean and percentiles in bounded memory.
package tally

import (
	"math"
	"slices"
	"strconv"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Distribution describes some numbers. Percentiles interpolate between ranks, as in NumPy and R.
// They are exact for up to 2^20 numbers, and within 0.1% beyond.
type Distribution struct {
	Count int64     `json:"count"`
	Mean  opt.Float `json:"mean"`
	P50   opt.Float `json:"p50"`
	P90   opt.Float `json:"p90"`
	P95   opt.Float `json:"p95"`
	P99   opt.Float `json:"p99"`
	Max   opt.Float `json:"max"`
}

const (
	// maxSorted is the largest sample that package stats is given. It sorts, which for a larger
	// one takes longer than reading the trace, so there the two ranks are selected instead.
	maxSorted = 1 << 15
	// maxExact is the largest sample that is kept. A larger one is counted in buckets.
	maxExact = 1 << 20
	// A bucket holds the numbers that share a sign, an exponent and this many leading bits.
	bucketBits  = 10
	bucketShift = 52 - bucketBits
	firstBucket = (1023 - 20) << bucketBits // The bits of 2^-20. Anything nearer to zero counts as zero.
)

// Sample gathers numbers in bounded memory. Add all numbers first, and then ask for percentiles in rising order.
type Sample struct {
	Count         int64
	Sum, min, max float64
	values        []float64
	placed        int64 // No value before this index is greater than one from it on.
	// The buckets, by distance from zero, replace the values when those are too many.
	positive, negative []int64
}

// Add takes one more number.
func (s *Sample) Add(x float64) {
	if x < s.min || s.Count == 0 {
		s.min = x
	}
	if x > s.max || s.Count == 0 {
		s.max = x
	}
	s.Count++
	s.Sum += x
	if s.Count <= maxExact {
		if len(s.values) == cap(s.values) {
			s.values = slices.Grow(s.values, len(s.values)) // Doubling copies less than append does.
		}
		s.values = append(s.values, x)
		return
	}
	for _, value := range s.values {
		s.addToBucket(value)
	}
	s.values = nil
	s.addToBucket(x)
}

func (s *Sample) addToBucket(x float64) {
	buckets := &s.positive
	if x < 0 {
		buckets = &s.negative
	}
	bucket := max(int(math.Float64bits(math.Abs(x))>>bucketShift)-firstBucket+1, 0)
	if more := bucket + 1 - len(*buckets); more > 0 {
		*buckets = append(*buckets, make([]int64, more)...)
	}
	(*buckets)[bucket]++
}

func bucketValue(bucket int) float64 {
	if bucket == 0 {
		return 0
	}
	return math.Float64frombits(uint64(bucket-1+firstBucket) << bucketShift)
}

// Distribution describes the numbers.
func (s *Sample) Distribution() Distribution {
	s.placed = 0
	return Distribution{
		Count: s.Count, Mean: s.Mean(), Max: s.Percentile(100),
		P50: s.Percentile(50), P90: s.Percentile(90), P95: s.Percentile(95), P99: s.Percentile(99),
	}
}

// Mean is absent for an empty sample.
func (s *Sample) Mean() opt.Float {
	mean, err := stats.Mean(s.values)
	if err != nil { // There are no values, or too many to keep.
		return Ratio(s.Sum, float64(s.Count))
	}
	return opt.OfFloat(mean)
}

// Percentile takes a percent from 0 to 100.
func (s *Sample) Percentile(percent float64) opt.Float {
	switch {
	case s.Count == 0:
		return opt.Float{}
	case percent == 0:
		return opt.OfFloat(s.min)
	case percent == 100:
		return opt.OfFloat(s.max)
	case s.Count <= maxSorted:
		slices.Sort(s.values)                       // The library sorts a copy each time, which is quick once they are in order.
		x, _ := stats.Percentile(s.values, percent) // It fails only for no values, or a percent out of range.
		return rounded(x)
	}
	rank := percent / 100 * float64(s.Count-1)
	below := s.ranked(int64(rank))
	above := s.ranked(min(int64(rank)+1, s.Count-1))
	return rounded(below + (above-below)*(rank-math.Floor(rank)))
}

// rounded drops the last digits of an interpolation, which would show 3913.5 as 3913.4999999999995.
func rounded(x float64) opt.Float {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 13, 64), 64)
	return opt.OfFloat(x)
}

func (s *Sample) ranked(rank int64) float64 {
	if s.Count <= maxExact {
		if rank >= s.placed {
			selectRank(s.values[s.placed:], int(rank-s.placed))
			s.placed = rank + 1
		}
		return s.values[rank]
	}
	for bucket, count := range slices.Backward(s.negative) {
		rank -= count
		if rank < 0 {
			return -bucketValue(bucket)
		}
	}
	bucket := 0
	for ; rank >= s.positive[bucket]; bucket++ {
		rank -= s.positive[bucket]
	}
	return bucketValue(bucket)
}
