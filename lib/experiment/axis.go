package experiment

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Axis is a key, and the values that a sweep gives it in turn.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Setting is one value of one key.
type Setting struct{ Key, Value string }

// String returns Key=Value.
func (s Setting) String() string { return s.Key + "=" + s.Value }

// Name returns the key in one spelling: lower case, with hyphens for underscores, and no leading ones.
func (s Setting) Name() string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.Key, "--")), "_", "-")
}

// AddsOrRemoves reports whether the setting is written with += or -=.
func (s Setting) AddsOrRemoves() bool {
	return strings.HasSuffix(s.Key, "+") || strings.HasSuffix(s.Key, "-")
}

// label returns the setting as a header shows it: without the folders of a program.
func (s Setting) label() string {
	if command, isProgram := strings.CutPrefix(s.Value, "exec:"); isProgram {
		words := strings.Fields(command)
		for i, word := range words {
			words[i] = filepath.Base(word)
		}
		s.Value = "exec:" + strings.Join(words, " ")
	}
	return s.String()
}

// ParseAxis reads Key=a,b,c. A comma is part of a value after a backslash, inside brackets of any
// kind, and inside double quotes, which are dropped if they hold the whole value.
func ParseAxis(text string) (Axis, error) {
	key, list, _ := strings.Cut(text, "=")
	axis := Axis{Key: strings.TrimSpace(key)}
	if axis.Key == "" || strings.TrimSpace(list) == "" {
		return Axis{}, errors.New("expected Key=a,b,c")
	}
	values, err := splitValues(list)
	if err != nil {
		return Axis{}, err
	}
	if len(values) > maxRuns {
		return Axis{}, errTooManyRuns
	}
	for _, value := range values {
		value = unquote(strings.TrimSpace(value))
		if slices.Contains(axis.Values, value) {
			return Axis{}, fmt.Errorf("the value %.80q is given twice", value)
		}
		axis.Values = append(axis.Values, value)
	}
	return axis, nil
}

func splitValues(list string) (values []string, err error) {
	var value []byte
	depth, quoted := 0, false
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case strings.HasPrefix(list[i:], `\,`):
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			values = append(values, string(value))
			value = nil
			continue
		}
		value = append(value, list[i])
	}
	if quoted || depth > 0 {
		return nil, errors.New("a quote or a bracket is not closed")
	}
	return append(values, string(value)), nil
}

func unquote(value string) string {
	if strings.Count(value, `"`) == 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}

// labels numbers the values that would look alike in a header.
func (a Axis) labels() []string {
	labels := make([]string, len(a.Values))
	for i, value := range a.Values {
		labels[i] = Setting{a.Key, value}.label()
		if slices.Contains(labels[:i], labels[i]) {
			labels[i] += fmt.Sprintf(" (%d)", i+1)
		}
	}
	return labels
}
