package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/internal/sim/infer"
	"github.com/jobtrace/jobtrace/lib/format"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// drainInput is traces, or Moab logs with any other files of the same cluster.
type drainInput struct {
	Files   []string   `arg:"" optional:"" name:"file" help:"Traces or Moab server logs, plain or compressed. Default: standard input."`
	Partial bool       `help:"Accept a trace that was cut short."`
	MaxGap  units.Span `min:"1s" placeholder:"SPAN" help:"Longest silence in a Moab log over which a node's state holds (default: 1h)."`
	SkipBad bool       `help:"Count the lines of a Moab log that cannot be read and go on."`
}

// measure feeds the input to the meter, and returns a name for each of its results.
func (in *drainInput) measure(env *cli.Env, meter *drain.Meter) (names []string, err error) {
	importer := format.Importer{Remarks: env.Remarks}
	importer.SkipBad, importer.MaxGap = in.SkipBad, in.MaxGap.Or(0)
	if len(in.Files) == 0 {
		if cli.IsTerminal(os.Stdin) {
			return nil, cli.Usagef("give a trace or Moab logs, as in: tracebuild | simrun --drain | tracestat drain")
		}
		in.Files = []string{"-"}
	}
	files := make([]*probedFile, len(in.Files))
	for i, path := range in.Files {
		if files[i], err = probe(path); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(files, func(f *probedFile) bool { return f.isMoab }) {
		if len(files) == 1 {
			env.Unused("on a Moab log, which does not describe its nodes; give --class", "class-by")
		}
		return nil, importAll(&importer, files, meter)
	}
	env.Unused("on a trace; give it to the command that reads the Moab logs", "max-gap", "skip-bad")
	return in.measureTraces(env, files, meter)
}

func (in *drainInput) measureTraces(env *cli.Env, files []*probedFile, meter *drain.Meter) (names []string, err error) {
	for _, file := range files {
		content, err := file.open()
		if err != nil {
			return nil, err
		}
		reader, name := trace.NewReader(content, file.name), file.name
		reader.Partial, reader.Remarks = in.Partial, env.Remarks
		err = trace.EachSorted(reader, func(t *trace.Trace) error {
			if err := inferNodes(env, t); err != nil {
				return err
			}
			if err := t.WriteAll(meter); err != nil {
				return err
			}
			if run := t.Header.Run; run != nil {
				name = cmp.Or(run.Name, name)
				if run.Repeat.IsSet() {
					name += ", repeat " + run.Repeat.String()
				}
			}
			names = append(names, name)
			name = fmt.Sprint("trace ", len(names)+1)
			return nil
		})
		if err := errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// inferNodes gives a history that has no nodes those of its node lists, which an estimate needs.
func inferNodes(env *cli.Env, t *trace.Trace) error {
	if t.Machine.HasHardware() {
		return nil
	}
	hasStates, hasLists := false, false
	err := t.Preview(func(record trace.Record) error {
		switch r := record.(type) {
		case *trace.NodeState:
			hasStates = true
		case *trace.Job:
			hasLists = hasLists || r.Nodelist != ""
		}
		return nil
	})
	if err != nil || hasStates || !hasLists {
		return err
	}
	env.Remarks.Sayf("the trace has no machine, so its nodes are those that jobs ran on; give the real one with tracedit --conf")
	return infer.Hardware(t, nil)
}

// importAll makes one trace of the files, as tracebuild would.
func importAll(importer *format.Importer, files []*probedFile, out trace.Sink) error {
	var recognised []*format.File
	for _, file := range files {
		if file.isEmpty { // As a log is just after its rotation.
			importer.Remarks.Sayf("%s is empty", file.name)
			continue
		}
		known, err := format.Recognise(file.name, file.open, nil)
		if err != nil {
			return err
		}
		recognised = append(recognised, known)
	}
	return importer.Import(out, recognised...)
}

// probedFile is a file whose head was looked at.
type probedFile struct {
	name            string
	open            func() (io.ReadCloser, error) // At its start, even if it is a pipe.
	isMoab, isEmpty bool
}

func probe(path string) (*probedFile, error) {
	file, name, err := cli.OpenFile(path)
	if err != nil {
		return nil, err
	}
	var head bytes.Buffer
	// Whatever is wrong with the file, its real reader says so.
	known, err := format.Recognise(name, func() (io.ReadCloser, error) { return io.NopCloser(io.TeeReader(file, &head)), nil }, nil)
	probed := &probedFile{name: name, isMoab: err == nil && known.Format.Name == "moab", isEmpty: head.Len() == 0}
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode().IsRegular() {
		probed.open = func() (io.ReadCloser, error) { return os.Open(path) }
		return probed, file.Close()
	}
	probed.open = func() (io.ReadCloser, error) { return io.NopCloser(io.MultiReader(&head, file)), nil }
	return probed, nil
}
