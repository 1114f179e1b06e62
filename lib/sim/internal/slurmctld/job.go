package slurmctld

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// basicTop is where priority/basic starts counting down.
const basicTop = 4294901760

// Job is what the controller keeps of a job in the system.
type Job struct {
	*engine.Job
	*site.Details
	Pending *Pending // While it is in the queue.
	Run     *Run     // While it is started.

	extra          *extraRun // While it runs as an extra job.
	arrayID, hetID opt.Int
	task           int64
	slot           int // The engine gives its record to a later job.
	deadline       opt.Int
	held           bool
	reservation    string
	submitted      int64 // A requeue resets it.
	basicPriority  int64
	keptPriority   opt.Int // It stands until the period after keptIn.
	keptIn         int64
	preemptsAgain  int64 // When it may next choose victims.
}

// Run is a started job's attempt.
type Run struct {
	nodeselect.Holder
	Option   *site.Option
	Priority int64
	Amounts  limits.Amounts

	index       int // Among the running jobs.
	reservation *Reservation
	suspended   bool
	turn        turn
	ownsNodes   bool
	term        simstate.Term // Where its EvictAt is set, it has been told to go.
	meter
}

// array is the tasks of one array that are in the system.
type array struct {
	tasks         int
	basicPriority int64
	open          *Pending // The last of its records in the queue, which further tasks may join.
}

// JobOf returns the controller's record of one of the engine's jobs.
func (c *Controller) JobOf(given *engine.Job) *Job { return c.jobs[given.Slot] }

// Running returns the started jobs in order of submission, as Slurm's list has them.
func (c *Controller) Running() []*Job {
	return slices.SortedFunc(slices.Values(c.running), bySubmission)
}

// HasHadJobs reports whether any job has been taken in.
func (c *Controller) HasHadJobs() bool { return c.submissions > 0 || len(c.jobs) > 0 }

func bySubmission(a, b *Job) int { return engine.ByOrder(a.Job, b.Job) }

// Admit implements engine.Scheduler (job_allocate).
func (c *Controller) Admit(given *engine.Job) (refusal string, err error) {
	r := given.Request()
	j := &Job{Job: given, arrayID: r.ArrayID, hetID: r.HetID, task: r.ArrayTask.Or(0), submitted: r.Submit,
		slot: given.Slot, deadline: r.Deadline, held: given.IsHeld()}
	var valid bool
	j.reservation, valid = c.Reservations.resolve(r.Reservation, given.Warm() != nil)
	if !valid {
		return engine.InvalidReservation, nil
	}
	desc := c.describe(j, &r)
	if c.lastDetails == nil || c.lastDetails.JobDesc != desc {
		c.lastDetails, err = c.DetailsOf(desc)
		if err != nil {
			return "", err
		}
	}
	j.Details = c.lastDetails
	switch then := given.Warm(); {
	case then != nil && j.Refusal != "" && (c.predatesChange(j) || given.HadUpdates()):
		j.Details, err = c.Stranded(j.Details, then.Alloc.Partition)
	case then == nil || then.State == trace.Pending:
		refusal = c.refusalOf(j)
	case j.Refusal != "":
		c.remarks.Count(1, "job", "running at the warm start, and left to run although the machine would now refuse them")
		j.Details, err = c.Stranded(j.Details, then.Alloc.Partition)
	}
	if refusal == "" && err == nil {
		c.enter(j)
		c.watchDeadline(j)
		c.watchSwitchWait(j, &r)
	}
	return refusal, err
}

// refusalOf also applies the caps on submissions, which a job that was already there at a warm start has passed.
func (c *Controller) refusalOf(j *Job) string {
	r := c.Reservations.named(j.reservation)
	switch {
	case r != nil && j.QOS != nil && !r.admits(j.Details):
		return engine.InvalidReservation
	case j.Refusal != "":
		return j.Refusal
	case j.Warm() != nil:
		return ""
	case j.Options[0].Bar == engine.BadConstraints: // It prefers nodes that cannot hold it.
		return engine.BadConstraints
	case r != nil && !slices.ContainsFunc(j.Options, r.mayHold):
		return engine.BadConstraints
	case j.deadline.IsSet() && max(c.Now(), j.Requested().Begin.Or(0)) > j.lastStart():
		return engine.DeadlineTooSoon
	case int64(c.Engine.Count()) > c.MaxJobCount.Or(0):
		return engine.TooManyJobs
	case j.arrayID.IsSet() && j.task >= c.MaxArraySize.Or(0):
		return engine.ArrayTooLarge
	}
	return j.Options[0].Rules.CheckSubmit()
}

// enter takes an admitted job into the system.
func (c *Controller) enter(j *Job) {
	*engine.At(&c.jobs, j.Job) = j
	j.Options[0].Rules.Submit(1)
	id, inArray := j.arrayID.Get()
	tasks := c.arrays[id]
	if !inArray || tasks == nil {
		c.rankLast(j)
		if j.held && j.Warm() == nil { // It gets no priority until it is released.
			c.submissions--
		}
	}
	if inArray {
		if tasks == nil {
			tasks = &array{basicPriority: j.basicPriority}
			c.arrays[id] = tasks
		}
		j.basicPriority = tasks.basicPriority
		tasks.tasks++
	}
	if id, isComponent := j.hetID.Get(); isComponent {
		c.hets[id] = append(c.hets[id], j)
	}
	if c.Oblivious && j.Warm() == nil {
		c.Shares.Refresh()
		c.Shares.See(j.Assoc)
	}
	c.rewarm(j)
	c.noteChange()
}

// Enqueue implements engine.Scheduler.
func (c *Controller) Enqueue(given *engine.Job) {
	j := c.JobOf(given)
	j.keptPriority = c.Priorities.kept(j)
	c.timers.lastActive = c.Now()
	if c.MainInterval == site.Off {
		c.timers.lastChange = c.Now()
	}
	if c.Now() > j.lastStart() {
		c.watchDeadline(j)
	}
	switch {
	case j.reservation != "" && c.Reservations.named(j.reservation) == nil:
		given.Reason = reservationDeleted
	case j.IsBarred():
		given.Reason = j.Options[0].Bar
	default:
		c.Queue.add(j)
	}
}

// Forget implements engine.Scheduler.
func (c *Controller) Forget(given *engine.Job) {
	j := c.JobOf(given)
	c.Queue.remove(j)
	j.Options[0].Rules.Submit(-1)
	if id, inArray := j.arrayID.Get(); inArray {
		c.arrays[id].tasks--
		if c.arrays[id].tasks == 0 {
			delete(c.arrays, id)
		}
	}
	if id, isComponent := j.hetID.Get(); isComponent {
		c.hets[id] = slices.DeleteFunc(c.hets[id], func(other *Job) bool { return other == j })
		if len(c.hets[id]) == 0 {
			delete(c.hets, id)
		}
	}
	c.jobs[given.Slot] = nil
	c.timers.lastChange = c.Now()
}
