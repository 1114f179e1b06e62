package site

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Off is the interval of a scheduler that never runs.
const Off = -1

// Config is slurm.conf as one version of Slurm takes it. What the passes ask often is worked out once.
type Config struct {
	cluster.Effective
	cluster.SchedulerParameters

	Multifactor, Oblivious, Linear bool
	PreemptsByQOS, PreemptsByTier  bool
	MainInterval, BackfillInterval int64
	MainGap                        int64 // The least time from one main pass to the next.
	// Unshared is for the policies that give a CPU to one job, and a node to any user.
	Unshared   bool
	CalcPeriod int64

	needsAssociation, needsQOS, enforcesLimits bool
}

// NewConfig resolves a machine's settings for a version.
func NewConfig(settings *cluster.Settings, version string) Config {
	e := settings.Effective(version)
	c := Config{
		Effective:           e,
		SchedulerParameters: e.SchedulerParameters,
		Multifactor:         e.IsMultifactor(),
		Oblivious:           e.IsMultifactor() && e.PriorityFlags.Has("DEPTH_OBLIVIOUS"),
		Linear:              e.IsLinear(),
		PreemptsByQOS:       e.PreemptType == "preempt/qos",
		PreemptsByTier:      e.PreemptType == "preempt/partition_prio",
		MainInterval:        interval(e.SchedulerParameters.SchedInterval),
		BackfillInterval:    interval(e.SchedulerParameters.BfInterval),
		MainGap:             e.SchedulerParameters.SchedMinInterval.Or(0) / 1e6,
		CalcPeriod:          e.PriorityCalcPeriod.Or(0),
		needsAssociation:    e.Enforces("associations"),
		needsQOS:            e.Enforces("qos"),
		enforcesLimits:      e.Enforces("limits"),
	}
	c.HasEpilog = c.HasEpilog || c.EpilogTime.Or(0) > 0
	if c.SchedulerType == "sched/builtin" {
		c.BackfillInterval = Off
	}
	return c
}

func interval(seconds opt.Int) int64 {
	if seconds.Or(0) < 0 {
		return Off
	}
	return max(seconds.Or(0), 1)
}

// EnforcesPartLimits reports whether a job that breaks its partitions' limits is refused, and not left to wait.
func (c *Config) EnforcesPartLimits() bool {
	return c.EnforcePartLimits != "" && !strings.EqualFold(c.EnforcePartLimits, "NO")
}

// Preempts reports whether any preemption plugin is in use.
func (c *Config) Preempts() bool { return c.PreemptsByQOS || c.PreemptsByTier }

// PreemptMode is what preemption does to a job.
type PreemptMode uint8

// The modes.
const (
	PreemptOff PreemptMode = iota
	PreemptSuspend
	PreemptRequeue
	PreemptCancel
)

// modeUnder returns the mode of a partition or QOS: its own, else the cluster's (slurm_job_preempt_mode).
func (c *Config) modeUnder(own cluster.Words) PreemptMode {
	for _, words := range []cluster.Words{own, c.PreemptMode} {
		switch {
		case words.Has("suspend"):
			return PreemptSuspend
		case words.Has("requeue"):
			return PreemptRequeue
		case words.Has("cancel"):
			return PreemptCancel
		case words.Has("off"):
			return PreemptOff
		}
	}
	return PreemptOff
}
