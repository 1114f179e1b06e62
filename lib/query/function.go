package query

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var (
	// roundings keep their operand's unit; mathFunctions give a plain number.
	roundings     = map[string]func(float64) float64{"abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round}
	mathFunctions = map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log2": math.Log2, "log10": math.Log10,
	}
	unitFunctions = map[string]schema.Kind{"time": schema.KindTime, "span": schema.KindSpan, "memory": schema.KindMemory}
)

func functionNames() []string {
	names := slices.Concat([]string{"has", "field", "random"},
		slices.Collect(maps.Keys(mathFunctions)), slices.Collect(maps.Keys(unitFunctions)), builtin.Names)
	slices.Sort(names)
	return names
}

func (c *compiler) call(node ast.Node, name string, args []ast.Node) (term, error) {
	_, isBuiltin := builtin.Index[name]
	switch {
	case name == "random" && len(args) == 0:
		return c.random(), nil
	case (name == "min" || name == "max") && len(args) > 1:
		return c.extreme(name, args)
	case isBuiltin && roundings[name] == nil:
		return c.general(node)
	case !slices.Contains(functionNames(), name):
		return term{}, fmt.Errorf("there is no function %.80q%s", name, remark.Suggest(name, functionNames()))
	case name == "random":
		return term{}, fmt.Errorf("%s takes no argument", name)
	case len(args) != 1:
		return term{}, fmt.Errorf("%s takes one argument", name)
	}
	arg, err := c.compile(args[0])
	if err != nil {
		return term{}, err
	}
	return c.apply(name, arg)
}

func (c *compiler) apply(name string, arg term) (term, error) {
	if kind, reads := unitFunctions[name]; reads {
		return c.withUnit(kind, arg)
	}
	switch {
	case name == "has":
		return condition(func(s *state) bool { return arg.eval(s).key().Present }), nil
	case name == "field" && arg.constant && arg.kind == schema.KindText:
		if t, err := c.name(arg.eval(nil).Text); err == nil {
			return t, nil
		}
		return c.member(arg.eval(nil).Text), nil
	case name == "field":
		return term{}, fmt.Errorf("%s takes a name in quotes", name)
	}
	arg, err := arg.as(numberClass, name)
	f, kind := roundings[name], arg.kind
	if f == nil {
		f, kind = mathFunctions[name], schema.KindFloat
	}
	return term{kind: kind, eval: func(s *state) Value {
		if v := arg.eval(s); v.Present {
			return number(kind, f(v.Number))
		}
		return Value{}
	}}, err
}

// withUnit reads text, or takes a number, as a time, a span or memory.
func (c *compiler) withUnit(kind schema.Kind, arg term) (term, error) {
	t := term{kind: kind, eval: func(s *state) Value {
		v := arg.eval(s)
		switch {
		case !v.Present:
			return v
		case v.IsNumber():
			return number(kind, v.Number)
		}
		v, err := Parse(kind, v.String(), c.Zone)
		if err != nil {
			return s.failf("%w", err)
		}
		return v
	}}
	if !arg.constant {
		return t, nil
	}
	var once state
	t = constant(t.eval(&once))
	return t, once.err
}

// extreme is min or max, which pass over absent values.
func (c *compiler) extreme(name string, args []ast.Node) (term, error) {
	terms, err := c.operands(name, numberClass, args...)
	if err != nil {
		return term{}, err
	}
	kind, wantsLeast := schema.KindInt, name == "min"
	for _, t := range terms {
		kind = commonKind(kind, t.kind)
	}
	return term{kind: kind, eval: func(s *state) (best Value) {
		for _, t := range terms {
			v := t.eval(s)
			isLess := v.Number < best.Number
			if v.Present && (!best.Present || isLess == wantsLeast) {
				best = number(kind, v.Number)
			}
		}
		return best
	}}, nil
}

// random is a number from 0 up to 1. A job's depends on the seed and its id alone.
func (c *compiler) random() term {
	c.draws++
	draw, count := c.draws, int64(0)
	return term{kind: schema.KindFloat, eval: func(s *state) Value {
		count++
		if job, isJob := s.record.(*trace.Job); isJob {
			count = job.ID
		}
		return number(schema.KindFloat, Uniform(c.Seed, draw, count))
	}}
}

// Uniform returns a number from 0 up to 1 that depends only on a seed, a purpose and an id,
// so that a job's draw is the same whichever other jobs there are.
func Uniform(seed int64, purpose uint64, id int64) float64 {
	const odd = 0x9e3779b97f4a7c15 // Spreads neighbouring ids over the generator's states.
	source := rand.NewPCG(uint64(seed)*odd+purpose, uint64(id)*odd)
	source.Uint64()
	return float64(source.Uint64()>>11) / (1 << 53)
}
