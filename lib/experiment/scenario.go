package experiment

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Scenario is a named set of changes to the settings and to the trace.
type Scenario struct {
	Name     string    `json:"name"`
	Settings []Setting `json:"settings"`
	// Flags stand for the edit: scenarios with the same ones share its result, and with none there is no edit.
	Flags []string                                    `json:"flags"`
	Edit  func(out trace.Sink, in trace.Source) error `json:"-"`
}

// EditParser makes an edit of the flags among a scenario's words, and returns the other words.
type EditParser func(scenario string, words []string) (edit func(out trace.Sink, in trace.Source) error, others []string, err error)

// ParseScenarios reads "NAME: CHANGES". The changes are words as a shell splits them: Key=Value settings,
// and flags for parseEdit. Each {a,b} or {1..6} in them multiplies the scenario.
func ParseScenarios(text string, parseEdit EditParser) (scenarios []Scenario, err error) {
	name, changes, named := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	if !named || name == "" || strings.Contains(name, "=") || strings.HasPrefix(name, "-") {
		return nil, errors.New("expected NAME: CHANGES, as in 'fair: PriorityWeightFairshare=500000'")
	}
	expansions, err := expand(name, changes)
	if err != nil {
		return nil, err
	}
	for _, expansion := range expansions {
		scenario, err := parseScenario(expansion.name, expansion.changes, parseEdit)
		if err != nil {
			return nil, err
		}
		scenarios = append(scenarios, scenario)
	}
	return scenarios, nil
}

func parseScenario(name, changes string, parseEdit EditParser) (Scenario, error) {
	words, err := shellquote.Split(changes)
	if err != nil {
		return Scenario{}, errors.New("a quote is not closed")
	}
	s := Scenario{Name: name}
	edit, assignments, err := parseEdit(name, words)
	if err != nil {
		return s, err
	}
	if len(assignments) < len(words) {
		s.Edit, s.Flags = edit, withoutOnce(words, assignments)
	}
	for _, assignment := range assignments {
		key, value, hasValue := strings.Cut(assignment, "=")
		switch last := len(s.Settings) - 1; {
		case last >= 0 && slurmconf.Continues(s.Settings[last].String(), key):
			s.Settings[last].Value += " " + assignment
		case hasValue && key != "":
			s.Settings = append(s.Settings, Setting{key, value})
		case slurmconf.IsSwitch(key):
			s.Settings = append(s.Settings, Setting{key, "yes"})
		default:
			return s, fmt.Errorf("%.80q is neither Key=Value nor a flag; quote a flag's value if it has spaces", assignment)
		}
	}
	return s, nil
}

// withoutOnce returns the words without one occurrence of each removed word. Both lists have the same order.
func withoutOnce(words, removed []string) (rest []string) {
	for _, word := range words {
		if len(removed) > 0 && word == removed[0] {
			removed = removed[1:]
		} else {
			rest = append(rest, word)
		}
	}
	return rest
}

type expansion struct{ name, changes string }

var (
	// A brace that follows a backslash, or holds neither a comma nor a range, is plain text.
	braces     = regexp.MustCompile(`\\\{|\{[^{}]*(?:,|\.\.)[^{}]*\}`)
	wholeRange = regexp.MustCompile(`^(-?\d{1,15})\.\.(-?\d{1,15})(?:\.\.([1-9]\d{0,14}))?$`)
)

// expand multiplies the changes by each of their braces. A value goes into the name
// in the place of the same braces, or else at its end.
func expand(name, changes string) ([]expansion, error) {
	all, done := []expansion{{name: name}}, 0
	for _, place := range braces.FindAllStringIndex(changes, -1) {
		before, group := changes[done:place[0]], changes[place[0]:place[1]]
		done = place[1]
		values, err := valuesIn(group)
		if err != nil {
			return nil, err
		}
		if len(all)*len(values) > maxRuns {
			return nil, errTooManyRuns
		}
		var multiplied []expansion
		for _, e := range all {
			for _, value := range values {
				multiplied = append(multiplied, expansion{nameWith(e.name, group, value), e.changes + before + value})
			}
		}
		all = multiplied
	}
	for i := range all {
		all[i].changes += changes[done:]
	}
	return all, nil
}

func nameWith(name, group, value string) string {
	switch {
	case group == `\{`:
		return name
	case strings.Contains(name, group):
		return strings.Replace(name, group, value, 1)
	case value == "":
		return name + " -"
	}
	return name + " " + value
}

func valuesIn(group string) (values []string, err error) {
	if group == `\{` {
		return []string{"{"}, nil
	}
	inner := group[1 : len(group)-1]
	if strings.Contains(inner, ",") {
		return splitValues(inner)
	}
	ends := wholeRange.FindStringSubmatch(inner)
	if ends == nil {
		return nil, fmt.Errorf("%.80s is not a range of whole numbers, such as {1..6} or {0..100..25}", group)
	}
	first, _ := strconv.ParseInt(ends[1], 10, 64)
	last, _ := strconv.ParseInt(ends[2], 10, 64)
	step, _ := strconv.ParseInt(ends[3], 10, 64)
	if last < first {
		return nil, fmt.Errorf("%s runs backwards", group)
	}
	for n := first; n <= last && len(values) <= maxRuns; n += max(step, 1) {
		values = append(values, strconv.FormatInt(n, 10))
	}
	return values, nil
}
