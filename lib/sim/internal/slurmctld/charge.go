package slurmctld

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// meter is how far a run has been charged.
type meter struct {
	billing    float64
	steadyRate float64 // If not 0, its association is charged this each second, and chargedTo is not kept up.
	chargedTo  int64
	recordedTo int64
	promised   int64 // Seconds left, as the limits last heard.
}

// jobRun names a run that may have ended since.
type jobRun struct {
	job *Job
	run *Run
}

// startMeter has a job's run charged at each period, from a moment on.
func (p *Priorities) startMeter(j *Job, from int64) {
	r := j.Run
	r.chargedTo = from
	r.recordedTo = p.c.Now()
	r.promised = max(r.End-from, 0)
	r.Option.Rules.Promise(r.Amounts, r.promised)
	if p.nextPeriod != sim.Never {
		p.metered = append(p.metered, jobRun{j, r})
	}
}

// stopMeter settles a run that ends.
func (p *Priorities) stopMeter(j *Job) {
	if !j.Run.suspended {
		p.settle(j)
	}
	j.Run.Option.Rules.Promise(j.Run.Amounts, -j.Run.promised)
}

// settle charges the rest of a job's running, as it ends or is suspended.
func (p *Priorities) settle(j *Job) {
	if r := j.Run; r.steadyRate > 0 {
		j.Assoc.AddRate(-r.steadyRate)
		r.steadyRate = 0
		r.chargedTo = p.lastPeriod
		p.metered = append(p.metered, jobRun{j, r})
	}
	p.record(j)
	j.Assoc.ChargeLater(p.charge(j, p.c.Now()))
}

// chargeRunning charges the period that ends at a moment. From then on a job under no limit on minutes
// costs the same every period, and joins its association's rate if that stays an exact sum.
func (p *Priorities) chargeRunning(at int64) {
	p.c.Shares.ChargeRates(float64(at-p.lastPeriod) * p.decayOver(at-p.lastPeriod))
	p.metered = slices.DeleteFunc(p.metered, func(m jobRun) bool {
		j, r := m.job, m.run
		if j.Run != r || j.Phase() != engine.Running || r.steadyRate > 0 {
			return j.Run != r || r.steadyRate > 0
		}
		j.Assoc.Charge(p.charge(j, at))
		if rate := r.billing * j.QOS.UsageFactor.Or(1); rate == math.Trunc(rate) && r.chargedTo == at && !r.Option.Rules.CountsMinutes {
			r.steadyRate = rate
			j.Assoc.AddRate(rate)
		}
		return r.steadyRate > 0
	})
}

// charge counts a running job's use up to a moment against its limits, and returns its fair-share usage (_apply_new_usage).
func (p *Priorities) charge(j *Job, to int64) float64 {
	r := j.Run
	seconds := to - r.chargedTo
	if seconds <= 0 {
		return 0
	}
	r.chargedTo = to
	wall := float64(seconds) * p.decayOver(seconds)
	decayed := wall * j.QOS.UsageFactor.Or(1)
	if rules := r.Option.Rules; rules.CountsMinutes && p.c.Multifactor {
		spent := min(seconds, r.promised)
		r.promised -= spent
		rules.Promise(r.Amounts, -spent)
		rules.Spend(r.Amounts, decayed, wall)
	}
	return decayed * r.billing
}
