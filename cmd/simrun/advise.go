package main

import (
	"fmt"
	"os"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/sim/advice"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// withAdvice calls run with the trace, and then answers --advise if it was given.
func (f *batchFlags) withAdvice(env *cli.Env, t *trace.Trace, run func(*trace.Trace) error) error {
	if f.Advise == nil {
		return run(t)
	}
	options, err := f.optionsFor(t)
	if err != nil {
		return err
	}
	options.Context = contextFor(env, f.Policy)
	adviser, err := advice.New(t, *f.Advise)
	if err != nil {
		return fmt.Errorf("--advise: %w", err)
	}
	defer adviser.Close() //nolint:errcheck // Its file is only read from here on.
	if err := adviser.Replay(run); err != nil {
		return err
	}
	found, err := adviser.Advise(options)
	if err != nil {
		return fmt.Errorf("--advise: %w", err)
	}
	return found.Write(os.Stderr)
}
