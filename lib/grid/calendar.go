package grid

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/units"
)

// pageTicks is the time that one page of a calendar covers.
const pageTicks = units.Minute * ticksPerSecond

// timer is something in the calendar.
type timer interface {
	// isPending reports whether the timer is still set for that tick.
	isPending(tick int64) bool
	fire(*model)
}

type appointment struct {
	tick  int64
	timer timer
}

// calendar is an agenda that leaves distant appointments unsorted on their pages. Most are for
// transfers, moments away, and would otherwise sift through the ends of all running jobs.
type calendar struct {
	near  sim.Agenda[timer]
	pages map[int64][]appointment // By their first tick.
	turns sim.Agenda[struct{}]    // Those ticks.
}

func (c *calendar) add(now, tick int64, t timer) {
	page := tick - tick%pageTicks
	if page <= now {
		c.near.Add(tick, t)
		return
	}
	if c.pages == nil {
		c.pages = map[int64][]appointment{}
	}
	if c.pages[page] == nil {
		c.turns.Add(page, struct{}{})
	}
	c.pages[page] = append(c.pages[page], appointment{tick, t})
}

// next returns the tick of the first appointment that stands, or sim.Never. That one is then first in near.
func (c *calendar) next() int64 {
	for {
		switch page, tick := c.turns.Next(), c.near.Next(); {
		case page != sim.Never && page <= tick:
			for _, a := range c.pages[page] {
				c.near.Add(a.tick, a.timer)
			}
			delete(c.pages, page)
			c.turns.Pop()
		case tick == sim.Never || c.near.Peek().isPending(tick):
			return tick
		default:
			c.near.Pop()
		}
	}
}
