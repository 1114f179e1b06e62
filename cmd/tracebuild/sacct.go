package main

import (
	"cmp"
	"context"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmsite"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/slurm/sacct"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type sacctCommand struct {
	cli.Output
	Start   units.Moment `placeholder:"TIME" help:"Start of the window: a date, Unix seconds or now-30days. Default: 30 days before its end."`
	End     units.Moment `placeholder:"TIME" help:"End of the window. Default: now."`
	Cluster string       `placeholder:"NAME" help:"The cluster, where it is not the local one."`
	Conf    string       `placeholder:"FILE|DIR" help:"The machine's slurm.conf, or a folder of Slurm's files. Default: this site's."`
	Slice   units.Span   `min:"1m" placeholder:"SPAN" help:"How much history each call of sacct asks for. Default: 1d."`
	NoSteps bool         `help:"Do not fetch steps: quicker, but jobs get no CPU time or peak memory."`
	SkipBad bool         `help:"Count rows that cannot be read and go on."`
}

func (*sacctCommand) Help() string {
	return `Examples:

	tracebuild sacct | simrun | tracestat
	tracebuild sacct --start 2025-01-01 --end 2025-04-01 --slice 6h -o q1.jsonl`
}

// Run asks sacct for the window.
func (c *sacctCommand) Run(env *cli.Env) error {
	query, err := c.query(time.Now())
	if err != nil {
		return err
	}
	ctx := env.Interruptible()
	if query.Machine, err = c.machine(ctx, env); err != nil {
		return err
	}
	if slurmsite.HidesJobs(ctx) {
		env.Remarks.Sayf("warning: PrivateData hides other users' jobs from all but operators; if you are not one, the trace has only your own")
	}
	query.Remarks, query.Progress = env.Remarks, env.Progress("slices")
	return c.WriteTrace(env, func(out *trace.Writer) error { return query.Write(ctx, out) })
}

func (c *sacctCommand) query(now time.Time) (query sacct.Query, err error) {
	query = sacct.Query{Cluster: c.Cluster, Slice: c.Slice.Or(units.Day), NoSteps: c.NoSteps, SkipBad: c.SkipBad}
	start, end, err := window(c.Start, c.End)
	if err != nil {
		return query, err
	}
	query.End = min(end.Or(now.Unix()), now.Unix())
	query.Start = start.Or(max(query.End-30*units.Day, 0))
	if query.Start >= query.End {
		return query, cli.Usagef("--start must be before --end, and in the past")
	}
	return query, nil
}

// machine returns nil where there is no description of it.
func (c *sacctCommand) machine(ctx context.Context, env *cli.Env) (*cluster.Machine, error) {
	path := c.Conf
	if path == "" {
		path, _ = slurmconf.Locate()
	}
	if path == "" {
		env.Remarks.Sayf("no slurm.conf was found, so the trace has no machine; --conf names one")
		return nil, nil
	}
	machine, err := slurmconf.Load(path, env.Remarks)
	if err != nil {
		return nil, err
	}
	var name string
	if machine.Settings != nil {
		name = machine.Settings.ClusterName
	}
	if c.Conf == "" && c.Cluster != "" && c.Cluster != name {
		env.Remarks.Sayf("this site's slurm.conf is not that of %s, so the trace has no machine; --conf names one", c.Cluster)
		return nil, nil
	}
	if machine.Settings != nil && machine.Settings.SlurmVersion == "" {
		machine.Settings.SlurmVersion = slurmsite.Version(ctx)
	}
	if len(machine.Associations) == 0 && len(machine.QOS) == 0 {
		if err := slurmsite.AddAccounting(ctx, machine, cmp.Or(c.Cluster, name), env.Remarks); err != nil {
			env.Remarks.Sayf("the trace has no QOS or associations: %v", err)
		}
	}
	return machine, nil
}
