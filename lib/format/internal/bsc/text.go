package bsc

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Text is the three text forms, which their number of fields tells apart.
var Text = foreign.Format{
	Name: "bsc-text", Summary: `BSC's text traces: simple, "swf" with semicolons, and modular (.mwf)`, Read: readText,
	Recognise: func(head []byte, whole bool) bool {
		for _, line := range tabular.FirstLines(head, whole, 20) {
			if !isComment(line) {
				var fields fieldReader
				fields.split(string(line))
				form := formOf(len(fields.fields))
				if form == nil {
					return false
				}
				// With numbers for both names it is real SWF, saved by a spreadsheet.
				r := form.parse(&fields)
				return r.check() == nil && fields.err == nil && (len(fields.fields) == 10 || form.modular ||
					bytes.Contains(line, []byte(";")) && strings.Trim(r.User+r.Partition, "0123456789") != "")
			}
		}
		return false
	},
}

// isComment reports whether a line is a comment or is empty. A record whose id is missing, or is a spreadsheet's
// error, is neither.
func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	if len(line) > 0 && line[0]-'0' <= 9 {
		return false
	}
	if len(bytes.Trim(line, `;,"`)) == 0 {
		return true
	}
	return (line[0] == '#' || line[0] == ';') && !recordWithoutID.Match(line)
}

var recordWithoutID = regexp.MustCompile(`^(#[A-Z/0]+[!?]?)?(;[^;]+){9}`)

// textForm is one of the forms.
type textForm struct {
	name string
	variant
	parse   func(*fieldReader) *record
	modular bool
}

func formOf(fields int) *textForm {
	switch fields {
	case 10:
		return &textForm{"BSC's simple text form", variant{countsNodes, tabular.Minutes, false}, parseSimple, false}
	case 18, 19:
		return &textForm{`BSC's "swf" form`, variant{countsNodes, tabular.Seconds, false}, parseSWF, false}
	case 41:
		return &textForm{"BSC's modular form of 41 fields", variant{countsNodes, tabular.Minutes, false}, parseModular, true}
	case 42:
		return &textForm{"BSC's modular form of 42 fields", variant{countsNodes, tabular.Seconds, false}, parseModular, true}
	}
	return nil
}

// fieldReader reads a line's fields by their numbers, from 1, and keeps the first failure.
type fieldReader struct {
	fields  []string
	record  record
	err     error
	numbers tabular.Numbers
}

// split cuts a line into its fields, also as a spreadsheet saves them.
func (f *fieldReader) split(line string) {
	dialect := tabular.DialectOfRow(line, 1, ";", "\t", ",")
	f.fields = dialect.Split(f.fields[:0], line)
	f.numbers = dialect.Numbers()
	f.err = nil
	for len(f.fields) > 0 && tabular.Trim(f.fields[len(f.fields)-1]) == "" {
		f.fields = f.fields[:len(f.fields)-1]
	}
}

// word returns "" for -1, which stands for unknown.
func (f *fieldReader) word(field int) string {
	if word := tabular.Trim(f.fields[field-1]); word != "-1" {
		return word
	}
	return ""
}

func (f *fieldReader) number(field int) int64 {
	word := tabular.Trim(f.fields[field-1])
	if n, plain := tabular.Digits(word); plain {
		return n
	}
	x, err := f.numbers.Signed(word)
	if err != nil {
		f.err = cmp.Or(f.err, fmt.Errorf("field %d: %w", field, err))
		return 0
	}
	return int64(math.Round(x))
}

func parseSimple(f *fieldReader) *record {
	r := &f.record
	*r = blank
	r.ID = f.number(1)
	r.User = f.word(2)
	r.Submit = f.number(3)
	r.Duration = f.number(4)
	r.Limit = f.number(5)
	r.Tasks = f.number(6)
	r.Partition = f.word(7)
	r.Account = f.word(8)
	r.CPUsPerTask = f.number(9)
	r.TasksPerNode = f.number(10)
	return r
}

func parseSWF(f *fieldReader) *record {
	r := &f.record
	*r = blank
	r.ID = f.number(1)
	r.Submit = f.number(2)
	r.Duration = f.number(4)
	r.Tasks = max(f.number(5), 1)
	r.Limit = f.number(9)
	r.User, r.Partition, r.Dependency = f.word(12), f.word(16), f.word(17)
	return r
}

// parseModular gives the user and the account that the simulator gives every such job.
func parseModular(f *fieldReader) *record {
	r := &f.record
	*r = blank
	r.ID = f.number(1)
	r.Submit = f.number(4)
	r.Limit = f.number(6)
	r.Duration = f.number(11)
	r.User = "tester"
	r.Account = "1000"
	r.Partition = f.word(14)
	r.Tasks = f.number(15)
	r.TasksPerNode = f.number(16)
	r.CPUsPerTask = f.number(17)
	if targets := f.word(39); targets != "" {
		kinds, conditions := strings.Split(f.word(40), ","), strings.Split(targets, ",")
		for i, target := range conditions {
			kind := kinds[min(i, len(kinds)-1)]
			if kind == "" || kind == "NA" {
				kind = string(depend.AfterAny)
			}
			conditions[i] = kind + ":" + target
		}
		r.Dependency = strings.Join(conditions, ",")
	}
	if r.Tasks > 1<<20 || r.TasksPerNode > 1<<10 {
		f.err = cmp.Or(f.err, fmt.Errorf("%d nodes with %d processes each is out of range", r.Tasks, r.TasksPerNode))
	}
	return r
}

type textReader struct {
	*converter
	form   *textForm
	fields fieldReader
	// The heterogeneous job whose components are being read.
	leader     opt.Int
	components int64
}

func readText(in *foreign.Input, out trace.Sink) error {
	var t textReader
	err := in.Text().EachLine(func(line []byte, number int64) error {
		if isComment(line) {
			return nil
		}
		job, err := t.parse(in, line, number)
		if err != nil {
			return in.BadRow(number, err)
		}
		return out.Write(job)
	})
	if err != nil || t.form == nil {
		return err
	}
	if t.form.modular {
		in.Remarks.Sayf("read as %s: time limits are %s (--limit-unit changes that); memory, frequency, power, storage, "+
			"constraints, licences and think times are not used", t.form.name, t.limitUnit)
		t.doubtLimits()
	} else {
		t.report(t.form.name)
	}
	return out.Write(&trace.Header{Source: "bsc-text", Options: t.options()})
}

func (t *textReader) parse(in *foreign.Input, line []byte, number int64) (*trace.Job, error) {
	f := &t.fields
	f.split(string(line))
	form := formOf(len(f.fields))
	if t.form == nil && form != nil {
		t.form, t.converter = form, newConverter(in, form.variant)
	}
	if form == nil || form.name != t.form.name {
		return nil, fmt.Errorf("the line has %d fields; each must have 10, or each 18, or each 41 or 42", len(f.fields))
	}
	r := form.parse(f)
	_, badDependency := depend.Parse(r.Dependency)
	if err := cmp.Or(f.err, r.check(), badDependency); err != nil {
		return nil, err
	}
	job := t.convert(r, number)
	if form.modular {
		t.addModular(job, r)
	}
	return job, f.err
}

func (t *textReader) addModular(job *trace.Job, r *record) {
	job.Name = t.fields.word(3)
	job.Nodes = opt.Positive(r.Tasks)
	job.Tasks = opt.Positive(r.Tasks * max(r.TasksPerNode, 1))
	if t.leader != opt.Of(job.ID) {
		t.leader, t.components = opt.Of(job.ID), 0
	}
	if t.fields.number(2) > 1 {
		job.HetID, job.HetOffset = t.leader, opt.Of(t.components)
		t.components++
	}
}
