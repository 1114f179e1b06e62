package synth

import (
	"math"
	"math/rand/v2"

	"github.com/jobtrace/jobtrace/lib/units"
)

// dice draws from the distributions that the models use.
type dice struct{ *rand.Rand }

func newDice(seed int64) dice {
	const stream = 0x9e3779b97f4a7c15
	return dice{rand.New(rand.NewPCG(uint64(seed), stream))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) between(low, high float64) float64 { return low + d.Float64()*(high-low) }

func (d dice) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*d.NormFloat64())
}

// gamma uses the method of Marsaglia and Tsang, which needs a shape of at least 1.
func (d dice) gamma(shape, scale float64) float64 {
	base := shape - 1.0/3
	for {
		x := d.NormFloat64()
		v := 1 + x/math.Sqrt(9*base)
		v = v * v * v
		if v > 0 && math.Log(d.Float64()) < x*x/2+base-base*v+base*math.Log(v) {
			return base * v * scale
		}
	}
}

// rank draws an index below n, the early ones far more often, as with the users of a cluster.
func (d dice) rank(n int) int {
	u := d.Float64()
	return int(u * u * float64(n))
}

// roundLimits are the time limits that people type.
var roundLimits = []int64{
	10 * units.Minute, 30 * units.Minute, units.Hour, 2 * units.Hour, 4 * units.Hour,
	8 * units.Hour, 12 * units.Hour, units.Day, 2 * units.Day,
}

// estimate draws a user's time limit for a run time: too long, and a round figure.
func (d dice) estimate(duration int64) int64 {
	wanted := float64(duration) * (1.1 + d.logNormal(0.8, 1))
	for _, limit := range roundLimits {
		if wanted <= float64(limit) {
			return limit
		}
	}
	return roundLimits[len(roundLimits)-1]
}

// roundWithin rounds x to an integer from low to high.
func roundWithin(x float64, low, high int64) int64 {
	return int64(math.Round(min(max(x, float64(low)), float64(high))))
}
