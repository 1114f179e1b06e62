package slurmconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// command is a line of a sacctmgr script.
type command struct {
	verb, entity string
	names        cluster.Words
	where, set   []pair // Conditions besides the names; new values.
}

// runScript plays commands against a new database, which has the root account and the QOS normal.
func (l *loader) runScript(lines []line) error {
	db := newDatabase(l.machine, &l.Assigner)
	if len(l.machine.QOS) == 0 {
		l.machine.QOS = []cluster.QOS{{Name: cluster.NormalQOS}}
	}
	if root := db.root(); len(root.QOS) == 0 {
		root.QOS = cluster.Words{cluster.NormalQOS}
	}
	for _, where := range statements(lines) {
		c, err := parseCommand(where.text)
		if err == nil {
			err = db.run(c)
		}
		if errors.Is(err, errNotACommand) {
			l.remarks.Count(1, "line", "not sacctmgr's, and skipped in "+where.file)
		} else if err != nil {
			return where.wrap(err)
		}
	}
	return nil
}

var errNotACommand = errors.New("not a command of sacctmgr")

func parseCommand(text string) (command, error) {
	words, err := shellquote.Split(text)
	if err != nil {
		return command{}, err
	}
	words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
	for len(words) > 0 && (words[0] == "sudo" || strings.HasSuffix(words[0], "sacctmgr")) {
		words = words[1:]
	}
	if len(words) == 0 {
		return command{}, errNotACommand
	}
	var c command
	switch strings.ToLower(words[0]) {
	case "add", "create":
		c.verb = "add"
	case "modify", "update", "mod":
		c.verb = "modify"
	case "remove", "delete", "del":
		c.verb = "remove"
	case "list", "show", "exit", "quit", "dump", "verbose", "quiet":
		return c, nil
	default:
		return c, errNotACommand
	}
	if len(words) < 3 {
		return c, fmt.Errorf("%q does not say what to %s", text, c.verb)
	}
	if strings.Contains(text, "$") {
		return c, errors.New("the command uses a shell variable; give the output of `sacctmgr dump` instead")
	}
	c.entity = strings.ToLower(words[1])
	if c.entity != "qos" {
		c.entity = strings.TrimSuffix(c.entity, "s")
	}
	c.readArguments(words[2:])
	return c, nil
}

func (c *command) readArguments(words []string) {
	setting := c.verb == "add"
	for _, word := range words {
		key, value, isPair := strings.Cut(word, "=")
		switch p := newPair(key, value); {
		case !isPair && (p.is("set") || p.is("where")):
			setting = p.is("set") || c.verb == "add"
		case !isPair:
			c.names = append(c.names, cluster.SplitWords(word)...)
		case (p.is("Name") || p.is("Names") || p.is(c.entity) || p.is(c.entity+"s")) && (!setting || c.verb == "add"):
			c.names = append(c.names, cluster.SplitWords(value)...)
		case setting:
			c.set = append(c.set, p)
		default:
			c.where = append(c.where, p)
		}
	}
}

// take removes a key, in the singular or the plural, from pairs and returns its list.
func take(pairs *[]pair, key string) cluster.Words {
	var words cluster.Words
	*pairs = slices.DeleteFunc(slices.Clone(*pairs), func(p pair) bool {
		matches := p.is(key) || p.is(key+"s")
		if matches {
			words = append(words, cluster.SplitWords(p.value)...)
		}
		return matches
	})
	return words
}
