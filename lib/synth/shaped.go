package synth

import (
	"cmp"
	"fmt"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// shaped draws variations on one job.
type shaped struct {
	dice
	duration, tasks, cpusPerTask, tasksPerNode int64 // With no tasksPerNode, tasks go anywhere.
	step                                       float64
	// vary turns a run time or a task count into that of the next job. varyStep does so for the step.
	vary     func(d dice, given int64) float64
	varyStep func(d dice, given float64) float64
	maxTasks int64
	users    []string
	drawn    int
}

// The defaults of BSC's trace_builder, which fixed and random replace.
const (
	builderJobs    = 100
	builderFirstID = 1001
	builderStart   = 1420066800
)

func fixedModel(options Options) (*workload, error) {
	return builderModel(options, shaped{
		duration: options.Duration.Or(10), tasks: options.Tasks.Or(1),
		vary: func(_ dice, given int64) float64 { return float64(given) },
	})
}

func randomModel(options Options) (*workload, error) {
	return builderModel(options, shaped{
		duration: options.Duration.Or(1000), tasks: options.Tasks.Or(8),
		vary: func(d dice, given int64) float64 { return float64(1 + d.Int64N(given)) },
	})
}

func builderModel(options Options, s shaped) (*workload, error) {
	s.tasksPerNode, s.step = options.TasksPerNode.Or(1), float64(options.Step.Or(0))
	s.varyStep = func(_ dice, given float64) float64 { return given }
	w, err := s.workload(options)
	if err != nil {
		return nil, err
	}
	w.jobs = builderJobs
	w.firstID = builderFirstID
	w.start = builderStart
	w.leadIn = true
	return w, nil
}

func gaussianModel(options Options) (*workload, error) {
	spread := options.Spread.Or(0.25)
	normal := func(d dice, mean float64) float64 { return max(0, mean*(1+spread*d.NormFloat64())) }
	s := shaped{
		duration: options.Duration.Or(units.Hour), tasks: options.Tasks.Or(16),
		tasksPerNode: options.TasksPerNode.Or(0), step: float64(options.Step.Or(1)),
		vary: func(d dice, given int64) float64 { return normal(d, float64(given)) }, varyStep: normal,
	}
	w, err := s.workload(options)
	if err == nil && !options.Step.IsSet() {
		w.load = 0.9
	}
	return w, err
}

// workload completes the shape, and gives it a machine that holds several such jobs.
func (s *shaped) workload(options Options) (*workload, error) {
	s.cpusPerTask, s.users = options.CPUsPerTask.Or(1), userNames(options.Users, 8)
	if options.Load != 0 {
		s.step = 1 // Any will do, since the load stretches it.
	}
	cpusPerNode := max(nodeCPUs, s.cpusPerTask*max(s.tasksPerNode, 1))
	perNode := cmp.Or(s.tasksPerNode, cpusPerNode/s.cpusPerTask)
	needed := ceil.Div(s.tasks, perNode)
	nodes := cmp.Or(options.Nodes, max(16, needed, min(4*needed, 1024)))
	if nodes < needed {
		return nil, fmt.Errorf("%d tasks at %d a node need %d nodes, but the machine has %d", s.tasks, perNode, needed, nodes)
	}
	s.maxTasks = nodes * perNode
	w := plainWorkload(nodes, cpusPerNode)
	w.newSource = func(d dice) source {
		fresh := *s
		fresh.dice = d
		return &fresh
	}
	return w, nil
}

func (s *shaped) gap() float64 { return s.varyStep(s.dice, s.step) }

func (s *shaped) fill(job *trace.Job) {
	duration := roundWithin(s.vary(s.dice, s.duration), 1, units.Year)
	job.User, job.Partition = s.users[s.drawn%len(s.users)], plainPartition
	job.Duration, job.TimeLimit = opt.Of(duration), opt.Of(ceil.To(duration, units.Minute))
	job.Tasks = opt.Of(roundWithin(s.vary(s.dice, s.tasks), 1, s.maxTasks))
	job.CPUsPerTask = opt.Of(s.cpusPerTask)
	job.TasksPerNode = opt.Positive(s.tasksPerNode)
	s.drawn++
}
