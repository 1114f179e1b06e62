package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
)

// QOS is a quality of service, with its flags read.
type QOS struct {
	*cluster.QOS
	Index     int         // In the order in which the site learnt of them.
	Mode      PreemptMode // What preemption by QOS does to its jobs.
	NoReserve bool
	Within    bool // Its jobs may preempt each other.
}

func (s *Site) addQOS(given *cluster.QOS) *QOS {
	qos := &QOS{QOS: given, Index: len(s.QOS), Mode: s.modeUnder(given.PreemptMode), NoReserve: given.Flags.Has("NoReserve"),
		Within: s.PreemptsByQOS && (given.PreemptMode.Has("within") || s.PreemptMode.Has("within"))}
	s.QOS = append(s.QOS, qos)
	return qos
}

// QOSNamed returns the QOS of a name in any letter case, or nil.
func (s *Site) QOSNamed(name string) *QOS { return s.qosNamed[strings.ToLower(name)] }

// AssocCharged returns the association that earlier use counts against. A departed user's use stays with the account.
func (s *Site) AssocCharged(account, user, partition string) *priority.Assoc {
	account = cmp.Or(account, s.defaultAccounts[user], cluster.RootAccount)
	assoc := cmp.Or(s.Shares.Find(account, user, partition), s.Shares.Find(account, user, ""))
	if assoc == nil && s.anyAssociation {
		return s.AddAssoc(account, user, "")
	}
	return cmp.Or(assoc, s.Shares.Find(account, "", ""), s.Shares.Root)
}

// InAccounts reports whether a list names an association's account or one above it.
func InAccounts(accounts cluster.Words, assoc *priority.Assoc) bool {
	for above := assoc; above != nil && len(accounts) > 0; above = above.Parent {
		if accounts.Has(above.Account) && (above.Parent != nil || assoc.Account == cluster.RootAccount) {
			return true
		}
	}
	return false
}

// assocFor returns a job's association, or nil where it has none and needs one.
func (s *Site) assocFor(user, account, partition string) *priority.Assoc {
	account = cmp.Or(account, s.defaultAccounts[user], cluster.RootAccount)
	for _, name := range [...]string{account, strings.ToLower(account)} {
		if m := cmp.Or(s.Shares.Find(name, user, partition), s.Shares.Find(name, user, "")); m != nil {
			return m
		}
	}
	known := s.Shares.Find(account, "", "") != nil
	if !known && !s.anyAssociation {
		s.lacks("account", account, namesOf(s.Shares.Assocs, func(m *priority.Assoc) string {
			if m.User != "" {
				return ""
			}
			return m.Account
		}), setFlags("Account+="+account, "User+="+user+" Account="+account))
	}
	switch {
	case s.anyAssociation:
		if s.Formula.UsesFairshare() && s.Multifactor || s.needsAssociation {
			s.remarks.Sayf("the machine has no associations, so each account and user of the trace gets one share")
		}
	case !s.needsAssociation:
		s.remarks.Count(1, "association", "missing from the machine, and added with one share")
	default:
		if known {
			s.remarks.Sayf("the machine has no user %q in account %q. Add one with %s",
				user, account, setFlags("User+="+user+" Account="+account))
		}
		return nil
	}
	return s.AddAssoc(account, user, "")
}

// AddAssoc returns an association, which it adds if need be.
func (s *Site) AddAssoc(account, user, partition string) *priority.Assoc {
	if m := s.Shares.Find(account, user, partition); m != nil {
		return m
	}
	parent := s.Shares.Root
	if user != "" {
		parent = s.AddAssoc(account, "", "")
	}
	return s.Shares.Add(parent, &cluster.Association{Account: account, User: user, Partition: partition})
}

// qosFor returns a job's QOS, or else why it is refused.
func (s *Site) qosFor(name string, assoc *priority.Assoc) (qos *QOS, refusal string) {
	allowed := allowedQOS(assoc)
	for m := assoc; name == "" && m != nil; m = m.Parent {
		name = m.DefaultQOS
	}
	if name == "" && len(allowed) == 1 {
		name = allowed[0]
	}
	name = strings.ToLower(cmp.Or(name, cluster.NormalQOS))
	qos = s.qosNamed[name]
	switch {
	case qos == nil && (s.anyQOS || name == cluster.NormalQOS):
		if name != cluster.NormalQOS {
			s.firstMissingQOS = cmp.Or(s.firstMissingQOS, name) // The same remark is made only once.
			s.remarks.Sayf("the machine has no QOS at all, so QOS %q changes nothing, nor does any other. Add it with %s",
				s.firstMissingQOS, s.addingQOS(s.firstMissingQOS))
		}
		qos = s.addQOS(&cluster.QOS{Name: name})
		s.qosNamed[name] = qos
	case qos == nil:
		s.lacks("QOS", name, namesOf(s.given.QOS, func(q cluster.QOS) string { return q.Name }), s.addingQOS(name))
		return nil, engine.InvalidQOS
	}
	if s.needsQOS && allowed != nil && !allowed.Has(name) {
		return qos, engine.QOSNotAllowed
	}
	return qos, ""
}

// allowedQOS returns those that an association may use, or nil where no list is set at any level.
func allowedQOS(m *priority.Assoc) cluster.Words {
	if m == nil {
		return nil
	}
	if len(m.QOS) == 0 {
		return allowedQOS(m.Parent)
	}
	var allowed cluster.Words
	if strings.ContainsAny(m.QOS[0], "+") || strings.HasPrefix(m.QOS[0], "-") {
		allowed = slices.Clone(allowedQOS(m.Parent))
		if allowed == nil {
			allowed = cluster.Words{cluster.NormalQOS}
		}
	}
	for _, word := range m.QOS {
		if removed, removes := strings.CutPrefix(word, "-"); removes {
			allowed = slices.DeleteFunc(allowed, func(name string) bool { return strings.EqualFold(name, removed) })
		} else {
			allowed = append(allowed, strings.TrimPrefix(word, "+"))
		}
	}
	return allowed
}
