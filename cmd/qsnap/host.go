package main

import (
	"os"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/payload/measure"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type hostCommand struct {
	cli.Output
	Watch units.Span `xor:"length" min:"1s" placeholder:"SPAN" help:"Keep sampling for this long. Ctrl-C ends it early, with a whole trace."`
	Count *int64     `xor:"length" placeholder:"N" help:"Take this many samples. Default: 1."`
	Every units.Span `aliases:"interval" min:"10ms" placeholder:"SPAN" help:"The time that each sample covers. Default: 1s; with --watch 60s, or a tenth of a shorter watch."`
	Name  string     `placeholder:"HOST" help:"What to call this host. Default: its short name."`
}

func (*hostCommand) Help() string {
	return `Examples:

  qsnap host | tracestat headroom
  qsnap host --watch 24h -o "$(hostname -s).jsonl"`
}

func (c *hostCommand) Run(env *cli.Env) error {
	host, err := c.host()
	if err != nil {
		return err
	}
	if host.Name == "" {
		name, err := os.Hostname()
		if err != nil {
			return err
		}
		host.Name, _, _ = strings.Cut(name, ".")
	}
	ctx := env.Interruptible()
	return c.WriteTrace(env, func(out *trace.Writer) error { return host.Record(ctx, unbuffered(out)) })
}

func (c *hostCommand) host() (host measure.Host, err error) {
	host = measure.Host{Name: c.Name, Count: 1}
	span := c.Watch.DurationOr(0)
	host.Interval = c.Every.DurationOr(min(time.Minute, max(time.Second, span/10).Truncate(time.Second)))
	if span > 0 {
		host.Count = int64(ceil.Div(span, host.Interval))
	} else if c.Count != nil {
		host.Count = *c.Count
		if host.Count < 1 {
			return host, cli.Usagef("--count: must be at least 1")
		}
	}
	return host, nil
}
