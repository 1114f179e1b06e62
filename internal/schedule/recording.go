package schedule

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Run is one run of a scenario on real Slurm, in the layout of testdata/recordings.
type Run struct {
	Folder   string        `json:"-"` // It also holds the configuration.
	Name     string        `json:"-"`
	Version  string        `json:"-"`
	Timeline []trace.Event `json:"-"`
	Rate     int           `json:"clock_rate"`
	Lag      int64         `json:"max_lag"`
	Boot     int64         `json:"slurmctld_start"`
	Ready    int64         `json:"slurmctld_ready,omitzero"`
}

// meta is a recording's meta.json.
type meta struct {
	Version string          `json:"slurm_version"`
	Runs    map[string]*Run `json:"runs"`
}

// Load reads the runs of a recording.
func Load(folder string) (runs []*Run, err error) {
	var facts meta
	text, err := os.ReadFile(filepath.Join(folder, "meta.json"))
	if err := cmp.Or(err, json.Unmarshal(text, &facts)); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(facts.Runs)) {
		run := facts.Runs[name]
		run.Folder, run.Name, run.Version = folder, name, facts.Version
		if err := run.read(); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (r *Run) path() string { return filepath.Join(r.Folder, r.Name+".jsonl") }

func (r *Run) read() error {
	text, err := os.ReadFile(r.path())
	if err != nil {
		return err
	}
	return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if event, timed := trace.Clone(record).(trace.Event); timed {
			r.Timeline = append(r.Timeline, event)
		}
		return nil
	}), trace.NewReader(bytes.NewReader(text), r.path()))
}

// Save writes the runs of one recording.
func Save(runs []*Run) error {
	facts := meta{runs[0].Version, map[string]*Run{}}
	for _, run := range runs {
		facts.Runs[run.Name] = run
		if err := run.write(); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(facts, "", " ")
	return errors.Join(err, os.WriteFile(filepath.Join(runs[0].Folder, "meta.json"), append(text, '\n'), 0o666))
}

func (r *Run) write() (err error) {
	id := func(event trace.Event) int64 {
		if job, isJob := event.(*trace.Job); isJob {
			return job.ID
		}
		return sim.Never
	}
	slices.SortStableFunc(r.Timeline, func(a, b trace.Event) int {
		return cmp.Or(cmp.Compare(a.At(), b.At()), cmp.Compare(id(a), id(b)))
	})
	var lines []byte
	for _, event := range r.Timeline {
		if lines, err = trace.Append(lines, event); err != nil {
			return err
		}
		lines = append(lines, '\n')
	}
	return os.WriteFile(r.path(), lines, 0o666)
}

// Jobs returns the schedule that Slurm made.
func (r *Run) Jobs() Schedule { return Of(r.records()) }

func (r *Run) records() (records []trace.Record) {
	for _, event := range r.Timeline {
		records = append(records, event)
	}
	return records
}

// Visit shows the run as a trace with its machine.
func (r *Run) Visit(visit func(*trace.Trace) error) error {
	machine, err := slurmconf.Load(r.Folder, nil)
	if err != nil {
		return err
	}
	records := slices.Concat([]trace.Record{&trace.Header{}}, r.records(), []trace.Record{&trace.End{}})
	return trace.EachSorted(&trace.Buffer{Records: records}, func(t *trace.Trace) error {
		t.Machine = *machine
		return visit(t)
	})
}

// Options returns those under which the native engine stands for the recorded Slurm.
func (r *Run) Options() batch.Options {
	return batch.Options{SlurmVersion: cmp.Or(r.Version, "22.05"), Boot: opt.Of(r.Boot)}
}

// Simulate returns the schedule that the native engine makes of the same requests.
func (r *Run) Simulate() (Schedule, error) {
	var output trace.Buffer
	err := r.Visit(func(t *trace.Trace) error { return sim.Run(t, &output, sim.Options{Build: batch.Model(r.Options())}) })
	return Of(output.Records), err
}
