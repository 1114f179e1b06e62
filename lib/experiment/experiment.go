// Package experiment runs a trace many times, with jittered submit times: under a sweep of settings,
// under scenarios, or in a search for the best settings. It joins the results into one stream.
//
// Each run is a process of its own, which reads its work from a folder and leaves its result
// there; see [Perform]. An [Executor] only decides where those processes run, so the
// results are the same bytes on one core, on many, and in a Slurm job array.
package experiment

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tempfile"
	"github.com/jobtrace/jobtrace/lib/experiment/internal/jitter"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Experiment is a design and the traces that it is applied to.
type Experiment struct {
	plan   plan
	traces []given
	staged *os.File // The inputs, one after another.
	size   int64
	// There is one of each of these for each input.
	headers []trace.Header
	groups  []jitter.Groups
}

// given is a trace that was added to the experiment.
type given struct {
	name   string
	inputs []int // The place of its input: as it is, and then as each scenario has edited it.
}

// New returns an experiment with no trace yet. Close it.
func New(design Design) (*Experiment, error) {
	if err := design.Validate(); err != nil {
		return nil, err
	}
	staged, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	return &Experiment{plan: plan{Design: design}, staged: staged}, nil
}

// Close releases the temporary space.
func (e *Experiment) Close() { _ = e.staged.Close() }

// Add reads a sorted trace to its end, and keeps it for the runs, also as each scenario edits it.
func (e *Experiment) Add(t *trace.Trace) error {
	if (len(e.traces)+1)*e.plan.runsPerTrace() > maxRuns {
		return errTooManyRuns
	}
	if err := e.stage(t); err != nil {
		return err
	}
	unedited := len(e.plan.Inputs) - 1
	added := given{inputs: []int{unedited}}
	byFlags := map[string]int{"": unedited}
	for _, scenario := range e.plan.Scenarios {
		flags := strings.Join(scenario.Flags, "\x00")
		if _, isStaged := byFlags[flags]; !isStaged {
			if err := e.stageEdited(unedited, scenario); err != nil {
				return fmt.Errorf("scenario %s: %w", scenario.Name, err)
			}
			byFlags[flags] = len(e.plan.Inputs) - 1
		}
		added.inputs = append(added.inputs, byFlags[flags])
	}
	e.traces = append(e.traces, added)
	return nil
}

func (e *Experiment) stageEdited(unedited int, scenario Scenario) error {
	var edited trace.Spool
	defer edited.Close()
	if err := scenario.Edit(&edited, withoutOrigins{e.plan.Inputs[unedited].open(e.staged)}); err != nil {
		return err
	}
	return trace.EachSorted(&edited, e.stage)
}

func (e *Experiment) stage(t *trace.Trace) error {
	digest := sha256.New()
	writer := trace.NewWriter(io.MultiWriter(e.staged, digest))
	survey := jitter.NewSurvey(&t.Header, e.plan.Jitter)
	err := t.WriteAll(trace.SinkFunc(func(record trace.Record) error {
		survey.Add(record)
		return writer.Write(record)
	}))
	if err != nil {
		return err
	}
	end, err := e.staged.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	in := input{Offset: e.size, Size: end - e.size, Digest: hex.EncodeToString(digest.Sum(nil))}
	groups, err := survey.Groups(in.open(e.staged))
	e.size = end
	e.plan.Inputs = append(e.plan.Inputs, in)
	e.headers = append(e.headers, t.Header)
	e.groups = append(e.groups, groups)
	return err
}

func (in input) open(all io.ReaderAt) trace.Source {
	return trace.NewReader(io.NewSectionReader(all, in.Offset, in.Size), "the experiment's copy of its input")
}

// Rehearse calls try with each variant, and the trace that it will run on but with no timeline,
// so that what would fail is found before the first run starts.
func (e *Experiment) Rehearse(variants []Variant, try func(Variant, *trace.Trace) error) error {
	heads := make([]trace.Buffer, len(e.plan.Inputs))
	errRead := errors.New("the head has been read")
	for i, in := range e.plan.Inputs {
		err := trace.Each(in.open(e.staged), func(t *trace.Trace) error {
			return errors.Join(t.WriteHead(&heads[i]), heads[i].Write(&trace.End{}), errRead)
		})
		if !errors.Is(err, errRead) {
			return err
		}
	}
	for _, given := range e.traces {
		for _, variant := range variants {
			head := heads[given.inputs[variant.scenario]] // Reading this copy leaves the records in place.
			if err := trace.Each(&head, func(t *trace.Trace) error { return try(variant, t) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// nameInputs tells several traces apart by the edits that they do not share, or else by their places.
func (e *Experiment) nameInputs() error {
	if len(e.traces) == 0 {
		return errors.New("the experiment has no trace")
	}
	if len(e.traces) == 1 {
		return nil
	}
	changesOf := func(g given) []string { return e.headers[g.inputs[0]].Changes }
	shared := slices.DeleteFunc(slices.Clone(changesOf(e.traces[0])), func(change string) bool {
		return slices.ContainsFunc(e.traces, func(g given) bool { return !slices.Contains(changesOf(g), change) })
	})
	names := map[string]bool{}
	for i, g := range e.traces {
		e.traces[i].name = changesBeyond(changesOf(g), shared)
		if e.traces[i].name == "" {
			e.traces[i].name = "unchanged"
		}
		names[e.traces[i].name] = true
	}
	if len(names) < len(e.traces) {
		for i := range e.traces {
			e.traces[i].name = fmt.Sprint("trace ", i+1)
		}
	}
	return nil
}

func changesBeyond(changes, shared []string) string {
	own := slices.DeleteFunc(slices.Clone(changes), func(change string) bool { return slices.Contains(shared, change) })
	return strings.ReplaceAll(strings.Join(own, "; "), "tracedit ", "")
}

// Namer names the traces of a stream that is simulated as it is read, with no experiment.
type Namer struct {
	Several bool // The stream is known to hold more than one trace, so the first needs a name too.

	first []string // The changes of the first.
	names []string
}

// Name gives a header that has no run one that is named by its edits beyond the first trace's, or else by its place.
func (n *Namer) Name(header *trace.Header) {
	if len(n.names) == 0 {
		n.first = header.Changes
	}
	name := changesBeyond(header.Changes, n.first)
	if name == "" || slices.Contains(n.names, name) {
		name = fmt.Sprint("trace ", len(n.names)+1)
	}
	n.names = append(n.names, name)
	if header.Run == nil && (n.Several || len(n.names) > 1) {
		header.Run = &trace.Run{Name: name}
	}
}
