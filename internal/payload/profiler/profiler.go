// Package profiler turns the samples of a measured job into a short profile of its use.
package profiler

import (
	"math"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxPhases bounds a profile, so that a job's record stays small however long it ran.
const maxPhases = 256

// Profiler condenses a job's samples into its profile. The zero value is ready to use.
type Profiler struct {
	points []point
	width  int64 // The shortest phase that is kept apart from the next.
}

// point closes a phase.
type point struct {
	elapsed int64
	exact   float64 // Elapsed, before rounding.
	cpu     float64 // Since the job began.
	memory  opt.Int
}

// Add takes the job's next sample. One without CPU time is passed over.
func (p *Profiler) Add(sample *trace.PayloadSample) {
	cpu, known := sample.CPUSeconds.Get()
	if !known {
		return
	}
	next := point{elapsed: int64(math.Ceil(sample.Elapsed)), exact: sample.Elapsed, cpu: cpu}
	if pss, known := sample.PSS.Get(); known {
		next.memory = opt.Of(int64(math.Ceil(pss)))
	}
	p.add(next)
	for len(p.points) > maxPhases {
		fine := p.points
		p.points, p.width = nil, max(2*p.width, 2)
		for _, point := range fine {
			p.add(point)
		}
	}
}

func (p *Profiler) add(next point) {
	last := len(p.points) - 1
	if last < 0 || next.elapsed > p.points[last].elapsed && p.points[last].elapsed-p.before(last).elapsed >= max(p.width, 1) {
		p.points = append(p.points, next)
		return
	}
	if earlier := p.points[last].memory; earlier.Or(-1) > next.memory.Or(-1) {
		next.memory = earlier
	}
	p.points[last] = next
}

func (p *Profiler) before(i int) point {
	if i == 0 {
		return point{}
	}
	return p.points[i-1]
}

// Phases returns the profile: each phase has the mean CPU use and the peak memory of its samples.
func (p *Profiler) Phases() []trace.Phase {
	var phases []trace.Phase
	for i, end := range p.points {
		if start := p.before(i); end.elapsed > start.elapsed {
			cores := max(end.cpu-start.cpu, 0) / (end.exact - start.exact)
			phases = append(phases, trace.Phase{Seconds: end.elapsed - start.elapsed, Cores: Round(cores), Memory: end.memory})
		}
	}
	return phases
}

// Round keeps three decimals, which is all that a measurement of seconds, cores or MiB is good for.
func Round(x float64) float64 { return math.Round(x*1000) / 1000 }

// SetEfficiency fills in a sample's efficiencies from its CPU time, the sample before it
// (zero for the first) and the cores that the job was given (0 if unknown).
func SetEfficiency(sample, before *trace.PayloadSample, cores int64) {
	cpu, known := sample.CPUSeconds.Get()
	if !known {
		return
	}
	if wall := sample.Elapsed - before.Elapsed; wall > 0 {
		sample.Efficiency = opt.OfFloat(Round(100 * (cpu - before.CPUSeconds.Or(0)) / wall))
	}
	if sample.Elapsed > 0 && cores > 0 {
		sample.AverageEfficiency = opt.OfFloat(Round(100 * cpu / (sample.Elapsed * float64(cores))))
	}
}
