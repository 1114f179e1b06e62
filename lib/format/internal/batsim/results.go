package batsim

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/jszwec/csvutil"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Results is the table of jobs that Batsim writes. Its summary is recognised too, to say that it is the wrong file.
var Results = foreign.Format{
	Name: "batsim-jobs", Summary: "Batsim's results, out_jobs.csv", Read: readResults,
	Recognise: func(head []byte, whole bool) bool { return findHeader(head, whole, "") != nil },
}

const sizeColumn, summaryColumn = "requestednumberofresources", "nbcomputingmachines"

// findHeader reduces the names to their letters, which also brings those of older versions into line.
func findHeader(head []byte, whole bool, delimiter string) *tabular.Header {
	return tabular.FindHeader(head, whole, delimiter, func(header *tabular.Header) int {
		names := header.Names
		for i := range names {
			names[i] = strings.Replace(tabular.Key(names[i]), "ofprocessors", "ofresources", 1)
		}
		if slices.Contains(names, sizeColumn) || slices.Contains(names, summaryColumn) {
			return 1
		}
		return 0
	})
}

// number is absent where Batsim writes nothing or -1.
type number struct{ value opt.Float }

// UnmarshalCSV reads a cell.
func (n *number) UnmarshalCSV(cell []byte) error {
	if tabular.IsAbsent(string(cell)) || cell[0] == '-' {
		return nil
	}
	x, err := tabular.Numbers{}.Parse(string(cell))
	n.value = opt.OfFloat(x)
	if x > maxSeconds {
		return fmt.Errorf("%.40s is more than the limit of %d", cell, maxSeconds)
	}
	return err
}

// result is a row. A job that never ran has no start.
type result struct {
	ID        string `csv:"jobid"`
	Profile   string `csv:"profile"`
	Submit    number `csv:"submissiontime"`
	Resources number `csv:"requestednumberofresources"`
	Walltime  number `csv:"requestedtime"`
	Success   number `csv:"success"`
	State     string `csv:"finalstate"`
	Start     number `csv:"startingtime"`
	Finish    number `csv:"finishtime"`
	Allocated string `csv:"allocatedresources"`
}

func readResults(in *foreign.Input, out trace.Sink) error {
	head, end := in.Peek(in.Size())
	header := findHeader(head, end != nil, in.Delimiter)
	if header == nil || !slices.Contains(header.Names, sizeColumn) {
		return fmt.Errorf("%s: cannot be replayed: it has no job_id, submission_time or requested_number_of_resources; "+
			"Batsim's summary holds no jobs, so import its out_jobs.csv", in.Name)
	}
	table := in.Text().Table(header)
	decoder, err := csvutil.NewDecoder(table, header.Names...)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	var numbers ids
	var size int64
	for {
		var row result
		var job trace.Job
		err := decoder.Decode(&row)
		if errors.Is(err, io.EOF) {
			break
		} else if bad, isBad := errors.AsType[*csvutil.DecodeError](err); isBad {
			err = in.BadRow(table.Line, fmt.Errorf("%s: %w", bad.Field, bad.Err))
		} else if err != nil {
			return err
		} else if err = row.fill(&job, in.Origin); err != nil {
			err = in.BadRow(table.Line, err)
		} else {
			job.ID = numbers.of(in, row.ID)
			job.Origin = trace.Origin{File: in.Name, Line: table.Line}
			size, err = max(size, row.machineSize()), out.Write(&job)
		}
		if err != nil {
			return err
		}
	}
	in.Remarks.Sayf("Batsim's times are rounded to whole seconds, and each of its resources is one CPU")
	if size == 0 {
		return nil
	}
	in.Remarks.Sayf("%s: the machine is taken to have the %d resources that its jobs reach", in.Name, size)
	return out.Write(&cluster.Pool{CPUs: size})
}

func (r *result) fill(job *trace.Job, origin int64) error {
	start, finish := r.Start.value.Or(-1), r.Finish.value.Or(-1)
	if !r.Submit.value.IsSet() || r.Resources.value.Or(0) < 1 {
		return errors.New("a job needs a submission_time from 0 up and at least one resource")
	}
	*job = trace.Job{
		Name: r.Profile, Submit: origin + seconds(r.Submit.value.Or(0)), Tasks: opt.Of(int64(r.Resources.value.Or(1))),
		TimeLimit: opt.Positive(int64(math.Ceil(r.Walltime.value.Or(0)))),
	}
	if start < 0 || finish < 0 || r.State == "REJECTED" {
		job.Duration = opt.Of(job.TimeLimit.Or(0))
		job.DurationIs = trace.Guess
		job.State = trace.Rejected
		return nil
	}
	if finish < start {
		return errors.New("finish_time is before starting_time")
	}
	job.Start, job.End = opt.Of(origin+seconds(start)), opt.Of(origin+seconds(finish))
	job.Duration = opt.Of(min(seconds(finish-start), job.TimeLimit.Or(maxSeconds)))
	job.Alloc.CPUs = job.Tasks
	switch {
	case r.State == "COMPLETED_FAILED":
		job.State, job.ExitCode = trace.Failed, opt.Of(1)
	case r.State == "COMPLETED_KILLED":
		job.State, job.DurationIs = trace.Cancelled, trace.AtLeast
	case r.State == "COMPLETED_WALLTIME_REACHED" || r.Success.value.Or(1) == 0:
		job.State, job.DurationIs = trace.Timeout, trace.AtLeast
	default:
		job.State = trace.Completed
	}
	return nil
}

// machineSize is the least that the row's resources, as in 0-3 7, allow. Without them it is 0.
func (r *result) machineSize() int64 {
	highest, known := tabular.Digits(r.Allocated[strings.LastIndexAny(r.Allocated, " -")+1:])
	if !known {
		return 0
	}
	return max(highest+1, int64(r.Resources.value.Or(1)))
}
