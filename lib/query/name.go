package query

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Names lists the scope's variables, stored fields and derived fields.
func (s Scope) Names() []string {
	c := newCompiler(s)
	names := slices.Clone(s.Variables)
	for _, field := range c.fields {
		names = append(names, field.Name)
	}
	if _, isJob := c.Record.(*trace.Job); isJob {
		for _, d := range derivedFields(c.Zone) {
			names = append(names, d.name)
		}
	}
	return names
}

func (c *compiler) name(name string) (term, error) {
	if i := slices.Index(c.Variables, name); i >= 0 {
		c.read(name)
		return variable(name, i), nil
	}
	if i := slices.IndexFunc(c.fields, func(f schema.Field) bool { return f.Name == name }); i >= 0 {
		c.read(name)
		return term{field: name, kind: c.fields[i].Kind, eval: stored(&c.fields[i])}, nil
	}
	if t, found := c.derived(name); found {
		return t, nil
	}
	if _, unknownType := c.Record.(*trace.Unknown); unknownType || trace.IsUserField(name) {
		return c.member(name), nil
	}
	if name == "type" {
		return constant(text(c.Record.RecordType())), nil
	}
	hint := remark.Suggest(name, c.Names())
	if hint == "" {
		hint = fmt.Sprintf("; text needs quotes, as in %.80q, and your own fields start with x_", name)
	}
	return term{}, fmt.Errorf("%s records have no field %.80q%s", c.Record.RecordType(), name, hint)
}

func (c *compiler) read(names ...string) {
	for _, name := range names {
		if !slices.Contains(c.reads, name) {
			c.reads = append(c.reads, name)
		}
	}
}

func variable(name string, index int) term {
	return term{field: name, kind: schema.KindFloat, eval: func(s *state) Value {
		if index >= len(s.variables) {
			return Value{}
		}
		return number(schema.KindFloat, s.variables[index])
	}}
}

func stored(f *schema.Field) func(*state) Value {
	switch f.Kind {
	case schema.KindText:
		return func(s *state) Value { return text(f.Text(s.record)) }
	case schema.KindBool:
		return func(s *state) Value { return boolean(f.Bool(s.record)) }
	case schema.KindFloat:
		return func(s *state) Value {
			if x, present := f.Float(s.record).Get(); present {
				return number(f.Kind, x)
			}
			return Value{}
		}
	case schema.KindJSON:
		return func(s *state) Value {
			encoded, err := f.AppendJSON(nil, s.record)
			if err != nil {
				return s.failf("%w", err)
			}
			return fromJSON(string(encoded))
		}
	}
	return func(s *state) Value { return integer(f.Kind, f.Int(s.record)) }
}

// member reads one of a record's unknown members.
func (c *compiler) member(name string) term {
	c.read(name)
	return term{field: name, dynamic: true, eval: func(s *state) Value {
		extra := trace.ExtraOf(s.record)
		if extra == nil {
			return Value{}
		}
		encoded, _ := extra.Get(name)
		return fromJSON(encoded)
	}}
}
