package slurmconf

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

func find[T any](items []T, match func(*T) bool) *T {
	for i := range items {
		if match(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

func namesOf[T any](items []T, name func(*T) string) []string {
	var names []string
	for i := range items {
		if text := name(&items[i]); text != "" {
			names = append(names, text)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func findAccount(m *cluster.Machine, name string) *cluster.Association {
	return find(m.Associations, func(a *cluster.Association) bool { return a.User == "" && strings.EqualFold(a.Account, name) })
}

func makeDefault(m *cluster.Machine, partition string) {
	for i := range m.Partitions {
		m.Partitions[i].Default = m.Partitions[i].Name == partition
	}
}

// hasHost searches hosts that are in Slurm's order.
func hasHost(hosts []cluster.Host, name string) bool {
	_, found := slices.BinarySearchFunc(hosts, name, func(h cluster.Host, name string) int {
		return hostlist.Compare(h.Name, name)
	})
	return found
}

func undefined(names []string, hosts []cluster.Host) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return hasHost(hosts, name) })
}

// compress writes a set of names as a host list.
func compress(names []string) string {
	return hostlist.Compress(slices.Compact(slices.SortedFunc(slices.Values(names), hostlist.Compare)))
}

// keepHosts returns the part of a host list that passes a test.
func keepHosts(list string, keep func(string) bool) (string, error) {
	names, err := hostlist.Expand(list)
	if kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) }); len(kept) < len(names) {
		list = hostlist.Compress(kept)
	}
	return list, err
}

// splitNodes gives the hosts of each class a record of their own, and edits it. Class "" is left as it is.
func splitNodes(m *cluster.Machine, classOf func(host string) string, edit func(n *cluster.Node, class string) error) error {
	var nodes []cluster.Node
	for _, node := range m.Nodes {
		hosts, err := hostlist.Expand(node.Names)
		if err != nil {
			return err
		}
		var classes []string
		members := map[string][]string{}
		for _, host := range hosts {
			class := classOf(host)
			if members[class] == nil {
				classes = append(classes, class)
			}
			members[class] = append(members[class], host)
		}
		for _, class := range classes {
			part := node
			if len(classes) > 1 {
				part.Names = hostlist.Compress(members[class])
			}
			if class != "" {
				if err := edit(&part, class); err != nil {
					return err
				}
			}
			nodes = append(nodes, part)
		}
	}
	m.Nodes = nodes
	return nil
}

// pruneTo takes the nodes that the machine lacks out of its partitions and switches, and drops the switches left empty.
func pruneTo(m *cluster.Machine) error {
	hosts, err := m.Hosts()
	if err != nil {
		return err
	}
	exists := func(name string) bool { return hasHost(hosts, name) || name == cluster.AllNodes }
	for i := range m.Partitions {
		if m.Partitions[i].Nodes, err = keepHosts(m.Partitions[i].Nodes, exists); err != nil {
			return err
		}
	}
	for before := -1; before != len(m.Switches); {
		before = len(m.Switches)
		switches := namesOf(m.Switches, func(s *cluster.Switch) string { return s.Name })
		remains := func(name string) bool {
			_, found := slices.BinarySearch(switches, name)
			return found
		}
		for i := range m.Switches {
			s := &m.Switches[i]
			if s.Nodes, err = keepHosts(s.Nodes, exists); err != nil {
				return err
			}
			if s.Switches, err = keepHosts(s.Switches, remains); err != nil {
				return err
			}
		}
		m.Switches = slices.DeleteFunc(m.Switches, func(s cluster.Switch) bool { return s.Nodes == "" && s.Switches == "" })
	}
	return nil
}

// Overlay returns base with each kind of record that over holds replaced by over's. Either may be nil.
//
// Settings that come with nodes are a whole slurm.conf and replace base's, so that a deleted line
// takes effect. Settings without nodes change only what they set.
func Overlay(base, over *cluster.Machine) *cluster.Machine {
	if base == nil {
		base = new(cluster.Machine)
	}
	m := base.Clone()
	if over == nil {
		return m
	}
	over = over.Clone()
	if over.Settings != nil {
		m.Settings = overlaySettings(m.Settings, over.Settings, over.HasHardware())
	}
	if over.HasHardware() {
		m.Pool, m.Nodes = over.Pool, over.Nodes
	}
	if over.Settings != nil && over.HasHardware() { // A whole slurm.conf says anew what is not modelled.
		m.Unmodelled = nil
	}
	if over.Unmodelled != nil {
		m.Add(over.Unmodelled)
	}
	replace(&m.Switches, over.Switches)
	replace(&m.Partitions, over.Partitions)
	replace(&m.QOS, over.QOS)
	replace(&m.Associations, over.Associations)
	replace(&m.Usage, over.Usage)
	if len(over.Nodes) > 0 {
		_ = pruneTo(m) // A bad host list fails again, with its context, for whoever uses the machine.
	}
	return m
}

func replace[T any](records *[]T, others []T) {
	if len(others) > 0 {
		*records = others
	}
}

func overlaySettings(base, over *cluster.Settings, whole bool) *cluster.Settings {
	if base == nil {
		return over
	}
	if over.SlurmVersion == "" {
		over.SlurmVersion = base.SlurmVersion
	}
	if whole {
		return over
	}
	for _, f := range settingFields.list {
		if value := f.of(over); !value.IsZero() {
			clearRival(&base.JobDefaults, f.name, f.format(over))
			f.of(base).Set(value)
		}
	}
	base.SlurmVersion = over.SlurmVersion
	base.HasEpilog = base.HasEpilog || over.HasEpilog
	return base
}
