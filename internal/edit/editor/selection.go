package editor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Selection picks the records that an operation works on. The zero value picks every job.
type Selection struct {
	Type  string      // Of the records; "" is job.
	Where *query.Expr // Compiled for that type; nil picks all.
	Index int64       // If positive, picks only that record of each trace, counted from 1.
}

// picker applies a selection and counts.
type picker struct {
	Selection
	place        int64 // In the current trace.
	seen, picked int64
}

func (sel Selection) picker() *picker {
	sel.Type = cmp.Or(sel.Type, "job")
	return &picker{Selection: sel}
}

// begin starts on a trace, and notes the change in its header unless what is "".
func (p *picker) begin(s *subject, what string) {
	p.place = 0
	if what == "" {
		return
	}
	if p.Type != "job" {
		what += " in " + p.noun() + "s"
	}
	switch {
	case p.Index > 0:
		what += fmt.Sprintf(" at index %d", p.Index)
	case p.Where != nil:
		what += fmt.Sprintf(" where %.200s", strings.TrimSpace(p.Where.String()))
	}
	s.Header.Change(what)
}

func (p *picker) concerns(record trace.Record) bool { return record.RecordType() == p.Type }

func (p *picker) picks(record trace.Record) (picked bool, err error) {
	if !p.concerns(record) {
		return false, nil
	}
	p.place++
	p.seen++
	picked = p.Index == 0 || p.Index == p.place
	if picked {
		picked, err = p.Where.Match(record)
	}
	if picked {
		p.picked++
	}
	return picked, err
}

func (p *picker) noun() string { return nounFor(p.Type) }

func nounFor(recordType string) string {
	if recordType == "job" {
		return recordType
	}
	return recordType + " record"
}

// report says "changed 3 of 4 jobs", and warns where that is none.
func (p *picker) report(remarks *remark.Log, verb string, count int64) {
	total := remark.Plural(p.seen, p.noun())
	switch {
	case count > 0:
		remarks.Sayf("%s %d of %s", verb, count, total)
	case p.seen == 0:
		remarks.Sayf("warning: %s no %s: the input has none", verb, p.noun())
	case p.picked == 0:
		remarks.Sayf("warning: %s no %s: the selection matches none of %s", verb, p.noun(), total)
	default:
		remarks.Sayf("warning: %s no %s of the %d selected", verb, p.noun(), p.picked)
	}
}
