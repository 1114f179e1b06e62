package main

import (
	"math"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/oversub"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type oversubscribeFlags struct {
	Oversubscribe bool       `help:"Simulate what jobs really use, and run extra jobs in what they leave idle."`
	NoExtras      bool       `help:"Admit no extra job: the baseline for the gain."`
	Confine       bool       `help:"Confine a job that overuses to its own CPUs."`
	Grace         units.Span `placeholder:"SPAN" help:"How long a shortage of CPU or a job's overuse is tolerated. Default: 5m."`
	IdleCores     *float64   `placeholder:"N" help:"The least idle cores with which a node takes an extra job. Default: 1."`
	ExtraNice     *int64     `placeholder:"N" help:"The nice value of extra jobs, 0 to 19. Default: 19."`
	Swap          units.Size `placeholder:"SIZE" help:"Each node's swap. Default: enough."`
}

// builder returns what builds the model of oversubscribed nodes, or nil where it was not asked for.
func (f *oversubscribeFlags) builder(_ *cli.Env, _ *trace.Trace) (func(*sim.Loop) (sim.Model, error), error) {
	if *f == (oversubscribeFlags{}) {
		return nil, nil
	}
	if !f.Oversubscribe {
		return nil, cli.Usagef("--no-extras, --confine, --grace, --idle-cores, --extra-nice and --swap need --oversubscribe")
	}
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	return options.Build, nil
}

func (f *oversubscribeFlags) options() (options oversub.Options, err error) {
	options = oversub.Defaults()
	options.NoExtras, options.Confine = f.NoExtras, f.Confine
	options.Grace, options.Swap = f.Grace.Or(options.Grace), opt.From(f.Swap)
	if f.IdleCores != nil {
		if options.IdleCores = *f.IdleCores; options.IdleCores < 0 || math.IsNaN(options.IdleCores) {
			return options, cli.Usagef("--idle-cores: %v is not a number of cores", options.IdleCores)
		}
	}
	if f.ExtraNice != nil {
		if options.ExtraNice = *f.ExtraNice; options.ExtraNice < 0 || options.ExtraNice > 19 {
			return options, cli.Usagef("--extra-nice: %d is not from 0 to 19", options.ExtraNice)
		}
	}
	return options, nil
}
