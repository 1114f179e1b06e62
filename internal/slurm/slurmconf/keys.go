package slurmconf

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// otherKeys are a record's keys that Slurm knows and lib/cluster has no field for.
// docs/model/not-modelled.md lists those that are not modelled.
type otherKeys struct {
	noEffect cluster.Words // They cannot affect a schedule. A final * stands for any ending.
	// notModelled holds the keys that can, each with its value that changes nothing, if it has one.
	notModelled cluster.Words
}

var otherSettings = otherKeys{
	noEffect: strings.Fields(`AccountingStor* AcctGather* AllowSpecResourcesUsage Auth* Backup* BatchStartTimeout
		Bcast* BurstBufferParameters CacheGroups Cert* CheckpointType CliFilterParameters CommunicationParameters
		Control* CoreSpecPlugin CpuFreq* CredType CryptoType DataParserParameters DebugFlags DefaultStorage*
		DisableRootJobs EioTimeout EpilogMsgTime EpilogSlurmctld EpilogTimeout ExtSensors* FastSchedule FirstJobId
		GetEnvTimeout GpuFreqDef GresTypes GroupUpdate* HashPlugin HealthCheck* HttpParserType InactiveLimit
		InteractiveStepOptions JobAcctGather* JobCheckpointDir JobComp* JobContainerType JobCredential*
		JobFileAppend KeepAliveTime KillOnBadExit Launch* LicenseParameters LogTimeFormat Mail* MaxBatchRequeue
		MaxDBDMsgs MaxJobId MaxNodeCount MaxStepCount MaxTasksPerNode MCSParameters MemLimitEnforce Metrics* Mpi*
		MsgAggregationParams NamespaceType PluginDir PlugStackConfig PowerAction PowerParameters PrEp*
		PriorityParameters PrioritySiteFactorParameters PrivateData ProctrackType Prolog* Propagate* RebootProgram
		ReconfigFlags ResumeFailProgram ResumeProgram ResumeRate ResvEpilog ResvProlog ReturnToService RoutePlugin SallocDefaultCommand
		SbcastParameters SchedulerAuth SchedulerPort SchedulerRootFilter ScronParameters
		Slurmctld* Slurmd* SlurmSchedLog* SlurmUser Srun* StateSaveLocation SuspendProgram SuspendRate
		SwitchParameters SwitchType Task* TCPTimeout TLS* TmpFS TrackWCKey TreeWidth Unkillable*
		UrlParserType UsePAM VSizeFactor WaitTime X11Parameters`),
	notModelled: strings.Fields(`BurstBufferType CliFilterPlugins FederationParameters JobSubmitPlugins
		MCSPlugin=mcs/none NodeFeaturesPlugins PowerPlugin=power/none PrioritySiteFactorPlugin=site_factor/none
		RequeueExit RequeueExitHold TopologyParam`),
}

var otherOptions = otherKeys{
	noEffect: strings.Fields(`allow_zero_lic bb_array_stage_cnt bf_continue bf_yield_interval bf_yield_sleep correspond_after_task_cnt
		disable_hetjob_steps disable_job_shrink disable_user_top enable_hetjob_steps enable_user_top
		ignore_constraint_validation Ignore_NUMA max_depend_depth max_sched_time max_script_size
		max_submit_line_size no_backup_scheduling no_env_cache nohold_on_prolog_fail requeue_on_resume_failure
		requeue_setup_env_fail salloc_wait_nodes sbatch_wait_nodes send_user_signal spec_cores_first step_retry_*
		whole_hetjob`),
	notModelled: strings.Fields(`bf_allow_magnetic_slot bf_hetjob_immediate bf_hetjob_prio bf_max_time
		bf_topopt_enable bf_topopt_iterations bf_yield_rpc_cnt build_queue_timeout
		delay_boot=0 extra_constraints max_array_tasks max_rpc_cnt=0 min_exempt_priority
		reclaim_licenses reduce_completing_frag suspend_grace_time time_min_as_soft_limit`),
}

var otherNodeKeys = otherKeys{
	noEffect: strings.Fields(`BcastAddr CpuBind NodeAddr NodeHostname Parameters Port Reason TmpDisk`),
	notModelled: strings.Fields(`GresConf RestrictedCoresPerGPU=0 SuspendTime Topology
		TRESWeights`),
}

var otherPartitionKeys = otherKeys{
	noEffect:    strings.Fields(`AllocNodes CpuBind DisableRootJobs Hidden PowerDownOnIdle`),
	notModelled: strings.Fields(`Alternate ExclusiveTopo=NO MaxCPUsPerSocket RootOnly=NO SelectTypeParameters Topology`),
}

var otherAccountingKeys = otherKeys{
	noEffect: strings.Fields(`AdminLevel Classification Cluster Clusters Comment Coordinator DefaultWCKey
		Description Flags ID Lineage LFT RGT Organization ParentID WCKey*`),
	notModelled: strings.Fields(`MaxTRESRunMins UsageThres=0 UsageThreshold=0`),
}

var otherSwitchKeys = otherKeys{noEffect: cluster.Words{"LinkSpeed"}}

// legacyLimits maps the limits from before TRES to today's key and resource.
var legacyLimits = map[string]struct{ key, resource string }{
	"grpcpus": {"GrpTRES", "cpu"}, "grpnodes": {"GrpTRES", "node"},
	"grpmem": {"GrpTRES", "mem"}, "grpmemory": {"GrpTRES", "mem"},
	"grpcpumins": {"GrpTRESMins", "cpu"}, "grpcpurunmins": {"GrpTRESRunMins", "cpu"},
	"maxcpus": {"MaxTRES", "cpu"}, "maxcpusperjob": {"MaxTRES", "cpu"},
	"maxnodes": {"MaxTRES", "node"}, "maxnodesperjob": {"MaxTRES", "node"},
	"maxcpumins": {"MaxTRESMins", "cpu"}, "maxcpuminsperjob": {"MaxTRESMins", "cpu"},
	"maxcpuspu": {"MaxTRESPU", "cpu"}, "maxcpusperuser": {"MaxTRESPU", "cpu"},
	"maxnodespu": {"MaxTRESPU", "node"}, "maxnodesperuser": {"MaxTRESPU", "node"},
	"mincpus": {"MinTRES", "cpu"}, "mincpusperjob": {"MinTRES", "cpu"},
}

// choices are the values of the keys that take one or more of a fixed set. Those after a | are not modelled.
var choices = map[string]string{
	"SchedulerType":            "sched/backfill sched/builtin | sched/hold sched/wiki sched/wiki2",
	"SelectType":               "select/cons_tres select/cons_res select/linear | select/cray_aries select/cray select/serial select/bluegene",
	"PriorityType":             "priority/multifactor priority/basic",
	"PreemptType":              "preempt/none preempt/qos preempt/partition_prio",
	"TopologyPlugin":           "topology/none topology/default topology/flat topology/tree topology/torus | topology/block topology/3d_torus topology/hypercube topology/node_rank topology/ring topology/torus3d",
	"PriorityUsageResetPeriod": "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY",
	"EnforcePartLimits":        "NO ANY ALL",
	"PreemptMode":              "OFF CANCEL REQUEUE SUSPEND WITHIN GANG | CHECKPOINT PRIORITY",
	"AccountingStorageEnforce": "associations limits qos safe all none nojobs nosteps wckeys",
	"DependencyParameters":     "kill_invalid_depend disable_remote_singleton max_depend_depth",
	"PriorityFlags": "ACCRUE_ALWAYS CALCULATE_RUNNING DEPTH_OBLIVIOUS FAIR_TREE NO_FAIR_TREE INCR_ONLY MAX_TRES " +
		"MAX_TRES_GRES NO_NORMAL_ALL NO_NORMAL_ASSOC NO_NORMAL_PART NO_NORMAL_QOS NO_NORMAL_TRES " +
		"SMALL_RELATIVE_TO_TIME | TICKET_BASED",
	"SelectTypeParameters": "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Memory CR_Socket CR_Socket_Memory CR_LLN " +
		"CR_Pack_Nodes CR_ONE_TASK_PER_CORE CR_CORE_DEFAULT_DIST_BLOCK OTHER_CONS_RES OTHER_CONS_TRES NONE " +
		"ENFORCE_BINDING_GRES MULTIPLE_SHARING_GRES_PJ LL_SHARED_GRES | ONE_TASK_PER_SHARING_GRES CR_Board CR_Board_Memory",
	"Flags": "DenyOnLimit EnforceUsageThreshold NoDecay NoReserve OverPartQOS PartitionMaxNodes PartitionMinNodes " +
		"PartitionTimeLimit RequiresReservation UsageFactorSafe Relative",
}

func (k otherKeys) hasNoEffect(key string) bool {
	for _, pattern := range k.noEffect {
		if stem, open := strings.CutSuffix(pattern, "*"); strings.EqualFold(stem, key) || open && hasPrefixFold(key, stem) {
			return true
		}
	}
	return false
}

// unmodelled returns the proper spelling of a key that is not modelled, and whether the value changes anything.
func (k otherKeys) unmodelled(key, value string) (name string, matters bool) {
	for _, entry := range k.notModelled {
		if name, neutral, _ := strings.Cut(entry, "="); strings.EqualFold(name, key) {
			isZero := neutral == "0" && strings.Trim(value, "0.") == ""
			return name, !noValue.Has(value) && !noLimit.Has(value) && !strings.EqualFold(value, neutral) && !isZero
		}
	}
	return "", false
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
