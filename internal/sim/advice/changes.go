package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// change is something that a job's owner could do differently.
type change struct {
	name  string
	apply func(*trace.Job)
}

// changesFor lists the changes worth trying for a job, which has its simulated outcome.
func changesFor(job *trace.Job, machine *cluster.Machine) []change {
	var changes []change
	if machine.Pool == nil {
		changes = slices.Concat(lessChoosy(job), lessMemory(job))
	}
	changes = append(changes, shorterLimit(job)...)
	if len(changes) > 1 {
		changes = append(changes, together(changes))
	}
	return slices.Concat(changes, otherPartitions(job, machine), otherQOS(job, machine))
}

func together(changes []change) change {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.name
	}
	return change{strings.Join(names, ", "), func(job *trace.Job) {
		for _, c := range changes {
			c.apply(job)
		}
	}}
}

func lessChoosy(job *trace.Job) (changes []change) {
	if job.Exclusive {
		changes = append(changes, change{"without --exclusive", func(j *trace.Job) { j.Exclusive = false }})
	}
	if job.Constraint != "" {
		changes = append(changes, change{"without --constraint", func(j *trace.Job) { j.Constraint = "" }})
	}
	if job.RequiredNodes != "" {
		changes = append(changes, change{"without --nodelist", func(j *trace.Job) { j.RequiredNodes = "" }})
	}
	if job.Contiguous {
		changes = append(changes, change{"without --contiguous", func(j *trace.Job) { j.Contiguous = false }})
	}
	return changes
}

// withMargin returns a tenth more than a job needs, rounded up to a step.
func withMargin(needed, step int64) int64 { return (needed + needed/10 + step) / step * step }

// shorterLimit is what the job needed with a margin, or half its limit where that is not known.
func shorterLimit(job *trace.Job) []change {
	limit := job.Limit().Or(units.Unlimited)
	var shorter int64
	switch {
	case job.Duration.IsSet() && (job.DurationIs == "" || job.EndsAs != ""):
		shorter = withMargin(job.Duration.Or(0), 5*units.Minute)
	case job.DurationIs == trace.AtLeast || limit >= units.Unlimited:
		return nil
	default:
		shorter = max(limit/2/units.Minute, 1) * units.Minute
	}
	if shorter >= limit {
		return nil
	}
	return []change{{"--time=" + units.FormatSpan(shorter), func(j *trace.Job) {
		j.TimeLimit = opt.Of(shorter)
		if j.TimeMin.Or(0) > shorter {
			j.TimeMin = opt.Int{}
		}
		if j.DurationIs == trace.Guess {
			j.Duration = opt.Of(min(j.Duration.Or(shorter), shorter))
		}
	}}}
}

// lessMemory is the job's peak with a margin, or half of what it has on each node where that is not known.
func lessMemory(job *trace.Job) []change {
	const step = 256 // MiB.
	has := job.MemPerNode.Or(0)
	if has == 0 && (!job.Exclusive || job.MemPerNode.IsSet() || job.MemPerCPU.IsSet()) {
		has = job.Alloc.Memory.Or(0) / max(job.Alloc.Nodes.Or(1), 1)
	}
	less := has / 2 / step * step
	if peak, known := job.PeakMemory.Get(); known {
		less = withMargin(peak, step)
	}
	if less == 0 || less >= has {
		return nil
	}
	return []change{{"--mem=" + units.FormatMemory(less), func(j *trace.Job) {
		j.MemPerNode, j.MemPerCPU, j.MemPerGPU = opt.Of(less), opt.Int{}, opt.Int{}
	}}}
}

func otherPartitions(job *trace.Job, machine *cluster.Machine) (changes []change) {
	for _, partition := range machine.Partitions {
		isOwn := partition.Name == job.Partition || job.Partition == "" && (partition.Default || len(machine.Partitions) == 1)
		if !isOwn {
			changes = append(changes, change{"--partition=" + partition.Name, func(j *trace.Job) {
				j.Partition = partition.Name
			}})
		}
	}
	return changes
}

func otherQOS(job *trace.Job, machine *cluster.Machine) (changes []change) {
	for _, qos := range machine.QOS {
		if qos.Name != cmp.Or(job.QOS, job.Alloc.QOS, cluster.NormalQOS) {
			changes = append(changes, change{"--qos=" + qos.Name, func(j *trace.Job) { j.QOS = qos.Name }})
		}
	}
	return changes
}
