package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/internal/report/pages"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

type drainCommand struct {
	drainInput
	From    units.Moment     `placeholder:"TIME" help:"Measure from this time, or +SPAN after the first state."`
	To      units.Moment     `placeholder:"TIME" help:"Measure up to this time, or +SPAN after the first state."`
	By      calendar.Unit    `enum:",hour,day,week,month" default:"" placeholder:"UNIT" help:"Add a row for each hour, day, week or month."`
	Period  []string         `sep:"none" placeholder:"NAME=FROM..TO" help:"A period to compare with the first one; either time may be left out. Repeatable."`
	Class   []string         `sep:"none" placeholder:"NAME=NODES" help:"A class of nodes, as a host list. Repeatable."`
	ClassBy drain.ClassBy    `enum:",hardware,features,partition" default:"" placeholder:"WHAT" help:"Class the machine's nodes by hardware (the default), features or partition."`
	Short   units.Span       `default:"30s" min:"1s" placeholder:"SPAN" help:"Drain is wasted on a job that runs for less (default: ${default})."`
	Top     int              `default:"10" placeholder:"N" help:"The jobs that each list shows (default: ${default})."`
	Table   pages.DrainTable `enum:",totals,states,classes,periods,sizes,users,accounts,jobs" default:"" placeholder:"NAME" help:"What the CSV holds: totals (the default), states, classes, periods, sizes, users, accounts or jobs."`
	reportFlags
}

func (*drainCommand) Help() string {
	return `Drain is the time that a node is idle, has no job, and is held for a job or a reservation.
It is not Slurm's DRAIN state. Amounts are node-seconds. For a trace without node_state
records it is estimated from the jobs' starts and node lists.

Examples:

    tracebuild | tracestat drain
    tracebuild | simrun --drain | tracestat drain
    qsnap --watch 8h | tracestat drain --by hour
    tracestat drain moab.log* --class 'xe=[0-22639]' --period old=..2015-01-15 --period new=2015-01-15..
    tracestat drain --format csv --table jobs run.jsonl`
}

func (c *drainCommand) Run(env *cli.Env) error {
	options, err := c.options()
	if err != nil {
		return cli.Usagef("%w", err)
	}
	c.warnOfUnused(env)
	options.Remarks = env.Remarks
	meter := &drain.Meter{Options: options}
	names, err := c.measure(env, meter)
	if errors.Is(err, drain.ErrNoEvidence) {
		return fmt.Errorf("%w; states come from simrun --drain, qsnap --watch and Moab server logs", err)
	}
	if err != nil {
		return err
	}
	var documents []*report.Document
	if len(meter.Results) > 1 && (c.Format == report.FormatText || c.Format == report.FormatHTML) {
		documents = append(documents, pages.DrainRuns(meter.Results, names))
	}
	for _, result := range meter.Results {
		document := pages.Drain(result, c.Top)
		if c.Format == report.FormatCSV {
			document.Sheet = pages.DrainSheet(result, cmp.Or(c.Table, pages.DrainTotals))
		}
		documents = append(documents, document)
	}
	return c.write(env, documents...)
}

func (c *drainCommand) warnOfUnused(env *cli.Env) {
	if c.Format == report.FormatJSON || c.Format == report.FormatCSV {
		env.Unused("on JSON and CSV, which have every job", "top")
	}
	if c.Format == report.FormatCSV && c.Table != "periods" {
		env.Unused("on this CSV; add --table periods", "by", "period")
	}
	if c.Format == report.FormatCSV && c.Table != "classes" {
		env.Unused("on this CSV; add --table classes", "class", "class-by")
	}
}

func (c *drainCommand) options() (options drain.Options, err error) {
	options = drain.Options{From: c.From, To: c.To, Short: c.Short.Or(0), Every: c.By, ClassBy: c.ClassBy}
	switch {
	case c.Top < 1:
		return options, errors.New("--top must be 1 or more")
	case c.Table != "" && c.Format != report.FormatCSV:
		return options, errors.New("--table chooses what a CSV holds; add --format csv")
	case c.ClassBy != "" && len(c.Class) > 0:
		return options, errors.New("give --class or --class-by, not both")
	case c.To.NotAfter(c.From):
		return options, errors.New("--to must be later than --from")
	}
	if options.Periods, err = parsePeriods(c.Period); err != nil {
		return options, err
	}
	options.Classes, err = parseClasses(c.Class)
	return options, err
}

func parsePeriods(texts []string) (periods []drain.NamedPeriod, err error) {
	for _, text := range texts {
		name, span, _ := strings.Cut(text, "=")
		from, to, isSpan := strings.Cut(span, "..")
		if name == "" || !isSpan {
			return nil, fmt.Errorf("--period: %q is not NAME=FROM..TO, as in before=2015-01-01..2015-02-01", text)
		}
		period := drain.NamedPeriod{Name: name}
		if err := cmp.Or(period.From.UnmarshalText([]byte(from)), period.To.UnmarshalText([]byte(to))); err != nil {
			return nil, fmt.Errorf("--period %s: %w", name, err)
		}
		if period.To.NotAfter(period.From) {
			return nil, fmt.Errorf("--period %s: the end must be later than the start", name)
		}
		periods = append(periods, period)
	}
	return periods, nil
}

func parseClasses(texts []string) (map[string]string, error) {
	classes := map[string]string{}
	for _, text := range texts {
		name, list, _ := strings.Cut(text, "=")
		if name == "" || list == "" {
			return nil, fmt.Errorf("--class: %q is not NAME=NODES, as in gpu=g[01-16]", text)
		}
		if strings.Contains(list, "-") && strings.Trim(list, "0123456789,-") == "" {
			list = "[" + list + "]" // Moab's nodes may be bare numbers.
		}
		nodes, err := hostlist.Expand(list)
		if err != nil {
			return nil, fmt.Errorf("--class %s: %w", name, err)
		}
		for _, node := range nodes {
			if other := cmp.Or(classes[node], name); other != name {
				return nil, fmt.Errorf("--class: node %s is in both %s and %s", node, other, name)
			}
			classes[node] = name
		}
	}
	return classes, nil
}
