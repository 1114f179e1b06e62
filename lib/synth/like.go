package synth

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// sampleSize is the most jobs of an original that are kept, picked evenly at random.
const sampleSize = 50000

// original is what is learnt from a real trace.
type original struct {
	machine     cluster.Machine
	sample      []*trace.Job
	jobs        int64
	first, last int64 // Submissions.
}

// WriteLike writes a new workload for the machine of the one trace in from. Each job copies the
// request of a real one that was submitted at the same hour of the week, so every user keeps their
// mix of sizes and run times, and their rhythm. Of the options it takes Jobs, Seed, Load, Start and FirstID.
func WriteLike(out trace.Sink, from trace.Source, options Options, remarks *remark.Log) error {
	if err := options.CheckLike(); err != nil {
		return err
	}
	var learnt *original
	err := trace.EachSorted(from, func(t *trace.Trace) error {
		if learnt != nil {
			return errors.New("the workload to imitate holds several traces; merge them, or give one")
		}
		learnt = &original{machine: t.Machine}
		return learnt.read(t, newDice(^options.Seed), remarks)
	})
	if err != nil {
		return err
	}
	if learnt == nil || learnt.jobs == 0 {
		return errors.New("the workload to imitate has no job with a run time")
	}
	w, err := learnt.workload(options)
	if err != nil {
		return err
	}
	return w.write(out, options, trace.Header{Source: "synth", Options: options.describe("model=like")})
}

// CheckLike is Check for WriteLike.
func (o *Options) CheckLike() error {
	if o.Preset != "" || o.Nodes != 0 || o.Users != nil || o.Shape != (Shape{}) {
		return errors.New("an imitation takes its machine, users and jobs from the original; only the number of jobs, seed, load, start and first id can be chosen")
	}
	return o.checkRanges()
}

func (o *original) read(t *trace.Trace, d dice, remarks *remark.Log) error {
	for {
		record, err := t.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		job, isJob := record.(*trace.Job)
		switch {
		case !isJob:
			remarks.Count(1, record.RecordType()+" record", "not imitated")
		case job.Submit < t.Header.From.Or(0):
			remarks.Count(1, "job", "not imitated: submitted before the trace's window")
		case !job.Duration.IsSet() || job.DurationIs == trace.Guess:
			remarks.Count(1, "job", "not imitated: no real run time")
		default:
			if job.Dependency != "" || job.Reservation != "" || job.ArrayID.IsSet() || job.HetID.IsSet() {
				remarks.Count(1, "job", "imitated without their dependency, reservation, array or other components")
			}
			o.add(job, d)
		}
	}
}

func (o *original) add(job *trace.Job, d dice) {
	o.jobs++
	if o.jobs == 1 {
		o.first = job.Submit
	}
	o.last = job.Submit
	if len(o.sample) < sampleSize {
		o.sample = append(o.sample, new(*job))
	} else if i := d.Int64N(o.jobs); i < sampleSize {
		*o.sample[i] = *job
	}
}

// hours returns the length of the longest cycle that the original shows in full.
func (o *original) hours() int64 {
	for _, cycle := range []int64{units.Week, units.Day} {
		if o.last-o.first >= cycle {
			return cycle / units.Hour
		}
	}
	return 1
}

func (o *original) workload(options Options) (*workload, error) {
	w := &workload{machine: o.machine, jobs: o.jobs, start: o.first}
	w.machine.Usage, w.machine.Checkpoint = nil, nil // They belong to the original's past.
	byHour := make([][]*trace.Job, o.hours())
	for _, job := range o.sample {
		hour := job.Submit / units.Hour % o.hours()
		byHour[hour] = append(byHour[hour], job)
		w.meanWork += workOf(job) / float64(len(o.sample))
		keepRequest(job)
	}
	w.cycle = newArrivalCycle(units.Hour, o.rates(byHour))
	meanGap := float64(o.last-o.first) / math.Max(1, float64(o.jobs-1))
	if options.Load != 0 {
		var err error
		if w.cpus, err = cpusOf(&o.machine); err != nil {
			return nil, err
		}
		meanGap = 1
	}
	w.newSource = func(d dice) source { return &imitation{d, meanGap, byHour} }
	return w, nil
}

// rates allows for the hours that an original of ten days, say, has seen more often than others.
func (o *original) rates(byHour [][]*trace.Job) []float64 {
	rates := make([]float64, len(byHour))
	first, cycle := o.first/units.Hour, o.hours()
	seen := o.last/units.Hour - first + 1
	for i := range cycle {
		hour := (first + i) % cycle
		rates[hour] = float64(len(byHour[hour])) / float64(ceil.Div(seen-i, cycle))
	}
	return rates
}

// keepRequest leaves what a job asked for, less whatever ties it to a time or to other jobs.
func keepRequest(job *trace.Job) {
	var absent opt.Int
	job.SetOutcome(trace.Outcome{})
	job.Observed, job.Simulated, job.Origin = nil, false, trace.Origin{}
	job.SourceID = absent
	job.Begin = absent
	job.Cancel = absent
	job.ExpectedStart = absent
	job.ArrayID = absent
	job.ArrayTask = absent
	job.ArrayLimit = absent
	job.HetID = absent
	job.HetOffset = absent
	job.Dependency, job.Reservation, job.Held = "", "", false
}

func cpusOf(machine *cluster.Machine) (int64, error) {
	cpus, err := machine.UsableCPUs()
	if err != nil {
		return 0, fmt.Errorf("the machine to imitate: %w", err)
	}
	if cpus <= 0 {
		return 0, errors.New("a load needs a machine, and the workload to imitate has none; attach one with tracedit --conf")
	}
	return cpus, nil
}

// imitation draws real requests by the hour.
type imitation struct {
	dice
	meanGap float64
	byHour  [][]*trace.Job
}

func (m *imitation) gap() float64 { return m.meanGap * m.ExpFloat64() }

func (m *imitation) fill(job *trace.Job) {
	hour := int(job.Submit / units.Hour % int64(len(m.byHour)))
	for len(m.byHour[hour]) == 0 { // Only the very start can fall in an hour without jobs.
		hour = (hour + 1) % len(m.byHour)
	}
	id, submit := job.ID, job.Submit
	*job = *m.byHour[hour][m.IntN(len(m.byHour[hour]))]
	job.ID, job.Submit = id, submit
}
