package main

import (
	"errors"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type gridCommand struct {
	cli.Input
	Where string       `placeholder:"EXPR" help:"Only the jobs that meet this condition."`
	From  units.Moment `placeholder:"TIME" help:"Leave out the warm-up: a time, or +SPAN after the trace's beginning."`
	To    units.Moment `placeholder:"TIME" help:"Leave out the tail: a time, or +SPAN after the trace's beginning."`
	Top   uint16       `default:"15" placeholder:"15" help:"The rows of each table in text and HTML; 0 is all. JSON and CSV have all."`
	reportFlags
}

func (*gridCommand) Help() string {
	return `Examples:

  tracebuild synth --preset grid | simrun --broker panda | tracestat grid
  tracestat grid --top 0 --format html -o grid.html run.jsonl`
}

func (c *gridCommand) Run(env *cli.Env) error {
	selection := selectionFlags{Where: c.Where, From: c.From, To: c.To}
	options, err := selection.options(env)
	if err != nil {
		return err
	}
	if c.Format == report.FormatJSON || c.Format == report.FormatCSV {
		env.Unused("on JSON and CSV, which have every row", "top")
	}
	documents, err := reportOnEach(env, &c.Input, selection.notes(), func(t *trace.Trace) (*report.Document, error) {
		if !t.Machine.IsGrid() {
			return nil, errors.New("this trace has no sites, so it is not a grid's; plain tracestat reports on a cluster")
		}
		measured, err := metrics.GridOf(t, options)
		if err != nil {
			return nil, err
		}
		return pages.Grid(measured, int(c.Top)), nil
	})
	if err != nil {
		return err
	}
	return c.write(env, documents...)
}
