// Package prmon reads the output of prmon, and of its forerunner MemoryMonitor, as one job and its samples.
package prmon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Format is prmon's table of samples, or its JSON summary.
var Format = foreign.Format{
	Name:    "prmon",
	Summary: "prmon's samples or JSON summary",
	Recognise: func(head []byte, whole bool) bool {
		return isSummary(head) || tabular.FindHeader(head, whole, "", isHeader) != nil
	},
	Read: read,
}

const jobID = 1

// series gathers a job from its rows.
type series struct {
	submit   int64
	rows     int64
	peaks    row
	last     trace.PayloadSample
	profiler profiler.Profiler
}

func read(in *foreign.Input, out trace.Sink) error {
	if head, _ := in.Peek(64); bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return readSummary(in, out)
	}
	file := in.Text()
	noSamples := fmt.Errorf("%s: it has no sample under a header with Time, pss and vmem", in.Name)
	header := file.FindHeader(isHeader)
	if header == nil {
		return noSamples
	}
	columns := newLayout(file, header)
	if len(columns.unused) > 0 {
		in.Remarks.Sayf("prmon's %s: left out", strings.Join(columns.unused, ", "))
	}
	var job series
	for table := file.Table(header); ; {
		cells, err := table.Read()
		switch {
		case errors.Is(err, io.EOF) && job.rows == 0:
			return noSamples
		case errors.Is(err, io.EOF):
			return out.Write(job.describe())
		case err != nil:
			return err
		}
		values, err := columns.parse(cells)
		if err == nil {
			err = job.add(values, in)
		}
		if err == nil {
			err = out.Write(&job.last)
		} else {
			err = in.BadRow(table.Line, err)
		}
		if err != nil {
			return err
		}
	}
}

// add makes a row the last sample.
func (s *series) add(values row, in *foreign.Input) error {
	at := values[timeColumn].Or(0)
	if s.rows == 0 {
		s.submit = int64(at - values[wallTime].Or(0))
	}
	elapsed := values[wallTime].Or(at - float64(s.submit))
	if elapsed < s.last.Elapsed || s.submit < 0 || elapsed >= units.Unlimited {
		return fmt.Errorf("%v s into the job cannot follow %v s; give each run a file of its own", elapsed, s.last.Elapsed)
	}
	fell := false
	for c, value := range values {
		if value.Or(-1) > s.peaks[c].Or(-1) {
			s.peaks[c] = value
		} else if column(c) >= firstCounter && value != s.peaks[c] {
			fell, values[c] = true, s.peaks[c]
		}
	}
	if fell {
		in.Remarks.Count(1, "sample", "a running total fell, as when a process ends, and keeps its earlier value")
	}
	sample := trace.PayloadSample{
		Time: int64(at), Job: jobID, Elapsed: elapsed, CPUSeconds: values.cpuSeconds(), Counters: values.counters(),
		Processes: values.whole(processes), Threads: values.whole(threads),
	}
	if values[vmem].Or(0) > 0 { // Otherwise the processes had ended.
		sample.PSS, sample.RSS = values.mebibytes(pss), values.mebibytes(rss)
		sample.Swap, sample.Virtual = values.mebibytes(swap), values.mebibytes(vmem)
	}
	profiler.SetEfficiency(&sample, &s.last, 0)
	s.profiler.Add(&sample)
	s.last = sample
	s.rows++
	return nil
}

// describe returns the job. prmon takes no last sample, so it ran at least this long, and its end is unknown.
func (s *series) describe() *trace.Job {
	seconds := int64(math.Ceil(s.last.Elapsed))
	job := &trace.Job{ID: jobID, Submit: s.submit, Duration: opt.Of(seconds), DurationIs: trace.AtLeast}
	job.Start, job.End = opt.Of(s.submit), opt.Of(s.submit+seconds)
	job.CPUSeconds = s.peaks.cpuSeconds()
	job.PeakMemory = opt.Positive(int64(math.Ceil(s.peaks[pss].Or(0) / 1024)))
	job.Detail = &trace.UseDetail{Method: "prmon", WallSeconds: opt.OfFloat(s.last.Elapsed),
		Counters: s.peaks.counters(), Profile: s.profiler.Phases()}
	return job
}
