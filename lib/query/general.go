package query

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"github.com/jobtrace/jobtrace/internal/base/schema"
)

// general compiles a node for expr's virtual machine, which has the many functions, lists and let.
// The fields inside it become the items of one list, which is filled for each record.
func (c *compiler) general(node ast.Node) (term, error) {
	binder := binder{compiler: c}
	node, err := binder.bind(node)
	if err != nil {
		return term{}, err
	}
	env := &inputs{Inputs: make([]any, len(binder.inputs))}
	program, err := expr.Compile(node.String(), expr.Env(env), expr.DisableBuiltin("now"))
	if err != nil {
		return term{}, errors.New(message(err))
	}
	var machine vm.VM
	return term{dynamic: true, eval: func(s *state) Value {
		allPresent := true
		for i, input := range binder.inputs {
			v := input.eval(s)
			env.Inputs[i] = v.toGo()
			allPresent = allPresent && v.Present
		}
		result, err := machine.Run(program, env)
		switch {
		case err == nil:
			return fromGo(result)
		case allPresent:
			return s.failf("%s", message(err))
		}
		return Value{} // As arithmetic on an absent field is absent.
	}}, nil
}

type inputs struct{ Inputs []any }

// binder replaces what expr does not know, fields and our functions, with items of inputs.
type binder struct {
	*compiler
	inputs []term
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// bind works on a copy, because a range compiles its subject twice.
func (b *binder) bind(original ast.Node) (ast.Node, error) {
	root, err := parse(original.String())
	if err != nil {
		return nil, err
	}
	var local []string
	taken := map[ast.Node]bool{} // Parts of a call, which is bound as a whole.
	ast.Walk(&root, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.VariableDeclaratorNode:
			local = append(local, n.Name)
		case *ast.CallNode:
			if _, named := n.Callee.(*ast.IdentifierNode); named {
				ast.Walk(node, visitor(func(part *ast.Node) { taken[*part] = *part != n }))
			}
		}
	}))
	ast.Walk(&root, visitor(func(node *ast.Node) {
		if err == nil && !taken[*node] && isOurs(*node, local) {
			err = b.replace(node)
		}
	}))
	return root, err
}

func isOurs(node ast.Node, local []string) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return !slices.Contains(local, n.Value)
	case *ast.CallNode:
		_, named := n.Callee.(*ast.IdentifierNode)
		return named
	}
	return false
}

func (b *binder) replace(node *ast.Node) error {
	input, err := b.compile(*node)
	*node = &ast.IdentifierNode{Value: "Inputs[" + strconv.Itoa(len(b.inputs)) + "]"}
	b.inputs = append(b.inputs, input)
	return err
}

func (v Value) toGo() any {
	switch {
	case !v.Present:
		return nil
	case v.IsNumber() && v.isWhole():
		return int(v.Number)
	case v.IsNumber():
		return v.Number
	case v.Kind == schema.KindBool:
		return v.IsTrue()
	case v.Kind == schema.KindText:
		return v.Text
	}
	var decoded any
	_ = json.Unmarshal([]byte(v.Text), &decoded) // It was checked or written as JSON.
	return decoded
}

func fromGo(result any) Value {
	switch r := result.(type) {
	case string:
		return text(r)
	case int:
		return number(schema.KindInt, float64(r))
	case float64:
		return number(schema.KindFloat, r)
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return text(fmt.Sprint(result))
	}
	return fromJSON(string(encoded))
}
