package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/base/tempfile"
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// runFiles is the input of a comparison.
type runFiles struct {
	env      *cli.Env
	paths    []string
	partial  bool
	override func(*trace.Trace)
	options  metrics.Options
	reader   *compare.Reader
	// copies, if not nil, keeps each pipe in TMPDIR by its place, so that it can be read again.
	copies map[int]*os.File
}

func (f *runFiles) close() {
	for _, file := range f.copies {
		_ = file.Close() // It has no name, and nothing more is read from it.
	}
}

// read measures and names all the runs. It reads on past a run of a sweep that failed, so that the failure can be reported.
func (f *runFiles) read() (runs []compare.Run, err error) {
	headers := make([][]trace.Header, len(f.paths))
	for i := range f.paths {
		err := f.eachTrace(i, func(t *trace.Trace, source *lenientReader) error {
			run, err := f.reader.Read(t, nil)
			if err != nil {
				return err
			}
			run.Failure, err = f.failureOf(&t.Header, source.takeIncomplete())
			runs, headers[i] = append(runs, run), append(headers[i], t.Header)
			return err
		})
		if err == nil && len(headers[i]) > 0 && (len(f.paths) == 1 || len(headers[i]) > 1) {
			err = checkSweep(f.env, headers[i], f.partial)
		}
		if err != nil {
			return nil, err
		}
	}
	for i, name := range compare.Names(f.paths, headers) {
		runs[i].Name = name
	}
	return runs, nil
}

// restartFrom makes the run at a place the one whose groups count.
func (f *runFiles) restartFrom(place int) error {
	f.options.Remarks = nil // They have been made.
	f.reader = &compare.Reader{Options: f.options}
	for i := range f.paths {
		err := f.eachTrace(i, func(t *trace.Trace, source *lenientReader) (err error) {
			if place == 0 {
				_, err = f.reader.Read(t, nil)
			} else {
				err = trace.Copy(trace.SinkFunc(func(trace.Record) error { return nil }), t)
			}
			place--
			_ = source.takeIncomplete() // The next reading reports it.
			return err
		})
		if err != nil || place < 0 {
			return err
		}
	}
	return nil
}

func (f *runFiles) failureOf(header *trace.Header, cut *trace.IncompleteError) (string, error) {
	switch {
	case cut == nil:
	case header.Run != nil:
		return cut.Summary(), nil
	case f.partial:
		f.env.Remarks.Sayf("%s; going on with what there is", cut.Summary())
	default:
		return "", cut
	}
	return "", nil
}

func (f *runFiles) eachTrace(place int, visit func(*trace.Trace, *lenientReader) error) error {
	file, name, err := cli.OpenFile(f.paths[place])
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	content, err := f.contentOf(place, file)
	if err != nil {
		return fmt.Errorf("keeping %s in TMPDIR: %w", name, err)
	}
	source := &lenientReader{Reader: trace.NewReader(content, name)}
	err = trace.EachSorted(source, func(t *trace.Trace) error {
		f.override(t)
		return visit(t, source)
	})
	if cut := source.takeIncomplete(); err == nil && cut != nil && !f.partial { // It was cut in the header of a further trace.
		return cut
	}
	return err
}

// contentOf returns the file itself, or its copy where it is a pipe that will be read again.
func (f *runFiles) contentOf(place int, file io.Reader) (io.Reader, error) {
	info, err := os.Stat(f.paths[place])
	if f.copies == nil || err == nil && info.Mode().IsRegular() && f.paths[place] != "-" {
		return file, nil
	}
	if f.copies[place] == nil {
		kept, err := tempfile.New()
		if err != nil {
			return nil, err
		}
		f.copies[place] = kept
		if _, err := io.Copy(kept, file); err != nil {
			return nil, err
		}
	}
	return io.NewSectionReader(f.copies[place], 0, math.MaxInt64), nil
}

// lenientReader notes that a trace is incomplete, and reads on.
type lenientReader struct {
	*trace.Reader
	incomplete *trace.IncompleteError
}

func (r *lenientReader) Next() (trace.Record, error) {
	record, err := r.Reader.Next()
	incomplete, is := errors.AsType[*trace.IncompleteError](err)
	if !is {
		return record, err
	}
	r.incomplete = incomplete
	return r.Next()
}

func (r *lenientReader) takeIncomplete() *trace.IncompleteError {
	incomplete := r.incomplete
	r.incomplete = nil
	return incomplete
}

// checkSweep refuses a stream that stops between two runs of its sweep.
func checkSweep(env *cli.Env, headers []trace.Header, partial bool) error {
	last := headers[len(headers)-1].Run
	if last == nil || !last.Number.IsSet() || last.Number.Or(0) >= last.Of.Or(0) {
		return nil
	}
	cause := fmt.Sprintf("the sweep stops after run %s of %s, so its writer was cut short", last.Number, last.Of)
	if !partial {
		return fmt.Errorf("%s (--partial accepts what there is)", cause)
	}
	env.Remarks.Sayf("%s; going on with what there is", cause)
	return nil
}
