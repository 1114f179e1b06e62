package main

import (
	"errors"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type accuracyCommand struct {
	cli.Input
	selectionFlags
	Misses uint16 `default:"10" placeholder:"N" help:"List the N largest misses (default: ${default})."`
	All    bool   `help:"List every job, the largest miss first."`
	reportFlags
}

func (*accuracyCommand) Help() string {
	return `Examples:

    tracebuild | simrun | tracestat accuracy --by partition
    simrun --sweep PriorityWeightFairshare=0,10000 --repeat 5 march.jsonl | tracestat accuracy
    tracestat accuracy --all --format csv replayed.jsonl`
}

func (c *accuracyCommand) Run(env *cli.Env) error {
	options, err := c.options(env)
	if err != nil {
		return err
	}
	stream, err := c.Open(env)
	if err != nil {
		return err
	}
	misses := int(c.Misses)
	if c.All {
		misses = -1
		env.Unused("beside --all", "misses")
	}
	var all []*metrics.Accuracy
	err = trace.EachSorted(stream, func(t *trace.Trace) error {
		accuracy, err := metrics.AccuracyOf(t, options, misses)
		if err != nil {
			return err
		}
		if accuracy.Judgement == nil {
			return errors.New("no job has both a real and a simulated outcome; simulate real history first, as in: tracebuild | simrun | tracestat accuracy")
		}
		all = append(all, accuracy)
		return nil
	})
	if err != nil {
		return err
	}
	metrics.RankByFit(all)
	documents := pages.Accuracies(all, c.Format)
	for _, document := range documents {
		document.Notes = append(document.Notes, c.notes()...)
	}
	return c.write(env, documents...)
}
