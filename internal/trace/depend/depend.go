// Package depend reads and writes a job's dependency, as sbatch --dependency spells it.
package depend

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Spec is a job's parsed dependency field.
type Spec struct {
	Conditions []Condition
	Any        bool // One condition is enough; otherwise all must hold.
}

// Condition is one kind of dependency on one target.
type Condition struct {
	Kind    Kind
	Target  int64   // An array_id, or else an id. A singleton has none.
	Task    opt.Int // One task of the target array.
	Minutes int64   // The delay of After.
}

// Kind is what must become of a dependency's target.
type Kind string

// The kinds.
const (
	After            Kind = "after"
	AfterAny         Kind = "afterany"
	AfterOK          Kind = "afterok"
	AfterNotOK       Kind = "afternotok"
	AfterCorr        Kind = "aftercorr"
	AfterBurstBuffer Kind = "afterburstbuffer"
	Singleton        Kind = "singleton"
)

var targetedKinds = []Kind{After, AfterAny, AfterOK, AfterNotOK, AfterCorr, AfterBurstBuffer}

// Parse reads sbatch's spelling, such as afterok:12:13,singleton or after:7+10?afterany:9_3.
// It also reads scontrol's, which adds a state in parentheses.
func Parse(text string) (Spec, error) {
	dependency := Spec{Any: strings.Contains(text, "?")}
	if dependency.Any && strings.Contains(text, ",") {
		return Spec{}, fmt.Errorf("%.80q mixes , and ?; Slurm allows only one of them", text)
	}
	for _, clause := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == '?' }) {
		clause, _, _ = strings.Cut(strings.TrimSpace(clause), "(")
		if clause == string(Singleton) {
			dependency.Conditions = append(dependency.Conditions, Condition{Kind: Singleton})
			continue
		}
		kind, targets, hasKind := strings.Cut(clause, ":")
		if !hasKind {
			kind, targets = string(AfterAny), clause
		}
		for target := range strings.SplitSeq(targets, ":") {
			condition, ok := parseTarget(target)
			condition.Kind = Kind(kind)
			if !ok || !slices.Contains(targetedKinds, condition.Kind) {
				return Spec{}, fmt.Errorf("%.80q is not a dependency; try afterok:12 or singleton", text)
			}
			dependency.Conditions = append(dependency.Conditions, condition)
		}
	}
	return dependency, nil
}

func parseTarget(text string) (condition Condition, ok bool) {
	ok = true
	number := func(digits string, bits int) int64 {
		n, err := strconv.ParseUint(digits, 10, bits)
		ok = ok && err == nil
		return int64(n)
	}
	text, minutes, delayed := strings.Cut(text, "+")
	if delayed {
		condition.Minutes = number(minutes, 26)
	}
	text, task, ofArray := strings.Cut(text, "_")
	if ofArray && task != "*" {
		condition.Task = opt.Of(number(task, 53))
	}
	condition.Target = number(text, 53)
	return condition, ok
}

// String writes the dependency as sbatch takes it.
func (d Spec) String() string {
	var text []byte
	for i, condition := range d.Conditions {
		if i == 0 || d.Any || condition.Kind != d.Conditions[i-1].Kind || condition.Kind == Singleton {
			if i > 0 && d.Any {
				text = append(text, '?')
			} else if i > 0 {
				text = append(text, ',')
			}
			text = append(text, condition.Kind...)
		}
		if condition.Kind != Singleton {
			text = fmt.Appendf(text, ":%d", condition.Target)
		}
		if task, ofArray := condition.Task.Get(); ofArray {
			text = fmt.Appendf(text, "_%d", task)
		}
		if condition.Minutes > 0 {
			text = fmt.Appendf(text, "+%d", condition.Minutes)
		}
	}
	return string(text)
}
