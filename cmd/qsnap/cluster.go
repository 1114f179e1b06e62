package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // --tz must work on hosts without a zone database.

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/slurm/live"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const maxDraws = 10000

type clusterCommand struct {
	cli.Output
	From      []string   `xor:"source" sep:"none" placeholder:"DIR" help:"Read saved output, a folder or a file, recognised by content. Repeatable."`
	Zone      string     `name:"tz" placeholder:"ZONE" help:"The zone of the times in saved text, such as UTC. Default: this host's."`
	URL       string     `xor:"source" placeholder:"URL" help:"Ask slurmrestd, with the token in SLURM_JWT."`
	TokenFile string     `placeholder:"FILE" help:"Take slurmrestd's token from this file."`
	Timeout   units.Span `default:"60s" min:"1s" placeholder:"SPAN" help:"How long one call may take (60s)."`

	Durations string `short:"d" aliases:"duration_method" placeholder:"HOW" suggest:"limit,elapsed,random,history" help:"Run times of unfinished jobs: limit (the default), elapsed, random, or history (the default with --history)."`
	History   string `placeholder:"TRACE" help:"The past jobs that history draws from. Default: the last 14 days in accounting."`
	Draws     int64  `default:"1" placeholder:"N" help:"Write N traces with run times drawn afresh, for a forecast with a range."`
	Seed      int64  `default:"1" placeholder:"S" help:"The same seed gives the same draws."`

	Watch units.Span `min:"1s" placeholder:"SPAN" help:"Keep sampling node states for this long. Ctrl-C ends it early, with a whole trace."`
	Every units.Span `min:"1s" placeholder:"SPAN" help:"Time between samples. Default: 60s, or a tenth of a shorter watch."`
}

func (c *clusterCommand) Run(env *cli.Env) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	if !options.Durations.IsDrawn() {
		env.UnusedSeed()
	}
	span, every, err := c.watching()
	if err != nil {
		return err
	}
	source, err := c.source(env)
	if err != nil {
		return err
	}
	ctx := context.Background()
	snapshot, err := live.Take(ctx, source, env.Remarks)
	if err != nil {
		return err
	}
	if options.Durations == live.History {
		past, err := c.pastJobs(env)
		if err == nil {
			err = snapshot.Learn(ctx, past)
		}
		if err != nil {
			return err
		}
	}
	return c.WriteTrace(env, func(out *trace.Writer) error {
		if span > 0 {
			return snapshot.Watch(env.Interruptible(), out, options, span, every)
		}
		env.Remarks.Sayf("run times are guesses (--durations %s), and jobs yet to be submitted are in no forecast made from this", options.Durations)
		return snapshot.Write(out, options)
	})
}

func (c *clusterCommand) options() (live.Options, error) {
	method, known := map[string]live.Durations{
		"": live.Limit, "limit": live.Limit, "elapsed": live.Elapsed, "random": live.Random, "history": live.History,
		"1": live.Random, "2": live.Elapsed, "3": live.Limit, // As simqsnap numbers them.
	}[strings.ToLower(c.Durations)]
	if c.Durations == "" && c.History != "" {
		method = live.History
	} else if c.Durations == "" && c.Draws > 1 {
		method = live.Random
	}
	options := live.Options{Durations: method, Seed: c.Seed, Draws: c.Draws}
	switch {
	case !known:
		return options, cli.Usagef("--durations: %q is not limit, elapsed, random or history", c.Durations)
	case c.Draws < 1 || c.Draws > maxDraws:
		return options, cli.Usagef("--draws: %d is not between 1 and %d", c.Draws, maxDraws)
	case c.Draws > 1 && !method.IsDrawn():
		return options, cli.Usagef("--draws needs --durations random or history; with %s every draw is the same", method)
	case c.History != "" && method != live.History:
		return options, cli.Usagef("--history needs --durations history")
	}
	return options, nil
}

func (c *clusterCommand) watching() (span, every time.Duration, err error) {
	switch {
	case !c.Watch.IsSet() && c.Every.IsSet():
		return 0, 0, cli.Usagef("--every needs --watch")
	case !c.Watch.IsSet():
		return 0, 0, nil
	case c.From != nil || c.Draws > 1:
		return 0, 0, cli.Usagef("--watch follows a live cluster in one trace; it cannot go with --from or --draws")
	}
	span = c.Watch.DurationOr(0)
	return span, c.Every.DurationOr(min(time.Minute, max(time.Second, span/10))), nil
}

func (c *clusterCommand) source(env *cli.Env) (live.Source, error) {
	timeout := c.Timeout.DurationOr(time.Minute)
	switch {
	case c.Zone != "" && c.From == nil:
		return nil, cli.Usagef("--tz needs --from; a live cluster is asked in UTC")
	case c.TokenFile != "" && c.URL == "":
		return nil, cli.Usagef("--token-file needs --url")
	case c.From != nil:
		env.Unused("on saved output", "timeout")
		return c.saved(env)
	case c.URL != "":
		return c.rest(timeout)
	}
	return &live.Clients{Timeout: timeout}, nil
}

func (c *clusterCommand) saved(env *cli.Env) (source live.Source, err error) {
	zone := time.Local
	if c.Zone != "" {
		if zone, err = time.LoadLocation(c.Zone); err != nil {
			return nil, cli.Usagef("--tz: %q is not a zone; try UTC or Europe/Madrid", c.Zone)
		}
	}
	return live.OpenSaved(c.From, zone, env.Remarks)
}

func (c *clusterCommand) rest(timeout time.Duration) (live.Source, error) {
	token := os.Getenv("SLURM_JWT")
	if c.TokenFile != "" {
		file, name, err := cli.OpenFile(c.TokenFile)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // It was only read.
		text, err := io.ReadAll(io.LimitReader(file, 1<<16))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		token = strings.TrimPrefix(strings.TrimSpace(string(text)), "SLURM_JWT=") // As scontrol token prints it.
	}
	source, err := live.NewREST(c.URL, token, timeout)
	if err != nil {
		return nil, cli.Usagef("--url: %w", err)
	}
	return source, nil
}

// pastJobs returns nil where the cluster's own accounting is to be asked.
func (c *clusterCommand) pastJobs(env *cli.Env) (trace.Source, error) {
	if c.History == "" {
		return nil, nil
	}
	return (&cli.Input{Files: []string{c.History}}).Open(env)
}
