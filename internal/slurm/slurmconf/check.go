package slurmconf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Check returns an error for the first of the assignments, all already Set on m, that cannot
// take effect under m's other settings. The version of Slurm, such as 22.05, gives the
// defaults; "" is the machine's own, else the newest.
func Check(m *cluster.Machine, assignments []string, version string) error {
	c := checker{Effective: m.Settings.Effective(version), machine: m}
	for _, text := range assignments {
		a, err := parseAssignment(text)
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
		for _, p := range append([]pair{a.pair}, a.more...) {
			if a.kind == "option" && p.key == "" {
				p.key, _, _ = strings.Cut(p.value, "=")
			}
			// Taking something away needs nothing else to be on.
			if p.key == "" || p.sign == "-" || noValue.Has(p.value) || noLimit.Has(p.value) && a.kind != "option" {
				continue
			}
			if need := c.need(a.kind, p); need != "" {
				return fmt.Errorf("%s: it cannot take effect %s", text, need)
			}
		}
	}
	return nil
}

type checker struct {
	cluster.Effective
	machine *cluster.Machine
}

// need says what else must be set for a key to take effect, or returns "".
func (c *checker) need(kind string, p pair) string {
	switch kind {
	case "":
		f, _ := settingFields.find(p.key)
		return c.settingNeed(f.name, p.value)
	case "option":
		f, _ := findOption(p.key)
		return c.optionNeed(f.name)
	case "partition":
		f, _ := partitionFields.find(p.key)
		return c.partitionNeed(f.name, p.value)
	case "qos":
		key, _ := modernLimit(p.key, p.value)
		f, _ := qosFields.find(key)
		return c.accountingNeed(f.name, "PriorityWeightQOS", p.value)
	case "account", "user":
		key, _ := modernLimit(p.key, p.value)
		f, _ := associationFields.find(key)
		return c.accountingNeed(f.name, "PriorityWeightAssoc", p.value)
	}
	return ""
}

func (c *checker) settingNeed(key, value string) string {
	switch key {
	case "PriorityType":
	case "PriorityMaxAge":
		return c.weight("PriorityWeightAge")
	case "PriorityFavorSmall":
		return c.weight("PriorityWeightJobSize")
	case "FairShareDampeningFactor":
		return c.weight("PriorityWeightFairshare")
	case "PreemptMode", "PreemptExemptTime":
		return c.preemption(value)
	case "PreemptType":
		return c.preemptModes()
	case "SuspendTimeout", "ResumeTimeout", "ResumeTime", "SuspendExcNodes", "SuspendExcParts", "SuspendExcStates":
		return c.powerSaving()
	case "CompleteWait":
		if c.EpilogTime.Or(0) == 0 {
			return "while nodes clean up in no time; also set EpilogTime"
		}
	case "Torus", "CompactGain":
		return under("TopologyPlugin", c.TopologyPlugin, "topology/torus")
	case "TopologyPlugin":
		if c.TopologyPlugin == "topology/tree" && len(c.machine.Switches) == 0 {
			return "without switches; give a topology.conf with --conf"
		}
	default:
		if strings.HasPrefix(key, "Priority") {
			return c.multifactor()
		}
	}
	return ""
}

func (c *checker) powerSaving() string {
	if c.machine.SavesPower() {
		return ""
	}
	return "while no node is switched off; also set SuspendTime"
}

func (c *checker) optionNeed(name string) string {
	switch {
	case slices.Contains(c.OutOfRange, name):
		return "because Slurm takes the value for a mistake and goes on with the default; slurm.conf(5) gives the range of " + name
	case strings.HasPrefix(name, "bf_"):
		return under("SchedulerType", c.SchedulerType, "sched/backfill")
	case strings.HasPrefix(name, "preempt_"):
		return c.preemption("")
	case name == "assoc_limit_stop":
		return c.enforcement("limits")
	}
	return ""
}

func (c *checker) partitionNeed(key, value string) string {
	switch key {
	case "PriorityJobFactor":
		return c.weight("PriorityWeightPartition")
	case "PreemptMode", "GraceTime":
		return c.preemption(value)
	case "QOS":
		return cmp.Or(c.knownQOS(value), c.enforcement("limits"))
	case "SuspendTimeout", "ResumeTimeout":
		return c.powerSaving()
	case "LLN", "MaxCPUsPerNode":
		if c.IsLinear() {
			return under("SelectType", c.SelectType, "select/cons_tres")
		}
	}
	return ""
}

func (c *checker) accountingNeed(key, priorityWeight, value string) string {
	switch {
	case key == "Priority" && priorityWeight == "PriorityWeightQOS" && c.PreemptType == "preempt/qos":
		return "" // It also orders the victims of preemption.
	case key == "Priority":
		return c.weight(priorityWeight)
	case key == "Fairshare":
		return c.weight("PriorityWeightFairshare")
	case key == "Preempt":
		return cmp.Or(c.knownQOS(value), under("PreemptType", c.PreemptType, "preempt/qos"))
	case key == "PreemptMode", key == "PreemptExemptTime", key == "GraceTime":
		return c.preemption(value)
	case key == "QOS":
		return cmp.Or(c.knownQOS(value), c.enforcement("qos"))
	case key == "DefaultQOS":
		return c.knownQOS(value)
	case strings.HasPrefix(key, "Grp"), strings.HasPrefix(key, "Max"), strings.HasPrefix(key, "MinTRES"):
		return c.enforcement("limits")
	}
	return ""
}

func under(key, actual, needed string) string {
	if actual == needed {
		return ""
	}
	return fmt.Sprintf("under %s; also set %s=%s", actual, key, needed)
}

func (c *checker) multifactor() string {
	return under("PriorityType", c.PriorityType, "priority/multifactor")
}

func (c *checker) weight(key string) string {
	f, _ := settingFields.find(key)
	if weight := f.format(&c.Settings); c.multifactor() == "" && (weight == "" || weight == "0") {
		return fmt.Sprintf("while %s is 0; set that too", key)
	}
	return c.multifactor()
}

func (c *checker) preemption(mode string) string {
	if c.PreemptType != "preempt/none" || strings.EqualFold(mode, "OFF") || strings.EqualFold(mode, "GANG") {
		return ""
	}
	return "under preempt/none; also set PreemptType=preempt/qos or preempt/partition_prio"
}

func (c *checker) preemptModes() string {
	isOn := func(mode cluster.Words) bool { return len(mode) > 0 && !mode.Has("OFF") }
	if c.PreemptType == "preempt/none" || isOn(c.PreemptMode) ||
		find(c.machine.QOS, func(q *cluster.QOS) bool { return isOn(q.PreemptMode) }) != nil ||
		find(c.machine.Partitions, func(p *cluster.Partition) bool { return isOn(p.PreemptMode) }) != nil {
		return ""
	}
	return "while PreemptMode is OFF; also set PreemptMode=REQUEUE, CANCEL or SUSPEND,GANG"
}

func (c *checker) enforcement(what string) string {
	if c.Enforces(what) {
		return ""
	}
	return "without enforcement; also set AccountingStorageEnforce+=" + what
}

func (c *checker) knownQOS(list string) string {
	for _, name := range cluster.SplitWords(list) {
		name = strings.TrimLeft(name, "+-")
		if c.machine.FindQOS(name) == nil {
			return fmt.Sprintf("without the QOS %[1]s; also set QOS+=%[1]s", name)
		}
	}
	return ""
}
