package output

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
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
	r.pairs = slices.DeleteFunc(r.pairs, func(p pair) bool {
		return p.value == "(null)" || p.value == "0" && strings.Contains(p.key, "Mem")
	})
	partition := new(cluster.Partition)
	err := c.assignAll(partition, r, "TotalCPUs", "TotalNodes", "TRES", "NodeSets", "Exclusive")
	if scope := r.text("Exclusive"); scope != "" { // From 26.05. It overrides OverSubscribe.
		err = cmp.Or(err, c.assigner.Assign(partition, "Exclusive", scope))
	}
	// Output that was saved twice into one file describes the same partitions again.
	c.Partitions = slices.DeleteFunc(c.Partitions, func(other cluster.Partition) bool { return other.Name == partition.Name })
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
	"OverSubscribe": "partition/oversubscribe", "Exclusive": "partition/exclusive",
	"PreemptMode": "preempt_mode|preemption_mode",
}

var partitionFlags = map[string]string{
	"default": "Default", "lln": "LLN", "least_loaded_nodes": "LLN", "exclusive_user": "ExclusiveUser",
	"req_resv": "ReqResv", "reservation_required": "ReqResv",
}

// spellSharing reads OverSubscribe from the bits that came before it. Version 0.0.45 still prints them, always as 0.
func (o object) spellSharing() {
	const key, forced = "partition/oversubscribe", 0x8000
	shares, err := strconv.Atoi(o["maximums/shares"])
	switch {
	case o[key] != "" || o["partition/exclusive"] != "" || err != nil:
	case shares&forced != 0:
		o[key] = "FORCE:" + strconv.Itoa(shares&^forced)
	case shares == 0:
		o[key] = "EXCLUSIVE"
	case shares > 1:
		o[key] = "YES:" + strconv.Itoa(shares)
	}
}

func (c *Cluster) addPartitionObject(o *object) error {
	// Up to 22.05, "disabled" also stands for the cluster's own mode.
	(*o)["preemption_mode"] = respell((*o)["preemption_mode"], map[string]string{"DISABLED": "", "GANG_SCHEDULE": "GANG"})
	(*o)["preempt_mode"] = respell((*o)["preempt_mode"], map[string]string{"CLUSTER_GLOBAL": "", "DISABLED": "OFF"})
	if _, whole := (*o)["partition/exclusive"]; !whole {
		c.Remarks.Sayf("before 26.05 a partition's JSON lacks some of its settings, such as Default and PreemptMode; give simrun the site's slurm.conf with --conf")
	}
	o.spellSharing()
	o.unpackMemory("defaults/")
	o.unpackMemory("maximums/")
	r := o.translate(partitionPaths)
	flags := cluster.SplitWords((*o)["flags"])
	for flag, key := range partitionFlags {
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
	o[prefix+map[bool]string{true: "partition_memory_per_cpu",
		false: "partition_memory_per_node"}[memory.PerCPU]] = memory.String()
}

func (c *Cluster) readReservations(content io.Reader, name string) error {
	return eachRecord(content, name, []string{"ReservationName="}, func(text string) error {
		r := c.parse(text)
		r.require("Flags", "Accounts")
		return c.addReservation(r)
	})
}

var reservationPaths = translation{
	"ReservationName": "name", "StartTime": "start_time", "EndTime": "end_time",
	"Nodes": "node_list", "PartitionName": "partition",
	"Licenses": "licenses", "Users": "users", "Accounts": "accounts", "Groups": "groups", "Flags": "flags",
	"CoreIDs": "core_specializations", "CoreCnt": "core_count", "TRES": "tres",
}

func (c *Cluster) addReservationObject(o *object) error {
	r := o.translate(reservationPaths)
	r.zone = c.Zone
	return c.addReservation(r)
}

func (c *Cluster) addReservation(r *record) error {
	r.require("ReservationName", "StartTime", "EndTime")
	reservation := trace.Reservation{
		Name: r.text("ReservationName"), Start: r.time("StartTime").Or(0),
		Nodes: r.text("Nodes"), Partition: r.text("PartitionName"),
		Licenses: r.text("Licenses"), Users: r.text("Users"), Accounts: r.text("Accounts"), Flags: r.text("Flags"),
	}
	reservation.End = max(reservation.Start, r.time("EndTime").Or(0))
	held, err := parseTRES(r.text("TRES"))
	r.fail("TRES", err)
	if r.has("CoreIDs") || held.Gres != "" {
		reservation.Cores = opt.Positive(r.number("CoreCnt").Or(0))
		reservation.Gres = held.Gres
	}
	for _, limit := range []pair{{"Groups", "Unix groups"}, {"QOS", "some QOS"}, {"AllowedPartitions", "some partitions"}} {
		if r.text(limit.key) != "" {
			c.Remarks.Count(1, "reservation", "open to "+limit.value+", which a trace does not record")
		}
	}
	c.Reservations = slices.DeleteFunc(c.Reservations, func(other trace.Reservation) bool {
		return other.Name == reservation.Name
	})
	c.Reservations = append(c.Reservations, reservation)
	return r.err
}
