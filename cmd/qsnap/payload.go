package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/payload/measure"
	"github.com/jobtrace/jobtrace/lib/payload/pin"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// The exit statuses that a shell gives for a command that it cannot run.
const (
	notExecutable = 126
	notFound      = 127
)

const (
	maxCores = 1 << 16
	maxJobID = 1<<53 - 1
)

type payloadCommand struct {
	Command []string `arg:"" optional:"" passthrough:"partial" help:"The command to run, with its arguments."`
	cli.Output
	PID    int        `name:"pid" placeholder:"PID" help:"Watch this running process instead."`
	Every  units.Span `aliases:"interval" default:"30s" min:"10ms" placeholder:"SPAN" help:"Time between samples; the first few come sooner (30s)."`
	Cores  *int64     `placeholder:"N" help:"The cores that the job was given. Default: SLURM_CPUS_ON_NODE, else 1."`
	ID     *int64     `placeholder:"N" help:"The job's id in the trace. Default: SLURM_JOB_ID, else the pid."`
	Method *string    `enum:"cgroup,subreaper" placeholder:"HOW" help:"Count CPU time by cgroup or subreaper. Default: a cgroup where one can be made."`
	Linger units.Span `placeholder:"SPAN" help:"How long processes may outlive the command before they are ended. Default: 10s."`

	NoExitEvents bool `help:"Leave short-lived processes unnamed, which spares each fork about 10 µs for every CPU."`

	Confine bool       `group:"Confinement" help:"Pin the job to --cores CPUs once it overuses past the grace period."`
	Grace   units.Span `group:"Confinement" placeholder:"SPAN" help:"How long it may overuse; 0 pins it before its first instruction. Default: 5m."`
	Layout  *string    `group:"Confinement" enum:"private,spread,shared,random,unpinned" placeholder:"NAME" help:"Which CPUs: private (the default), spread, shared, random or unpinned."`
	Seed    int64      `group:"Confinement" default:"1" placeholder:"S" help:"Seed of the random layout."`
}

func (*payloadCommand) Help() string {
	return `Short-lived and orphaned children count. Signals and the exit status are passed on.
Without -o the command's standard output goes to standard error.

Examples:

  qsnap payload -- make -j8 | tracestat payload
  qsnap payload -o job.jsonl --cores 8 --confine -- ./simulate
  qsnap payload --pid 4711 --every 5s -o job.jsonl`
}

func (c *payloadCommand) Run(env *cli.Env) error {
	options, err := c.options(env)
	if err != nil {
		return err
	}
	if options.Confine == nil || options.Confine.Layout != pin.Random {
		env.UnusedSeed()
	}
	if len(c.Command) > 0 && c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	switch {
	case (c.PID == 0) == (len(c.Command) == 0):
		return cli.Usagef("give either a command or --pid, as in: qsnap payload -- make")
	case c.PID == 0:
		return c.runCommand(env, options)
	case c.Method != nil || c.Linger.IsSet():
		return cli.Usagef("--method and --linger need a command; they cannot go with --pid")
	}
	ctx := env.Interruptible()
	return c.WriteTrace(env, func(out *trace.Writer) error { return measure.Attach(ctx, c.PID, options, unbuffered(out)) })
}

func (c *payloadCommand) runCommand(env *cli.Env, options measure.Options) (err error) {
	command := measure.Command{Args: c.Command, Stdout: os.Stdout}
	if c.IsStdout() {
		command.Stdout = os.Stderr
	}
	if c.Method != nil {
		command.Method = measure.Method(*c.Method)
	}
	command.Linger = c.Linger.DurationOr(10 * time.Second)
	var status int
	err = c.WriteTrace(env, func(out *trace.Writer) (err error) {
		env.Interruptible() // Signals are the command's to act on.
		status, err = measure.Run(command, options, unbuffered(out))
		return err
	})
	if errors.Is(err, measure.ErrCannotStart) {
		env.Remarks.Sayf("%v", err)
		status = notExecutable
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			status = notFound
		}
	} else if err != nil {
		return err
	}
	return cli.ExitStatus(status)
}

func (c *payloadCommand) options(env *cli.Env) (options measure.Options, err error) {
	options = measure.Options{Cores: givenOrSlurm(c.Cores, "SLURM_CPUS_ON_NODE"), JobID: givenOrSlurm(c.ID, "SLURM_JOB_ID"), Remarks: env.Remarks}
	options.Interval = c.Every.DurationOr(measure.DefaultInterval)
	options.NoExitEvents = c.NoExitEvents
	switch {
	case c.Cores != nil && (options.Cores < 1 || options.Cores > maxCores):
		return options, cli.Usagef("--cores: %d is not between 1 and %d", options.Cores, maxCores)
	case c.ID != nil && (options.JobID < 1 || options.JobID > maxJobID):
		return options, cli.Usagef("--id: %d is not between 1 and %d", options.JobID, maxJobID)
	case !c.Confine && (c.Grace.IsSet() || c.Layout != nil):
		return options, cli.Usagef("--grace and --layout need --confine")
	case !c.Confine:
		return options, nil
	case options.Cores == 0:
		return options, cli.Usagef("--confine needs --cores")
	}
	options.Confine = &measure.Confinement{Layout: pin.Private, Seed: c.Seed}
	if c.Layout != nil {
		options.Confine.Layout = pin.Layout(*c.Layout)
	}
	options.Confine.Grace = c.Grace.DurationOr(5 * time.Minute)
	return options, nil
}

// givenOrSlurm returns a flag's number, else the one that Slurm set for the job, else 0.
func givenOrSlurm(given *int64, variable string) int64 {
	if given != nil {
		return *given
	}
	if n, err := strconv.ParseUint(os.Getenv(variable), 10, 31); err == nil {
		return int64(n)
	}
	return 0
}

// unbuffered passes each record on at once, for whoever follows the output.
func unbuffered(out *trace.Writer) trace.Sink {
	return trace.SinkFunc(func(record trace.Record) error {
		if err := out.Write(record); err != nil {
			return err
		}
		return out.Flush()
	})
}
