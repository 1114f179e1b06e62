package editor

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// charge adds all of a job's runs to the ledger.
func charge(ledger *cluster.UsageLedger, job *trace.Job) {
	for i := range job.Attempts {
		chargeAttempt(ledger, job, &job.Attempts[i])
	}
	if start, ran := job.Start.Get(); ran {
		last := trace.Attempt{
			Start:     start,
			End:       job.End.Or(ledger.Until),
			Suspended: job.Suspended,
			Alloc:     job.Alloc,
			Resized:   job.Resized,
		}
		chargeAttempt(ledger, job, &last)
	}
}

func chargeAttempt(ledger *cluster.UsageLedger, job *trace.Job, attempt *trace.Attempt) {
	partition, _, _ := strings.Cut(cmp.Or(attempt.Alloc.Partition, job.Partition), ",")
	qos, _, _ := strings.Cut(cmp.Or(attempt.Alloc.QOS, job.QOS), ",")
	owner := cluster.Owner{Account: job.Account, User: job.User, Partition: partition, QOS: qos}
	for part := range attempt.Sizes() {
		ledger.Charge(owner, job.HeldTRES(&part.Alloc), part.Start, part.End, part.Suspended.Or(0))
	}
}
