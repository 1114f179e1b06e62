package cluster

import "github.com/jobtrace/jobtrace/lib/opt"

// Settings are the cluster-wide settings that can affect a schedule.
// Plugins are named in full and in lower case, such as sched/backfill.
type Settings struct {
	ClusterName  string `json:"cluster_name" slurm:"ClusterName"`
	SlurmVersion string `json:"slurm_version"` // Such as 22.05, where it is known.

	SchedulerType        string              `json:"scheduler_type" slurm:"SchedulerType"`
	SchedulerParameters  SchedulerParameters `json:"scheduler_parameters" slurm:"SchedulerParameters"`
	SelectType           string              `json:"select_type" slurm:"SelectType"`
	SelectTypeParameters Words               `json:"select_type_parameters" slurm:"SelectTypeParameters"`
	TopologyPlugin       string              `json:"topology_plugin" slurm:"TopologyPlugin"`
	Torus                string              `json:"torus" slurm:"Torus"`              // XxYxZ, for topology/torus.
	CompactGain          opt.Float           `json:"compact_gain" slurm:"CompactGain"` // Share of run time that a brick of the torus saves.

	PriorityType             string  `json:"priority_type" slurm:"PriorityType"`
	PriorityFlags            Words   `json:"priority_flags" slurm:"PriorityFlags"`
	PriorityCalcPeriod       opt.Int `json:"priority_calc_period" unit:"span" slurm:"PriorityCalcPeriod"`
	PriorityDecayHalfLife    opt.Int `json:"priority_decay_half_life" unit:"span" slurm:"PriorityDecayHalfLife"`
	PriorityMaxAge           opt.Int `json:"priority_max_age" unit:"span" slurm:"PriorityMaxAge"`
	PriorityUsageResetPeriod string  `json:"priority_usage_reset_period" slurm:"PriorityUsageResetPeriod"`
	PriorityFavorSmall       bool    `json:"priority_favor_small" slurm:"PriorityFavorSmall"`
	PriorityWeightAge        opt.Int `json:"priority_weight_age" slurm:"PriorityWeightAge"`
	PriorityWeightAssoc      opt.Int `json:"priority_weight_assoc" slurm:"PriorityWeightAssoc"`
	PriorityWeightFairshare  opt.Int `json:"priority_weight_fairshare" slurm:"PriorityWeightFairshare"`
	PriorityWeightJobSize    opt.Int `json:"priority_weight_job_size" slurm:"PriorityWeightJobSize"`
	PriorityWeightPartition  opt.Int `json:"priority_weight_partition" slurm:"PriorityWeightPartition"`
	PriorityWeightQOS        opt.Int `json:"priority_weight_qos" slurm:"PriorityWeightQOS"`
	PriorityWeightTRES       Weights `json:"priority_weight_tres" slurm:"PriorityWeightTRES"`
	FairShareDampeningFactor opt.Int `json:"fair_share_dampening_factor" slurm:"FairShareDampeningFactor"`

	PreemptType        string  `json:"preempt_type" slurm:"PreemptType"`
	PreemptMode        Words   `json:"preempt_mode" slurm:"PreemptMode"`
	SchedulerTimeSlice opt.Int `json:"scheduler_time_slice" unit:"span" slurm:"SchedulerTimeSlice"` // How long a turn lasts under GANG.
	PreemptExemptTime  opt.Int `json:"preempt_exempt_time" unit:"span" slurm:"PreemptExemptTime"`

	// AccountingStorageEnforce holds associations, limits, qos, safe or all.
	AccountingStorageEnforce Words   `json:"accounting_storage_enforce" slurm:"AccountingStorageEnforce"`
	EnforcePartLimits        string  `json:"enforce_part_limits" slurm:"EnforcePartLimits"` // NO, ANY or ALL.
	DependencyParameters     Words   `json:"dependency_parameters" slurm:"DependencyParameters"`
	Licenses                 string  `json:"licenses" slurm:"Licenses"` // As in abc:2,def:1.
	MaxJobCount              opt.Int `json:"max_job_count" slurm:"MaxJobCount"`
	MaxArraySize             opt.Int `json:"max_array_size" slurm:"MaxArraySize"`
	JobRequeue               opt.Int `json:"job_requeue" slurm:"JobRequeue"`
	MinJobAge                opt.Int `json:"min_job_age" unit:"span" slurm:"MinJobAge"`
	OverTimeLimit            opt.Int `json:"over_time_limit" unit:"span" slurm:"OverTimeLimit"`
	ResvOverRun              opt.Int `json:"resv_over_run" unit:"span" slurm:"ResvOverRun"`
	KillWait                 opt.Int `json:"kill_wait" unit:"span" slurm:"KillWait"`
	MessageTimeout           opt.Int `json:"message_timeout" unit:"span" slurm:"MessageTimeout"`
	HasEpilog                bool    `json:"has_epilog"` // An Epilog is set, so each job's end runs the scheduler at once.
	// EpilogTime is how long a job's nodes take to clean up after it, which Slurm has no setting for. Default: no time.
	EpilogTime   opt.Int `json:"epilog_time" unit:"span" slurm:"EpilogTime"`
	CompleteWait opt.Int `json:"complete_wait" unit:"span" slurm:"CompleteWait"` // No pass runs while a job cleans up, for at most this long.
	JobDefaults
	PowerSaving
	Extra opt.Extra
}

// RecordType returns "settings".
func (*Settings) RecordType() string { return "settings" }
func (s *Settings) addTo(m *Machine) { m.Settings = new(*s) }

// SchedulerParameters are the options of that setting and of PreemptParameters, under Slurm's names.
type SchedulerParameters struct {
	SchedInterval          opt.Int `json:"sched_interval" unit:"signed"` // Seconds; -1 is off.
	SchedMinInterval       opt.Int `json:"sched_min_interval"`           // Microseconds between two main passes.
	MaxSwitchWait          opt.Int `json:"max_switch_wait" unit:"span"`  // The longest that a job waits for its switches.
	IgnorePreferValidation bool    `json:"ignore_prefer_validation"`     // Take jobs that prefer nodes which cannot hold them.
	BatchSchedDelay        opt.Int `json:"batch_sched_delay" unit:"span"`
	DefaultQueueDepth      opt.Int `json:"default_queue_depth"`
	PartitionJobDepth      opt.Int `json:"partition_job_depth"`
	SchedMaxJobStart       opt.Int `json:"sched_max_job_start"`
	Defer                  bool    `json:"defer"`
	DeferBatch             bool    `json:"defer_batch"`
	AssocLimitStop         bool    `json:"assoc_limit_stop"`
	KillInvalidDepend      bool    `json:"kill_invalid_depend"`
	PackSerialAtEnd        bool    `json:"pack_serial_at_end"`
	RequeueDelay           opt.Int `json:"requeue_delay" unit:"span"`

	BfInterval            opt.Int `json:"bf_interval" unit:"signed"` // Seconds; -1 is off.
	BfWindow              opt.Int `json:"bf_window" unit:"span"`     // Slurm spells it in minutes.
	BfWindowLinear        opt.Int `json:"bf_window_linear" unit:"span"`
	BfResolution          opt.Int `json:"bf_resolution" unit:"span"`
	BfMaxJobTest          opt.Int `json:"bf_max_job_test"`
	BfNodeSpaceSize       opt.Int `json:"bf_node_space_size"`
	BfMaxJobStart         opt.Int `json:"bf_max_job_start"`
	BfMaxJobUser          opt.Int `json:"bf_max_job_user"`
	BfMaxJobPart          opt.Int `json:"bf_max_job_part"`
	BfMaxJobUserPart      opt.Int `json:"bf_max_job_user_part"`
	BfMaxJobAssoc         opt.Int `json:"bf_max_job_assoc"`
	BfMaxJobArrayResv     opt.Int `json:"bf_max_job_array_resv"`
	BfMinAgeReserve       opt.Int `json:"bf_min_age_reserve" unit:"span"`
	BfMinPrioReserve      opt.Int `json:"bf_min_prio_reserve"`
	BfJobPartCountReserve opt.Int `json:"bf_job_part_count_reserve"`
	BfOneResvPerJob       bool    `json:"bf_one_resv_per_job"`
	BfRunningJobReserve   bool    `json:"bf_running_job_reserve"`
	BfLicenses            bool    `json:"bf_licenses"`
	BfBusyNodes           bool    `json:"bf_busy_nodes"`

	PreemptYoungestFirst bool    `json:"preempt_youngest_first"`
	PreemptStrictOrder   bool    `json:"preempt_strict_order"`
	PreemptReorderCount  opt.Int `json:"preempt_reorder_count"`
	Extra                opt.Extra
}
