package slurmctld

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxRestarts is how often a job is requeued before it is no longer preempted. Without such
// a bound, a job that preempts and still cannot start would keep a run from ever ending.
const maxRestarts = 1000

// Preemption is the preemption plugin: who may preempt whom, and what becomes of them.
type Preemption struct {
	c          *Controller
	views      []*view
	exemptions sim.Agenda[jobRun]
	suspended  []*Job
	tried      []nodeselect.Preemptee // Working space.
}

// preemptor is all of a waiting job that decides whom it may preempt.
type preemptor struct {
	qos      *site.QOS
	tier     int64
	priority float64
}

func preemptorOf(e *Entry) preemptor { return preemptor{e.QOS, e.Partition.Tier, e.Priority()} }

// preemptEffect is what a preemptor could do to a started job.
type preemptEffect uint8

const (
	stays  preemptEffect = iota
	sleeps               // It is suspended, and gives up its CPUs alone.
	leaves
)

// ModeOf returns what preemption does to a started job (slurm_job_preempt_mode).
func (p *Preemption) ModeOf(j *Job) site.PreemptMode {
	switch {
	case p.c.PreemptsByQOS:
		return j.QOS.Mode
	case p.c.PreemptsByTier:
		return j.Run.Option.Partition.Mode
	}
	return site.PreemptOff
}

func (p *Preemption) mayPreemptAny(by preemptor) bool {
	if p.c.PreemptsByQOS {
		return len(by.qos.Preempt) > 0 || by.qos.Within
	}
	return p.c.PreemptsByTier &&
		slices.ContainsFunc(p.c.Partitions, func(part *site.Partition) bool { return part.Tier < by.tier && part.Mode != site.PreemptOff })
}

// effectOn says what a preemptor could do to a started job (slurm_find_preemptable_jobs).
func (p *Preemption) effectOn(victim *Job, by preemptor) preemptEffect {
	var outranked bool
	switch {
	case p.c.PreemptsByTier:
		outranked = victim.tier() < by.tier
	case victim.QOS == by.qos:
		outranked = by.qos.Within && float64(victim.Run.Priority) < by.priority
	default:
		outranked = by.qos.Preempt.Has(victim.QOS.Name)
	}
	if !outranked || victim.Restarts() >= maxRestarts {
		return stays
	}
	switch mode := p.ModeOf(victim); {
	case p.c.Since("26.05") && p.c.Now() < p.exemptUntil(victim):
		return stays // Earlier versions exempt no job from suspension.
	case mode == site.PreemptSuspend && !victim.hetID.IsSet():
		return sleeps
	case mode < site.PreemptRequeue, p.c.Now() < p.exemptUntil(victim):
		return stays
	}
	return leaves
}

func (p *Preemption) exemptUntil(j *Job) int64 {
	return j.StartedAt + cmp.Or(j.QOS.PreemptExemptTime, p.c.PreemptExemptTime).Or(0)
}

// tier returns that of a started job's partition.
func (j *Job) tier() int64 { return j.Run.Option.Partition.Tier }

// preempt acts on victims, and reports whether the job can start at once (_preempt_jobs).
func (p *Preemption) preempt(j *Job, victims victims) bool {
	c := p.c
	if !victims.linger {
		for _, victim := range victims.jobs {
			p.displace(victim, j)
		}
		return true
	}
	if c.Now() < j.preemptsAgain {
		return false
	}
	j.preemptsAgain = c.Now() + c.KillWait.Or(0) + c.MessageTimeout.Or(0)
	c.noteOverCounts()
	for _, victim := range victims.jobs {
		mode := p.ModeOf(victim)
		if mode == site.PreemptSuspend || victim.Run.term.EvictAt.IsSet() {
			continue
		}
		grace := victim.Run.Option.Partition.GraceTime
		if c.PreemptsByQOS {
			grace = victim.QOS.GraceTime
		}
		if mode == site.PreemptRequeue && victim.Restarts() == maxRestarts-1 {
			c.remarks.Count(1, "job", fmt.Sprintf("requeued %d times, and from then on no longer preempted, so that the run ends", maxRestarts))
		}
		p.announce(victim, j)
		c.evict(victim, c.Now()+grace.Or(0), trace.Preempted, mode == site.PreemptRequeue)
	}
	return false
}

func (p *Preemption) announce(victim, by *Job) {
	p.c.windfalls++
	for _, o := range p.c.observers {
		o.Preempted(victim, by)
	}
}

// evict has a started job end by a deadline, and remembers the earliest such order for a checkpoint.
func (c *Controller) evict(j *Job, deadline int64, state trace.State, requeue bool) {
	if term := &j.Run.term; deadline < term.EvictAt.Or(deadline+1) {
		term.EvictAt = opt.Of(deadline)
		term.EvictAs = string(state)
		term.Requeue = requeue
	}
	c.Engine.Evict(j.Job, deadline, state, requeue)
}

// displace takes a victim off its CPUs at once, with no time of grace (_preempt_job_dequeue).
func (p *Preemption) displace(victim, by *Job) {
	switch mode := p.ModeOf(victim); {
	case mode != site.PreemptSuspend:
		p.c.noteOverCounts()
		p.announce(victim, by)
		p.c.evict(victim, p.c.Now(), trace.Preempted, mode == site.PreemptRequeue)
	case victim.Phase() == engine.Running:
		p.announce(victim, by)
		p.pause(victim)
		p.c.gang.isStale = true
	}
}

func (p *Preemption) pause(j *Job) {
	p.c.Priorities.settle(j)
	p.noteSuspended(j)
	p.c.Engine.Suspend(j.Job)
}

// outranks reports whether a started job may suspend another.
func (p *Preemption) outranks(j, victim *Job) bool {
	return p.c.Preempts() && p.effectOn(victim, preemptor{j.QOS, j.tier(), float64(j.Run.Priority)}) == sleeps
}

func (p *Preemption) noteSuspended(j *Job) {
	j.Run.suspended = true
	if j.Placement.InRow() {
		p.c.gang.paused++
	} else {
		p.suspended = append(p.suspended, j)
	}
}

// resumeSuspended lets each suspended job go on whose CPUs are free again, the highest first.
func (p *Preemption) resumeSuspended() {
	c := p.c
	if len(p.suspended) == 0 || c.timers.lastEnd != c.Now() && !c.IsWarmStart() {
		return
	}
	slices.SortFunc(p.suspended, func(a, b *Job) int { return cmp.Or(cmp.Compare(b.tier(), a.tier()), bySubmission(a, b)) })
	p.suspended = slices.DeleteFunc(p.suspended, func(j *Job) bool { return !p.isShadowed(j) && p.resume(j) })
}

// isShadowed reports whether some of a suspended job's CPUs are known to be another's, which runs or outranks it (_cast_shadow).
func (p *Preemption) isShadowed(j *Job) bool {
	return j.Placement.Sharing != nil && p.c.Machine.Clashes(&j.Run.Holder, func(h *nodeselect.Holder) bool {
		other := p.c.JobOf(h.Job)
		return !other.Run.suspended || p.outranks(other, j)
	})
}

// resume reports whether the job's CPUs were free.
func (p *Preemption) resume(j *Job) bool {
	c, r := p.c, j.Run
	if !c.Engine.Resume(j.Job) {
		return false
	}
	r.suspended = false
	r.chargedTo, r.recordedTo = c.Now(), c.Now()
	c.moveEnd(j, limitEnd(j))
	return true
}
