package remark

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns `; did you mean "x"?` for the known name nearest to a misspelt one,
// or "" where none is near.
func Suggest(misspelt string, known []string) string {
	const longestName = 64
	if len(misspelt) > longestName {
		return ""
	}
	best, fewest := "", len(misspelt)/3+2
	for _, name := range known {
		if edits := levenshtein.ComputeDistance(strings.ToLower(misspelt), strings.ToLower(name)); edits < fewest {
			best, fewest = name, edits
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// List joins names for a message, cutting a long list short.
func List(names []string) string {
	const maxShown = 12
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxShown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxShown], ", "), len(names)-maxShown)
	}
	return strings.Join(names, ", ")
}
