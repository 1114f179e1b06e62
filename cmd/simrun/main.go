// Command simrun plays a trace through a scheduler and writes it again with new outcomes.
package main

import (
	"errors"
	"path/filepath"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/experiment"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const description = `Play a trace through a scheduler, and write it again with new outcomes and the machine that was used.

Examples:

	tracebuild | simrun | tracestat
	simrun --set PriorityWeightFairshare=50000 --set bf_window=2880 march.jsonl
	simrun --conf /etc/slurm --set Nodes+=64 march.jsonl
	simrun --policy easy --cpus 1024 log.jsonl
	simrun --scenario 'fair: PriorityWeightFairshare=500000' --scenario 'more: Nodes+={8,16}' march.jsonl | tracestat compare
	simrun --tune Nodes+=0..200 --minimize nodes --require 'p90(wait) < 4h' march.jsonl | tracestat compare
	simrun --explain 4711 --advise 4711 march.jsonl -o /dev/null`

type flags struct {
	cli.Input
	cli.Output
	simulation
	Experiment experimentFlags `embed:"" group:"Experiments"`
}

// simulation is the flags of one run.
type simulation struct {
	Engine string `enum:"native,slurm" default:"native" help:"What schedules: native, or the Slurm that is installed."`
	Seed   int64  `default:"1" help:"Seed of whatever is drawn at random."`

	Machine       machineFlags       `embed:"" group:"The machine"`
	Fit           calibrateFlags     `embed:"" group:"The machine"`
	Batch         batchFlags         `embed:"" group:"The scheduler"`
	Stop          stopFlags          `embed:"" group:"Stopping early"`
	Replay        replayFlags        `embed:"" group:"Real Slurm"`
	Grid          gridFlags          `embed:"" group:"Grids"`
	Oversubscribe oversubscribeFlags `embed:"" group:"Oversubscription"`
	Watch         watchFlags         `embed:"" group:"Watching"`

	// Settled means that an experiment has calibrated the cluster and judged its baseline, once for all runs.
	Settled      bool `kong:"-"`
	inExperiment bool
}

func main() {
	cli.Main(cli.Command{Name: "simrun", Description: description, Flags: &flags{}, FirstGroups: []string{"The machine", "Experiments"}})
}

func (f *flags) Run(env *cli.Env) error {
	f.Oversubscribe.warnOfUnused(env)
	switch {
	case f.Watch.DB != "" && filepath.Clean(f.Watch.DB) == filepath.Clean(f.Path):
		return cli.Usagef("--db and -o name the same file")
	case f.Experiment.Perform != 0:
		return f.perform(env)
	case f.Experiment.given():
		return f.experiment(env)
	}
	if err := f.parse(); err != nil {
		return cli.Usagef("%w", err)
	}
	if err := f.Machine.load(env); err != nil {
		return err
	}
	source, err := f.Open(env)
	if err != nil {
		return err
	}
	return f.WriteTrace(env, func(out *trace.Writer) error {
		namer := experiment.Namer{Several: len(f.Files) > 1}
		return trace.EachSorted(source, func(t *trace.Trace) error {
			namer.Name(&t.Header)
			if !f.draws(t) {
				env.UnusedSeed()
			}
			return f.simulate(env, t, out)
		})
	})
}

// parse checks the flags against each other.
func (s *simulation) parse() error {
	if err := errors.Join(s.Fit.parse(), s.Batch.parse(), s.Stop.parse(), s.Replay.parse(s.Engine)); err != nil {
		return err
	}
	s.Batch.options.Seed = s.Seed
	var err error
	if s.Batch.options.Oversubscription, err = s.Oversubscribe.options(); err != nil {
		return err
	}
	if s.Engine == "slurm" && (s.Batch.given() || s.Oversubscribe.Oversubscribe || s.Stop.given() || s.Watch.active()) {
		return errors.New("--engine slurm runs the Slurm that is installed to the end; the flags of the native scheduler, of stopping and of watching do not apply")
	}
	return nil
}

// draws reports whether a run of the trace depends on the seed.
func (s *simulation) draws(t *trace.Trace) bool {
	return t.Machine.IsGrid() || s.Fit.Calibrate || (&batch.Options{Priority: s.Batch.Priority}).Draws()
}

// simulate runs one sorted trace.
func (s *simulation) simulate(env *cli.Env, t *trace.Trace, out trace.Sink) error {
	return s.withModel(env, t, func(t *trace.Trace, build modelBuilder) error {
		if build == nil {
			return s.Replay.run(env, t, out, s.Machine.Conf)
		}
		until, err := s.Stop.until(t)
		if err != nil {
			return err
		}
		progress := env.Progress("jobs")
		return s.Watch.run(env, t, out, sim.Options{Build: build, Until: until, UntilJobs: s.Stop.UntilJobs,
			Remarks: env.Remarks, Progress: func(jobs int64) { progress(jobs, 0) }})
	})
}

type modelBuilder = func(*sim.Loop) (sim.Model, error)

// withModel calls run with the trace on its machine, and what builds its model: nil for real Slurm.
func (s *simulation) withModel(env *cli.Env, t *trace.Trace, run func(*trace.Trace, modelBuilder) error) error {
	grid, err := s.gridBuilder(env, t)
	if err != nil {
		return err
	}
	if grid != nil {
		if s.Machine.given() || s.Batch.given() || s.Batch.Policy != "" || s.Oversubscribe != (oversubscribeFlags{}) || s.Engine == "slurm" {
			return cli.Usagef("this trace is a grid's; the flags of a cluster's machine, scheduler and oversubscription do not apply")
		}
		return run(t, grid)
	}
	if err := s.prepare(env, t, false); err != nil {
		return err
	}
	if err := s.Machine.assign(t, s.Batch.SlurmVersion); err != nil {
		return err
	}
	if s.Engine == "slurm" {
		return run(t, nil)
	}
	build, err := s.Batch.builder(env, t, s.Machine.Set)
	if err != nil {
		return err
	}
	return s.Batch.withAdvice(env, t, func(t *trace.Trace) error { return run(t, build) })
}
