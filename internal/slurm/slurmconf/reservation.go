package slurmconf

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ReservationPairs spells all of a reservation but its name and times, as scontrol create takes it.
func ReservationPairs(r *trace.Reservation) (pairs []string) {
	add := func(key, value string) {
		if value != "" {
			pairs = append(pairs, key+"="+value)
		}
	}
	if r.Users == "" && r.Accounts == "" { // Slurm wants one of the two.
		add("Users", "root")
	}
	add("Users", r.Users)
	add("Accounts", r.Accounts)
	add("Nodes", r.Nodes)
	if r.Nodes == "" {
		add("NodeCnt", r.NodeCount.String())
	}
	add("PartitionName", r.Partition)
	add("CoreCnt", r.Cores.String())
	add("TRES", asTRES(r.Gres))
	add("Licenses", r.Licenses)
	add("Flags", settableFlags(r.Flags))
	return pairs
}

// asTRES spells gpu:2 as gres/gpu=2.
func asTRES(gres string) string {
	resources, _ := cluster.ParseResources(gres) // Slurm refuses a reservation that is left with nothing.
	var items []string
	for _, r := range resources {
		items = append(items, fmt.Sprintf("gres/%s=%d", strings.TrimSuffix(r.Name+":"+r.Type, ":"), r.Count))
	}
	return strings.Join(items, ",")
}

// settableFlags drops the flags that Slurm shows but does not take.
func settableFlags(flags string) string {
	var settable []string
	for _, flag := range cluster.SplitWords(flags) {
		if !(cluster.Words{"SPEC_NODES", "ALL_NODES"}).Has(flag) {
			settable = append(settable, flag)
		}
	}
	return strings.Join(settable, ",")
}
