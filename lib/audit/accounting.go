package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// accounting is the QOS and associations of a machine.
type accounting struct {
	enforced     bool // Their limits bind.
	qos          map[string]*cluster.QOS
	associations map[associationKey]*cluster.Association
	defaults     map[string]string // Each user's account.
}

type associationKey struct{ account, user, partition string }

func readAccounting(m *cluster.Machine, enforced bool) accounting {
	a := accounting{
		enforced: enforced, qos: map[string]*cluster.QOS{},
		associations: map[associationKey]*cluster.Association{}, defaults: map[string]string{},
	}
	for i := range m.QOS {
		a.qos[strings.ToLower(m.QOS[i].Name)] = &m.QOS[i]
	}
	for i := range m.Associations {
		association := &m.Associations[i]
		a.associations[associationKey{association.Account, association.User, association.Partition}] = association
		if association.User != "" && (association.Default || a.defaults[association.User] == "") {
			a.defaults[association.User] = association.Account
		}
	}
	return a
}

// jobAccounting is where a job stands in the accounting.
type jobAccounting struct {
	account string
	chain   []*cluster.Association // Its own association, if there is one, and then each account up to the root.
	qos     *cluster.QOS
}

func (a *auditor) accountingOf(j *trace.Job, alloc *trace.Alloc) jobAccounting {
	s := jobAccounting{account: cmp.Or(j.Account, a.defaults[j.User])}
	own := cmp.Or(
		a.associations[associationKey{s.account, j.User, cmp.Or(alloc.Partition, j.Partition, a.defaultPartition)}],
		a.associations[associationKey{s.account, j.User, ""}])
	if own != nil && j.User != "" {
		s.chain = append(s.chain, own)
	}
	for name := s.account; ; {
		account := a.associations[associationKey{account: name}]
		if account == nil || slices.Contains(s.chain, account) {
			break
		}
		s.chain = append(s.chain, account)
		name = cmp.Or(account.Parent, cluster.RootAccount)
	}
	s.qos = a.qos[strings.ToLower(cmp.Or(alloc.QOS, j.QOS, s.defaultQOS()))]
	return s
}

func (s *jobAccounting) defaultQOS() string {
	for _, association := range s.chain {
		if association.DefaultQOS != "" {
			return association.DefaultQOS
		}
	}
	for _, association := range s.chain {
		if allowed := association.QOS; len(allowed) == 1 && !strings.ContainsAny(allowed[0], "+-") {
			return allowed[0]
		} else if len(allowed) > 0 {
			break
		}
	}
	return cluster.NormalQOS
}

// qosOf returns the QOS that bind a job in a partition, the one whose limits win first.
func (a *auditor) qosOf(j *job, p *partition) []*cluster.QOS {
	var all []*cluster.QOS
	if p != nil && a.qos[strings.ToLower(p.QOS)] != nil {
		all = append(all, a.qos[strings.ToLower(p.QOS)])
	}
	if j.qos != nil && !slices.Contains(all, j.qos) {
		all = append(all, j.qos)
		if j.qos.Flags.Has("OverPartQOS") {
			slices.Reverse(all)
		}
	}
	return all
}
