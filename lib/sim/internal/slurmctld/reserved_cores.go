package slurmctld

import (
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// portion is what a reservation has of its nodes, where that is not all of them.
type portion struct {
	cores    int64
	gres     []cluster.Resource
	reserved *nodeselect.Reserved // Nil until it is asked for, and again when the reservation changes.
	// requests remembers what the portion makes of each request, so that a request keeps its caches.
	requests map[portionKey]*nodeselect.Request
}

type portionKey struct {
	*nodeselect.Request
	inside bool
}

// portionOf returns nil for a reservation of whole nodes. Under select/linear all are.
func (rs *Reservations) portionOf(given *trace.Reservation) (*portion, error) {
	gres, err := cluster.ParseResources(given.Gres)
	if err != nil {
		return nil, fmt.Errorf("gres: %w", err)
	}
	if given.Cores.Or(0) == 0 && gres == nil || rs.c.Linear || rs.c.Hardware.Flat {
		return nil, nil
	}
	return &portion{cores: given.Cores.Or(0), gres: gres}, nil
}

// pickForPortion adds nodes from a pool until they hold a portion, and reports whether they do.
func (rs *Reservations) pickForPortion(r *Reservation) bool {
	c := rs.c
	r.pool = slices.Clone(r.pool)
	for _, resource := range r.portion.gres {
		need := c.Machine.Need(resource)
		for node := range c.Hardware.Nodes {
			gres := c.Hardware.Nodes[node].Usable.Gres
			if !slices.ContainsFunc(need.Kinds, func(kind int) bool { return gres[kind] > 0 }) {
				r.pool.Put(node, false)
			}
		}
	}
	if c.Since("23.11") { // It wants as many nodes as it has cores (job_mgr_copy_resv_desc_to_job_record).
		rs.topUp(r, int(min(r.portion.cores, math.MaxInt32)))
	}
	for {
		if _, whole := rs.deal(r); whole {
			return true
		}
		if rs.topUp(r, 1) > 0 {
			return false
		}
	}
}

// deal spreads a portion over its nodes, with at least a core of each, and reports whether they hold it.
func (rs *Reservations) deal(r *Reservation) (shares map[int]*engine.Share, whole bool) {
	hardware := rs.c.Hardware
	nodes := slices.Collect(r.Nodes.All)
	shares = map[int]*engine.Share{}
	for _, node := range nodes {
		shares[node] = &engine.Share{Node: int32(node), Gres: make([]int64, len(hardware.Gres))}
	}
	whole = rs.dealUnits(nodes, max(r.portion.cores, int64(len(nodes)), 1), func(node int) bool {
		share, threads := shares[node], int32(hardware.Nodes[node].Threads())
		hasRoom := share.CPUs+threads <= hardware.Nodes[node].Usable.CPUs
		if hasRoom {
			share.CPUs += threads
		}
		return hasRoom
	})
	for _, resource := range r.portion.gres {
		kinds := rs.c.Machine.Need(resource).Kinds
		whole = rs.dealUnits(nodes, resource.Count, func(node int) bool {
			held, usable := shares[node].Gres, hardware.Nodes[node].Usable.Gres
			i := slices.IndexFunc(kinds, func(kind int) bool { return held[kind] < usable[kind] })
			if i >= 0 {
				held[kinds[i]]++
			}
			return i >= 0
		}) && whole
	}
	return shares, whole
}

// dealUnits offers units to one node after another while any takes one, and reports whether all were taken.
// From 23.11 a reservation is placed like a job: once each node has a unit, the first ones are filled (_resv_select).
func (rs *Reservations) dealUnits(nodes []int, units int64, give func(node int) bool) bool {
	fills := false
	for before := int64(-1); units > 0 && units != before; fills = rs.c.Since("23.11") {
		before = units
		for _, node := range nodes {
			for again := true; again && units > 0 && give(node); again = fills {
				units--
			}
		}
	}
	return units == 0
}

// narrow returns a request as a reservation's portion confines it, from inside or from outside.
func (rs *Reservations) narrow(request *nodeselect.Request, r *Reservation, inside bool) *nodeselect.Request {
	const maxRemembered = 1 << 12
	p := r.portion
	if p.reserved == nil || p.reserved.Start != r.Start || len(p.requests) > maxRemembered {
		shares, _ := rs.deal(r)
		p.reserved = rs.c.Machine.Reserve(r.Name, r.Start, shares, rs.c.Since("23.11"))
		p.requests = map[portionKey]*nodeselect.Request{}
	}
	key := portionKey{request, inside}
	switch {
	case p.requests[key] != nil:
	case inside:
		p.requests[key] = request.Within(p.reserved)
	default:
		p.requests[key] = request.Beside(p.reserved)
	}
	return p.requests[key]
}

// RequestOver returns the request of a line's jobs for a span from a moment, given the reservations of cores and GRES.
func (rs *Reservations) RequestOver(l *Line, from, span int64) *nodeselect.Request {
	request := &l.Request
	if !rs.hasPortions {
		return request
	}
	own := rs.of(l)
	if own != nil && own.portion != nil && !own.flexible {
		return rs.narrow(request, own, true)
	}
	for _, r := range rs.all {
		if r.portion != nil && r.Start < from+span && r.End > from && r.excludes(own) && r.Nodes.Meets(l.Allowed) {
			request = rs.narrow(request, r, false)
		}
	}
	return request
}

// leavesRoomFor reports whether a line's jobs may be on the reservation's nodes beside it.
func (r *Reservation) leavesRoomFor(l *Line) bool { return r.portion != nil && !l.Whole }
