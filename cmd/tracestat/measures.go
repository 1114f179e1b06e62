package main

import (
	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/metrics"
)

// measureFlags add to what a summary or a comparison measures.
type measureFlags struct {
	Metric []string `sep:"none" placeholder:"METRIC" help:"Also measure this, as in 'p95(wait) where cpus <= 16', 'mean(bounded_slowdown)' or energy. A comparison is ranked by the first. Repeatable."`
	Watts  []uint32 `placeholder:"IDLE,BUSY" help:"What a node draws with no job and with all its CPUs allocated, where the machine does not say."`
}

func (f *measureFlags) addTo(options *metrics.Options) error {
	for _, text := range f.Metric {
		metric, err := metrics.Parse(text)
		if err != nil {
			return cli.Usagef("--metric: %w", err)
		}
		options.Metrics = append(options.Metrics, metric)
	}
	if f.Watts == nil {
		return nil
	}
	if len(f.Watts) != 2 || f.Watts[0] > f.Watts[1] {
		return cli.Usagef("--watts takes a node's idle watts and then its busy ones, as in --watts 120,450")
	}
	options.Watts = metrics.Watts{Idle: float64(f.Watts[0]), Busy: float64(f.Watts[1])}
	return nil
}
