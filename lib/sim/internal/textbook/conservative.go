package textbook

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// Conservative books a start for every job, and lets none be delayed by a later one.
//
// Each completion may move every booking. To keep a large array cheap, the last jobs of the queue are
// booked late while they are all alike and would start after every other job. That changes no start:
// a job that moves up looks only at times before its own start, and jobs that are alike end up
// in the same places whether they move up one by one or are booked afresh.
type Conservative struct {
	calendar   calendar
	engine     *engine.Engine
	ranking    Ranking
	checkpoint *cluster.Checkpoint
	restored   map[int64]savedBooking // By job id.

	arrived  []*engine.Job
	booked   []*booking
	deferred []*engine.Job // They follow the last booking, and are like it.
	moves    int64
	settled  bool // The last compression moved nothing, and nothing has been freed since.
	next     int64
}

// calendar is the future of a pool or of nodes.
type calendar interface {
	// alike reports whether two jobs could take each other's place.
	alike(a, b *engine.Job) bool
	// book finds the earliest start, which is known not to lie before from. It is sim.Never if there is none.
	book(b *booking, from int64)
	// moveUp is book for a job that has a booking, and reports whether it moved.
	moveUp(b *booking, from int64) bool
	cancel(b *booking)
	// restore takes a booking from a checkpoint, and reports whether it could.
	restore(b *booking, saved simstate.Booking) bool
	save(b *booking, saved *simstate.Booking)
	// isStillPossible reports whether a booking is still possible after nodes or reservations have changed.
	isStillPossible(b *booking) bool
	// start runs a job that is due. If it cannot, the booking is gone.
	start(b *booking, backfilled bool) (started bool, err error)

	occupy(*engine.Job)
	release(*engine.Job)
	// takeChange makes the next of the second's changes count, or reports that none is left.
	takeChange() change
}

type change int

const (
	noChange     change = iota
	endedOnTime         // It frees nothing that was not counted on.
	freedEarly          // A job has ended early, or a booking was given up.
	nodesChanged        // In service, or in their reservations.
)

type booking struct {
	job      *engine.Job
	start    int64
	moved    int64 // When, counted in moves, the start was last set.
	priority float64
	place    int64 // In the checkpoint that it came from.
	plan     plan
	tried    bool // On nodes: it can start no earlier unless something is freed.
}

type savedBooking struct {
	simstate.Booking
	moved int64
}

// NewConservative returns the policy on a *Pool or *Nodes. Ranking, which may be nil, sets the order in which jobs
// move up. It takes its bookings from the checkpoint, and leaves them there when it stops.
func NewConservative(e *engine.Engine, machine Machine, ranking Ranking, checkpoint *cluster.Checkpoint) *Conservative {
	c := &Conservative{engine: e, ranking: ranking, checkpoint: checkpoint, restored: map[int64]savedBooking{}, next: sim.Never}
	switch m := machine.(type) {
	case *Pool:
		c.calendar = &poolCalendar{pool: m, profile: profile{{0, e.Hardware.CPUs}}}
	case *Nodes:
		c.calendar = newNodeCalendar(m, checkpoint)
	}
	for _, saved := range checkpoint.Bookings {
		c.moves++
		c.restored[saved.Job] = savedBooking{saved, c.moves}
	}
	return c
}

// Occupy implements Policy.
func (c *Conservative) Occupy(job *engine.Job) { c.calendar.occupy(job) }

// Release implements Policy.
func (c *Conservative) Release(job *engine.Job) { c.calendar.release(job) }

// Enqueue implements Policy.
func (c *Conservative) Enqueue(job *engine.Job) {
	if saved, found := c.restored[job.ID]; found {
		delete(c.restored, job.ID)
		b := &booking{job: job, start: cmp.Or(saved.Start, sim.Never), moved: saved.moved, place: saved.Place}
		if c.calendar.restore(b, saved.Booking) {
			i := sort.Search(len(c.booked), func(i int) bool { return c.booked[i].place > b.place })
			c.booked = slices.Insert(c.booked, i, b)
			return
		}
	}
	c.arrived = append(c.arrived, job)
}

// Dequeue implements Policy.
func (c *Conservative) Dequeue(job *engine.Job) {
	if i := slices.Index(c.arrived, job); i >= 0 {
		c.arrived = slices.Delete(c.arrived, i, i+1)
		return
	}
	if i := slices.Index(c.deferred, job); i >= 0 {
		c.deferred = slices.Delete(c.deferred, i, i+1)
		return
	}
	i := slices.IndexFunc(c.booked, func(b *booking) bool { return b.job == job })
	if i == len(c.booked)-1 && len(c.deferred) > 0 {
		c.bookDeferred()
	}
	c.calendar.cancel(c.booked[i])
	c.booked = slices.Delete(c.booked, i, i+1)
}

// Next returns the earliest booked start.
func (c *Conservative) Next() int64 {
	if nodes, onNodes := c.calendar.(*nodeCalendar); onNodes && nodes.Stuck() {
		return sim.Never
	}
	return c.next
}

// Schedule takes the second's submissions, then its completions, then its starts.
func (c *Conservative) Schedule() error {
	// Nodes are free as soon as a job ends, so there the completions go first: new jobs must not take what they free.
	if _, onNodes := c.calendar.(*nodeCalendar); onNodes {
		if err := c.takeChanges(); err != nil {
			return err
		}
	}
	c.bookArrivals()
	if err := c.takeChanges(); err != nil {
		return err
	}
	return c.startDue()
}

func (c *Conservative) takeChanges() error {
	for change := c.calendar.takeChange(); change != noChange; change = c.calendar.takeChange() {
		if change == nodesChanged {
			c.rebookImpossible()
		}
		if change == endedOnTime && c.settled {
			continue
		}
		if err := c.compress(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Conservative) bookArrivals() {
	for _, job := range c.arrived {
		if last := len(c.booked) - 1; last >= 0 && c.ranking == nil && c.calendar.alike(c.booked[last].job, job) {
			c.deferred = append(c.deferred, job)
			continue
		}
		for len(c.deferred) > 0 {
			c.bookDeferred()
		}
		c.book(&booking{job: job}, c.engine.Now())
	}
	c.arrived = c.arrived[:0]
	c.bookNearDeferred()
}

func (c *Conservative) book(b *booking, from int64) {
	c.moves++
	b.moved = c.moves
	c.calendar.book(b, from)
	c.booked = append(c.booked, b)
}

func (c *Conservative) bookDeferred() {
	job := c.deferred[0]
	c.deferred = c.deferred[1:]
	c.book(&booking{job: job}, c.engine.Now())
}

// bookNearDeferred books deferred jobs until the last booking lies in the future, and after
// that of every job that is not like them.
func (c *Conservative) bookNearDeferred() {
	if len(c.deferred) == 0 {
		return
	}
	alike := len(c.booked) - 1
	for alike > 0 && c.calendar.alike(c.booked[alike-1].job, c.deferred[0]) {
		alike--
	}
	horizon := c.engine.Now()
	for _, b := range c.booked[:alike] {
		if b.start != sim.Never {
			horizon = max(horizon, b.start)
		}
	}
	for len(c.deferred) > 0 && c.booked[len(c.booked)-1].start <= horizon {
		c.bookDeferred()
	}
}

// compress moves each booking, in turn, as early as the others allow.
func (c *Conservative) compress() (err error) {
	if c.ranking != nil {
		for _, b := range c.booked {
			if b.priority, err = rankOf(b.job, c.ranking); err != nil {
				return err
			}
		}
		slices.SortStableFunc(c.booked, func(a, b *booking) int { return cmp.Compare(b.priority, a.priority) })
	}
	now := c.engine.Now()
	c.settled = true
	for i, b := range c.booked {
		from := now
		if i > 0 && c.calendar.alike(c.booked[i-1].job, b.job) && c.booked[i-1].start <= b.start {
			from = max(now, c.booked[i-1].start) // That job has just found nothing earlier.
		}
		if b.start <= from {
			b.tried = false
		} else if c.calendar.moveUp(b, from) {
			c.moves++
			b.moved, c.settled = c.moves, false
		}
	}
	c.bookNearDeferred()
	return nil
}

// rebookImpossible finds new places, in order, for the jobs that have lost theirs.
func (c *Conservative) rebookImpossible() {
	var lost []*booking
	for _, b := range c.booked {
		if !c.calendar.isStillPossible(b) {
			c.calendar.cancel(b)
			lost = append(lost, b)
		}
	}
	for _, b := range lost {
		c.calendar.book(b, c.engine.Now())
	}
}

func (c *Conservative) startDue() error {
	now := c.engine.Now()
	var due []*booking
	firstWaiting := int64(sim.Never)
	for _, b := range c.booked {
		if b.start <= now {
			due = append(due, b)
		} else {
			firstWaiting = min(firstWaiting, b.job.Order)
		}
	}
	slices.SortFunc(due, byMove)
	for _, b := range due {
		started, err := c.calendar.start(b, b.job.Order > firstWaiting)
		if err != nil {
			return err
		}
		if !started {
			// A job is in its way that has outlasted its expected end. The next completion books it again.
			b.start, b.plan, b.tried, c.settled = sim.Never, plan{}, false, false
		}
	}
	c.next = sim.Never
	c.booked = slices.DeleteFunc(c.booked, func(b *booking) bool {
		if b.start > now {
			c.next = min(c.next, b.start)
		}
		return b.start <= now
	})
	return nil
}

func byMove(a, b *booking) int { return cmp.Compare(a.moved, b.moved) }

// Stop leaves the bookings in the checkpoint. The deferred jobs need none: they will be deferred again.
func (c *Conservative) Stop() {
	for i, b := range c.booked {
		b.place = int64(i + 1)
	}
	c.checkpoint.Bookings = nil
	for _, b := range slices.SortedFunc(slices.Values(c.booked), byMove) {
		saved := simstate.Booking{Job: b.job.ID, Place: b.place}
		if b.start != sim.Never {
			saved.Start = b.start
		}
		c.calendar.save(b, &saved)
		c.checkpoint.Bookings = append(c.checkpoint.Bookings, saved)
	}
	if nodes, onNodes := c.calendar.(*nodeCalendar); onNodes {
		c.checkpoint.Freed = nodes.freedNames()
	}
}
