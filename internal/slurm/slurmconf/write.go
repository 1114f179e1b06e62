package slurmconf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// notSlurms are keys of our own, which Slurm would refuse.
var notSlurms = []string{"IdleWatts", "BusyWatts", "OffWatts", "ResumeTime", "EpilogTime"}

// pairsOf spells the fields that a record sets, but for some, as Key=Value.
func pairsOf(record cluster.Part, skip ...string) []string {
	var pairs []string
	for _, f := range fieldsOf(record).list {
		if value := f.format(record); value != "" && !slices.Contains(skip, f.name) {
			pairs = append(pairs, f.name+"="+value)
		}
	}
	return pairs
}

// Line writes a node, a switch or a partition as a line of its file.
// A value that would break out of the line is an error.
func Line(record cluster.Part) (string, error) {
	pairs := pairsOf(record, notSlurms...)
	if p, isPartition := record.(*cluster.Partition); isPartition && p.Nodes == "" {
		pairs = append(pairs, `Nodes=`)
	}
	err := quoteAll(pairs)
	return strings.Join(pairs, " "), err
}

func quoteAll(pairs []string) error {
	for i, text := range pairs {
		key, value, _ := strings.Cut(text, "=")
		switch {
		case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || strings.ContainsRune(`"#\`, r) }):
			return fmt.Errorf("%s: %q cannot be written in Slurm's configuration", key, value)
		case key == "State":
			pairs[i] = key + "=" + strings.ToUpper(value)
		case value == "" || strings.Contains(value, " "):
			pairs[i] = key + `="` + value + `"`
		}
	}
	return nil
}

// settingLines writes the settings that are set as lines of slurm.conf, with the GresTypes and
// AccountingStorageTRES that the machine needs. The caller adds the daemons' own settings and any Epilog.
func settingLines(m *cluster.Machine) ([]string, error) {
	settings := cmp.Or(m.Settings, new(cluster.Settings))
	lines := pairsOf(settings, notSlurms...)
	var types, tracked []string
	for _, node := range m.Nodes {
		resources, err := cluster.ParseResources(node.Gres)
		if err != nil {
			return nil, err
		}
		for _, r := range resources {
			types = append(types, r.Name)
			tracked = append(tracked, "gres/"+r.Name, strings.TrimSuffix("gres/"+r.Name+":"+r.Type, ":"))
		}
	}
	licenses, err := cluster.ParseResources(settings.Licenses)
	if err != nil {
		return nil, err
	}
	for _, license := range licenses {
		tracked = append(tracked, "license/"+license.Name)
	}
	if len(types) > 0 {
		lines = append(lines, "GresTypes="+joinSet(types))
	}
	if len(tracked) > 0 {
		lines = append(lines, "AccountingStorageTRES="+joinSet(tracked))
	}
	return lines, quoteAll(lines)
}

func joinSet(words []string) string {
	slices.Sort(words)
	return strings.Join(slices.Compact(words), ",")
}

// SlurmConf writes the machine's settings, nodes and partitions as lines of slurm.conf.
func SlurmConf(m *cluster.Machine) ([]string, error) {
	lines, err := settingLines(m)
	if err != nil {
		return nil, err
	}
	return appendLines(lines, &cluster.Machine{Nodes: m.Nodes, Partitions: m.Partitions})
}

// TopologyConf writes the machine's switches as lines of topology.conf.
func TopologyConf(m *cluster.Machine) ([]string, error) {
	return appendLines(nil, &cluster.Machine{Switches: m.Switches})
}

func appendLines(lines []string, m *cluster.Machine) ([]string, error) {
	for _, part := range m.Parts() {
		text, err := Line(part)
		if err != nil {
			return nil, err
		}
		lines = append(lines, text)
	}
	return lines, nil
}

// SacctmgrCommands returns the arguments of the sacctmgr commands that give a new database,
// to which the cluster has been added, the machine's QOS and associations.
func SacctmgrCommands(m *cluster.Machine) [][]string {
	var commands, preemptions [][]string
	for i := range m.QOS {
		qos := &m.QOS[i]
		pairs := pairsOf(qos, "Name", "Preempt")
		if qos.Name != cluster.NormalQOS {
			commands = append(commands, append([]string{"add", "qos", qos.Name}, pairs...))
		} else if len(pairs) > 0 {
			commands = append(commands, append([]string{"modify", "qos", qos.Name, "set"}, pairs...))
		}
		if len(qos.Preempt) > 0 {
			preemptions = append(preemptions,
				[]string{"modify", "qos", qos.Name, "set", "Preempt=" + strings.Join(qos.Preempt, ",")})
		}
	}
	commands = append(commands, preemptions...)
	for _, association := range parentsFirst(m) {
		if command := associationCommand(association); command != nil {
			commands = append(commands, command)
		}
	}
	return commands
}

func associationCommand(a *cluster.Association) []string {
	pairs := pairsOf(a)
	if a.ParentShares {
		pairs = append(pairs, "Fairshare=parent")
	}
	var command []string
	switch isRoot := a.Account == cluster.RootAccount; {
	case isRoot && a.User == "":
		command = []string{"modify", "account", a.Account, "set"}
	case isRoot && a.User == "root" && a.Partition == "":
		command = []string{"modify", "user", a.User, "where", "Account=" + a.Account, "set"}
	case a.User == "":
		command = []string{"add", "account", a.Account}
	default:
		command = []string{"add", "user", a.User, "Account=" + a.Account}
	}
	if command[0] == "modify" && len(pairs) == 0 {
		return nil
	}
	return append(command, pairs...)
}

// parentsFirst orders accounts by depth, then users with their default accounts first,
// since sacctmgr makes a user's first account the default.
func parentsFirst(m *cluster.Machine) []*cluster.Association {
	parents := map[string]string{}
	var ordered []*cluster.Association
	for i, a := range m.Associations {
		ordered = append(ordered, &m.Associations[i])
		if a.User == "" {
			parents[a.Account] = a.Parent
		}
	}
	rank := func(a *cluster.Association) int {
		switch {
		case a.User != "" && a.Default:
			return len(parents) + 2
		case a.User != "":
			return len(parents) + 3
		}
		depth := 0
		for name := a.Account; name != "" && name != cluster.RootAccount && depth <= len(parents); name = parents[name] {
			depth++
		}
		return depth
	}
	slices.SortStableFunc(ordered, func(a, b *cluster.Association) int { return cmp.Compare(rank(a), rank(b)) })
	return ordered
}
