package editor

import (
	"errors"
	"math"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Window cuts out the time from start up to end; either may be no moment. The window starts
// warm: jobs that run or wait at its start stay, earlier ones become usage records, and nodes
// keep their state. That needs outcomes, real or simulated; earlier jobs without any are dropped.
// From a simulation, rerun (if not nil) also recovers the scheduler's own state at the start,
// so that simulating the window gives the schedule of the whole.
func Window(start, end units.Moment, rerun Rerun) Operation {
	return Operation{apply: func(s *subject) (err error) {
		w := &window{rerun: rerun, reservations: map[string]bool{}}
		if w.start, err = s.timeOf(start, 0); err != nil {
			return err
		}
		if w.end, err = s.timeOf(end, math.MaxInt64); err != nil {
			return err
		}
		if w.end <= w.start {
			return errors.New("the window ends before it starts")
		}
		if asOf := s.Header.AsOf.Or(0); start.IsSet() && w.start < asOf {
			s.remarks.Sayf("the trace's own warm start is later than the window's start, so the window starts there")
			w.start = asOf
		}
		return w.cut(s)
	}}
}

type window struct {
	start, end                   int64
	rerun                        Rerun
	warm                         bool            // Some earlier job has an outcome.
	targets                      trace.IDSet     // What the jobs that stay depend on.
	carried                      trace.IDSet     // The jobs that run or wait at the start.
	reservations                 map[string]bool // Those that the jobs which stay name.
	usage                        cluster.UsageLedger
	states                       nodeStates
	jobs, inside, active, unsure int64
}

func (w *window) cut(s *subject) error {
	if err := s.sort(); err != nil {
		return err
	}
	checkpoint, err := w.recoverCheckpoint(s)
	if err != nil {
		return err
	}
	s.eachInTimeline(func(record trace.Record) (bool, error) { return !isAfter(record, w.end-1), w.note(record) })
	if err := s.survey(func(*trace.Job) {}); err != nil {
		return err
	}
	s.eachInTimeline(func(record trace.Record) (bool, error) { return w.keeps(record), nil })
	w.usage.From, w.usage.Until = s.Header.AsOf.Or(0), w.start
	// The usage is known only once the earlier jobs have been dropped.
	if err := s.lookAhead(func(record trace.Record) bool { return !isAfter(record, w.start) }); err != nil {
		return err
	}
	s.Machine.Usage = append(s.Machine.Usage, w.usage.Entries...)
	s.add(w.states.standing()...)
	if saved := s.Machine.Checkpoint; saved != nil && w.start > s.Header.AsOf.Or(0) {
		s.Machine.Checkpoint = &cluster.Checkpoint{Boot: saved.Boot} // The rest was the scheduler's state at another time.
	}
	w.bound(&s.Header)
	if checkpoint != nil && s.Header.AsOf.IsSet() {
		s.Machine.Checkpoint = checkpoint
		s.SealCheckpoint()
	}
	w.report(s.remarks)
	return nil
}

// note takes in what must be known of all records before any can be dropped.
func (w *window) note(record trace.Record) error {
	job, isJob := record.(*trace.Job)
	if !isJob {
		if isAfter(record, w.start-1) {
			return nil
		}
		return w.states.note(record)
	}
	w.jobs++
	switch {
	case job.Submit >= w.end:
		return nil
	case job.Submit >= w.start:
		w.inside++
	case !job.HasOutcome():
		w.unsure++
		return nil
	case !w.isActive(job):
		w.warm = true
		return nil
	default:
		w.active++
		w.warm = true
		w.carried.Add(job.ID)
	}
	w.reservations[job.Reservation] = true
	for _, target := range targetsOf(job) {
		w.targets.Add(target)
	}
	return nil
}

// isActive reports whether a job that was submitted earlier runs or waits at the window's start.
func (w *window) isActive(job *trace.Job) bool {
	switch job.State {
	case trace.Pending, trace.Running, trace.Suspended, trace.Requeued:
		return true
	case "":
		return job.Start.IsSet() && job.End.Or(math.MaxInt64) > w.start
	}
	return job.End.Or(0) > w.start
}

func (w *window) keeps(record trace.Record) bool {
	switch r := record.(type) {
	case *trace.Job:
		if r.Submit >= w.start {
			return true
		}
		charge(&w.usage, r)
		// Whether a target succeeded decides its dependents' fate, so it passes through.
		return w.isActive(r) || r.HasOutcome() && (w.targets.Has(r.ID) || w.targets.Has(r.ArrayID.Or(r.ID)))
	case *trace.JobUpdate:
		return r.Time >= w.start || w.carried.Has(r.Job)
	case *trace.ConfigChange:
		return true
	case *trace.Reservation:
		return r.Start < w.end && (r.End > w.start || recurs(r) || r.Name != "" && w.reservations[r.Name])
	}
	at, timed := trace.TimeOf(record)
	return !timed || at >= w.start
}

func (w *window) bound(header *trace.Header) {
	if w.start > header.From.Or(0) {
		header.From = opt.Of(w.start)
	}
	if w.warm || header.AsOf.IsSet() && w.start > 0 {
		header.AsOf = opt.Of(w.start)
	}
	if end := min(w.end, header.To.Or(math.MaxInt64)); end < math.MaxInt64 {
		header.To = opt.Of(max(end, header.From.Or(0)))
	}
}

func (w *window) report(remarks *remark.Log) {
	if w.inside+w.active == 0 {
		remarks.Sayf("warning: the window holds none of %s", remark.Plural(w.jobs, "job"))
	} else {
		remarks.Sayf("the window holds %d of %s, of which %d ran or waited at its start",
			w.inside+w.active, remark.Plural(w.jobs, "job"), w.active)
	}
	remarks.Count(w.unsure, "earlier job", "dropped for want of an outcome; to start warm, cut the window from simrun's output")
}
