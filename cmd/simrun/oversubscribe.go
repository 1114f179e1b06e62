package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/units"
)

type oversubscribeFlags struct {
	Oversubscribe bool       `help:"Simulate what jobs really use, and run extra jobs in what they leave idle. It works on top of any policy."`
	NoExtras      bool       `help:"Admit no extra job: the baseline for the gain."`
	Confine       bool       `help:"Hold a job to its own CPUs once it has used over 110% of them for --grace."`
	Grace         units.Span `placeholder:"SPAN" help:"How long a shortage of CPU or a job's overuse is tolerated. Default: 5m."`
	IdleCores     *float64   `placeholder:"N" help:"The least idle cores with which a node takes an extra job. Default: 1."`
	ExtraNice     *int64     `placeholder:"N" help:"The nice value of extra jobs, 0 to 19. Default: 19."`
	Swap          units.Size `placeholder:"SIZE" help:"Each node's swap. Default: enough."`
}

// options returns nil where oversubscription was not asked for.
func (f *oversubscribeFlags) options() (*batch.Oversubscription, error) {
	switch {
	case *f == (oversubscribeFlags{}):
		return nil, nil
	case !f.Oversubscribe:
		return nil, errors.New("--no-extras, --confine, --grace, --idle-cores, --extra-nice and --swap need --oversubscribe")
	}
	options := batch.DefaultOversubscription()
	options.NoExtras, options.Confine = f.NoExtras, f.Confine
	options.Grace, options.Swap = f.Grace.Or(options.Grace), opt.From(f.Swap)
	if f.IdleCores != nil {
		options.IdleCores = *f.IdleCores
	}
	if f.ExtraNice != nil {
		options.ExtraNice = *f.ExtraNice
	}
	if options.IdleCores < 0 || math.IsNaN(options.IdleCores) {
		return nil, fmt.Errorf("--idle-cores: %v is not a number of cores", options.IdleCores)
	}
	if options.ExtraNice < 0 || options.ExtraNice > 19 {
		return nil, fmt.Errorf("--extra-nice: %d is not from 0 to 19", options.ExtraNice)
	}
	return options, nil
}

// warnOfUnused refuses nothing, so that a baseline can have the flags of the run that it is for.
func (f *oversubscribeFlags) warnOfUnused(env *cli.Env) {
	if !f.NoExtras {
		return
	}
	env.Unused("under --no-extras", "idle-cores", "extra-nice", "swap")
	if !f.Confine {
		env.Unused("under --no-extras without --confine", "grace")
	}
}
