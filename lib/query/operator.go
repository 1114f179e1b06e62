package query

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/jobtrace/jobtrace/internal/base/schema"
)

var (
	arithmetic = map[string]func(a, b float64) float64{
		"+": func(a, b float64) float64 { return a + b },
		"-": func(a, b float64) float64 { return a - b },
		"*": func(a, b float64) float64 { return a * b },
		"/": func(a, b float64) float64 { return a / b },
		"%": math.Mod, "**": math.Pow, "^": math.Pow,
	}
	// orderings says whether each comparison holds for less, equal and more.
	orderings = map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, ">=": {false, true, true}, ">": {false, false, true},
	}
	textTests = map[string]func(text, part string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}
	unitNames = map[schema.Kind]string{schema.KindTime: "a time", schema.KindSpan: "a span", schema.KindMemory: "memory"}
)

func hasUnit(kind schema.Kind) bool { return kind.IsInt() && kind != schema.KindInt }

// commonKind is the kind of a sum, or of a choice between two numbers.
func commonKind(a, b schema.Kind) schema.Kind {
	switch {
	case hasUnit(a) && hasUnit(b):
		return min(a, b)
	case hasUnit(a):
		return a
	case hasUnit(b):
		return b
	}
	return max(a, b)
}

func resultKind(operator string, a, b schema.Kind) schema.Kind {
	switch {
	case operator == "-" && a == schema.KindTime && b == schema.KindTime, operator == "%" && a == schema.KindTime:
		return schema.KindSpan
	case operator == "+", operator == "-", operator == "%", operator == "*" && (!hasUnit(a) || !hasUnit(b)):
		return commonKind(a, b)
	}
	return schema.KindFloat
}

func (c *compiler) binary(n *ast.BinaryNode) (term, error) {
	switch n.Operator {
	case "and", "&&", "or", "||":
		return c.logic(n)
	case "in":
		return c.membership(n)
	case "contains", "startsWith", "endsWith", "matches":
		return c.textTest(n)
	case "..":
		return c.general(n)
	}
	a, b, err := c.pair(n.Left, n.Right)
	switch {
	case err != nil:
		return term{}, err
	case n.Operator == "??":
		return either(a, b, func(s *state) Value {
			if v := a.eval(s); v.Present {
				return v
			}
			return b.eval(s)
		}), nil
	case n.Operator == "+" && a.mayBe(textClass) && b.mayBe(textClass):
		return sumOrJoin(a, b), nil
	case arithmetic[n.Operator] != nil:
		return calculation(n.Operator, a, b)
	}
	return comparison(n.Operator, a, b)
}

func (c *compiler) logic(n *ast.BinaryNode) (term, error) {
	terms, err := c.operands(n.Operator, boolClass, n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	a, b := terms[0].eval, terms[1].eval
	if n.Operator == "and" || n.Operator == "&&" {
		return condition(func(s *state) bool { return a(s).IsTrue() && b(s).IsTrue() }), nil
	}
	return condition(func(s *state) bool { return a(s).IsTrue() || b(s).IsTrue() }), nil
}

func calculation(operator string, a, b term) (_ term, err error) {
	if a, err = a.as(numberClass, operator); err != nil {
		return a, err
	}
	if b, err = b.as(numberClass, operator); err != nil {
		return b, err
	}
	left, right := a.eval, b.eval
	apply, kind := arithmetic[operator], resultKind(operator, a.kind, b.kind)
	t := term{kind: kind, eval: func(s *state) Value {
		x, y := left(s), right(s)
		if !x.Present || !y.Present {
			return Value{}
		}
		return number(kind, apply(x.Number, y.Number))
	}}
	if a.constant && b.constant {
		return constant(t.eval(nil)), nil
	}
	return t, nil
}

// sumOrJoin is + where both sides may be text. Absent text joins as "".
func sumOrJoin(a, b term) term {
	return term{kind: schema.KindText, dynamic: a.dynamic && b.dynamic, eval: func(s *state) Value {
		x, y := a.eval(s), b.eval(s)
		switch {
		case x.IsNumber() && y.IsNumber():
			return number(schema.KindFloat, x.Number+y.Number)
		case (!x.Present || x.Kind == schema.KindText) && (!y.Present || y.Kind == schema.KindText):
			return text(x.Text + y.Text)
		case x.Present && y.Present:
			return s.failf("cannot add %s and %s; string() makes text of a number", x.quoted(), y.quoted())
		}
		return Value{}
	}}
}

func checkComparable(a, b term) error {
	switch {
	case a.dynamic || b.dynamic:
	case a.class() != b.class():
		return fmt.Errorf("cannot compare %s, which is %s, with %s, which is %s",
			a.describe(), a.class(), b.describe(), b.class())
	case hasUnit(a.kind) && hasUnit(b.kind) && a.kind != b.kind:
		return fmt.Errorf("cannot compare %s with %s; write spans as 90m, memory as 90M and times as 2025-03-01",
			unitNames[a.kind], unitNames[b.kind])
	}
	return nil
}

func comparison(operator string, a, b term) (term, error) {
	left, right := a.eval, b.eval
	holds, orders := orderings[operator]
	if !orders {
		wanted := operator == "=="
		return condition(func(s *state) bool { return equal(left(s), right(s)) == wanted }), checkComparable(a, b)
	}
	return condition(func(s *state) bool {
		x, y := left(s), right(s)
		if !x.Present || !y.Present {
			return false
		}
		if classOf(x.Kind) != classOf(y.Kind) {
			s.failf("cannot compare %s with %s", x.quoted(), y.quoted())
			return false
		}
		return holds[Compare(x.key(), y.key())+1]
	}), checkComparable(a, b)
}

// key strips a value to what equality looks at. False counts as absent, because a trace leaves it out.
func (v Value) key() Value {
	switch {
	case v.IsNumber():
		v.Kind = schema.KindFloat
	case v.Kind == schema.KindText:
		v.Number = 0
	case v.Kind == schema.KindBool && !v.IsTrue():
		return Value{}
	}
	return v
}

func equal(a, b Value) bool { return a.key() == b.key() }

// membership is "in": a list, a range, or a field that holds a comma list.
func (c *compiler) membership(n *ast.BinaryNode) (term, error) {
	if list, isList := n.Right.(*ast.ArrayNode); isList {
		return c.inList(n.Left, list.Nodes)
	}
	if span, isRange := n.Right.(*ast.BinaryNode); isRange && span.Operator == ".." {
		return c.logic(&ast.BinaryNode{Operator: "and",
			Left:  &ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left},
			Right: &ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right}})
	}
	item, list, err := c.pair(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	if !list.mayBe(textClass) && !list.mayBe(jsonClass) {
		return term{}, fmt.Errorf("in needs a list such as [1, 2], but %s is %s", list.describe(), list.class())
	}
	return condition(func(s *state) bool { return holds(list.eval(s), item.eval(s)) }), nil
}

func holds(list, item Value) bool {
	if list.Kind == schema.KindText {
		wanted := item.Text
		if item.Kind != schema.KindText {
			wanted = item.String()
		}
		for word := range strings.SplitSeq(list.Text, ",") {
			if word == wanted {
				return true
			}
		}
		return false
	}
	switch whole := list.toGo().(type) {
	case []any:
		return slices.ContainsFunc(whole, func(held any) bool { return equal(fromGo(held), item) })
	case map[string]any:
		return whole[item.Text] != nil
	}
	return false
}

func (c *compiler) inList(itemNode ast.Node, nodes []ast.Node) (term, error) {
	item, err := c.compile(itemNode)
	if err != nil {
		return term{}, err
	}
	fixed, varying := map[Value]bool{}, []term(nil)
	for _, node := range nodes {
		member, err := c.compile(node)
		if err == nil {
			member, err = c.coerce(member, item)
		}
		if err == nil {
			err = checkComparable(item, member)
		}
		switch {
		case err != nil:
			return term{}, err
		case member.constant:
			fixed[member.eval(nil).key()] = true
		default:
			varying = append(varying, member)
		}
	}
	return condition(func(s *state) bool {
		v := item.eval(s)
		return fixed[v.key()] || slices.ContainsFunc(varying, func(t term) bool { return equal(t.eval(s), v) })
	}), nil
}

func (c *compiler) textTest(n *ast.BinaryNode) (term, error) {
	terms, err := c.operands(n.Operator, textClass, n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	whole, part := terms[0].eval, terms[1].eval
	if test := textTests[n.Operator]; test != nil {
		return condition(func(s *state) bool { return test(whole(s).Text, part(s).Text) }), nil
	}
	if !terms[1].constant {
		return c.general(n)
	}
	pattern, err := regexp.Compile(part(nil).Text)
	return condition(func(s *state) bool { return pattern.MatchString(whole(s).Text) }), err
}
