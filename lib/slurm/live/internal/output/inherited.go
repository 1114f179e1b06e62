package output

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// dropInherited takes from each association the limits that are just its parent's. The controller and
// slurmrestd repeat them on every record below, where they would hide a later change to the parent.
func (c *Cluster) dropInherited() {
	printed := slices.Clone(c.Associations)
	for i := range c.Associations {
		own := &c.Associations[i]
		if place, known := c.places[parentOf(own)]; known && place != i {
			dropLimitsOf(own, &printed[place])
		}
	}
}

func dropLimitsOf(own, parent *cluster.Association) {
	counts := func(a *cluster.Association) []*opt.Int {
		return []*opt.Int{&a.MaxJobs, &a.MaxJobsAccrue, &a.MaxSubmitJobs, &a.MaxWall, &a.MinPrioThreshold, &a.Priority}
	}
	for i, limit := range counts(own) {
		if *limit == *counts(parent)[i] {
			*limit = opt.Int{}
		}
	}
	lists := func(a *cluster.Association) []*cluster.TRES {
		return []*cluster.TRES{&a.MaxTRES, &a.MaxTRESPerNode, &a.MaxTRESMins}
	}
	for i, limit := range lists(own) {
		inherited := *lists(parent)[i]
		*limit = maps.Clone(*limit)
		maps.DeleteFunc(*limit, func(name string, amount int64) bool {
			same, has := inherited[name]
			return has && same == amount
		})
		if len(*limit) == 0 {
			*limit = nil
		}
	}
	if own.DefaultQOS == parent.DefaultQOS {
		own.DefaultQOS = ""
	}
	if slices.Equal(own.QOS, parent.QOS) {
		own.QOS = nil
	}
}

// dropInheritedPreemption takes out the cluster's PreemptMode, which scontrol prints for each partition that has none.
func (c *Cluster) dropInheritedPreemption() {
	if !c.Has(Config) {
		return
	}
	spell := func(modes cluster.Words) string {
		return cmp.Or(strings.ToUpper(strings.Join(slices.Sorted(slices.Values(modes)), ",")), "OFF")
	}
	for i := range c.Partitions {
		if partition := &c.Partitions[i]; spell(partition.PreemptMode) == spell(c.settings().PreemptMode) {
			partition.PreemptMode = nil
		}
	}
}
