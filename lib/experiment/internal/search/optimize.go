package search

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
)

const (
	// exploreShare of the budget goes to new points. The rest repeats the best of them, since one run may be luck.
	exploreShare = 0.7
	// blindShare of the new points is spread evenly. The model then picks the rest, in guidedRounds rounds.
	blindShare   = 0.4
	guidedRounds = 5
	// candidatesPerRound is how many random points the model rates, beside the neighbours of those that were run.
	candidatesPerRound = 1000
	maxRaceSeeds       = 8
)

// optimizer is Bayesian optimisation: a Gaussian process models the cost and each requirement,
// and the next points are those with the highest expected improvement times chance of meeting all.
type optimizer struct {
	*Problem
	random *rand.Rand
	tried  []*tried
	byName map[string]*tried
}

// tried is a point that has been run.
type tried struct {
	point        Point
	observations []Observation
}

// Optimize returns the point of the lowest cost among those that meet the requirements, or else the
// nearest to meeting them. It does at most so many runs.
func (p *Problem) Optimize(budget int) (Point, error) {
	o := &optimizer{Problem: p, random: rand.New(rand.NewPCG(uint64(p.Seed), 0)), byName: map[string]*tried{}}
	points := max(int(exploreShare*float64(budget)), min(len(p.Keys)+2, budget))
	if err := o.explore(points); err != nil {
		return nil, err
	}
	return o.race(budget - len(o.tried))
}

func (o *optimizer) run(all []Request) error {
	if len(all) == 0 {
		return nil
	}
	observations, err := o.Evaluate(all)
	for i, observation := range observations {
		t := o.byName[fmt.Sprint(all[i].Point)]
		if t == nil {
			t = &tried{point: all[i].Point}
			o.byName[fmt.Sprint(t.point)] = t
			o.tried = append(o.tried, t)
		}
		t.observations = append(t.observations, observation)
	}
	return err
}

func (o *optimizer) explore(points int) error {
	if grid := o.grid(points); grid != nil {
		return o.run(requests(grid, 0, 1))
	}
	blind := min(max(int(blindShare*float64(points)), len(o.Keys)+2), points)
	err := o.run(requests(o.untried(o.latinHypercube(blind)), 0, 1))
	for rounds := guidedRounds; rounds > 0 && err == nil && len(o.tried) < points; rounds-- {
		count := ceil.Div(points-len(o.tried), rounds)
		err = o.run(requests(o.propose(count), 0, 1))
	}
	return err
}

// grid returns every point, or nil if there are more than the limit.
func (o *optimizer) grid(limit int) []Point {
	points := []Point{{}}
	for _, key := range o.Keys {
		if len(points)*key.Values > limit {
			return nil
		}
		var longer []Point
		for _, point := range points {
			for value := range key.Values {
				longer = append(longer, append(slices.Clip(point), value))
			}
		}
		points = longer
	}
	return points
}

// latinHypercube gives each key values from end to end, and pairs them at random.
func (o *optimizer) latinHypercube(count int) []Point {
	points := make([]Point, count)
	for _, key := range o.Keys {
		for i, slot := range o.random.Perm(count) {
			points[i] = append(points[i], min(slot*key.Values/max(count-1, 1), key.Values-1))
		}
	}
	return points
}

// untried drops the points that have been run, and any that comes twice.
func (o *optimizer) untried(points []Point) []Point {
	seen := map[string]bool{}
	return slices.DeleteFunc(points, func(point Point) bool {
		name := fmt.Sprint(point)
		isKnown := seen[name] || o.byName[name] != nil
		seen[name] = true
		return isKnown
	})
}

func (o *optimizer) candidates(near []*tried) []Point {
	points := o.latinHypercube(candidatesPerRound)
	for _, t := range near {
		for i, key := range o.Keys {
			for _, value := range []int{0, t.point[i] - 2, t.point[i] - 1, t.point[i] + 1, t.point[i] + 2, key.Values - 1} {
				neighbour := slices.Clone(t.point)
				neighbour[i] = min(max(value, 0), key.Values-1)
				points = append(points, neighbour)
			}
		}
	}
	return o.untried(points)
}

// propose picks the most promising points. Each pick makes those like it less so, which spreads a round.
func (o *optimizer) propose(count int) (picks []Point) {
	m := o.model()
	ranked := m.ranked(o.tried)
	best, _ := m.cost.predict(ranked[0].point)
	anyMeets := Meets(ranked[0].observations)
	candidates := o.candidates(ranked[:min(len(ranked), 10)])
	promise := make([]float64, len(candidates))
	for i, point := range candidates {
		promise[i] = m.chanceToMeet(point)
		if anyMeets {
			mean, deviation := m.cost.predict(point)
			z := (best - mean) / deviation
			promise[i] *= deviation * (z*stats.NormCdf(z, 0, 1) + stats.NormPdf(z, 0, 1))
		}
	}
	for range min(count, len(candidates)) {
		pick := slices.Index(promise, slices.Max(promise))
		picks = append(picks, candidates[pick])
		promise[pick] = -1
		for i, point := range candidates {
			if promise[i] > 0 {
				promise[i] *= 1 - 0.9*m.cost.likeness(point, candidates[pick])
			}
		}
	}
	return picks
}

// race runs the best points on more seeds, and returns the one that is then best.
func (o *optimizer) race(budget int) (Point, error) {
	ranked := o.model().ranked(o.tried)
	seeds := min(max(int(math.Sqrt(float64(budget)/2)), 1), maxRaceSeeds)
	finalists := ranked[:max(min(budget/seeds, len(ranked)), 1)]
	if len(finalists) == 1 {
		return finalists[0].point, nil
	}
	var points []Point
	for _, t := range finalists {
		points = append(points, t.point)
	}
	seeds = min(budget/len(points), maxRaceSeeds)
	if err := o.run(requests(points, 1, 1+seeds)); err != nil {
		return nil, err
	}
	m := o.model()
	return slices.MinFunc(finalists, func(a, b *tried) int {
		return cmp.Or(cmp.Compare(m.doubt(a), m.doubt(b)), cmp.Compare(a.cost(), b.cost()))
	}).point, nil
}

func (t *tried) cost() (mean float64) {
	for _, observation := range t.observations {
		mean += observation.Cost / float64(len(t.observations))
	}
	return mean
}

// excess returns the mean amount by which some runs miss a requirement.
func excess(observations []Observation, requirement int) (mean float64) {
	for _, observation := range observations {
		mean += observation.Excess[requirement] / float64(len(observations))
	}
	return mean
}
