// Package bsc reads and writes the traces of the Slurm simulators of CSCS and BSC, and reads the files that go with them.
package bsc

import (
	"errors"
	"fmt"
	"math"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/format/internal/cstruct"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// unset is Slurm's NO_VAL as a signed number.
const unset = -2

// record is one job in the simulators' own terms.
type record struct {
	ID, Submit, Duration, Limit int64
	size
	Memory, Shared, Executable                             int64
	User, QOS, Partition, Account, Reservation, Dependency string
}

// size is the fields that say together how large a job is.
type size struct{ Tasks, CPUsPerTask, TasksPerNode, MinNodes, MinCPUs int64 }

// blank is a record of a layout that lacks the optional fields.
var blank = record{size: size{MinNodes: unset, MinCPUs: unset}, Shared: unset, Executable: unset}

// What the tasks field may count.
const (
	countsTasks = "tasks"
	countsNodes = "nodes"
)

// variant is how a simulator reads a record.
type variant struct {
	tasksAre, limitUnit string
	extended            bool // It has memory, min_nodes, min_cpus and shared.
}

func (v variant) options() []string {
	return []string{"tasks_are=" + v.tasksAre, "limit_unit=" + v.limitUnit}
}

func (r *record) check() error {
	switch {
	case r.ID < 0 || r.Duration < 0:
		return errors.New("the id and the duration must not be negative")
	case r.Submit < 0 || r.Submit > units.MaxTime/2:
		return fmt.Errorf("%d is not a submit time", r.Submit)
	case min(r.Tasks, r.CPUsPerTask, r.TasksPerNode) < unset ||
		max(r.Tasks, r.CPUsPerTask, r.TasksPerNode, r.Duration) > math.MaxInt32:
		return errors.New("a count or the duration is out of range")
	}
	return nil
}

func (v variant) toJob(r *record, job *trace.Job) {
	*job = trace.Job{
		ID: r.ID, User: r.User, Account: r.Account, Partition: r.Partition,
		QOS: r.QOS, Submit: r.Submit, Duration: opt.Of(r.Duration),
		Tasks: opt.Positive(r.Tasks), CPUsPerTask: opt.Positive(r.CPUsPerTask), TasksPerNode: opt.Positive(r.TasksPerNode),
		Nodes: opt.Positive(r.MinNodes), Reservation: r.Reservation, Exclusive: r.Shared == 0,
	}
	if r.Limit > 0 && r.Limit < units.Unlimited/tabular.SecondsIn(v.limitUnit) {
		job.TimeLimit = opt.Of(r.Limit * tabular.SecondsIn(v.limitUnit))
	}
	if v.tasksAre == countsNodes && r.Tasks > 0 {
		job.Nodes = job.Tasks
	}
	if each := max(r.CPUsPerTask, 1); r.Tasks <= 0 && r.MinCPUs > 0 {
		job.Tasks = opt.Of(ceil.Div(r.MinCPUs, each))
	}
	if mib, perCPU, set := cstruct.Memory(r.Memory); set && perCPU {
		job.MemPerCPU = opt.Positive(mib)
	} else if set {
		job.MemPerNode = opt.Positive(mib)
	}
	if _, err := depend.Parse(r.Dependency); err == nil {
		job.Dependency = r.Dependency
	}
}

// recordOf is the record that asks for the same as the job, as nearly as it can.
func (v variant) recordOf(job *trace.Job) record {
	r, unit := blank, tabular.SecondsIn(v.limitUnit)
	r.ID = job.ID
	r.Submit = job.Submit
	r.Duration = job.Duration.Or(0)
	r.Limit = ceil.Div(job.TimeLimit.Or(0), unit)
	r.User = job.User
	r.QOS = job.QOS
	r.Partition = job.Partition
	r.Account = job.Account
	r.Reservation = job.Reservation
	r.Dependency = job.Dependency
	r.TasksPerNode = job.TasksPerNode.Or(0)
	cpus, nodes := job.RequestedCPUs(), nodesOf(job)
	switch {
	case v.tasksAre == countsTasks:
		r.Tasks, r.CPUsPerTask = job.TaskCount(), job.CPUsPerTask.Or(1)
		if nodes.IsSet() && r.TasksPerNode == 0 && !v.extended { // The only way to say how many nodes.
			r.TasksPerNode = ceil.Div(r.Tasks, nodes.Or(1))
		}
	case v.extended:
		r.CPUsPerTask, r.MinCPUs = job.CPUsPerTask.Or(unset), cpus
	default:
		r.Tasks = nodes.Or(1)
		r.CPUsPerTask = ceil.Div(cpus, r.Tasks)
	}
	if v.extended {
		r.extend(job)
	}
	return r
}

func (r *record) extend(job *trace.Job) {
	r.MinNodes, r.Memory = job.Nodes.Or(unset), job.MemPerNode.Or(0)
	if each, set := job.MemPerCPU.Get(); set {
		r.Memory = math.MinInt64 | each
	}
	if job.Exclusive {
		r.Shared = 0
	}
}

func nodesOf(job *trace.Job) opt.Int {
	if each := job.TasksPerNode.Or(0); each > 0 && !job.Nodes.IsSet() {
		return opt.Of(ceil.Div(job.TaskCount(), each))
	}
	return opt.Positive(job.Nodes.Or(job.Alloc.Nodes.Or(0)))
}
