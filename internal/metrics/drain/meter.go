package drain

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Meter is a Sink for sorted traces, which measures each: by its node_state records, or else by an estimate.
type Meter struct {
	Options
	Results []*Result // One for each trace that has ended.

	measured  *measurement
	estimated *estimator // Nil until the timeline begins, and once it has shown a state.
}

func (m *Meter) newMeasurement() *measurement {
	return &measurement{options: m.Options, nodes: map[string]*node{}, classes: map[string]*class{}, ledger: newLedger()}
}

// Write takes a trace's next record.
func (m *Meter) Write(record trace.Record) error {
	if m.measured == nil {
		m.measured = m.newMeasurement()
	}
	switch r := record.(type) {
	case *trace.Header:
		m.measured.header = *r
	case cluster.Part:
		m.measured.machine.Add(r)
	case *trace.NodeState:
		m.estimated = nil
		if err := m.measured.observe(r); err != nil {
			return fmt.Errorf("the node_state record at time %d: %w", r.Time, err)
		}
	case *trace.End:
		return m.finish()
	case *trace.Job:
		m.measured.ledger.record(r)
		return m.estimate(r)
	case trace.Event:
		return m.estimate(r)
	}
	return nil
}

func (m *Meter) estimate(record trace.Record) (err error) {
	if m.measured.history != nil || len(m.measured.machine.Nodes) == 0 {
		return nil
	}
	if m.estimated == nil {
		twin := m.newMeasurement()
		twin.header, twin.machine = m.measured.header, m.measured.machine
		if m.estimated, err = newEstimator(twin); err != nil {
			return err
		}
	}
	return m.estimated.add(record)
}

func (m *Meter) finish() error {
	finish := m.measured.finish
	if m.estimated != nil {
		finish = m.estimated.finish
	}
	m.measured, m.estimated = nil, nil
	result, err := finish()
	if err == nil {
		m.Results = append(m.Results, result)
	}
	return err
}

// measurement follows one trace.
type measurement struct {
	options Options
	header  trace.Header
	machine cluster.Machine

	nodes      map[string]*node
	classNames map[string]string
	classes    map[string]*class
	ledger     *ledger

	now     int64
	window  interval
	level   Totals   // What the nodes add each second, as they are now.
	history *history // Nil before the first state.
}

type node struct {
	class   *class
	cell    cell
	since   int64
	heldFor *holder // Set while it is in drain.
	jobs    []*holder
}

type interval struct{ from, to int64 }

func (i interval) clip(to interval) interval {
	from := max(i.from, to.from)
	return interval{from, max(from, min(i.to, to.to))}
}

func (i interval) length() int64 { return i.to - i.from }

// begin fixes the window and the classes, at the first state.
func (m *measurement) begin(first int64) error {
	m.now = first
	m.window = resolve(m.options.From, m.options.To, first).clip(interval{first, math.MaxInt64})
	m.history = newHistory(&m.options, first, m.window.from)
	inventory, err := m.machine.Inventory()
	m.classNames = m.options.Classes
	if err == nil && len(m.classNames) == 0 {
		m.classNames, err = classesOf(&m.machine, &inventory, m.options.ClassBy)
	}
	for _, host := range inventory.Hosts {
		m.node(host.Name)
	}
	return err
}

func (m *measurement) node(name string) *node {
	n := m.nodes[name]
	if n == nil {
		n = &node{class: m.classOf(name), cell: unwatched, since: m.now}
		n.class.nodes++
		m.nodes[name] = n
	}
	return n
}

func (m *measurement) observe(state *trace.NodeState) error {
	names, err := hostlist.Expand(state.Nodes)
	if err == nil && m.history == nil {
		err = m.begin(state.Time)
	}
	if err == nil {
		err = m.advance(state.Time)
	}
	if err != nil {
		return err
	}
	next := node{cell: cellOf(state)}
	if next.cell == errorCell && state.State != trace.ActivityError {
		m.options.Remarks.Count(1, "node_state record",
			fmt.Sprintf("in the unknown state %.20q, taken as the error state", state.State))
	}
	if next.cell < errorCell {
		next.heldFor, next.jobs = m.ledger.holders(state)
	}
	for _, name := range names {
		m.move(m.node(name), &next)
	}
	if len(m.nodes) > hostlist.MaxHosts {
		return fmt.Errorf("the trace has more than the limit of %d nodes", hostlist.MaxHosts)
	}
	return nil
}

func (m *measurement) advance(to int64) error {
	if to < m.now {
		return errors.New("it is earlier than the one before it")
	}
	passed := interval{m.now, to}.clip(m.window)
	m.now = to
	return m.history.add(passed, &m.level)
}

// move books the time since a node's last change, and gives it its next state.
func (m *measurement) move(n, next *node) {
	spent := interval{n.since, m.now}.clip(m.window)
	n.class.seconds[n.cell] += spent.length()
	m.level.add(&worth[n.cell], -1)
	m.level.add(&worth[next.cell], 1)
	if next.cell != errorCell { // Jobs are taken to last through a gap, so that none seems shorter than it was.
		replaceJobs(n.jobs, next.jobs, m.now, n.cell < errorCell, next.cell < errorCell)
		n.jobs = next.jobs
	}
	if h := n.heldFor; h != nil {
		h.release(spent)
		if next.heldFor != h && next.cell < errorCell && m.window.from < m.now && m.now <= m.window.to {
			h.slide(m.now)
		}
	}
	if next.heldFor != nil {
		next.heldFor.held++
	}
	n.cell, n.since, n.heldFor = next.cell, m.now, next.heldFor
}

func (m *measurement) finish() (*Result, error) {
	if m.history == nil {
		return nil, ErrNoEvidence
	}
	// States that were never closed hold to the end of the trace's own window.
	if end := m.header.To.Or(0); m.level.Basis > 0 && end > m.now {
		if err := m.advance(end); err != nil {
			return nil, err
		}
	}
	for _, n := range m.nodes {
		m.move(n, &node{cell: unwatched})
	}
	span := m.window.clip(interval{m.window.from, m.now})
	if span.length() == 0 && (m.options.From.IsSet() || m.options.To.IsSet()) {
		return nil, errors.New("no node was measured in the chosen time")
	}
	r := &Result{Header: m.header, From: span.from, To: span.to, Nodes: int64(len(m.nodes)), Short: cmp.Or(m.options.Short, 30)}
	if m.header.Run != nil {
		r.Run = m.header.Run.Name
	}
	m.sumClasses(r)
	m.history.fill(r)
	m.ledger.fill(r)
	return r, nil
}

func (m *measurement) sumClasses(r *Result) {
	var all accumulators
	for _, name := range slices.SortedFunc(maps.Keys(m.classes), hostlist.Compare) {
		c := m.classes[name]
		totals, states := c.seconds.result(c.nodes * (r.To - r.From))
		r.Classes = append(r.Classes, Class{name, c.nodes, totals, states})
		for i, seconds := range c.seconds {
			all[i] += seconds
		}
	}
	r.Totals, r.States = all.result(r.Nodes * (r.To - r.From))
	for name := range m.options.Classes {
		if m.nodes[name] == nil {
			m.options.Remarks.Count(1, "node", "given a class, but not in the trace")
		}
	}
}
