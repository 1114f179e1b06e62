package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/acctdb"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// accountingTimeout is how long, in real time, slurmdbd may take to catch up.
const accountingTimeout = 5 * time.Minute

// readAccounting returns the database's jobs, once it knows the end of each that has left the queue.
func (p *player) readAccounting(queued map[string]string) (map[slurmJob]*trace.Job, error) {
	for began := time.Now(); ; {
		// slurmctld sends its records in order, so an empty agent has delivered all that it was given.
		statistics, err := p.lab.Admin(p.ctx, "sdiag")
		if err != nil {
			return nil, err
		}
		if strings.Contains(statistics, "DBD Agent queue size: 0") {
			accounted, err := p.readDatabase()
			lacking := slices.ContainsFunc(p.jobs, func(j *job) bool {
				_, waits := queued[j.slurm.String()]
				return !waits && j.State != trace.Rejected && (accounted[j.slurm] == nil || !accounted[j.slurm].End.IsSet())
			})
			if err != nil || !lacking || time.Since(began) > 3*time.Second {
				return accounted, err
			}
		}
		if time.Since(began) > accountingTimeout {
			return nil, fmt.Errorf("slurmdbd has not caught up after %v", accountingTimeout)
		}
		if err := p.sleepUntil(p.now() + 1 + p.simulated(200*time.Millisecond)); err != nil {
			return nil, err
		}
	}
}

// readDatabase returns the jobs in the lab's accounting, by the names under which they were submitted.
func (p *player) readDatabase() (map[slurmJob]*trace.Job, error) {
	address, err := acctdb.ParseDSN(p.lab.DSN())
	if err != nil {
		return nil, err
	}
	jobs := map[slurmJob]*trace.Job{}
	keep := trace.JobSink(func(job *trace.Job) error {
		jobs[slurmJob{job.ArrayID.Or(job.HetID.Or(job.ID)), job.ArrayTask, job.HetOffset}] = new(*job)
		return nil
	})
	return jobs, acctdb.Read(p.ctx, address, acctdb.Options{Start: opt.Of(0), Machine: p.lab.Machine()}, keep)
}
