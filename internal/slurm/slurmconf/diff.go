package slurmconf

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Recipe is what an administrator does to make one machine into another.
type Recipe struct {
	Lines   []string `json:"slurm_conf,omitempty"` // Each is new to slurm.conf, or replaces the line of its key or name.
	Removed []string `json:"remove,omitempty"`     // Lines that slurm.conf loses.
	// Options are set within SchedulerParameters, or with an empty value taken out of it. The whole line
	// is not given, because the site's may hold options that a machine has no field for.
	Options  []string `json:"scheduler_options,omitempty"`
	Switches []string `json:"topology_conf,omitempty"` // Each is new to topology.conf, or replaces the line of its name.
	Commands []string `json:"commands,omitempty"`      // Of sacctmgr and scontrol, for a shell.
	// Assignments say the same in short, much as Set takes them.
	Assignments []string `json:"-"`
}

// IsZero reports whether there is nothing to do.
func (r Recipe) IsZero() bool {
	return len(r.Lines)+len(r.Removed)+len(r.Options)+len(r.Switches)+len(r.Commands) == 0
}

// Diff returns the recipe that leads from one machine to another.
func Diff(from, to *cluster.Machine) Recipe {
	var r Recipe
	r.diffSettings(cmp.Or(from.Settings, new(cluster.Settings)), cmp.Or(to.Settings, new(cluster.Settings)))
	r.diffNodes(from, to)
	match(from.Partitions, to.Partitions, func(p *cluster.Partition) string { return p.Name }, r.diffPartition)
	match(from.Switches, to.Switches, func(s *cluster.Switch) string { return s.Name }, r.diffSwitch)
	r.diffAccounting(from, to)
	return r
}

// match calls visit with each record and its namesake, or with nil for the side that lacks one.
func match[T any](from, to []T, name func(*T) string, visit func(from, to *T)) {
	before := map[string]*T{}
	for i := range from {
		before[name(&from[i])] = &from[i]
	}
	for i := range to {
		visit(before[name(&to[i])], &to[i])
		delete(before, name(&to[i]))
	}
	for i := range from {
		if before[name(&from[i])] != nil {
			visit(&from[i], nil)
		}
	}
}

func keyOfPair(pair *string) string {
	key, _, _ := strings.Cut(*pair, "=")
	return key
}

// diffPairs returns the pairs that are new or differ, and those whose key is gone.
func diffPairs(from, to []string) (set, gone []string) {
	match(from, to, keyOfPair, func(before, after *string) {
		switch {
		case after == nil:
			gone = append(gone, *before)
		case before == nil || *before != *after:
			set = append(set, *after)
		}
	})
	return set, gone
}

func (r *Recipe) assign(prefix string, set, gone []string) {
	for _, pair := range set {
		r.Assignments = append(r.Assignments, prefix+pair)
	}
	for _, pair := range gone {
		r.Assignments = append(r.Assignments, prefix+keyOfPair(&pair)+"=")
	}
}

func (r *Recipe) diffSettings(from, to *cluster.Settings) {
	before, optionsBefore := splitOptions(pairsOf(from, notSlurms...))
	after, optionsAfter := splitOptions(pairsOf(to, notSlurms...))
	set, gone := diffPairs(before, after)
	r.Lines = append(r.Lines, set...)
	r.Removed = append(r.Removed, gone...)
	r.assign("", set, gone)
	set, gone = diffPairs(optionsBefore, optionsAfter)
	first := len(r.Assignments)
	r.assign("", set, gone)
	r.Options = slices.Clone(r.Assignments[first:])
}

// splitOptions takes the scheduler's options out of the settings.
func splitOptions(pairs []string) (settings, options []string) {
	for _, pair := range pairs {
		if list, isList := strings.CutPrefix(pair, "SchedulerParameters="); isList {
			options = strings.Split(list, ",")
		} else {
			settings = append(settings, pair)
		}
	}
	return settings, options
}

func (r *Recipe) diffSwitch(from, to *cluster.Switch) {
	switch {
	case to == nil:
		r.Switches = append(r.Switches, "# Remove: "+lineOf(from))
	case from == nil || lineOf(from) != lineOf(to):
		r.Switches = append(r.Switches, lineOf(to))
	}
}

// lineOf spells a record. A value that would break out of the line makes it a comment.
func lineOf(record cluster.Part) string {
	line, err := Line(record)
	if err != nil {
		return "# " + err.Error()
	}
	return line
}

func (r *Recipe) diffNodes(from, to *cluster.Machine) {
	lines := func(m *cluster.Machine) (lines []string) {
		for i := range m.Nodes {
			lines = append(lines, lineOf(&m.Nodes[i]))
		}
		return lines
	}
	changed := false
	match(lines(from), lines(to), func(line *string) string { return *line }, func(before, after *string) {
		changed = changed || before == nil || after == nil
		switch {
		case before == nil:
			r.Lines = append(r.Lines, *after)
		case after == nil:
			r.Removed = append(r.Removed, *before)
		}
	})
	if changed {
		r.Assignments = append(r.Assignments, "Nodes=(other ones)")
	}
}

func (r *Recipe) diffPartition(from, to *cluster.Partition) {
	switch {
	case to == nil:
		r.Removed = append(r.Removed, lineOf(from))
		r.Assignments = append(r.Assignments, "Partition-="+from.Name)
	case from == nil:
		r.Lines = append(r.Lines, lineOf(to))
		r.Assignments = append(r.Assignments, "Partition+="+to.Name)
	case lineOf(from) != lineOf(to):
		r.Lines = append(r.Lines, lineOf(to))
		set, gone := diffPairs(pairsOf(from), pairsOf(to))
		r.assign("Partition."+to.Name+".", set, gone)
	}
}

func (r *Recipe) run(words ...[]string) {
	r.Commands = append(r.Commands, shellquote.Join(slices.Concat(words...)...))
}

func (r *Recipe) diffAccounting(from, to *cluster.Machine) {
	listsQOS := slices.ContainsFunc(to.Associations, func(a cluster.Association) bool { return len(a.QOS) > 0 })
	for _, command := range SacctmgrChanges(from, to) {
		r.run([]string{"sacctmgr", "-i"}, command)
		verb, kind, name := command[0], command[1], command[2]
		kind = map[string]string{"qos": "QOS", "account": "Account", "user": "User"}[kind]
		switch verb {
		case "add":
			r.Assignments = append(r.Assignments, kind+"+="+name)
			if kind == "QOS" && !listsQOS { // Here everyone may use it, but in Slurm only those who are granted it.
				r.run([]string{"sacctmgr", "-i", "modify", "account", cluster.RootAccount, "set", "QOS+=" + name})
			}
		case "remove":
			r.Assignments = append(r.Assignments, kind+"-="+name)
		default:
			r.assign(kind+"."+name+".", command[slices.Index(command[3:], "set")+4:], nil)
		}
	}
}

// Reserve adds the commands that create the reservations which only the second list has.
func (r *Recipe) Reserve(from, to []trace.Reservation) {
	spell := func(at int64) string { return units.FormatTime(at, time.Local) }
	match(from, to, func(v *trace.Reservation) string { return v.Name }, func(before, v *trace.Reservation) {
		if before != nil {
			return
		}
		pairs := []string{"ReservationName=" + v.Name, "StartTime=" + spell(v.Start), "EndTime=" + spell(v.End)}
		r.Commands = append(r.Commands, "# These times are the trace's. Move them to a like day that is still to come.")
		r.run([]string{"scontrol", "create", "reservation"}, pairs, ReservationPairs(v))
	})
}
