// Package observe reports on a running Slurm model: the states of nodes, samples of the queue,
// why jobs wait in all, and the story of one job's wait. Nothing here can change a schedule.
package observe

import (
	"io"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/backfill"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options are the reports that are wanted.
type Options struct {
	At          []int64
	Every       int64
	Drain       bool
	Explain     opt.Int
	Explanation io.Writer
}

// WatchesNodes reports whether the states of nodes are reported.
func (o *Options) WatchesNodes(flat bool) bool { return o.Drain || o.samples() && !flat }

func (o *Options) samples() bool { return len(o.At) > 0 || o.Every > 0 }

// observer hears from both schedulers.
type observer interface {
	slurmctld.Observer
	backfill.Observer
}

// Reports are a run's observers.
type Reports struct {
	c         *slurmctld.Controller
	stats     *stats
	sampler   *sampler   // Nil unless it was asked for.
	explainer *explainer // Nil unless it was asked for.
}

// Attach has the controller call the backfill scheduler, and sets up the reports on both.
func Attach(c *slurmctld.Controller, b *backfill.Scheduler, o Options) *Reports {
	r := &Reports{c: c, stats: newStats(c, b)}
	attach := func(x observer) {
		c.Observe(x)
		b.Observe(x)
	}
	if o.samples() || o.Drain {
		s := &sampler{c: c, at: slices.Compact(slices.Sorted(slices.Values(o.At))), every: o.Every, tick: sim.Never}
		r.sampler = s
		attach(s)
		c.Loop.Watch(s)
		if o.WatchesNodes(c.Hardware.Flat) {
			s.board = newBoard(c, s, o.Drain)
			attach(s.board)
		}
	}
	if id, asked := o.Explain.Get(); asked {
		r.explainer = &explainer{c: c, id: id, out: o.Explanation}
		attach(r.explainer)
		c.Loop.Watch(r.explainer)
	}
	return r
}

// CatchUp comes first in each second that is played, and before the run stops.
func (r *Reports) CatchUp() { r.stats.catchUp() }

// Finish writes the reports that wait for the end of the run.
func (r *Reports) Finish() error {
	at := r.c.Now()
	if r.sampler != nil {
		at = max(at, r.sampler.last) // Samples may lie after the last job.
	}
	if record := r.stats.record(at); record != nil {
		r.c.Loop.Emit(record)
	}
	if r.explainer == nil {
		return nil
	}
	return r.explainer.write()
}

// silent is an observer that heeds nothing. Others embed it, and write only the methods that they need.
type silent struct{}

func (silent) Started(*slurmctld.Job)                          {}
func (silent) Released(*slurmctld.Job)                         {}
func (silent) Preempted(_, _ *slurmctld.Job)                   {}
func (silent) NodesChanged(nodeset.Set)                        {}
func (silent) Stopping()                                       {}
func (silent) Amended(trace.Event)                             {}
func (silent) PassBegan()                                      {}
func (silent) WantsPlans() bool                                { return false }
func (silent) Planned(*slurmctld.Entry, int64, nodeset.Sparse) {}
func (silent) PassEnded(backfill.Exit)                         {}
