package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
)

const defaultTop = 5

type compareCommand struct {
	cli.Input
	selectionFlags
	measureFlags
	machineFlags
	Baseline string        `placeholder:"NAME" help:"The run or file that the others are set against. Default: the first."`
	Top      *uint16       `placeholder:"N" help:"List the N groups that gain most and the N that lose most. Default: 5."`
	Format   report.Format `enum:"text,json,csv,html,slurm" default:"text" help:"One of text, json, csv and html; or slurm, for the lines of slurm.conf and the commands that apply each run."`
	cli.Output
}

func (*compareCommand) Help() string {
	return `Without --by it shows who gains and who loses by account, user, size and QOS.

Examples:

    simrun --scenario 'fair: PriorityWeightFairshare=500000' jobs.jsonl | tracestat compare
    tracestat compare --metric 'p95(wait) where cpus <= 16' --format html -o decision.html runs.jsonl
    tracestat compare --format slurm runs.jsonl
    tracestat compare before.jsonl after.jsonl`
}

func (c *compareCommand) Run(env *cli.Env) error {
	switch c.Format {
	case report.FormatJSON, report.FormatCSV:
		env.Unused("on JSON and CSV, which have every group", "top")
	case report.FormatSlurm:
		env.Unused("on --format slurm", "by", "top")
	}
	input, err := c.open(env)
	if err != nil {
		return err
	}
	defer input.close()
	runs, err := input.read()
	if err != nil {
		return err
	}
	if len(runs) < 2 {
		return cli.Usagef("there is only one trace; give two files or more, or a sweep")
	}
	if runs[0].Summary.Source == "payload" {
		env.Remarks.Sayf("this compares schedules; to compare what the jobs used, run tracestat payload --compare")
	}
	if c.Baseline != "" && runs[0].Name != c.Baseline {
		if runs, err = c.readAgain(input, runs); err != nil {
			return err
		}
	}
	comparison := input.reader.Compare(runs)
	shown := pages.ComparisonOptions{Top: defaultTop, Groups: len(c.By) > 0 || c.Top != nil}
	if c.Top != nil {
		shown.Top = int(*c.Top)
	}
	document := pages.Comparison(comparison, shown)
	document.Notes = append(document.Notes, c.notes()...)
	output := reportFlags{c.Format, c.Output}
	if err := output.write(env, document); err != nil || len(comparison.Failed) == 0 || c.Partial {
		return err
	}
	return fmt.Errorf("%d of %d runs failed, and the report leaves them out (--partial accepts that)", len(comparison.Failed), len(runs))
}

func (c *compareCommand) open(env *cli.Env) (*runFiles, error) {
	options, err := c.options(env, "account", "user", "size", "qos")
	if err != nil {
		return nil, err
	}
	if err := c.addTo(&options); err != nil {
		return nil, err
	}
	input := &runFiles{env: env, paths: c.Files, partial: c.Partial, options: options, reader: &compare.Reader{Options: options}}
	if input.override, err = c.override(env); err != nil {
		return nil, err
	}
	if len(c.Files) == 0 {
		if cli.IsTerminal(os.Stdin) {
			return nil, cli.Usagef("give two traces or more, as files or as a sweep on standard input")
		}
		input.paths = []string{"-"}
	}
	if c.Baseline != "" {
		input.copies = map[int]*os.File{}
	}
	return input, nil
}

// readAgain measures the runs with the groups of the baseline that was named, and puts that first.
func (c *compareCommand) readAgain(input *runFiles, runs []compare.Run) ([]compare.Run, error) {
	place := slices.IndexFunc(runs, func(run compare.Run) bool { return run.Name == c.Baseline })
	if place < 0 {
		var names []string
		for _, run := range runs {
			names = append(names, run.Name)
		}
		return nil, cli.Usagef("--baseline: no run is named %q; there are %s", c.Baseline, remark.List(slices.Compact(names)))
	}
	if err := input.restartFrom(place); err != nil {
		return nil, err
	}
	runs, err := input.read()
	isOther := func(run compare.Run) bool { return run.Name != c.Baseline }
	baseline := slices.DeleteFunc(slices.Clone(runs), isOther)
	return append(baseline, slices.DeleteFunc(runs, func(run compare.Run) bool { return !isOther(run) })...), err
}
