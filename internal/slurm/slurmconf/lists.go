package slurmconf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

func fieldsOf(record cluster.Part) fieldTable {
	switch record.(type) {
	case *cluster.Settings:
		return settingFields
	case *cluster.Node:
		return nodeFields
	case *cluster.Partition:
		return partitionFields
	case *cluster.QOS:
		return qosFields
	case *cluster.Association:
		return associationFields
	}
	return switchFields
}

// assignPair is Assign, with += and -= for lists.
func (a *Assigner) assignPair(record cluster.Part, p pair) error {
	f, found := fieldsOf(record).find(p.key)
	if p.sign == "" || !found {
		return a.Assign(record, p.key, p.value)
	}
	held, isList := f.of(record).Interface().(cluster.Words)
	if !isList {
		return fmt.Errorf("%s is not a list of names, so it takes = and not %s=", f.name, p.sign)
	}
	_, isAssociation := record.(*cluster.Association)
	words := cluster.SplitWords(p.value)
	changed := without(held, words)
	for _, word := range words {
		switch {
		case isAssociation && inherits(held):
			changed = append(changed, p.sign+word)
		case p.sign == "+":
			changed = append(changed, word)
		}
	}
	return a.Assign(record, p.key, strings.Join(changed, ","))
}

// inherits reports whether an association's list of QOS builds on its parent's.
func inherits(qos cluster.Words) bool {
	return len(qos) == 0 || strings.HasPrefix(qos[0], "+") || strings.HasPrefix(qos[0], "-")
}

// without returns a list less some names, whether or not they are signed.
func without(list, names cluster.Words) cluster.Words {
	kept := slices.DeleteFunc(slices.Clone(list), func(word string) bool { return names.Has(strings.TrimLeft(word, "+-")) })
	if len(kept) == 0 {
		return nil
	}
	return kept
}
