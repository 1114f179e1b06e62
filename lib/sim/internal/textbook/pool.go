package textbook

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Pool is a Machine of CPUs alone.
type Pool struct{ engine *engine.Engine }

// NewPool returns the engine's CPUs as one pool.
func NewPool(e *engine.Engine) *Pool { return &Pool{e} }

// Admit refuses a job that is larger than the pool.
func (p *Pool) Admit(job *engine.Job) (refusal string, err error) {
	if job.CPUs > p.engine.Hardware.CPUs {
		return engine.BadConstraints, nil
	}
	if !job.TimeLimit.IsSet() {
		remarkOnNoLimit(p.engine)
	}
	return "", nil
}

// Adopt keeps a job running if the pool has room for it.
func (p *Pool) Adopt(job *engine.Job, then *trace.Outcome) bool {
	cpus := job.CPUs
	if then.Resized != nil {
		cpus = then.Alloc.CPUs.Or(cpus)
	}
	fits := cpus <= p.engine.Free.Total
	if fits {
		p.engine.Pin(job, engine.Placement{CPUs: cpus, TimeLimit: job.TimeLimit})
	}
	return fits
}

// Apply counts the reservations, which a pool cannot honour.
func (p *Pool) Apply(record trace.Record) error {
	if _, isReservation := record.(*trace.Reservation); isReservation {
		p.engine.Remarks.Count(1, "reservation", "ignored, because the machine is taken as a flat pool of CPUs")
	}
	return nil
}

// Update gives a running job its new time limit.
func (p *Pool) Update(job *engine.Job, update *trace.JobUpdate) (refusal string, err error) {
	if job.Phase() == engine.Running && update.TimeLimit.IsSet() {
		p.engine.SetTimeLimit(job, job.TimeLimit)
	}
	return "", nil
}

// Refused implements Machine.
func (*Pool) Refused(*engine.Job) bool { return false }

// Estimate implements Machine.
func (*Pool) Estimate(job *engine.Job) int64 { return estimate(job) }

// Fits implements Machine.
func (p *Pool) Fits(job *engine.Job) bool { return job.CPUs <= p.engine.Free.Total }

// Start implements Machine.
func (p *Pool) Start(job *engine.Job, backfilled bool) error {
	return p.engine.Start(job, engine.Placement{CPUs: job.CPUs, TimeLimit: job.TimeLimit, Backfilled: backfilled})
}

// PlaceExtra allows every extra job.
func (*Pool) PlaceExtra(job *engine.Job, _ int) (engine.Placement, bool) {
	return engine.Placement{TimeLimit: job.TimeLimit}, true
}

// Resize leaves the counting to the engine, as do Release and Forget.
func (*Pool) Resize(_ *engine.Job, shrink func()) { shrink() }

// Release implements Machine.
func (*Pool) Release(*engine.Job) {}

// Forget implements Machine.
func (*Pool) Forget(*engine.Job) {}

// Bar bars nothing.
func (*Pool) Bar(*engine.Job) string { return "" }

// Advance does nothing: a pool has no timers.
func (*Pool) Advance() []*engine.Job { return nil }

// Stop implements Machine.
func (*Pool) Stop() {}

// Next implements Machine.
func (*Pool) Next() int64 { return sim.Never }
