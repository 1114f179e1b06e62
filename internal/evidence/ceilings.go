package evidence

import (
	"github.com/jobtrace/jobtrace/internal/group"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Ceiling is a time in which a partition's use stayed under a level, and jobs waited whenever it was reached.
// If the partition is larger than that, some of its nodes were out of service.
type Ceiling struct {
	Partition string
	From, To  int64
	CPUs      int64
	Pressed   []*Run // The jobs that waited at it.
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
		// The stretches that no waiter started in have no evidence.
		for _, stretch := range group.By(waiters, func(r *Run) int64 { return r.Start / ceilingStep }) {
			from := stretch[0].Start / ceilingStep * ceilingStep
			c, found := p.ceiling(max(from, h.warmStart), from+ceilingStep, startedIn(waiters, from-ceilingMargin, from+ceilingStep+ceilingMargin))
			if found && (len(ceilings) == 0 || !ceilings[len(ceilings)-1].extend(c)) {
				ceilings = append(ceilings, c)
			}
		}
	}
	return ceilings
}

// ceiling tests whether most of the waiters around a stretch could not have started earlier without raising its highest use.
func (p *Partition) ceiling(from, to int64, waiters []*Run) (Ceiling, bool) {
	c := Ceiling{Partition: p.Name, From: from, To: to, CPUs: p.use.most(from-ceilingMargin, to+ceilingMargin)[CPUs]}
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
	if c.Partition != next.Partition || c.To != next.From || float64(level-min(c.CPUs, next.CPUs)) > sameCeiling*float64(level) {
		return false
	}
	c.To = next.To
	c.CPUs = level
	c.Pressed = append(c.Pressed[:len(c.Pressed):len(c.Pressed)], next.Pressed...)
	return true
}
