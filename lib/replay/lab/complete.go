package lab

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

const (
	// messageTimeout is the longest that Slurm takes without complaint. It shrinks with the clock.
	messageTimeout = 100
	// ampleMemory is given to a node whose memory is never short.
	ampleMemory = 1 << 30
)

// completed returns the machine with all that Slurm insists on.
func completed(given *cluster.Machine, remarks *remark.Log) *cluster.Machine {
	m := given.Clone()
	m.Settings = cmp.Or(m.Settings, new(cluster.Settings))
	m.Settings.ClusterName = strings.ToLower(cmp.Or(m.Settings.ClusterName, "lab"))
	m.Settings.MessageTimeout = opt.Of(messageTimeout)
	// Without job records there would be no results, and no job has a WCKey.
	m.Settings.AccountingStorageEnforce = slices.DeleteFunc(slices.Clone(m.Settings.AccountingStorageEnforce), cluster.Words{"nojobs", "wckeys"}.Has)
	defaults := &m.Settings.JobDefaults
	if !m.Nodes[0].Memory.IsSet() && !defaults.DefMemPerCPU.IsSet() && !defaults.DefMemPerNode.IsSet() {
		defaults.DefMemPerNode = opt.Of(1) // Otherwise each job takes it all, however ample.
	}
	for i := range m.Nodes {
		m.Nodes[i].State = "" // Set once the node has registered.
		m.Nodes[i].Memory = opt.Of(m.Nodes[i].Memory.Or(ampleMemory))
	}
	if len(m.Partitions) == 0 {
		m.Partitions = []cluster.Partition{{Name: "batch", Nodes: cluster.AllNodes, Default: true}}
	}
	if m.SavesPower() {
		settleResumeTime(m)
	}
	if added := defineQOS(m); len(added) > 0 {
		remarks.Sayf("these QOS are named but not defined, so they have no limits and no priority: %s", remark.List(added))
	}
	defineAccounts(m)
	return m
}

func defineQOS(m *cluster.Machine) (added []string) {
	var named []string
	defined := map[string]bool{"": true, "all": true, cluster.NormalQOS: true}
	for _, qos := range m.QOS {
		named = append(named, qos.Preempt...)
		defined[strings.ToLower(qos.Name)] = true
	}
	for _, p := range m.Partitions {
		named = append(named, slices.Concat(p.AllowQOS, p.DenyQOS, cluster.Words{p.QOS})...)
	}
	for _, a := range m.Associations {
		named = append(append(named, a.QOS...), a.DefaultQOS)
	}
	for _, name := range named {
		name = strings.ToLower(strings.TrimLeft(name, "+-"))
		if !defined[name] {
			m.QOS = append(m.QOS, cluster.QOS{Name: name})
			added = append(added, name)
			defined[name] = true
		}
	}
	return added
}

// defineAccounts adds, under the root, each account that is named but has no record.
func defineAccounts(m *cluster.Machine) {
	defined := map[string]bool{"": true, cluster.RootAccount: true}
	for _, a := range m.Associations {
		defined[a.Account] = defined[a.Account] || a.User == ""
	}
	for _, a := range m.Associations {
		for _, name := range []string{a.Account, a.Parent} {
			if !defined[name] {
				m.Associations = append(m.Associations, cluster.Association{Account: name})
				defined[name] = true
			}
		}
	}
}
