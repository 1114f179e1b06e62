package editor

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// charge adds all of a job's runs to the ledger.
func charge(ledger *cluster.UsageLedger, job *trace.Job) {
	for _, attempt := range job.Runs(ledger.Until) {
		chargeAttempt(ledger, job, &attempt)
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
