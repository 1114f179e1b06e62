package evidence

import (
	"github.com/jobtrace/jobtrace/internal/base/group"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Ceiling is a time in which a partition's use stayed under a level, and jobs waited whenever it was reached.
// If the partition is larger than that, some of its nodes were out of service.
type Ceiling struct {
	Partition string
	From, To  int64
	// Earliest and Latest are when the use last fell to the level, and first rose above it again.
	Earliest, Latest int64
	CPUs             int64
	Peak             int64  // The most CPUs that the partition used at any time.
	Pressed          []*Run // The jobs that waited at it.
}

// IsUnder reports whether the ceiling lacks more of so many CPUs than a full partition loses between its jobs.
func (c *Ceiling) IsUnder(cpus int64) bool {
	const minLacking = 0.03
	return float64(cpus-c.CPUs) >= minLacking*float64(cpus)
}

const (
	// A ceiling is sought in a day around each stretch of this length.
	ceilingStep   = 6 * units.Hour
	ceilingMargin = (units.Day - ceilingStep) / 2
	// sameCeiling is the share by which the levels of one ceiling may differ.
	sameCeiling     = 0.02
	minCeilingUsers = 3
)

// Ceilings returns those of each partition in order of time. The waits of runs that excused accepts are no sign of one.
func (h *History) Ceilings(excused func(*Run) bool) (ceilings []Ceiling) {
	for _, p := range h.Partitions() {
		var waiters []*Run
		for _, r := range p.byStart {
			if r.Wait() > longWait && !r.constrained && !excused(r) {
				waiters = append(waiters, r)
			}
		}
		first := len(ceilings)
		// The stretches that no waiter started in have no evidence.
		for _, stretch := range group.By(waiters, func(r *Run) int64 { return r.Start / ceilingStep }) {
			from := stretch[0].Start / ceilingStep * ceilingStep
			c, found := p.ceiling(max(from, h.warmStart), from+ceilingStep, startedIn(waiters, from-ceilingMargin, from+ceilingStep+ceilingMargin))
			if found && (len(ceilings) == first || !ceilings[len(ceilings)-1].extend(c)) {
				ceilings = append(ceilings, c)
			}
		}
		for i := first; i < len(ceilings); i++ {
			c := &ceilings[i]
			c.Earliest, c.Latest = p.use.widen(c.From, c.To, c.CPUs, ceilingMargin+ceilingStep)
			c.Earliest = max(c.Earliest, h.warmStart)
		}
	}
	return ceilings
}

// widen moves the ends of a time outwards, by at most so much, to where more than some CPUs were in use.
func (c *curve) widen(from, to, cpus, most int64) (int64, int64) {
	earliest, latest := from-most, to+most
	for i := c.stepAt(earliest); i < len(c.steps) && c.steps[i].at < latest; i++ {
		switch s := c.steps[i]; {
		case s.use[CPUs] <= cpus:
		case s.at < from:
			earliest = c.steps[i+1].at // The last step has no use.
		default:
			latest = s.at
		}
	}
	return earliest, latest
}

// ceiling tests whether most of the waiters around a stretch could not have started earlier without raising its highest use.
func (p *Partition) ceiling(from, to int64, waiters []*Run) (Ceiling, bool) {
	c := Ceiling{Partition: p.Name, From: from, To: to, Peak: p.Peak(CPUs), CPUs: p.use.most(from-ceilingMargin, to+ceilingMargin)[CPUs]}
	var pressed []*Run
	for _, r := range waiters {
		if float64(p.use.most(r.Start-passTime, r.Start-1)[CPUs]+r.Size[CPUs]) <= (1-sameCeiling)*float64(c.CPUs) {
			continue
		}
		pressed = append(pressed, r)
	}
	c.Pressed = startedIn(pressed, from, to)
	return c, len(pressed) >= minPressed && 2*len(pressed) >= len(waiters) && len(group.By(pressed, userOf)) >= minCeilingUsers
}

// extend joins the next ceiling to this one, if it goes on from it at about the same level.
func (c *Ceiling) extend(next Ceiling) bool {
	level := max(c.CPUs, next.CPUs)
	if c.To != next.From || float64(level-min(c.CPUs, next.CPUs)) > sameCeiling*float64(level) {
		return false
	}
	c.To = next.To
	c.CPUs = level
	c.Pressed = append(c.Pressed[:len(c.Pressed):len(c.Pressed)], next.Pressed...)
	return true
}
