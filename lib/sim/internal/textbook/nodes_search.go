package textbook

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// search is what earliest has learnt of the nodes, so that it reads each one's timeline only once.
type search struct {
	offers   []offer // Of the nodes that have any.
	withheld nodeset.Set
	times    []int64
	room     engine.Share
}

// offer is the first time, from the one last tried, at which a node has something for a request throughout its span.
type offer struct {
	node int
	at   int64
}

// earliest returns the first plan for a request that starts between two times.
func (n *Nodes) earliest(request *slurmctld.Request, from, before int64) (plan, bool) {
	if request.CPUs() > n.engine.Hardware.CPUs {
		return plan{}, false
	}
	n.cpus.forget(n.engine.Now())
	at := n.cpus.earliest(request.CPUs(), request.Span, from, sim.Never)
	if at >= before {
		return plan{}, false
	}
	if p, fits := n.place(request, at, nil); fits {
		return p, true
	}
	s := &n.search
	s.offers = s.offers[:0]
	for node := range request.Allowed().All {
		s.offers = append(s.offers, offer{node: node, at: at - 1})
	}
	n.renewOffers(request, at, before)
	for {
		at = n.nextChance(request, at)
		if at < before {
			at = n.cpus.earliest(request.CPUs(), request.Span, at, sim.Never)
		}
		if at >= before {
			return plan{}, false
		}
		if n.renewOffers(request, at, before) < request.Nodes() {
			continue
		}
		if p, fits := n.place(request, at, s.withheld); fits {
			return p, true
		}
	}
}

// renewOffers moves the offers on to a time. It withholds the nodes that have none then, and counts the others.
func (n *Nodes) renewOffers(request *slurmctld.Request, at, before int64) (count int) {
	s := &n.search
	copy(s.withheld, request.Allowed())
	kept := s.offers[:0]
	for _, o := range s.offers {
		if o.at < at {
			o.at = n.firstOffer(request, o.node, at, before)
		}
		if o.at == at {
			s.withheld.Put(o.node, false)
			count++
		}
		if o.at != sim.Never {
			kept = append(kept, o)
		}
	}
	s.offers = kept
	return count
}

// nextChance returns the next time worth trying for a request that did not fit. It cannot fit any sooner.
func (n *Nodes) nextChance(request *slurmctld.Request, at int64) int64 {
	s := &n.search
	if len(s.offers) < request.Nodes() {
		return sim.Never
	}
	next := n.NextOpening(at)
	if request.Licenses() != nil {
		next = min(next, n.licenses.end(n.licenses.stepAt(at)))
	}
	s.times = s.times[:0]
	for _, o := range s.offers {
		s.times = append(s.times, o.at)
		if line := &n.nodes[o.node]; o.at == at {
			next = min(next, line.end(line.stepAt(at)))
		} else {
			next = min(next, o.at)
		}
	}
	if request.Nodes() <= 1 {
		return next
	}
	slices.Sort(s.times)
	return max(next, s.times[request.Nodes()-1])
}

// firstOffer returns the first time between two from which a node has something for a request throughout its span.
func (n *Nodes) firstOffer(request *slurmctld.Request, node int, from, before int64) int64 {
	if n.engine.Free.Service[node] != trace.Up {
		return sim.Never
	}
	line, room := &n.nodes[node], &n.search.room
	room.Node = int32(node)
	start := from
	for start < before {
		// A step that falls short rules out every start up to its end, so the span is searched from the back.
		first, step := line.stepAt(start), line.stepAt(start+request.Span-1)
		for ; step >= first; step-- {
			free := line.row(step)
			if free[cpusColumn] <= 0 {
				break
			}
			room.CPUs = int32(free[cpusColumn])
			room.Memory = free[memoryColumn]
			room.Gres = free[gresColumn:]
			if !n.Offers(request, room) {
				break
			}
		}
		if step < first {
			return start
		}
		start = line.end(step)
	}
	return sim.Never
}
