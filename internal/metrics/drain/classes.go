package drain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

// ClassBy is what makes two of a machine's nodes alike.
type ClassBy string

// The ways to class nodes.
const (
	ByHardware  ClassBy = "hardware" // CPUs, memory, GRES and features. The default.
	ByFeatures  ClassBy = "features"
	ByPartition ClassBy = "partition" // A node in several has the class of that combination.
)

// classesOf names the class of each node.
func classesOf(machine *cluster.Machine, inventory *cluster.Inventory, by ClassBy) (map[string]string, error) {
	if by == ByPartition {
		return partitionsOf(machine, inventory)
	}
	classes := make(map[string]string, len(inventory.Hosts))
	for _, host := range inventory.Hosts {
		features := strings.Join(slices.Sorted(slices.Values(host.Features)), ",")
		classes[host.Name] = features
		if by == ByFeatures {
			continue
		}
		memory := ""
		if mib, known := host.Memory.Get(); known {
			memory = units.FormatMemory(mib)
		}
		classes[host.Name] = strings.Join(strings.Fields(fmt.Sprintln(remark.Plural(host.CPUs, "CPU"),
			memory, host.Gres, features)), " ")
	}
	return classes, nil
}

func partitionsOf(machine *cluster.Machine, inventory *cluster.Inventory) (map[string]string, error) {
	classes := make(map[string]string, len(inventory.Hosts))
	for _, partition := range machine.Partitions {
		members, _, err := inventory.Find(partition.Nodes)
		if err != nil {
			return nil, fmt.Errorf("partition %s: %w", partition.Name, err)
		}
		for _, number := range members {
			name := inventory.Hosts[number].Name
			classes[name] = strings.TrimPrefix(classes[name]+","+partition.Name, ",")
		}
	}
	return classes, nil
}

// class is the nodes of one class.
type class struct {
	nodes   int64
	seconds accumulators
}

func (m *measurement) classOf(node string) *class {
	name := "all"
	if len(m.classNames) > 0 {
		name = cmp.Or(m.classNames[node], "other")
	}
	if m.classes[name] == nil {
		m.classes[name] = &class{}
	}
	return m.classes[name]
}
