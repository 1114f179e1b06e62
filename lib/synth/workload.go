package synth

import (
	"cmp"
	"errors"
	"math"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	defaultJobs  = 10000
	defaultStart = 1740960000 // Monday, 3 March 2025, 00:00 UTC.

	// calibrationJobs is how many jobs are drawn beforehand to set the rate of arrivals. That many are typical of any
	// longer workload.
	calibrationJobs = 1 << 20
)

// workload is a model made ready: a machine, a way to draw jobs, and the model's defaults.
type workload struct {
	machine cluster.Machine
	cpus    int64
	cycle   arrivalCycle
	// newSource starts the jobs from the beginning. Equal dice give equal jobs.
	newSource func(dice) source
	// meanWork is the CPU-seconds of the average job, for a source whose jobs depend on the time.
	meanWork float64

	jobs, start, firstID int64
	load                 float64 // Zero keeps the source's own gaps.
	leadIn               bool    // The first job comes a gap after the start, not at it.
}

// source draws a workload's jobs: gap and then fill, for each one.
type source interface {
	// gap returns the time since the job before, in the operational time of the arrival cycle.
	gap() float64
	// fill draws the request of a job that has only its id and submit time.
	fill(*trace.Job)
}

func (w *workload) write(out trace.Sink, options Options, header trace.Header) error {
	w.jobs, w.load = cmp.Or(options.Jobs, w.jobs, defaultJobs), cmp.Or(options.Load, w.load)
	w.start = options.Start.Or(cmp.Or(w.start, defaultStart))
	w.firstID = options.FirstID.Or(cmp.Or(w.firstID, 1))
	header.Sorted = true
	head := trace.Trace{Header: header, Machine: w.machine}
	if err := head.WriteHead(out); err != nil {
		return err
	}
	if err := w.writeJobs(out, options.Seed); err != nil {
		return err
	}
	return out.Write(&trace.End{})
}

func (w *workload) writeJobs(out trace.Sink, seed int64) error {
	stretch, jobs := w.stretch(seed), w.newSource(newDice(seed))
	origin, elapsed := w.cycle.toOperational(float64(w.start)), 0.0
	job := new(trace.Job)
	for i := range w.jobs {
		if gap := jobs.gap(); i > 0 || w.leadIn {
			elapsed += gap * stretch
		}
		submit := w.cycle.toClock(origin + elapsed)
		if submit > units.MaxTime {
			return errors.New("the jobs would arrive after the year 9999; raise the load or make fewer")
		}
		*job = trace.Job{ID: w.firstID + i, Submit: max(int64(submit), w.start, job.Submit)}
		jobs.fill(job)
		if err := out.Write(job); err != nil {
			return err
		}
	}
	return nil
}

// stretch draws the workload once beforehand, to find the factor on its gaps that gives the load.
func (w *workload) stretch(seed int64) float64 {
	if w.load == 0 {
		return 1
	}
	jobs, job := w.newSource(newDice(seed)), new(trace.Job)
	drawn := min(w.jobs, calibrationJobs)
	var gaps, work float64
	for i := range drawn {
		if gap := jobs.gap(); i > 0 {
			gaps += gap
		}
		*job = trace.Job{Submit: w.start}
		jobs.fill(job)
		work += cmp.Or(w.meanWork, workOf(job))
	}
	if gaps == 0 {
		return 1
	}
	start, span := float64(w.start), work/(w.load*float64(w.cpus))
	whole := float64(w.jobs) / float64(drawn)
	return (w.cycle.toOperational(start+span*whole) - w.cycle.toOperational(start)) / (gaps * whole)
}

// workOf returns the CPU-seconds that a job uses before it ends or times out.
func workOf(job *trace.Job) float64 {
	return float64(job.CPUs()) * float64(min(job.Duration.Or(0), job.Limit().Or(math.MaxInt64)))
}
