// Package ub reads the workloads of the University at Buffalo's Slurm simulator.
package ub

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Events is the current form: one sbatch command a line, with its time.
var Events = foreign.Format{
	Name: "ub-events", Summary: "the UB simulator's .events", Read: readEvents,
	Recognise: func(head []byte, whole bool) bool {
		return slices.ContainsFunc(tabular.FirstLines(head, whole, 20), func(line []byte) bool {
			return bytes.HasPrefix(bytes.TrimSpace(line), []byte("-")) && bytes.Contains(line, []byte(submitEvent))
		})
	},
}

const (
	submitEvent = "submit_batch_job"
	idPrefix    = "jobid_"
)

type eventReader struct {
	in    *foreign.Input
	job   trace.Job
	words []string
	// The simulator's own options, in seconds.
	walltime, cancelIn opt.Float
	id                 opt.Int
	nextID             int64
	endless, numbered  int64
}

func readEvents(in *foreign.Input, out trace.Sink) error {
	r := eventReader{in: in, nextID: 1}
	err := in.Text().EachLine(func(raw []byte, number int64) error {
		line := tabular.Trim(string(raw))
		if line == "" || line[0] == '#' {
			return nil
		}
		isJob, err := r.parse(line)
		if err != nil {
			return in.BadRow(number, err)
		} else if !isJob {
			return nil
		}
		r.job.Origin = trace.Origin{File: in.Name, Line: number}
		return out.Write(&r.job)
	})
	in.Remarks.Count(r.endless, "job",
		"no end of its own (a negative or missing -sim-walltime), so it runs until its time limit kills it")
	in.Remarks.Count(r.numbered, "job", "no id in its name, so numbered after the job before it")
	return err
}

func (r *eventReader) split(line string) (err error) {
	if strings.Contains(line, `"`) || strings.Contains(line, `'`) || strings.Contains(line, `\`) {
		r.words, err = sbatch.Split(line)
		return err
	}
	r.words = r.words[:0]
	for at, start := 0, 0; at <= len(line); at++ {
		if at == len(line) || line[at] <= ' ' {
			if at > start {
				r.words = append(r.words, line[start:at])
			}
			start = at + 1
		}
	}
	return nil
}

func (r *eventReader) parse(line string) (isJob bool, err error) {
	event, command, _ := strings.Cut(line, "|")
	if err := r.split(event); err != nil {
		return false, err
	}
	kind, at := valueOf(r.words, "-e"), valueOf(r.words, "-dt")
	offset, err := parseSeconds("-dt", at)
	switch {
	case kind == "" || at == "":
		return false, errors.New("the line does not begin like -dt 10 -e " + submitEvent + " |")
	case err != nil || offset < 0:
		return false, fmt.Errorf("-dt: %.40q is not a number of seconds from the start", at)
	case kind != submitEvent:
		r.in.Remarks.Count(1, "event", "left out, being no "+submitEvent)
		return false, nil
	}
	r.job = trace.Job{Submit: r.in.Origin + int64(offset)}
	if err := r.split(command); err != nil {
		return false, err
	}
	if err := r.takeOwnOptions(); err != nil {
		return false, err
	}
	ignored, err := sbatch.Apply(&r.job, r.words)
	for _, option := range ignored {
		r.in.Remarks.Count(1, "job", "its option "+option+" is not modelled")
	}
	if err == nil {
		r.finish()
	}
	return err == nil, err
}

func valueOf(words []string, option string) string {
	if i := slices.Index(words, option); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

func parseSeconds(option, word string) (float64, error) {
	if whole, plain := tabular.Digits(strings.TrimSuffix(word, ".00")); plain && whole <= math.MaxInt32 {
		return float64(whole), nil
	}
	seconds, err := strconv.ParseFloat(word, 64)
	if err != nil || !(math.Abs(seconds) <= math.MaxInt32) {
		return 0, fmt.Errorf("%s: %.40q is not a number of seconds", option, word)
	}
	return seconds, nil
}

// takeOwnOptions leaves only sbatch's options among the words.
func (r *eventReader) takeOwnOptions() error {
	r.walltime, r.cancelIn, r.id = opt.Float{}, opt.Float{}, opt.Int{}
	kept := r.words[:0]
	for i := 0; i < len(r.words); i++ {
		word := r.words[i]
		if word != "-sim-walltime" && word != "-cancel-in" && word != "-jid" {
			if len(word) > len("after:"+idPrefix) { // A dependency names its targets as -J does.
				word = strings.ReplaceAll(word, ":"+idPrefix, ":")
			}
			kept = append(kept, word)
			continue
		}
		i++
		if i == len(r.words) {
			return errors.New(word + " needs a value")
		}
		value, err := parseSeconds(word, r.words[i])
		switch {
		case err != nil:
			return err
		case word == "-jid":
			r.id = opt.Positive(int64(value))
		case word == "-cancel-in":
			r.cancelIn = opt.OfFloat(value)
		default:
			r.walltime = opt.OfFloat(value)
		}
	}
	r.words = kept
	return nil
}

func (r *eventReader) finish() {
	job := &r.job
	if id, named := tabular.Digits(strings.TrimPrefix(job.Name, idPrefix)); named && strings.HasPrefix(job.Name, idPrefix) {
		r.id = cmp.Or(r.id, opt.Of(id))
	}
	if !r.id.IsSet() {
		r.numbered++
	}
	job.ID = r.id.Or(r.nextID)
	r.nextID = job.ID + 1
	if delay := r.cancelIn.Or(-1); delay >= 0 {
		job.Cancel = opt.Of(job.Submit + int64(delay))
	}
	job.Duration = opt.Of(int64(math.Round(r.walltime.Or(-1))))
	if r.walltime.Or(-1) < 0 {
		// Long enough to be killed under any usual overtime.
		job.Duration = opt.Of(min(job.Limit().Or(units.Year)+units.Day, units.Unlimited))
		job.DurationIs = trace.AtLeast
		r.endless++
	}
}
