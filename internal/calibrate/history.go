package calibrate

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxRecords bounds a history, which is held in memory at about a kilobyte a job.
const maxRecords = 1_000_000

// history is a trace in memory, with its real outcomes in place.
type history struct {
	header   trace.Header
	given    *cluster.Machine
	records  []trace.Record
	jobs     []*trace.Job
	evidence *evidence.History

	qosNames, partitionNames []string
	accounts                 []account
	heldOutJobs              int64
}

func load(t *trace.Trace, options Options) (*history, error) {
	h := &history{header: t.Header, given: t.Machine.Clone(), evidence: evidence.New(&t.Header)}
	var compared []*trace.Job
	err := trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if len(h.records) == maxRecords {
			return fmt.Errorf("--calibrate takes at most %d records; cut some weeks out with tracedit --start and --end", maxRecords)
		}
		record = trace.Clone(record)
		h.records = append(h.records, record)
		if job, isJob := record.(*trace.Job); isJob {
			job.HeldOut = false
			h.jobs = append(h.jobs, job)
			h.evidence.Add(job)
			if h.isCompared(job) {
				compared = append(compared, job)
			}
		}
		return nil
	}), t)
	if err != nil {
		return nil, err
	}
	if len(compared) == 0 {
		return nil, errNoRecord
	}
	h.heldOutJobs = holdOut(compared, options.HoldOut, options.Seed)
	h.accounts = h.accountsByWork()
	h.qosNames = h.names(func(job *trace.Job) string { return strings.ToLower(job.QOS) })
	h.partitionNames = h.names(func(job *trace.Job) string { return job.Partition })
	return h, nil
}

// isCompared reports whether a job has a real start that the replay must predict, and is not given by a warm start.
func (h *history) isCompared(job *trace.Job) bool {
	record := job.Recorded()
	return record != nil && record.Start.IsSet() && record.Start.Or(0) > h.header.AsOf.Or(-1)
}

// holdOut marks a share of the jobs, in stretches spread over the history. Jobs that wait together share
// their fate, so single jobs drawn at random would be no test; and one stretch alone may be untypical.
func holdOut(jobs []*trace.Job, share float64, seed int64) (marked int64) {
	const rounds = 6
	phase := rand.New(rand.NewPCG(uint64(seed), 0)).Float64()
	for i, job := range jobs {
		turn := phase + rounds*float64(i)/float64(len(jobs))
		job.HeldOut = turn-float64(int(turn)) < share
		if job.HeldOut {
			marked++
		}
	}
	if marked == int64(len(jobs)) { // Something must be left to fit.
		jobs[0].HeldOut = false
		marked--
	}
	return marked
}

func (h *history) isFitted(r *evidence.Run) bool { return !h.jobs[r.Place].HeldOut }
