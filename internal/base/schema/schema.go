// Package schema lists the fields of a record, and reads and writes them by their names in JSON.
package schema

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// anyRecord is a pointer to a record of a trace.
type anyRecord interface{ RecordType() string }

// Kind is what a field holds.
type Kind uint8

// The kinds. The first four are integers.
const (
	KindInt Kind = iota
	KindTime
	KindSpan
	KindMemory
	KindFloat
	KindText
	KindBool
	KindJSON // An object or a list.
)

// IsInt reports whether the kind's values are integers.
func (k Kind) IsInt() bool { return k <= KindMemory }

// Field reads and writes one member of one type of record, by its name in JSON.
// Use the methods that match its Kind.
type Field struct {
	Name    string // A nested one has dots: alloc.cpus, observed.start.
	Kind    Kind
	layout  *codec.Layout
	parents []*codec.Field
	leaf    *codec.Field
}

// Fields lists the fields of a record's type, nested ones after their parent.
func Fields(example anyRecord) []Field {
	layout := codec.LayoutOf(reflect.TypeOf(example).Elem())
	return appendFields(nil, Field{layout: layout}, layout)
}

func appendFields(fields []Field, parent Field, layout *codec.Layout) []Field {
	for i := range layout.Fields {
		f := parent
		f.leaf = &layout.Fields[i]
		f.Name += f.leaf.Name
		f.Kind = kindOf(f.leaf)
		fields = append(fields, f)
		if f.leaf.Form == codec.Struct || f.leaf.Form == codec.Pointer {
			f.Name += "."
			f.parents = append(slices.Clip(f.parents), f.leaf)
			fields = appendFields(fields, f, f.leaf.Inner)
		}
	}
	return fields
}

func kindOf(f *codec.Field) Kind {
	switch f.Form {
	case codec.OptInt, codec.Int:
		return map[string]Kind{"time": KindTime, "span": KindSpan, "memory": KindMemory}[f.Unit]
	case codec.OptFloat, codec.Float:
		return KindFloat
	case codec.Text:
		return KindText
	case codec.Bool:
		return KindBool
	}
	return KindJSON
}

// holder returns the struct that holds the field, if the record has that struct.
func (f *Field) holder(record anyRecord) (o codec.Object, found bool) {
	o, found = f.layout.Bind(record), true
	for i := 0; found && i < len(f.parents); i++ {
		o, found = o.Inner(f.parents[i])
	}
	return o, found
}

func (f *Field) ownHolder(record anyRecord) codec.Object {
	o := f.layout.Bind(record)
	for _, parent := range f.parents {
		o = o.OwnInner(parent)
	}
	return o
}

// Required reports whether every record has the field.
func (f *Field) Required() bool { return f.leaf.Required() }

// IsSet reports whether the record has the field. An empty string and false count as absent.
func (f *Field) IsSet(record anyRecord) bool {
	o, found := f.holder(record)
	return found && o.Has(f.leaf)
}

// Int returns an integer field.
func (f *Field) Int(record anyRecord) opt.Int {
	if o, found := f.holder(record); found && f.Kind.IsInt() {
		return o.Int(f.leaf)
	}
	return opt.Int{}
}

// Float returns a KindFloat field.
func (f *Field) Float(record anyRecord) opt.Float {
	if o, found := f.holder(record); found && f.Kind == KindFloat {
		return o.Float(f.leaf)
	}
	return opt.Float{}
}

// Text returns a KindText field.
func (f *Field) Text(record anyRecord) string {
	if o, found := f.holder(record); found && f.Kind == KindText {
		return *o.Text(f.leaf)
	}
	return ""
}

// Bool returns a KindBool field.
func (f *Field) Bool(record anyRecord) bool { return f.Kind == KindBool && f.IsSet(record) }

// AppendJSON appends a field of any kind as JSON, or null where it is absent.
func (f *Field) AppendJSON(out []byte, record anyRecord) ([]byte, error) {
	o, found := f.holder(record)
	if !found || !o.Has(f.leaf) {
		return append(out, "null"...), nil
	}
	return codec.AppendValue(out, o, f.leaf)
}

func (f *Field) mustBe(fits bool) {
	if !fits {
		panic("trace: field " + f.Name + " is of another kind")
	}
}

// SetInt sets an integer field. A Writer checks its range.
func (f *Field) SetInt(record anyRecord, n int64) {
	f.mustBe(f.Kind.IsInt())
	f.ownHolder(record).SetInt(f.leaf, n)
}

// SetFloat sets a KindFloat field.
func (f *Field) SetFloat(record anyRecord, x float64) {
	f.mustBe(f.Kind == KindFloat)
	f.ownHolder(record).SetFloat(f.leaf, x)
}

// SetText sets a KindText field.
func (f *Field) SetText(record anyRecord, text string) {
	f.mustBe(f.Kind == KindText)
	*f.ownHolder(record).Text(f.leaf) = text
}

// SetBool sets a KindBool field.
func (f *Field) SetBool(record anyRecord, truth bool) {
	f.mustBe(f.Kind == KindBool)
	*f.ownHolder(record).Bool(f.leaf) = truth
}

// Unset removes a field of any kind. A required one becomes zero.
func (f *Field) Unset(record anyRecord) {
	if f.IsSet(record) {
		f.ownHolder(record).Value(f.leaf).SetZero()
	}
}

// Parse sets a field of any kind from text as a user types it: 90m, 4G, yes, or JSON for KindJSON.
// A date without a zone is UTC.
func (f *Field) Parse(record anyRecord, text string) error {
	switch f.Kind {
	case KindText:
		f.SetText(record, text)
	case KindBool:
		word := strings.ToLower(text)
		truth := word == "true" || word == "yes" || word == "1"
		if !truth && word != "false" && word != "no" && word != "0" {
			return fmt.Errorf("%q is not true or false", text)
		}
		f.SetBool(record, truth)
	case KindFloat:
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%q is not a number", text)
		}
		f.SetFloat(record, x)
	case KindJSON:
		f.Unset(record)
		return new(codec.Decoder).Value([]byte(text), f.ownHolder(record), f.leaf)
	default:
		n, err := f.leaf.ParseInt(text)
		if err != nil {
			return err
		}
		f.SetInt(record, n)
	}
	return nil
}

// SetExample gives the field some value, and reports whether the record then has it.
func (f *Field) SetExample(record anyRecord) bool {
	for _, example := range []string{"1", `[{"after":1,"nodes":1,"time":1,"start":1,"end":1}]`} {
		if f.Parse(record, example) == nil && f.IsSet(record) {
			return true
		}
	}
	return false
}
