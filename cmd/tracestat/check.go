package main

import (
	"fmt"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// shownViolations is how many the text lists. JSON and CSV have more.
const shownViolations = 20

type checkCommand struct {
	cli.Input
	machineFlags
	Against string `placeholder:"FILE" help:"The simulation's input: each of its jobs must be in the result."`
	reportFlags
}

func (*checkCommand) Help() string {
	return `Exits with 1 if any rule is broken.

Examples:

    tracebuild | simrun | tracestat check
    tracestat check --conf /etc/slurm history.jsonl`
}

func (c *checkCommand) Run(env *cli.Env) error {
	override, err := c.override(env)
	if err != nil {
		return err
	}
	var broken int64
	documents, err := reportOnEach(env, &c.Input, nil, func(t *trace.Trace) (*report.Document, error) {
		override(t)
		result, err := c.check(env, t)
		if err != nil {
			return nil, err
		}
		broken += result.Broken
		return pages.Audit(result, &t.Header, shownViolations), nil
	})
	if err == nil {
		err = c.write(env, documents...)
	}
	if err == nil && broken > 0 {
		err = fmt.Errorf("found %s", remark.Plural(broken, "violation"))
	}
	return err
}

func (c *checkCommand) check(env *cli.Env, t *trace.Trace) (*audit.Result, error) {
	result, err := audit.Check(t)
	if err != nil || c.Against == "" {
		return result, err
	}
	input, err := (&cli.Input{Files: []string{c.Against}}).Open(env)
	if err != nil {
		return nil, err
	}
	return result, result.Expect(input)
}
