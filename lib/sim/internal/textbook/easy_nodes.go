package textbook

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// nodeEasy is the same policy on nodes. Each partition and each reservation has a queue of its own, with a first job
// that must not be delayed.
type nodeEasy struct {
	nodes     *Nodes
	backfills bool
	ranking   Ranking
	lines     []*requestLine
	byRequest map[*slurmctld.Request]*requestLine
	places    []*place // By slot.

	// The state of a pass.
	due      sim.Agenda[*requestLine] // By the turn of their first jobs.
	heads    []*slurmctld.Request     // Of each queue, the first job that does not fit.
	plans    []plan                   // For the first so many heads.
	withheld nodeset.Set              // Without backfilling, the heads' partitions.
}

// place is a waiting job's place in the queue.
type place struct {
	job      *engine.Job // Nil once it has left.
	turn     int64
	priority float64
}

// requestLine is the waiting jobs with one request. If the first does not fit, none does, so a pass
// costs as much as there are kinds of job, however deep the queue.
type requestLine struct {
	request *slurmctld.Request
	places  []*place // By turn.
}

func (l *requestLine) first() *place {
	for len(l.places) > 0 && l.places[0].job == nil {
		l.places = l.places[1:]
	}
	if len(l.places) == 0 {
		return nil
	}
	return l.places[0]
}

func newNodeEasy(nodes *Nodes, backfills bool, ranking Ranking) *nodeEasy {
	return &nodeEasy{nodes: nodes, backfills: backfills, ranking: ranking,
		byRequest: map[*slurmctld.Request]*requestLine{}, withheld: nodeset.New(len(nodes.nodes))}
}

// Enqueue implements Policy.
func (e *nodeEasy) Enqueue(job *engine.Job) {
	p := &place{job: job, turn: job.Place}
	*engine.At(&e.places, job) = p
	for _, request := range e.nodes.Requests(job) {
		line := e.byRequest[request]
		if line == nil {
			line = &requestLine{request: request}
			e.byRequest[request] = line
			e.lines = append(e.lines, line)
		}
		i, _ := slices.BinarySearchFunc(line.places, p, byTurn)
		line.places = slices.Insert(line.places, i, p)
	}
}

func byTurn(a, b *place) int { return cmp.Compare(a.turn, b.turn) }

// Dequeue implements Policy.
func (e *nodeEasy) Dequeue(job *engine.Job) { e.places[job.Slot].job = nil }

// Schedule runs one pass.
func (e *nodeEasy) Schedule() error {
	if e.nodes.engine.Free.Total == 0 {
		return nil
	}
	if err := e.begin(); err != nil {
		return err
	}
	defer e.end()
	for e.due.Len() > 0 {
		turn := e.due.Next()
		line := e.due.Pop()
		first := line.first()
		if first != nil && first.turn == turn { // Otherwise it has started in another partition.
			started, err := e.try(first.job, line.request)
			if err != nil {
				return err
			}
			if !started {
				continue
			}
		}
		if next := line.first(); next != nil {
			e.due.Add(next.turn, line)
		}
	}
	return nil
}

func (e *nodeEasy) begin() error {
	e.lines = slices.DeleteFunc(e.lines, func(line *requestLine) bool {
		if line.first() == nil {
			delete(e.byRequest, line.request)
		}
		return line.first() == nil
	})
	if e.ranking != nil {
		if err := e.rank(); err != nil {
			return err
		}
	}
	for _, line := range e.lines {
		e.due.Add(line.first().turn, line)
	}
	return nil
}

// rank gives out the turns anew.
func (e *nodeEasy) rank() (err error) {
	waiting := slices.DeleteFunc(slices.Clone(e.places), func(p *place) bool { return p == nil || p.job == nil })
	for _, p := range waiting {
		if p.priority, err = rankOf(p.job, e.ranking); err != nil {
			return err
		}
	}
	slices.SortFunc(waiting, func(a, b *place) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), engine.ByOrder(a.job, b.job))
	})
	for turn, p := range waiting {
		p.turn = int64(turn)
	}
	for _, line := range e.lines {
		line.places = slices.DeleteFunc(line.places, func(p *place) bool { return p.job == nil })
		slices.SortFunc(line.places, byTurn)
	}
	return nil
}

func (e *nodeEasy) try(job *engine.Job, request *slurmctld.Request) (started bool, err error) {
	now := e.nodes.engine.Now()
	behindHead := slices.ContainsFunc(e.heads, request.SharesQueue)
	if behindHead && !e.backfills {
		return false, nil
	}
	for _, choice := range e.nodes.Requests(job) {
		if !choice.SharesQueue(request) { // Those that do are its choices of licenses.
			continue
		}
		p, fits := e.nodes.place(choice, now, e.withheld)
		if fits && e.planHeads() {
			p, fits = e.nodes.place(choice, now, e.withheld)
		}
		if fits {
			e.Dequeue(job)
			return true, e.nodes.start(job, &p, behindHead)
		}
	}
	// A job that waits for nodes to come back, or for a reservation to pass, holds up nobody.
	if !behindHead && e.nodes.FitsEmpty(request) {
		e.heads = append(e.heads, request)
		if !e.backfills {
			e.withheld.Or(request.QueueNodes())
		}
	}
	return false, nil
}

// planHeads keeps nodes for the heads that have none yet, and reports whether there were any.
// It waits until a later job fits, which in most passes none does.
func (e *nodeEasy) planHeads() bool {
	if !e.backfills || len(e.plans) == len(e.heads) {
		return false
	}
	for _, head := range e.heads[len(e.plans):] {
		p, found := e.nodes.earliest(head, e.nodes.engine.Now()+1, sim.Never)
		if !found {
			p = plan{}
		}
		e.nodes.take(&p)
		e.plans = append(e.plans, p)
	}
	return true
}

func (e *nodeEasy) end() {
	for i := range e.plans {
		e.nodes.giveBack(&e.plans[i])
	}
	e.heads, e.plans = e.heads[:0], e.plans[:0]
	clear(e.withheld)
}

// Occupy does nothing, nor do Release and Stop: the nodes know what runs.
func (*nodeEasy) Occupy(*engine.Job) {}

// Release implements Policy.
func (*nodeEasy) Release(*engine.Job) {}

// Stop implements Policy.
func (*nodeEasy) Stop() {}

// Next implements Policy.
func (*nodeEasy) Next() int64 { return sim.Never }
