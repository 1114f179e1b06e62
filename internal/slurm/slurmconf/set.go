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

// assignment is Kind.name.Key=Value, or Kind+=name followed by more pairs, or a setting's Key=Value.
type assignment struct {
	kind, name string // The kind is "" for a setting, and "option" for a scheduler option.
	pair              // Its key is "" where a whole record is added or removed.
	more       []pair
}

var kinds = map[string]string{
	"partition": "partition", "partitions": "partition", "qos": "qos", "account": "account", "accounts": "account",
	"user": "user", "users": "user", "node": "node", "nodes": "node",
	"schedulerparameters": "option", "preemptparameters": "option",
}

func parseAssignment(text string) (assignment, error) {
	key, value, hasValue := strings.Cut(text, "=")
	a := assignment{pair: newPair(key, strings.TrimSpace(value))}
	if a.is("NodeName") || a.is("PartitionName") {
		a.key, a.sign = a.key[:len(a.key)-len("Name")], "+"
	}
	first, rest, dotted := strings.Cut(a.key, ".")
	a.kind = kinds[strings.ToLower(first)]
	switch dot := strings.LastIndex(rest, "."); {
	case a.kind == "option" && dotted:
		a.key = rest
	case a.kind == "option" && a.sign == "":
		a.kind = ""
	case a.kind == "option":
		a.key = ""
	case a.kind == "" && isOption(a.key):
		a.kind = "option"
	case a.kind == "":
	case dot > 0:
		a.name, a.key = rest[:dot], rest[dot+1:]
	case dotted || a.sign == "":
		return a, fmt.Errorf("write %[1]s.NAME.Key=Value to change one, %[1]s+=NAME to add one or %[1]s-=NAME to remove one", first)
	default:
		a.key = ""
	}
	if !hasValue {
		if f, found := findOption(a.key); a.kind != "option" || found && !isFlag(f) {
			return a, errors.New("expected Key=Value")
		}
		a.value = "YES"
	}
	return a, a.splitValue()
}

// splitValue cuts off the pairs that may follow a value, and drops its quotes.
func (a *assignment) splitValue() error {
	value, rest, err := cutValue(a.value)
	if err != nil {
		return err
	}
	a.value = value
	a.more, err = splitPairs(rest)
	if err == nil && len(a.more) > 0 && (a.kind == "" || a.kind == "option") {
		return errors.New("give each setting in an assignment of its own")
	}
	return err
}

func isOption(key string) bool {
	_, found := findOption(key)
	name, _ := otherOptions.unmodelled(key, "")
	return found || name != "" || otherOptions.hasNoEffect(key)
}

// Set applies one assignment to a machine, which it leaves as it was if there is an error.
//
//	PriorityWeightAge=1000           a setting of slurm.conf
//	bf_window=2880                   one scheduler option
//	Partition.batch.MaxTime=2-0      a field of a Partition, QOS, Account, User or Node
//	QOS+=urgent Priority=100         a new one of those; -= removes one
//	Nodes+=64 Like=n01               more nodes
//
// A key that is unknown, not modelled or of no effect on a schedule is an error. Whether a key
// takes effect under the other settings is for Check to say, once all are set.
func Set(m *cluster.Machine, text string) error {
	s := setter{machine: m.Clone()}
	a, err := parseAssignment(text)
	if err == nil {
		err = cmp.Or(s.apply(a), s.unused(a))
	}
	if lacking := new(missingError); errors.As(err, &lacking) {
		err = fmt.Errorf("%w; add it with --set %s+=%s", err, strings.ToUpper(lacking.kind[:1])+lacking.kind[1:], lacking.name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	*m = *s.machine
	return nil
}

type setter struct {
	Assigner
	machine *cluster.Machine
}

func (s *setter) apply(a assignment) error {
	switch a.kind {
	case "", "option":
		if s.machine.Settings == nil {
			s.machine.Settings = new(cluster.Settings)
		}
		return s.changeSettings(a)
	case "node":
		return s.changeNodes(a)
	case "partition":
		return s.changePartition(a)
	}
	return s.changeAccounting(a)
}

// unused turns what the assigner passed over into an error.
func (s *setter) unused(a assignment) error {
	isList := a.is("SchedulerParameters") || a.is("PreemptParameters") || a.key == ""
	switch {
	case len(s.Unknown) > 0:
		return fmt.Errorf("%s is unknown%s", s.Unknown[0], remark.Suggest(s.Unknown[0], a.knownKeys()))
	case len(s.NotModelled) > 0:
		return fmt.Errorf("%s is not modelled, so it cannot take effect", s.NotModelled[0])
	case len(s.noEffect) > 0 && !isList:
		return fmt.Errorf("%s has no effect on a simulated schedule", s.noEffect[0])
	}
	return nil
}

func (a assignment) knownKeys() []string {
	switch a.kind {
	case "node":
		return nodeFields.names()
	case "partition":
		return partitionFields.names()
	case "qos":
		return qosFields.names()
	case "account", "user":
		return associationFields.names()
	}
	return slices.Concat(settingFields.names(), optionFields.names())
}

func (s *setter) changeSettings(a assignment) error {
	options := &s.machine.Settings.SchedulerParameters
	switch {
	case a.kind == "":
		return s.assignPair(s.machine.Settings, a.pair)
	case a.key != "" && a.sign != "":
		return fmt.Errorf("an option takes = and not %s=", a.sign)
	case a.key != "":
		return s.options(options, a.key+"="+a.value)
	case a.sign == "+":
		return s.options(options, a.value)
	}
	for _, item := range cluster.SplitWords(a.value) {
		name, _, _ := strings.Cut(item, "=")
		if err := s.options(options, name+"="); err != nil {
			return err
		}
	}
	return nil
}

func (s *setter) changePartition(a assignment) error {
	m := s.machine
	name := a.name
	pairs := append([]pair{a.pair}, a.more...)
	if a.key == "" {
		name, pairs = a.value, a.more
	}
	if a.key == "" && a.sign == "+" {
		if m.FindPartition(name) != nil || name == "" {
			return fmt.Errorf("partition %q exists already, or has no name", name)
		}
		m.Partitions = append(m.Partitions, cluster.Partition{Name: name, Nodes: cluster.AllNodes})
	}
	p := m.FindPartition(name)
	switch {
	case p == nil:
		return missingPartition(m, name)
	case a.key == "" && a.sign == "-":
		m.Partitions = slices.DeleteFunc(m.Partitions, func(p cluster.Partition) bool { return p.Name == name })
		return nil
	case a.is("Nodes") && a.sign != "":
		return s.resizePartition(p, a)
	}
	if err := s.assignAll(p, pairs); err != nil {
		return err
	}
	if p.Default {
		makeDefault(m, p.Name)
	}
	_, err := s.hostsIn(p.Nodes)
	return err
}

func missingPartition(m *cluster.Machine, name string) error {
	return missing("partition", name, namesOf(m.Partitions, func(p *cluster.Partition) string { return p.Name }))
}

// changeAccounting spells the assignment as a command of sacctmgr.
func (s *setter) changeAccounting(a assignment) error {
	c := command{verb: "modify", entity: a.kind, set: append([]pair{a.pair}, a.more...)}
	if a.key == "" {
		a.name, c.set = a.value, a.more
		c.verb = map[string]string{"+": "add", "-": "remove"}[a.sign]
	}
	if account, user, both := strings.Cut(a.name, "/"); both && a.kind == "user" {
		a.name, c.where = user, []pair{{key: "Account", value: account}}
	}
	if c.verb == "add" {
		c.set = append(c.set, c.where...)
		c.where = nil
	}
	c.names = cluster.SplitWords(a.name)
	if len(c.names) == 0 {
		return errors.New("a name is missing")
	}
	if c.verb == "modify" && a.name == "*" {
		c.names = nil
	}
	if c.verb == "add" && a.kind == "qos" {
		s.grant(c.names)
	}
	return newDatabase(s.machine, &s.Assigner).run(c)
}

// grant lets everyone use the new ones among some QOS, since one that nobody may use changes nothing.
func (s *setter) grant(names cluster.Words) {
	for _, name := range names {
		if s.machine.FindQOS(name) != nil {
			continue
		}
		for i := range s.machine.Associations {
			if a := &s.machine.Associations[i]; !inherits(a.QOS) && !a.QOS.Has(name) {
				a.QOS = append(slices.Clip(a.QOS), name)
			}
		}
		for i := range s.machine.Partitions {
			if p := &s.machine.Partitions[i]; len(p.AllowQOS) > 0 && !p.AllowQOS.Has(name) {
				p.AllowQOS = append(slices.Clip(p.AllowQOS), name)
			}
		}
	}
}
