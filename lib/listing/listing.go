// Package listing shows a trace's records as an aligned table, CSV or JSON Lines.
//
// A view picks the records and their columns: jobs, a forecast of their starts, the queue as
// squeue shows it, and so on. Any type of record serves as a view under its own name.
package listing

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Format is how rows are written.
type Format string

// The formats. A table is for people; the others hold values as the trace does.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

// Options say what to list. The zero value is a table of all jobs.
type Options struct {
	// Show is a view or a type of record. "" is jobs, or in a table the forecast of a simulated snapshot.
	Show   string
	Where  string
	Fields []string // Each is an expression, TITLE=expression, or "all". None: the view's own.
	Sort   []string // Expressions; a leading - reverses one. Each trace is sorted by itself.
	Format Format
	// UnixTimes makes a table show times as Unix seconds. Readable makes CSV and JSON spell values as a table does.
	UnixTimes, Readable bool
	NoHeader            bool
	Zone                *time.Location // Nil is local time.
	Remarks             *remark.Log
}

// Listing is a compiled set of options. It serves one stream.
type Listing struct {
	options Options
	view    *view
	scope   query.Scope
	filter  *query.Expr
	order   []sortKey
	columns []column // Those that the user asked for.

	seen, listed int64
	running      int64           // Left out of a view of priorities.
	others       map[string]bool // Types of record that are not the view's.
}

// New checks the options. Its errors are mistakes in them.
func New(options Options) (l *Listing, err error) {
	options.Format = cmp.Or(options.Format, Table)
	options.Zone = cmp.Or(options.Zone, time.Local)
	l = &Listing{options: options, view: findView(cmp.Or(options.Show, "jobs")), others: map[string]bool{}}
	l.scope = query.Scope{Record: l.view.example, Zone: options.Zone}
	if l.filter, err = l.scope.Filter(options.Where); err != nil {
		return nil, fmt.Errorf("--where: %w", err)
	}
	if l.order, err = compileOrder(l.scope, options.Sort); err != nil {
		return nil, fmt.Errorf("--sort: %w", err)
	}
	if l.columns, err = compileColumns(l.scope, options.Fields); err != nil {
		return nil, fmt.Errorf("--fields: %w", err)
	}
	return l, nil
}

// row is a record and where it stands.
type row struct {
	record trace.Record
	index  int64 // Among its trace's records of the view, from 1.
	of     *origin
}

// origin is a trace and its number in the stream, from 1.
type origin struct {
	header *trace.Header
	number int64
}

// Write lists the stream's records.
func (l *Listing) Write(out io.Writer, in trace.Source) error {
	p := &printer{Listing: l, out: out}
	var forecasts forecasts
	err := trace.Each(in, func(t *trace.Trace) error {
		if l.forecasts(&t.Header) {
			return forecasts.add(t)
		}
		return p.print(l.view, t)
	})
	if err == nil {
		err = forecasts.each(l.options.Remarks, p.print)
	}
	if err == nil {
		err = p.close()
	}
	if err == nil {
		l.explainEmptiness()
	}
	return err
}

func (l *Listing) forecasts(header *trace.Header) bool {
	o := &l.options
	return o.Show == forecastView.name || o.Show == "" && o.Format == Table && len(o.Fields) == 0 && isSimulatedSnapshot(header)
}

// Select writes each trace with only the jobs that the options pick, in their order, for an export.
func (l *Listing) Select(out trace.Sink, in trace.Source) error {
	err := trace.Each(in, func(t *trace.Trace) error {
		t.Header.Sorted = t.Header.Sorted && len(l.order) == 0
		if err := t.WriteHead(out); err != nil {
			return err
		}
		err := l.pick(func(emit func(trace.Record) error) error {
			return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
				if _, isJob := record.(*trace.Job); isJob {
					return emit(record)
				}
				return out.Write(record)
			}), t)
		}, func(record trace.Record, _ int64) error { return out.Write(record) })
		if err != nil {
			return err
		}
		return out.Write(&t.End)
	})
	if err == nil {
		l.explainEmptiness()
	}
	return err
}

// pick filters and sorts one trace's records.
func (l *Listing) pick(records func(emit func(trace.Record) error) error, take func(trace.Record, int64) error) error {
	sorted := &sorter{order: l.order, example: l.view.example}
	defer sorted.close()
	index := int64(0)
	err := records(func(record trace.Record) error {
		index++
		l.seen++
		if matches, err := l.filter.Match(record); !matches {
			return err
		}
		l.listed++
		if len(l.order) > 0 {
			return sorted.add(record, index)
		}
		return take(record, index)
	})
	if err != nil {
		return err
	}
	return sorted.each(take)
}

// recordsOf yields those of a trace's records, from its header on, that have one of the types.
func (l *Listing) recordsOf(t *trace.Trace, emit func(trace.Record) error, types ...string) error {
	last := ""
	return t.WriteAll(trace.SinkFunc(func(record trace.Record) error {
		its := record.RecordType()
		if slices.Contains(types, its) {
			return emit(record)
		}
		if its != last && len(l.others) < 100 {
			last, l.others[its] = its, true
		}
		return nil
	}))
}

func (l *Listing) explainEmptiness() {
	remarks, v := l.options.Remarks, l.view
	delete(l.others, "trace")
	delete(l.others, "end")
	others := slices.Sorted(maps.Keys(l.others))
	switch _, unknown := v.example.(*trace.Unknown); {
	case l.listed > 0:
	case l.seen > 0:
		remarks.Sayf("--where matches none of %s", remark.Plural(l.seen, v.noun()))
	case l.running > 0:
		remarks.Sayf("no job waits in any of the samples")
	case v.hint != "":
		remarks.Sayf("the input has no %ss; %s", v.noun(), v.hint)
	case unknown:
		remarks.Sayf("the input has no %ss, only these types: %s%s", v.noun(), remark.List(others),
			remark.Suggest(v.name, append(Views(), others...)))
	case len(others) > 0:
		remarks.Sayf("the input has no %ss; --show lists its other records: %s", v.noun(), remark.List(others))
	}
}
