// Package advice tries the changes that a user could make to a job, and tells the start that each gives.
package advice

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/jobtrace/jobtrace/internal/base/tempfile"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Advice is what becomes of a job as it is, and after each change. All other jobs stay as they are.
type Advice struct {
	Job   trace.Job // As submitted.
	Tries []Try     // The earliest start first.
}

// Try is one change and its result.
type Try struct {
	Change string // In sbatch's words.
	Job    trace.Job
}

// Adviser keeps a trace, in TMPDIR, so that it can be simulated many times.
type Adviser struct {
	id      int64
	request trace.Job
	machine cluster.Machine
	warmAt  opt.Int
	stored  *store
}

// New reads the rest of a sorted trace, which must have the job. Close releases it.
func New(t *trace.Trace, id int64) (*Adviser, error) {
	a, found := &Adviser{id: id, machine: t.Machine, warmAt: t.Header.AsOf}, false
	var err error
	a.stored, err = newStore(func(sink trace.Sink) error {
		return t.WriteAll(trace.SinkFunc(func(record trace.Record) error {
			if job, isJob := record.(*trace.Job); isJob && job.ID == id {
				a.request, found = *job, true
			}
			return sink.Write(record)
		}))
	})
	switch {
	case err != nil:
		return nil, err
	case !found:
		err = fmt.Errorf("the trace has no job %d", id)
	case a.warmAt.IsSet() && a.request.State != trace.Pending &&
		min(a.request.Start.Or(sim.Never), a.request.End.Or(sim.Never)) <= a.warmAt.Or(0):
		err = fmt.Errorf("job %d had started or ended before the trace's warm start, so no change can move it", id)
	default:
		return a, nil
	}
	return nil, errors.Join(err, a.Close())
}

// Close releases the trace.
func (a *Adviser) Close() error { return a.stored.file.Close() }

// Replay shows the trace as it came.
func (a *Adviser) Replay(visit func(*trace.Trace) error) error {
	return trace.Each(a.stored.open(), visit)
}

// Advise simulates the job as it is and with each change, on all cores.
func (a *Adviser) Advise(options batch.Options) (*Advice, error) {
	options = options.Unobserved()
	from, err := a.beforeSubmission(options)
	if err != nil {
		return nil, err
	}
	if from != a.stored {
		defer from.file.Close() //nolint:errcheck // It is only read from here on.
	}
	asIs, err := a.simulate(from, options, func(*trace.Job) {})
	if err != nil {
		return nil, err
	}
	changes := changesFor(&asIs, &a.machine)
	tries, errs := make([]Try, len(changes)), make([]error, len(changes))
	var runs sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, c := range changes {
		cores <- struct{}{}
		runs.Go(func() {
			defer func() { <-cores }()
			tries[i].Change = c.name
			tries[i].Job, errs[i] = a.simulate(from, options, c.apply)
		})
	}
	runs.Wait()
	slices.SortStableFunc(tries, func(a, b Try) int { return cmp.Compare(firstStart(&a.Job), firstStart(&b.Job)) })
	return &Advice{asIs, tries}, cmp.Or(errs...)
}

// beforeSubmission runs what all tries have in common once, if the run can be taken up from there.
func (a *Adviser) beforeSubmission(options batch.Options) (*store, error) {
	until := a.request.Submit - 1
	if !options.Resumable() || until <= a.warmAt.Or(0) {
		return a.stored, nil
	}
	return newStore(func(sink trace.Sink) error {
		return a.Replay(func(t *trace.Trace) error {
			return sim.Run(t, sink, sim.Options{Build: batch.Model(options), Until: opt.Of(until)})
		})
	})
}

// errJobFinished ends a run once the job's outcome is known.
var errJobFinished = errors.New("the job has finished")

// simulate returns the job's outcome after a change. A user changes an array as a whole.
func (a *Adviser) simulate(from *store, options batch.Options, change func(*trace.Job)) (trace.Job, error) {
	watch := &watcher{id: a.id}
	source := changing{from.open(), func(job *trace.Job) {
		if job.ID == a.id || job.ArrayID.IsSet() && job.ArrayID == a.request.ArrayID && job.Submit >= a.request.Submit {
			change(job)
		}
	}}
	err := trace.Each(source, func(t *trace.Trace) error {
		build := func(loop *sim.Loop) (sim.Model, error) {
			loop.Watch(watch)
			return batch.Model(options)(loop)
		}
		return sim.Run(t, trace.SinkFunc(func(trace.Record) error { return nil }), sim.Options{Build: build})
	})
	if errors.Is(err, errJobFinished) {
		err = nil
	}
	return watch.job, err
}

type changing struct {
	trace.Source
	change func(*trace.Job)
}

func (c changing) Next() (trace.Record, error) {
	record, err := c.Source.Next()
	if job, isJob := record.(*trace.Job); isJob {
		c.change(job)
	}
	return record, err
}

// watcher keeps one job's latest outcome.
type watcher struct {
	id  int64
	job trace.Job
}

func (w *watcher) Changed(record trace.Record) {
	if job, isJob := record.(*trace.Job); isJob && job.ID == w.id {
		w.job = *job
	}
}

func (w *watcher) Wait(int64) ([]trace.Event, error) {
	if w.job.End.IsSet() || w.job.State == trace.Rejected {
		return nil, errJobFinished
	}
	return nil, nil
}

// store is a trace in a file that has no name.
type store struct{ file *os.File }

func newStore(write func(trace.Sink) error) (*store, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	writer := trace.NewWriter(file)
	if err := errors.Join(write(writer), writer.Close()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &store{file}, nil
}

// open returns a reader of its own, so that several runs can read at once.
func (s *store) open() trace.Source {
	return trace.NewReader(bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64)), "the trace")
}

// firstStart returns when a job's first attempt began, or sim.Never.
func firstStart(job *trace.Job) int64 {
	if len(job.Attempts) > 0 {
		return job.Attempts[0].Start
	}
	return job.Start.Or(sim.Never)
}
