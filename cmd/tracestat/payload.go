package main

import (
	"errors"
	"fmt"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/metrics/monitored"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type payloadCommand struct {
	cli.Input
	Compare bool `help:"Set each monitored job against the first, in all and program by program."`
	selectionFlags
	reportFlags
}

func (*payloadCommand) Help() string {
	return `Examples:

    qsnap payload -- make | tracestat payload
    tracestat payload --compare before.jsonl after.jsonl
    tracebuild job.strace | tracestat payload
    tracebuild | tracestat payload --by account       who leaves allocated cores idle?`
}

func (c *payloadCommand) Run(env *cli.Env) error {
	options, err := c.options(env, "user")
	if err != nil {
		return err
	}
	var monitored []monitored.Job
	documents, err := reportOnEach(env, &c.Input, c.notes(), func(t *trace.Trace) (*report.Document, error) {
		use, err := metrics.PayloadOf(t, options)
		if err != nil {
			return nil, err
		}
		if use.Jobs == 0 && len(use.Monitored) == 0 && use.Oversubscription == nil {
			return nil, errors.New("no job that is counted says what it used; cpu_seconds comes from qsnap payload, prmon, or accounting with job steps")
		}
		monitored = append(monitored, use.Monitored...)
		return pages.Payload(use), nil
	})
	if err != nil {
		return err
	}
	if c.Compare {
		env.Unused("beside --compare", "by")
		return c.compare(env, monitored)
	}
	return c.write(env, documents...)
}

func (c *payloadCommand) compare(env *cli.Env, jobs []monitored.Job) error {
	if len(jobs) < 2 {
		return fmt.Errorf("--compare needs two jobs from qsnap payload, prmon or strace, and the input has %d", len(jobs))
	}
	var documents []*report.Document
	for i := 1; i < len(jobs); i++ {
		documents = append(documents, pages.PayloadComparison(monitored.Compare(&jobs[0], &jobs[i])))
	}
	return c.write(env, documents...)
}
