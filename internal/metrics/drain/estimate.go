package drain

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/agenda"
	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ErrNoEvidence is the error for a trace that shows neither the states of nodes nor where jobs ran.
var ErrNoEvidence = errors.New("the trace has no node_state records, and no job has a start and a node list")

// estimator works out the states of nodes from the starts and node lists of jobs, for a trace that has no states.
//
// A record does not show what the scheduler planned. An idle node is taken to be held while a job waits
// that could use it and that needs more nodes than are idle, or that would run into a reservation on it.
// As in backfill, no node is held for a job whose start the time limits put beyond the window.
type estimator struct {
	*measurement
	inventory cluster.Inventory
	hosts     []*host
	pools     []*pool
	groups    []*group
	groupOf   map[string]*group
	members   map[string][]*pool // Of each partition.
	onTorus   bool               // Jobs wait for particular nodes.
	window    int64              // How far ahead backfill plans, or 0 if the trace does not say.

	changes      agenda.Agenda[func()]
	coming       []*reservation // By their starts.
	dirty        []*host
	begun        bool
	first, last  int64
	runs, listed int64
}

// host is a node as the record shows it.
type host struct {
	*node
	number  int
	pool    *pool
	service trace.Service
	tenants []*holder
	cpus    int64 // Those that are free.
	lasting int   // The tenants whose time limits end beyond the window.
	open    []*reservation
	wanted  []*waiter // Those that wait for this very node.
	place   int       // Among its pool's idle nodes, or -1.
	dirty   bool
}

// admit adds a tenant. Lists of tenants are never changed in place, so that all nodes of a job can share one.
func (h *host) admit(alone []*holder, cpus int64) {
	h.cpus -= cpus
	if len(h.tenants) == 0 {
		h.tenants = alone
		return
	}
	h.tenants = slices.Concat(h.tenants, alone)
}

func (h *host) dismiss(tenant *holder, cpus int64) {
	h.cpus += cpus
	at := slices.Index(h.tenants, tenant)
	h.tenants = slices.Concat(h.tenants[:at], h.tenants[at+1:])
}

// addLasting changes the count of lasting tenants.
func (h *host) addLasting(change int) {
	h.pool.beyond -= int64(min(h.lasting, 1))
	h.lasting += change
	h.pool.beyond += int64(min(h.lasting, 1))
}

// pool is nodes that have the same hardware and partitions.
type pool struct {
	number  int
	size    int64
	cpus    int64 // Of each.
	beyond  int64 // The nodes with a lasting tenant, on which backfill can plan nothing.
	idle    []*host
	claim   claim
	pending claim
}

// claim is what a pool's idle nodes are held for.
type claim struct {
	job         *waiter
	reservation *reservation // Only those of its nodes.
}

// group is the jobs that wait for the same pools.
type group struct {
	pools   []*pool
	waiters []*waiter // By their starts.
}

type waiter struct {
	name         string
	nodes, limit int64
	start        int64
}

type reservation struct {
	*trace.Reservation
	nodes       map[*host]bool
	pools       map[*pool]bool
	maintenance bool
}

func newEstimator(m *measurement) (*estimator, error) {
	inventory, err := m.machine.Inventory()
	if err != nil {
		return nil, err
	}
	e := &estimator{measurement: m, inventory: inventory, groupOf: map[string]*group{}, members: map[string][]*pool{}}
	e.onTorus = m.machine.Settings != nil && m.machine.Settings.TopologyPlugin == "topology/torus"
	e.window = m.backfillWindow()
	partitions := make([]cluster.Words, len(inventory.Hosts))
	for _, p := range m.machine.Partitions {
		numbers, _, err := inventory.Find(p.Nodes)
		if err != nil {
			return nil, fmt.Errorf("partition %s: %w", p.Name, err)
		}
		for _, n := range numbers {
			partitions[n] = append(partitions[n], p.Name)
		}
	}
	pools := map[string]*pool{}
	for number, h := range inventory.Hosts {
		key := fmt.Sprint(h.CPUs, h.Memory, h.Gres, h.Features, partitions[number])
		p := pools[key]
		if p == nil {
			p = &pool{number: len(e.pools), cpus: h.CPUs}
			pools[key], e.pools = p, append(e.pools, p)
			for _, name := range partitions[number] {
				e.members[name] = append(e.members[name], p)
			}
		}
		p.size++
		e.hosts = append(e.hosts, &host{
			number: number, pool: p, cpus: p.cpus, place: -1, service: cmp.Or(trace.Service(h.State), trace.Up),
		})
	}
	return e, nil
}

// backfillWindow returns 0 for a history without the scheduler's settings, since sites with long time limits raise the default.
func (m *measurement) backfillWindow() int64 {
	s, simulation := m.machine.Settings, m.header.Simulation
	known := s != nil && (s.SchedulerType != "" || s.SchedulerParameters.BfWindow.IsSet())
	if simulation != nil {
		known = simulation.Policy == "slurm" // The other policies have no window.
	}
	if !known {
		return 0
	}
	return s.Effective("").SchedulerParameters.BfWindow.Or(0)
}

// add takes the timeline's next record.
func (e *estimator) add(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		if !e.begun {
			e.begun, e.first = true, e.header.Beginning(r.Submit)
		}
		if err := e.play(r.Submit); err != nil {
			return err
		}
		e.ledger.record(r)
		if err := e.addJob(r); err != nil {
			return r.Errorf("nodelist: %w", err)
		}
	case *trace.NodeEvent:
		hosts, err := e.find(r.Nodes)
		state := r.State
		e.each(r.Time, hosts, func(h *host) { h.service = state })
		return err
	case *trace.Reservation:
		return e.addReservation(new(*r))
	}
	return nil
}

func (e *estimator) find(list string) ([]*host, error) {
	numbers, _, err := e.inventory.Find(list)
	hosts := make([]*host, len(numbers))
	for i, n := range numbers {
		hosts[i] = e.hosts[n]
	}
	return hosts, err
}

// each changes some nodes at a time.
func (e *estimator) each(at int64, hosts []*host, change func(*host)) {
	e.changes.Add(at, func() {
		for _, h := range hosts {
			change(h)
			e.touch(h)
		}
	})
}

func (e *estimator) touch(h *host) {
	if !h.dirty {
		h.dirty, e.dirty = true, append(e.dirty, h)
	}
}

func (e *estimator) addJob(job *trace.Job) error {
	const never = math.MaxInt64 / 2
	name := strconv.FormatInt(job.ID, 10)
	ready := max(job.Submit, job.Begin.Or(0), job.Eligible.Or(0))
	// Without an eligible time, nothing tells how much of its wait was for the scheduler.
	waits := !job.Held && (job.Eligible.IsSet() || job.Dependency == "" && !job.ArrayLimit.IsSet()) && job.Reservation == ""
	for _, attempt := range job.Runs(never) {
		hosts, err := e.addRun(job, name, attempt)
		if err != nil {
			return err
		}
		if waits && len(hosts) > 0 {
			from := ready
			if from > attempt.Start { // The eligible time is that of a later attempt.
				from = job.Submit
			}
			e.addWaiter(job, &waiter{name: name, nodes: int64(len(hosts)), start: attempt.Start}, from, hosts)
		}
		ready = max(ready, attempt.End)
		e.last = max(e.last, attempt.Start, attempt.End%never)
	}
	if waits && !job.Start.IsSet() && (job.State == trace.Pending || job.State == trace.Cancelled) {
		e.addWaiter(job, &waiter{name: name, start: job.End.Or(job.Cancel.Or(never))}, ready, nil)
	}
	e.last = max(e.last, job.Submit)
	return nil
}

// addRun puts a job on its nodes for a run, and returns those on which it began.
func (e *estimator) addRun(job *trace.Job, name string, run trace.Attempt) (first []*host, err error) {
	e.runs++
	for part := range run.Sizes() {
		hosts, err := e.find(part.Nodelist)
		if err != nil || len(hosts) == 0 {
			return first, err
		}
		if first == nil {
			first = hosts
			e.listed++
		}
		if part.End <= part.Start {
			continue
		}
		count := int64(len(hosts))
		cpus := ceil.Div(part.Alloc.CPUs.Or(job.RequestedCPUs()), count)
		if job.Exclusive {
			cpus = math.MaxInt32
		}
		alone := []*holder{e.ledger.find(name)}
		e.each(part.Start, hosts, func(h *host) { h.admit(alone, cpus) })
		e.each(part.End, hosts, func(h *host) { h.dismiss(alone[0], cpus) })
		if inSight := min(run.Start+job.TimeLimit.Or(0)-e.window, part.End); e.window > 0 && inSight > part.Start {
			e.each(part.Start, hosts, func(h *host) { h.addLasting(1) })
			e.each(inSight, hosts, func(h *host) { h.addLasting(-1) })
		}
	}
	return first, nil
}

// addWaiter has a job wait for nodes like those that it got, or for any of its partition if it got none.
func (e *estimator) addWaiter(job *trace.Job, w *waiter, from int64, got []*host) {
	const schedulerDelay = 3 // Seconds that a job waits although it has room.
	if w.start-from <= schedulerDelay {
		return
	}
	w.limit = cmp.Or(job.TimeLimit.Or(0), math.MaxInt32)
	if len(got) > 1 && (e.onTorus || job.Contiguous || job.RequiredNodes != "") {
		e.each(from, got, func(h *host) { h.wanted = append(h.wanted, w) })
		e.each(w.start, got, func(h *host) {
			h.wanted = slices.DeleteFunc(h.wanted, func(other *waiter) bool { return other == w })
		})
	}
	g := e.groupFor(job, got)
	if len(got) == 0 {
		var size, cpus int64
		for _, p := range g.pools {
			size += p.size
			cpus = max(cpus, p.cpus)
		}
		w.nodes = max(job.Nodes.Or(1), (job.RequestedCPUs()+cpus-1)/max(cpus, 1))
		if w.nodes > size { // The job can never run, so no node is held for it.
			return
		}
	}
	place := func() int {
		at, _ := slices.BinarySearchFunc(g.waiters, w, func(a, b *waiter) int {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.name, b.name))
		})
		return at
	}
	e.changes.Add(from, func() { g.waiters = slices.Insert(g.waiters, place(), w) })
	e.changes.Add(w.start, func() {
		if at := place(); at == 0 {
			g.waiters = g.waiters[1:]
		} else {
			g.waiters = slices.Delete(g.waiters, at, at+1)
		}
	})
}

// groupFor returns the group that waits for a job's partition. A job that asks for features,
// GRES or memory waits only for the pools that it ran in.
func (e *estimator) groupFor(job *trace.Job, got []*host) *group {
	pools := e.members[cmp.Or(job.Alloc.Partition, job.Partition)]
	if len(pools) == 0 {
		pools = e.pools
	}
	if len(got) > 0 && (job.Constraint != "" || job.Gres != "" || job.RequestedGPUs() > 0 || job.MemPerNode.Or(0) > 0) {
		pools = slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool {
			return !slices.ContainsFunc(got, func(h *host) bool { return h.pool == p })
		})
	}
	var key []byte
	for _, p := range pools {
		key = append(strconv.AppendInt(key, int64(p.number), 10), ' ')
	}
	if e.groupOf[string(key)] == nil {
		e.groupOf[string(key)] = &group{pools: pools}
		e.groups = append(e.groups, e.groupOf[string(key)])
	}
	return e.groupOf[string(key)]
}

func (e *estimator) addReservation(given *trace.Reservation) error {
	hosts, err := e.find(given.Nodes)
	if err != nil || len(hosts) == 0 || given.End <= given.Start {
		return err
	}
	r := &reservation{Reservation: given, nodes: map[*host]bool{}, pools: map[*pool]bool{}}
	r.maintenance = cluster.SplitWords(given.Flags).Has("MAINT")
	for _, h := range hosts {
		r.nodes[h], r.pools[h.pool] = true, true
	}
	isIt := func(other *reservation) bool { return other == r }
	e.changes.Add(min(given.At(), given.Start), func() {
		e.coming = append(e.coming, r)
		slices.SortStableFunc(e.coming, func(a, b *reservation) int { return cmp.Compare(a.Start, b.Start) })
	})
	e.changes.Add(given.Start, func() { e.coming = slices.DeleteFunc(e.coming, isIt) })
	e.each(given.Start, hosts, func(h *host) { h.open = append(h.open, r) })
	e.each(given.End, hosts, func(h *host) { h.open = slices.DeleteFunc(h.open, isIt) })
	return nil
}
