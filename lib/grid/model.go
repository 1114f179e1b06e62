// Package grid simulates a computing grid on the loop of package sim: sites with hosts and
// storage, links that transfers share, and jobs that stage in, compute, stage out and fail.
//
// A [Broker] chooses each job's site and a [Placement] decides which copies of data are kept.
// Packages broker and placement hold the built-in ones.
package grid

import (
	"errors"
	"fmt"
	"io"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Options shape a simulation.
type Options struct {
	Broker    Broker
	Placement Placement // Nil keeps no copies.
	Retries   int64     // How often a failed job is tried again.
	Seed      int64
}

// Close closes the policies that are io.Closers.
func (o *Options) Close() (err error) {
	for _, policy := range []any{o.Broker, o.Placement} {
		if closer, closes := policy.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}

// ticksPerSecond is the resolution of transfers and phases. Jobs start on whole seconds.
const ticksPerSecond = 1_000_000

type model struct {
	*topology
	Options
	loop     *sim.Loop
	calendar calendar
	tick     int64
	err      error

	life         *lifecycle.Tracker
	jobs         []*job  // By slot; nil where there is none.
	running      int64   // Those that hold cores.
	changedSites []*site // Sites whose queues may be able to move.
	backlog      backlog
	placing      placingBuffers

	precedents precedents
}

// New returns the model of the grid that the loop's trace describes. The options are closed when the run ends.
func New(loop *sim.Loop, options Options) (sim.Model, error) {
	if options.Broker == nil {
		return nil, errors.New("a grid needs a broker")
	}
	grid, err := newTopology(&loop.Trace.Machine, loop.Remarks)
	if err != nil {
		return nil, errors.Join(err, options.Close())
	}
	m := &model{topology: grid, Options: options, loop: loop, tick: loop.Now() * ticksPerSecond}
	m.life = m.newTracker()
	if loop.Trace.Header.AsOf.IsSet() && len(loop.Trace.Machine.Links) > 0 {
		loop.Remarks.Sayf("a warm start does not know the transfers and copies of the moment: running jobs have their input at hand, and caches are empty")
	}
	return m, nil
}

// Next returns the second by which the next thing has happened.
func (m *model) Next() int64 {
	next := min(m.life.Next(), m.backlog.nextOffer())
	if tick := m.calendar.next(); tick != sim.Never {
		return min(next, ceil.Div(tick, ticksPerSecond))
	}
	return next
}

func (m *model) schedule(tick int64, t timer) { m.calendar.add(m.tick, tick, t) }

// Advance carries out what is due, each thing at its own tick.
func (m *model) Advance() error {
	now := m.loop.Now() * ticksPerSecond
	m.fireUpTo(now - 1)
	m.tick = now
	m.life.Advance() // A cancellation comes before an end of the same moment.
	m.fireUpTo(now)
	return m.err
}

func (m *model) fireUpTo(tick int64) {
	for m.err == nil && m.calendar.next() <= tick {
		m.tick = m.calendar.near.Next()
		m.calendar.near.Pop().fire(m)
	}
}

// after returns the tick that lies some seconds ahead. It rounds down, so that rounding never
// carries an end into the next second.
func (m *model) after(seconds float64) int64 {
	const slack = 1e-3 // Of a tick: more than the error of a float.
	const horizon = (units.MaxTime + 1) * ticksPerSecond
	return min(m.tick+int64(min(max(seconds, 0)*ticksPerSecond+slack, horizon)), horizon)
}

// Submit takes a job.
func (m *model) Submit(ticket *sim.Ticket) error {
	j, err := m.newJob(ticket)
	if err != nil {
		return ticket.Errorf("%w", err)
	}
	return errors.Join(m.admit(j), m.err)
}

// Apply carries out node and site events.
func (m *model) Apply(record trace.Record) error {
	switch r := record.(type) {
	case *trace.NodeEvent:
		if err := m.switchNodes(r); err != nil {
			return fmt.Errorf("node_event at %d: %w", r.Time, err)
		}
	case *trace.SiteEvent:
		if err := m.switchSite(r); err != nil {
			return fmt.Errorf("site_event at %d: %w", r.Time, err)
		}
	case *trace.Job:
		m.recall(r)
	case *trace.Reservation:
		m.loop.Remarks.Count(1, "reservation", "ignored, because a grid has none")
	case *trace.ConfigChange:
		m.loop.Remarks.Count(1, "config_change record", "ignored, because a grid has no Slurm settings")
	case *trace.JobUpdate:
		m.update(r)
	}
	return m.err
}

// Decide starts the queued jobs that have room, and then brokers the others.
func (m *model) Decide() error {
	if err := m.life.Review(); err != nil {
		return err
	}
	m.startQueued()
	m.offerDeclined()
	for i := 0; i < len(m.backlog.ready) && m.err == nil; i++ {
		m.offer(m.backlog.ready[i])
	}
	clear(m.backlog.ready)
	m.backlog.ready = m.backlog.ready[:0]
	return m.err
}

// Stop gives back the jobs that are left.
func (m *model) Stop() error {
	for _, j := range m.jobs {
		if j == nil {
			continue
		}
		if j.life.Phase() == lifecycle.Waiting {
			j.Reason = j.life.Reason
		}
		if j.attempt != nil {
			j.attempt.record(m)
		} else if !m.loop.Stopped() {
			m.loop.Remarks.Count(1, "job", "still pending at the end ("+j.Reason+")")
		}
		m.loop.Finish(j.Ticket)
	}
	m.jobs = nil
	if t := m.loop.Trace; m.loop.Stopped() && !t.Header.AsOf.IsSet() && t.Header.Simulation != nil {
		t.Machine.Checkpoint = new(cluster.Checkpoint) // For Rewind.
		t.SealCheckpoint()
	}
	return nil
}

func (m *model) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}
