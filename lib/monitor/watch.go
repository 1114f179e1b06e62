// Package monitor follows a simulation of a cluster or a grid while it runs. A [Database] keeps its
// status in SQLite for other processes to read, and a [Server] shows it on a page that can steer it.
package monitor

import (
	"cmp"
	"context"
	"time"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	// showEvery is how often the page and the database are brought up to date.
	showEvery = 250 * time.Millisecond
	// maxUnsaved is how many changed jobs may wait for that.
	maxUnsaved = 50_000
)

// runStatus is how far a run has got.
type runStatus string

// The statuses.
const (
	running  runStatus = "running"
	paused   runStatus = "paused"
	finished runStatus = "finished"
	stopped  runStatus = "stopped" // Early, as it was asked to.
	failed   runStatus = "failed"
)

func (s runStatus) isOver() bool { return s != running && s != paused }

// Watch is where runs are shown. Either part may be nil.
type Watch struct {
	Database *Database
	Server   *Server
}

// Run does what [sim.Run] does, and shows the run. The context ends it, even while it is paused.
func (w Watch) Run(ctx context.Context, t *trace.Trace, out trace.Sink, options sim.Options) error {
	var watching *watcher
	build := options.Build
	options.Build = func(loop *sim.Loop) (sim.Model, error) {
		started, err := w.begin(ctx, loop)
		if err != nil {
			return nil, err
		}
		watching = started
		loop.Watch(watching)
		return build(loop)
	}
	if w.Server != nil {
		options.Steer = func() []trace.Event { return watching.overrule() }
	}
	err := sim.Run(t, out, options)
	if watching == nil {
		return err
	}
	return cmp.Or(err, watching.finish(err))
}

type watcher struct {
	Watch
	ctx     context.Context
	loop    *sim.Loop
	board   *board
	clock   int64 // At a set pace it moves on between the loop's seconds.
	shownAt time.Time
	err     error // Of the database.
	failure error // Of the run.
	steering
}

func (w Watch) begin(ctx context.Context, loop *sim.Loop) (*watcher, error) {
	board, err := newBoard(&loop.Trace.Machine)
	if err != nil {
		return nil, err
	}
	if w.Database != nil {
		board.unsaved = map[int64]jobRow{}
		if err := w.Database.begin(&loop.Trace.Header); err != nil {
			return nil, err
		}
	}
	unheld := holds{sites: map[*group]trace.Service{}, nodes: map[*node]trace.Service{}}
	return &watcher{Watch: w, ctx: ctx, loop: loop, board: board, clock: loop.Now(), steering: steering{holds: unheld}}, nil
}

// Changed keeps the board up to date.
func (w *watcher) Changed(record trace.Record) {
	w.board.take(record)
	if len(w.board.unsaved) >= maxUnsaved {
		w.show(running)
	}
}

// Wait shows the run now and then, and lets the page hold it back or switch things.
func (w *watcher) Wait(next int64) ([]trace.Event, error) {
	w.clock = w.loop.Now()
	if w.Server != nil {
		w.board.history.add(w.clock, &w.board.total)
		events := w.steer(next)
		return events, cmp.Or(w.err, w.ctx.Err())
	}
	w.showIfDue()
	return nil, cmp.Or(w.err, w.ctx.Err())
}

func (w *watcher) showSoon() { w.shownAt = time.Time{} }

func (w *watcher) showIfDue() {
	if time.Since(w.shownAt) >= showEvery {
		w.show(running)
	}
}

func (w *watcher) show(status runStatus) {
	if w.Database != nil && w.err == nil {
		w.err = w.Database.save(w.board, status, max(w.clock, w.loop.Now()))
	}
	if w.Server != nil {
		w.Server.audience.show(w.snapshot(status))
	}
	w.shownAt = time.Now()
}

func (w *watcher) finish(failure error) error {
	w.failure = failure
	switch {
	case failure != nil:
		w.show(failed)
	case w.loop.Stopped():
		w.show(stopped)
	default:
		w.show(finished)
	}
	if w.Database != nil {
		return cmp.Or(w.err, w.Database.end())
	}
	return w.err
}
