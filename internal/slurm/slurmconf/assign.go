package slurmconf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Assigner applies Slurm's Key=Value pairs to a machine's records, and remembers
// those that it could not use. The zero value is ready.
type Assigner struct {
	NotModelled []string // Keys and values that can affect a schedule but not a simulation.
	Unknown     []string // Keys and values that no Slurm up to 26.05 knows.
	noEffect    []string
}

// Assign sets one key of the settings, a node, a switch, a partition, a QOS or an association.
// It takes the spellings of slurm.conf, sacctmgr and scontrol. Only a bad value is an error.
func (a *Assigner) Assign(record cluster.Part, key, value string) error {
	var err error
	value = strings.TrimSpace(value)
	switch r := record.(type) {
	case *cluster.Settings:
		err = a.setting(r, key, value)
	case *cluster.Node:
		err = a.node(r, key, value)
	case *cluster.Switch:
		err = a.assign(r, switchFields, otherSwitchKeys, key, value)
	case *cluster.Partition:
		err = a.partition(r, key, value)
	case *cluster.QOS:
		err = a.qos(r, key, value)
	case *cluster.Association:
		err = a.association(r, key, value)
	default:
		err = fmt.Errorf("a %s record has no keys", record.RecordType())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// Report makes one remark of all that was not modelled, and one of all that was unknown.
func (a *Assigner) Report(remarks *remark.Log) {
	warnUnmodelled(a.NotModelled, remarks)
	if len(a.Unknown) > 0 {
		remarks.Sayf("warning: these settings are unknown and were ignored: %s", remark.List(a.Unknown))
	}
}

func note(list *[]string, item string) {
	const maxNotes = 200 // A file of noise must not make the search below slow.
	if len(*list) < maxNotes && !cluster.Words(*list).Has(item) {
		*list = append(*list, item)
	}
}

func (a *Assigner) assign(record any, fields fieldTable, others otherKeys, key, value string) error {
	f, found := fields.find(key)
	if !found {
		a.passOver(others, key, value)
		return nil
	}
	value, err := a.choose(f, record, value)
	if err != nil {
		return err
	}
	return f.set(record, value)
}

func (a *Assigner) passOver(others otherKeys, key, value string) {
	switch name, matters := others.unmodelled(key, value); {
	case matters:
		note(&a.NotModelled, name)
	case name != "", others.hasNoEffect(key):
		note(&a.noEffect, key)
	default:
		note(&a.Unknown, key)
	}
}

// choose checks a value against the key's choices, if it has any, and returns it in their spelling.
// A bad word in a list is only noted, because each release of Slurm adds some.
func (a *Assigner) choose(f field, record any, value string) (string, error) {
	modelled, others, _ := strings.Cut(choices[f.name], "|")
	if modelled == "" || noValue.Has(value) {
		return value, nil
	}
	_, isList := f.of(record).Interface().(cluster.Words)
	known := strings.Fields(modelled + others)
	words := cluster.SplitWords(value)
	for i, word := range words {
		stem, _, hasValue := strings.Cut(word, "=")
		at := slices.IndexFunc(known, func(choice string) bool {
			return strings.EqualFold(choice, stem) || strings.HasSuffix(choice, "/"+strings.ToLower(stem))
		})
		switch {
		case !isList && (at < 0 || len(words) > 1 || hasValue):
			return "", fmt.Errorf("%q is not one of %s", value, strings.Join(strings.Fields(modelled), ", "))
		case at < 0:
			note(&a.Unknown, f.name+"="+word)
		case !hasValue:
			words[i] = known[at]
		}
		if at >= len(strings.Fields(modelled)) {
			note(&a.NotModelled, f.name+"="+words[i])
		}
	}
	return strings.Join(words, ","), nil
}

func (a *Assigner) node(n *cluster.Node, key, value string) error {
	switch strings.ToLower(key) {
	case "state":
		state, err := nodeState(value)
		n.State = state
		return err
	case "cpuspeclist":
		return specialise(n, value)
	case "gres":
		if noValue.Has(value) {
			value = ""
		}
		resources, err := cluster.ParseResources(value)
		n.Gres = cluster.FormatResources(resources)
		return err
	}
	return a.assign(n, nodeFields, otherNodeKeys, key, value)
}

func nodeState(value string) (string, error) {
	state := strings.ToUpper(value)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(state, word) })
	}
	switch {
	case strings.HasPrefix(state, "DOWN"), has("FUTURE"):
		return "down", nil
	case has("DRAIN", "FAIL"):
		return "drain", nil
	case state == "", has("UNKNOWN", "IDLE", "CLOUD", "UP", "RESUME", "ALLOC", "MIX", "EXTERNAL"):
		return "", nil
	}
	return "", fmt.Errorf("%q is not a node's state; try UNKNOWN, DRAIN or DOWN", value)
}

func (a *Assigner) partition(p *cluster.Partition, key, value string) error {
	switch strings.ToLower(key) {
	case "priority":
		err := a.partition(p, "PriorityTier", value)
		p.PriorityJobFactor = p.PriorityTier
		return err
	case "jobdefaults":
		return a.jobDefaults(p, value)
	case "state":
		if !(cluster.Words{"up", "down", "drain", "inactive"}).Has(value) {
			return fmt.Errorf("%q is not one of UP, DOWN, DRAIN, INACTIVE", value)
		}
		value = strings.TrimPrefix(strings.ToLower(value), "up")
	case "oversubscribe", "shared":
		return setOverSubscribe(p, strings.ToUpper(value))
	case "exclusive":
		return setExclusive(p, value)
	case "allowaccounts", "allowqos", "allowgroups":
		if strings.EqualFold(value, "ALL") {
			value = ""
		}
	case "nodes":
		if _, err := hostlist.Expand(value); err != nil {
			return err
		}
		if cluster.IsAll(value) {
			value = cluster.AllNodes
		}
	}
	clearRival(&p.JobDefaults, key, value)
	return a.assign(p, partitionFields, otherPartitionKeys, key, value)
}

// jobDefaults reads scontrol's JobDefaults=DefCpuPerGPU=2,DefMemPerGPU=1024.
func (a *Assigner) jobDefaults(record cluster.Part, list string) error {
	for _, item := range cluster.SplitWords(list) {
		if key, value, found := strings.Cut(item, "="); found {
			if err := a.Assign(record, key, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func setOverSubscribe(p *cluster.Partition, value string) error {
	mode, count, hasCount := strings.Cut(value, ":")
	if _, err := parseCount(count); hasCount && err != nil || !(cluster.Words{"NO", "EXCLUSIVE", "YES", "FORCE"}).Has(mode) {
		return fmt.Errorf("%q is not one of NO, EXCLUSIVE, YES[:n], FORCE[:n]", value)
	}
	p.OverSubscribe = value
	return nil
}

// setExclusive reads 26.05's one key for what earlier versions spell as three.
func setExclusive(p *cluster.Partition, value string) error {
	p.ExclusiveUser = false
	switch strings.ToUpper(value) {
	case "NO", "NONE":
		if p.OverSubscribe == "EXCLUSIVE" {
			p.OverSubscribe = "NO"
		}
	case "NODE", "TOPO": // They differ only under topology/block and topology/ring.
		p.OverSubscribe = "EXCLUSIVE"
	case "USER":
		p.ExclusiveUser = true
	default:
		return fmt.Errorf("%q is not one of NO, NODE, USER, TOPO", value)
	}
	return nil
}

// clearRival makes room for a memory setting: Slurm holds one per CPU or one per node, never both.
func clearRival(d *cluster.JobDefaults, key, value string) {
	if noValue.Has(value) || noLimit.Has(value) {
		return
	}
	switch strings.ToLower(key) {
	case "defmempercpu":
		d.DefMemPerNode = opt.Int{}
	case "defmempernode":
		d.DefMemPerCPU = opt.Int{}
	case "maxmempercpu":
		d.MaxMemPerNode = opt.Int{}
	case "maxmempernode":
		d.MaxMemPerCPU = opt.Int{}
	}
}

func (a *Assigner) qos(q *cluster.QOS, key, value string) error {
	if strings.EqualFold(key, "PreemptMode") && strings.EqualFold(value, "cluster") {
		value = ""
	}
	key, value = modernLimit(key, value)
	return a.assign(q, qosFields, otherAccountingKeys, key, value)
}

func (a *Assigner) association(assoc *cluster.Association, key, value string) error {
	key, value = modernLimit(key, value)
	switch f, _ := associationFields.find(key); f.name {
	case "Fairshare":
		// The database stores "parent" as the largest 31-bit number, and sacctmgr dump prints that.
		assoc.ParentShares = strings.EqualFold(value, "parent") || value == "2147483647"
		if assoc.ParentShares {
			value = ""
		}
	case "Parent":
		if strings.EqualFold(value, cluster.RootAccount) {
			value = ""
		}
	}
	return a.assign(assoc, associationFields, otherAccountingKeys, key, value)
}

func modernLimit(key, value string) (string, string) {
	limit, isLegacy := legacyLimits[strings.ToLower(key)]
	switch {
	case !isLegacy:
		return key, value
	case value == "":
		value = "-1"
	}
	return limit.key, limit.resource + "=" + value
}
