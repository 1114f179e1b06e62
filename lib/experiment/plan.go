package experiment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// plan is what a folder remembers of its experiment, and what a worker reads.
type plan struct {
	Design
	Search *Search `json:"search,omitempty"`
	Inputs []input `json:"inputs"`
	Runs   []run   `json:"runs"`
}

// input is one trace in the file of all inputs.
type input struct {
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	Digest string `json:"sha256"`
}

// run is one simulation of a plan.
type run struct {
	Header trace.Run `json:"-"`
	// Line is a trace's header with only that run in it, since encoding/json cannot read one.
	Line     json.RawMessage `json:"header"`
	Input    int             `json:"input"`
	Settings []Setting       `json:"settings"`
}

// sweep lists the runs in sweep order: by trace, then by variant, then by repeat.
func (e *Experiment) sweep() (runs []run) {
	variants := e.plan.Variants()
	for _, given := range e.traces {
		for _, variant := range variants {
			runs = append(runs, given.repeats(variant, e.plan.Seed, e.plan.Repeats)...)
		}
	}
	return runs
}

// repeats returns the runs of a variant on consecutive seeds. A count of 0 gives one, which is not called a repeat.
func (g *given) repeats(v Variant, firstSeed int64, count int) (runs []run) {
	name := g.name + v.name
	if g.name != "" && v.name != "" {
		name = g.name + ": " + v.name
	}
	for repeat := range int64(max(count, 1)) {
		header := trace.Run{
			Name: name, Settings: v.labels, Seed: opt.Of(firstSeed + repeat), Scenario: v.IsScenario() || v.name == baselineName,
		}
		if count > 0 {
			header.Repeat = opt.Of(repeat + 1)
		}
		runs = append(runs, run{Header: header, Input: g.inputs[v.scenario], Settings: v.Settings})
	}
	return runs
}

// numbered completes the runs' headers.
func numbered(runs []run) []run {
	for i := range runs {
		runs[i].Header.Number, runs[i].Header.Of = opt.Of(int64(i+1)), opt.Of(int64(len(runs)))
		runs[i].Line, _ = trace.Append(nil, &trace.Header{Run: &runs[i].Header}) // A worker reports one that is missing.
	}
	return runs
}

// readHeader restores the header of a run that was read from a plan.
func (r *run) readHeader() error {
	return trace.Each(trace.NewReader(bytes.NewReader(r.Line), planFile), func(t *trace.Trace) error {
		r.Header = *cmp.Or(t.Header.Run, new(trace.Run))
		return nil
	})
}

// String names a run in a message.
func (r run) String() string {
	var about []string
	if r.Header.Name != "" {
		about = append(about, r.Header.Name)
	}
	if r.Header.Repeat.IsSet() {
		about = append(about, "repeat "+r.Header.Repeat.String())
	}
	if len(about) == 0 {
		return "run " + r.Header.Number.String()
	}
	return fmt.Sprintf("run %s (%s)", r.Header.Number, strings.Join(about, ", "))
}

// difference says how another plan would give other results, or returns "".
func (p *plan) difference(other *plan) string {
	switch {
	case !sameJSON(p.Scenarios, other.Scenarios):
		return "other scenarios"
	case !slices.Equal(p.Inputs, other.Inputs):
		return "another trace or machine"
	case !sameJSON(p.Axes, other.Axes):
		return "other keys or values"
	case !sameJSON(p.Search, other.Search):
		return "another search"
	case p.Repeats != other.Repeats || p.Jitter != other.Jitter || p.Seed != other.Seed:
		return "other repeats, jitter or seed"
	case p.Version != other.Version:
		return "another version of the simulator"
	case !sameJSON(p.Options, other.Options) || !sameJSON(p.Runs, other.Runs):
		return "other options"
	}
	return ""
}

func sameJSON[T any](a, b T) bool {
	textA, _ := json.Marshal(a) // What is not JSON fails when the plan is saved.
	textB, _ := json.Marshal(b)
	return slices.Equal(textA, textB)
}
