package monitor

import (
	"time"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// steering is how the page has steered one run.
type steering struct {
	switches []switched // Asked for, and not yet handed to the loop.
	holds    holds
	stuck    bool
	// At a set pace, the simulated time anchor belongs to the real time anchoredAt.
	anchor     int64
	anchoredAt time.Time
}

// steer holds the run back for as long as the page wants, and returns the switches that it made.
func (w *watcher) steer(next int64) []trace.Event {
	server := w.Server
	for len(server.orders) > 0 {
		w.obey(<-server.orders)
	}
	// Ending here would leave no chance to switch things on again.
	stuck := next == sim.Never && !w.holds.isEmpty() && w.board.total.Pending > 0
	if stuck != w.stuck {
		w.stuck, server.paused = stuck, server.paused || stuck
	}
	for w.err == nil && w.ctx.Err() == nil {
		if server.paused {
			w.show(paused)
			w.listen(time.Hour)
			continue
		}
		w.showIfDue()
		if len(w.switches) > 0 && next > w.loop.Now() {
			return w.takeSwitches(min(w.clock+1, next))
		}
		delay := w.delayUntil(next)
		if delay <= 0 {
			break
		}
		w.listen(min(delay, showEvery))
	}
	return nil
}

// delayUntil moves the clock on at the set pace, and returns the real time left until it shows next.
func (w *watcher) delayUntil(next int64) time.Duration {
	pace := w.Server.pace
	if pace == 0 || next == sim.Never {
		return 0
	}
	due := float64(w.anchor) + time.Since(w.anchoredAt).Seconds()*pace
	if w.anchoredAt.IsZero() || due-float64(next) > pace { // A run that fell behind does not race to catch up.
		w.anchor, w.anchoredAt, due = w.clock, time.Now(), float64(w.clock)
	}
	w.clock = max(w.clock, int64(min(due, float64(next-1))))
	return time.Duration(min((float64(next)-due)/pace, time.Hour.Seconds()) * float64(time.Second))
}

// listen waits for one order, or for the time to pass.
func (w *watcher) listen(patience time.Duration) {
	select {
	case o := <-w.Server.orders:
		w.obey(o)
	case <-time.After(patience):
	case <-w.ctx.Done():
	}
}

func (w *watcher) obey(o order) {
	w.showSoon()
	if o.State != "" {
		w.switches = append(w.switches, switched{Nodes: o.Nodes, Site: o.Site, State: o.State, Reason: switchReason})
		return
	}
	w.anchoredAt = time.Time{}
	if o.Paused != nil {
		w.Server.paused = *o.Paused
	}
	if o.Pace != nil {
		w.Server.pace = *o.Pace
	}
}
