// Package reference writes the manual's page on the records of a trace, from the Go types and their comments.
package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/trace"
)

const opening = `# Records and fields

This page lists every record of [the trace](trace.md) with its fields. A field that has no description here means what
Slurm's option or column of that name does. Times are Unix seconds, spans are seconds and memory is MiB.
`

// firstTypes come in this order, and the rest by name.
var firstTypes = []string{
	"trace", "job", "node_event", "reservation", "settings", "pool", "node", "partition", "qos", "association",
}

// private are the records whose fields only simrun reads.
var private = []string{"checkpoint"}

// Records returns the page for the repository in a folder.
func Records(root string) (string, error) {
	comments, err := readComments(root, "lib/trace", "lib/cluster", "internal/cluster/simstate")
	if err != nil {
		return "", err
	}
	p := &page{comments: comments, headings: map[reflect.Type]string{}}
	p.WriteString(opening)
	rest := slices.DeleteFunc(trace.Types(), func(name string) bool { return slices.Contains(firstTypes, name) })
	for _, name := range slices.Concat(firstTypes, rest) {
		record := reflect.TypeOf(trace.New(name)).Elem()
		fmt.Fprintf(p, "\n## %s\n\n%s\n", name, comments.ofType(record, "`"+name+"`"))
		if !slices.Contains(private, name) {
			p.fields(record, name)
		}
	}
	return p.String(), nil
}

type page struct {
	strings.Builder
	comments comments
	headings map[reflect.Type]string // Where each struct's fields are listed.
}

// list is the fields of one struct.
type list struct {
	described []string
	plain     map[string][]string // The names of the others, by kind.
	inner     []nested
}

// nested is a struct inside a record, which gets a list of its own.
type nested struct {
	of   reflect.Type
	name string
}

func (p *page) fields(of reflect.Type, name string) {
	l := &list{plain: map[string][]string{}}
	p.gather(l, of, name)
	p.WriteString("\n")
	for _, item := range l.described {
		fmt.Fprintf(p, "- %s\n", item)
	}
	for _, kind := range kinds {
		if names := l.plain[kind]; len(names) > 0 {
			fmt.Fprintf(p, "- %s: %s\n", kind, strings.Join(names, ", "))
		}
	}
	for _, inner := range l.inner {
		fmt.Fprintf(p, "\n### %s\n", inner.name)
		p.fields(inner.of, inner.name)
	}
}

func (p *page) gather(l *list, of reflect.Type, holder string) {
	if home, listed := p.headings[of]; listed && home != holder && of.NumField() > maxRepeatedFields {
		l.described = append(l.described, fmt.Sprintf("The fields from `%s` on, as in [%s](#%s).", jsonName(of.Field(0)), home, anchor(home)))
		return
	}
	if p.headings[of] == "" {
		p.headings[of] = holder
	}
	for field := range of.Fields() {
		name := jsonName(field)
		switch {
		case field.Anonymous && name == "":
			p.gather(l, field.Type, holder)
		case name != "":
			p.add(l, of, field, name)
		}
	}
}

// maxRepeatedFields is the size up to which a group of fields is listed again where another record has it too.
const maxRepeatedFields = 4

func (p *page) add(l *list, of reflect.Type, field reflect.StructField, name string) {
	comment := p.comments.ofField(of, field)
	title := "`" + name + "`"
	if inner := structIn(field.Type); inner != nil {
		if p.headings[inner] == "" {
			p.headings[inner] = name
			l.inner = append(l.inner, nested{inner, name})
		}
		title = fmt.Sprintf("[%s](#%s)", title, anchor(p.headings[inner]))
	}
	if comment == "" {
		kind := kindOf(field)
		l.plain[kind] = append(l.plain[kind], title)
		return
	}
	l.described = append(l.described, title+": "+comment)
}

func anchor(heading string) string { return strings.ReplaceAll(heading, ".", "") }

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" {
		return ""
	}
	return name
}

// structIn returns the struct with fields of its own that a field holds, if any.
func structIn(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || strings.HasSuffix(t.PkgPath(), "/opt") {
		return nil
	}
	return t
}

var kinds = []string{"Text", "Lists", "Times", "Spans", "Memory", "Numbers", "TRES", "Booleans", "Objects"}

func kindOf(field reflect.StructField) string {
	if kind := map[string]string{"time": "Times", "span": "Spans", "memory": "Memory"}[field.Tag.Get("unit")]; kind != "" {
		return kind
	}
	if structIn(field.Type) != nil {
		return "Objects"
	}
	t := field.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if kind := map[reflect.Kind]string{reflect.String: "Text", reflect.Slice: "Lists",
		reflect.Map: "TRES", reflect.Bool: "Booleans"}[t.Kind()]; kind != "" {
		return kind
	}
	return "Numbers"
}
