package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

// draft is a slurm.conf in the making, in which the first value of a key stands.
type draft struct {
	settings line
	entities []line // Nodes and partitions.
	dropped  []string
}

func (d *draft) add(text string) {
	known := len(d.entities) > 0
	for _, l := range parseLines(text) {
		l, dropped := seal(l)
		d.dropped = append(d.dropped, dropped...)
		if !l.is("NodeName") && !l.is("PartitionName") && !l.is("NodeSet") {
			for _, p := range l {
				d.settings = fill(d.settings, line{p})
				if strings.EqualFold(p.key, "SchedulerParameters") {
					d.extend(p.key, cluster.SplitWords(strings.Trim(p.value, `"`)))
				}
			}
		} else if !known {
			d.entities = append(d.entities, l)
		} else if i := slices.IndexFunc(d.entities,
			func(e line) bool { return e.is(l[0].key) && e.get(l[0].key) == l.get(l[0].key) }); i >= 0 {
			d.entities[i] = fill(d.entities[i], l)
		}
	}
}

func fill(l, more line) line {
	for _, p := range more {
		if l.index(p.key) < 0 && p.value != "" { // Slurm would take the next pair for an empty value.
			l = append(l, p)
		}
	}
	return l
}

// extend adds to a setting's comma list the options that it does not have.
func (d *draft) extend(key string, options []string) {
	list := cluster.SplitWords(d.settings.get(key))
	name := func(option string) string { return strings.ToLower(strings.Split(option, "=")[0]) }
	for _, option := range options {
		if !slices.ContainsFunc(list, func(held string) bool { return name(held) == name(option) }) {
			list = append(list, option)
		}
	}
	if len(list) > 0 {
		d.settings = d.settings.with(key, strings.Join(list, ","))
	}
}

// finish adds the plumbing, and gives each node a port of the lab's one host.
func (d *draft) finish() (string, error) {
	var text strings.Builder
	for _, p := range fill(plumbingPairs(), d.settings) {
		fmt.Fprintln(&text, line{p})
	}
	port := firstNodePort
	for _, l := range d.entities {
		if l.is("NodeName") {
			names, err := hostlist.Expand(l.get("NodeName"))
			if err != nil {
				return "", err
			}
			l = l.with("NodeHostname", hostname).with("Port", fmt.Sprintf("%d-%d", port, port+len(names)-1))
			port += len(names)
		}
		fmt.Fprintln(&text, l)
	}
	return text.String(), nil
}

// remove takes a key out of every line, and reports whether any had it.
func (d *draft) remove(key string) (found bool) {
	without := func(l line) line {
		found = found || l.index(key) >= 0
		return slices.DeleteFunc(l, func(p pair) bool { return strings.EqualFold(p.key, key) })
	}
	d.settings = without(d.settings)
	for i := range d.entities {
		d.entities[i] = without(d.entities[i])
	}
	return found
}
