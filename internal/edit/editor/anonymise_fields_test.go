package editor

import (
	"reflect"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/trace"
)

func TestEveryTextFieldHasARuleForAnonymising(t *testing.T) {
	p := newPseudonyms(nil, nil)
	var check func(holder reflect.Type)
	check = func(holder reflect.Type) {
		for field := range holder.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			inner := field.Type
			for inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			if inner.Kind() == reflect.Struct {
				check(inner)
			}
			if _, known := p.ruleFor(holder.Name(), name); !known && name != "" && inner == reflect.TypeFor[string]() {
				t.Errorf("say in anonymise_rules.go whether %s.%s can hold a name", holder.Name(), name)
			}
		}
	}
	for _, name := range trace.Types() {
		check(reflect.TypeOf(trace.New(name)).Elem())
	}
}
