package synth

import (
	"cmp"
	"math"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// lublin is the model of Lublin and Feitelson, "The workload on parallel supercomputers:
// modeling the characteristics of rigid jobs" (2003), with the parameters for all job types together.
type lublin struct {
	dice
	nodes int64
	users []string
}

const lublinNodes = 128 // The machine that the parameters were fitted to.

func lublinModel(options Options) (*workload, error) {
	nodes, users := cmp.Or(options.Nodes, lublinNodes), userNames(options.Users, 32)
	w := plainWorkload(nodes, 1)
	w.cycle = lublinDay()
	w.newSource = func(d dice) source { return &lublin{d, nodes, users} }
	return w, nil
}

// lublinDay is a gamma distribution over the half-hours of a day that begins at 05:00.
func lublinDay() arrivalCycle {
	const slots, first, shape, scale = 48, 11, 8.1737, 3.9631
	density := func(x float64) float64 { return math.Pow(x, shape-1) * math.Exp(-x/scale) }
	rates := make([]float64, slots)
	for i := first; i < first+slots; i++ {
		x := float64(i)
		rates[(i-1)%slots] = density(x-0.5) + 4*density(x) + density(x+0.5) // Simpson's rule.
	}
	return newArrivalCycle(units.Day/slots, rates)
}

func (l *lublin) gap() float64 {
	const shape, rushToAllDay, scale, longest = 10.2303, 1.0225, 0.4871, 13
	for {
		if logGap := l.gamma(shape*rushToAllDay, scale); logGap <= longest {
			return math.Exp(logGap)
		}
	}
}

func (l *lublin) fill(job *trace.Job) {
	size := l.size()
	duration := l.runTime(size)
	job.User, job.Partition = l.users[l.rank(len(l.users))], plainPartition
	job.Nodes, job.Tasks = opt.Of(size), opt.Of(size)
	job.Duration, job.TimeLimit = opt.Of(duration), opt.Of(l.estimate(duration))
}

// size is serial, or has a logarithm that is uniform in two stages.
func (l *lublin) size() int64 {
	const serial, powerOfTwo, low, lowStage = 0.244, 0.576, 0.8, 0.86
	kind := l.Float64()
	if kind < serial {
		return 1
	}
	high := math.Log2(float64(l.nodes))
	middle := max(low, high-2.5)
	logSize := l.between(middle, high)
	if l.chance(lowStage) {
		logSize = l.between(low, middle)
	}
	if kind < serial+powerOfTwo {
		logSize = math.Round(logSize)
	}
	return roundWithin(math.Exp2(logSize), 1, l.nodes)
}

// runTime has a logarithm from one of two gamma distributions, the longer more often for wide jobs.
func (l *lublin) runTime(size int64) int64 {
	const longest = 12
	short := 0.78 - 0.0054*float64(size)*lublinNodes/float64(l.nodes)
	for {
		shape, scale := 312.0, 0.03
		if l.chance(short) {
			shape, scale = 4.2, 0.94
		}
		if logTime := l.gamma(shape, scale); logTime <= longest {
			return int64(math.Exp(logTime))
		}
	}
}
