package grid

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/units"
)

// bucketTicks is the time that one bucket of a calendar covers.
const bucketTicks = units.Minute * ticksPerSecond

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

// calendar is an agenda that sorts only the timers of the present minute, and keeps later ones in a bucket for each
// minute. Most timers are for transfers that end moments later, and would otherwise sift past the ends of all running
// jobs.
type calendar struct {
	near         sim.Agenda[timer]
	buckets      map[int64][]appointment // By their first tick.
	bucketStarts sim.Agenda[struct{}]    // The first tick of each bucket.
}

func (c *calendar) add(now, tick int64, t timer) {
	bucket := tick - tick%bucketTicks
	if bucket <= now {
		c.near.Add(tick, t)
		return
	}
	if c.buckets == nil {
		c.buckets = map[int64][]appointment{}
	}
	if c.buckets[bucket] == nil {
		c.bucketStarts.Add(bucket, struct{}{})
	}
	c.buckets[bucket] = append(c.buckets[bucket], appointment{tick, t})
}

// next returns the tick of the first timer that is still set, or sim.Never. That timer is then the first in near.
func (c *calendar) next() int64 {
	for {
		switch bucket, tick := c.bucketStarts.Next(), c.near.Next(); {
		case bucket != sim.Never && bucket <= tick:
			for _, a := range c.buckets[bucket] {
				c.near.Add(a.tick, a.timer)
			}
			delete(c.buckets, bucket)
			c.bucketStarts.Pop()
		case tick == sim.Never || c.near.Peek().isPending(tick):
			return tick
		default:
			c.near.Pop()
		}
	}
}
