package editor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// scavenger names the filler jobs' user, account and QOS or partition, unless they are given others.
const scavenger = "scavenger"

// admit changes the machine so that it runs the filler jobs, and preempts them in the way that it preempts at all.
func admit(s *subject, filler *trace.Job, usedQOS []string) {
	m := &s.Machine
	if m.Settings != nil && m.Settings.PreemptType == "preempt/partition_prio" {
		filler.Partition = cmp.Or(filler.Partition, scavenger)
		addScavengerPartition(s, filler.Partition)
	} else {
		filler.Partition = cmp.Or(filler.Partition, allPartitions(m))
		filler.QOS = cmp.Or(filler.QOS, scavenger)
		if m.FindQOS(filler.QOS) == nil && !slices.Contains(usedQOS, filler.QOS) {
			addScavengerQOS(s, filler.QOS, usedQOS)
		}
	}
	addAssociation(m, filler)
}

func allPartitions(m *cluster.Machine) string {
	var names []string
	for _, partition := range m.Partitions {
		names = append(names, partition.Name)
	}
	return strings.Join(names, ",")
}

func addAssociation(m *cluster.Machine, filler *trace.Job) {
	if len(m.Associations) == 0 ||
		slices.ContainsFunc(m.Associations, func(a cluster.Association) bool { return a.User == filler.User }) {
		return
	}
	if !slices.ContainsFunc(m.Associations, func(a cluster.Association) bool { return a.Account == filler.Account }) {
		m.Add(&cluster.Association{Account: filler.Account, Shares: opt.Of(0)})
	}
	qos := cmp.Or(filler.QOS, cluster.NormalQOS)
	if filler.QOS == "" && len(m.QOS) > 0 && m.FindQOS(qos) == nil {
		qos = m.QOS[0].Name
	}
	m.Add(&cluster.Association{
		Account: filler.Account, User: filler.User, Default: true, QOS: cluster.Words{qos}, DefaultQOS: qos,
	})
}

func addScavengerPartition(s *subject, list string) {
	name, _, _ := strings.Cut(list, ",")
	if s.Machine.FindPartition(name) != nil {
		return
	}
	s.Machine.Add(&cluster.Partition{
		Name:         name,
		Nodes:        cluster.AllNodes,
		PriorityTier: opt.Of(0),
		PreemptMode:  cluster.Words{"REQUEUE"},
	})
	s.remarks.Sayf("added the partition %s over all nodes, whose jobs the higher tiers preempt and requeue", name)
}

func addScavengerQOS(s *subject, name string, usedQOS []string) {
	m := &s.Machine
	m.Settings = new(*cmp.Or(m.Settings, &cluster.Settings{}))
	if m.Settings.PreemptType != "preempt/qos" {
		m.Settings.PreemptType = "preempt/qos"
		m.Settings.PreemptMode = cluster.Words{"REQUEUE"}
		for i := range m.QOS {
			m.QOS[i].Preempt = nil // These lists had no effect, and must not gain one.
		}
	}
	if len(m.QOS) == 0 {
		for _, used := range usedQOS {
			m.Add(&cluster.QOS{Name: used})
		}
	}
	for i := range m.QOS {
		m.QOS[i].Preempt = append(slices.Clone(m.QOS[i].Preempt), name)
	}
	for i := range m.Partitions {
		if allowed := m.Partitions[i].AllowQOS; len(allowed) > 0 {
			m.Partitions[i].AllowQOS = append(slices.Clone(allowed), name)
		}
	}
	m.Add(&cluster.QOS{
		Name:        name,
		Flags:       cluster.Words{"NoReserve"},
		UsageFactor: opt.OfFloat(0),
		PreemptMode: cluster.Words{"REQUEUE"},
	})
	s.remarks.Sayf("added the QOS %s, which reserves no nodes and which every other QOS may preempt and requeue", name)
}
