package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// needRestart are the settings that a controller cannot take up while jobs run.
var needRestart = cluster.Words{"SelectType", "SelectTypeParameters", "TopologyPlugin", "Torus", "Licenses", "ClusterName",
	"SuspendTime", "SuspendTimeout", "ResumeTimeout", "ResumeTime", "EpilogTime", "SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"}

// Change returns a machine as it is after a config_change record. A key that the
// run's own --set has given keeps that value, since it is the question being asked.
func Change(m *cluster.Machine, change *trace.ConfigChange, header *trace.Header) (*cluster.Machine, error) {
	changed, pinned := m.Clone(), pinnedBy(header)
	for _, text := range change.Set {
		a, err := parseAssignment(text)
		switch {
		case err != nil:
			err = fmt.Errorf("%s: %w", text, err)
		case a.kind == "node":
			err = errors.New(text + ": nodes cannot change within a trace; define them from the start, down until a node_event")
		case a.kind == "" && needRestart.Has(a.key):
			err = fmt.Errorf("%s: %s cannot change within a trace; cut the trace there", text, a.key)
		case !slices.ContainsFunc(pinned, a.hasSameTarget):
			err = Set(changed, text)
		}
		if err != nil {
			return nil, fmt.Errorf("config_change at %d: %w", change.Time, err)
		}
	}
	return changed, nil
}

// pinnedBy lists the assignments of a what-if.
func pinnedBy(header *trace.Header) (pinned []assignment) {
	var texts []string
	if header.Run != nil {
		texts = slices.Clone(header.Run.Settings)
	}
	for _, change := range header.Changes {
		if text, found := strings.CutPrefix(change, "simrun --set "); found {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		if a, err := parseAssignment(text); err == nil {
			pinned = append(pinned, a)
		}
	}
	return pinned
}

func (a assignment) hasSameTarget(b assignment) bool {
	return a.key != "" && a.kind == b.kind && strings.EqualFold(a.name, b.name) && a.is(b.key)
}

// Rename passes each value of an assignment through a function, with its key. The name of the user,
// account, partition, QOS or node that the assignment is about has that kind for its key.
// An assignment that cannot be read could name anyone, and becomes empty.
func Rename(text string, rename func(key, value string) string) string {
	a, err := parseAssignment(text)
	if err != nil {
		return ""
	}
	if a.kind == "option" {
		return text
	}
	owner := func(name string) string {
		account, user, both := strings.Cut(name, "/")
		switch {
		case name == "*" || a.kind == "node" && strings.Trim(name, "0123456789") == "":
			return name
		case a.kind == "user" && both:
			return rename("account", account) + "/" + rename("user", user)
		}
		return rename(a.kind, name)
	}
	spell := func(p pair) string {
		if !strings.EqualFold(p.value, "ALL") {
			p.value = rename(p.key, p.value)
		}
		if strings.ContainsAny(p.value, " \t") {
			p.value = `"` + p.value + `"`
		}
		return p.key + p.sign + "=" + p.value
	}
	if a.kind == "" {
		return spell(a.pair)
	}
	words := []string{a.kind + a.sign + "=" + owner(a.value)}
	if a.key != "" {
		words[0] = a.kind + "." + owner(a.name) + "." + spell(a.pair)
	}
	for _, p := range a.more {
		words = append(words, spell(p))
	}
	return strings.Join(words, " ")
}

// SacctmgrChanges returns the sacctmgr commands that turn one machine's QOS and associations into another's.
func SacctmgrChanges(before, after *cluster.Machine) (commands [][]string) {
	var added cluster.Machine
	var changes, removals [][]string
	earlier := map[string]cluster.Part{}
	for _, part := range before.Parts() {
		earlier[strings.Join(sacctmgrSubject(part), " ")] = part
	}
	for _, part := range after.Parts() {
		subject := sacctmgrSubject(part)
		name := strings.Join(subject, " ")
		switch old := earlier[name]; {
		case subject == nil:
		case old == nil:
			added.Add(part)
		default:
			if pairs := changedPairs(old, part); pairs != nil {
				changes = append(changes, slices.Concat([]string{"modify"}, subject, []string{"set"}, pairs))
			}
		}
		delete(earlier, name)
	}
	for _, part := range slices.Backward(before.Parts()) {
		if subject := sacctmgrSubject(part); subject != nil && earlier[strings.Join(subject, " ")] != nil {
			removals = append(removals, append([]string{"remove"}, subject...))
		}
	}
	return slices.Concat(SacctmgrCommands(&added), changes, removals)
}

// sacctmgrSubject returns the words that pick a QOS or an association, and nil for any other record.
func sacctmgrSubject(part cluster.Part) []string {
	switch r := part.(type) {
	case *cluster.QOS:
		return []string{"qos", r.Name}
	case *cluster.Association:
		if r.User == "" {
			return []string{"account", r.Account}
		}
		return []string{"user", r.User, "where", "Account=" + r.Account, "Partition=" + r.Partition}
	}
	return nil
}

// changedPairs lists the fields that differ. sacctmgr adds to a list of TRES, and clears a value only when told.
func changedPairs(before, after cluster.Part) (pairs []string) {
	for _, f := range fieldsOf(after).list {
		old, value := f.format(before), f.format(after)
		if old == value {
			continue
		}
		switch held := f.of(before).Interface().(type) {
		case cluster.TRES:
			cleared := cluster.TRES{}
			for name := range held {
				cleared[name] = -1
			}
			maps.Copy(cleared, f.of(after).Interface().(cluster.TRES))
			value = FormatTRES(cleared)
		case opt.Int, opt.Float:
			value = cmp.Or(value, "-1")
		}
		pairs = append(pairs, f.name+"="+value)
	}
	a, isAssociation := after.(*cluster.Association)
	if isAssociation && a.ParentShares && !before.(*cluster.Association).ParentShares {
		pairs = append(pairs, "Fairshare=parent")
	}
	return pairs
}
