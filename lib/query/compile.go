package query

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// term is a compiled part of an expression. Operators and the usual functions become
// closures, which know about absent values and allocate nothing; expr's machine runs the rest.
type term struct {
	eval     func(*state) Value
	kind     schema.Kind
	dynamic  bool   // Only a record can tell the kind.
	constant bool   // It needs no record.
	field    string // The name, where the term is just a field.
}

func (t term) class() class { return classOf(t.kind) }

func (t term) mayBe(c class) bool { return t.dynamic || t.class() == c }

func constant(v Value) term {
	return term{eval: func(*state) Value { return v }, kind: v.Kind, dynamic: !v.Present, constant: true}
}

type compiler struct {
	Scope
	fields []schema.Field
	reads  []string
	draws  uint64 // Calls of random() so far.
}

func newCompiler(scope Scope) *compiler {
	if scope.Record == nil {
		scope.Record = &trace.Job{}
	}
	scope.Zone = cmp.Or(scope.Zone, time.Local)
	return &compiler{Scope: scope, fields: schema.Fields(scope.Record)}
}

func (c *compiler) compileText(source string) (term, error) {
	node, err := parse(source)
	if err != nil {
		return term{}, err
	}
	return c.compile(node)
}

func (c *compiler) compile(node ast.Node) (term, error) {
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(Value{}), nil
	case *ast.IntegerNode:
		return constant(number(schema.KindInt, float64(n.Value))), nil
	case *ast.FloatNode:
		return constant(number(schema.KindFloat, n.Value)), nil
	case *ast.BoolNode:
		return constant(boolean(n.Value)), nil
	case *ast.StringNode:
		return constant(text(n.Value)), nil
	case *ast.IdentifierNode:
		return c.name(strings.ReplaceAll(n.Value, nesting, "."))
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, named := n.Callee.(*ast.IdentifierNode); named {
			return c.call(n, callee.Value, n.Arguments)
		}
	}
	return c.general(node)
}

// operands compiles nodes that must all be of one class.
func (c *compiler) operands(operator string, want class, nodes ...ast.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		t, err := c.compile(node)
		if err != nil {
			return nil, err
		}
		if terms[i], err = t.as(want, operator); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// as returns the term with its values checked: now where that is possible, else for each record.
func (t term) as(want class, operator string) (term, error) {
	if !t.mayBe(want) {
		return t, fmt.Errorf("%s needs %s, but %s is %s", operator, want, t.describe(), t.class())
	}
	if unchecked := t.eval; t.dynamic {
		t.eval = func(s *state) Value {
			v := unchecked(s)
			if v.Present && classOf(v.Kind) != want {
				return s.failf("%s needs %s, not %s", operator, want, v.quoted())
			}
			return v
		}
	}
	return t, nil
}

func (t term) describe() string {
	if t.constant {
		return t.eval(nil).quoted()
	}
	return cmp.Or(t.field, "its operand")
}

func (c *compiler) unary(n *ast.UnaryNode) (term, error) {
	if n.Operator == "-" || n.Operator == "+" {
		return c.binary(&ast.BinaryNode{Operator: n.Operator, Left: &ast.IntegerNode{}, Right: n.Node})
	}
	terms, err := c.operands(n.Operator, boolClass, n.Node)
	if err != nil {
		return term{}, err
	}
	operand := terms[0].eval
	return condition(func(s *state) bool { return !operand(s).IsTrue() }), nil
}

func condition(holds func(*state) bool) term {
	return term{kind: schema.KindBool, eval: func(s *state) Value { return boolean(holds(s)) }}
}

func (c *compiler) conditional(n *ast.ConditionalNode) (term, error) {
	test, err := c.operands("?:", boolClass, n.Cond)
	if err != nil {
		return term{}, err
	}
	yes, no, err := c.pair(n.Exp1, n.Exp2)
	if err != nil {
		return term{}, err
	}
	return either(yes, no, func(s *state) Value {
		if test[0].eval(s).IsTrue() {
			return yes.eval(s)
		}
		return no.eval(s)
	}), nil
}

// either is a term whose value is that of a or of b.
func either(a, b term, eval func(*state) Value) term {
	t := term{eval: eval, kind: a.kind, dynamic: a.dynamic || b.dynamic || a.class() != b.class()}
	if !t.dynamic && a.class() == numberClass && a.kind != b.kind {
		t.kind = commonKind(a.kind, b.kind)
		t.eval = func(s *state) Value {
			v := eval(s)
			if v.Present {
				v.Kind = t.kind
			}
			return v
		}
	}
	return t
}

// pair compiles two nodes that meet in an operator.
func (c *compiler) pair(left, right ast.Node) (a, b term, err error) {
	if a, err = c.compile(left); err != nil {
		return a, b, err
	}
	if b, err = c.compile(right); err != nil {
		return a, b, err
	}
	if a, err = c.coerce(a, b); err != nil {
		return a, b, err
	}
	b, err = c.coerce(b, a)
	return a, b, err
}

// coerce reads quoted text in the kind of the term it meets, as in time_limit > "1-00".
func (c *compiler) coerce(t, other term) (term, error) {
	if t.constant && t.kind == schema.KindTime && other.field == "day" {
		return constant(text(time.Unix(t.eval(nil).Int(), 0).In(c.Zone).Format(time.DateOnly))), nil
	}
	if !t.constant || t.kind != schema.KindText || other.dynamic {
		return t, nil
	}
	spelling := t.eval(nil).Text
	if hasUnit(other.kind) {
		value, err := Parse(other.kind, spelling, c.Zone)
		return constant(value), err
	}
	if _, isJob := c.Record.(*trace.Job); isJob && strings.TrimPrefix(other.field, observed) == "state" {
		return constant(text(strings.ToUpper(spelling))), nil
	}
	return t, nil
}
