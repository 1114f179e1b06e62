package editor

import (
	"fmt"
	"regexp"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var assignmentForm = regexp.MustCompile(`(?s)^\s*([\w.]+|field\("[^"\\]+"\))\s*([:+*/-]?)=(.*)$`)

// Set returns the change that an assignment spells: field=literal, field:=expression, or
// += -= *= /= with an expression. An empty literal removes the field. Where an expression has
// no value, because a field in it is absent, the record is left as it is. A member that this
// release does not know, and that is not an x_ field, is named as field("name").
func Set(scope query.Scope, assignment string) (Change, error) {
	parts := assignmentForm.FindStringSubmatch(assignment)
	if parts == nil {
		return Change{}, fmt.Errorf("%.80q is not an assignment; try qos=high, time_limit*=2 or 'time_limit:=duration+10m'",
			assignment)
	}
	f, err := findField(scope, parts[1])
	if err != nil {
		return Change{}, err
	}
	change := Change{description: fmt.Sprintf("set %.200s", assignment), fields: []string{f.name}}
	if operator, operand := parts[2], parts[3]; operator != "" {
		change.apply, err = f.computed(operator, operand)
	} else {
		change.apply, err = f.literal(operand)
	}
	return change, err
}

// Unset returns the change that removes a field.
func Unset(scope query.Scope, name string) (Change, error) {
	change, err := Set(scope, name+"=")
	change.description = "unset " + name
	return change, err
}

type recordChange = func(trace.Record, *remark.Log) (bool, error)

func (f *field) literal(spelling string) (recordChange, error) {
	if spelling == "" && f.stored != nil && f.stored.Required() {
		return nil, fmt.Errorf("every %s record needs its %s", f.scope.Record.RecordType(), f.name)
	}
	value, err := f.parse(spelling)
	if f.stored != nil && f.stored.Kind == schema.KindText { // The commonest edit needs no values compared.
		return func(record trace.Record, _ *remark.Log) (bool, error) {
			changed := f.stored.Text(record) != spelling
			if changed {
				f.stored.SetText(record, spelling)
			}
			return changed, nil
		}, err
	}
	return func(record trace.Record, remarks *remark.Log) (bool, error) { return f.store(record, value, remarks) }, err
}

func (f *field) computed(operator, operand string) (recordChange, error) {
	expression, err := f.scope.Compile(f.formula(operator, operand))
	if err == nil {
		err = f.accepts(expression)
	}
	if err == nil && (operator == "*" || operator == "/") {
		err = f.checkFactor(operand)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	noun := nounFor(f.scope.Record.RecordType())
	untouched := fmt.Sprintf("%s left as it was, because a field that %s%s=%.80s needs is absent, or it divides by zero",
		f.name, f.name, operator, operand)
	return func(record trace.Record, remarks *remark.Log) (bool, error) {
		value, err := expression.Value(record)
		if err != nil || !value.Present {
			remarks.Count(1, noun, untouched)
			return false, err
		}
		return f.store(record, value, remarks)
	}, nil
}

// formula turns an assignment such as f+=x into the expression that := would take.
func (f *field) formula(operator, operand string) string {
	if operator == ":" {
		return operand
	}
	if f.stored != nil && (operator == "+" || operator == "-") {
		kind := f.stored.Kind
		if kind == schema.KindTime {
			kind = schema.KindSpan
		}
		if value, err := query.Parse(kind, operand, f.scope.Zone); err == nil {
			operand = string(value.AppendJSON(nil))
		}
	}
	return fmt.Sprintf("field(%q) %s (%s)", f.name, operator, operand)
}

var unitNames = map[schema.Kind]string{schema.KindTime: "a time", schema.KindSpan: "a span", schema.KindMemory: "memory"}

// checkFactor refuses time_limit*=2h, whose product has no meaning.
func (f *field) checkFactor(operand string) error {
	factor, err := f.scope.Compile(operand)
	if err != nil || f.stored == nil {
		return err
	}
	if kind, known := factor.Kind(); known && unitNames[kind] != "" && unitNames[f.stored.Kind] != "" {
		return fmt.Errorf("%.80s is %s, but a factor is a plain number, such as 1.5", factor, unitNames[kind])
	}
	return nil
}

// accepts refuses an expression whose unit is not the field's, as in mem_per_cpu:=500m.
func (f *field) accepts(expression *query.Expr) error {
	kind, known := expression.Kind()
	if f.stored == nil || !known || kind == f.stored.Kind || unitNames[kind] == "" || unitNames[f.stored.Kind] == "" {
		return nil
	}
	if kind == schema.KindSpan && f.stored.Kind == schema.KindTime { // Seconds since some moment, as in submit:=submit-2025-03-01.
		return nil
	}
	return fmt.Errorf("the field holds %s, but %.80s is %s", unitNames[f.stored.Kind], expression, unitNames[kind])
}
