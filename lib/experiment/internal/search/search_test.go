package search

import (
	"math"
	"math/rand/v2"
	"testing"
)

// counted returns a problem whose runs are counted.
func counted(keys []Key, seed int64, runs *int, observe func(Point) Observation) *Problem {
	return &Problem{Keys: keys, Seed: seed, Evaluate: func(requests []Request) (observations []Observation, err error) {
		for _, request := range requests {
			*runs++
			observations = append(observations, observe(request.Point))
		}
		return observations, nil
	}}
}

// The bowl's lowest point is ruled out, so the best that meets the requirement is (20, 8, 1), at a cost of 0.25.
func TestOptimizeComesNearTheBestOfANoisyBowl(t *testing.T) {
	cost := func(p Point) float64 {
		return math.Pow(float64(p[0]-24)/8, 2) + math.Pow(float64(p[1]-8)/8, 2) + []float64{2, 0, 1}[p[2]]
	}
	var regret float64
	const searches, budget = 5, 50
	for seed := range int64(searches) {
		noise, runs := rand.New(rand.NewPCG(uint64(seed), 1)), 0
		winner, err := counted([]Key{{33, true}, {33, true}, {3, false}}, seed, &runs, func(p Point) Observation {
			return Observation{cost(p) + 0.1*noise.NormFloat64(), []float64{float64(p[0] - 20)}}
		}).Optimize(budget)
		if err != nil || runs > budget || winner[0] > 20 {
			t.Fatalf("seed %d: %v in %d runs, %v", seed, winner, runs, err)
		}
		regret += (cost(winner) - 0.25) / searches
	}

	if regret > 0.2 {
		t.Errorf("the winners cost %.2f more than the best", regret)
	}
}

func TestOptimizeKeepsAnyBudgetOnAFlatGrid(t *testing.T) {
	for budget := 5; budget < 40; budget += 3 {
		runs := 0
		_, err := counted([]Key{{4, true}, {2, false}}, 1, &runs, func(Point) Observation {
			return Observation{math.Inf(1), []float64{math.Inf(1), 0}}
		}).Optimize(budget)
		if err != nil || runs > budget {
			t.Errorf("%d runs of %d, %v", runs, budget, err)
		}
	}
}

func TestBisectFindsWhatTryingEverySizeFinds(t *testing.T) {
	const sizes = 21
	for needed := range sizes + 1 {
		for _, descending := range []bool{false, true} {
			size := func(p Point) int { return map[bool]int{false: p[0], true: sizes - 1 - p[0]}[descending] }
			runs := 0
			enough, err := counted([]Key{{sizes, true}}, 1, &runs, func(p Point) Observation {
				return Observation{Excess: []float64{float64(needed - size(p))}}
			}).Bisect(2, descending)
			if err != nil || size(enough[0]) != min(needed, sizes-1) || runs > 2*BisectionSteps(sizes) {
				t.Errorf("%d are needed; got %v in %d runs, %v", needed, enough[0], runs, err)
			}
		}
	}
}
