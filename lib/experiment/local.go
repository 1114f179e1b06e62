package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// timeToStop is how long a worker has to clean up after SIGTERM.
	timeToStop = 20 * time.Second
	// signalLead is how far Ctrl-C may reach a worker ahead of this process.
	signalLead = 200 * time.Millisecond
)

// Local runs the workers on this host.
type Local struct {
	Parallel int // The most at a time. 0 is one for each core.
}

func (Local) scratch() string { return "" }

func (l Local) execute(ctx context.Context, w work) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(cmp.Or(l.Parallel, runtime.GOMAXPROCS(0)))
	for _, number := range w.numbers {
		if ctx.Err() == nil {
			workers.Go(func() error { return w.runHere(ctx, number) })
		}
	}
	return workers.Wait()
}

// runHere returns an error only if the worker cannot be started.
func (w work) runHere(ctx context.Context, number int) error {
	log, err := os.Create(w.folder.log(number))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // The worker wrote it.
	worker := exec.CommandContext(ctx, w.worker[0], slices.Concat(w.worker[1:], []string{strconv.Itoa(number), w.folder.path})...)
	worker.Stdout, worker.Stderr, worker.WaitDelay = log, log, timeToStop
	worker.Cancel = func() error { return worker.Process.Signal(syscall.SIGTERM) }
	_, err = worker.StdinPipe()
	if err == nil { // See endWithParent.
		err = worker.Start()
	}
	if err != nil {
		return fmt.Errorf("starting run %d: %w", number, err)
	}
	if worker.Wait() != nil {
		pause(ctx, signalLead)
	}
	w.ended <- ending{number, fmt.Sprintf("its process ended without a result (%v)", worker.ProcessState)}
	return nil
}

// pause reports whether the context outlasted the span.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
