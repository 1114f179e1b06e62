package slurmctld

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Allocator is a controller without its queue, priorities, limits and preemption. It gives another
// policy Slurm's rules on which jobs a machine accepts, and on what they hold of which nodes.
type Allocator struct {
	c        *Controller
	rooms    *nodeselect.Rooms
	requests [][]*Request // By slot.
	known    map[requestKey]*Request
	changes  int64
	nodes    nodeset.Set
}

// Request is one way for a job to run. Jobs that share one can take each other's place.
type Request struct {
	TimeLimit opt.Int
	Span      int64 // The limit, or a year.
	line      Line  // Of the first such job. It is in no queue.
}

type requestKey struct {
	shape                 *site.Shape
	limit                 opt.Int
	licenses, reservation string
	choice                int // Among either-or licenses.
}

// maxRequests bounds the cache of requests.
const maxRequests = 1 << 14

// NewAllocator returns an allocator for the engine, and sets the engine's rules. Time limits are exact.
func NewAllocator(loop *sim.Loop, e *engine.Engine, checkpoint *cluster.Checkpoint) (*Allocator, error) {
	machine := &loop.Trace.Machine
	given := machine.Settings
	defer func() { machine.Settings = given }()
	machine.Settings = new(*cmp.Or(given, &cluster.Settings{}))
	machine.Settings.PriorityType = "priority/basic"
	machine.Settings.PreemptType, machine.Settings.PreemptMode = "preempt/none", nil
	machine.Settings.AccountingStorageEnforce = nil
	machine.Settings.MaxJobCount = opt.Of(math.MaxInt64)
	machine.Settings.EpilogTime = opt.Int{}
	machine.Settings.SchedulerParameters.MaxSwitchWait = opt.Of(0)
	c, err := New(loop, e, Options{Checkpoint: checkpoint})
	if err != nil {
		return nil, err
	}
	e.Rules.LimitCheck = 0
	c.Unshared = true
	return &Allocator{c: c, rooms: c.Machine.NewRooms(), known: map[requestKey]*Request{}, nodes: c.Machine.NewSet()}, nil
}

// Admit is that of an engine.Scheduler, as are Adopt, Release, Forget, Resize, Update, Apply and Stop.
func (a *Allocator) Admit(job *engine.Job) (refusal string, err error) {
	refusal, err = a.c.Admit(job)
	if refusal == "" && err == nil {
		a.Bar(job)
	}
	return refusal, err
}

// Adopt keeps a job running over a warm start.
func (a *Allocator) Adopt(job *engine.Job, then *trace.Outcome) bool {
	adopted := a.c.Adopt(job, then)
	if adopted {
		a.makeLimitExact(job)
	}
	return adopted
}

// makeLimitExact undoes, for a started job, Slurm's rounding up to minutes and its OverTimeLimit.
func (a *Allocator) makeLimitExact(job *engine.Job) {
	job.Placement.Overrun = 0
	a.c.Engine.SetTimeLimit(job, exactLimit(job, job.Placement.TimeLimit))
}

func exactLimit(job *engine.Job, rounded opt.Int) opt.Int {
	if job.TimeLimit.Or(units.Unlimited) < rounded.Or(units.Unlimited) {
		return job.TimeLimit
	}
	return rounded
}

// Release takes a job off its nodes.
func (a *Allocator) Release(job *engine.Job) { a.c.Release(job) }

// Forget drops a job that is gone.
func (a *Allocator) Forget(job *engine.Job) { a.c.Forget(job) }

// Resize follows a job's change of size.
func (a *Allocator) Resize(job *engine.Job, shrink func()) { a.c.Resize(job, shrink) }

// Update follows a change to a job.
func (a *Allocator) Update(job *engine.Job, update *trace.JobUpdate) (refusal string, err error) {
	refusal, err = a.c.Update(job, update)
	if job.Phase() == engine.Running {
		a.makeLimitExact(job)
	}
	return refusal, err
}

// Refused reports whether an update from before a warm start was refused.
func (a *Allocator) Refused(job *engine.Job) bool {
	return a.c.Refused(job)
}

// PlaceExtra implements engine.ExtraHost.
func (a *Allocator) PlaceExtra(job *engine.Job, node int) (engine.Placement, bool) {
	placement, allowed := a.c.PlaceExtra(job, node)
	placement.TimeLimit = exactLimit(job, placement.TimeLimit)
	return placement, allowed
}

// Apply takes a node event or a reservation.
func (a *Allocator) Apply(record trace.Record) error {
	switch record.(type) {
	case *trace.NodeEvent, *trace.Reservation:
		a.changes++
		return a.c.Apply(record)
	}
	return nil
}

// Stop leaves the reservations in the checkpoint.
func (a *Allocator) Stop() { a.c.Stop() }

// Changes counts the changes to the nodes' service and reservations.
func (a *Allocator) Changes() int64 { return a.changes }

// Advance moves the reservations on. If one has ended, it returns the eligible jobs that were in any, to be queued anew.
func (a *Allocator) Advance() (affected []*engine.Job) {
	c := a.c
	ends := slices.ContainsFunc(c.Reservations.all, func(r *Reservation) bool { return !r.floats && r.closesAt() <= c.Now() })
	c.Advance()
	if !ends {
		return nil
	}
	a.changes++
	for job := range c.Engine.Jobs {
		if job.Phase() == engine.Eligible && slices.ContainsFunc(a.Requests(job), (*Request).inReservation) {
			affected = append(affected, job)
		}
	}
	slices.SortFunc(affected, engine.ByOrder)
	return affected
}

// Next returns when a reservation next begins or ends, if that matters to a job.
func (a *Allocator) Next() int64 {
	c := a.c
	if c.Engine.Count() == len(c.running) || a.Stuck() {
		return c.Reservations.next()
	}
	return min(c.Reservations.next(), a.NextOpening(c.Now()))
}

// NextOpening returns the first time after one at which a reservation begins or ends, or sim.Never.
func (a *Allocator) NextOpening(after int64) int64 {
	next := int64(sim.Never)
	for _, r := range a.c.Reservations.all {
		for _, at := range [...]int64{r.Start, r.End} {
			if at > after && !r.floats {
				next = min(next, at)
			}
		}
	}
	return next
}

// Stuck reports whether recurring reservations have given the waiting jobs every chance on an empty machine.
func (a *Allocator) Stuck() bool {
	c := a.c
	lastChance := c.Reservations.lastChance(c.timers.lastActive)
	for _, r := range c.Reservations.all {
		if lastChance > 0 && !r.recurs && !r.floats {
			lastChance = max(lastChance, r.End)
		}
	}
	return len(c.running) == 0 && lastChance > 0 && c.Now() > lastChance
}

// Bar works out a job's requests anew, and returns why it can never start, or "".
func (a *Allocator) Bar(job *engine.Job) string {
	j, requests := a.c.JobOf(job), engine.At(&a.requests, job)
	*requests = (*requests)[:0]
	if j.reservation != "" && a.c.Reservations.named(j.reservation) == nil {
		return reservationDeleted
	}
	for i := range j.Options {
		o := &j.Options[i]
		if o.Bar != "" || o.IsPreference {
			continue
		}
		for choice := range max(len(j.LicenseChoices), 1) {
			if r := a.requestOf(j, o, choice); !slices.Contains(*requests, r) {
				*requests = append(*requests, r)
			}
		}
	}
	if len(*requests) == 0 {
		return j.Options[0].Bar
	}
	return ""
}

func (a *Allocator) requestOf(j *Job, o *site.Option, choice int) *Request {
	key := requestKey{o.Shape, exactLimit(j.Job, o.Limit), j.Licenses, j.reservation, choice}
	if a.known[key] == nil {
		if len(a.known) >= maxRequests {
			clear(a.known)
		}
		line := Line{Option: o, Details: j.Details, reservation: j.reservation}
		if len(j.LicenseChoices) > 1 {
			line.Details = new(*j.Details)
			line.LicenseCounts, line.LicenseChoices = j.LicenseChoices[choice], j.LicenseChoices[choice:choice+1]
		}
		a.known[key] = &Request{key.limit, min(key.limit.Or(units.Year), units.Year), line}
	}
	return a.known[key]
}

// Requests returns the ways in which a job can run, one for each of its partitions and choices of licenses.
func (a *Allocator) Requests(job *engine.Job) []*Request { return a.requests[job.Slot] }

// Open fills a set with the nodes that are in service and that reservations leave to a request from a time on.
// It reports false if the request's own reservation does not let it run then.
func (a *Allocator) Open(r *Request, at int64, nodes nodeset.Set) bool {
	rs := &a.c.Reservations
	own := rs.of(&r.line)
	if r.inReservation() && (own == nil || !own.flexible && (at < own.Start || at >= own.End)) {
		return false
	}
	nodes.SetAnd(r.line.Allowed, a.c.Up)
	rs.exclude(&r.line, at, r.Span, nodes)
	for _, other := range rs.all { // One that floats will be as far ahead then as it is now.
		if other.floats && other.excludes(own) && other.Start < a.c.Now()+r.Span {
			nodes.AndNot(other.Nodes)
		}
	}
	return true
}

// FitsEmpty reports whether a request could start now if no job were running.
func (a *Allocator) FitsEmpty(r *Request) bool {
	return a.Open(r, a.c.Now(), a.nodes) && a.c.Machine.FitsEmpty(a.requestAt(r, a.c.Now()), a.nodes)
}

// LicensesFree reports whether a request's licenses are free now, and not reserved for others.
func (a *Allocator) LicensesFree(r *Request) bool {
	return r.Licenses() == nil || a.c.freeLicenses(&r.line) != nil
}

// Offers reports false only if what is free of a node is of no use to a request.
func (a *Allocator) Offers(r *Request, room *engine.Share) bool {
	return a.rooms.Offers(&r.line.Request, room)
}

// requestAt returns what a request may take from a time on, given the reservations of cores and GRES.
func (a *Allocator) requestAt(r *Request, at int64) *nodeselect.Request {
	return a.c.Reservations.RequestOver(&r.line, at, r.Span)
}

// Select places a request, from a time on, in what is free of some open nodes.
func (a *Allocator) Select(r *Request, at int64, rooms []engine.Share) (engine.Placement, bool) {
	selection, fits := a.rooms.Select(a.requestAt(r, at), rooms)
	return r.complete(selection.Placement), fits
}

func (r *Request) complete(p engine.Placement) engine.Placement {
	p.Licenses, p.TimeLimit = r.Licenses(), r.TimeLimit
	return p
}

// MeetsReservedCores reports whether reservations have a say in a request's cores and GRES from a time on.
func (a *Allocator) MeetsReservedCores(r *Request, at int64) bool {
	return a.requestAt(r, at) != &r.line.Request
}

// Save returns a placement as a checkpoint keeps it.
func Save(p *engine.Placement) (saved []simstate.Holding) {
	for i, share := range p.Shares {
		h := simstate.Holding{First: int64(share.Node), Nodes: 1, CPUs: int64(share.CPUs), Memory: share.Memory, Gres: share.Gres}
		if p.Spare != nil {
			h.Spare = int64(p.Spare[i])
		}
		saved = appendHolding(saved, h)
	}
	return saved
}

// Restore is the reverse, and reports whether the placement suits the machine.
func (a *Allocator) Restore(r *Request, saved []simstate.Holding) (engine.Placement, bool) {
	selection, valid := a.c.restoreShares(r.line.Option, saved)
	return r.complete(selection.Placement), valid
}

// Resuming reports whether this is the second in which a stopped run is taken up again.
func (a *Allocator) Resuming() bool { return a.c.isResuming() }

// Start runs a job on a placement for one of its requests.
func (a *Allocator) Start(job *engine.Job, r *Request, placement engine.Placement) error {
	c, j := a.c, a.c.JobOf(job)
	selection := nodeselect.Selection{Nodes: nodesOf(placement.Shares), Placement: placement}
	run := c.newRun(r.line.Option, &selection)
	run.reservation = c.Reservations.of(&r.line)
	if err := c.Engine.Start(job, placement); err != nil {
		return err
	}
	c.hold(j, run, c.Now())
	return nil
}

func (r *Request) inReservation() bool { return r.line.InReservation() }

// CPUs returns the fewest that the request takes.
func (r *Request) CPUs() int64 { return r.line.CPUs }

// Nodes returns the fewest that it takes.
func (r *Request) Nodes() int { return max(r.line.MinNodes, r.line.WholeNodes()) }

// Allowed returns the nodes that could hold a part of it.
func (r *Request) Allowed() nodeset.Set { return r.line.Allowed }

// Licenses returns its count of each of the hardware's, or nil.
func (r *Request) Licenses() []int64 { return r.line.LicenseCounts }

// Partition returns the name of its partition.
func (r *Request) Partition() string { return r.line.Partition.Name }

// SharesQueue reports whether two requests are for the same reservation, or else the same partition.
func (r *Request) SharesQueue(other *Request) bool {
	return r.line.reservation == other.line.reservation && (r.inReservation() || r.line.Partition == other.line.Partition)
}

// QueueNodes returns the nodes of its partition, or nil if it is for a reservation.
func (r *Request) QueueNodes() nodeset.Set {
	if r.inReservation() {
		return nil
	}
	return r.line.Partition.Nodes
}
