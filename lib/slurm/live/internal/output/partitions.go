package output

import (
	"io"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (c *Cluster) readPartitions(content io.Reader, name string) error {
	c.Partitions = nil
	return eachRecord(content, name, []string{"PartitionName="}, func(text string) error {
		r := c.parse(text)
		r.require("Nodes", "TotalNodes")
		r.pairs = slices.DeleteFunc(r.pairs, func(p pair) bool { return p.value == "GLOBAL" })
		return c.addPartition(r)
	})
}

func (c *Cluster) addPartition(r *record) error {
	r.pairs = slices.DeleteFunc(r.pairs, func(p pair) bool { return p.value == "(null)" || p.value == "0" && strings.Contains(p.key, "Mem") })
	partition := new(cluster.Partition)
	err := c.assignAll(partition, r, "TotalCPUs", "TotalNodes", "TRES", "NodeSets", "Exclusive")
	if r.text("Exclusive") == "NODE" { // How 26.05 spells it.
		partition.OverSubscribe = "EXCLUSIVE"
	}
	c.Add(partition)
	return err
}

var partitionPaths = translation{
	"PartitionName": "name", "Nodes": "nodes/configured|nodes", "State": "partition/state|state",
	"AllowAccounts": "accounts/allowed|allowed_accounts", "DenyAccounts": "accounts/deny|denied_accounts",
	"AllowQos": "qos/allowed|allowed_qos", "DenyQos": "qos/deny|denied_qos", "QOS": "qos/assigned|qos",
	"AllowGroups": "groups/allowed|allowed_groups", "TRESBillingWeights": "tres/billing_weights|billing_weights",
	"DefaultTime": "defaults/time|default_time_limit", "MaxTime": "maximums/time|max_time_limit",
	"OverTimeLimit": "maximums/over_time_limit|over_time_limit", "GraceTime": "grace_time|preemption_grace_time",
	"MinNodes": "minimums/nodes|min nodes per job|min_nodes_per_job", "MaxNodes": "maximums/nodes|maximum_nodes_per_job",
	"MaxCPUsPerNode": "maximums/cpus_per_node|maximum_cpus_per_node", "JobDefaults": "defaults/job",
	"DefMemPerCPU":      "defaults/partition_memory_per_cpu|default_memory_per_cpu",
	"DefMemPerNode":     "defaults/partition_memory_per_node|default_memory_per_node",
	"MaxMemPerCPU":      "maximums/partition_memory_per_cpu|maximum_memory_per_cpu",
	"MaxMemPerNode":     "maximums/partition_memory_per_node|maximum_memory_per_node",
	"PriorityJobFactor": "priority/job_factor|priority_job_factor", "PriorityTier": "priority/tier|priority_tier",
	"OverSubscribe": "partition/oversubscribe", "Exclusive": "partition/exclusive", "PreemptMode": "preempt_mode|preemption_mode",
}

func (c *Cluster) addPartitionObject(o *object) error {
	for _, path := range []string{"preempt_mode", "preemption_mode"} {
		(*o)[path] = respell((*o)[path], map[string]string{"CLUSTER_GLOBAL": "", "DISABLED": "OFF", "GANG_SCHEDULE": "GANG"})
	}
	if (*o)["maximums/shares"] == "0" {
		(*o)["partition/oversubscribe"] = "EXCLUSIVE"
	}
	o.unpackMemory("defaults/")
	o.unpackMemory("maximums/")
	r := o.translate(partitionPaths)
	flags := cluster.SplitWords((*o)["flags"])
	for flag, key := range map[string]string{"default": "Default", "lln": "LLN", "least_loaded_nodes": "LLN", "req_resv": "ReqResv", "reservation_required": "ReqResv"} {
		if flags.Has(flag) {
			r.pairs = append(r.pairs, pair{key, "YES"})
		}
	}
	r.require("PartitionName")
	return c.addPartition(r)
}

// unpackMemory reads the one figure of 23.02, whose top bit tells per CPU from per node.
func (o object) unpackMemory(prefix string) {
	var memory slurmjson.Number
	_, unpacked := o[prefix+"partition_memory_per_cpu"]
	if packed := o[prefix+"memory_per_cpu"]; unpacked || packed == "" || memory.UnmarshalJSON([]byte(packed)) != nil {
		return
	}
	o[prefix+map[bool]string{true: "partition_memory_per_cpu", false: "partition_memory_per_node"}[memory.PerCPU]] = memory.String()
}

func (c *Cluster) readReservations(content io.Reader, name string) error {
	return eachRecord(content, name, []string{"ReservationName="}, func(text string) error {
		r := c.parse(text)
		r.require("Flags", "Accounts")
		return c.addReservation(r)
	})
}

var reservationPaths = translation{
	"ReservationName": "name", "StartTime": "start_time", "EndTime": "end_time", "Nodes": "node_list", "PartitionName": "partition",
	"Licenses": "licenses", "Users": "users", "Accounts": "accounts", "Groups": "groups", "Flags": "flags", "CoreIDs": "core_specializations",
}

func (c *Cluster) addReservationObject(o *object) error {
	r := o.translate(reservationPaths)
	r.zone = c.Zone
	return c.addReservation(r)
}

func (c *Cluster) addReservation(r *record) error {
	r.require("ReservationName", "StartTime", "EndTime")
	reservation := trace.Reservation{
		Name: r.text("ReservationName"), Start: r.time("StartTime").Or(0), Nodes: r.text("Nodes"), Partition: r.text("PartitionName"),
		Licenses: r.text("Licenses"), Users: r.text("Users"), Accounts: r.text("Accounts"), Flags: r.text("Flags"),
	}
	reservation.End = max(reservation.Start, r.time("EndTime").Or(0))
	if r.has("CoreIDs") {
		c.Remarks.Count(1, "reservation", "of some cores only; taken to hold their whole nodes")
	}
	if r.text("Groups") != "" {
		c.Remarks.Count(1, "reservation", "for Unix groups, which a trace does not record")
	}
	c.Reservations = append(c.Reservations, reservation)
	return r.err
}
