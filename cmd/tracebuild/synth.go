package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/synth"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type synthCommand struct {
	cli.Output
	Preset  string       `placeholder:"NAME" suggest:"cluster,lublin,fixed,random,gaussian,torus,grid,payload" xor:"preset" help:"The kind of workload, from the list above."`
	Like    string       `placeholder:"TRACE" help:"Draw from this trace instead, keeping each user's mix of jobs and daily rhythm."`
	Jobs    *int64       `short:"l" placeholder:"N" help:"How many jobs."`
	Nodes   *int64       `placeholder:"N" help:"How many nodes."`
	Load    *float64     `placeholder:"0.9" help:"Work submitted over the machine's capacity."`
	Seed    int64        `default:"1" help:"The same seed gives the same trace."`
	Start   units.Moment `short:"S" placeholder:"TIME" help:"When the workload begins."`
	FirstID *int64       `short:"i" placeholder:"N" help:"The first job's id."`
	Users   string       `short:"u" placeholder:"FILE" help:"Take the users from a users.sim, or a list of names."`

	Duration     units.Span `short:"d" group:"The job of fixed, random and gaussian" placeholder:"SPAN" help:"Run time."`
	Tasks        *int64     `short:"t" group:"The job of fixed, random and gaussian" placeholder:"N" help:"Tasks."`
	CPUsPerTask  *int64     `short:"c" group:"The job of fixed, random and gaussian" placeholder:"N" name:"cpus-per-task" help:"CPUs per task."`
	TasksPerNode *int64     `short:"n" group:"The job of fixed, random and gaussian" placeholder:"N" help:"Tasks per node."`
	Step         units.Span `short:"s" group:"The job of fixed, random and gaussian" placeholder:"SPAN" help:"Time between submissions, instead of a load."`
	Spread       *float64   `group:"The job of fixed, random and gaussian" placeholder:"0.25" help:"Gaussian's standard deviation, as a share of the mean."`
	Random       bool       `short:"r" group:"The job of fixed, random and gaussian" xor:"preset" help:"Short for --preset random."`
}

func (*synthCommand) Help() string {
	var help strings.Builder
	help.WriteString("Presets:\n\n")
	for _, preset := range synth.Presets() {
		fmt.Fprintf(&help, "  %-9s %s\n", preset.Name, preset.Summary)
	}
	return help.String() + `
Examples:

  tracebuild synth --jobs 50000 --nodes 128 --load 0.95 | simrun | tracestat
  tracebuild synth --like march.jsonl --jobs 1000000
  tracebuild synth -l 500 -d 90 -t 4 -s 10`
}

func (c *synthCommand) Run(env *cli.Env) error {
	options, err := c.options()
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if c.Users != "" {
		if options.Users, err = readUsers(c.Users, env); err != nil {
			return err
		}
	}
	if c.Like != "" {
		return c.imitate(options, env)
	}
	if err := options.Check(); err != nil {
		return cli.Usagef("%w", err)
	}
	if options.Users == nil && (strings.EqualFold(options.Preset, "fixed") || options.Preset == "" && options.Shape != synth.Shape{}) {
		env.UnusedSeed()
	}
	return c.WriteTrace(env, func(out *trace.Writer) error { return synth.Write(out, options) })
}

func (c *synthCommand) imitate(options synth.Options, env *cli.Env) error {
	if err := options.CheckLike(); err != nil {
		return cli.Usagef("--like: %w", err)
	}
	original, err := (&cli.Input{Files: []string{c.Like}}).Open(env)
	if err != nil {
		return err
	}
	return c.WriteTrace(env, func(out *trace.Writer) error { return synth.WriteLike(out, original, options, env.Remarks) })
}

func (c *synthCommand) options() (options synth.Options, err error) {
	options = synth.Options{
		Preset: c.Preset, Seed: c.Seed, FirstID: givenInt(c.FirstID),
		Shape: synth.Shape{Tasks: givenInt(c.Tasks), CPUsPerTask: givenInt(c.CPUsPerTask), TasksPerNode: givenInt(c.TasksPerNode)},
	}
	if c.Random {
		options.Preset = "random"
	}
	if c.Spread != nil {
		options.Spread = opt.OfFloat(*c.Spread)
	}
	options.Start, options.Duration, options.Step = opt.From(c.Start), opt.From(c.Duration), opt.From(c.Step)
	return options, errors.Join(
		takePositive("--jobs", c.Jobs, &options.Jobs),
		takePositive("--nodes", c.Nodes, &options.Nodes),
		takePositive("--load", c.Load, &options.Load),
		cli.Beginning("--start", c.Start),
	)
}

func givenInt(flag *int64) opt.Int {
	if flag == nil {
		return opt.Int{}
	}
	return opt.Of(*flag)
}

// takePositive refuses a zero, which the library would take for "the default".
func takePositive[T int64 | float64](name string, flag, option *T) error {
	if flag == nil {
		return nil
	}
	*option = *flag
	if *flag <= 0 {
		return fmt.Errorf("%s: %v is not above zero", name, *flag)
	}
	return nil
}

func readUsers(path string, env *cli.Env) ([]string, error) {
	file, name, err := cli.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return synth.ReadUsers(file, name, env.Remarks)
}

type demoCommand struct{ cli.Output }

func (c *demoCommand) Run(env *cli.Env) error {
	env.Remarks.Sayf("this is the built-in synthetic demo, not a real cluster's history")
	return c.WriteTrace(env, func(out *trace.Writer) error { return synth.WriteDemo(out) })
}
