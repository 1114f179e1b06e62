package textbook

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The columns of a node's timeline. Its kinds of GRES follow.
const (
	cpusColumn = iota
	memoryColumn
	gresColumn
)

// Nodes is a Machine with nodes, memory, GRES, licenses, partitions and reservations. What a job asks for and
// which nodes it gets are Slurm's rules, from the allocator. Nodes adds what is free in the future, so that a policy can plan.
type Nodes struct {
	*slurmctld.Allocator
	engine   *engine.Engine
	nodes    []timeline
	licenses timeline
	cpus     profile // Of all nodes together, to skip quickly the times at which too few are free.
	running  []plan  // By slot.

	edits  int64 // To the timelines.
	fits   map[*slurmctld.Request]bool
	fitsIn [3]int64

	open      nodeset.Set
	row, rows []int64
	rooms     []engine.Share
	search    search
}

// plan is resources over a stretch of time.
type plan struct {
	request    *slurmctld.Request
	start, end int64
	placement  engine.Placement
}

// NewNodes returns the allocator's machine, empty.
func NewNodes(e *engine.Engine, allocator *slurmctld.Allocator) *Nodes {
	hardware := e.Hardware
	n := &Nodes{Allocator: allocator, engine: e, licenses: newTimeline(e.Free.Licenses), cpus: profile{{0, hardware.CPUs}},
		open: nodeset.New(len(hardware.Nodes)), search: search{withheld: nodeset.New(len(hardware.Nodes))}, fits: map[*slurmctld.Request]bool{}}
	for i := range hardware.Nodes {
		n.nodes = append(n.nodes, newTimeline(n.rowOf(&hardware.Nodes[i].Usable)))
	}
	return n
}

func (n *Nodes) rowOf(share *engine.Share) []int64 {
	n.row = append(append(n.row[:0], int64(share.CPUs), share.Memory), share.Gres...)
	return n.row
}

func shareOf(node int, row []int64) engine.Share {
	return engine.Share{Node: int32(node), CPUs: int32(row[cpusColumn]), Memory: row[memoryColumn], Gres: row[gresColumn:]}
}

// take keeps a plan's resources from others, and giveBack undoes that.
func (n *Nodes) take(p *plan)     { n.add(p, -1) }
func (n *Nodes) giveBack(p *plan) { n.add(p, +1) }

func (n *Nodes) add(p *plan, sign int64) {
	now := n.engine.Now()
	n.edits++
	var cpus int64
	for i := range p.placement.Shares {
		share := &p.placement.Shares[i]
		n.nodes[share.Node].add(now, p.start, p.end, n.rowOf(share), sign)
		cpus += int64(share.CPUs)
	}
	if p.placement.Licenses != nil {
		n.licenses.add(now, p.start, p.end, p.placement.Licenses, sign)
	}
	n.cpus.forget(now)
	n.cpus.add(max(p.start, now), p.end, sign*cpus)
}

func (n *Nodes) occupy(job *engine.Job) {
	p := engine.At(&n.running, job)
	*p = plan{start: job.StartedAt, end: expectedEnd(job, n.engine.Now()), placement: job.Placement}
	n.take(p)
}

func (n *Nodes) release(job *engine.Job) {
	if job.Placement.Extra {
		return
	}
	p := &n.running[job.Slot]
	n.giveBack(p)
	*p = plan{}
}

// Admit implements Machine.
func (n *Nodes) Admit(job *engine.Job) (refusal string, err error) {
	refusal, err = n.Allocator.Admit(job)
	if refusal != "" || err != nil {
		return refusal, err
	}
	if requests := n.Requests(job); len(requests) > 0 && !requests[0].TimeLimit.IsSet() {
		remarkOnNoLimit(n.engine)
	}
	return "", nil
}

// Adopt implements Machine.
func (n *Nodes) Adopt(job *engine.Job, then *trace.Outcome) bool {
	fits := n.Allocator.Adopt(job, then)
	if fits {
		n.occupy(job)
	}
	return fits
}

// Release implements Machine.
func (n *Nodes) Release(job *engine.Job) {
	n.release(job)
	n.Allocator.Release(job)
}

// Resize implements Machine.
func (n *Nodes) Resize(job *engine.Job, shrink func()) {
	n.release(job)
	n.Allocator.Resize(job, shrink)
	n.occupy(job)
}

// Update implements Machine.
func (n *Nodes) Update(job *engine.Job, update *trace.JobUpdate) (refusal string, err error) {
	if job.Phase() == engine.Running && !job.Placement.Extra {
		n.release(job)
		defer n.occupy(job)
	}
	return n.Allocator.Update(job, update)
}

// Estimate implements Machine.
func (n *Nodes) Estimate(job *engine.Job) int64 {
	if requests := n.Requests(job); len(requests) > 0 {
		return requests[0].Span
	}
	return estimate(job)
}

// Fits implements Machine. Its answers hold until the time or the nodes change.
func (n *Nodes) Fits(job *engine.Job) bool {
	if state := [...]int64{n.engine.Now(), n.edits, n.Changes()}; state != n.fitsIn {
		clear(n.fits)
		n.fitsIn = state
	}
	return slices.ContainsFunc(n.Requests(job), func(request *slurmctld.Request) bool {
		fits, known := n.fits[request]
		if !known {
			_, fits = n.place(request, n.engine.Now(), nil)
			n.fits[request] = fits
		}
		return fits
	})
}

// Start implements Machine.
func (n *Nodes) Start(job *engine.Job, backfilled bool) error {
	for _, request := range n.Requests(job) {
		if p, fits := n.place(request, n.engine.Now(), nil); fits {
			return n.start(job, &p, backfilled)
		}
	}
	return fmt.Errorf("the policy started job %d at time %d, for which no nodes have room", job.ID, n.engine.Now())
}

// start runs a job by a plan for now that has not been taken.
func (n *Nodes) start(job *engine.Job, p *plan, backfilled bool) error {
	p.placement.Backfilled = backfilled
	if err := n.Allocator.Start(job, p.request, p.placement); err != nil {
		return err
	}
	n.occupy(job)
	return nil
}

// place selects nodes that are free for the whole of a request's span from a time, apart from those withheld.
func (n *Nodes) place(request *slurmctld.Request, at int64, withheld nodeset.Set) (plan, bool) {
	end, isNow := at+request.Span, at == n.engine.Now()
	if isNow && n.engine.Free.Total < request.CPUs() || !n.Open(request, at, n.open) {
		return plan{}, false
	}
	if licenses := request.Licenses(); licenses != nil {
		n.row = n.licenses.least(at, end, n.row)
		if !covers(n.row, licenses) || isNow && !n.LicensesFree(request) {
			return plan{}, false
		}
	}
	if withheld != nil {
		n.open.AndNot(withheld)
	}
	n.rooms, n.rows = n.rooms[:0], n.rows[:0]
	for node := range n.open.All {
		line := &n.nodes[node]
		if isNow && !n.offersAtPresent(request, node) || !isNow && line.row(line.stepAt(at))[cpusColumn] <= 0 {
			continue
		}
		n.row = line.least(at, end, n.row)
		if isNow {
			n.capAtPresent(node, n.row)
		}
		if n.row[cpusColumn] > 0 {
			n.rows = append(n.rows, n.row...)
			n.rooms = append(n.rooms, shareOf(node, n.rows[len(n.rows)-line.width:]))
		}
	}
	if len(n.rooms) < request.Nodes() {
		return plan{}, false
	}
	placement, fits := n.Select(request, at, n.rooms)
	return plan{request, at, end, placement}, fits
}

func (n *Nodes) offersAtPresent(request *slurmctld.Request, node int) bool {
	free, room := n.engine.Free, &n.search.room
	if free.CPUs[node] <= 0 {
		return false
	}
	room.Node = int32(node)
	room.CPUs = free.CPUs[node]
	room.Memory = free.Memory[node]
	room.Gres = free.Gres[node]
	return n.Offers(request, room)
}

// capAtPresent lowers a node's row to what is really free, since a job may outlast its expected end.
func (n *Nodes) capAtPresent(node int, row []int64) {
	free := n.engine.Free
	row[cpusColumn] = min(row[cpusColumn], int64(free.CPUs[node]))
	row[memoryColumn] = min(row[memoryColumn], free.Memory[node])
	for kind, count := range free.Gres[node] {
		row[gresColumn+kind] = min(row[gresColumn+kind], count)
	}
}

func covers(free, needed []int64) bool {
	for i, amount := range needed {
		if amount > 0 && free[i] < amount {
			return false
		}
	}
	return true
}
