package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/grid/broker"
	"github.com/jobtrace/jobtrace/lib/grid/placement"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/plugin"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	defaultRetries = 3
	maxRetries     = 1000
)

type gridFlags struct {
	Broker        string     `placeholder:"NAME" help:"Who chooses each job's site: recorded (the default), round-robin, simple, locality, panda, or exec:PROGRAM."`
	Placement     string     `placeholder:"NAME" help:"Which copies of data are kept: none (the default), cache, replicate, or exec:PROGRAM."`
	BrokerTimeout units.Span `min:"1ms" placeholder:"SPAN" help:"How long an exec: broker or placement may take over one answer. Default: 30s."`
	Retries       *int64     `placeholder:"3" help:"How often a failed job is tried again."`
}

// gridBuilder returns what builds the grid model, or nil where the trace is not a grid's.
func (s *simulation) gridBuilder(env *cli.Env, t *trace.Trace) (modelBuilder, error) {
	f, fit := &s.Grid, s.Fit
	if !t.Machine.IsGrid() {
		if *f != (gridFlags{}) {
			return nil, cli.Usagef("this trace has no sites, so the flags of grids do not apply; try tracebuild synth --preset grid")
		}
		return nil, nil
	}
	if err := f.check(); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	run, err := f.settle(t.Header.Simulation, s.Seed)
	if err != nil {
		return nil, err
	}
	if env.Gave("seed") || s.inExperiment {
		run.seed = s.Seed
	}
	options := grid.Options{Seed: run.seed, Retries: run.retries}
	if run.broker != "recorded" {
		noteChange(t, "simrun --broker "+publicName(run.broker))
		if len(t.Machine.Sites) > 1 && len(t.Machine.Links) == 0 {
			env.Remarks.Sayf("the grid has no links, so no broker can send a job away from its input; import a file of links with the jobs")
		}
	}
	if run.placement != "none" {
		noteChange(t, "simrun --placement "+publicName(run.placement))
	}
	if fit.Calibrate {
		holdOut := fit.holdOut()
		if err := grid.Calibrate(t, holdOut, run.seed, env.Remarks); err != nil {
			return nil, err
		}
		run.holdOut = fmt.Sprint(holdOut)
	}
	t.Header.Simulation = run.describe()
	if s.inExperiment { // Its runs must all start alike.
		t.Machine.Checkpoint = nil
	}
	grid.Rewind(t)
	return func(loop *sim.Loop) (_ sim.Model, err error) {
		timeout := f.BrokerTimeout.DurationOr(0)
		newBroker := func(name string) (grid.Broker, error) { return broker.New(name, run.seed) }
		options.Broker, err = loadPolicy(env, "broker", run.broker, timeout, newBroker)
		if err != nil {
			return nil, err
		}
		options.Placement, err = loadPolicy(env, "placement", run.placement, timeout, placement.New)
		if err != nil {
			return nil, errors.Join(err, options.Close())
		}
		return grid.New(loop, options)
	}, nil
}

// gridRun is the choices that a grid's header remembers.
type gridRun struct {
	broker, placement, holdOut string
	retries, seed              int64
}

// settle takes each choice from its flag, or else from the stopped run that goes on.
func (f *gridFlags) settle(earlier *trace.Simulation, seed int64) (gridRun, error) {
	run := gridRun{broker: "recorded", placement: "none", retries: defaultRetries, seed: seed}
	if earlier != nil && earlier.Stopped {
		run.broker = earlier.Policy
		values := map[string]any{"placement": &run.placement, "retries": &run.retries, "seed": &run.seed, "hold_out": &run.holdOut}
		if err := earlier.ScanOptions(values); err != nil {
			return run, err
		}
	}
	run.broker, run.placement = cmp.Or(f.Broker, run.broker), cmp.Or(f.Placement, run.placement)
	run.retries = *cmp.Or(f.Retries, &run.retries)
	if (run.broker == "exec" && f.Broker == "") || (run.placement == "exec" && f.Placement == "") {
		return run, cli.Usagef("the run was stopped under a program of your own; name it again with --broker or --placement")
	}
	return run, nil
}

func (r *gridRun) describe() *trace.Simulation {
	options := []string{"placement=" + publicName(r.placement), fmt.Sprint("retries=", r.retries), fmt.Sprint("seed=", r.seed)}
	if r.holdOut != "" {
		options = append(options, "hold_out="+r.holdOut)
	}
	return &trace.Simulation{Policy: publicName(r.broker), Options: options}
}

// noteChange lists a choice among the trace's changes, unless a stopped run has done so.
func noteChange(t *trace.Trace, change string) {
	if earlier := t.Header.Simulation; earlier == nil || !earlier.Stopped || !slices.Contains(t.Header.Changes, change) {
		t.Header.Change(change)
	}
}

func (f *gridFlags) check() error {
	_, brokerIsPlugin := plugin.Command(f.Broker)
	_, placementIsPlugin := plugin.Command(f.Placement)
	switch {
	case f.Retries != nil && (*f.Retries < 0 || *f.Retries > maxRetries):
		return fmt.Errorf("--retries: %d is not from 0 to %d", *f.Retries, maxRetries)
	case f.BrokerTimeout.IsSet() && !brokerIsPlugin && !placementIsPlugin:
		return errors.New("--broker-timeout needs an exec: broker or placement")
	}
	return nil
}

// publicName keeps a plug-in's path out of the header.
func publicName(name string) string {
	if _, isPlugin := plugin.Command(name); isPlugin {
		return "exec"
	}
	return name
}

// loadPolicy starts the program that a name gives, or else makes the built-in policy of that name.
func loadPolicy[View, Decision any](env *cli.Env, role, name string, timeout time.Duration,
	builtIn func(string) (sim.Policy[View, Decision], error)) (sim.Policy[View, Decision], error) {
	if command, isPlugin := plugin.Command(name); isPlugin {
		program, err := plugin.Start[View, Decision](env.Interruptible(), command, plugin.Options{Role: role, Timeout: timeout})
		if err != nil {
			return nil, err
		}
		return program, nil
	}
	policy, err := builtIn(name)
	if err != nil {
		return nil, cli.Usagef("--%s: %w", role, err)
	}
	return policy, nil
}
