package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// selectionFlags choose the jobs that are measured, and their groups.
type selectionFlags struct {
	Where string       `placeholder:"EXPR" help:"Only the jobs that meet this condition."`
	By    []string     `sep:"none" placeholder:"FIELD" help:"Split by a field or expression, or by size, day or week. Repeatable."`
	From  units.Moment `placeholder:"TIME" help:"Leave out the warm-up: a time, or +SPAN after the trace's beginning."`
	To    units.Moment `placeholder:"TIME" help:"Leave out the tail: a time, or +SPAN after the trace's beginning."`
}

// options compiles the flags. Without --by the groups are the default ones.
func (f *selectionFlags) options(env *cli.Env, defaultBy ...string) (options metrics.Options, err error) {
	options.Remarks = env.Remarks
	where, err := query.Scope{}.Filter(f.Where)
	if err != nil {
		return options, cli.Usagef("--where: %w", err)
	}
	if where != nil {
		options.Where = func(job *trace.Job) (bool, error) { return where.Match(job) }
	}
	options.From, options.To = f.From, f.To
	if f.To.NotAfter(f.From) {
		return options, cli.Usagef("--to must be later than --from")
	}
	if len(f.By) > 0 {
		defaultBy = f.By
	}
	if options.By, err = groupings(defaultBy); err != nil {
		return options, cli.Usagef("--by: %w", err)
	}
	return options, nil
}

func groupings(lists []string) (all []metrics.Grouping, err error) {
	for _, list := range lists {
		fields, err := query.Split(list)
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			grouping, err := metrics.By(field, time.Local)
			if err != nil {
				return nil, err
			}
			all = append(all, grouping)
		}
	}
	return all, nil
}

// notes tell the reader of a report that it covers only some jobs.
func (f *selectionFlags) notes() (notes []string) {
	if f.Where != "" {
		notes = append(notes, fmt.Sprintf("Only the jobs where %s. Their utilisation is of the whole machine.", f.Where))
	}
	if f.From.IsSet() || f.To.IsSet() {
		notes = append(notes, fmt.Sprintf("Only the jobs submitted from %s to %s.",
			cmp.Or(f.From.String(), "the start"), cmp.Or(f.To.String(), "the end")))
	}
	return notes
}

// machineFlags supply the machine of a trace that lacks one.
type machineFlags struct {
	Conf string `placeholder:"FILE|DIR" xor:"machine" help:"Take the machine from this slurm.conf, or a folder with it and its companions."`
	CPUs *int64 `name:"cpus" placeholder:"N" xor:"machine" help:"Take the machine as a flat pool of N CPUs."`
}

// override returns what puts the flags' machine in a trace's place.
func (f *machineFlags) override(env *cli.Env) (func(*trace.Trace), error) {
	switch {
	case f.CPUs != nil && *f.CPUs < 1:
		return nil, cli.Usagef("--cpus must be 1 or more")
	case f.CPUs != nil:
		return func(t *trace.Trace) { t.Machine.Nodes, t.Machine.Pool = nil, &cluster.Pool{CPUs: *f.CPUs} }, nil
	case f.Conf != "":
		machine, err := slurmconf.Load(f.Conf, env.Remarks)
		return func(t *trace.Trace) { t.Machine = *slurmconf.Overlay(&t.Machine, machine) }, err
	}
	return func(*trace.Trace) {}, nil
}
