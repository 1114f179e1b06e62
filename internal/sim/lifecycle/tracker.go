// Package lifecycle decides when a job may be scheduled, by Slurm's rules for holds, begin times,
// cancellation, dependencies and array throttles. Clusters and grids share it.
//
// A model tells its [Tracker] when a job arrives, starts, is requeued and finishes. The tracker
// calls back when one becomes eligible or must be cancelled.
package lifecycle

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// DefaultMinJobAge is Slurm's default for Rules.MinJobAge.
const DefaultMinJobAge = 300

// Rules are the settings that govern eligibility.
type Rules struct {
	RequeueDelay int64 // From the end of an attempt until the next may begin.
	KillInvalid  bool  // A job whose dependency can never be met is cancelled.
	MinJobAge    int64 // How long a finished job's start time stays known to dependencies.
}

// Hooks are how a tracker acts on its model. They name a job by its slot.
type Hooks struct {
	// Enqueue offers a job that has become eligible.
	Enqueue func(slot int)
	// Cancel ends a job in any phase, and must lead to Finish. The reason is empty if its owner cancels it.
	Cancel func(slot int, reason string)
}

// Tracker follows the jobs of one run.
type Tracker struct {
	Rules Rules

	loop      *sim.Loop
	hooks     Hooks
	jobs      []*Job // By slot.
	freeSlots []int
	arrivals  int64
	lastPlace int64
	started   int64
	alarms    sim.Agenda[alarm]
	arrived   []*Job // In this second, and not yet reviewed.
	recheck   []*Job // Something that they wait for has changed.

	history  history
	upcoming upcoming
	cycles   cycleFinder
	arrays   map[int64]*array
	index    *index // Nil until a dependency turns up.
}

// alarm has a job reviewed or cancelled, unless it has left by then.
type alarm struct {
	ref
	cancels bool
}

// New returns a tracker without jobs.
func New(loop *sim.Loop, hooks Hooks) *Tracker {
	return &Tracker{Rules: Rules{MinJobAge: DefaultMinJobAge}, loop: loop, hooks: hooks}
}

// NextSlot returns the slot that the next job will get.
func (t *Tracker) NextSlot() int {
	if len(t.freeSlots) == 0 {
		return len(t.jobs)
	}
	return t.freeSlots[len(t.freeSlots)-1]
}

// Count returns the number of jobs in the system.
func (t *Tracker) Count() int { return len(t.jobs) - len(t.freeSlots) }

// Started returns how many of them are running or suspended.
func (t *Tracker) Started() int64 { return t.started }

// Add registers a submitted job. Admit follows, or Finish if the model rejects it.
// The job's memory is the model's, and may be that of one that has finished.
func (t *Tracker) Add(job *Job, ticket *sim.Ticket) error {
	t.arrivals++
	*job = Job{Order: t.arrivals, Slot: t.NextSlot(), ticket: ticket, phase: Waiting, notBefore: ticket.Begin.Or(0)}
	if job.Slot == len(t.jobs) {
		t.jobs = append(t.jobs, job)
	} else {
		t.jobs[job.Slot] = job
		t.freeSlots = t.freeSlots[:len(t.freeSlots)-1]
	}
	if ticket.Dependency != "" {
		if err := t.readDependency(job); err != nil {
			return ticket.Errorf("dependency: %w", err)
		}
	}
	t.history.noteSubmission(&ticket.Job)
	t.joinArray(job)
	if t.index != nil {
		t.index.add(job)
		t.upcoming.noteSubmission(&ticket.Job)
	}
	return nil
}

// Admit takes a job that the model has accepted. If its cancel time has come, it is cancelled at once.
func (t *Tracker) Admit(job *Job) {
	if at, cancels := job.ticket.Cancel.Get(); cancels {
		if at <= t.loop.Now() {
			t.hooks.Cancel(job.Slot, "")
			return
		}
		t.alarms.Add(at, alarm{ref: job.ref(), cancels: true})
	}
	if then := job.ticket.Warm; then != nil {
		t.carryOver(job, then)
	}
	t.arrived = append(t.arrived, job)
}

// Recall notes a job that had ended before a warm start.
func (t *Tracker) Recall(job *trace.Job) {
	t.history.noteSubmission(job)
	if job.End.IsSet() || job.State == trace.Rejected {
		t.history.noteStart(job, job.End.Or(job.Submit), t.Rules.MinJobAge)
	}
	if id, inArray := job.ArrayID.Get(); inArray {
		start := job.Start.Or(job.End.Or(job.Submit))
		if len(job.Attempts) > 0 {
			start = job.Attempts[0].Start
		}
		put(&t.history.recalledStarts, id, max(t.history.recalledStarts[id], start))
	}
	if job.State != trace.Completed && job.State != "" {
		t.history.noteFailure(job)
	}
}

// Start notes that a job runs, from its StartedAt. At a warm start it need not have become eligible first.
func (t *Tracker) Start(job *Job) {
	job.phase, job.Reason, job.dependency = Running, "", nil
	t.started++
	t.wake(job.dependents)
	if job.array != nil {
		job.takeTurn()
		t.leaveQueue(job, job.StartedAt)
	}
	if t.index != nil {
		t.index.singletons[singletonOf(job)].noteStart(job)
	}
}

// Suspend notes that a running job is suspended.
func (*Tracker) Suspend(job *Job) { job.phase = Suspended }

// Resume notes that it runs again.
func (*Tracker) Resume(job *Job) { job.phase = Running }

// End notes that a job's attempt is over. Requeue or Finish follows.
func (t *Tracker) End(job *Job) {
	job.phase = Waiting
	t.started--
}

// Requeue has a job become eligible again after the requeue delay.
func (t *Tracker) Requeue(job *Job) {
	job.notBefore = t.loop.Now() + t.Rules.RequeueDelay
	t.passTurn(job)
	t.recheck = append(t.recheck, job)
}

// Return requeues a job after an attempt as an extra job. It is eligible again at once, and keeps its age.
func (t *Tracker) Return(job *Job) {
	job.phase, job.ticket.Eligible = Eligible, opt.Of(job.EligibleAt)
	if job.Place == 0 { // It was running at a warm start.
		t.joinQueue(job)
	}
	if job.IsHeld() {
		t.Reconsider(job)
		return
	}
	t.hooks.Enqueue(job.Slot)
}

// Finish gives a job with its final outcome back to the loop, and frees its slot.
func (t *Tracker) Finish(job *Job) {
	ticket, now := job.ticket, t.loop.Now()
	job.phase = Gone
	if ticket.State != trace.Completed {
		t.history.noteFailure(&ticket.Job)
	}
	t.history.noteStart(&ticket.Job, now, t.Rules.MinJobAge)
	t.wake(job.dependents)
	if job.array != nil {
		t.leaveArray(job)
	}
	if t.index != nil {
		if next := t.index.remove(job); next != nil && next.dependency != nil {
			t.recheck = append(t.recheck, next)
		}
	}
	t.loop.Finish(ticket)
	job.ticket = nil
	t.freeSlots = append(t.freeSlots, job.Slot)
}

// Next returns the next second in which the tracker acts, or sim.Never.
func (t *Tracker) Next() int64 {
	if len(t.recheck) > 0 {
		return t.loop.Now() // A start or an eviction has changed what other jobs wait for.
	}
	for t.alarms.Len() > 0 && !t.alarms.Peek().present() {
		t.alarms.Pop()
	}
	return t.alarms.Next()
}

// Advance cancels the jobs whose time has come. It goes before the second's ends.
func (t *Tracker) Advance() {
	for t.alarms.Next() <= t.loop.Now() {
		switch due := t.alarms.Pop(); {
		case !due.present():
		case due.cancels:
			t.hooks.Cancel(due.job.Slot, "")
		default:
			t.recheck = append(t.recheck, due.job)
		}
	}
}

// Review enqueues the jobs that have become eligible. It follows the second's submissions,
// because a dependency on an array needs all its tasks.
func (t *Tracker) Review() error {
	t.relinkAwaited()
	if len(t.recheck) > 1 { // Not in the order of the second's ends, which a warm start does not know.
		slices.SortFunc(t.recheck, byTask)
	}
	for i := 0; i < len(t.recheck); i++ { // A cancellation lengthens the list.
		t.review(t.recheck[i])
	}
	t.recheck = t.recheck[:0]
	if len(t.arrived) > 1 {
		t.sortArrivals()
	}
	for _, job := range t.arrived {
		if job.dependency != nil && job.phase != Gone {
			if err := t.link(job); err != nil {
				return err
			}
		}
		t.review(job)
	}
	t.arrived = t.arrived[:0]
	return nil
}

func (t *Tracker) sortArrivals() {
	if len(t.arrays) > 0 {
		slices.SortStableFunc(t.arrived, byTask)
	}
	if t.atWarmStart() { // Those that were waiting keep their order.
		slices.SortStableFunc(t.arrived, func(a, b *Job) int { return cmp.Compare(a.wasEligibleAt(), b.wasEligibleAt()) })
	}
}

func (t *Tracker) atWarmStart() bool { return t.loop.Trace.Header.AsOf == opt.Of(t.loop.Now()) }
