package observe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// board reports what each node is doing, and what an idle one is held for.
type board struct {
	silent
	sampler    *sampler
	c          *slurmctld.Controller
	continuous bool // It reports every change, not only samples.
	shown      []nodeState
	claims     []claim
	claimed    nodeset.Set
	touched    nodeset.Set
	// clearing is the nodes of each coming reservation that a waiting job cannot use, since it would not end in time.
	clearing map[*slurmctld.Reservation]nodeset.Set
}

type nodeState struct {
	activity           trace.Activity
	reservations, jobs string
}

// claim is the earliest plan for an idle node.
type claim struct{ job, start int64 }

func newBoard(c *slurmctld.Controller, sampler *sampler, continuous bool) *board {
	count := len(c.Hardware.Nodes)
	return &board{c: c, sampler: sampler, continuous: continuous, shown: make([]nodeState, count), claims: make([]claim, count),
		claimed: c.Machine.NewSet(), touched: slices.Clone(c.Machine.All)}
}

func (b *board) Started(j *slurmctld.Job)       { b.noteTenant(j) }
func (b *board) Released(j *slurmctld.Job)      { b.noteTenant(j) }
func (b *board) NodesChanged(nodes nodeset.Set) { b.touched.Or(nodes) }
func (b *board) Stopping()                      { b.close() }

// noteTenant notes that a job has come to its nodes or left them.
func (b *board) noteTenant(j *slurmctld.Job) {
	j.Run.Nodes.AddTo(b.touched)
	j.Run.Nodes.RemoveFrom(b.claimed)
}

func (b *board) PassBegan() {
	b.touched.Or(b.claimed)
	clear(b.claimed)
}

// WantsPlans reports whether further plans could show an idle node to be held.
func (b *board) WantsPlans() bool {
	return b.sampler.WantsPlans() || b.continuous && b.c.Machine.Idle.CountIn(b.c.Up) > b.claimed.Count()
}

func (b *board) Planned(e *slurmctld.Entry, start int64, nodes nodeset.Sparse) {
	if !b.WantsPlans() {
		return // A fast pass may not get this far, and must show the same.
	}
	for node := range nodes.All {
		if b.c.Machine.Idle.Has(node) && (!b.claimed.Has(node) || start < b.claims[node].start) {
			b.claims[node] = claim{e.Jobs[0].ID, start}
			b.claimed.Put(node, true)
			b.touched.Put(node, true)
		}
	}
}

func (b *board) stateOf(node int, at int64) nodeState {
	c := b.c
	var jobs []string
	for h := range c.Machine.Tenants(node) {
		jobs = append(jobs, strconv.FormatInt(h.Job.ID, 10))
	}
	service := c.Engine.Free.Service[node]
	if service != trace.Down && b.inMaintenance(node, at) {
		service = trace.Drain
	}
	activity := service.Activity(jobs != nil, c.Machine.Free.CPUs[node] <= 0)
	return nodeState{activity, b.holdsOn(node, at), strings.Join(jobs, ",")}
}

// inMaintenance reports whether a node is out of service by a reservation. That is downtime, not drain.
func (b *board) inMaintenance(node int, at int64) bool {
	return slices.ContainsFunc(b.c.Reservations.All(), func(r *slurmctld.Reservation) bool {
		return r.Start <= at && at < r.End && r.Nodes.Has(node) && r.IsMaintenance()
	})
}

// noteClearing finds the nodes that are kept clear for coming reservations. Backfill's plans do not show
// all of them, since a job that must wait out a long reservation may start beyond its window.
func (b *board) noteClearing() {
	c, before := b.c, b.clearing
	b.clearing = nil
	for _, r := range c.Reservations.All() {
		if r.Start <= c.Now() || c.Queue.IsEmpty() {
			continue
		}
		nodes := c.Machine.NewSet()
		for _, line := range c.Queue.Lines() {
			if line.Bar == "" && c.Now()+line.MinSpan > r.Start && !c.LeftOut(line) {
				nodes.Or(line.Partition.Nodes)
			}
		}
		nodes.And(r.Nodes)
		nodes.And(c.Machine.Idle)
		if b.clearing == nil {
			b.clearing = map[*slurmctld.Reservation]nodeset.Set{}
		}
		b.clearing[r] = nodes
		b.touched.Or(nodes)
	}
	for _, nodes := range before {
		b.touched.Or(nodes)
	}
}

// holdsOn lists a node's reservations in order of time: those that are open, those that a job must wait out, and its planned job.
func (b *board) holdsOn(node int, at int64) string {
	until, claimed := at, b.claimed.Has(node)
	if claimed {
		until = max(at, b.claims[node].start-1)
	}
	var reservations []*slurmctld.Reservation
	for _, r := range b.c.Reservations.All() {
		cleared := !claimed && b.clearing[r] != nil && b.clearing[r].Has(node)
		if cleared || r.Start <= until && at < r.End && r.Nodes.Has(node) {
			reservations = append(reservations, r)
		}
	}
	slices.SortStableFunc(reservations, func(a, b *slurmctld.Reservation) int { return cmp.Compare(a.Start, b.Start) })
	var holds []string
	for _, r := range reservations {
		holds = append(holds, r.Name)
	}
	if claimed {
		holds = append(holds, strconv.FormatInt(b.claims[node].job, 10))
	}
	return strings.Join(holds, ",")
}

// emit writes the nodes' states, one record for all that are alike.
func (b *board) emit(nodes nodeset.Set, at int64, onlyChanges bool) {
	var order []nodeState
	names := map[nodeState][]string{}
	for node := range nodes.All {
		state := b.stateOf(node, at)
		if onlyChanges && state == b.shown[node] {
			continue
		}
		b.shown[node] = state
		if names[state] == nil {
			order = append(order, state)
		}
		names[state] = append(names[state], b.c.Hardware.Nodes[node].Name)
	}
	for _, state := range order {
		b.c.Loop.Emit(&trace.NodeState{Time: at, Nodes: hostlist.Compress(names[state]), State: state.activity,
			Reservations: state.reservations, Jobs: state.jobs})
	}
}

// emitChanges reports from the first job to the last, the span that other statistics cover too.
func (b *board) emitChanges() {
	if !b.continuous || !b.c.HasHadJobs() {
		return
	}
	if b.c.Loop.Exhausted() && b.c.Engine.Count() == 0 {
		b.close()
		return
	}
	b.noteClearing()
	b.emit(b.touched, b.c.Now(), true)
	clear(b.touched)
}

func (b *board) emitAll(at int64) {
	b.noteClearing()
	b.emit(b.c.Machine.All, at, false)
}

// close ends the continuous report.
func (b *board) close() {
	if !b.continuous || !b.c.HasHadJobs() {
		return
	}
	b.continuous = false
	b.c.Loop.Emit(&trace.NodeState{
		Time: max(b.c.Now(), b.sampler.last), Nodes: b.c.Hardware.Names(slices.Collect(b.c.Machine.All.All)), State: trace.ActivityUnwatched,
	})
}
