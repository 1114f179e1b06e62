package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

func (l *loader) readTopology(path string) error {
	var lines []line
	visit := func(where line, pairs []pair) error {
		if !pairs[0].is("SwitchName") {
			note(&l.NotModelled, pairs[0].key+" in topology.conf")
			return nil
		}
		var s cluster.Switch
		if err := l.assignAll(&s, pairs); err != nil {
			return err
		}
		if (s.Nodes == "") == (s.Switches == "") {
			return errors.New("a switch needs either Nodes or Switches")
		}
		l.machine.Switches = append(l.machine.Switches, s)
		lines = append(lines, where)
		return nil
	}
	if err := (&walker{visit: visit}).file(path); err != nil {
		return err
	}
	return l.checkSwitches(lines)
}

func (l *loader) checkSwitches(lines []line) error {
	hosts, err := l.machine.Hosts()
	if err != nil {
		return err
	}
	names := namesOf(l.machine.Switches, func(s *cluster.Switch) string { return s.Name })
	for i, s := range l.machine.Switches {
		nodes, nodesErr := hostlist.Expand(s.Nodes)
		children, err := hostlist.Expand(s.Switches)
		if err = cmp.Or(nodesErr, err); err != nil {
			return lines[i].wrap(err)
		}
		for _, child := range children {
			if _, found := slices.BinarySearch(names, child); !found {
				return lines[i].wrap(fmt.Errorf("switch %s is not defined", child))
			}
		}
		if len(hosts) > 0 {
			l.remarks.Count(int64(len(undefined(nodes, hosts))), "node", "in topology.conf but not in slurm.conf; left out")
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return pruneTo(l.machine)
}
