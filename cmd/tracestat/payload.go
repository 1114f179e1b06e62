package main

import (
	"errors"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type payloadCommand struct {
	cli.Input
	selectionFlags
	reportFlags
}

func (*payloadCommand) Help() string {
	return `Examples:

    qsnap payload -- make | tracestat payload
    tracebuild job.strace | tracestat payload
    tracebuild | tracestat payload --by account       who leaves allocated cores idle?`
}

func (c *payloadCommand) Run(env *cli.Env) error {
	options, err := c.options(env, "user")
	if err != nil {
		return err
	}
	documents, err := reportOnEach(env, &c.Input, c.notes(), func(t *trace.Trace) (*report.Document, error) {
		use, err := metrics.PayloadOf(t, options)
		if err != nil {
			return nil, err
		}
		if use.Jobs == 0 && len(use.Monitored) == 0 && use.Oversubscription == nil {
			return nil, errors.New("no job that is counted says what it used; cpu_seconds comes from qsnap payload, prmon, or accounting with job steps")
		}
		return report.Payload(use), nil
	})
	if err != nil {
		return err
	}
	return c.write(env, documents...)
}
