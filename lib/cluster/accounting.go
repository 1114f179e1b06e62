package cluster

import "github.com/jobtrace/jobtrace/lib/opt"

// Limits are those that a QOS and an association have in common. Absent is no limit.
type Limits struct {
	GrpTRES          TRES    `json:"grp_tres" slurm:"GrpTRES"`
	GrpTRESMins      TRES    `json:"grp_tres_mins" slurm:"GrpTRESMins"`
	GrpTRESRunMins   TRES    `json:"grp_tres_run_mins" slurm:"GrpTRESRunMins"`
	GrpJobs          opt.Int `json:"grp_jobs" slurm:"GrpJobs"`
	GrpJobsAccrue    opt.Int `json:"grp_jobs_accrue" slurm:"GrpJobsAccrue"`
	GrpSubmitJobs    opt.Int `json:"grp_submit_jobs" slurm:"GrpSubmitJobs,GrpSubmit"`
	GrpWall          opt.Int `json:"grp_wall" unit:"span" slurm:"GrpWall"`
	MaxTRES          TRES    `json:"max_tres" slurm:"MaxTRESPerJob,MaxTRES"`
	MaxTRESPerNode   TRES    `json:"max_tres_per_node" slurm:"MaxTRESPerNode"`
	MaxTRESMins      TRES    `json:"max_tres_mins" slurm:"MaxTRESMinsPerJob,MaxTRESMins"`
	MaxWall          opt.Int `json:"max_wall" unit:"span" slurm:"MaxWallDurationPerJob,MaxWall"`
	MinPrioThreshold opt.Int `json:"min_prio_threshold" slurm:"MinPrioThreshold,MinPrioThresh,MinPrioThres"`
}

// QOS is a quality of service.
type QOS struct {
	Name              string    `json:"name" slurm:"Name"`
	Priority          opt.Int   `json:"priority" slurm:"Priority"`
	Flags             Words     `json:"flags" slurm:"Flags"` // DenyOnLimit, NoReserve and so on.
	UsageFactor       opt.Float `json:"usage_factor" slurm:"UsageFactor"`
	LimitFactor       opt.Float `json:"limit_factor" slurm:"LimitFactor"` // Scales the GrpTRES and MaxTRES of its jobs' associations.
	Preempt           Words     `json:"preempt" slurm:"Preempt"`
	PreemptMode       Words     `json:"preempt_mode" slurm:"PreemptMode"` // Empty: the cluster's.
	PreemptExemptTime opt.Int   `json:"preempt_exempt_time" unit:"span" slurm:"PreemptExemptTime"`
	GraceTime         opt.Int   `json:"grace_time" unit:"span" slurm:"GraceTime"`
	Limits
	MinTRES                  TRES    `json:"min_tres" slurm:"MinTRESPerJob,MinTRES"`
	MaxTRESPerUser           TRES    `json:"max_tres_per_user" slurm:"MaxTRESPerUser,MaxTRESPU"`
	MaxTRESRunMinsPerUser    TRES    `json:"max_tres_run_mins_per_user" slurm:"MaxTRESRunMinsPerUser,MaxTRESRunMinsPU"`
	MaxJobsPerUser           opt.Int `json:"max_jobs_per_user" slurm:"MaxJobsPerUser,MaxJobsPU,MaxJobs"`
	MaxJobsAccruePerUser     opt.Int `json:"max_jobs_accrue_per_user" slurm:"MaxJobsAccruePerUser,MaxJobsAccruePU"`
	MaxSubmitJobsPerUser     opt.Int `json:"max_submit_jobs_per_user" slurm:"MaxSubmitJobsPerUser,MaxSubmitPU,MaxSubmitJobsPU,MaxSubmitJobs"`
	MaxTRESPerAccount        TRES    `json:"max_tres_per_account" slurm:"MaxTRESPerAccount,MaxTRESPA"`
	MaxTRESRunMinsPerAccount TRES    `json:"max_tres_run_mins_per_account" slurm:"MaxTRESRunMinsPerAccount,MaxTRESRunMinsPA"`
	MaxJobsPerAccount        opt.Int `json:"max_jobs_per_account" slurm:"MaxJobsPerAccount,MaxJobsPA"`
	MaxJobsAccruePerAccount  opt.Int `json:"max_jobs_accrue_per_account" slurm:"MaxJobsAccruePerAccount,MaxJobsAccruePA"`
	MaxSubmitJobsPerAccount  opt.Int `json:"max_submit_jobs_per_account" slurm:"MaxSubmitJobsPerAccount,MaxSubmitPA,MaxSubmitJobsPA"`
	Extra                    opt.Extra
}

// RecordType returns "qos".
func (*QOS) RecordType() string { return "qos" }
func (q *QOS) addTo(m *Machine) { m.QOS = append(m.QOS, *q) }

// RootAccount is the top of the association tree. It exists even without a record.
const RootAccount = "root"

// Association is an account, or where User is set a user's place in that account.
type Association struct {
	Account      string  `json:"account"`
	User         string  `json:"user"`
	Partition    string  `json:"partition" slurm:"Partition"` // Limits a user's association to one partition.
	Parent       string  `json:"parent" slurm:"Parent"`       // An account's parent; "" is the root.
	Default      bool    `json:"default"`                     // This is the user's default account.
	Shares       opt.Int `json:"shares" slurm:"Fairshare,Shares,Share"`
	ParentShares bool    `json:"parent_shares"` // Fairshare=parent.
	Priority     opt.Int `json:"priority" slurm:"Priority"`
	// QOS lists those allowed. Empty inherits the parent's list; +name and -name change it.
	QOS        Words  `json:"qos" slurm:"QOS,QosLevel"`
	DefaultQOS string `json:"default_qos" slurm:"DefaultQOS,DefQOS"`
	Limits
	MaxJobs       opt.Int `json:"max_jobs" slurm:"MaxJobs"`
	MaxJobsAccrue opt.Int `json:"max_jobs_accrue" slurm:"MaxJobsAccrue"`
	MaxSubmitJobs opt.Int `json:"max_submit_jobs" slurm:"MaxSubmitJobs,MaxSubmit"`
	Extra         opt.Extra
}

// RecordType returns "association".
func (*Association) RecordType() string { return "association" }
func (a *Association) addTo(m *Machine) { m.Associations = append(m.Associations, *a) }
