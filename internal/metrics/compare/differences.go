package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/metrics"
)

// describe finds all that sets a variant apart from the baseline: in the headers, and in the machines.
func (v *Variant) describe(baseline *Variant) {
	before, after := baseline.Summaries[0], v.Summaries[0]
	v.Differences = changesBeyond(after, before)
	for _, change := range changesBeyond(before, after) {
		key, _, isSetting := strings.Cut(change, "=")
		// A key that is set again needs no mention, but additions add up.
		if !isSetting || strings.ContainsAny(key, "+- ") || !v.mentions(key) {
			v.Differences = append(v.Differences, "without "+change)
		}
	}
	v.note("policy", before.Policy, after.Policy)
	v.note("engine", before.Engine, after.Engine)
	if v.setup != nil && baseline.setup != nil {
		v.Recipe = slurmconf.Diff(&baseline.setup.machine, &v.setup.machine)
		v.Recipe.Reserve(baseline.setup.reservations, v.setup.reservations)
		nodes, then := after.NodeCount, before.NodeCount
		if nodes.Or(0) > 0 && then.Or(nodes.Or(0)) != nodes.Or(0) && !v.mentions("node") {
			v.Differences = append(v.Differences, fmt.Sprintf("%s nodes instead of %s", nodes, then))
		}
		v.addUnmentioned(v.Recipe.Assignments)
	}
	if run := after.Header.Run; run != nil && run.Name != "" && !run.Scenario && run.Search == nil {
		v.completeName()
	}
}

// changesBeyond returns the changes that one header lists and another does not, as short as they can be said.
func changesBeyond(s, other *metrics.Summary) (changes []string) {
	theirs := slices.Clone(other.Changes)
	for _, change := range s.Changes {
		if i := slices.Index(theirs, change); i >= 0 {
			theirs = slices.Delete(theirs, i, i+1)
			continue
		}
		for _, prefix := range []string{"simrun --set ", "tracedit ", "machine "} {
			change = strings.TrimPrefix(change, prefix)
		}
		if flag, isFlag := strings.CutPrefix(change, "simrun --"); isFlag {
			change = strings.Replace(flag, " ", "=", 1)
		}
		if !strings.HasPrefix(change, "jitter=") {
			changes = append(changes, change)
		}
	}
	return changes
}

func (v *Variant) mentions(word string) bool {
	return strings.Contains(strings.ToLower(strings.Join(v.Differences, "\n")), strings.ToLower(word))
}

// mentionsAlias reports whether a difference sets the same key by a shorter name, as MaxWall is for MaxWallDurationPerJob.
func (v *Variant) mentionsAlias(assignment string) bool {
	return slices.ContainsFunc(v.Differences, func(difference string) bool {
		key, _, isSetting := strings.Cut(difference, "=")
		return isSetting && strings.Contains(key, ".") && strings.HasPrefix(strings.ToLower(assignment), strings.ToLower(key))
	})
}

func (v *Variant) note(key, before, after string) {
	if before != after && before != "" && after != "" && !v.mentions(key) {
		v.Differences = append(v.Differences, key+"="+after)
	}
}

// addUnmentioned adds the settings that differ with no word of it in the headers, as after another --conf.
func (v *Variant) addUnmentioned(assignments []string) {
	var unmentioned []string
	for _, assignment := range assignments {
		key, _, _ := strings.Cut(assignment, "=")
		key = strings.TrimRight(key[strings.LastIndex(key, ".")+1:], "+-")
		// Adding nodes or a QOS changes the lists that hold them.
		isList := strings.HasSuffix(strings.ToLower(key), "qos") && v.mentions("qos") ||
			strings.HasPrefix(key, "Node") && v.mentions("node")
		if !v.mentions(key) && !v.mentionsAlias(assignment) && !isList {
			unmentioned = append(unmentioned, assignment)
		}
	}
	v.Differences = append(v.Differences, unmentioned...)
}

// completeName adds to a generated name the differences that all runs of its sweep share, which the name leaves out.
func (v *Variant) completeName() {
	const maxAdded = 4
	missing := slices.DeleteFunc(slices.Clone(v.Differences), func(difference string) bool {
		key, _, _ := strings.Cut(strings.TrimPrefix(difference, "without "), "=")
		return strings.Contains(strings.ToLower(v.Name), strings.ToLower(key))
	})
	if len(missing) > maxAdded {
		missing = append(missing[:maxAdded], fmt.Sprintf("%d more", len(missing)-maxAdded))
	}
	if len(missing) > 0 {
		v.Name += " (and " + strings.Join(missing, "; ") + ")"
	}
}
