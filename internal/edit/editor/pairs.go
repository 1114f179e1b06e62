package editor

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// pairOpening is where the next field=value begins.
var pairOpening = regexp.MustCompile(`(?:^|[\s,]+)([A-Za-z_][\w.]*[:+*/-]?==?)`)

// Pairs cuts a list of assignments apart at the spaces or commas before each field=.
// So a value may hold both, as in "partition=a,b name=first try", and needs no quotes.
// A JSON object serves as a list too.
func Pairs(list string) ([]string, error) {
	var pairs []string
	list = strings.TrimSpace(list)
	if strings.HasPrefix(list, "{") {
		return pairsOfObject(list)
	}
	openings := slices.DeleteFunc(pairOpening.FindAllStringSubmatchIndex(list, -1), func(opening []int) bool {
		return strings.HasSuffix(list[:opening[1]], "==") // A comparison inside an expression.
	})
	if len(openings) == 0 || openings[0][0] > 0 {
		return nil, fmt.Errorf("%.80q is not a list of field=value", list)
	}
	for i, opening := range openings {
		end := len(list)
		if i+1 < len(openings) {
			end = openings[i+1][0]
		}
		value := list[opening[3]:end]
		if n := len(value); n > 1 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) && list[opening[3]-2] != ':' {
			value = value[1 : n-1]
		}
		pairs = append(pairs, list[opening[2]:opening[3]]+value)
	}
	return pairs, nil
}

func pairsOfObject(object string) (pairs []string, err error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(object), &members); err != nil {
		return nil, fmt.Errorf("%.80q is not a JSON object: %w", object, err)
	}
	delete(members, "type")
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var value string
		if trace.IsUserField(name) || json.Unmarshal(members[name], &value) != nil {
			value = string(members[name])
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}
