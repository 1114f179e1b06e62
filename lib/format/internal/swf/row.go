// Package swf reads and writes the Standard Workload Format of the Parallel Workloads Archive.
package swf

import (
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The fields of a line.
const (
	number = iota
	submit
	wait
	runTime
	allocatedProcessors
	cpuTime
	usedMemory
	requestedProcessors
	requestedTime
	requestedMemory
	status
	user
	group
	executable
	queue
	partition
	precedingJob
	thinkTime
	fieldCount
)

var fieldNames = [fieldCount]string{
	"number", "submit", "wait", "run_time", "allocated_processors", "cpu_time", "used_memory", "requested_processors",
	"requested_time", "requested_memory", "status", "user", "group",
	"executable", "queue", "partition", "preceding_job", "think_time",
}

// The values of the status field.
const (
	failed            = 0
	completed         = 1
	partToBeContinued = 2
	lastPartCompleted = 3
	lastPartFailed    = 4
	cancelled         = 5
)

const (
	unknown   = -1
	kibPerMiB = 1024
)

// row is one line.
type row [fieldCount]float64

// prefixes turn the numbers of the fields from user to partition into names, such as u12.
const prefixes = "ugeqp"

func namesOf(job *trace.Job) [len(prefixes)]*string {
	return [...]*string{&job.User, &job.Account, &job.Name, &job.QOS, &job.Partition}
}

// namer makes each name once.
type namer [len(prefixes)]map[int64]string

func (n *namer) name(kind int, id int64) string {
	name, made := n[kind][id]
	if !made {
		if n[kind] == nil || len(n[kind]) > 1<<16 {
			n[kind] = map[int64]string{}
		}
		name = prefixes[kind:kind+1] + strconv.FormatInt(id, 10)
		n[kind][id] = name
	}
	return name
}

// numberOf undoes name.
func numberOf(kind int, name string) (float64, bool) {
	digits, prefixed := strings.CutPrefix(name, prefixes[kind:kind+1])
	if !prefixed || digits == "" || digits[0] == '0' && len(digits) > 1 || digits[0] < '0' {
		return unknown, false
	}
	id, err := strconv.Atoi(digits)
	if err != nil || id > math.MaxInt32 {
		return unknown, false
	}
	return float64(id), true
}

func (r *row) whole(field int) int64 { return int64(math.Round(r[field])) }

// toJob fills in a job. Origin is the time at which the log begins.
func (r *row) toJob(job *trace.Job, origin int64, names *namer) {
	*job = trace.Job{ID: r.whole(number), Submit: origin + r.whole(submit), TimeLimit: opt.Positive(r.whole(requestedTime))}
	held := r.whole(allocatedProcessors)
	job.Tasks = opt.Positive(r.whole(requestedProcessors))
	if !job.Tasks.IsSet() {
		job.Tasks = opt.Positive(held)
	}
	job.MemPerCPU = opt.Positive(int64(math.Ceil(r[requestedMemory] / kibPerMiB)))
	for kind, name := range namesOf(job) {
		if r[user+kind] >= 0 {
			*name = names.name(kind, r.whole(user+kind))
		}
	}
	if r[precedingJob] > 0 {
		job.Dependency = "afterany:" + strconv.FormatInt(r.whole(precedingJob), 10)
	}
	if r[runTime] < 0 || r[status] == cancelled && r[runTime] == 0 && held <= 0 {
		r.setNeverRan(job)
		return
	}
	r.setRun(job)
	if job.Start.IsSet() {
		job.Alloc.CPUs = opt.Positive(held)
	}
	if r[cpuTime] >= 0 {
		job.CPUSeconds = opt.OfFloat(hundredths(r[cpuTime] * float64(job.CPUs())))
	}
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }

// setNeverRan takes a job without a run time to have left the queue when its wait ended.
func (r *row) setNeverRan(job *trace.Job) {
	job.Cancel = opt.Of(job.Submit + max(r.whole(wait), 0))
	job.State, job.End = trace.Cancelled, job.Cancel
	job.Duration, job.DurationIs = opt.Of(0), trace.Guess
}

func (r *row) setRun(job *trace.Job) {
	job.Duration = opt.Of(r.whole(runTime))
	var state trace.State
	switch r[status] {
	case completed, lastPartCompleted:
		state = trace.Completed
	case failed, lastPartFailed:
		state, job.ExitCode = trace.Failed, opt.Of(1)
	case cancelled:
		state = trace.Cancelled
		job.NoteKill(state)
	}
	if r[wait] >= 0 {
		start := job.Submit + r.whole(wait)
		job.Start = opt.Of(start)
		job.End = opt.Of(start + r.whole(runTime))
		job.State = state
	}
}

// rowOf is the line that says most about a job. Names that are not of toJob's making come out unknown.
func rowOf(job *trace.Job, origin int64) row {
	r := row{float64(job.ID), float64(job.Submit - origin)}
	for field := wait; field < fieldCount; field++ {
		r[field] = unknown
	}
	cpus := job.RequestedCPUs()
	r[requestedProcessors], r[requestedTime] = float64(cpus), float64(job.TimeLimit.Or(unknown))
	if perCPU, set := job.MemPerCPU.Get(); set {
		r[requestedMemory] = float64(perCPU * kibPerMiB)
	} else if perNode := job.MemPerNode.Or(0); perNode > 0 {
		r[requestedMemory] = math.Ceil(float64(perNode*kibPerMiB) * float64(max(job.Nodes.Or(job.Alloc.Nodes.Or(1)),
			1)) / float64(cpus))
	}
	for kind, name := range namesOf(job) {
		r[user+kind], _ = numberOf(kind, *name)
	}
	if job.Dependency != "" {
		dependency, err := depend.Parse(job.Dependency)
		if err == nil && len(dependency.Conditions) > 0 && dependency.Conditions[0].Target > 0 {
			r[precedingJob] = float64(dependency.Conditions[0].Target)
		}
	}
	r.takeOutcome(job)
	return r
}

func (r *row) takeOutcome(job *trace.Job) {
	r[status] = statusOf(job)
	start, started := job.Start.Get()
	switch {
	case started:
		r[wait] = float64(max(start-job.Submit, 0))
		if end, ended := job.End.Get(); ended {
			r[runTime] = float64(end - start)
		} else {
			r[runTime] = float64(job.Duration.Or(unknown))
		}
	case job.HasOutcome():
		if end, ended := job.End.Get(); ended {
			r[wait] = float64(max(end-job.Submit, 0))
		}
		return
	default:
		r[runTime] = float64(job.Duration.Or(unknown))
	}
	r[allocatedProcessors] = float64(job.CPUs())
	if used, known := job.CPUSeconds.Get(); known {
		r[cpuTime] = hundredths(used / max(r[allocatedProcessors], 1))
	}
}

func statusOf(job *trace.Job) float64 {
	switch job.State {
	case trace.Completed:
		return completed
	case trace.Cancelled, trace.Rejected, trace.Revoked:
		return cancelled
	case "", trace.Pending, trace.Running, trace.Suspended:
		return unknown
	}
	return failed
}
