package listing

import (
	"fmt"
	"io"
	"slices"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// writer writes rows in one format.
type writer interface {
	write(*row) error
	close() error
}

// printer gives each trace a table of its own. In CSV and JSON the traces follow each other as one file.
type printer struct {
	*Listing
	out    io.Writer
	writer writer
	traces int64
	// located means that the rows say which trace they are from.
	located bool
	// outcomes means that some job of this trace had one.
	outcomes bool
}

func (p *printer) print(v *view, t *trace.Trace) error {
	p.traces++
	p.outcomes = false
	r := row{of: &origin{&t.Header, p.traces}}
	if err := p.begin(r.of); err != nil {
		return err
	}
	err := p.pick(func(emit func(trace.Record) error) error {
		if v.rows != nil {
			return v.rows(p.Listing, t, emit)
		}
		return p.recordsOf(t, emit, v.example.RecordType())
	}, func(record trace.Record, index int64) error {
		r.record, r.index = record, index
		if p.writer == nil {
			if err := p.open(v, &r); err != nil {
				return err
			}
		}
		if job, isJob := record.(*trace.Job); isJob && job.HasOutcome() {
			p.outcomes = true
		}
		return p.writer.write(&r)
	})
	if err == nil && p.writer == nil { // The titles show even without rows.
		err = p.open(v, &r)
	}
	if err == nil && t.Header.Stale && p.outcomes {
		p.options.Remarks.Sayf("the trace was edited after these outcomes; simrun brings them up to date")
	}
	return err
}

func (p *printer) begin(of *origin) error {
	if p.options.Format != Table {
		if of.number == 2 && !p.located {
			p.options.Remarks.Sayf("the input holds several traces, listed one after the other; --fields trace,... tells them apart")
		}
		return nil
	}
	err := p.close()
	if title := titleOf(of); err == nil && title != "" && !p.options.NoHeader {
		_, err = io.WriteString(p.out, title)
	}
	return err
}

func titleOf(of *origin) (title string) {
	run := of.header.Run
	switch {
	case run != nil && run.Repeat.IsSet():
		title = fmt.Sprintf("Run %s, repeat %s\n", remark.Printable(run.Name), run.Repeat)
	case run != nil:
		title = fmt.Sprintf("Run %s\n", remark.Printable(run.Name))
	case of.number > 1:
		title = fmt.Sprintf("Trace %d\n", of.number)
	}
	if of.number > 1 {
		return "\n" + title
	}
	return title
}

func (p *printer) open(v *view, first *row) (err error) {
	o, columns := &p.options, p.columns
	chosen := len(columns) > 0
	if unknown, isUnknown := first.record.(*trace.Unknown); !chosen && isUnknown {
		columns, err = memberColumns(p.scope, unknown)
	} else if !chosen {
		specs := v.specs(o.Format)
		if o.Format == CSV && first.of.header.Run != nil {
			specs = append([]string{"run", "repeat"}, specs...)
		}
		columns, err = compileColumns(p.scope, specs)
	}
	p.located = slices.ContainsFunc(columns, func(c column) bool { return c.title == "trace" || c.title == "run" })
	switch {
	case len(columns) == 0 && first.record == nil: // No record of an unknown type has come to show its members.
	case o.Format == Table:
		p.writer = newTableWriter(p.out, o, v, columns, !chosen && !v.keepsEmpty || slices.Contains(o.Fields, "all"))
	case o.Format == CSV:
		p.writer = newCSVWriter(p.out, o, columns)
	case chosen || o.Readable || v.name == "classic":
		p.writer = &jsonWriter{out: p.out, options: o, columns: columns}
	default:
		p.writer = &jsonWriter{out: p.out}
	}
	return err
}

func (p *printer) close() error {
	open := p.writer
	p.writer = nil
	if open == nil {
		return nil
	}
	return open.close()
}
