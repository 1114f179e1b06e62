package power

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Slurm's defaults, in seconds.
const (
	defaultSuspendTimeout = 30
	defaultResumeTimeout  = 60
)

// rules are the settings, worked out for each node.
type rules struct {
	suspendTime, suspendTimeout, resumeTime []int64
	quotas                                  []quota
	keptStates                              []trace.Service
}

// quota keeps so many of some nodes on.
type quota struct {
	nodes []int
	count int
}

func newRules(machine *cluster.Machine, inventory *cluster.Inventory) (r rules, err error) {
	settings := cmp.Or(machine.Settings, &cluster.Settings{}).PowerSaving
	members := make([][]int, len(machine.Partitions))
	for i, partition := range machine.Partitions {
		if members[i], _, err = inventory.Find(partition.Nodes); err != nil {
			return r, fmt.Errorf("partition %s: %w", partition.Name, err)
		}
	}
	// A node takes the longest time that its partitions set, and otherwise the cluster's, as in power_save_set_timeouts.
	byNode := func(fallback int64, of func(*cluster.Partition) opt.Int) []int64 {
		times := slices.Repeat([]int64{-1}, len(inventory.Hosts))
		for i := range machine.Partitions {
			for _, node := range members[i] {
				times[node] = max(times[node], of(&machine.Partitions[i]).Or(-1))
			}
		}
		for node, time := range times {
			if time < 0 {
				times[node] = fallback
			}
		}
		return times
	}
	r.suspendTime = byNode(settings.SuspendTime.Or(units.Unlimited), func(p *cluster.Partition) opt.Int { return p.SuspendTime })
	r.suspendTimeout = byNode(settings.SuspendTimeout.Or(defaultSuspendTimeout), func(p *cluster.Partition) opt.Int {
		return p.SuspendTimeout
	})
	r.resumeTime = byNode(settings.ResumeTimeout.Or(defaultResumeTimeout), func(p *cluster.Partition) opt.Int {
		return p.ResumeTimeout
	})
	if time, given := settings.ResumeTime.Get(); given {
		r.resumeTime = slices.Repeat([]int64{time}, len(r.resumeTime))
	}
	for _, name := range settings.SuspendExcParts {
		i := slices.IndexFunc(machine.Partitions, func(p cluster.Partition) bool { return p.Name == name })
		if i < 0 {
			return r, fmt.Errorf("SuspendExcParts: the machine has no partition %.80q", name)
		}
		r.keepOn(members[i])
	}
	for _, state := range []trace.Service{trace.Down, trace.Drain} {
		if settings.SuspendExcStates.Has(string(state)) {
			r.keptStates = append(r.keptStates, state)
		}
	}
	if err := r.exclude(settings.SuspendExcNodes, inventory); err != nil {
		return r, fmt.Errorf("SuspendExcNodes: %w", err)
	}
	return r, nil
}

func (r *rules) keepOn(nodes []int) {
	for _, node := range nodes {
		r.suspendTime[node] = units.Unlimited
	}
}

func (r *rules) exclude(text string, inventory *cluster.Inventory) error {
	items, err := cluster.ParseExcludedNodes(text)
	if err != nil {
		return err
	}
	for _, item := range items {
		nodes, unknown, err := inventory.Find(item.Nodes)
		if err != nil {
			return err
		}
		if len(nodes) == 0 {
			return fmt.Errorf("the machine has no node %s", remark.List(unknown))
		}
		if count, counted := item.Count.Get(); counted {
			slices.Sort(nodes)
			r.quotas = append(r.quotas, quota{nodes, int(count)})
		} else {
			r.keepOn(nodes)
		}
	}
	return nil
}
