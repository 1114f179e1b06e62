// Package search finds the best point of a grid whose points are costly and noisy to evaluate.
// It knows nothing of schedulers. The same problem and observations always give the same requests.
package search

import (
	"math/bits"
	"slices"
	"sort"
)

// Key is one dimension of the grid.
type Key struct {
	Values  int
	Ordered bool // Neighbouring values give like results.
}

// Point is the place of a value for each key.
type Point []int

// Request asks for one run of a point. Seeds count from 0.
type Request struct {
	Point Point
	Seed  int
}

// Observation is the result of one run.
type Observation struct {
	Cost float64 // Lower is better.
	// Excess is how far each requirement is missed: 0 or less where it is met.
	Excess []float64
}

// Problem is a grid, and the way to evaluate its points.
type Problem struct {
	Keys []Key
	Seed int64
	// Evaluate does the runs of one round, which may go in parallel.
	Evaluate func([]Request) ([]Observation, error)
}

// Meets reports whether the runs of a point meet every requirement on average.
func Meets(observations []Observation) bool {
	for i := range observations[0].Excess {
		if excess(observations, i) > 0 {
			return false
		}
	}
	return true
}

// BisectionSteps returns the most points that Bisect tries among so many.
func BisectionSteps(values int) int { return bits.Len(uint(values)) }

// Bisect searches a single key, where a larger value never breaks a requirement (or, if descending, a smaller one). It
// returns the first value that meets the requirements, or else the nearest. That one may have been lucky, so it is
// followed by values at growing distances, up to the last.
func (p *Problem) Bisect(repeats int, descending bool) (enough []Point, err error) {
	points := make([]Point, p.Keys[0].Values)
	for i := range points {
		points[i] = Point{i}
	}
	if descending {
		slices.Reverse(points)
	}
	first := sort.Search(len(points), func(i int) bool {
		if err != nil {
			return true
		}
		var observations []Observation
		observations, err = p.Evaluate(requests(points[i:i+1], 0, repeats))
		return err != nil || Meets(observations)
	})
	const finestShare = 25 // Steps of less than 4% are lost in the noise.
	for step := max(first/finestShare, 1); first < len(points)-1; first, step = first+step, 2*step {
		enough = append(enough, points[first])
	}
	return append(enough, points[len(points)-1]), err
}

// requests asks for each point on the seeds from first up to, but not including, end.
func requests(points []Point, first, end int) (all []Request) {
	for _, point := range points {
		for seed := first; seed < end; seed++ {
			all = append(all, Request{point, seed})
		}
	}
	return all
}
