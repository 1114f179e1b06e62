package slurmconf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

var dumpLine = regexp.MustCompile(`^\s*(\w+)\s+-\s+(.*)$`)

// dump is the state of reading what sacctmgr dump wrote.
type dump struct {
	*loader
	parent   string
	accounts map[string]bool
}

func (l *loader) readDump(lines []line) error {
	d := dump{l, cluster.RootAccount, map[string]bool{cluster.RootAccount: true}}
	for _, where := range lines {
		if text := strings.TrimSpace(where.text); text[0] != '#' {
			if err := d.entry(text); err != nil {
				return where.wrap(err)
			}
		}
	}
	return nil
}

func (d *dump) entry(text string) error {
	match := dumpLine.FindStringSubmatch(text)
	if match == nil {
		return fmt.Errorf("%.60q is not a line of a sacctmgr dump, such as Account - 'phys':Fairshare=1", text)
	}
	name, pairs, err := splitDumpFields(match[2])
	if err != nil {
		return err
	}
	association := cluster.Association{Account: strings.ToLower(name)}
	switch strings.ToLower(match[1]) {
	case "qos":
		d.machine.QOS = append(d.machine.QOS, cluster.QOS{Name: name})
		return d.assignAll(&d.machine.QOS[len(d.machine.QOS)-1], pairs)
	case "parent":
		d.parent = association.Account
		if !d.accounts[d.parent] {
			return fmt.Errorf("the parent %s is not an account that an earlier line defines", name)
		}
		return nil
	case "cluster":
		if len(d.machine.Associations) > 0 {
			return errors.New("a dump holds one cluster, on its first line")
		}
		association.Account = cluster.RootAccount
	case "account":
		if d.accounts[association.Account] {
			return fmt.Errorf("account %s is defined twice", name)
		}
		d.accounts[association.Account] = true
		pairs = append(pairs, pair{key: "Parent", value: d.parent})
	case "user":
		association.Account, association.User = d.parent, name
	default:
		return fmt.Errorf("%q is not one of Cluster, Parent, Account, User, QOS", match[1])
	}
	for _, p := range pairs {
		if p.is("DefaultAccount") {
			association.Default = strings.EqualFold(p.value, association.Account)
		} else if err := d.assignPair(&association, p); err != nil {
			return err
		}
	}
	d.machine.Associations = append(d.machine.Associations, association)
	return nil
}

// splitDumpFields reads 'name':Key=Value:Key='a:value'. The colons in a time or a typed GRES are not quoted.
func splitDumpFields(text string) (name string, pairs []pair, err error) {
	var fields []string
	var quote byte
	start := 0
	for i := range len(text) + 1 {
		switch {
		case i == len(text), quote == 0 && text[i] == ':':
			fields = append(fields, text[start:i])
			start = i + 1
		case quote == 0 && (text[i] == '\'' || text[i] == '"'):
			quote = text[i]
		case text[i] == quote && (i+1 == len(text) || text[i+1] == ':'):
			quote = 0
		}
	}
	if quote != 0 {
		return "", nil, errors.New("a quote is not closed")
	}
	for _, text := range fields[1:] {
		key, value, hasValue := strings.Cut(text, "=")
		last := len(pairs) - 1
		switch {
		case last >= 0 && (!hasValue || endsInGres.MatchString(pairs[last].value)):
			pairs[last].value += ":" + text
		case hasValue:
			pairs = append(pairs, newPair(key, strings.Trim(value, `'"`)))
		case text != "":
			return "", nil, fmt.Errorf("%.60q is not Key=Value", text)
		}
	}
	return strings.Trim(fields[0], `'" `), pairs, nil
}

var endsInGres = regexp.MustCompile(`(?i)(^|,)gres/[^=,:]+$`)
