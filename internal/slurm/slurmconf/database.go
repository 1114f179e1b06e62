package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// database changes a machine's QOS and associations as sacctmgr would.
type database struct {
	*Assigner
	machine *cluster.Machine
	users   map[string][]int // Each user's places in machine.Associations.
}

func newDatabase(m *cluster.Machine, a *Assigner) *database {
	db := &database{Assigner: a, machine: m}
	db.index()
	return db
}

func (db *database) index() {
	db.users = map[string][]int{}
	for i, association := range db.machine.Associations {
		if association.User != "" {
			db.users[association.User] = append(db.users[association.User], i)
		}
	}
}

func (db *database) root() *cluster.Association {
	if findAccount(db.machine, cluster.RootAccount) == nil {
		db.machine.Associations = slices.Insert(db.machine.Associations, 0, cluster.Association{Account: cluster.RootAccount})
		db.index()
	}
	return findAccount(db.machine, cluster.RootAccount)
}

func (db *database) run(c command) error {
	if c.verb == "add" && len(c.names) == 0 {
		return fmt.Errorf("the new %s has no name", c.entity)
	}
	switch c.verb + " " + c.entity {
	case "add qos":
		return db.addQOS(c)
	case "add account":
		return db.addAccounts(c)
	case "add user":
		return db.addUsers(c)
	case "add cluster", "modify cluster":
		return db.assignAll(db.root(), c.set)
	case "modify qos", "remove qos":
		return db.changeQOS(c)
	case "modify account", "modify user", "remove account", "remove user":
		return db.changeAssociations(c)
	case "add resource":
		note(&db.NotModelled, "remote licenses")
	}
	return nil
}

// missing explains a name that the machine lacks.
func missing(kind, name string, known []string) error {
	return &missingError{kind, name, known}
}

type missingError struct {
	kind, name string
	known      []string
}

func (e *missingError) Error() string {
	return fmt.Sprintf("there is no %s %s (the machine has %s)", e.kind, e.name, remark.List(e.known))
}

func (db *database) addQOS(c command) error {
	for _, name := range c.names {
		if db.machine.FindQOS(name) == nil {
			db.machine.QOS = append(db.machine.QOS, cluster.QOS{Name: name})
		}
		if err := db.assignAll(db.machine.FindQOS(name), c.set); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) checkQOS(names ...string) error {
	for _, name := range names {
		if db.machine.FindQOS(name) == nil {
			return missing("QOS", name, namesOf(db.machine.QOS, func(q *cluster.QOS) string { return q.Name }))
		}
	}
	return nil
}

func (db *database) changeQOS(c command) error {
	if len(c.where) > 0 {
		return fmt.Errorf("a QOS can be picked only by name, not by %s", c.where[0].key)
	}
	if err := db.checkQOS(c.names...); err != nil {
		return err
	}
	if c.verb == "remove" {
		db.removeQOS(c.names)
		return nil
	}
	for i := range db.machine.QOS {
		if qos := &db.machine.QOS[i]; len(c.names) == 0 || c.names.Has(qos.Name) {
			if err := db.assignAll(qos, c.set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (db *database) removeQOS(names cluster.Words) {
	m := db.machine
	m.QOS = slices.DeleteFunc(m.QOS, func(q cluster.QOS) bool { return names.Has(q.Name) })
	for i := range m.QOS {
		m.QOS[i].Preempt = without(m.QOS[i].Preempt, names)
	}
	for i := range m.Associations {
		a := &m.Associations[i]
		a.QOS = without(a.QOS, names)
		if names.Has(a.DefaultQOS) {
			a.DefaultQOS = ""
		}
	}
	for i := range m.Partitions {
		if names.Has(m.Partitions[i].QOS) {
			m.Partitions[i].QOS = ""
		}
	}
}

func (db *database) checkAccounts(names ...string) error {
	for _, name := range names {
		if name != "" && name != cluster.RootAccount && findAccount(db.machine, name) == nil {
			return missing("account", name,
				namesOf(db.machine.Associations, func(a *cluster.Association) string { return a.Account }))
		}
	}
	return nil
}

func (db *database) addAccounts(c command) error {
	for _, name := range c.names {
		if findAccount(db.machine, name) == nil {
			db.machine.Associations = append(db.machine.Associations, cluster.Association{Account: strings.ToLower(name)})
		}
		if err := db.changeAssociation(findAccount(db.machine, name), c.set); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) addUsers(c command) error {
	accounts, partitions := take(&c.set, "Account"), take(&c.set, "Partition")
	if preferred := take(new(c.set), "DefaultAccount"); len(accounts) == 0 {
		accounts = preferred
	}
	if len(accounts) == 0 {
		return errors.New("a new user needs Account=NAME")
	}
	if err := db.checkAccounts(accounts...); err != nil {
		return err
	}
	if len(partitions) == 0 {
		partitions = cluster.Words{""}
	}
	for _, user := range c.names {
		for _, account := range accounts {
			for _, partition := range partitions {
				if err := db.changeAssociation(db.userIn(user, account, partition), c.set); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// userIn returns a user's association, which it adds if need be. A user's first account is the default.
func (db *database) userIn(user, account, partition string) *cluster.Association {
	all := &db.machine.Associations
	account = cmp.Or(findAccount(db.machine, account), &cluster.Association{Account: account}).Account
	added := cluster.Association{Account: account, User: user, Partition: partition, Default: len(db.users[user]) == 0}
	for _, i := range db.users[user] {
		if held := &(*all)[i]; held.Account == account {
			if held.Partition == partition {
				return held
			}
			added.Default = held.Default
		}
	}
	db.users[user] = append(db.users[user], len(*all))
	*all = append(*all, added)
	return &(*all)[len(*all)-1]
}

func (db *database) changeAssociations(c command) error {
	picks, err := db.picker(c)
	if err != nil {
		return err
	}
	if c.verb == "remove" {
		return db.removeAssociations(c, picks)
	}
	for i := range db.machine.Associations {
		if association := &db.machine.Associations[i]; picks(association) {
			if err := db.changeAssociation(association, c.set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (db *database) picker(c command) (func(*cluster.Association) bool, error) {
	take(&c.where, "Cluster")
	accounts, partitions, parents := take(&c.where, "Account"), take(&c.where, "Partition"), take(&c.where, "Parent")
	if len(c.where) > 0 {
		return nil, fmt.Errorf("associations can be picked by name, account, partition or parent, not by %s", c.where[0].key)
	}
	var users cluster.Words
	if c.entity == "user" {
		users = c.names
	} else {
		accounts = c.names
	}
	if users == nil && accounts.Has(cluster.RootAccount) {
		db.root()
	}
	for _, user := range users {
		if len(db.users[user]) == 0 {
			return nil, missing("user", user,
				namesOf(db.machine.Associations, func(a *cluster.Association) string { return a.User }))
		}
	}
	allows := func(list cluster.Words, name string) bool { return len(list) == 0 || list.Has(name) }
	picks := func(a *cluster.Association) bool {
		return (a.User != "") == (c.entity == "user") && allows(users, a.User) && allows(accounts, a.Account) &&
			allows(partitions, a.Partition) && allows(parents, cmp.Or(a.Parent, cluster.RootAccount))
	}
	if err := db.checkAccounts(accounts...); err != nil {
		return nil, err
	}
	if find(db.machine.Associations, picks) == nil {
		return nil, fmt.Errorf("no %s matches", c.entity)
	}
	return picks, nil
}

func (db *database) removeAssociations(c command, picks func(*cluster.Association) bool) error {
	m := db.machine
	var gone cluster.Words
	for i := range m.Associations {
		if c.entity == "account" && picks(&m.Associations[i]) {
			gone = append(gone, m.Associations[i].Account)
		}
	}
	child := find(m.Associations, func(a *cluster.Association) bool { return gone.Has(a.Parent) && !gone.Has(a.Account) })
	if child != nil {
		return fmt.Errorf("account %s still has the sub-account %s", child.Parent, child.Account)
	}
	m.Associations = slices.DeleteFunc(m.Associations, func(a cluster.Association) bool {
		return picks(&a) || gone.Has(a.Account)
	})
	db.index()
	return nil
}

func (db *database) changeAssociation(association *cluster.Association, pairs []pair) error {
	for _, account := range take(&pairs, "DefaultAccount") {
		for _, i := range db.users[association.User] {
			db.machine.Associations[i].Default = strings.EqualFold(db.machine.Associations[i].Account, account)
		}
	}
	if err := db.assignAll(association, pairs); err != nil {
		return err
	}
	for steps, parent := 0, association.Parent; parent != "" && parent != cluster.RootAccount; steps++ {
		if err := db.checkAccounts(parent); err != nil {
			return err
		}
		if steps > len(db.machine.Associations) || strings.EqualFold(parent, association.Account) {
			return fmt.Errorf("account %s would be its own ancestor", association.Account)
		}
		parent = findAccount(db.machine, parent).Parent
	}
	return nil
}
