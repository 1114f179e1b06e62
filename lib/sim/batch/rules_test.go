package batch_test

import "testing"

func TestBackfillOptions(t *testing.T) {
	checkWorked(t, map[string]worked{
		"a plan keeps a long job out": `
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 10 n[1-4]
			2 30/30 whole=1 -> 20 n1`,
		"a job younger than bf_min_age_reserve gets no plan": `
			set bf_min_age_reserve=3600
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 32 n[1-4]
			2 30/30 whole=1 -> 2 n4`,
		"nor does one below bf_min_prio_reserve": `
			set bf_min_prio_reserve=100
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 fixed_priority=50 -> 32 n[1-4]
			2 30/30 whole=1 fixed_priority=40 -> 2 n4`,
		"nor one whose QOS has NoReserve": `
			set QOS.low.Flags=NoReserve
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 qos=low -> 32 n[1-4]
			2 30/30 whole=1 -> 2 n4`,
		"bf_max_job_part hides a job that fits": `
			set bf_max_job_part=1
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 10 n[1-4]
			2 5/5 whole=1 -> 20 n1`,
		"bf_max_job_assoc hides only the same association's": `
			set bf_max_job_assoc=1
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 10 n[1-4]
			2 5/5 whole=1 -> 20 n1
			3 5/5 whole=1 user=bob -> 3 n4`,
		"bf_interval=-1 turns backfill off": `
			set bf_interval=-1
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 10 n[1-4]
			2 5/5 whole=1 -> 20 n1`,
		"bf_licenses plans licenses": `
			set Licenses=abc:2
			set bf_licenses
			0 10/10 whole=1 licenses=abc:1 -> 0 n1
			1 10/10 whole=1 licenses=abc:2 -> 10 n1
			2 30/30 whole=1 licenses=abc:1 -> 20 n1`,
		"from 25.05 a minimum time grows to fill the gap": `
			version 25.05
			0 30/30 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 30 n[1-4]
			2 60/60 whole=1 time_min=5 -> 2 n4 TIMEOUT 30`,
		"22.05 gives whole nodes by default": `
			set SelectType=
			0 10/10 tasks=1 -> 0 n1
			1 10/10 tasks=1 -> 1 n2`,
		"23.11 shares them": `
			version 23.11
			set SelectType=
			0 10/10 tasks=1 -> 0 n1
			1 10/10 tasks=1 -> 1 n1`,
	})
}

func TestPriorityFactors(t *testing.T) {
	// One job runs at a time, so the starts show the priorities.
	const oneNode = `
			set Nodes-=n[2-4]
			set PriorityType=priority/multifactor`
	checkWorked(t, map[string]worked{
		"PriorityFavorSmall": oneNode + `
			set PriorityWeightJobSize=1000
			set PriorityFavorSmall=YES
			0 10/10 tasks=4 -> 0 n1
			1 10/10 tasks=4 -> 20 n1
			2 10/10 tasks=3 -> 10 n1`,
		"SMALL_RELATIVE_TO_TIME favours the shorter": oneNode + `
			set PriorityWeightJobSize=1000
			set PriorityFlags=SMALL_RELATIVE_TO_TIME
			0 10/10 tasks=4 -> 0 n1
			1 10/20 tasks=4 -> 20 n1
			2 10/10 tasks=4 -> 10 n1`,
		"an association's priority": oneNode + `
			set PriorityWeightAssoc=1000
			set Account.chem.Priority=5
			0 10/10 tasks=4 -> 0 n1
			1 10/10 tasks=4 -> 20 n1
			2 10/10 tasks=4 user=bob -> 10 n1`,
		"a weight on memory": oneNode + `
			set PriorityWeightTRES=mem=1000
			0 10/10 tasks=4 -> 0 n1
			1 10/10 tasks=4 mem_per_node=1000 -> 20 n1
			2 10/10 tasks=4 mem_per_node=3000 -> 10 n1`,
		"age counts from eligibility": oneNode + `
			set PriorityWeightAge=100000
			0 30/30 tasks=4 -> 0 n1
			1 10/10 tasks=4 begin=20 -> 40 n1
			2 10/10 tasks=4 -> 30 n1`,
		"but under ACCRUE_ALWAYS from submission": oneNode + `
			set PriorityWeightAge=100000
			set PriorityFlags=ACCRUE_ALWAYS
			0 30/30 tasks=4 -> 0 n1
			1 10/10 tasks=4 begin=20 -> 30 n1
			2 10/10 tasks=4 -> 40 n1`,
		"MaxJobsAccrue keeps a user's second job young": oneNode + `
			set PriorityWeightAge=100000
			set User.ann.MaxJobsAccrue=1
			0 30/30 tasks=4 -> 0 n1
			1 10/10 tasks=4 -> 30 n1
			2 10/10 tasks=4 -> 50 n1
			3 10/10 tasks=4 user=bob -> 40 n1`,
		// By CPUs, bob has used 80 minutes and ann 40. By memory, bob has used 20 GB-minutes and ann 40.
		"billing weights decide who has used more": oneNode + `
			set PriorityWeightFairshare=1000
			set Partition.p.TRESBillingWeights=CPU=0,Mem=1G
			0 10/10 tasks=4 mem_per_node=4000 -> 0 n1
			1 20/20 tasks=4 mem_per_node=1000 user=bob -> 10 n1
			12 10/10 tasks=4 -> 40 n1
			13 10/10 tasks=4 user=bob -> 30 n1`,
		"and so does a QOS's UsageFactor": oneNode + `
			set PriorityWeightFairshare=1000
			set QOS.low.UsageFactor=0.25
			0 10/10 tasks=4 -> 0 n1
			1 20/20 tasks=4 qos=low user=bob -> 10 n1
			12 10/10 tasks=4 -> 40 n1
			13 10/10 tasks=4 user=bob -> 30 n1`,
		"a fixed priority stands above the formula": oneNode + `
			set PriorityWeightAge=1000
			0 10/10 tasks=4 -> 0 n1
			1 10/10 tasks=4 -> 20 n1
			2 10/10 tasks=4 fixed_priority=5000 -> 10 n1`,
	})
}

func TestPlacement(t *testing.T) {
	checkWorked(t, map[string]worked{
		"least loaded": `
			set Partition.p.LLN=YES
			0 9/9 tasks=2 -> 0 n1
			1 9/9 tasks=1 -> 1 n2
			2 9/9 nodes=3 -> 2 n[2-4]`,
		"pack_serial_at_end": `
			set pack_serial_at_end
			0 9/9 tasks=1 -> 0 n4
			1 9/9 tasks=4 -> 1 n1`,
		"required, excluded and contiguous nodes": `
			0 9/9 whole=1 required_nodes=n2 -> 0 n2
			1 9/9 whole=1 excluded_nodes=n1 -> 1 n3
			2 9/9 whole=2 contiguous=true -> 9 n[1-2]`,
		"a range of nodes takes as many as are free": `
			0 9/9 whole=1 -> 0 n1
			1 9/9 whole=2 max_nodes=4 -> 1 n[2-4]`,
		"one alternative for all nodes": `
			set Node.n1.Features=a
			set Node.n[2-4].Features=b
			0 9/9 whole=2 constraint=[a|b] -> 0 n[2-3]`,
		"types of GRES": `
			set Node.n1.Gres=gpu:k80:2
			set Node.n2.Gres=gpu:a100:2
			0 9/9 tasks=1 gres=gpu:a100:2 -> 0 n2
			1 9/9 tasks=1 gres=gpu:a100:1 -> 9 n2
			2 5/5 tasks=1 gres=gpu:1 -> 2 n1
			3 9/9 tasks=1 gres=gpu:h100:1 -> REJECTED BadConstraints`,
		"a total of GPUs spreads over nodes": `
			set Node.ALL.Gres=gpu:2
			0 9/9 gpus=5 -> 0 n[1-3]`,
		"CPUs for each task's GPU make the nodes' offers equal, as on 22.05.8": `
			set Node.ALL.Gres=gpu:4
			0 9/9 tasks=1 gres=gpu:1 required_nodes=n2 -> 0 n2
			1 2/2 tasks=2 gpus_per_task=1 cpus_per_gpu=1 -> 1 n1
			4 2/2 tasks=2 gpus_per_task=1 -> 4 n2`,
		"a GRES job takes the first node that will do, not the tightest": `
			version 25.11
			set Node.ALL.Gres=gpu:2
			0 9/9 tasks=2 required_nodes=n3 -> 0 n3
			1 9/9 tasks=1 gres=gpu:1 -> 1 n1
			2 9/9 nodes=1 tasks=2 -> 2 n3`,
		"a node that cleans up takes no job": `
			set EpilogTime=120
			0 5/9 whole=4 -> 0 n[1-4]
			1 5/9 whole=1 -> 7 n1`,
		"CompleteWait keeps jobs off the idle nodes too": `
			set EpilogTime=120
			set CompleteWait=300
			0 5/9 whole=1 -> 0 n1
			6 5/9 whole=1 -> 7 n1`,
		"DefCpuPerGPU": `
			set Node.ALL.Gres=gpu:2
			set DefCpuPerGPU=3
			0 9/9 nodes=1 gres=gpu:1 -> 0 n1
			1 9/9 nodes=1 gres=gpu:1 -> 1 n2`,
		"with no default a job takes all of a node's memory": `
			set DefMemPerCPU=
			0 9/9 tasks=1 -> 0 n1
			1 9/9 tasks=1 mem_per_node=1 -> 1 n2`,
		"memory above MaxMemPerCPU costs CPUs": `
			set MaxMemPerCPU=500
			0 9/9 tasks=1 mem_per_cpu=1500 -> 0 n1
			1 9/9 nodes=1 tasks=2 -> 1 n2`,
		"CR_Socket": `
			set SelectTypeParameters=CR_Socket
			0 9/9 tasks=1 -> 0 n1
			1 9/9 tasks=1 -> 1 n1
			2 9/9 tasks=1 -> 2 n2`,
		"tasks_per_node goes to the tightest node in 22.05": `
			0 9/9 tasks=2 required_nodes=n3 -> 0 n3
			1 9/9 nodes=1 tasks_per_node=2 -> 1 n3`,
		"and to the first from 23.02": `
			version 23.02
			0 9/9 tasks=2 required_nodes=n3 -> 0 n3
			1 9/9 nodes=1 tasks_per_node=2 -> 1 n1`,
	})
}

func TestLimits(t *testing.T) {
	checkWorked(t, map[string]worked{
		"a partition's QOS wins even if laxer, unless the job's has OverPartQOS": `
			set Partition.p.QOS=low
			set QOS.low.MaxWall=60
			set QOS.normal.MaxWall=10
			set QOS.high.MaxWall=10
			set QOS.high.Flags=OverPartQOS
			0 5/30 whole=1 -> 0 n1
			1 5/30 whole=1 qos=high -> PENDING QOSMaxWallDurationPerJobLimit`,
		"backfill counts only the minutes until a job's deadline": `
			set QOS.low.GrpTRESRunMins=cpu=80
			0 30/30 whole=3 -> 0 n[1-3]
			1 10/10 whole=4 -> 30 n[1-4]
			2 5/25 whole=1 time_min=5 deadline=20 qos=low -> 2 n4`,
		"a job counts against a limit that is overridden for it": `
			set Account.phys.GrpJobs=1
			set QOS.high.GrpJobs=5
			0 9/9 whole=1 qos=high -> 0 n1
			1 9/9 whole=1 qos=high -> 1 n2
			2 9/9 whole=1 -> 10 n1`,
		"DenyOnLimit and caps on submissions reject": `
			set QOS.low.Flags=DenyOnLimit
			set QOS.low.MaxTRES=node=1
			set User.ann.MaxSubmitJobs=1
			0 9/9 whole=2 qos=low -> REJECTED QOSMaxNodePerJobLimit
			1 9/9 whole=1 -> 1 n1
			2 9/9 whole=1 -> REJECTED AssocMaxSubmitJobLimit
			11 9/9 whole=1 -> 11 n1`,
		"a job over a partition's limit pends, unless its QOS lifts it": `
			set Partition.p.MaxTime=10
			set Partition.p.MaxNodes=2
			set QOS.high.Flags=PartitionTimeLimit
			0 5/20 whole=1 -> PENDING PartitionTimeLimit
			1 5/5 whole=3 -> PENDING PartitionNodeLimit
			2 15/20 whole=1 qos=high -> 2 n1`,
		"EnforcePartLimits rejects it": `
			set Partition.p.MaxTime=10
			set EnforcePartLimits=ALL
			0 5/20 whole=1 -> REJECTED PartitionTimeLimit`,
		"a partition that is down queues jobs, and one that drains refuses them": `
			set Partition+=off State=DOWN
			set Partition+=old State=DRAIN
			set Partition+=chem AllowAccounts=chem
			0 5/5 partition=off -> PENDING PartitionDown
			0 5/5 partition=old -> REJECTED PartitionInactive
			0 5/5 partition=chem -> PENDING AccountNotAllowed
			0 5/5 partition=chem user=bob -> 0 n1`,
		"assoc_limit_stop lets a limit block the queue": `
			set SchedulerType=sched/builtin
			set assoc_limit_stop
			set Account.phys.GrpTRES=cpu=4
			0 9/9 whole=1 -> 0 n1
			1 9/9 whole=1 -> 9 n1
			2 9/9 whole=1 user=bob -> 9 n2`,
		"a spent budget kills at the next period": `
			set PriorityType=priority/multifactor
			set PriorityDecayHalfLife=0
			set PriorityUsageResetPeriod=NONE
			set Account.phys.GrpTRESMins=cpu=50
			0 60/60 whole=1 -> 0 n1 TIMEOUT 16
			20 5/5 whole=1 -> PENDING AssocGrpCpuMinutesLimit`,
		"under safe a job starts only if it can finish": `
			set PriorityType=priority/multifactor
			set AccountingStorageEnforce=safe
			set Account.phys.GrpTRESMins=cpu=50
			0 5/60 whole=1 -> PENDING AssocGrpCpuMinutesLimit
			1 5/10 whole=1 -> 1 n1`,
	})
}

func TestTheLifeOfAJob(t *testing.T) {
	checkWorked(t, map[string]worked{
		"begin times, holds and cancellations": `
			0 5/5 whole=1 begin=7 -> 7 n1
			0 5/5 whole=1 held=true -> PENDING JobHeldUser
			0 9/9 whole=4 cancel=3 -> 0 n[1-4] CANCELLED 3
			1 5/5 whole=1 cancel=2 -> CANCELLED`,
		"a job that its owner stopped is stopped again, after as long": `
			0 5/5 whole=4 -> 0 n[1-4]
			1 3/9 whole=1 ends_as=CANCELLED duration_is=at_least -> 5 n1 CANCELLED 8
			2 5/5 whole=1 dependency=afterok:2 -> PENDING DependencyNeverSatisfied`,
		"OverTimeLimit": `
			set OverTimeLimit=5
			0 13/10 whole=1 -> 0 n1
			0 30/10 whole=1 -> 0 n2 TIMEOUT 15`,
		"a delay after a start, either of two, and a job submitted later": `
			0 20/20 whole=1 exit_code=1 -> 0 n1 FAILED 20
			1 2/2 whole=1 dependency=after:1+5 -> 5 n2
			2 2/2 whole=1 dependency=afterok:1?afterok:2 -> 7 n2
			10 2/2 whole=1 dependency=afterok:5 -> 32 n1
			30 2/2 whole=1 -> 30 n1`,
		"a delay holds back only its own alternative": `
			0 3/3 whole=1 -> 0 n1
			0 20/20 whole=1 -> 0 n2
			1 2/2 whole=1 dependency=afterok:1?after:2+10 -> 3 n1`,
		"the run ends although short passes are slower than full ones": `
			set sched_interval=17
			set batch_sched_delay=19
			0 3/3 whole=1 -> 0 n1`,
		"aftercorr": `
			0 9/9 whole=1 array_id=1 array_task=0 -> 0 n1
			0 4/9 whole=1 array_id=1 array_task=1 -> 0 n2
			1 9/9 whole=1 array_id=3 array_task=0 dependency=aftercorr:1 -> 9 n1
			1 9/9 whole=1 array_id=3 array_task=1 dependency=aftercorr:1 -> 4 n2`,
		"kill_invalid_depend": `
			set DependencyParameters=kill_invalid_depend
			0 5/5 whole=1 -> 0 n1
			1 5/5 whole=1 dependency=afternotok:1 -> CANCELLED DependencyNeverSatisfied`,
		// The first begins again 121 s after the failure, at the next pass.
		"a failed node requeues a job, unless it forbids that": `
			node_event time=3 nodes=n[1-2] state=down
			0 9/9 whole=1 -> 6 n3
			0 9/9 whole=1 no_requeue=true -> 0 n2 NODE_FAIL 3`,
	})
}

func TestReservations(t *testing.T) {
	checkWorked(t, map[string]worked{
		"the end kills what runs and holds what waits": `
			reservation name=r created=0 start=5 end=15 nodes=n4 users=ann
			0 30/30 whole=1 reservation=r -> 5 n4 TIMEOUT 16
			1 5/5 whole=1 reservation=r -> PENDING ReservationDeleted
			2 5/5 whole=1 reservation=r user=bob -> REJECTED InvalidReservation`,
		"FLEX goes beyond its nodes and times": `
			reservation name=r created=0 start=5 end=15 nodes=n4 users=ann flags=FLEX
			1 30/30 whole=4 reservation=r -> 1 n[1-4]`,
		"MAGNETIC attracts its users' jobs": `
			reservation name=r created=0 start=0 end=60 nodes=n4 users=ann flags=MAGNETIC
			1 9/9 whole=1 user=bob -> 1 n1
			2 9/9 whole=1 -> 2 n4`,
		"HOURLY comes again": `
			reservation name=r created=0 start=0 end=10 nodes=ALL users=bob flags=HOURLY
			1 5/5 whole=1 -> 10 n1
			56 5/5 whole=1 -> 70 n1`,
		"TIME_FLOAT keeps its nodes for short jobs": `
			reservation name=r created=0 start=10 end=20 nodes=n1 users=bob flags=TIME_FLOAT
			30 5/20 whole=1 -> 30 n2
			31 5/5 whole=1 -> 31 n1`,
		"reserved licenses": `
			set Licenses=abc:2
			reservation name=r created=0 start=0 end=10 licenses=abc:2 users=bob flags=ANY_NODES
			1 5/5 whole=1 licenses=abc:1 -> 10 n1
			2 5/5 whole=1 licenses=abc:1 user=bob reservation=r -> 2 n1`,
	})
}

func TestPreemption(t *testing.T) {
	const byQOS = `
			set Nodes-=n[3-4]
			set PreemptType=preempt/qos
			set PreemptMode=CANCEL
			set QOS.high.Preempt=normal`
	checkWorked(t, map[string]worked{
		"GraceTime": byQOS + `
			set QOS.normal.GraceTime=180
			0 60/60 whole=2 -> 0 n[1-2] PREEMPTED 8
			5 5/5 whole=1 qos=high -> 8 n1`,
		"PreemptExemptTime": byQOS + `
			set PreemptExemptTime=10
			0 60/60 whole=2 -> 0 n[1-2] PREEMPTED 10
			5 5/5 whole=1 qos=high -> 10 n1`,
		"preempt_youngest_first": byQOS + `
			set preempt_youngest_first
			0 60/60 whole=1 -> 0 n1
			1 60/60 whole=1 -> 1 n2 PREEMPTED 5
			5 5/5 whole=1 qos=high -> 5 n2`,
		"suspension stops the clock": byQOS + `
			set PreemptMode=SUSPEND,GANG
			0 20/20 nodes=2 tasks=8 -> 0 n[1-2] COMPLETED 27
			5 7/7 nodes=1 tasks=4 qos=high -> 5 n1`,
		"but frees no memory": byQOS + `
			set PreemptMode=SUSPEND,GANG
			0 20/20 nodes=2 tasks=8 mem_per_node=3000 -> 0 n[1-2]
			5 7/7 nodes=1 tasks=4 qos=high -> 20 n1`,
		"a whole node needs memory for all its CPUs, even under MaxCPUsPerNode": byQOS + `
			set PreemptMode=SUSPEND,GANG
			set Nodes-=n2
			set Partition.p.MaxCPUsPerNode=2
			0 20/20 whole=1 mem_per_node=2500 -> 0 n1
			5 7/7 whole=1 qos=high -> 20 n1`,
		"a heterogeneous job that a limit stops preempts nobody": byQOS + `
			set QOS.high.MaxJobsPerUser=1
			0 60/60 whole=2 -> 0 n[1-2]
			5 5/5 whole=1 qos=high het_id=2 het_offset=0 -> PENDING Resources
			5 5/5 whole=1 qos=high het_id=2 het_offset=1 -> PENDING Priority`,
		"after 1,000 requeues a job is left alone": byQOS + `
			as_of 5
			0 20/20 whole=2 start=0 state=RUNNING nodelist=n[1-2] restarts=1000 -> 0 n[1-2]
			6 5/5 whole=1 qos=high -> 20 n1`,
		"a requeued task gets its turn before later ones": byQOS + `
			set PreemptMode=REQUEUE
			0 10/10 whole=2 array_id=1 array_task=0 array_limit=1 -> 14 n[1-2]
			0 10/10 whole=2 array_id=1 array_task=1 array_limit=1 -> 4 n[1-2]
			0 10/10 whole=2 array_id=1 array_task=2 array_limit=1 -> 24 n[1-2]
			2 2/2 whole=2 qos=high -> 2 n[1-2]`,
	})
}

func TestWarmStart(t *testing.T) {
	checkWorked(t, map[string]worked{
		"running jobs run on, whatever the machine would now refuse": `
			as_of 5
			set EnforcePartLimits=ALL
			set Partition.p.MaxTime=15
			0 10/10 whole=1 partition=gone start=1 state=RUNNING nodelist=n1 -> 1 n1
			0 10/10 whole=1 qos=gone user=gone licenses=gone start=2 state=RUNNING nodelist=n2 -> 2 n2
			0 10/10 whole=1 constraint=gone start=3 state=RUNNING nodelist=n3 -> 3 n3
			0 16/20 whole=1 start=4 state=RUNNING nodelist=n4 -> 4 n4
			1 10/10 whole=4 state=PENDING -> 20 n[1-4]`,
		"jobs that one preemptor has suspended resume side by side": `
			as_of 5
			set PreemptType=preempt/partition_prio
			set PreemptMode=SUSPEND,GANG
			set Partition+=high Nodes=ALL PriorityTier=2
			0 10/20 tasks=2 start=0 state=SUSPENDED suspended=60 nodelist=n1 -> 0 n1 COMPLETED 12
			0 2/10 tasks=4 partition=high start=4 state=RUNNING nodelist=n1 -> 4 n1
			0 10/20 tasks=2 start=0 state=SUSPENDED suspended=60 nodelist=n1 -> 0 n1 COMPLETED 12`,
		"a job keeps more GPUs than it asked for": `
			as_of 5
			set Node.n1.Gres=gpu:3
			0 10/10 tasks=2 gpus_per_task=1 start=0 state=RUNNING nodelist=n1 alloc={"gres":"gpu:3"} -> 0 n1
			1 5/5 gres=gpu:1 state=PENDING -> 10 n1`,
		"a draining partition still runs what it had accepted": `
			as_of 5
			set Partition.p.State=DRAIN
			1 5/5 whole=1 state=PENDING -> 5 n1
			6 5/5 whole=1 -> REJECTED PartitionInactive`,
		"a delay counts from the start of a job that has ended": `
			as_of 5
			0 1/1 whole=1 start=2 end=3 state=COMPLETED nodelist=n1 -> 2 n1
			1 5/5 whole=1 dependency=after:1+6 state=PENDING -> 8 n1`,
		"a singleton that was met stays met": `
			as_of 5
			0 5/5 whole=1 name=a dependency=singleton eligible=0 state=PENDING -> 5 n2
			1 20/20 whole=1 name=a start=1 state=RUNNING nodelist=n1 -> 1 n1`,
		"a held job keeps its reason": `
			as_of 5
			1 5/5 held=true state=PENDING reason=JobHeldAdmin -> PENDING JobHeldAdmin
			1 5/5 held=true state=PENDING reason=Priority -> PENDING JobHeldUser`,
	})
}
