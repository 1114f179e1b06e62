package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/plugin"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type batchFlags struct {
	Policy        string         `placeholder:"NAME" help:"slurm (the default), fcfs, easy, conservative, or exec:PROGRAM for your own."`
	PolicyTimeout units.Span     `min:"1ms" placeholder:"SPAN" help:"How long an exec: policy may take over one answer. Default: 30s."`
	Priority      string         `placeholder:"EXPR" help:"Order the queue by this expression, highest first, as in 'age / time_limit'."`
	SlurmVersion  string         `placeholder:"X.Y" help:"Whose defaults and rules apply, 22.05 to 26.05. Default: the trace's, else the newest."`
	Boot          units.Moment   `placeholder:"TIME" help:"When the controller started, which sets the phase of its timers."`
	ExactDepth    bool           `help:"Run the plain scheduling passes, which skip no work. The output is the same, so this checks the fast ones."`
	Explain       *int64         `placeholder:"JOB" help:"Tell on standard error why this job waited."`
	Advise        *int64         `placeholder:"JOB" help:"Try the changes that its owner could make to this job, and tell on standard error the start that each gives."`
	At            []units.Moment `placeholder:"TIME" help:"Add the queue, priorities, shares and nodes at this time to the output. Repeatable."`
	Every         units.Span     `min:"1s" placeholder:"SPAN" help:"Add them at this interval."`
	Drain         bool           `help:"Add each change of a node's state, and what it is held idle for."`

	options batch.Options
}

func (f *batchFlags) given() bool {
	return f.Policy != "" && f.Policy != batch.Slurm || f.Priority != "" || f.SlurmVersion != "" || f.Boot.IsSet() || f.ExactDepth ||
		f.Explain != nil || f.Advise != nil || len(f.At) > 0 || f.Every.IsSet() || f.Drain
}

func (f *batchFlags) parse() error {
	f.options = batch.Options{Policy: f.Policy, Priority: f.Priority, SlurmVersion: f.SlurmVersion, Drain: f.Drain, ExactDepth: f.ExactDepth,
		Plugin: plugin.Options{Timeout: f.PolicyTimeout.DurationOr(0)}, Explanation: os.Stderr}
	if _, isPlugin := plugin.Command(f.Policy); f.PolicyTimeout.IsSet() && !isPlugin {
		return fmt.Errorf("--policy-timeout needs --policy exec:PROGRAM")
	}
	if f.Explain != nil {
		f.options.Explain = opt.Of(*f.Explain)
	}
	f.options.Every = f.Every.Or(0)
	f.setTimes(&f.options, 0)
	return f.options.Validate()
}

// builder returns what builds the cluster, once the assignments have been made to its machine.
func (f *batchFlags) builder(env *cli.Env, t *trace.Trace, assignments []string) (func(*sim.Loop) (sim.Model, error), error) {
	options, err := f.optionsFor(t)
	if err != nil {
		return nil, err
	}
	options.Context = contextFor(env, f.Policy)
	if err := options.Inherit(t.Header.Simulation); err != nil {
		return nil, err
	}
	for _, assignment := range assignments {
		switch {
		case options.Priority != "" && batch.OnlyRanks(assignment):
			return nil, cli.Usagef("--set %s cannot take effect: --priority takes the place of Slurm's priorities", assignment)
		case options.Policy == "" || options.Policy == batch.Slurm:
		case !batch.TextbookHeeds(assignment):
			return nil, cli.Usagef("--set %s cannot take effect: policy %s takes the place of Slurm's scheduler", assignment, options.Policy)
		case t.Machine.Pool != nil && !strings.HasPrefix(strings.ToLower(assignment), "node"):
			return nil, cli.Usagef("--set %s cannot take effect: on a flat pool, policy %s knows only the number of CPUs", assignment, options.Policy)
		}
	}
	if f.Priority != "" {
		t.Header.Change("simrun --priority " + f.Priority)
	}
	return batch.Model(options), nil
}

// contextFor returns what ends a policy's program on an interrupt. Without a program, the signal ends simrun itself.
func contextFor(env *cli.Env, policy string) context.Context {
	if _, isPlugin := plugin.Command(policy); isPlugin {
		return env.Interruptible()
	}
	return context.Background()
}

// optionsFor returns the scheduler's options, with their times fixed for a trace.
func (f *batchFlags) optionsFor(t *trace.Trace) (batch.Options, error) {
	options := f.options
	if !f.Boot.IsRelative() && !slices.ContainsFunc(f.At, units.Moment.IsRelative) {
		return options, nil
	}
	beginning, err := t.Beginning()
	f.setTimes(&options, beginning)
	return options, err
}

// setTimes fixes the flags' times for a trace that begins at the given one.
func (f *batchFlags) setTimes(options *batch.Options, beginning int64) {
	options.Boot, options.At = opt.From(f.Boot.From(beginning)), nil
	for _, at := range f.At {
		options.At = append(options.At, at.From(beginning).Or(0))
	}
}
