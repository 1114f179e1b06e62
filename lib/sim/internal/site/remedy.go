package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// The most that Slurm allows.
const (
	maxJobCount  = 10_000_000
	maxArraySize = 4_000_001
)

// Remedy says how to lift what has just refused a job, or keeps it waiting to the end, in words that can be pasted.
func (s *Site) Remedy(given *engine.Job, d *Details, reason string) string {
	if name := given.Request().Reservation; name != "" && strings.Contains(reason, ReasonReservation) {
		return "run them outside it with " + unsetting("reservation", name)
	}
	o := d.refused
	if d.Options != nil {
		o = &d.Options[0]
	}
	switch {
	case reason == engine.InvalidPartition:
		return "add it, or use the default with " + unsetting("partition", d.partitions)
	case reason == engine.InvalidQOS && d.qos != "":
		return "add it, or use the default with " + unsetting("qos", d.qos)
	case reason == engine.InvalidAccount:
		return "add the association, or admit them with " + setFlags("AccountingStorageEnforce=none")
	case reason == engine.InvalidLicenses:
		return "add them with " + setFlags("Licenses="+s.licensesFor(d))
	case reason == engine.TooManyJobs:
		return "lift that with " + setFlags(fmt.Sprint("MaxJobCount=", maxJobCount))
	case reason == engine.ArrayTooLarge:
		return "lift that with " + setFlags(fmt.Sprint("MaxArraySize=", maxArraySize))
	case reason == engine.QOSNotAllowed && o == nil:
		return "allow it with " + setFlags("User.*.QOS+="+d.QOS.Name)
	case reason == ReasonUnavailable, reason == ReasonResources:
		return "the nodes that it needs are out of service or reserved to the end of the trace"
	case o == nil:
		return ""
	case reason == engine.BadConstraints:
		return s.misfit(o)
	}
	if assignments := d.lifting(o, reason); assignments != nil {
		if reason == engine.TooMuchMemory && s.MaxMemPerNode.Or(0) > 0 { // A partition without a cap has the cluster's.
			assignments = append(assignments, "MaxMemPerNode=0")
		}
		return "lift that with " + setFlags(assignments...)
	}
	if o.Wanted != nil {
		if limit, found := o.Rules.Find(reason, o.Wanted, o.MinSpan); found {
			return "lift " + limit.Text + " with " + setFlags(limit.Lift)
		}
	}
	return ""
}

// lifting returns the assignments that take away a partition's bar.
func (d *Details) lifting(o *Option, reason string) (assignments []string) {
	if reason == ReasonReservation && d.QOS.Flags.Has("RequiresReservation") {
		return []string{"QOS." + d.QOS.Name + ".Flags-=RequiresReservation"}
	}
	for _, field := range map[string][]string{
		partitionTimeLimit:       {"MaxTime=UNLIMITED"},
		partitionNodeLimit:       {"MinNodes=0", "MaxNodes=UNLIMITED"},
		partitionDown:            {"State=UP"},
		partitionInactive:        {"State=UP"},
		ReasonReservation:        {"ReqResv=NO"},
		engine.TooMuchMemory:     {"MaxMemPerNode=0"},
		engine.GroupNotAllowed:   {"AllowGroups=ALL"},
		engine.QOSNotAllowed:     {"AllowQos=ALL", "DenyQos="},
		engine.AccountNotAllowed: {"AllowAccounts=ALL", "DenyAccounts="},
	}[reason] {
		assignments = append(assignments, "Partition."+o.Partition.Name+"."+field)
	}
	return assignments
}

// misfit says what no set of nodes can give a job.
func (s *Site) misfit(o *Option) string {
	where := "the machine"
	if o.Partition.Name != "" {
		where = "partition " + o.Partition.Name
	}
	if o.Allowed.Count() == 0 {
		return "no node of " + where + " has the CPUs, memory, GRES and features that it asks of each"
	}
	return fmt.Sprintf("it asks for more than the %d suitable nodes of %s can hold", o.Allowed.Count(), where)
}

// licensesFor returns the machine's licenses, raised to what a job asks for.
func (s *Site) licensesFor(d *Details) string {
	have := slices.Clone(s.Hardware.Licenses)
	wanted, _ := cluster.ParseResources(d.Licenses) // Admission has read it.
	for _, license := range wanted {
		if i := slices.IndexFunc(have, func(r cluster.Resource) bool { return strings.EqualFold(r.Name, license.Name) }); i >= 0 {
			have[i].Count = max(have[i].Count, license.Count)
		} else {
			have = append(have, license)
		}
	}
	return cluster.FormatResources(have)
}

// addingQOS returns the flags that add a QOS, and give its priority an effect.
func (s *Site) addingQOS(name string) string {
	assignments := []string{"QOS+=" + name + " Priority=100"}
	if !s.Multifactor {
		assignments = append(assignments, "PriorityType=priority/multifactor")
	}
	if s.PriorityWeightQOS.Or(0) == 0 {
		assignments = append(assignments, "PriorityWeightQOS=1000")
	}
	return setFlags(assignments...)
}

func setFlags(assignments ...string) string {
	flags := make([]string, len(assignments))
	for i, assignment := range assignments {
		flags[i] = "--set " + shellquote.Join(assignment)
	}
	return strings.Join(flags, " ")
}

func unsetting(field, value string) string {
	return fmt.Sprintf("tracedit --where %s --unset %s", shellquote.Join(fmt.Sprintf("%s == %q", field, value)), field)
}
