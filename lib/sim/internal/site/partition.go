package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Partition is a partition with its names looked up.
type Partition struct {
	*cluster.Partition
	Index          int
	Nodes          nodeset.Set // The machine's own set of all nodes, if it has all.
	Tier           int64
	Mode           PreemptMode // What preemption by partition does to its jobs.
	BillingWeights limits.BillingWeights
	qos            *QOS // Nil for none.
	totals         limits.Amounts
}

// PartitionNamed returns the partition of a name, or nil.
func (s *Site) PartitionNamed(name string) *Partition { return s.partitionNamed[name] }

// MakesUpPartitions reports whether the machine defines none, so that any name stands for all nodes.
func (s *Site) MakesUpPartitions() bool { return s.anyPartition }

func (s *Site) addPartition(given *cluster.Partition) (*Partition, error) {
	p := &Partition{Partition: given, Index: len(s.Partitions), Nodes: s.Machine.All, Tier: given.PriorityTier.Or(1),
		Mode: s.modeUnder(given.PreemptMode), BillingWeights: s.Catalog.BillingWeights(given.BillingWeights, s.PriorityFlags),
		qos: s.QOSNamed(given.QOS)}
	if !s.Hardware.Flat {
		nodes, unknown, err := s.Hardware.Find(given.Nodes)
		if err != nil {
			return nil, fmt.Errorf("partition %s: %w", given.Name, err)
		}
		if len(unknown) > 0 {
			s.remarks.Sayf("partition %s names nodes that the machine lacks: %s", given.Name, remark.List(unknown))
		}
		if own := nodeset.Of(len(s.Hardware.Nodes), nodes); !own.Covers(p.Nodes) {
			p.Nodes = own
		}
	}
	if given.QOS != "" && p.qos == nil {
		s.remarks.Sayf("partition %s has QOS %s, which the machine lacks, so its limits are unknown", given.Name, given.QOS)
	}
	p.totals = s.totalsOf(p.Nodes)
	s.Partitions = append(s.Partitions, p)
	s.partitionNamed[given.Name] = p
	return p, nil
}

// totalsOf returns the TRES of some nodes, with all the machine's licenses.
func (s *Site) totalsOf(nodes nodeset.Set) limits.Amounts {
	whole := engine.Placement{Licenses: s.Licenses}
	if s.Hardware.Flat {
		whole.CPUs = s.Hardware.CPUs
		return s.Catalog.Of(&whole)
	}
	for node := range nodes.All {
		share := s.Hardware.Nodes[node].Usable
		whole.Shares = append(whole.Shares, share)
		whole.CPUs += int64(share.CPUs)
	}
	return s.Catalog.Of(&whole)
}

// partitionsFor returns the partitions of a job's list that exist.
func (s *Site) partitionsFor(list string) (found []*Partition) {
	if list == "" && !s.anyPartition {
		return s.defaultPartitions()
	}
	for name := range strings.SplitSeq(list, ",") {
		p := s.partitionNamed[name]
		if p == nil && s.anyPartition {
			p, _ = s.addPartition(&cluster.Partition{Name: name, Nodes: cluster.AllNodes}) // ALL cannot fail.
		}
		if p == nil {
			s.lacks("partition", name, namesOf(s.Partitions, func(p *Partition) string { return p.Name }),
				setFlags("Partition+="+name+" Nodes=ALL"))
		} else if !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

func (s *Site) defaultPartitions() []*Partition {
	for i, p := range slices.Backward(s.Partitions) {
		if p.Default {
			return s.Partitions[i : i+1]
		}
	}
	if len(s.Partitions) > 1 {
		s.remarks.Sayf("the machine has no default partition, so jobs that name none go to the first, %s", s.Partitions[0].Name)
	}
	return s.Partitions[:1]
}
