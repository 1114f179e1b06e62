package backfill

import "github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"

// hetPlan is where and when one component of a heterogeneous job could start.
type hetPlan struct {
	slurmctld.Component
	start int64
}

// hetPlans are those of one pass.
type hetPlans []hetPlan

// latest returns the time before which the components planned so far keep an entry from starting (_het_job_start_find).
func (plans hetPlans) latest(e *slurmctld.Entry) (latest int64) {
	for _, plan := range plans {
		if plan.Pending != e.Pending && plan.HetID == e.HetID {
			latest = max(latest, plan.start)
		}
	}
	return latest
}

// startHets starts each heterogeneous job of which every component was planned for now (_het_job_start_test).
func (s *Scheduler) startHets() {
	var ready []slurmctld.Component
	for _, plan := range s.hets {
		if plan.start <= s.now {
			ready = append(ready, plan.Component)
		}
	}
	for _, plan := range s.hets {
		if plan.Jobs != nil {
			s.c.StartHet(plan.HetID.Or(0), ready)
		}
	}
}
