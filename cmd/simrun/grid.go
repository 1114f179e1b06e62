package main

import (
	"cmp"
	"errors"
	"fmt"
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

// builder returns what builds the grid model, or nil where the trace is not a grid's.
func (f *gridFlags) builder(
	env *cli.Env, t *trace.Trace, fit calibrateFlags, seed int64,
) (func(*sim.Loop) (sim.Model, error), error) {
	if !t.Machine.IsGrid() {
		if *f != (gridFlags{}) {
			return nil, cli.Usagef("this trace has no sites, so the flags of grids do not apply; try tracebuild synth --preset grid")
		}
		return nil, nil
	}
	if err := f.check(); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	brokerName, placementName := cmp.Or(f.Broker, "recorded"), cmp.Or(f.Placement, "none")
	options := grid.Options{Seed: seed, Retries: *cmp.Or(f.Retries, new(int64(defaultRetries)))}
	simulation := trace.Simulation{Policy: publicName(brokerName), Options: []string{
		"placement=" + publicName(placementName), fmt.Sprint("retries=", options.Retries), fmt.Sprint("seed=", seed)}}
	if brokerName != "recorded" {
		t.Header.Change("simrun --broker " + simulation.Policy)
		if len(t.Machine.Sites) > 1 && len(t.Machine.Links) == 0 {
			env.Remarks.Sayf("the grid has no links, so no broker can send a job away from its input; import a file of links with the jobs")
		}
	}
	if placementName != "none" {
		t.Header.Change("simrun --placement " + publicName(placementName))
	}
	if fit.Calibrate {
		holdOut := fit.holdOut()
		if err := grid.Calibrate(t, holdOut, seed, env.Remarks); err != nil {
			return nil, err
		}
		simulation.Options = append(simulation.Options, fmt.Sprint("hold_out=", holdOut))
	}
	t.Header.Simulation = &simulation
	return func(loop *sim.Loop) (_ sim.Model, err error) {
		timeout := f.BrokerTimeout.DurationOr(0)
		newBroker := func(name string) (grid.Broker, error) { return broker.New(name, seed) }
		options.Broker, err = loadPolicy(env, "broker", brokerName, timeout, newBroker)
		if err != nil {
			return nil, err
		}
		options.Placement, err = loadPolicy(env, "placement", placementName, timeout, placement.New)
		if err != nil {
			return nil, errors.Join(err, options.Close())
		}
		return grid.New(loop, options)
	}, nil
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
