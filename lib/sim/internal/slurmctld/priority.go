package slurmctld

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Priorities is the priority plugin. Once a period it decays usage, charges running jobs and ranks the queue (_decay_thread).
type Priorities struct {
	c                      *Controller
	lastPeriod, nextPeriod int64
	decay                  float64 // The share of usage that is left after a second.
	periodDecay            float64 // The share that is left after a period.
	anyKept                bool    // An entry has a priority that lasts only to the next period.
	onlyRise               bool
	metered                []jobRun // The runs that are charged one by one.
	// history is the run's own use, by day, kept only if the run may stop early.
	history map[usageKey]*cluster.Usage
}

func (p *Priorities) decayOver(seconds int64) float64 {
	if seconds == p.c.CalcPeriod {
		return p.periodDecay
	}
	return math.Pow(p.decay, float64(seconds))
}

// CatchUp runs the periods that have ended by a moment.
func (p *Priorities) CatchUp(moment int64) {
	c := p.c
	if p.nextPeriod > moment {
		return
	}
	for p.nextPeriod <= moment {
		if len(c.running) == 0 { // Nothing is charged, so the periods fold into one.
			p.nextPeriod += (moment - p.nextPeriod) / c.CalcPeriod * c.CalcPeriod
		}
		p.endPeriod(p.nextPeriod)
		p.lastPeriod = p.nextPeriod
		p.nextPeriod += c.CalcPeriod
	}
	if !c.Queue.IsEmpty() {
		p.rankQueue()
	}
}

func (p *Priorities) endPeriod(at int64) {
	c := p.c
	factor := p.decayOver(at - p.lastPeriod)
	if p.lastReset(at) > p.lastPeriod {
		factor = 0
	}
	c.Shares.BeginPeriod(factor)
	c.Ledger.Decay(factor)
	p.chargeRunning(at)
	if c.Oblivious {
		for given := range c.Engine.Jobs {
			if j := c.JobOf(given); j.Run == nil {
				c.Shares.See(j.Assoc)
			}
		}
	}
	if !c.Ledger.Budgeted() {
		return
	}
	for _, j := range c.running {
		if j.Run.Option.Rules.Exhausted(j.Run.Amounts) {
			c.evict(j, max(at, c.Now()+1), trace.Timeout, false)
		}
	}
}

// RefreshShares works out the fair-share factors, where they matter.
func (p *Priorities) RefreshShares() {
	if p.c.Multifactor && p.c.Formula.UsesFairshare() {
		p.c.Shares.Refresh()
	}
}

// rankQueue sorts the queue by the new period's priorities. An entry behind a line's head gets its own when a pass comes to it.
func (p *Priorities) rankQueue() {
	q := &p.c.Queue
	p.RefreshShares()
	var ageless []*Entry
	for _, l := range q.Lines() {
		if l.head.accruesFrom == sim.Never && l.head.order.variant == 0 {
			ageless = append(ageless, l.head)
		}
	}
	slices.SortFunc(ageless, func(a, b *Entry) int { return bySubmission(a.Jobs[0], b.Jobs[0]) })
	for _, e := range ageless {
		p.accrue(e.Pending, p.lastPeriod)
	}
	if p.onlyRise { // Then a priority depends on every earlier period's.
		for e := range q.entries {
			e.key()
		}
	}
	if p.c.Formula.Moves() || p.c.options.Ranking != nil || p.anyKept {
		q.resort()
	}
	p.anyKept = false
	p.c.timers.lastChange = max(p.c.timers.lastChange, p.lastPeriod)
}

// keep has a job hold a priority until the next period.
func (p *Priorities) keep(j *Job, priority int64) {
	j.keptPriority, j.keptIn = opt.Of(priority), p.lastPeriod
}

// lift takes a job out of the queue, to be ranked afresh when it is put back. Under INCR_ONLY its priority must not fall by that.
func (c *Controller) lift(j *Job) {
	switch {
	case j.Pending == nil:
	case c.Priorities.onlyRise && !j.arrayID.IsSet():
		c.Priorities.keep(j, j.Pending.highestPriority())
	default:
		j.keptPriority = opt.Int{}
	}
	c.Queue.remove(j)
}

// kept returns the priority that a job outside the queue still holds. A period ranks it too (decay_apply_weighted_factors).
func (p *Priorities) kept(j *Job) opt.Int {
	if j.keptIn != p.lastPeriod && !p.onlyRise {
		return opt.Int{}
	}
	return j.keptPriority
}

// setFirst gives a new entry its priority, and reports whether that will move with age and fair-share alone.
func (p *Priorities) setFirst(e *Entry) (agesPlainly bool) {
	c := p.c
	p.RefreshShares()
	e.period = p.lastPeriod
	e.order.priority = p.of(e)
	if kept, isKept := e.Jobs[0].keptPriority.Get(); isKept && c.Multifactor && c.options.Ranking == nil {
		e.order.priority = float64(kept)
		p.anyKept = true
		return false
	}
	if c.isResuming() && c.termOf(e.Jobs[0]).Priorities != nil {
		p.anyKept = true
		return false // It is about to be given the priority that it had.
	}
	return c.options.Ranking == nil && !e.Jobs[0].Options[0].Rules.LimitsAccrue
}

// update gives an entry the priority of the last period.
func (p *Priorities) update(e *Entry) {
	e.period = p.lastPeriod
	if e.prev == nil {
		e.Jobs[0].keptPriority = opt.Int{}
	}
	if next := p.of(e); next > e.order.priority || !p.onlyRise {
		e.order.priority = next
	}
}

func (p *Priorities) of(e *Entry) float64 {
	c := p.c
	switch {
	case e.FixedPriority.IsSet():
		return float64(e.FixedPriority.Or(0))
	case c.options.Ranking != nil:
		rank, err := c.options.Ranking(e.Jobs[0].Job, max(p.lastPeriod, e.eligibleAt))
		c.fail(err)
		return rank
	case !c.Multifactor:
		return float64(e.Jobs[0].basicPriority)
	}
	return c.Formula.Priority(e.Assoc, p.lastPeriod-e.accruesFrom, e.base)
}

// accrue lets a record gain age from a moment, unless a limit on accruing jobs forbids it (acct_policy_handle_accrue_time).
func (p *Priorities) accrue(pending *Pending, from int64) {
	rules := pending.Jobs[0].Options[0].Rules
	if p.c.PriorityFlags.Has("ACCRUE_ALWAYS") {
		from = pending.submitted
	} else if rules.LimitsAccrue && !rules.MayAccrue() {
		return
	}
	pending.setAccrual(from)
}

// setAccrual says from when a record gains age, or with Never that it does not, and keeps the limits' count.
func (p *Pending) setAccrual(from int64) {
	rules := p.Jobs[0].Options[0].Rules
	if p.accruesFrom != sim.Never {
		rules.Accrue(-1)
	}
	p.accruesFrom = from
	if from != sim.Never {
		rules.Accrue(1)
	}
}

// load starts the periods, and takes up the use that came before the trace.
func (p *Priorities) load(earlier []cluster.Usage) {
	c := p.c
	p.nextPeriod = sim.Never
	p.configure()
	if c.Loop.MayStop() {
		p.history = map[usageKey]*cluster.Usage{}
	}
	if c.continues() {
		c.restoreUsage()
	} else {
		for i := range earlier {
			p.loadEarlier(&earlier[i])
		}
		for _, assoc := range c.Shares.Assocs {
			c.Shares.See(assoc)
		}
	}
}

// configure reads the settings, at the beginning or after a change.
func (p *Priorities) configure() {
	c := p.c
	p.onlyRise = c.PriorityFlags.Has("INCR_ONLY")
	p.decay = 1
	if halfLife := c.PriorityDecayHalfLife.Or(0); halfLife > 0 {
		p.decay = 1 - 0.693/float64(halfLife) // Slurm's own approximation.
	}
	p.periodDecay = math.Pow(p.decay, float64(c.CalcPeriod))
	p.metered = nil
	if p.nextPeriod == sim.Never && !c.isResuming() { // The checkpoint knows when old changes came.
		p.lastPeriod = c.Now()
	}
	p.nextPeriod = engine.NextTick(c.Now()+1, c.timers.boot, c.CalcPeriod)
	if !c.Multifactor && c.options.Ranking == nil {
		p.nextPeriod = sim.Never
	}
}
