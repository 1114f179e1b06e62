package listing

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// sample is the queue at one moment, with one row a job.
type sample struct {
	rows   []trace.Queued
	places map[int64]int
}

// add gives a job that waits in several partitions one row, as squeue does.
func (s *sample) add(queued *trace.Queued) {
	if place, again := s.places[queued.Job]; again {
		s.rows[place].Partition += "," + queued.Partition
		return
	}
	if s.places == nil {
		s.places = map[int64]int{}
	}
	s.places[queued.Job] = len(s.rows)
	s.rows = append(s.rows, *queued)
}

func (s *sample) flush(emit func(trace.Record) error) error {
	for i := range s.rows {
		if err := emit(&s.rows[i]); err != nil {
			return err
		}
	}
	s.rows = s.rows[:0]
	clear(s.places)
	return nil
}

// queueRows yields the samples of the queue. A snapshot without any is one itself.
func queueRows(l *Listing, t *trace.Trace, emit func(trace.Record) error) error {
	var current, snapshot sample
	err := l.recordsOf(t, func(record trace.Record) (err error) {
		switch r := record.(type) {
		case *trace.Job:
			if asOf, warm := t.Header.AsOf.Get(); warm && r.Submit <= asOf && isActive(r.State) {
				snapshot.add(queuedOf(r, asOf))
			}
		case *trace.Queued:
			if len(current.rows) > 0 && current.rows[0].Time != r.Time {
				err = current.flush(emit)
			}
			current.add(r)
		}
		return err
	}, "queued", "job")
	switch {
	case err != nil:
		return err
	case len(current.rows) == 0:
		return snapshot.flush(emit)
	}
	return current.flush(emit)
}

func isActive(state trace.State) bool {
	return state.IsActive()
}

func queuedOf(job *trace.Job, now int64) *trace.Queued {
	queued := &trace.Queued{
		Time: now, Job: job.ID, Name: job.Name, User: job.User, Account: job.Account, Partition: job.Partition, QOS: job.QOS,
		State: job.State, Reason: job.Reason, Nodes: opt.Of(job.Alloc.Nodes.Or(job.Nodes.Or(1))), CPUs: opt.Of(job.CPUs()),
		Nodelist: job.Nodelist, TimeLimit: job.TimeLimit, Planned: job.ExpectedStart, Priority: job.Priority, Nice: job.Nice,
	}
	if start, started := job.Start.Get(); started {
		queued.Elapsed = opt.Of(max(now-start-job.Suspended.Or(0), 0))
	}
	return queued
}

// pendingRows leaves out the jobs that run, as sprio does.
func pendingRows(l *Listing, t *trace.Trace, emit func(trace.Record) error) error {
	return l.recordsOf(t, func(record trace.Record) error {
		if state := record.(*trace.Queued).State; state.InProgress() {
			l.running++
			return nil
		}
		return emit(record)
	}, "queued")
}
