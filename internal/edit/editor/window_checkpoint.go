package editor

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Rerun simulates a trace again as its header says, up to and including a second, and writes the stopped run.
// It writes nothing where it cannot, or where the policy has no state to find.
type Rerun func(t *trace.Trace, until int64, out trace.Sink) error

// recoverCheckpoint finds the scheduler's state at the window's start, by playing a simulation again up to there.
// It returns nil unless that gives the starts which the trace records.
func (w *window) recoverCheckpoint(s *subject) (*cluster.Checkpoint, error) {
	if w.rerun == nil || s.Header.Simulation == nil || s.Header.Stale || w.start <= s.Header.AsOf.Or(0) {
		return nil, nil
	}
	var copied trace.Spool
	defer copied.Close()
	var recorded startSum
	err := s.WriteHead(&copied)
	readErr := s.lookAhead(func(record trace.Record) bool {
		recorded.add(record, w.start)
		err = cmp.Or(err, copied.Write(record))
		return true
	})
	if err = cmp.Or(readErr, err, copied.Write(&trace.End{})); err != nil {
		return nil, err
	}
	stopped := stoppedRun{at: w.start}
	err = trace.Each(&copied, func(t *trace.Trace) error { return w.rerun(t, w.start, &stopped) })
	if err != nil || stopped.checkpoint == nil {
		return nil, err
	}
	if stopped.starts != recorded {
		s.remarks.Sayf("simulating the trace again gives other starts, so the window has no checkpoint, and its replay may differ from the whole")
		return nil, nil
	}
	return stopped.checkpoint, nil
}

// startSum is a checksum of which job started when.
type startSum struct{ count, mixed int64 }

func (sum *startSum) add(record trace.Record, until int64) {
	job, isJob := record.(*trace.Job)
	if !isJob {
		return
	}
	note := func(start int64) {
		if start <= until {
			sum.count++
			sum.mixed += (2*job.ID + 1) * start
		}
	}
	for _, attempt := range job.Attempts {
		note(attempt.Start)
	}
	note(job.Start.Or(until + 1))
}

// stoppedRun keeps what is wanted of a stopped run.
type stoppedRun struct {
	at         int64
	checkpoint *cluster.Checkpoint
	starts     startSum
}

func (r *stoppedRun) Write(record trace.Record) error {
	r.starts.add(record, r.at)
	if checkpoint, isCheckpoint := record.(*cluster.Checkpoint); isCheckpoint {
		r.checkpoint = trace.Clone(checkpoint).(*cluster.Checkpoint)
	}
	return nil
}
