package lifecycle

import (
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Snapshot returns how a job stands, once its ticket is up to date.
func (j *Job) Snapshot() simstate.Snapshot {
	t := j.ticket
	s := simstate.Snapshot{
		Job:         t.ID,
		Eligible:    t.Eligible,
		Priority:    t.Priority,
		Suspended:   t.Suspended,
		IsSuspended: t.State == trace.Suspended,
	}
	if j.phase >= Eligible {
		s.Place = j.Place
	}
	if j.dependency == nil {
		s.DependencyMet = t.Dependency != ""
		return s
	}
	for i, verdict := range j.dependency.verdicts {
		if verdict == met {
			s.ConditionsMet = append(s.ConditionsMet, int64(i))
		}
	}
	return s
}

// restore waives the conditions of a waiting job's dependency that had been met.
func (j *Job) restore(s *simstate.Snapshot) {
	if j.dependency == nil || s.DependencyMet {
		j.dependency = nil
		return
	}
	for _, i := range s.ConditionsMet {
		if conditions := j.dependency.Conditions; i >= 0 && i < int64(len(conditions)) {
			conditions[i].Kind = waived
		}
	}
}
