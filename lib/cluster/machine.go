// Package cluster describes a machine and its scheduler's settings, and answers what they mean:
// which nodes there are ([Inventory]), what one offers, and what holds in a version of Slurm ([Effective]).
//
// Spans are seconds and memory is MiB, whatever unit Slurm spells them in. A setting
// that is absent has the default of the Slurm version in use. A field's slurm tag lists
// its names in Slurm's files, the current one first.
package cluster

import (
	"slices"
	"strings"
)

// Machine is everything that a trace says before its timeline.
type Machine struct {
	Settings     *Settings // Nil where the trace has none.
	Pool         *Pool     // A flat machine has a pool instead of nodes.
	Nodes        []Node
	Switches     []Switch
	Partitions   []Partition
	QOS          []QOS
	Associations []Association
	Usage        []Usage
	Unmodelled   *Unmodelled
	Checkpoint   *Checkpoint
	Grid
}

// Part is one record of a machine.
type Part interface {
	RecordType() string
	addTo(*Machine)
}

// Add copies a part into the machine.
func (m *Machine) Add(part Part) { part.addTo(m) }

// Parts lists the machine's records in the order they are written. They point into the machine.
func (m *Machine) Parts() []Part {
	var parts []Part
	if m.Settings != nil {
		parts = append(parts, m.Settings)
	}
	if m.Pool != nil {
		parts = append(parts, m.Pool)
	}
	parts = slices.Concat(parts, partsOf(m.Nodes), partsOf(m.Switches), partsOf(m.Partitions),
		partsOf(m.QOS), partsOf(m.Associations), partsOf(m.Usage), m.gridParts())
	if m.Unmodelled != nil {
		parts = append(parts, m.Unmodelled)
	}
	if m.Checkpoint != nil {
		parts = append(parts, m.Checkpoint)
	}
	return parts
}

func partsOf[T any, P interface {
	*T
	Part
}](items []T) []Part {
	parts := make([]Part, len(items))
	for i := range items {
		parts[i] = P(&items[i])
	}
	return parts
}

// Clone returns a machine whose records can be changed apart from m's.
// The lists and maps inside a record are shared: replace them, do not change them.
func (m *Machine) Clone() *Machine {
	clone := new(Machine)
	for _, part := range m.Parts() {
		clone.Add(part)
	}
	return clone
}

// HasHardware reports whether the machine has nodes or a pool to run jobs on.
func (m *Machine) HasHardware() bool { return m.Pool != nil || len(m.Nodes) > 0 }

// UsableCPUs returns the CPUs that jobs can have of the pool, or of all nodes.
func (m *Machine) UsableCPUs() (int64, error) {
	if m.Pool != nil {
		return m.Pool.CPUs, nil
	}
	hosts, err := m.Hosts()
	var cpus int64
	for _, host := range hosts {
		cpus += host.UsableCPUs()
	}
	return cpus, err
}

// Words is a list of names or flags, which Slurm compares without regard to case.
type Words []string

// Has reports whether the list holds the word.
func (w Words) Has(word string) bool {
	return slices.ContainsFunc(w, func(held string) bool { return strings.EqualFold(held, word) })
}

// SplitWords splits a comma list, dropping spaces and empty items.
func SplitWords(list string) Words {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
