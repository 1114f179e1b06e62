package listing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// column is a title and where its cells come from.
type column struct {
	title  string
	right  bool
	value  func(*row) (query.Value, error)
	places int // In a table, the decimals of every cell, as a Slurm client shows them. 0 is as needed.
}

var titled = regexp.MustCompile(`(?s)^([A-Za-z_][\w.()/-]*)=([^=].*)$`)

// positions are the columns that say where a record stands, not what it holds.
var positions = map[string]func(*row) query.Value{
	"index": func(r *row) query.Value { return count(r.index) },
	"trace": func(r *row) query.Value { return count(r.of.number) },
	"run": func(r *row) query.Value {
		if run := r.of.header.Run; run != nil && run.Name != "" {
			return query.Value{Kind: schema.KindText, Present: true, Text: run.Name}
		}
		return query.Value{}
	},
	"repeat": func(r *row) query.Value {
		if run := r.of.header.Run; run != nil && run.Repeat.IsSet() {
			return count(run.Repeat.Or(0))
		}
		return query.Value{}
	},
}

func count(n int64) query.Value { return query.Value{Present: true, Number: float64(n)} }

func compileColumns(scope query.Scope, specs []string) ([]column, error) {
	var columns []column
	for _, spec := range specs {
		if spec == "all" {
			all, err := compileColumns(scope, storedFields(scope.Record))
			columns = append(columns, all...)
			if err != nil {
				return nil, err
			}
			continue
		}
		c, err := compileColumn(scope, spec)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func compileColumn(scope query.Scope, spec string) (column, error) {
	c, source := column{title: spec}, spec
	if parts := titled.FindStringSubmatch(spec); parts != nil {
		c.title, source = parts[1], parts[2]
	}
	if position := positions[source]; position != nil && !slices.Contains(scope.Names(), source) {
		c.right, c.value = source != "run", func(r *row) (query.Value, error) { return position(r), nil }
		return c, nil
	}
	expression, err := scope.Compile(source)
	if err != nil {
		return c, err
	}
	kind, known := expression.Kind()
	c.right = known && kind <= schema.KindFloat && kind != schema.KindTime
	c.value = func(r *row) (query.Value, error) { return expression.Value(r.record) }
	return c, nil
}

// storedFields lists a record's fields without the objects that only hold others.
func storedFields(record trace.Record) []string {
	var names []string
	for _, field := range schema.Fields(record) {
		if last := len(names) - 1; last >= 0 && strings.HasPrefix(field.Name, names[last]+".") {
			names = names[:last]
		}
		names = append(names, field.Name)
	}
	return names
}

// memberColumns shows the members of a record of an unknown type.
func memberColumns(scope query.Scope, unknown *trace.Unknown) ([]column, error) {
	var columns []column
	for _, member := range unknown.Extra {
		c, err := compileColumn(scope, fmt.Sprintf("field(%q)", member.Name))
		c.title = member.Name
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}
