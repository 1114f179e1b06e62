package main

import (
	"errors"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type stopFlags struct {
	Until     units.Moment `placeholder:"TIME" help:"Stop here. Unfinished jobs come out RUNNING or PENDING, and simrun goes on from that output."`
	UntilJobs int64        `placeholder:"N" help:"Stop once this many jobs have run and ended."`
}

func (f *stopFlags) given() bool { return f.Until.IsSet() || f.UntilJobs != 0 }

func (f *stopFlags) parse() error {
	if f.UntilJobs < 0 {
		return errors.New("--until-jobs cannot be negative")
	}
	return nil
}

// until returns the time at which a sorted trace stops.
func (f *stopFlags) until(t *trace.Trace) (opt.Int, error) {
	if !f.Until.IsRelative() {
		return opt.From(f.Until), nil
	}
	beginning, err := t.Beginning()
	return opt.From(f.Until.From(beginning)), err
}
