package main

import (
	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// chartedTraces is how many traces of a stream get charts over time, which keeps a sweep's page small.
const chartedTraces = 2

type summaryCommand struct {
	cli.Input
	selectionFlags
	measureFlags
	machineFlags
	reportFlags
}

func (c *summaryCommand) Run(env *cli.Env) error {
	options, err := c.options(env)
	if err != nil {
		return err
	}
	if err := c.addTo(&options); err != nil {
		return err
	}
	override, err := c.override(env)
	if err != nil {
		return err
	}
	// A page on several traces opens with their comparison.
	isPage := c.Format == report.FormatHTML
	reader := &compare.Reader{Options: options}
	reader.Options.Remarks = nil
	var runs []compare.Run
	var headers []trace.Header
	documents, err := reportOnEach(env, &c.Input, c.notes(), func(t *trace.Trace) (*report.Document, error) {
		override(t)
		headers = append(headers, t.Header)
		options.Pictures = isPage && len(headers) <= chartedTraces
		collector, err := metrics.NewCollector(&t.Header, &t.Machine, options)
		if err != nil {
			return nil, err
		}
		if isPage {
			var run compare.Run
			run, err = reader.Read(t, collector)
			runs = append(runs, run)
		} else {
			err = trace.Copy(collector, t)
		}
		if err != nil {
			return nil, err
		}
		return pages.Summary(collector.Summary(), options.Pictures), nil
	})
	if err == nil && len(headers) > 1 && len(c.Files) <= 1 {
		err = checkSweep(env, headers, c.Partial)
	}
	if err != nil {
		return err
	}
	if len(runs) > 1 {
		for i, name := range compare.Names([]string{"-"}, [][]trace.Header{headers}) {
			runs[i].Name = name
		}
		comparison := pages.Comparison(reader.Compare(runs), pages.ComparisonOptions{Top: defaultTop})
		documents = append([]*report.Document{comparison}, documents...)
	}
	return c.write(env, documents...)
}
