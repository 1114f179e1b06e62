package audit

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// changes is what updates have done to a job.
type changes struct {
	heldSince  int64
	releasedAt opt.Int
	// limitSetAt is when its time limit was last set. An administrator's limit is bound by no other.
	limitSetAt opt.Int
}

func (a *auditor) takeUpdate(update trace.JobUpdate) {
	j := a.jobs[update.Job]
	if j == nil {
		return
	}
	running := slices.ContainsFunc(j.Runs(forever), func(r trace.Attempt) bool {
		return r.Start < update.Time && update.Time < r.End
	})
	if running || a.qos[strings.ToLower(update.QOS)] == nil {
		update.QOS = ""
	}
	if running {
		update.Partition = ""
	}
	if update.TimeLimit.IsSet() {
		j.limitSetAt = opt.Of(update.Time)
	}
	wasHeld := j.Held
	update.ApplyTo(&j.Job)
	if j.Held && !wasHeld {
		j.heldSince = update.Time
	} else if wasHeld && !j.Held {
		j.releasedAt = opt.Of(update.Time)
	}
	if update.Partition != "" || update.QOS != "" {
		// The move is no submission, so no cap on those applies to it.
		a.at(update.Time, returning, func() { a.uncountSubmission(j, update.Time) })
	}
}

func (a *auditor) uncountSubmission(j *job, at int64) {
	a.count(j, at, j.submitted, nil, -1)
	j.submitted = nil
}

// checkHold waits for a release that real Slurm recorded a little late. Importers keep a hold but lose its release.
func (a *auditor) checkHold(r *run) {
	j, skew := r.job, min(r.job.slack, eventSkew)
	if !j.Held || j.heldSince > r.Start-skew || !j.Simulated && j.heldSince == 0 {
		return
	}
	a.at(r.Start+skew, failing, func() {
		if j.releasedAt.Or(-1) < r.Start {
			a.report(Start, j, r.Start, "starts although it is held")
		}
	})
}

func (a *auditor) takeConfigChange(change *trace.ConfigChange) (err error) {
	if a.flat || a.textbook {
		return nil
	}
	if a.records, err = slurmconf.Change(a.records, change, a.header); err != nil {
		return err
	}
	return a.readConfiguration()
}
