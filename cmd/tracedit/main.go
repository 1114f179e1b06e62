// Tracedit changes the jobs, the clock or the machine of a trace.
package main

import (
	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/cmd/internal/editflags"
	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const description = `Change the jobs, the clock or the machine of a trace.

Examples:

  tracebuild | tracedit --set qos=high | simrun | tracestat
  tracedit --where 'user == "ana" && time_limit > 1d' --set time_limit=12h jobs.jsonl
  tracedit --set 'time_limit:=duration*1.5' --unset mem_per_cpu jobs.jsonl
  qsnap | tracedit --insert user=ana nodes=4 time_limit=2h | simrun | tracelist
  tracedit --start 2025-03-10 --end 2025-03-17 --grow 1.3 march.jsonl
  tracedit --add-outage 'nodes=n[01-16] start=+2d duration=8h' march.jsonl

Edits happen in the order of the groups below, whatever their order on the command line.`

type command struct {
	cli.Input
	cli.Output
	InPlace bool  `help:"Replace each file with its edited form, all at once or not at all."`
	Seed    int64 `default:"1" help:"For --sample, --grow and random(). The same seed gives the same trace."`
	editflags.Flags
	Wrkldfile string `short:"i" placeholder:"FILE" group:"edit_trace's options: lower case selects, upper case sets" help:"Edit this trace in place."`
}

func main() {
	cli.Main(cli.Command{Name: "tracedit", Description: description, Flags: &command{}, Rewrite: editflags.GatherInsertPairs})
}

func (c *command) Run(env *cli.Env) error {
	if env.Gave("key") && !c.Anonymise {
		return cli.Usagef("--key goes with --anonymise, which is missing")
	}
	if c.KeyFile != "" {
		env.Unused("beside --key-file", "key")
	}
	if c.Index != nil {
		env.Unused("beside --index", editflags.Selectors...)
	}
	if !c.Draws() {
		env.UnusedSeed()
	}
	if c.Wrkldfile != "" {
		c.Files = append(c.Files, c.Wrkldfile)
		c.InPlace = true
	}
	if c.InPlace {
		return c.editInPlace(env)
	}
	return c.edit(env, env.Remarks, &c.Input, &c.Output)
}

func (c *command) edit(env *cli.Env, remarks *remark.Log, input *cli.Input, output *cli.Output) error {
	operations, err := c.Operations(remarks, c.Seed)
	if err != nil {
		return err
	}
	if len(operations) == 0 && !c.Merge {
		remarks.Sayf("warning: no edit was asked for, so nothing changes (see tracedit --help)")
	}
	source, err := input.Open(env)
	if err != nil {
		return err
	}
	apply := editor.Apply
	if c.Merge {
		apply = editor.ApplyMerged
	}
	return output.WriteTrace(env, func(out *trace.Writer) error {
		if !output.Replaces(input) {
			return apply(out, source, remarks, operations...)
		}
		jobs := &jobCounter{source: source, sink: out}
		err := apply(jobs, jobs, remarks, operations...)
		if err == nil && jobs.read && !jobs.written {
			return cli.Usagef("%s is left as it was, because the edit would remove all its jobs; write to another file if you mean that", output.Path)
		}
		return err
	})
}
