package main

import (
	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// window fixes --start and --end. The trace begins at --start, so an end of +7d counts from there.
func window(from, to units.Moment) (start, end opt.Int, err error) {
	if err := cli.Beginning("--start", from); err != nil {
		return start, end, err
	}
	if to.IsRelative() && !from.IsSet() {
		return start, end, cli.Usagef("--end %s counts from --start, which is missing", to)
	}
	to = to.From(from.Or(0))
	if to.NotAfter(from) {
		return start, end, cli.Usagef("--end must be after --start")
	}
	return opt.From(from), opt.From(to), nil
}
