package tally

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/montanaflynn/stats"
)

func TestLargeSamplesAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for count, tolerance := range map[int]float64{maxSorted + 1: 1e-12, maxExact + 1: 0.001} {
		var s Sample
		values := make([]float64, count)
		for i := range values {
			values[i] = math.Round(64*(random.ExpFloat64()-1)) / 64 // With ties, and of both signs.
			s.Add(values[i])
		}
		for _, percent := range []float64{10, 99.9} {
			want, _ := stats.Percentile(values, percent)
			if got := s.Percentile(percent).Or(0); math.Abs(got-want) > tolerance*math.Abs(want) {
				t.Errorf("p%g of %d is %g, want %g", percent, count, got, want)
			}
		}
	}
}

func TestManyValuesKeepTheirPercentilesInLittleMemory(t *testing.T) {
	const count = 2*maxExact + 1
	var s Sample
	for x := range count {
		s.Add(float64(x))
	}
	d := s.Distribution()
	if d.Mean.Or(0) != maxExact || math.Abs(d.P90.Or(0)/(0.9*(count-1))-1) > 0.001 || len(s.values)+len(s.positive) > 1<<16 {
		t.Errorf("got %+v from %d values and %d buckets", d, len(s.values), len(s.positive))
	}
}
