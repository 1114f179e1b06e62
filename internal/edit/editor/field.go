package editor

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// field is a stored field, or an unknown member, that a change writes.
type field struct {
	name    string
	stored  *schema.Field   // Nil for an unknown member.
	rivals  []*schema.Field // The fields that cannot stand beside it.
	current *query.Expr
	scope   query.Scope
}

// memoryRequests exclude each other, as sbatch's options do.
var memoryRequests = []string{"mem_per_node", "mem_per_cpu", "mem_per_gpu"}

func withDefaults(scope query.Scope) query.Scope {
	if scope.Record == nil {
		scope.Record = &trace.Job{}
	}
	if scope.Zone == nil {
		scope.Zone = time.Local
	}
	return scope
}

func findField(scope query.Scope, name string) (*field, error) {
	scope = withDefaults(scope)
	quoted, anyMember := strings.CutPrefix(name, `field("`)
	name = strings.TrimSuffix(quoted, `")`)
	fields := schema.Fields(scope.Record)
	f := &field{name: name, scope: scope}
	var names []string
	for i := range fields {
		names = append(names, fields[i].Name)
		switch {
		case fields[i].Name == name:
			f.stored = &fields[i]
		case slices.Contains(memoryRequests, name) && slices.Contains(memoryRequests, fields[i].Name):
			f.rivals = append(f.rivals, &fields[i])
		}
	}
	_, unknownType := scope.Record.(*trace.Unknown)
	unknownMember := (unknownType || anyMember) && name != "type" && !slices.Contains(scope.Names(), name)
	usersOwn := trace.IsUserField(name) && !strings.Contains(name, ".")
	switch {
	case f.stored != nil || unknownMember || usersOwn:
		var err error
		f.current, err = scope.Compile(fmt.Sprintf("field(%q)", name))
		return f, err
	case trace.IsUserField(name):
		return nil, fmt.Errorf("%q lies inside one of your own fields; set that field as a whole", name)
	case name == "cpus" && scope.Record.RecordType() == "job":
		return nil, errors.New("cpus is derived from other fields; set tasks or cpus_per_task")
	case slices.Contains(scope.Names(), name):
		return nil, fmt.Errorf("%s is derived from other fields, so it cannot be set", name)
	}
	hint := remark.Suggest(name, names)
	if hint == "" {
		hint = "; your own fields start with x_"
	}
	return nil, fmt.Errorf("%s records have no field %.80q%s", scope.Record.RecordType(), name, hint)
}

// parse reads a value as the user typed it, and makes sure that the field can hold it.
// An unknown member takes whatever is JSON as such, and the rest as text.
func (f *field) parse(spelling string) (query.Value, error) {
	kind := schema.KindText
	switch {
	case spelling == "":
		return query.Value{}, nil
	case f.stored != nil:
		kind = f.stored.Kind
	case json.Valid([]byte(spelling)):
		kind = schema.KindJSON
	}
	if kind == schema.KindJSON {
		spelling = compact(spelling)
	}
	value, err := query.Parse(kind, spelling, f.scope.Zone)
	if err == nil && f.stored != nil {
		err = f.check(value)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", f.name, err)
	}
	return value, nil
}

// compact puts JSON on one line. What is not JSON is taken for a comma list of words.
func compact(spelling string) string {
	encoded, err := json.Marshal(json.RawMessage(spelling))
	if err != nil {
		encoded, _ = json.Marshal(cluster.SplitWords(spelling)) // Strings always encode.
	}
	return string(encoded)
}

func (f *field) check(value query.Value) (err error) {
	switch f.name {
	case "dependency":
		_, err = depend.Parse(value.Text)
	case "gres", "licenses":
		_, err = cluster.ParseResources(strings.ReplaceAll(value.Text, "|", ","))
	case "required_nodes", "excluded_nodes", "nodes", "names":
		if value.Kind == schema.KindText {
			_, err = hostlist.Expand(value.Text)
		}
	}
	if err != nil {
		return err
	}
	return f.stored.Parse(trace.New(f.scope.Record.RecordType()), value.String())
}

// store writes a value, or removes the field for an absent one.
func (f *field) store(record trace.Record, value query.Value, remarks *remark.Log) (changed bool, err error) {
	if f.stored == nil {
		return f.storeMember(record, value), nil
	}
	before, err := f.current.Value(record)
	if err != nil {
		return false, err
	}
	if err := f.storeField(record, value); err != nil {
		return false, blame(record, fmt.Errorf("%s: %w", f.name, err))
	}
	for _, rival := range f.rivals {
		if value.Present && rival.IsSet(record) {
			rival.Unset(record)
			remarks.Count(1, "job", "lost "+rival.Name+", which cannot stand beside "+f.name)
		}
	}
	after, err := f.current.Value(record)
	return after != before, err
}

func (f *field) storeMember(record trace.Record, value query.Value) bool {
	extra := trace.ExtraOf(record)
	before, had := extra.Get(f.name)
	if !value.Present {
		*extra = extra.Without(f.name)
		return had
	}
	encoded := string(value.AppendJSON(nil))
	*extra = extra.With(f.name, encoded)
	return encoded != before
}

func (f *field) storeField(record trace.Record, value query.Value) (err error) {
	kind := f.stored.Kind
	if value.Kind == schema.KindText && kind != schema.KindText {
		if value, err = query.Parse(kind, value.Text, f.scope.Zone); err != nil {
			return err
		}
	}
	switch {
	case !value.Present, f.name == "time_limit" && value.Number == units.Unlimited:
		f.stored.Unset(record)
	case kind == schema.KindText && value.Kind == kind:
		f.stored.SetText(record, value.Text)
	case kind.IsInt() && value.IsNumber():
		f.stored.SetInt(record, value.Int())
	default:
		return f.stored.Parse(record, value.String())
	}
	return nil
}
