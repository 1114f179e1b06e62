package query

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	maxLength = 256 << 10

	// nesting stands for the dot in a name such as alloc.cpus, which makes it one name to expr.
	nesting = "$"

	quotedPattern = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`"
)

var (
	quotedText = regexp.MustCompile(quotedPattern)
	// The groups are a name, a time, a span and memory. The rest is matched only to be left alone.
	spellings = regexp.MustCompile(quotedPattern + `|[#.]\pL\w*` +
		`|([\pL_][\pL\w]*(?:\.[\pL_]\w*)*)` +
		`|(\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?)?)\b` +
		`|((?:\d+-)?\d+:\d\d:\d\d|(?:\d+(?:\.\d+)?(?:s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?))+)\b` +
		`|(\d+(?:\.\d+)?(?:[KMGTP](?:i?B)?|[kgtp]b?|mb))\b` +
		`|\d\w*`)
	loneEquals = regexp.MustCompile(`[^=!<>]=[^=]`)
)

// parse reads an expression, after putting Slurm's spellings into expr's syntax: 2h becomes span("2h").
func parse(source string) (ast.Node, error) {
	switch {
	case len(source) > maxLength:
		return nil, errors.New("the expression is longer than the limit of 256 KiB")
	case strings.TrimSpace(source) == "":
		return nil, errors.New("the expression is empty")
	}
	tree, err := parser.Parse(spellings.ReplaceAllStringFunc(source, respell))
	if err == nil {
		return tree.Node, nil
	}
	if loneEquals.MatchString(quotedText.ReplaceAllString(source, `""`)) && !strings.Contains(source, "let ") {
		return nil, fmt.Errorf("%.80q: compare with ==, not =", source)
	}
	return nil, fmt.Errorf("%.80q is not an expression: %s", source, message(err))
}

func respell(token string) string {
	groups := spellings.FindStringSubmatch(token)
	switch {
	case groups == nil:
	case groups[1] != "" && !trace.IsUserField(token):
		return strings.ReplaceAll(token, ".", nesting)
	case groups[2] != "":
		return `time("` + token + `")`
	case groups[3] != "":
		return `span("` + token + `")`
	case groups[4] != "":
		return `memory("` + token + `")`
	}
	return token
}

// message drops expr's drawing of where an error is, which shows the respelt text.
func message(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return strings.ReplaceAll(located.Message, "token EOF", "end")
	}
	return err.Error()
}
