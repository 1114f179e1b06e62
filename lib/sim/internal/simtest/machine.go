package simtest

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

var (
	users    = []string{"ann", "bob", "cy", "di"}
	accounts = []string{"phys", "phys", "chem", "bio"} // Of each user.
	qosNames = []string{"normal", "low", "high"}
)

func (d *drawer) drawMachine() {
	d.Machine.Settings = &cluster.Settings{
		SlurmVersion:  pick(d, "22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05"),
		SchedulerType: pick(d, "", "", "", "", "", "sched/builtin"),
		SelectType:    pick(d, "select/cons_tres", "select/cons_tres", "select/cons_tres", "select/linear"),
		Licenses:      "abc:4", HasEpilog: d.oneIn(4), OverTimeLimit: d.maybe(8, 60, 120), ResvOverRun: d.maybe(8, 60, 120),
		JobRequeue: d.maybe(8, 0, 0), EnforcePartLimits: pick(d, "", "", "", "ANY", "ALL"),
		AccountingStorageEnforce: cluster.SplitWords(pick(d, "", "limits", "limits,qos", "safe")),
		JobDefaults:              cluster.JobDefaults{DefMemPerCPU: opt.Of(500)},
	}
	if settings := d.Machine.Settings; settings.SelectType != "select/linear" {
		settings.SelectTypeParameters = append(d.some(6, "CR_LLN"),
			pick(d, "CR_Core_Memory", "CR_Core", "CR_CPU_Memory", "CR_Socket_Memory"))
	}
	d.drawParameters()
	d.drawPriority()
	d.drawNodes()
	d.drawPartitions()
	d.drawAccounting()
	d.drawPreemption()
	d.Machine.Settings.EpilogTime, d.Machine.Settings.CompleteWait = d.maybe(6, 1, 90), d.maybe(3, 1, 60)
}

func (d *drawer) drawParameters() {
	const rarely = 10
	d.Machine.Settings.SchedulerParameters = cluster.SchedulerParameters{
		SchedInterval:         d.maybe(4, 10, 200),
		BatchSchedDelay:       d.maybe(4, 0, 20),
		DefaultQueueDepth:     d.maybe(rarely, 1, 5),
		PartitionJobDepth:     d.maybe(rarely, 1, 5),
		SchedMaxJobStart:      d.maybe(rarely, 1, 3),
		Defer:                 d.oneIn(rarely),
		AssocLimitStop:        d.oneIn(rarely),
		KillInvalidDepend:     d.oneIn(4),
		PackSerialAtEnd:       d.oneIn(rarely),
		BfInterval:            d.maybe(3, 10, 120),
		BfWindow:              d.maybe(4, 1800, 7200),
		BfWindowLinear:        d.maybe(rarely, 60, 600),
		BfResolution:          d.maybe(3, 1, 600),
		BfMaxJobTest:          d.maybe(5, 2, 10),
		BfNodeSpaceSize:       d.maybe(rarely, 2, 20),
		BfMaxJobStart:         d.maybe(rarely, 1, 3),
		BfMaxJobUser:          d.maybe(rarely, 1, 4),
		BfMaxJobPart:          d.maybe(rarely, 1, 6),
		BfMaxJobUserPart:      d.maybe(rarely, 1, 4),
		BfMaxJobAssoc:         d.maybe(rarely, 1, 4),
		BfMaxJobArrayResv:     d.maybe(rarely, 0, 3),
		BfMinAgeReserve:       d.maybe(rarely, 60, 1200),
		BfMinPrioReserve:      d.maybe(rarely, 1, 2000),
		BfJobPartCountReserve: d.maybe(rarely, 1, 3),
		BfOneResvPerJob:       d.oneIn(rarely),
		BfRunningJobReserve:   d.oneIn(rarely),
		BfLicenses:            d.oneIn(5),
		BfBusyNodes:           d.oneIn(rarely),
		PreemptYoungestFirst:  d.oneIn(4),
		PreemptStrictOrder:    d.oneIn(4),
	}
}

func (d *drawer) drawPriority() {
	s := d.Machine.Settings
	s.PriorityType = "priority/basic"
	if d.oneIn(4) {
		return
	}
	s.PriorityType, s.PriorityFavorSmall = "priority/multifactor", d.oneIn(4)
	s.PriorityFlags = d.some(6, "NO_FAIR_TREE", "DEPTH_OBLIVIOUS", "ACCRUE_ALWAYS",
		"INCR_ONLY", "SMALL_RELATIVE_TO_TIME", "MAX_TRES", "NO_NORMAL_QOS")
	s.PriorityCalcPeriod, s.PriorityDecayHalfLife, s.PriorityMaxAge = d.maybe(2,
		60, 600), d.maybe(2, 600, 7200), d.maybe(2, 600, 7200)
	for _, weight := range []*opt.Int{&s.PriorityWeightAge, &s.PriorityWeightAssoc, &s.PriorityWeightFairshare,
		&s.PriorityWeightJobSize, &s.PriorityWeightPartition, &s.PriorityWeightQOS} {
		*weight = d.maybe(2, 1, 2000)
	}
	if d.oneIn(5) {
		s.PriorityWeightTRES = cluster.Weights{"cpu": 500, "gres/gpu": 1000}
	}
}

func (d *drawer) drawNodes() {
	d.smallest = 8
	for range pick(d, 1, 1, 2, 3) {
		node := cluster.Node{CPUs: pick[int64](d, 4, 8), Weight: d.maybe(4, 1, 3), Features: d.some(2, "fast", "big"),
			Gres: pick(d, "", "", "gpu:2", "gpu:a:2,gpu:b:1")}
		threads := pick[int64](d, 1, 1, 2)
		node.Sockets, node.CoresPerSocket, node.ThreadsPerCore = opt.Of(2), opt.Of(node.CPUs/2/threads), opt.Of(threads)
		node.Memory = opt.Of(node.CPUs * 1000)
		count := d.between(2, 6)
		node.Names = hostRange(d.nodes+1, d.nodes+count)
		d.Machine.Nodes = append(d.Machine.Nodes, node)
		d.nodes += count
		d.smallest = min(d.smallest, node.CPUs)
	}
	if !d.oneIn(5) {
		return
	}
	d.Machine.Settings.TopologyPlugin = "topology/tree"
	for first := int64(1); first <= d.nodes; first += 3 {
		d.Machine.Switches = append(d.Machine.Switches,
			cluster.Switch{Name: fmt.Sprint("s", first/3), Nodes: hostRange(first, min(first+2, d.nodes))})
	}
	d.Machine.Switches = append(d.Machine.Switches,
		cluster.Switch{Name: "top", Switches: fmt.Sprintf("s[0-%d]", len(d.Machine.Switches)-1)})
}

func (d *drawer) drawPartitions() {
	for i := range d.between(1, 3) {
		p := cluster.Partition{
			Name:              fmt.Sprint("p", i),
			Nodes:             "ALL",
			Default:           i == 0,
			DefaultTime:       opt.Of(1200),
			MaxNodes:          d.maybe(8, 2, 4),
			MaxCPUsPerNode:    d.maybe(12, 4, 4),
			PriorityTier:      d.maybe(2, 1, 3),
			PriorityJobFactor: d.maybe(2, 1, 3),
			LLN:               d.oneIn(10),
			OverSubscribe:     pick(d, "", "", "", "", "EXCLUSIVE"),
			QOS:               pick(d, "", "", "", "", "low"),
		}
		if i > 0 {
			p.Nodes = hostRange(d.between(1, d.nodes/2), d.between(d.nodes/2+1, d.nodes))
		}
		if d.oneIn(5) {
			p.MaxTime = opt.Of(3000)
		}
		if d.oneIn(4) {
			p.BillingWeights = cluster.Weights{"cpu": 1, "mem": 0.002, "gres/gpu": 4}
		}
		d.Machine.Partitions = append(d.Machine.Partitions, p)
	}
}

func (d *drawer) drawAccounting() {
	m := &d.Machine
	for _, name := range qosNames {
		m.QOS = append(m.QOS, cluster.QOS{Name: name, Priority: d.maybe(2, 1, 10), Limits: d.limits(),
			Flags:          d.some(10, "DenyOnLimit", "NoReserve", "OverPartQOS", "PartitionTimeLimit"),
			MaxJobsPerUser: d.maybe(8, 1, 3), MaxJobsPerAccount: d.maybe(12, 1, 3), MaxSubmitJobsPerUser: d.maybe(12, 2, 6),
			MaxJobsAccruePerUser: d.maybe(12, 1, 2), MaxTRESPerUser: d.tres(8, 1), MaxTRESPerAccount: d.tres(12, 1)})
	}
	for _, a := range []cluster.Association{{Account: "sci"},
		{Account: "phys", Parent: "sci"}, {Account: "chem", Parent: "sci"}, {Account: "bio"}} {
		a.Shares, a.ParentShares, a.Limits, a.MaxJobs = d.maybe(2, 1,
			9), a.Parent != "" && d.oneIn(10), d.limits(), d.maybe(12, 1, 4)
		m.Associations = append(m.Associations, a)
	}
	for i, user := range users {
		m.Associations = append(m.Associations, cluster.Association{
			Account:  accounts[i],
			User:     user,
			Default:  true,
			Shares:   d.maybe(2, 1, 9),
			Priority: d.maybe(4, 1, 5),
			MaxJobs:  d.maybe(12, 1, 4),
		})
	}
}

func (d *drawer) limits() cluster.Limits {
	const rarely = 25
	limits := cluster.Limits{
		GrpJobs:        d.maybe(rarely, 1, 5),
		GrpTRES:        d.tres(10, 1),
		MaxTRES:        d.tres(rarely, 1),
		GrpTRESRunMins: d.tres(rarely, 40),
	}
	if d.oneIn(rarely) {
		limits.MaxWall = opt.Of(2400)
	}
	// Under a half-life of a week, a spent budget keeps the timers running for too long to test.
	if d.Machine.Settings.PriorityDecayHalfLife.IsSet() {
		limits.GrpTRESMins = d.tres(2*rarely, 60)
	}
	return limits
}

// tres returns a limit once in so many times, of about a few jobs' worth times the scale.
func (d *drawer) tres(n, scale int64) cluster.TRES {
	if !d.oneIn(n) {
		return nil
	}
	return pick(d, cluster.TRES{"cpu": scale * d.between(8, 24)},
		cluster.TRES{"node": scale * d.between(2, 4)}, cluster.TRES{"gres/gpu": scale * 2})
}

func (d *drawer) drawPreemption() {
	m := &d.Machine
	m.Settings.PreemptType = pick(d, "", "", "", "preempt/qos", "preempt/partition_prio")
	if m.Settings.PreemptType == "" {
		return
	}
	mode := func(choices ...string) cluster.Words { return cluster.SplitWords(pick(d, choices...)) }
	m.Settings.PreemptMode = mode("REQUEUE", "CANCEL", "SUSPEND,GANG")
	m.Settings.PreemptExemptTime = d.maybe(5, 60, 300)
	m.QOS[0].Preempt, m.QOS[2].Preempt = d.some(2, "low"), cluster.Words{"low", "normal"}
	for i := range m.QOS {
		m.QOS[i].PreemptMode, m.QOS[i].GraceTime = mode("", "", "REQUEUE", "CANCEL"), d.maybe(4, 10, 120)
	}
	for i := range m.Partitions {
		m.Partitions[i].PreemptMode, m.Partitions[i].GraceTime = mode("", "", "", "REQUEUE", "OFF"), d.maybe(4, 10, 120)
	}
}
