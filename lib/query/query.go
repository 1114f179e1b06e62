// Package query is the expression language of --where, --by, --fields, --sort and :=.
//
// The syntax is that of expr-lang/expr. Names are a record's fields, a user's x_ fields and,
// for a job, derived fields such as wait. Spans, memory and times may be spelt as Slurm
// spells them: 2h, 1-00:00:00, 4G, 2025-03-01.
//
// A field may be absent. Arithmetic on it is absent too, it is neither less nor more than
// anything, and it equals only nil. Absent text also equals "", and an absent flag is false.
package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Scope says what the names of an expression mean. The zero value is for jobs, in local time.
type Scope struct {
	Record    trace.Record   // An example of the records' type. Nil is a job.
	Variables []string       // Numbers that the caller of Number supplies, in this order. They hide fields.
	Zone      *time.Location // Of dates, and of day, week and the like. Nil is local time.
	Seed      int64          // Of random().
}

// Expr is a compiled expression. It is not safe for concurrent use: compile one for each goroutine.
type Expr struct {
	text  string
	root  term
	reads []string
	state state
}

// state is one evaluation.
type state struct {
	record    trace.Record
	variables []float64
	err       error // The first failure; the value is then absent.
}

func (s *state) failf(format string, args ...any) Value {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	return Value{}
}

// Compile compiles a field's name or any other expression.
func (s Scope) Compile(text string) (*Expr, error) {
	c := newCompiler(s)
	root, err := c.compileText(text)
	if err != nil {
		return nil, err
	}
	return &Expr{text: text, root: root, reads: c.reads}, nil
}

// Filter compiles a condition for Match. An empty text gives nil, which matches every record.
func (s Scope) Filter(text string) (*Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	e, err := s.Compile(text)
	if err == nil && !e.root.mayBe(boolClass) {
		return nil, fmt.Errorf("%.80q is %s, not a condition; compare it with something, or try has(FIELD)", text, e.root.class())
	}
	return e, err
}

// Formula compiles an expression for Number.
func (s Scope) Formula(text string) (*Expr, error) {
	e, err := s.Compile(text)
	if err == nil && !e.root.mayBe(numberClass) {
		return nil, fmt.Errorf("%.80q is %s, not a number", text, e.root.class())
	}
	return e, err
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.text }

// Kind returns the kind of the expression's values, unless only a record can tell, as for an x_ field.
func (e *Expr) Kind() (kind schema.Kind, known bool) { return e.root.kind, !e.root.dynamic }

// Reads lists the fields and variables that the expression names. A derived field is followed
// by the times and spans that it is made from: wait by start and submit.
func (e *Expr) Reads() []string { return slices.Clone(e.reads) }

// Value evaluates the expression for a record of the scope's type. An error names a job's file and line.
func (e *Expr) Value(record trace.Record) (Value, error) {
	e.state.record, e.state.err = record, nil
	value := e.root.eval(&e.state)
	if e.state.err != nil {
		return Value{}, e.locate(record, e.state.err)
	}
	return value, nil
}

// Match reports whether a record meets the condition. A nil Expr matches every record.
func (e *Expr) Match(record trace.Record) (bool, error) {
	if e == nil {
		return true, nil
	}
	value, err := e.Value(record)
	if value.Present && value.Kind != schema.KindBool {
		return false, e.locate(record, fmt.Errorf("%s is not true or false", value.quoted()))
	}
	return value.IsTrue(), err
}

// Number evaluates a formula, given one value for each of the scope's variables.
// Present is false where a field that it needs is absent, or it divides by zero.
func (e *Expr) Number(record trace.Record, variables ...float64) (x float64, present bool, err error) {
	e.state.variables = append(e.state.variables[:0], variables...)
	value, err := e.Value(record)
	if value.Present && !value.IsNumber() {
		return 0, false, e.locate(record, fmt.Errorf("%s is not a number", value.quoted()))
	}
	return value.Number, value.Present, err
}

func (e *Expr) locate(record trace.Record, cause error) error {
	if job, isJob := record.(*trace.Job); isJob {
		return job.Errorf("%.80s: %w", e.text, cause)
	}
	return fmt.Errorf("%s record: %.80s: %w", record.RecordType(), e.text, cause)
}

// All joins conditions into one that needs every one of them.
func All(conditions ...string) string {
	if len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "(" + strings.Join(conditions, ") && (") + ")"
}

// Split cuts a comma list of expressions, leaving alone the commas inside brackets and quotes.
func Split(list string) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	var items []string
	depth, from := 0, 0
	masked := quotedText.ReplaceAllStringFunc(list, func(quoted string) string { return strings.Repeat("_", len(quoted)) })
	for i, r := range masked + "," {
		switch {
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case r == ',' && (depth <= 0 || i == len(list)):
			item := strings.TrimSpace(list[from:i])
			if item == "" {
				return nil, fmt.Errorf("the list %.80q has an empty item", list)
			}
			items = append(items, item)
			from = i + 1
		}
	}
	return items, nil
}
