// Package batsim reads the workloads and the results of the Batsim simulator.
package batsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Workload is Batsim's input.
var Workload = foreign.Format{
	Name: "batsim", Summary: "a Batsim workload", Read: readWorkload,
	Recognise: func(head []byte, _ bool) bool {
		has := func(word string) bool { return bytes.Contains(head, []byte(word)) }
		return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && (has(`"subtime"`) || has(`"nb_res"`) || has(`"profiles"`) && has(`"delay"`))
	},
}

const maxSeconds = math.MaxInt32

// ids numbers the jobs whose id is a name.
type ids struct{ next int64 }

// of reads 12, or w0!12, which names its workload too.
func (i *ids) of(in *foreign.Input, name string) int64 {
	id, isNumber := tabular.Digits(name[strings.LastIndexByte(name, '!')+1:])
	if !isNumber {
		id = i.next
		in.Remarks.Count(1, "job", "its id is no number, so it is numbered after those before it")
	}
	i.next = max(i.next, id+1)
	return id
}

func seconds(x float64) int64 { return int64(math.Round(x)) }

type workloadJob struct {
	ID       json.RawMessage
	Subtime  *float64
	Walltime float64
	Res      float64
	Profile  string
}

type profile struct {
	Type           string
	Delay, Runtime *float64
	Seq            []string
	Repeat         *float64
}

// workload holds its jobs back, because their run times are in the profiles, which may come last.
type workload struct {
	in       *foreign.Input
	document *tabular.JSON
	jobs     trace.Spool
	ids      ids
	hasJobs  bool
	size     float64
	profiles map[string]profile
	runTimes map[string]opt.Float
}

func readWorkload(in *foreign.Input, out trace.Sink) error {
	w := workload{in: in, document: tabular.NewJSON(in, in.Name), runTimes: map[string]opt.Float{}}
	defer w.jobs.Close()
	if err := w.document.EachMember(w.readMember); err != nil {
		return err
	}
	if !w.hasJobs {
		return fmt.Errorf(`%s: cannot be replayed: it has no list of "jobs"`, in.Name)
	}
	in.Remarks.Sayf("Batsim's times are rounded to whole seconds, and each of its resources is one CPU")
	if 0 < w.size && w.size <= math.MaxInt32 {
		if err := out.Write(&cluster.Pool{CPUs: int64(w.size)}); err != nil {
			return err
		}
	}
	return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		job := record.(*trace.Job)
		if err := w.setDuration(job); err != nil {
			return in.BadRow(job.Origin.Line, err)
		}
		return out.Write(job)
	}), &w.jobs)
}

func (w *workload) readMember(name string) error {
	var bad, err error
	switch line := w.document.Line(); name {
	case "jobs":
		w.hasJobs = true
		return w.document.EachItem(w.readJob)
	case "nb_res", "profiles":
		if name == "nb_res" {
			bad, err = w.document.Decode(&w.size)
		} else {
			bad, err = w.document.Decode(&w.profiles)
		}
		if bad != nil {
			return fmt.Errorf("%s:%d: %s: %w", w.in.Name, line, name, bad)
		}
		return err
	}
	return w.document.Skip()
}

func (w *workload) readJob() error {
	var j workloadJob
	line := w.document.Line()
	bad, err := w.document.Decode(&j)
	switch {
	case err != nil:
		return err
	case bad != nil:
	case j.Subtime == nil || *j.Subtime < 0 || max(*j.Subtime, j.Walltime, j.Res) > maxSeconds || j.Res < 1:
		bad = errors.New("a job needs a subtime from 0 up and a res from 1 up")
	default:
		return w.jobs.Write(&trace.Job{
			ID: w.ids.of(w.in, strings.Trim(string(j.ID), `"`)), Name: j.Profile, Submit: w.in.Origin + seconds(*j.Subtime),
			TimeLimit: opt.Positive(int64(math.Ceil(max(j.Walltime, 0)))), Tasks: opt.Of(int64(j.Res)),
			Origin: trace.Origin{File: w.in.Name, Line: line},
		})
	}
	return w.in.BadRow(line, bad)
}

func (w *workload) setDuration(job *trace.Job) error {
	p, defined := w.profiles[job.Name]
	runTime, known := w.runTime(job.Name, 0).Get()
	switch {
	case !defined:
		return fmt.Errorf("the profile %q is not defined", job.Name)
	case known:
		job.Duration = opt.Of(seconds(runTime))
	case job.TimeLimit.IsSet():
		job.Duration, job.DurationIs = job.TimeLimit, trace.Guess
		w.in.Remarks.Count(1, "job",
			"its profile's run time depends on Batsim's platform, so the walltime stands in; import Batsim's results for the real one")
	default:
		return fmt.Errorf("the profile %q (%s) has no run time without Batsim's platform, and the job no walltime; import Batsim's results instead", job.Name, p.Type)
	}
	return nil
}

// runTime is known for a delay, and for a sequence of profiles whose run times are known.
func (w *workload) runTime(name string, depth int) opt.Float {
	const deepest = 100
	if runTime, done := w.runTimes[name]; done || depth > deepest {
		return runTime
	}
	w.runTimes[name] = opt.Float{} // A sequence that holds itself has none.
	p, total := w.profiles[name], -1.0
	switch {
	case p.Delay != nil:
		total = *p.Delay
	case p.Runtime != nil:
		total = *p.Runtime
	case len(p.Seq) > 0:
		total = 0
		for _, part := range p.Seq {
			total += w.runTime(part, depth+1).Or(math.NaN())
		}
		if p.Repeat != nil {
			total *= *p.Repeat
		}
	}
	if 0 <= total && total <= maxSeconds {
		w.runTimes[name] = opt.OfFloat(total)
	}
	return w.runTimes[name]
}
