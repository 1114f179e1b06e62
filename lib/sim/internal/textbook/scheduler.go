// Package textbook has the classic policies: first come first served, EASY backfilling and
// conservative backfilling. Each runs on a flat pool of CPUs or on a machine's nodes.
package textbook

import (
	"math"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Machine is what jobs run on: a *Pool or *Nodes. Its methods that engine.Scheduler also has do that part of the work.
type Machine interface {
	Admit(*engine.Job) (refusal string, err error)
	Adopt(*engine.Job, *trace.Outcome) bool
	Release(*engine.Job)
	Forget(*engine.Job)
	Apply(trace.Record) error
	// Advance returns the eligible jobs whose requests may have changed.
	Advance() []*engine.Job
	Next() int64
	Stop()
	engine.Resizer
	engine.ExtraHost
	engine.Updater
	// Bar returns why an eligible job can never start, or "".
	Bar(*engine.Job) string
	// Estimate returns how long a policy must expect a waiting job to run.
	Estimate(*engine.Job) int64
	// Fits reports whether a job could start now.
	Fits(*engine.Job) bool
	// Start runs a job that fits.
	Start(job *engine.Job, backfilled bool) error
}

// Policy keeps the queue, and starts jobs on a Machine.
type Policy interface {
	Enqueue(*engine.Job)
	Dequeue(*engine.Job)
	// Occupy tells of resources that a job has without the policy having started it: at a warm start, or after a resize.
	Occupy(*engine.Job)
	// Release tells that a job gives up its placement.
	Release(*engine.Job)
	Schedule() error
	// Next returns the next second in which the policy wants to act, or sim.Never.
	Next() int64
	Stop()
}

// Ranking gives a waiting job's priority now. Higher goes first.
type Ranking func(*engine.Job) (float64, error)

// rankOf also records the priority in the job's outcome, where Slurm's range holds it.
func rankOf(job *engine.Job, ranking Ranking) (float64, error) {
	priority, err := ranking(job)
	if err == nil && 0 <= priority && priority <= math.MaxUint32 {
		job.SetPriority(int64(priority))
	}
	return priority, err
}

// Scheduler is the engine.Scheduler of a policy on a machine.
type Scheduler struct {
	Machine
	policy Policy
	engine *engine.Engine
	queued []bool // By slot.
	// onPool spares a pool the calls that do nothing there, in every second of a very fast run.
	onPool bool
}

// NewScheduler joins a policy to its machine.
func NewScheduler(e *engine.Engine, machine Machine, policy Policy) *Scheduler {
	return &Scheduler{Machine: machine, policy: policy, engine: e, onPool: e.Hardware.Flat}
}

// Admit implements engine.Scheduler.
func (s *Scheduler) Admit(job *engine.Job) (refusal string, err error) {
	r := job.Requested()
	if r.Deadline.IsSet() {
		s.engine.Remarks.Count(1, "job", "simulated without their deadline, which only the slurm policy keeps")
	}
	if r.HetID.IsSet() {
		s.engine.Remarks.Count(1, "job", "components of heterogeneous jobs, which only the slurm policy starts together")
	}
	if r.Switches.IsSet() || r.Prefer != "" {
		s.engine.Remarks.Count(1, "job", "placed without --switches and --prefer, which only the slurm policy heeds")
	}
	return s.Machine.Admit(job)
}

// Adopt implements engine.Scheduler.
func (s *Scheduler) Adopt(job *engine.Job, then *trace.Outcome) bool {
	fits := s.Machine.Adopt(job, then)
	if fits {
		s.policy.Occupy(job)
	}
	return fits
}

// Enqueue implements engine.Scheduler.
func (s *Scheduler) Enqueue(job *engine.Job) {
	job.Reason = s.Bar(job)
	*engine.At(&s.queued, job) = job.Reason == ""
	if job.Reason == "" {
		s.policy.Enqueue(job)
	}
}

func (s *Scheduler) dequeue(job *engine.Job) {
	if job.Phase() == engine.Eligible && s.queued[job.Slot] {
		s.queued[job.Slot] = false
		s.policy.Dequeue(job)
	}
}

// Release implements engine.Scheduler.
func (s *Scheduler) Release(job *engine.Job) {
	if !job.Placement.Extra {
		s.policy.Release(job)
	}
	s.Machine.Release(job)
}

// Forget implements engine.Scheduler.
func (s *Scheduler) Forget(job *engine.Job) {
	s.dequeue(job)
	s.Machine.Forget(job)
}

// Resize implements engine.Resizer.
func (s *Scheduler) Resize(job *engine.Job, shrink func()) {
	s.policy.Release(job)
	s.Machine.Resize(job, shrink)
	s.policy.Occupy(job)
}

// Update implements engine.Updater.
func (s *Scheduler) Update(job *engine.Job, update *trace.JobUpdate) (refusal string, err error) {
	s.dequeue(job)
	if job.Phase() != engine.Running || job.Placement.Extra {
		return s.Machine.Update(job, update)
	}
	s.policy.Release(job)
	defer s.policy.Occupy(job)
	return s.Machine.Update(job, update)
}

// PlaceExtra implements engine.ExtraHost.
func (s *Scheduler) PlaceExtra(job *engine.Job, node int) (engine.Placement, bool) {
	placement, allowed := s.Machine.PlaceExtra(job, node)
	if allowed {
		s.dequeue(job)
	}
	return placement, allowed
}

// Advance implements engine.Scheduler.
func (s *Scheduler) Advance() {
	if s.onPool {
		return
	}
	for _, job := range s.Machine.Advance() {
		s.dequeue(job)
		s.Enqueue(job)
	}
}

// Apply implements engine.Scheduler.
func (s *Scheduler) Apply(record trace.Record) error {
	if _, isChange := record.(*trace.ConfigChange); isChange {
		s.engine.Remarks.Count(1, "config change", "ignored, because only the slurm policy has settings that change")
		return nil
	}
	return s.Machine.Apply(record)
}

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule() error { return s.policy.Schedule() }

// Next implements engine.Scheduler.
func (s *Scheduler) Next() int64 {
	if s.onPool {
		return s.policy.Next()
	}
	return min(s.policy.Next(), s.Machine.Next())
}

// Stop gives the first waiting job the reason Resources, and the others Priority.
func (s *Scheduler) Stop() {
	s.Machine.Stop()
	s.policy.Stop()
	var first *engine.Job
	for job := range s.engine.Jobs {
		if job.Phase() != engine.Eligible || !s.queued[job.Slot] {
			continue
		}
		job.Reason = "Priority"
		if first == nil || job.Order < first.Order {
			first = job
		}
	}
	if first != nil {
		first.Reason = "Resources"
	}
}

// estimate returns how long a policy must expect a waiting job to run on a pool.
func estimate(job *engine.Job) int64 { return job.TimeLimit.Or(units.Year) }

// expectedEnd returns when a started job must be expected to end, which is never before the next second.
func expectedEnd(job *engine.Job, now int64) int64 {
	return max(job.StartedAt+job.Placement.TimeLimit.Or(units.Year), now+1)
}

func remarkOnNoLimit(e *engine.Engine) {
	e.Remarks.Count(1, "job", "no time limit, so the policy expects them to run for a year; tracedit --set 'time_limit:=duration' gives exact ones")
}
