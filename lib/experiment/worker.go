package experiment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/jobtrace/jobtrace/lib/experiment/internal/jitter"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Task is one run, as its worker sees it.
type Task struct {
	Options  json.RawMessage // The design's.
	Settings []Setting
	Seed     int64
	// Trace is sorted and jittered, and its header names the run.
	Trace   *trace.Trace
	Out     trace.Sink // Takes the whole result, from header to end.
	Remarks *remark.Log
}

// Perform does one run of the experiment in a folder, and is all that a worker's process does.
// An error of simulate goes to the experiment; Perform returns only those that cannot.
// If the experiment's process dies on this host, the worker sends itself SIGTERM.
func Perform(number int, path string, simulate func(Task) error) error {
	go endWithParent()
	var p plan
	if err := loadJSON(folder{path: path}.state(planFile), &p); err != nil {
		return err
	}
	runs := p.Runs
	if number < 1 || number > len(runs) {
		return fmt.Errorf("the experiment in %s has no run %d", path, number)
	}
	run := runs[number-1]
	if err := run.readHeader(); err != nil {
		return err
	}
	f, err := folderAt(path, len(runs))
	if err != nil {
		return err
	}
	var r report
	remarks := remark.New(func(line string) { r.Remarks = append(r.Remarks, line) })
	checksum := crc32.NewIEEE()
	err = f.replace(f.result(number), func(out io.Writer) error {
		writer := trace.NewWriter(io.MultiWriter(out, checksum))
		err := p.read(f, run, remarks, func(t *trace.Trace) error {
			return simulate(Task{p.Options, run.Settings, run.Header.Seed.Or(0), t, writer, remarks})
		})
		return cmp.Or(err, writer.Close())
	})
	if err != nil {
		r.Error = err.Error()
	} else {
		r.Checksum = checksum.Sum32()
		remarks.Flush()
	}
	return f.saveJSON(f.report(number), r)
}

// endWithParent waits on the pipe that Local gives as standard input, and never writes to.
func endWithParent() {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}
}

// read calls visit with a run's input.
func (p *plan) read(f folder, r run, remarks *remark.Log, visit func(*trace.Trace) error) error {
	file, err := os.Open(f.scratch(inputFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	var source trace.Source = withoutOrigins{p.Inputs[r.Input].open(file)}
	if p.Jitter > 0 {
		var groups []jitter.Groups
		if err := loadJSON(f.scratch(groupsFile), &groups); err != nil {
			return err
		}
		source = groups[r.Input].Apply(source, r.Header.Seed.Or(0), remarks)
	}
	return trace.Each(source, func(t *trace.Trace) error {
		t.Header.Run = &r.Header
		if p.Jitter > 0 {
			t.Header.Change(fmt.Sprintf("simrun --jitter %ds", p.Jitter))
		}
		return visit(t)
	})
}

// withoutOrigins makes errors name a job by its id, because a line number in the worker's copy would tell the user nothing.
type withoutOrigins struct{ trace.Source }

func (u withoutOrigins) Next() (trace.Record, error) {
	record, err := u.Source.Next()
	if job, isJob := record.(*trace.Job); isJob {
		job.Origin = trace.Origin{}
	}
	return record, err
}
