package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/experiment"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	// defaultJitter spans a minute from end to end, so that jobs meet Slurm's default timers at any phase.
	defaultJitter = 30
	// scenarioRepeats is the fewest with which a comparison can tell most real changes from noise.
	scenarioRepeats = 5
)

type experimentFlags struct {
	Scenario []string   `placeholder:"'NAME: CHANGES'" sep:"none" help:"Run this beside an unchanged baseline. CHANGES are Key=Value settings and tracedit's flags; {a,b} or {1..6} in them makes several scenarios. Repeatable."`
	Sweep    []string   `placeholder:"Key=a,b,c" sep:"none" help:"Run once for each value of a key of --set, or of policy, cpus, priority, slurm-version, broker or placement. Write a comma in a value as \\,. Repeat it for the cross product."`
	Repeat   *int       `placeholder:"N" help:"Run each setting N times, with seeds from --seed up and jittered submit times. Default: 5 with --scenario."`
	Jitter   units.Span `placeholder:"SPAN" help:"Move each submission by up to this much either way, keeping each user's order. Default: 30s with repeats, else none."`
	searchFlags
	Out      string   `placeholder:"DIR" help:"Keep each finished run here. The same command then resumes an experiment that was interrupted."`
	Executor string   `enum:"local,slurm" default:"local" help:"Where the runs are done: local, or slurm for a job array on your cluster."`
	Parallel *int     `placeholder:"N" help:"The most runs at a time. Default: one for each core, or as many as Slurm starts."`
	Sbatch   []string `placeholder:"OPTION" sep:"none" help:"An option for the job array, as in --sbatch=--time=2:00:00. Repeatable."`
	Perform  int      `hidden:"" help:"Do this run of the experiment in a folder."`
}

func (f *experimentFlags) given() bool {
	return len(f.Scenario)+len(f.Sweep)+len(f.Sbatch) > 0 || f.searches() || f.Repeat != nil || f.Jitter.IsSet() ||
		f.Out != "" || f.Executor != "local" || f.Parallel != nil
}

func (f *experimentFlags) design(env *cli.Env, seed int64) (design experiment.Design, err error) {
	design = experiment.Design{Seed: seed}
	if f.Out != "" {
		design.Version = buildName()
	}
	for _, text := range f.Scenario {
		scenarios, err := experiment.ParseScenarios(text, editParser(env, seed))
		if err != nil {
			return design, fmt.Errorf("--scenario %.80q: %w", text, err)
		}
		design.Scenarios = append(design.Scenarios, scenarios...)
	}
	for _, text := range f.Sweep {
		axis, err := experiment.ParseAxis(text)
		if err != nil {
			return design, fmt.Errorf("--sweep %.80s: %w", text, err)
		}
		design.Axes = append(design.Axes, axis)
	}
	switch {
	case f.Repeat != nil && *f.Repeat < 1:
		return design, errors.New("--repeat needs at least 1")
	case f.Repeat != nil:
		design.Repeats = *f.Repeat
	case len(f.Scenario) > 0 && !f.searches():
		design.Repeats = scenarioRepeats
	}
	design.Jitter = f.Jitter.Or(0)
	if design.Repeats > 1 || f.searches() {
		design.Jitter = f.Jitter.Or(defaultJitter)
	}
	return design, design.Validate()
}

// buildName tells this simrun from any other. A build that is no release is known by its checksum.
func buildName() string {
	version := cli.Version()
	if strings.HasPrefix(version, "v") && !strings.HasSuffix(version, "+dirty") {
		return version
	}
	self, _ := os.Executable()
	program, _ := os.ReadFile(self) // If it cannot be read, the version alone must do.
	return fmt.Sprintf("%s %08x", version, crc32.ChecksumIEEE(program))
}

func (f *experimentFlags) executor() (experiment.Executor, error) {
	parallel := *cmp.Or(f.Parallel, new(0))
	switch {
	case f.Parallel != nil && parallel < 1:
		return nil, errors.New("--parallel needs at least 1")
	case f.Executor == "local" && len(f.Sbatch) > 0:
		return nil, errors.New("--sbatch needs --executor slurm")
	case f.Executor == "local":
		return experiment.Local{Parallel: parallel}, nil
	}
	for _, option := range f.Sbatch {
		if name, value, spaced := strings.Cut(option, " "); spaced && !strings.Contains(name, "=") {
			return nil, fmt.Errorf("--sbatch takes one word at a time, as in --sbatch=--partition=short, not %q and %q", name, value)
		}
	}
	slurm := experiment.Slurm{Parallel: parallel, Sbatch: f.Sbatch}
	if err := slurm.Validate(); err != nil {
		return nil, fmt.Errorf("--sbatch: %w", err)
	}
	return slurm, nil
}

// experiment reads the input, checks every variant against it, and only then starts the runs.
func (f *flags) experiment(env *cli.Env) error {
	design, designErr := f.Experiment.design(env, f.Seed)
	executor, executorErr := f.Experiment.executor()
	if err := errors.Join(designErr, executorErr); err != nil {
		return cli.Usagef("%w", err)
	}
	searcher, err := f.Experiment.searcher(&design)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	variants := design.Variants()
	if searcher != nil {
		variants = searcher.Variants()
	}
	base, err := newBaseline(env, f.simulation, variants)
	if err != nil {
		return err
	}
	if design.Options, err = json.Marshal(base.forWorkers()); err != nil {
		return err
	}
	e, err := experiment.New(design)
	if err != nil {
		return err
	}
	defer e.Close()
	source, err := f.Open(env)
	if err != nil {
		return err
	}
	err = trace.EachSorted(source, func(t *trace.Trace) error {
		if (design.Repeats > 1 || searcher != nil) && design.Jitter == 0 && !t.Machine.IsGrid() && f.Engine != "slurm" {
			env.Remarks.Sayf("without jitter the repeats are all alike, and say nothing about noise")
		}
		if design.Jitter == 0 && searcher == nil && !f.draws(t) && len(design.Scenarios) == 0 && !strings.Contains(fmt.Sprint(f.Experiment.Sweep), "random") {
			env.UnusedSeed()
		}
		if err := base.settle(env, t, variants); err != nil {
			return err
		}
		return e.Add(t)
	})
	if err != nil {
		return err
	}
	if err := base.rehearse(env, e, variants); err != nil {
		return err
	}
	return f.carryOut(env, e, searcher, executor)
}

func (f *flags) carryOut(env *cli.Env, e *experiment.Experiment, searcher *experiment.Searcher, executor experiment.Executor) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options := experiment.Options{
		Worker: []string{self, "--perform"}, Executor: executor, Folder: f.Experiment.Out, Remarks: env.Remarks, Progress: env.Progress("runs"),
	}
	return f.Write(env, func(out io.Writer) error {
		if options.Folder != "" && f.IsStdout() && cli.IsTerminal(os.Stdout) {
			env.Remarks.Sayf("the runs go to %s, and not to this terminal", options.Folder)
			out = io.Discard
		}
		if searcher == nil {
			return e.Run(env.Interruptible(), out, options)
		}
		comparison, err := e.Search(env.Interruptible(), searcher, out, options)
		if err == nil {
			env.Remarks.Sayf("%s", pages.SearchConclusion(comparison))
		}
		return err
	})
}

// perform is the whole of a worker: one run of an experiment that another simrun has prepared.
func (f *flags) perform(env *cli.Env) error {
	if len(f.Files) != 1 {
		return cli.Usagef("--perform needs an experiment's folder")
	}
	return experiment.Perform(f.Experiment.Perform, f.Files[0], func(task experiment.Task) error {
		var base baseline
		env.Remarks = nil // What there is to say about the flags has been said.
		if err := json.Unmarshal(task.Options, &base); err != nil {
			return err
		}
		base.Seed = task.Seed
		if base.Replay.KeepLogs != "" {
			base.Replay.KeepLogs += fmt.Sprint("/run-", f.Experiment.Perform)
		}
		s, err := base.vary(env, task.Settings)
		if err != nil {
			return err
		}
		env.Remarks = task.Remarks
		s.inExperiment = true
		return s.simulate(env, task.Trace, task.Out)
	})
}
