package nodeselect

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Reserved is one occurrence of a reservation that has only some cores and GRES of its nodes.
type Reserved struct {
	Name    string
	Start   int64
	Shares  map[int]*engine.Share // By node.
	cpus    map[int]nodeset.Set   // Which ones.
	hasGres bool                  // Otherwise its jobs may have any.
}

// Reserve names the cores of a reservation's shares: the lowest, or those that a job would get.
func (m *Machine) Reserve(name string, start int64, shares map[int]*engine.Share, likeAJob bool) *Reserved {
	reserved := &Reserved{Name: name, Start: start, Shares: shares, cpus: map[int]nodeset.Set{}}
	for node, share := range shares {
		reserved.hasGres = reserved.hasGres || m.holdsGres(share)
		r, k := &Request{CPUsPerTask: 1}, m.kindOfNode(node)
		if !likeAJob {
			r.TasksPerNode = int64(share.CPUs)
		} else if m.holdsGres(share) && !k.bindsGPUs {
			r.Gres, r.Tasks, r.CountsTasks = []GresNeed{{}}, int64(share.CPUs), true
		}
		reserved.cpus[node] = m.nameCPUs(r, share, nodeset.New(int(m.Hardware.Nodes[node].Usable.CPUs)))
		if k.bindsGPUs {
			for _, s := range m.socketsByName(node, reserved.cpus[node]) {
				share.Gres[s.column] = m.Hardware.Nodes[node].Usable.Gres[s.column] - s.cores*k.threads
			}
		}
	}
	return reserved
}

// addBarredCPUs adds to a set the CPUs of a node that reservations keep from a request.
func (r *Request) addBarredCPUs(node, all int, barred nodeset.Set) {
	if r.within != nil && r.within.cpus[node] != nil {
		for cpu := range all {
			if !r.within.cpus[node].Has(cpu) {
				barred.Put(cpu, true)
			}
		}
	}
	for _, other := range r.beside {
		barred.Or(other.cpus[node])
	}
}

// Within returns the request of a job that is confined to a reservation's cores and GRES.
func (r *Request) Within(own *Reserved) *Request {
	confined := r.copy()
	confined.within = own
	if r.alone != nil {
		confined.alone = r.alone.Within(own)
	}
	return confined
}

// Beside returns the request of a job that must leave a reservation's cores and GRES alone.
func (r *Request) Beside(other *Reserved) *Request {
	narrowed := r.copy()
	narrowed.beside = slices.Concat(r.beside, []*Reserved{other})
	if r.alone != nil {
		narrowed.alone = r.alone.Beside(other)
	}
	return narrowed
}

func (r *Request) copy() *Request {
	other := *r
	other.wholeNodeCount, other.openings, other.meetsReserved = 0, nil, true
	return &other
}

// leaveReserved cuts a room down to the part of the node that is the job's to use, less what others hold of that part.
func (m *Machine) leaveReserved(node int, r *Request, gone rank, free *room) {
	usable := &m.Hardware.Nodes[node].Usable
	part := room{cpus: int64(usable.CPUs), gres: append(m.partGres[:0], usable.Gres...)}
	if r.within != nil {
		own := r.within.Shares[node]
		if own == nil {
			return
		}
		part.cpus = int64(own.CPUs)
		for kind, count := range own.Gres {
			if r.within.hasGres || m.Hardware.Gres[kind].IsCPUs() {
				part.gres[kind] = count
			}
		}
	}
	// Where Slurm does not tell GPUs apart, it takes no note of who uses the reserved ones (_handle_gres_exc_basic).
	// Others never have that many of the free ones, and each of the reservation's jobs may.
	onlyCounts := !m.kindOfNode(node).bindsGPUs && !m.sharesGPUs
	firstStart, cut := int64(-1), r.within != nil
	for _, other := range r.beside {
		if share := other.Shares[node]; share != nil {
			part.remove(share)
			if onlyCounts {
				free.remove(&engine.Share{Gres: share.Gres})
			}
			if !cut || other.Start < firstStart {
				firstStart, cut = other.Start, true
			}
		}
	}
	if !cut {
		return
	}
	for _, t := range m.tenants[node] {
		switch {
		case t.rank <= gone || !r.competesWith(t.holder, firstStart):
		case onlyCounts && r.within != nil:
			part.cpus -= t.cpus
		default:
			part.remove(t.share)
		}
	}
	if !r.Oversubscribes { // Otherwise shareCPUs has gone by the CPUs' names.
		// Where jobs get whole sockets, one that the reservation divides is of no use to either side (_allocate_sc).
		free.cpus = min(free.cpus, part.cpus-part.cpus%m.kindOfNode(node).unit)
	}
	for kind := range free.gres {
		free.gres[kind] = min(free.gres[kind], part.gres[kind])
	}
}

// competesWith reports whether a holder is in the same part of a node as the job. One that ends before
// the reservations begin may be on their cores.
func (r *Request) competesWith(h *Holder, firstStart int64) bool {
	if r.within != nil {
		return h.Reservation == r.within.Name
	}
	for _, other := range r.beside {
		if h.Reservation == other.Name {
			return false
		}
	}
	return h.End > firstStart
}

func (free *room) remove(share *engine.Share) {
	free.cpus -= int64(share.CPUs)
	for kind, count := range share.Gres {
		free.gres[kind] -= count
	}
}
