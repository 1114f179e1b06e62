// Package oversub simulates what jobs really use of their nodes, and extra jobs that run in what they leave idle.
//
// The scheduler starts the regular jobs as always. A waiting job may instead start as an extra one:
// it holds nothing, runs at a lower priority, and goes back to the queue when its node runs short.
package oversub

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options are the rules of a run.
type Options struct {
	NoExtras  bool    // Admit no extra job: the baseline for the gain.
	IdleCores float64 // The least that a node must leave idle to take an extra job.
	ExtraNice int64   // The nice value of extra jobs, from 0 to 19.
	// Grace is the seconds that a node may be short of CPU before it preempts, and that a job
	// may overuse before it is confined.
	Grace   int64
	Confine bool
	Swap    opt.Int // Of every node. Absent: enough.
}

// Model is the engine.Overlay of oversubscribed nodes.
type Model struct {
	options   Options
	engine    *engine.Engine
	nodes     []node
	spare     nodeset.Set // Nodes that could take some extra job.
	touched   []*node     // Nodes whose load changed in this second.
	jobs      []*job      // By slot, from when they are first eligible.
	queue     queue
	alarms    sim.Agenda[alarm]
	round     int64 // How often the CPUs have been shared out.
	again     bool  // The queue has changed since the scheduler saw it.
	tenancies int64
	resumes   bool  // The run goes on from a checkpoint, and is in its first second.
	failure   error // Of a call that could not return it.
}

// New returns the model of the engine's nodes. With resumes it goes on from the jobs' snapshots.
func New(e *engine.Engine, options Options, resumes bool) *Model {
	m := &Model{options: options, engine: e, resumes: resumes}
	m.addNodes()
	return m
}

// alarm wakes a job or a node. It is void if that has since been set to wake at another time.
type alarm struct {
	job  *job
	node *node
}

func (a alarm) due() int64 {
	if a.job != nil {
		return a.job.wake
	}
	return a.node.preemptAt
}

// Next implements engine.Overlay.
func (m *Model) Next() int64 {
	if m.again {
		return m.engine.Now()
	}
	return m.nextAlarm()
}

func (m *Model) nextAlarm() int64 {
	for m.alarms.Len() > 0 && m.alarms.Peek().due() != m.alarms.Next() {
		m.alarms.Pop()
	}
	return m.alarms.Next()
}

// Advance implements engine.Overlay.
func (m *Model) Advance() {
	for m.nextAlarm() <= m.engine.Now() {
		if due := m.alarms.Pop(); due.job != nil {
			m.wake(due.job)
		} else {
			m.touch(due.node)
		}
	}
}

func (m *Model) wakeAt(j *job, at int64) {
	if at == j.wake {
		return
	}
	j.wake = at
	if at != sim.Never {
		m.alarms.Add(at, alarm{job: j})
	}
}

// Apply implements engine.Overlay.
func (m *Model) Apply(record trace.Record) {
	if event, isNodeEvent := record.(*trace.NodeEvent); isNodeEvent && event.State == trace.Up {
		for i := range m.nodes {
			m.touch(&m.nodes[i])
		}
	}
}

// Decide preempts the extra jobs of nodes that are short, starts others, and sets every job's speed.
func (m *Model) Decide() error {
	m.again = false
	if m.resumes {
		m.resumes = false
		m.resume()
		return m.failure
	}
	slices.SortFunc(m.touched, func(a, b *node) int { return a.index - b.index }) // A checkpoint does not keep the order of ends.
	for i := 0; i < len(m.touched); i++ {
		m.enforceLimits(m.touched[i])
	}
	// A job that has just been preempted goes to the scheduler first: it may fit as a regular one.
	if m.again {
		return m.failure
	}
	if !m.options.NoExtras {
		m.admitExtraJobs()
	}
	m.shareCPU()
	return m.failure
}
