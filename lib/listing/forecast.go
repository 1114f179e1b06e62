package listing

import (
	"errors"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// A forecast's row is a job with its median start, and with these members added.
const (
	earliestMember = "x_earliest_start"
	latestMember   = "x_latest_start"
	drawsMember    = "x_started_in"
	delayMember    = "x_starts_in"
)

var forecastView = &view{
	name: "forecast", example: &trace.Job{},
	shown: `id; name; user; partition; cpus; time_limit; now=observed.state ?? "NEW"; earliest=time(` + earliestMember + `);
		forecast_start=start; latest=time(` + latestMember + `); starts_in=span(` + delayMember + `);
		slurm_estimate=expected_start; started_in=` + drawsMember + `; reason=ran ? observed.reason : (reason ?? state)`,
	data: `id; name; user; partition; cpus; time_limit; observed.state; start; earliest_start=time(` + earliestMember + `);
		latest_start=time(` + latestMember + `); starts_in=span(` + delayMember + `); expected_start;
		started_in=` + drawsMember + `; state; reason`,
	hint: "a forecast needs a simulated snapshot, as in: qsnap | simrun | tracelist",
}

// isSimulatedSnapshot goes by the source, because a window of history and a resumed run start warm too.
func isSimulatedSnapshot(h *trace.Header) bool {
	return h.Source == "qsnap" && h.AsOf.IsSet() && h.Simulation != nil && !h.IsStopped()
}

// forecasts gathers the draws of each run. A snapshot is no larger than a queue, so they are held in memory.
type forecasts struct{ runs []*forecast }

type forecast struct {
	header trace.Header
	draws  int
	jobs   []*drawnJob
	byID   map[int64]*drawnJob
	late   bool // Some job arrives after the snapshot.
}

type drawnJob struct {
	job      trace.Job
	outcomes []drawnOutcome // Of the draws in which it started.
}

type drawnOutcome struct {
	start    int64
	end      opt.Int
	state    trace.State
	nodelist string
}

func (f *forecasts) add(t *trace.Trace) error {
	if !t.Header.AsOf.IsSet() || t.Header.Simulation == nil {
		return errors.New(forecastView.hint)
	}
	run := f.runOf(&t.Header)
	run.draws++
	return trace.Copy(trace.JobSink(func(job *trace.Job) error {
		run.add(job)
		return nil
	}), t)
}

func (f *forecasts) runOf(header *trace.Header) *forecast {
	for _, run := range f.runs {
		a, b := run.header.Run, header.Run
		otherDraw := a != nil && b != nil && a.Name == b.Name && a.Repeat != b.Repeat
		if otherDraw && run.header.AsOf == header.AsOf {
			return run
		}
	}
	f.runs = append(f.runs, &forecast{header: *header, byID: map[int64]*drawnJob{}})
	return f.runs[len(f.runs)-1]
}

func (f *forecast) add(job *trace.Job) {
	if !job.Simulated { // It had ended before the snapshot.
		return
	}
	drawn := f.byID[job.ID]
	if drawn == nil {
		drawn = &drawnJob{job: *job}
		f.byID[job.ID] = drawn
		f.jobs = append(f.jobs, drawn)
		f.late = f.late || job.Submit > f.header.AsOf.Or(0)
	}
	if start, started := job.Start.Get(); started {
		drawn.outcomes = append(drawn.outcomes, drawnOutcome{start, job.End, job.State, job.Nodelist})
	}
}

// each shows every run as one trace.
func (f *forecasts) each(remarks *remark.Log, show func(*view, *trace.Trace) error) error {
	for _, run := range f.runs {
		if run.late {
			remarks.Sayf("future arrivals are not in this forecast, except those in the trace; they may start first and delay these jobs")
		} else {
			remarks.Sayf("future arrivals are not in this forecast; they may start first and delay these jobs")
		}
		if run.draws > 1 {
			remarks.Sayf("each start is the median of %d draws of the run times, between the earliest and the latest", run.draws)
			run.header.Run = &trace.Run{Name: run.header.Run.Name}
		}
		if err := trace.Each(run.source(), func(t *trace.Trace) error { return show(forecastView, t) }); err != nil {
			return err
		}
	}
	return nil
}

func (f *forecast) source() trace.Source {
	records := []trace.Record{&f.header}
	for _, drawn := range f.jobs {
		records = append(records, drawn.summary(f.draws, f.header.AsOf.Or(0)))
	}
	return &trace.Buffer{Records: append(records, &trace.End{})}
}

func (d *drawnJob) summary(draws int, asOf int64) *trace.Job {
	job, started := &d.job, len(d.outcomes)
	if started == 0 {
		return job
	}
	slices.SortStableFunc(d.outcomes, func(a, b drawnOutcome) int { return int(a.start - b.start) })
	middle := d.outcomes[started/2]
	job.Start = opt.Of(middle.start)
	job.End = middle.end
	job.State = middle.state
	job.Nodelist = middle.nodelist
	if middle.start < asOf { // It runs already.
		return job
	}
	add := func(member string, n int64) { job.Extra = job.Extra.With(member, strconv.FormatInt(n, 10)) }
	add(delayMember, middle.start-asOf)
	if draws > 1 {
		add(earliestMember, d.outcomes[0].start)
		add(latestMember, d.outcomes[started-1].start)
	}
	if started < draws {
		add(drawsMember, int64(started))
	}
	return job
}
