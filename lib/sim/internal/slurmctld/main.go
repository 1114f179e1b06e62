package slurmctld

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

const wholeQueue = math.MaxInt

// mainScheduler starts jobs in order. The first that finds its nodes busy blocks its partition (_schedule).
type mainScheduler struct {
	c           *Controller
	lastPass    int64 // The number of its latest pass over a queue.
	leftWaiting bool  // That pass saw a job that it could not start.

	available, candidates nodeset.Set
	noneAvailable         bool    // Whatever available says.
	blockers              []int64 // By partition: the job that blocked it, or -1.
	seen                  []int64 // Entries by partition.
	blockedReservations   []*Reservation
	depth                 int // Entries that may still be looked at.
	starts                int64
	mainShortcuts
}

func newMainScheduler(c *Controller) mainScheduler {
	return mainScheduler{c: c, available: c.Machine.NewSet(), candidates: c.Machine.NewSet()}
}

// run makes one pass over so many entries.
func (p *mainScheduler) run(depth int) {
	c := p.c
	if c.Now() < c.passesHeldUntil() {
		p.leftWaiting = !c.Queue.IsEmpty()
		return
	}
	p.leftWaiting = false
	if c.Queue.IsEmpty() {
		return
	}
	p.begin(depth)
	walk := c.Queue.Walk()
	if !c.options.Plain {
		p.runFast(walk)
		return
	}
	for e := walk.Next(); e != nil && p.consider(e); {
		e = walk.Next()
	}
}

func (p *mainScheduler) begin(depth int) {
	c := p.c
	c.pass++
	p.lastPass = c.pass
	p.depth = depth
	p.starts = 0
	p.blockedReservations = p.blockedReservations[:0]
	p.blockers, p.seen = p.blockers[:0], p.seen[:0]
	for range c.Partitions {
		p.blockers = append(p.blockers, -1)
		p.seen = append(p.seen, 0)
	}
	copy(p.available, c.Up)
	p.noneAvailable = false
}

// consider tries an entry's jobs in turn, and reports whether the pass goes on.
func (p *mainScheduler) consider(e *Entry) bool {
	c := p.c
	for e.Jobs != nil && c.failure == nil {
		if p.leavesOut(e.Line) {
			p.leftWaiting = true
			return true
		}
		if e.HetID.IsSet() { // Only backfill starts heterogeneous jobs.
			if p.blockers[e.Partition.Index] < 0 {
				p.judge(e, site.ReasonResources)
				p.blockPartition(e)
			}
			return true
		}
		if limit := c.SchedMaxJobStart.Or(0); limit > 0 && p.starts >= limit {
			return false
		}
		p.seen[e.Partition.Index]++
		if limit := c.PartitionJobDepth.Or(0); limit > 0 && p.seen[e.Partition.Index] > limit {
			return true
		}
		p.depth--
		if p.depth < 0 {
			return false
		}
		if p.isBlocked(e.Line) {
			return true
		}
		if c.LicensesShort(e.Line) {
			p.leftWaiting = true
			return !c.BfLicenses
		}
		if !p.try(e) {
			return true
		}
		p.starts++
	}
	return c.failure == nil
}

// leavesOut is Controller.LeftOut, but under assoc_limit_stop a job at a limit stays in, to block its partition.
func (p *mainScheduler) leavesOut(l *Line) bool {
	return !p.c.Reservations.isOpen(l) || !p.c.AssocLimitStop && p.c.overCount(l)
}

func (p *mainScheduler) isBlocked(l *Line) bool {
	if r := p.c.Reservations.of(l); r != nil {
		return slices.Contains(p.blockedReservations, r)
	}
	return p.blockers[l.Partition.Index] >= 0
}

// try reports whether it started the entry's first job.
func (p *mainScheduler) try(e *Entry) bool {
	c := p.c
	if e.Required != nil && !c.Up.Covers(e.Required) {
		p.judge(e, site.ReasonUnavailable)
		return false
	}
	if p.noneAvailable || !p.available.SharesAtLeast(e.MinNodes, e.Partition.Nodes) {
		p.judge(e, site.ReasonResources)
		p.blockPartition(e)
		return false
	}
	copy(p.candidates, e.Allowed)
	if c.Reservations.exclude(e.Line, c.Now(), e.Span, p.candidates) && !c.Machine.FitsEmpty(&e.Request, p.candidates) {
		p.judge(e, site.ReasonUnavailable)
		if r := c.Reservations.of(e.Line); r != nil {
			p.available.AndNot(r.Nodes)
		}
		return false
	}
	withdrawn := !p.available.Covers(p.candidates)
	if withdrawn {
		p.candidates.And(p.available)
	}
	outcome := OverLimit
	if !c.overCount(e.Line) {
		outcome = c.Start(e, Launch{Candidates: p.candidates, Limit: e.Limit})
	}
	switch {
	case outcome == Started:
		return true
	case outcome == OverLimit && !c.AssocLimitStop:
		p.leftWaiting = true
	case outcome == NodesBusy && withdrawn && c.Machine.Idle.Covers(p.candidates):
		p.judge(e, site.ReasonUnavailable) // Nobody is in its way: its nodes are just not there.
	default:
		p.judge(e, site.ReasonResources)
		p.block(e)
	}
	return false
}

// judge notes why an entry was left waiting.
func (p *mainScheduler) judge(e *Entry, reason string) {
	e.reason = reason
	e.reasonPass = p.lastPass
	p.leftWaiting = true
}

// block keeps later jobs off the nodes that an entry waits for.
func (p *mainScheduler) block(e *Entry) {
	switch r := p.c.Reservations.of(e.Line); {
	case e.Required.Count() >= e.MinNodes:
		p.available.AndNot(e.Required)
	case e.IsPreference:
	case r != nil:
		p.blockedReservations = append(p.blockedReservations, r)
	case !p.c.ReservesNothing(e):
		p.blockPartition(e)
	}
}

func (p *mainScheduler) blockPartition(e *Entry) {
	if p.blockers[e.Partition.Index] >= 0 {
		return
	}
	p.blockers[e.Partition.Index] = e.Jobs[0].ID
	if e.Partition.Nodes.IsSame(p.c.Machine.All) {
		p.noneAvailable = true
	} else {
		p.available.AndNot(e.Partition.Nodes)
	}
}
