package synth

import (
	"math"
	"sort"

	"github.com/jobtrace/jobtrace/lib/units"
)

// arrivalCycle is a repeating pattern of busy and quiet slots. It maps the clock to operational time,
// in which jobs arrive at one rate and which on average passes as fast as the clock.
// The zero value has no pattern.
type arrivalCycle struct {
	slot   float64   // Seconds.
	before []float64 // The operational time before each slot, and last the whole period.
}

// newArrivalCycle takes the relative rate in each slot of a period, which is counted from the Unix epoch.
func newArrivalCycle(slot int64, rates []float64) arrivalCycle {
	r := arrivalCycle{slot: float64(slot), before: make([]float64, len(rates)+1)}
	for i, rate := range rates {
		r.before[i+1] = r.before[i] + rate
	}
	total := r.before[len(rates)]
	for i := range r.before {
		r.before[i] = r.before[i] / total * r.period()
	}
	return r
}

func (r arrivalCycle) period() float64 { return r.slot * float64(len(r.before)-1) }

func (r arrivalCycle) toOperational(clock float64) float64 {
	if r.before == nil {
		return clock
	}
	within := math.Mod(clock, r.period())
	i := int(within / r.slot)
	return clock - within + r.before[i] + (r.before[i+1]-r.before[i])*(within/r.slot-float64(i))
}

func (r arrivalCycle) toClock(operational float64) float64 {
	if r.before == nil {
		return operational
	}
	within := math.Mod(operational, r.period())
	i := sort.Search(len(r.before)-2, func(i int) bool { return r.before[i+1] > within })
	return operational - within + r.slot*(float64(i)+(within-r.before[i])/(r.before[i+1]-r.before[i]))
}

// officeHours is a week with busy afternoons, quiet nights and half-speed weekends, in UTC.
func officeHours() arrivalCycle {
	const saturday, sunday = 2, 3 // The epoch was a Thursday.
	rates := make([]float64, units.Week/units.Hour)
	for hour := range rates {
		rates[hour] = 1 + 0.65*math.Cos(2*math.Pi*(float64(hour%24)-14)/24)
		if day := hour / 24; day == saturday || day == sunday {
			rates[hour] /= 2
		}
	}
	return newArrivalCycle(units.Hour, rates)
}
