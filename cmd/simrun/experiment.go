package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/experiment"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// defaultJitter spans a minute from end to end, so that jobs meet Slurm's default timers at any phase.
const defaultJitter = 30

type experimentFlags struct {
	Sweep    []string   `placeholder:"Key=a,b,c" sep:"none" help:"Run once for each value of a key of --set, or of policy, cpus, priority, slurm-version, broker or placement. Write a comma in a value as \\,. Repeat it for the cross product."`
	Repeat   *int       `placeholder:"N" help:"Run each setting N times, with seeds from --seed up and jittered submit times."`
	Jitter   units.Span `placeholder:"SPAN" help:"Move each submission by up to this much either way. Default: 30s with repeats, else none."`
	Out      string     `placeholder:"DIR" help:"Keep each finished run here. The same command then resumes a sweep that was interrupted."`
	Executor string     `enum:"local,slurm" default:"local" help:"Where the runs are done: local, or slurm for a job array on your cluster."`
	Parallel *int       `placeholder:"N" help:"The most runs at a time. Default: one for each core, or as many as Slurm starts."`
	Sbatch   []string   `placeholder:"OPTION" sep:"none" help:"An option for the job array, as in --sbatch=--time=2:00:00. Repeatable."`
	Perform  int        `hidden:"" help:"Do this run of the experiment in a folder."`
}

func (f *experimentFlags) given() bool {
	return len(f.Sweep) > 0 || f.Repeat != nil || f.Jitter.IsSet() || f.Out != "" || f.Executor != "local" || f.Parallel != nil || len(f.Sbatch) > 0
}

func (f *experimentFlags) design(seed int64) (design experiment.Design, err error) {
	design = experiment.Design{Seed: seed}
	if f.Out != "" {
		design.Version = buildName()
	}
	swept := map[string]bool{}
	for _, text := range f.Sweep {
		axis, err := experiment.ParseAxis(text)
		if err != nil {
			return design, fmt.Errorf("--sweep %.80s: %w", text, err)
		}
		if swept[keyName(axis.Key)] && !addsOrRemoves(axis.Key) {
			return design, fmt.Errorf("--sweep %s is given twice; put its values in one list", axis.Key)
		}
		design.Axes, swept[keyName(axis.Key)] = append(design.Axes, axis), true
	}
	if f.Repeat != nil {
		if design.Repeats = *f.Repeat; design.Repeats < 1 {
			return design, errors.New("--repeat needs at least 1")
		}
	}
	design.Jitter = f.Jitter.Or(0)
	if design.Repeats > 1 {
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
	parallel := 0
	if f.Parallel != nil {
		if parallel = *f.Parallel; parallel < 1 {
			return nil, errors.New("--parallel needs at least 1")
		}
	}
	if f.Executor == "local" && len(f.Sbatch) > 0 {
		return nil, errors.New("--sbatch needs --executor slurm")
	}
	if f.Executor == "local" {
		return experiment.Local{Parallel: parallel}, nil
	}
	slurm := experiment.Slurm{Parallel: parallel}
	for _, option := range f.Sbatch {
		if name, value, spaced := strings.Cut(option, " "); spaced && !strings.Contains(name, "=") {
			return nil, fmt.Errorf("--sbatch takes one word at a time, as in --sbatch=--partition=short, not %q and %q", name, value)
		}
		slurm.Sbatch = append(slurm.Sbatch, option)
	}
	if err := slurm.Validate(); err != nil {
		return nil, fmt.Errorf("--sbatch: %w", err)
	}
	return slurm, nil
}

// sweep reads the input, checks every variant against it, and only then starts the runs.
func (f *flags) sweep(env *cli.Env) error {
	design, designErr := f.Experiment.design(f.Seed)
	executor, executorErr := f.Experiment.executor()
	if err := errors.Join(designErr, executorErr); err != nil {
		return cli.Usagef("%w", err)
	}
	base, err := newBaseline(env, f.simulation, &design)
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
		return base.settle(env, t, &design, func(t *trace.Trace) error {
			if err := base.rehearse(env, t, &design); err != nil {
				return err
			}
			return e.Add(t)
		})
	})
	if err != nil {
		return err
	}
	return f.carryOut(env, e, executor)
}

func (f *flags) carryOut(env *cli.Env, e *experiment.Experiment, executor experiment.Executor) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options := experiment.Options{Worker: []string{self, "--perform"}, Executor: executor, Folder: f.Experiment.Out,
		Remarks: env.Remarks, Progress: env.Progress("runs")}
	return f.Write(env, func(out io.Writer) error {
		if options.Folder != "" && f.IsStdout() && cli.IsTerminal(os.Stdout) {
			env.Remarks.Sayf("the runs go to %s, and not to this terminal", options.Folder)
			out = io.Discard
		}
		return e.Run(env.Interruptible(), out, options)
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
		if base.Seed = task.Seed; base.Replay.KeepLogs != "" {
			base.Replay.KeepLogs += fmt.Sprint("/run-", f.Experiment.Perform)
		}
		s, err := base.vary(env, task.Settings)
		if err != nil {
			return err
		}
		env.Remarks = task.Remarks
		return s.simulate(env, task.Trace, task.Out)
	})
}
