package experiment

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Executor is where the runs are done: [Local] or [Slurm].
type Executor interface {
	// scratch returns where a temporary folder goes, or "" for TMPDIR.
	scratch() string
	// execute returns once every run has been sent to work.ended, or else once none is left running.
	execute(ctx context.Context, work work) error
}

// work is what an executor is given.
type work struct {
	folder  folder
	worker  []string
	numbers []int
	ended   chan<- ending // It never blocks.
	remarks *remark.Log
}

// ending is how a run's process ended, in case it left no report.
type ending struct {
	number int
	how    string
}

// Options say how an experiment is carried out. They do not change its results.
type Options struct {
	// Worker is a command that calls Perform with the two arguments that are added to it:
	// a run's number and a folder.
	Worker   []string
	Executor Executor // Nil is Local.
	// Folder keeps each finished run. Those that it holds already are not run again.
	Folder   string
	Remarks  *remark.Log
	Progress func(ended, runs int64)

	searchFolder string // The folder above that of a search's round.
	isTrial      bool   // The runs are a round of a search, whose remarks the last round will make.
}

// Run writes one trace for each run, in sweep order. A run that fails does not stop the others:
// its trace is a header and an end with the error, and Run returns an error after the last run.
// If out has a Flush method, it is called after each trace.
func (e *Experiment) Run(ctx context.Context, out io.Writer, options Options) error {
	if err := e.nameInputs(); err != nil {
		return err
	}
	return e.carryOut(ctx, e.sweep(), copyTo(out), options)
}

// copyTo returns what writes each run's trace to a stream.
func copyTo(out io.Writer) func(io.Reader) error {
	return func(text io.Reader) error {
		if _, err := io.Copy(out, text); err != nil {
			return err
		}
		if buffered, isBuffered := out.(interface{ Flush() error }); isBuffered {
			return buffered.Flush()
		}
		return nil
	}
}

// carryOut does some runs, and calls send with the trace of each in their order.
func (e *Experiment) carryOut(ctx context.Context, runs []run, send func(io.Reader) error, options Options) (err error) {
	if options.Executor == nil {
		options.Executor = Local{}
	}
	p := e.plan
	p.Runs = numbered(runs)
	c := &collector{Options: options, send: send, headers: e.headers, runs: p.Runs, endings: map[int]string{}}
	path := options.Folder
	if path == "" {
		if path, err = os.MkdirTemp(options.Executor.scratch(), "jobtrace-sweep-"); err != nil {
			return fmt.Errorf("making a folder for the runs: %w", err)
		}
		defer os.RemoveAll(path)
	}
	if c.folder, err = folderAt(path, len(c.runs)); err != nil {
		return err
	}
	release, err := c.folder.claim(&p, options.Remarks)
	if err != nil {
		return err
	}
	defer release()
	if err := e.writeInputs(c.folder); err != nil {
		return err
	}
	return c.collect(ctx)
}

// writeInputs puts into the folder what the workers read.
func (e *Experiment) writeInputs(f folder) error {
	return cmp.Or(f.save(f.scratch(inputFile), io.NewSectionReader(e.staged, 0, e.size)),
		f.saveJSON(f.scratch(groupsFile), e.groups))
}

// collector writes the results in order as they come in.
type collector struct {
	Options
	send    func(io.Reader) error
	folder  folder
	headers []trace.Header
	runs    []run
	endings map[int]string
	written int
	failed  int
	said    digest
}

func (c *collector) collect(ctx context.Context) error {
	numbers, err := c.resume()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan ending, len(numbers))
	var cause error
	go func() {
		defer close(ended)
		if len(numbers) > 0 {
			cause = c.Executor.execute(ctx, work{c.folder, c.Worker, numbers, ended, c.Remarks})
		}
	}()
	err = c.writeReady(ctx)
	for open := true; open && err == nil && c.written < len(c.runs); {
		var e ending
		if e, open = <-ended; open {
			c.endings[e.number] = e.how
			err = c.writeReady(ctx)
		}
	}
	if err != nil {
		cancel()
	}
	for range ended { // The folder must outlive the executor.
	}
	defer cancel()
	if err != nil {
		return err
	}
	return c.conclude(cmp.Or(ctx.Err(), cause))
}

// resume returns the runs that are still to be done.
func (c *collector) resume() (numbers []int, err error) {
	for number := 1; number <= len(c.runs); number++ {
		if c.folder.holds(number) {
			c.endings[number] = ""
			continue
		}
		numbers = append(numbers, number)
		if err := c.folder.forget(number); err != nil {
			return nil, err
		}
	}
	switch {
	case len(c.endings) == 0:
	case c.searchFolder != "":
		c.Remarks.Sayf("%s holds runs of this search already, which are not done again", c.searchFolder)
	default:
		c.Remarks.Sayf("%s holds %d of %s already", c.Folder, len(c.endings), remark.Plural(int64(len(c.runs)), "run"))
	}
	return numbers, nil
}

func (c *collector) writeReady(ctx context.Context) error {
	if c.Progress != nil {
		c.Progress(int64(len(c.endings)), int64(len(c.runs)))
	}
	for ctx.Err() == nil {
		how, ended := c.endings[c.written+1]
		if !ended {
			break
		}
		if err := c.write(c.written+1, how); err != nil {
			return err
		}
		c.written++
	}
	return nil
}

func (c *collector) write(number int, how string) error {
	report := c.folder.outcome(number, how)
	c.said.add(report.Remarks)
	if report.Error != "" {
		c.failed++
		c.Remarks.Sayf("%s failed: %s", c.runs[number-1], report.Error)
		// It is kept too, or a comparison of the folder's files would not miss it.
		if err := c.folder.save(c.folder.result(number), c.failure(number, report.Error)); err != nil {
			return err
		}
	}
	result, err := os.Open(c.folder.result(number))
	if err != nil {
		return err
	}
	if c.Folder == "" {
		err = os.Remove(result.Name())
	}
	return errors.Join(cmp.Or(err, c.send(result)), result.Close())
}

// failure returns the trace of a run that failed.
func (c *collector) failure(number int, cause string) io.Reader {
	r := &c.runs[number-1]
	header := c.headers[r.Input]
	header.Run, header.Simulation = &r.Header, nil
	var text bytes.Buffer
	writer := trace.NewWriter(&text)
	_, _ = writer.Write(&header), writer.Fail(errors.New(cause)) // Add has written this header before.
	return &text
}

// conclude is given the cause of an early end, if there was one.
func (c *collector) conclude(cause error) error {
	if c.written < len(c.runs) {
		if c.written > 0 && !c.isTrial { // Without this, a reader would take the finished runs for the whole experiment.
			_ = c.send(c.failure(c.written+1, "the sweep was stopped"))
		}
		return cause
	}
	if !c.isTrial {
		c.said.tell(c.Remarks, len(c.runs))
	}
	if c.failed == 0 {
		return nil
	}
	err := fmt.Errorf("%d of %s failed", c.failed, remark.Plural(int64(len(c.runs)), "run"))
	if c.Folder != "" {
		err = fmt.Errorf("%w; the same command tries only those again", err)
	}
	return err
}
