// Package sim is the simulator's clock, events and resources. It knows no file format and no policy.
//
// [Run] plays a trace's timeline into a [Model]: a cluster (package batch) or a grid.
// The clock jumps from one second in which something happens to the next.
// Within a second the model first advances, so jobs end; then it takes that second's records in
// input order; then it decides.
package sim

import (
	"cmp"
	"errors"
	"io"

	"github.com/jobtrace/jobtrace/internal/base/agenda"
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Never is a time that does not come.
const Never = agenda.Never

// Agenda holds things to happen, earliest first; those of one time keep the order they were added in.
// Its methods are Add(at, item), Len, Next (the earliest time, or Never), Peek and Pop. The zero value is empty.
type Agenda[T any] = agenda.Agenda[T]

// Model is a simulated system. One that is also an io.Closer is closed however the run ends.
type Model interface {
	// Next returns the next second in which the model acts by itself, or Never.
	Next() int64
	// Advance carries out whatever is due by the loop's time.
	Advance() error
	// Submit hands over a job, which the model gives back with Loop.Finish.
	Submit(*Ticket) error
	// Apply shows any other record of the timeline, and each job that had ended before a warm start.
	Apply(trace.Record) error
	// Decide follows the last record of a second.
	Decide() error
	// Stop finishes every job that the model still has, as RUNNING or PENDING.
	Stop() error
}

// Policy decides from a read-only view. Schedulers, brokers and data placement all have this shape.
type Policy[View, Decision any] interface {
	Decide(View) ([]Decision, error)
}

// Watcher follows a run, and may slow or steer it.
type Watcher interface {
	// Changed shows a job that was submitted, started, requeued or finished, or an event that was applied.
	Changed(trace.Record)
	// Wait is called when the present second is over and the clock is about to jump to next,
	// which is Never at the end. It may return events, all of one time after now and no later
	// than next. They are applied and written like those of the input.
	Wait(next int64) ([]trace.Event, error)
}

// Options shape a run.
type Options struct {
	// Build makes the model. It may change the trace's header and machine, which are written afterwards.
	Build func(*Loop) (Model, error)
	// Until stops the run once that second is over.
	Until opt.Int
	// UntilJobs, if positive, stops it in the second in which that many jobs have run and ended.
	UntilJobs int64
	Remarks   *remark.Log
	// Progress, if set, is told now and then how many jobs are finished.
	Progress func(jobs int64)
	// Steer, if set, is asked after the records of each second for further events of that second.
	// It may note changes in the header, which is then written last.
	Steer func() []trace.Event
}

// Loop is a run in progress.
type Loop struct {
	Trace   *trace.Trace
	Remarks *remark.Log

	options   Options
	model     Model
	watchers  []Watcher
	results   results
	now       int64
	warmAt    opt.Int
	snapshots []simstate.Snapshot
	ahead     trace.Record // Read, but not yet due.
	aheadAt   int64
	finished  int64
	ended     int64 // Of the finished jobs, those that ran.
	stopped   bool
}

// Run simulates a sorted trace, and writes it to the sink with new outcomes, in its own order.
func Run(t *trace.Trace, sink trace.Sink, options Options) (err error) {
	l := &Loop{Trace: t, Remarks: options.Remarks, options: options, warmAt: t.Header.AsOf}
	defer l.results.close()
	if t.CheckpointHolds() {
		l.snapshots = t.Machine.Checkpoint.Snapshots
	}
	if err := l.read(); err != nil {
		return err
	}
	l.now = l.warmAt.Or(l.aheadAt)
	if l.now == Never {
		l.now = 0
	}
	if l.model, err = options.Build(l); err != nil {
		return err
	}
	if closer, closes := l.model.(io.Closer); closes {
		defer func() { err = cmp.Or(err, closer.Close()) }()
	}
	// The head of a run that stops early or is steered depends on the run, so its results wait.
	headLast := l.MayStop() || options.Steer != nil
	l.results.sink, l.results.spilling = sink, headLast
	if !headLast {
		err = l.writeHead(sink)
	}
	if err == nil {
		err = l.play()
	}
	if err == nil && headLast {
		err = l.writeHead(sink)
	}
	if err == nil {
		err = l.results.drain()
	}
	if err != nil {
		return err
	}
	return sink.Write(&t.End)
}

func (l *Loop) writeHead(sink trace.Sink) error {
	header := l.Trace.Header
	defer func() { l.Trace.Header = header }() // The run still needs it as it came.
	simulation := trace.Simulation{}
	if header.Simulation != nil {
		simulation = *header.Simulation
	}
	simulation.Engine, simulation.Stopped = "native", l.stopped
	l.Trace.Header.Simulation, l.Trace.Header.Stale = &simulation, false
	if l.stopped {
		l.Trace.Header.AsOf = opt.Of(l.now)
	}
	return l.Trace.WriteHead(sink)
}

// Now returns the simulated time.
func (l *Loop) Now() int64 { return l.now }

// MayStop reports whether the run has been told to end early.
func (l *Loop) MayStop() bool { return l.options.Until.IsSet() || l.options.UntilJobs > 0 }

// Stopped reports whether the run is ending early, with the clock at its last second.
func (l *Loop) Stopped() bool { return l.stopped }

// Exhausted reports whether the timeline has no more records.
func (l *Loop) Exhausted() bool { return l.ahead == nil }

// Upcoming returns the first record that is not yet due, or nil.
func (l *Loop) Upcoming() trace.Record { return l.ahead }

// Preview shows the records that are not yet due, which are then delivered as usual. They wait in TMPDIR if they are many.
func (l *Loop) Preview(visit func(trace.Record)) error {
	if l.Exhausted() {
		return nil
	}
	l.ahead = trace.Clone(l.ahead) // Reading on may reuse it.
	visit(l.ahead)
	return l.Trace.Preview(func(record trace.Record) error {
		visit(record)
		return nil
	})
}

// Watch adds a watcher.
func (l *Loop) Watch(watcher Watcher) { l.watchers = append(l.watchers, watcher) }

// Watched reports whether anybody sees what Changed is shown.
func (l *Loop) Watched() bool { return len(l.watchers) > 0 }

// Changed shows the watchers a job that was started or requeued, with its outcome so far.
// A model may show records of its own too.
func (l *Loop) Changed(record trace.Record) {
	for _, watcher := range l.watchers {
		watcher.Changed(record)
	}
}

// Emit adds a measurement to the output. Its time must lie between now and the next record's.
func (l *Loop) Emit(record trace.Record) { l.results.pass(record) }

// Finish takes back a job whose outcome is filled in. The ticket must not be used again.
func (l *Loop) Finish(ticket *Ticket) {
	l.Changed(&ticket.Job)
	l.finished++
	if ticket.Start.IsSet() {
		l.ended++
	}
	if l.options.Progress != nil && l.finished%1024 == 0 {
		l.options.Progress(l.finished)
	}
	l.results.finish(ticket)
}

func (l *Loop) play() error {
	until := l.options.Until.Or(Never)
	if l.now > until && l.warmAt.IsSet() {
		return errors.New("the time to stop lies before the trace's warm start")
	}
	var injected []trace.Event
	for next := l.now; next != Never; {
		if next > until || 0 < l.options.UntilJobs && l.options.UntilJobs <= l.ended && next > l.now {
			return l.stopEarly(next > until)
		}
		l.now = next
		if err := l.step(injected); err != nil {
			return err
		}
		next = max(min(l.aheadAt, l.model.Next()), l.now)
		if len(l.watchers) > 0 {
			var err error
			if injected, err = l.wait(next); err != nil {
				return err
			}
			if len(injected) > 0 {
				next = injected[0].At()
			}
		}
	}
	return errors.Join(l.model.Stop(), l.results.err)
}

func (l *Loop) wait(next int64) ([]trace.Event, error) {
	if until, stops := l.options.Until.Get(); stops && next != Never {
		next = min(next, until+1)
	}
	for _, watcher := range l.watchers {
		if events, err := watcher.Wait(next); err != nil || len(events) > 0 {
			return events, err
		}
	}
	return nil, nil
}

func (l *Loop) step(injected []trace.Event) error {
	if err := l.model.Advance(); err != nil {
		return err
	}
	for l.aheadAt <= l.now {
		if err := l.deliver(l.ahead); err != nil {
			return err
		}
		if err := l.read(); err != nil {
			return err
		}
	}
	if l.options.Steer != nil {
		injected = append(l.options.Steer(), injected...)
	}
	for _, event := range injected {
		if err := l.deliver(event); err != nil {
			return err
		}
	}
	if err := l.model.Decide(); err != nil {
		return err
	}
	return l.results.err
}

func (l *Loop) read() error {
	record, err := l.Trace.Next()
	for ; err == nil && l.isStaleMeasurement(record); record, err = l.Trace.Next() {
		switch record.(type) {
		case *trace.SchedulerStats, *trace.NodePower: // Nobody asked for these, and this run writes its own.
		default:
			l.Remarks.Count(1, "measurement", "dropped, because they were taken in an earlier simulation")
		}
	}
	if err != nil {
		l.ahead, l.aheadAt = nil, Never
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	l.ahead = record
	if at, timed := trace.TimeOf(record); timed {
		l.aheadAt = at
	}
	return nil
}

// isStaleMeasurement reports whether a record describes outcomes that this run replaces.
func (l *Loop) isStaleMeasurement(record trace.Record) bool {
	switch record.(type) {
	case *trace.Queued, *trace.Share, *trace.NodeState, *trace.NodePower, *trace.SchedulerStats:
		return record.(trace.Event).At() > l.warmAt.Or(-1)
	}
	return false
}

func (l *Loop) deliver(record trace.Record) error {
	job, isJob := record.(*trace.Job)
	if !isJob || l.endedBeforeWarmStart(job) {
		l.results.pass(record)
		if !isJob {
			l.Changed(record)
		}
		return l.model.Apply(record)
	}
	ticket := l.results.issue(job)
	if l.warmAt.IsSet() && job.Submit <= l.now && l.now == l.warmAt.Or(0) {
		ticket.Warm = outcomeAt(job, l.now)
		l.applySnapshot(ticket)
	}
	ticket.BeginSimulation()
	ticket.State = trace.Pending
	l.Changed(&ticket.Job)
	return l.model.Submit(ticket)
}

// stopEarly ends the run. Later jobs come out as pending.
func (l *Loop) stopEarly(atUntil bool) error {
	l.stopped = true
	if atUntil {
		l.now = l.options.Until.Or(0)
	}
	if err := l.model.Stop(); err != nil {
		return err
	}
	for l.ahead != nil {
		if job, isJob := l.ahead.(*trace.Job); isJob {
			job.BeginSimulation()
			job.State, job.Reason = trace.Pending, "NotYetSubmitted"
		}
		l.results.pass(l.ahead)
		if err := l.read(); err != nil {
			return err
		}
	}
	return l.results.err
}
