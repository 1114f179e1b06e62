package compare

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Run is one trace of a comparison. The repeats of one set of settings share a name.
type Run struct {
	Name    string
	Summary *metrics.Summary
	Failure string // Why the run did not finish, if it did not. Its summary is then not used.

	setup *setup
}

// setup is what an administrator could change about the cluster of a run.
type setup struct {
	machine      cluster.Machine
	reservations []trace.Reservation
}

// Reader measures runs so that they can be compared. The first that it reads must be the baseline's.
type Reader struct {
	Options metrics.Options

	question *Question // Set where the baseline's header says that the runs come from a search.
	seen     map[string]bool
}

// Read measures a sorted trace. If also is not nil, it is given the timeline too.
func (r *Reader) Read(t *trace.Trace, also trace.Sink) (Run, error) {
	if err := r.prepare(&t.Header); err != nil {
		return Run{}, err
	}
	collector, err := metrics.NewCollector(&t.Header, &t.Machine, r.Options)
	if err != nil {
		return Run{}, err
	}
	s := &setup{machine: t.Machine}
	meter := &drain.Meter{Options: drain.Options{From: r.Options.From, To: r.Options.To}}
	unmeasurable := t.WriteHead(meter)
	err = trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if reservation, is := record.(*trace.Reservation); is {
			s.reservations = append(s.reservations, *reservation)
		}
		if unmeasurable == nil {
			unmeasurable = meter.Write(record)
		}
		if also != nil {
			if err := also.Write(record); err != nil {
				return err
			}
		}
		return collector.Write(record)
	}), t)
	if err != nil {
		return Run{}, err
	}
	run := Run{Summary: collector.Summary()}
	run.Name = run.Summary.Run
	if unmeasurable == nil && meter.Write(&t.End) == nil { // A run without nodes has no drain, and is compared all the same.
		run.Summary.Drain = meter.Results[0].DrainShare
	}
	// One setup serves all repeats, and a sweep may have thousands.
	if key := fmt.Sprint(run.Name, t.Header.Changes); run.Summary.Repeat.Or(1) == 1 || !r.seen[key] {
		run.setup, r.seen[key] = s, true
	}
	return run, nil
}

func (r *Reader) prepare(header *trace.Header) (err error) {
	var search *trace.Search
	if header.Run != nil {
		search = header.Run.Search
	}
	if r.seen != nil {
		if r.question != nil && search != nil && len(search.Trials) > 0 {
			r.question.Search = *search
		}
		return nil
	}
	r.seen = map[string]bool{}
	r.Options.Roster, r.Options.UntilLastSubmit = new(metrics.Roster), true
	if search == nil {
		return nil
	}
	if r.question, err = ParseQuestion(*search); err != nil {
		return fmt.Errorf("the search in the header: %w", err)
	}
	r.Options.Metrics = slices.Concat(r.question.Metrics(), r.Options.Metrics)
	return nil
}

// Names returns a name for each trace of some files, given their headers. Repeats share one, and
// all other runs have their own: that in the header, or else the file's.
func Names(paths []string, headers [][]trace.Header) (names []string) {
	type repeat struct {
		name   string
		number int64
	}
	// Where two files hold the same repeat of a name, they are different experiments.
	seen, clash := map[repeat]bool{}, false
	for _, header := range slices.Concat(headers...) {
		if header.Run != nil {
			r := repeat{header.Run.Name, header.Run.Repeat.Or(1)}
			clash = clash || seen[r] && len(paths) > 1
			seen[r] = true
		}
	}
	unnamed := map[string]string{} // Repeats with no name take that of their first file.
	for i, file := range paths {
		if slices.Index(paths, file) < i {
			file += fmt.Sprintf(" (%d)", i+1)
		}
		for j, header := range headers[i] {
			name := nameIn(file, header.Run, j, len(headers[i]), clash)
			if header.Run != nil && header.Run.Name == "" && header.Run.Repeat.IsSet() && !clash {
				key := fmt.Sprint(header.Source, header.Options, header.Changes,
					header.Run.Of, header.Run.Seed.Or(0)-header.Run.Repeat.Or(0))
				if unnamed[key] == "" {
					unnamed[key] = name
				}
				name = unnamed[key]
			}
			names = append(names, name)
		}
	}
	return names
}

func nameIn(file string, run *trace.Run, place, traces int, clash bool) string {
	if run == nil {
		run = new(trace.Run)
	}
	switch {
	case run.Name != "" && clash:
		return file + ": " + run.Name
	case run.Name != "":
		return run.Name
	case file == "-" && run.Repeat.IsSet():
		return "unchanged"
	case traces == 1 || run.Repeat.IsSet():
		return file
	case file == "-":
		return fmt.Sprint("trace ", place+1)
	}
	return fmt.Sprintf("%s: trace %d", file, place+1)
}
