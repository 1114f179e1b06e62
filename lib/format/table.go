// Package format imports the files of other schedulers and simulators as traces, and exports traces as such files.
package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/batsim"
	"github.com/jobtrace/jobtrace/lib/format/internal/bsc"
	"github.com/jobtrace/jobtrace/lib/format/internal/jobcsv"
	"github.com/jobtrace/jobtrace/lib/format/internal/moab"
	"github.com/jobtrace/jobtrace/lib/format/internal/native"
	"github.com/jobtrace/jobtrace/lib/format/internal/panda"
	"github.com/jobtrace/jobtrace/lib/format/internal/prmon"
	"github.com/jobtrace/jobtrace/lib/format/internal/slurmreplay"
	"github.com/jobtrace/jobtrace/lib/format/internal/strace"
	"github.com/jobtrace/jobtrace/lib/format/internal/swf"
	"github.com/jobtrace/jobtrace/lib/format/internal/ub"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// formats is every format that can be imported. The first that recognises a file reads it,
// so those with a signature come before those that take almost anything.
var formats = []foreign.Format{
	slurmreplay.Format, bsc.Binary, ub.Binary, native.Format,
	panda.Format, strace.Format, prmon.Format, moab.Format,
	completionLogFormat, sacctFormat, ub.Events, batsim.Workload, batsim.Results,
	bsc.Text, swf.Format, bsc.Commands, bsc.Schedule, bsc.Users, jobcsv.Format,
}

// Formats lists the formats that can be imported.
func Formats() []foreign.Format { return slices.Clone(formats) }

// Lookup returns the format of that name.
func Lookup(name string) (*foreign.Format, error) {
	names := make([]string, len(formats))
	for i := range formats {
		names[i] = formats[i].Name
		if strings.EqualFold(names[i], name) {
			return &formats[i], nil
		}
	}
	slices.Sort(names)
	if hint := remark.Suggest(name, names); hint != "" {
		return nil, fmt.Errorf("%q is not a format%s", name, hint)
	}
	return nil, fmt.Errorf("%q is not a format; there are %s", name, strings.Join(names, ", "))
}

// Implied returns the format that options for tables call for, or nil where content should decide.
func Implied(options foreign.Options) *foreign.Format {
	switch {
	case len(options.Mapping) > 0 || !sacctfile.KnowsColumns(options.Columns):
		return &jobcsv.Format
	case len(options.Columns) > 0:
		return &sacctFormat
	}
	return nil
}
