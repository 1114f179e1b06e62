package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// The releases of Slurm whose rules are modelled.
const (
	OldestVersion = "22.05"
	NewestVersion = "26.05"
)

var versionPattern = regexp.MustCompile(`^([0-9]{2}\.[0-9]{2})([.-].*)?$`)

// ParseVersion returns the release, such as 23.11, of a version such as 23.11.4.
func ParseVersion(version string) (string, error) {
	match := versionPattern.FindStringSubmatch(version)
	if match == nil {
		return "", fmt.Errorf("%q is not a version of Slurm; try %s", version, NewestVersion)
	}
	return match[1], nil
}

// Effective is settings as one version of Slurm takes them: with its defaults filled in.
type Effective struct {
	Settings
	// OutOfRange names the options whose values Slurm passes over.
	OutOfRange []string
}

// Effective fills in the defaults of a version. No version means the settings' own, else the
// newest. Nil settings are all defaults.
func (s *Settings) Effective(version string) Effective {
	var e Effective
	if s != nil {
		e.Settings = *s
	}
	e.SlurmVersion = cmp.Or(version, e.SlurmVersion, NewestVersion)
	e.fillPlugins()
	e.fillNumbers()
	return e
}

func (e *Effective) fillPlugins() {
	priority, selection := "priority/multifactor", "select/cons_tres"
	if !e.Since("23.11") {
		priority, selection = "priority/basic", "select/linear"
	}
	e.PriorityType = cmp.Or(e.PriorityType, priority)
	e.SelectType = cmp.Or(e.SelectType, selection)
	e.SchedulerType = cmp.Or(e.SchedulerType, "sched/backfill")
	e.PreemptType = cmp.Or(e.PreemptType, "preempt/none")
	e.TopologyPlugin = cmp.Or(e.TopologyPlugin, "topology/flat")
	if len(e.SelectTypeParameters) == 0 && !e.IsLinear() {
		e.SelectTypeParameters = Words{"CR_Core_Memory"}
	}
}

func (e *Effective) fillNumbers() {
	fill := func(setting *opt.Int, fallback int64) { *setting = opt.Of(setting.Or(fallback)) }
	fill(&e.PriorityDecayHalfLife, units.Week)
	fill(&e.PriorityMaxAge, units.Week)
	fill(&e.FairShareDampeningFactor, 1)
	fill(&e.MaxJobCount, 10000)
	fill(&e.MaxArraySize, 1001)
	fill(&e.JobRequeue, 1)
	fill(&e.MinJobAge, 5*units.Minute)
	fill(&e.SchedulerTimeSlice, 30)
	fill(&e.KillWait, 30)
	fill(&e.MessageTimeout, 10)

	p := &e.SchedulerParameters
	fill(&p.SchedInterval, 60)
	fill(&p.BatchSchedDelay, 3)
	fill(&p.DefaultQueueDepth, 100)
	fill(&p.RequeueDelay, 120)
	fill(&p.MaxSwitchWait, 300)
	fill(&p.PreemptReorderCount, 1)
	p.KillInvalidDepend = p.KillInvalidDepend || e.DependencyParameters.Has("kill_invalid_depend")

	if e.PriorityCalcPeriod.Or(0) <= 0 {
		e.PriorityCalcPeriod = opt.Of(5 * units.Minute)
	}
	e.keepInRange()
}

// keepInRange does as backfill does with a value that it takes for a mistake: it goes on with the default (_load_config).
func (e *Effective) keepInRange() {
	p := &e.SchedulerParameters
	keep := func(name string, setting *opt.Int, low, high, fallback int64) {
		if value := setting.Or(fallback); value < low || value > high {
			e.OutOfRange = append(e.OutOfRange, name)
			*setting = opt.Int{}
		}
		if fallback != 0 {
			*setting = opt.Of(setting.Or(fallback))
		}
	}
	keep("bf_window", &p.BfWindow, 1, 30*units.Day, units.Day)
	keep("bf_resolution", &p.BfResolution, 1, units.Hour, units.Minute)
	keep("bf_interval", &p.BfInterval, -1, 3*units.Hour, 30)
	keep("bf_max_job_test", &p.BfMaxJobTest, 1, 1000000, 500)
	keep("bf_node_space_size", &p.BfNodeSpaceSize, 1, 2000000, p.BfMaxJobTest.Or(0))
	keep("bf_max_job_array_resv", &p.BfMaxJobArrayResv, 0, 1000, 20)
	keep("bf_max_job_start", &p.BfMaxJobStart, 0, 10000, 0)
	keep("bf_job_part_count_reserve", &p.BfJobPartCountReserve, 0, 100000, 0)
	keep("bf_min_age_reserve", &p.BfMinAgeReserve, 0, 30*units.Day, 0)
}

// Since reports whether the version is that release, such as 23.11, or a later one.
func (e *Effective) Since(release string) bool { return e.SlurmVersion >= release }

// IsLinear reports whether every job takes whole nodes.
func (e *Effective) IsLinear() bool { return e.SelectType == "select/linear" }

// IsMultifactor reports whether priorities come from weighted factors, and not from the order of submission.
func (e *Effective) IsMultifactor() bool { return e.PriorityType == "priority/multifactor" }

// CountsMemory reports whether memory is handed out to jobs, so that a node can run short of it.
func (e *Effective) CountsMemory() bool {
	return slices.ContainsFunc(e.SelectTypeParameters, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(word), "_memory")
	})
}

// Enforces reports whether AccountingStorageEnforce holds or implies one of
// associations, limits, qos and safe.
func (e *Effective) Enforces(what string) bool {
	enforced := e.AccountingStorageEnforce
	switch {
	case enforced.Has(what), enforced.Has("all"):
		return true
	case what == "limits":
		return enforced.Has("safe")
	case what == "associations":
		return e.Enforces("limits") || enforced.Has("qos") || enforced.Has("wckeys")
	}
	return false
}
