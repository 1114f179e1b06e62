package calibrate

import (
	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Baseline replays a sorted history as it is, and returns the verdict on that replay.
// It returns nil where no job has a real start to compare. The trace can still be read afterwards.
func Baseline(t *trace.Trace, options sim.Options) (*trace.Verdict, error) {
	if !t.MayHaveRecord() {
		return nil, nil
	}
	var copied trace.Spool
	defer copied.Close()
	if err := t.WriteHead(&copied); err != nil {
		return nil, err
	}
	comparable := false
	err := t.Preview(func(record trace.Record) error {
		if job, isJob := record.(*trace.Job); isJob && job.Recorded() != nil {
			comparable = comparable || job.Recorded().Start.Or(0) > t.Header.AsOf.Or(0)
		}
		return copied.Write(record)
	})
	if err != nil || !comparable {
		return nil, err
	}
	if err := copied.Write(&trace.End{}); err != nil {
		return nil, err
	}
	var tally *trust.Tally
	err = trace.Each(&copied, func(history *trace.Trace) error {
		return sim.Run(history, trace.SinkFunc(func(record trace.Record) error {
			switch r := record.(type) {
			case *trace.Header:
				tally = trust.NewTally(r)
			case *trace.Job:
				tally.Add(r)
			}
			return nil
		}), options)
	})
	if err != nil {
		return nil, err
	}
	return verdictOf(tally), nil
}

// EarlierBaseline returns the verdict for a trace that has been changed already. Where the changes came
// after a plain replay, its outcomes are still there to be judged. The trace can still be read afterwards.
func EarlierBaseline(t *trace.Trace) (*trace.Verdict, error) {
	if !t.MayHaveRecord() {
		return nil, nil
	}
	if t.Header.Simulation == nil || !t.Header.Stale {
		return &trace.Verdict{Trust: trace.Unchecked}, nil
	}
	tally := trust.NewTally(&t.Header)
	err := t.Preview(trace.JobSink(func(job *trace.Job) error {
		tally.Add(job)
		return nil
	}))
	return verdictOf(tally), err
}

func verdictOf(tally *trust.Tally) *trace.Verdict {
	if judgement := trust.Judge(tally); judgement != nil {
		return &judgement.Verdict
	}
	return nil
}
