package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/montanaflynn/stats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// model is what the runs so far say about every point.
type model struct {
	cost         *process
	requirements []*process // Of those that some run has missed.
}

func (o *optimizer) model() *model {
	var costs []float64
	for _, t := range o.tried {
		costs = append(costs, t.cost())
	}
	m := &model{cost: fit(o.Keys, o.tried, normalScores(costs))}
	for i := range o.tried[0].observations[0].Excess {
		var excesses []float64
		for _, t := range o.tried {
			excesses = append(excesses, excess(t.observations, i))
		}
		if slices.Max(excesses) > 0 {
			m.requirements = append(m.requirements, fit(o.Keys, o.tried, compressed(excesses)))
		}
	}
	return m
}

// normalScores replaces values by their ranks, spread as a normal distribution.
// One dreadful setting then cannot flatten the rest.
func normalScores(values []float64) []float64 {
	ranks, _ := stats.Rank(values)
	for i, rank := range ranks {
		ranks[i] = stats.NormPpf((rank-0.5)/float64(len(ranks)), 0, 1)
	}
	return ranks
}

// compressed shrinks large values and keeps their signs. Zero meets a requirement, so it moves to that side.
func compressed(excesses []float64) []float64 {
	var sizes stats.Float64Data
	for _, x := range excesses {
		if x != 0 && !math.IsInf(x, 0) {
			sizes = append(sizes, math.Abs(x))
		}
	}
	typical, err := sizes.Median()
	if err != nil {
		typical = 1
	}
	scaled := make([]float64, len(excesses))
	for i, x := range excesses {
		scaled[i] = min(math.Asinh(cmp.Or(x/typical, -1)), 5)
	}
	return scaled
}

func (m *model) chanceToMeet(point Point) float64 {
	chance := 1.0
	for _, requirement := range m.requirements {
		mean, deviation := requirement.predict(point)
		chance *= stats.NormCdf(0, mean, deviation)
	}
	return chance
}

// doubt is 0 for a point that is likely to meet the requirements on fresh seeds too, and 1 for one that may have met
// them by luck. For one that missed them it rises from 2 towards 3 with the amount.
func (m *model) doubt(t *tried) float64 {
	const likely = 0.75
	var missed float64
	for i := range t.observations[0].Excess {
		missed = max(missed, excess(t.observations, i))
	}
	switch {
	case missed > 0:
		return 3 - 1/(1+math.Log1p(missed))
	case m.chanceToMeet(t.point) < likely:
		return 1
	}
	return 0
}

// ranked orders the points that were run: those that met the requirements by their cost, and
// then the rest by how nearly they did.
// The cost is half the model's, which averages out noise, and half the point's own, in case the model is too smooth.
func (m *model) ranked(all []*tried) []*tried {
	scores := map[*tried]float64{}
	for i, t := range all {
		predicted, _ := m.cost.predict(t.point)
		scores[t] = (predicted+m.cost.values[i])/2 + 1 - m.chanceToMeet(t.point)
		if !Meets(t.observations) {
			scores[t] = 100 + m.doubt(t)
		}
	}
	ranked := slices.Clone(all)
	slices.SortStableFunc(ranked, func(a, b *tried) int { return cmp.Compare(scores[a], scores[b]) })
	return ranked
}

// process is a Gaussian process over the grid, with a Matérn 5/2 kernel.
type process struct {
	keys         []Key
	points       []*tried
	values       []float64
	mean, spread float64
	lengths      []float64 // For each key, the share of its range over which results stay alike.
	noise        float64   // As a share of the variance.
	factors      mat.Cholesky
	weights      mat.VecDense
}

// maxFitted bounds the points from which the lengths and the noise are learnt, since that takes cubic time.
const maxFitted = 100

// fit finds the likeliest lengths and noise. Their priors are log-normal, about half a range and a tenth.
func fit(keys []Key, points []*tried, values []float64) *process {
	p := &process{keys: keys}
	p.mean, _ = stats.Mean(values)
	p.spread, _ = stats.StandardDeviation(values)
	p.spread = max(p.spread, 1e-6)
	unlikeliness := func(logs []float64) float64 {
		misfit := p.condition(logs, points[:min(len(points), maxFitted)], values)
		for _, x := range logs {
			misfit += x * x / 2
		}
		return misfit
	}
	logs := make([]float64, len(keys)+1)
	settings := &optimize.Settings{FuncEvaluations: 60 * len(logs)}
	// To run out of evaluations is no failure: the best so far serves.
	result, _ := optimize.Minimize(optimize.Problem{Func: unlikeliness}, logs, settings, &optimize.NelderMead{SimplexSize: 1})
	if result != nil {
		logs = result.X
	}
	p.condition(logs, points, values)
	return p
}

// condition sets the process to some data, and returns the negative logarithm of their likelihood.
func (p *process) condition(logs []float64, points []*tried, values []float64) float64 {
	p.points, p.values, p.lengths = points, values, p.lengths[:0]
	for _, x := range logs[1:] {
		p.lengths = append(p.lengths, 0.6*math.Exp(x))
	}
	p.noise = 1e-4 + 0.1*math.Exp(1.5*logs[0])
	covariance := mat.NewSymDense(len(points), nil)
	centred := mat.NewVecDense(len(points), nil)
	for i, a := range points {
		centred.SetVec(i, (values[i]-p.mean)/p.spread)
		for j, b := range points[:i] {
			covariance.SetSym(i, j, p.likeness(a.point, b.point))
		}
		covariance.SetSym(i, i, 1+p.noise/float64(len(a.observations)))
	}
	// The noise keeps the matrix positive definite and well conditioned.
	p.factors.Factorize(covariance)
	p.weights.Reset()
	_ = p.factors.SolveVecTo(&p.weights, centred)
	return (mat.Dot(centred, &p.weights) + p.factors.LogDet()) / 2
}

func (p *process) likeness(a, b Point) float64 {
	var squared float64
	for i, key := range p.keys {
		distance := math.Abs(float64(a[i]-b[i])) / float64(max(key.Values-1, 1))
		if !key.Ordered {
			distance = math.Ceil(distance)
		}
		squared += distance * distance / (p.lengths[i] * p.lengths[i])
	}
	r := math.Sqrt(5 * squared)
	return (1 + r + r*r/3) * math.Exp(-r)
}

// predict returns the value that a point would have without noise, and the standard deviation of that guess.
func (p *process) predict(point Point) (mean, deviation float64) {
	likeness := mat.NewVecDense(len(p.points), nil)
	for i, other := range p.points {
		likeness.SetVec(i, p.likeness(point, other.point))
	}
	var solved mat.VecDense
	_ = p.factors.SolveVecTo(&solved, likeness)
	return p.mean + p.spread*mat.Dot(likeness, &p.weights), p.spread * math.Sqrt(max(1-mat.Dot(likeness, &solved), 1e-6))
}
