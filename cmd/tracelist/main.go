// Tracelist shows a trace's jobs or other records, and exports traces to other formats.
package main

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/format"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/listing"
	"github.com/jobtrace/jobtrace/lib/query"
)

const description = `Show a trace's jobs or other records, or export it to another format.

Examples:

  tracelist jobs.jsonl
  qsnap | simrun | tracelist --where 'user == "ana"'
  tracelist --where 'wait > 2h' --fields id,user,cpus,wait --sort -wait result.jsonl
  simrun --at 2025-03-03T12:00 jobs.jsonl | tracelist --show priority
  tracelist --format swf -o jobs.swf jobs.jsonl`

type command struct {
	cli.Input
	cli.Output
	Show     string   `placeholder:"VIEW" suggest:"${views}" help:"What to list: ${views}, or any type of record."`
	Where    []string `sep:"none" placeholder:"EXPR" help:"List only the records for which this is true."`
	Fields   []string `sep:"none" placeholder:"LIST" help:"Columns, separated by commas: fields, expressions, TITLE=expression, index, trace, run, repeat or all."`
	Sort     []string `sep:"none" placeholder:"LIST" help:"Order by these fields or expressions; -wait puts the longest first."`
	Format   string   `enum:"table,csv,json,swf,sacct,bsc" default:"table" help:"One of ${enum}."`
	NoHeader bool     `help:"Leave out the titles of a table or CSV."`

	Layout    int    `group:"BSC export" placeholder:"BYTES" help:"The size of a record. Default: as imported, else 2256."`
	TasksAre  string `group:"BSC export" placeholder:"tasks|nodes" help:"What the tasks field counts. Default: as imported, else the layout's meaning."`
	LimitUnit string `group:"BSC export" placeholder:"minutes|seconds" help:"The unit of wclimit. Default: as imported, else minutes."`

	Wrkldfile string `short:"w" group:"list_trace's options" placeholder:"FILE" help:"The trace to read."`
	Unixtime  bool   `short:"u" group:"list_trace's options" xor:"times" help:"Show times as Unix seconds, as CSV and JSON do."`
	Humantime bool   `short:"r" group:"list_trace's options" xor:"times" help:"Spell out times, spans and memory, as a table does."`
}

func main() {
	cli.Main(cli.Command{Name: "tracelist", Description: description, Flags: &command{},
		Options: []kong.Option{kong.Vars{"views": strings.Join(listing.Views(), ", ")}}})
}

func (c *command) Run(env *cli.Env) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.Format == string(listing.JSON) {
		env.Unused("on JSON", "no-header")
	}
	list, err := c.listing(env)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if c.Wrkldfile != "" {
		c.Files = append(c.Files, c.Wrkldfile)
	}
	source, err := c.Open(env)
	if err != nil {
		return err
	}
	return c.Write(env, func(out io.Writer) error {
		if !c.exports() {
			return list.Write(out, source)
		}
		exporter, err := format.Export(c.Format, out, foreign.ExportOptions{
			Remarks: env.Remarks, Layout: c.Layout, TasksAre: c.TasksAre, LimitUnit: c.LimitUnit,
		})
		if err != nil {
			return cli.Usagef("%w", err)
		}
		if err := list.Select(exporter, source); err != nil {
			return err
		}
		return exporter.Close()
	})
}

func (c *command) exports() bool {
	return !slices.Contains([]listing.Format{listing.Table, listing.CSV, listing.JSON}, listing.Format(c.Format))
}

func (c *command) check() error {
	switch {
	case c.exports() && (len(c.Fields) > 0 || cmp.Or(c.Show, "jobs") != "jobs" || c.NoHeader || c.Unixtime || c.Humantime):
		return cli.Usagef("--format %s has a layout of its own; only --where and --sort go with it", c.Format)
	case c.Format != "bsc" && (c.Layout != 0 || c.TasksAre != "" || c.LimitUnit != ""):
		return cli.Usagef("--layout, --tasks-are and --limit-unit go with --format bsc")
	case format.ExportsBinary(c.Format) && c.IsStdout() && cli.IsTerminal(os.Stdout):
		return cli.Usagef("--format %s is binary and would garble the terminal; give -o FILE", c.Format)
	}
	return nil
}

func (c *command) listing(env *cli.Env) (*listing.Listing, error) {
	options := listing.Options{
		Show: c.Show, Where: query.All(c.Where...), Format: listing.Format(c.Format),
		UnixTimes: c.Unixtime, Readable: c.Humantime, NoHeader: c.NoHeader, Remarks: env.Remarks,
	}
	var err error
	if options.Fields, err = query.Split(strings.Join(c.Fields, ",")); err != nil {
		return nil, err
	}
	if options.Sort, err = query.Split(strings.Join(c.Sort, ",")); err != nil {
		return nil, err
	}
	return listing.New(options)
}
