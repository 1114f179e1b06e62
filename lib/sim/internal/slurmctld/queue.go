package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// Pending is a waiting job, or like tasks of one array, which as in Slurm stand in the queue as one.
type Pending struct {
	Jobs           []*Job // By task. Nil once all have left the queue.
	ArrayID, HetID opt.Int
	// Planned is the earliest start that backfill foresaw, in the pass of that number.
	Planned     opt.Int
	PlannedPass int64

	entries               []*Entry
	submitted, eligibleAt int64
	accruesFrom           int64  // Never, while a limit keeps it from gaining age.
	reason                string // Why the main scheduler left it waiting.
	reasonPass            int64  // The number of the pass that gave the reason.
}

// Entry is a place in the queue: a pending record in one partition, and perhaps a magnetic reservation (job_queue_rec_t).
type Entry struct {
	*Line
	*Pending
	order      order
	period     int64 // The period that its priority is from.
	prev, next *Entry
}

// Line is entries of like jobs that stay in one order as they age. The queue is the merge of its lines,
// so a period need only rank the first of each, and a pass can pass over one as a whole.
type Line struct {
	*site.Option
	*site.Details
	// Slot is a small number that no other line in the queue has, and Serial one that no line ever had.
	Slot   int
	Serial int64

	magnet      *Reservation
	reservation string
	base        float64 // The part of the priority that does not change.
	priorities  *Priorities
	head, tail  *Entry
	sorted      order // The head's order when the line was put in its place.
	placed      bool  // It is in the queue's sorted list.
	displaced   bool  // Its head has left since it was put there.
	overCountIn int64 // The pass that a limit keeps it out of.
	doneIn      int64 // The walk that is through with it.
	view        *view
}

type lineKey struct {
	option      *site.Option
	magnet      *Reservation
	reservation string
}

// InReservation reports whether the line's jobs would run in a reservation.
func (l *Line) InReservation() bool { return l.reservation != "" || l.magnet != nil }

// IsMagnetic reports whether the line is its jobs' try at a magnetic reservation.
func (l *Line) IsMagnetic() bool { return l.magnet != nil }

// Head returns the line's first entry.
func (l *Line) Head() *Entry { return l.head }

// order is an entry's sort key (sort_job_queue2). The higher standing and priority go first, then the lower of the rest.
type order struct {
	standing  int64 // Jobs in reservations, then the partition's tier.
	priority  float64
	submitted int64
	id, task  int64
	variant   int64
}

func (a *order) before(b *order) bool {
	switch {
	case a.standing != b.standing:
		return a.standing > b.standing
	case a.priority != b.priority:
		return a.priority > b.priority
	}
	return a.winsTie(b)
}

func (a *order) winsTie(b *order) bool {
	if a.submitted != b.submitted {
		return a.submitted < b.submitted
	}
	return cmp.Or(a.id-b.id, a.task-b.task, a.variant-b.variant) < 0
}

// Priority returns the entry's priority as of the last period.
func (e *Entry) Priority() float64 { return e.key().priority }

// key returns the entry's order, with its priority worked out if a period has passed.
func (e *Entry) key() *order {
	if e.period != e.priorities.lastPeriod {
		e.priorities.update(e)
	}
	return &e.order
}

// Queue is the jobs that may start. Changes wait until the next walk, so a pass may start jobs as it goes.
type Queue struct {
	c                   *Controller
	lines               []*Line // By their heads.
	unplaced            []*Line // Those that are not yet among them.
	left                []*Entry
	joinable            map[lineKey]*Line
	byPartition         []int // The number of entries.
	linesInReservations int
	linesByQOS          []int
	pending             int
	slots               int
	freeSlots           []int
	serial, version     int64
	walk                Walk
}

func newQueue(c *Controller) Queue { return Queue{c: c, joinable: map[lineKey]*Line{}} }

// IsEmpty reports whether no job may start.
func (q *Queue) IsEmpty() bool { return q.pending == 0 }

// Version rises whenever a job comes or goes.
func (q *Queue) Version() int64 { return q.version }

// add puts a job in the queue.
func (q *Queue) add(j *Job) {
	q.version++
	tasks := q.c.arrays[j.arrayID.Or(-1)]
	if j.WasUpdated() {
		tasks = nil // An update splits a task from its array (job_array_split).
	}
	if tasks != nil && tasks.open.takes(j) {
		j.Pending = tasks.open
		i, _ := slices.BinarySearchFunc(j.Pending.Jobs, j, func(a, b *Job) int { return cmp.Compare(a.task, b.task) })
		j.Pending.Jobs = slices.Insert(j.Pending.Jobs, i, j)
		return
	}
	p := &Pending{
		Jobs:        []*Job{j},
		ArrayID:     j.arrayID,
		HetID:       j.hetID,
		submitted:   j.submitted,
		eligibleAt:  j.EligibleAt,
		accruesFrom: sim.Never,
	}
	j.Pending = p
	if tasks != nil {
		tasks.open = p
	}
	q.pending++
	q.c.Priorities.accrue(p, j.EligibleAt)
	for details := range j.EachQOS {
		for i := range details.Options {
			if o := &details.Options[i]; o.Bar == "" {
				q.addEntries(p, details, o)
			}
		}
	}
}

// addEntries gives a record its places in one partition and QOS.
func (q *Queue) addEntries(p *Pending, details *site.Details, o *site.Option) {
	if o.Preferred != nil {
		q.addEntry(p, details, o.Preferred, nil)
	}
	q.addEntry(p, details, o, nil)
	for _, r := range q.c.Reservations.all {
		if r.attracts(p.Jobs[0]) {
			q.addEntry(p, details, o, r)
		}
	}
}

// takes reports whether a task is like those that still wait in the record.
func (p *Pending) takes(j *Job) bool {
	if p == nil || p.Jobs == nil || j.keptPriority.IsSet() {
		return false
	}
	first := p.Jobs[0]
	return (first.Details == j.Details || first.JobDesc == j.JobDesc) && first.reservation == j.reservation &&
		p.submitted == j.submitted && p.eligibleAt == j.EligibleAt
}

func (q *Queue) addEntry(p *Pending, details *site.Details, o *site.Option, magnet *Reservation) {
	first := p.Jobs[0]
	key := lineKey{o, magnet, first.reservation}
	e := &Entry{Pending: p, Line: q.joinable[key], order: order{standing: o.Partition.Tier, submitted: p.submitted,
		id: p.ArrayID.Or(first.ID), task: first.task, variant: int64(len(p.entries))}}
	if first.WasUpdated() { // A task that has been split off goes before the rest.
		e.order.task -= 1 << 32
	}
	if first.reservation != "" || magnet != nil {
		e.order.standing += 1 << 54
	}
	if e.Line == nil {
		e.Line = q.newLine(key, details)
	}
	agesPlainly := q.c.Priorities.setFirst(e)
	if e.tail != nil && (!agesPlainly || !e.staysBehind(e.tail)) {
		e.Line = q.newLine(key, details)
	}
	if e.tail == nil {
		e.head = e
		if agesPlainly {
			q.joinable[key] = e.Line
		}
	} else {
		e.prev = e.tail
		e.tail.next = e
	}
	e.tail = e
	p.entries = append(p.entries, e)
	for len(q.byPartition) <= o.Partition.Index {
		q.byPartition = append(q.byPartition, 0)
	}
	q.byPartition[o.Partition.Index]++
}

// staysBehind reports whether an entry will never pass a like one: it is no older, no higher, and loses a tie.
func (e *Entry) staysBehind(other *Entry) bool {
	return e.accruesFrom >= other.accruesFrom && e.Priority() <= other.Priority() && other.order.winsTie(&e.order)
}

func (q *Queue) newLine(key lineKey, details *site.Details) *Line {
	if len(q.freeSlots) == 0 {
		q.freeSlots = append(q.freeSlots, q.slots)
		q.slots++
	}
	last := len(q.freeSlots) - 1
	q.serial++
	l := &Line{
		Option:      key.option,
		Details:     details,
		Slot:        q.freeSlots[last],
		Serial:      q.serial,
		magnet:      key.magnet,
		reservation: key.reservation,
		base:        key.option.Terms.Sum() - float64(details.Nice.Or(0)),
		priorities:  &q.c.Priorities,
	}
	q.freeSlots = q.freeSlots[:last]
	for len(q.linesByQOS) <= l.QOS.Index {
		q.linesByQOS = append(q.linesByQOS, 0)
	}
	q.linesByQOS[l.QOS.Index]++
	if l.InReservation() {
		q.linesInReservations++
	}
	q.unplaced = append(q.unplaced, l)
	return l
}

// remove takes a job out of the queue, if it is in it.
func (q *Queue) remove(j *Job) {
	p := j.Pending
	if p == nil {
		return
	}
	j.Pending = nil
	q.version++
	switch {
	case len(p.Jobs) == 1:
		for _, e := range p.entries {
			e.key() // A walk may still need its place.
		}
		p.setAccrual(sim.Never)
		p.Jobs = nil
		q.pending--
		q.left = append(q.left, p.entries...)
	case p.Jobs[0] == j:
		p.Jobs = p.Jobs[1:]
	default:
		p.Jobs = slices.DeleteFunc(p.Jobs, func(other *Job) bool { return other == j })
	}
}

// entries yields all the entries, line by line.
func (q *Queue) entries(yield func(*Entry) bool) {
	for _, l := range q.Lines() {
		for e := l.head; e != nil; e = e.next {
			if !yield(e) {
				return
			}
		}
	}
}
