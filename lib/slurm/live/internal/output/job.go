package output

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Job is one of the controller's records: a job, or all the tasks of an array that have not started.
type Job struct {
	trace.Job
	Elapsed      int64  // How long it has run, less any time suspended.
	PlannedNodes string // Where backfill means to start it.

	row         *history.Row // Until it is settled; Job has only its options and state by then.
	remainder   string       // The tasks of its array that it stands for.
	cpusPerNode string
	gpusPerNode string
	due         opt.Int // When it reaches its limit.
	lastSuspend int64   // When it was last suspended or resumed.
	ranBefore   int64   // How long it had run by then.
	// Its CPUs or memory for each GPU are a default of its partition or site.
	hasDefaultCPUs, hasDefaultMemory bool
	leftMemoryOpen                   bool // It is known that it asked for no memory.
}

// IsActive reports whether the job has yet to end.
func (j *Job) IsActive() bool {
	return j.State.IsActive()
}

// reported is a job as the controller describes it, whatever the form. The fields of
// Job that need no interpretation are filled in; the others are here.
type reported struct {
	Job
	states                                   []string
	eligible, accrue, start, end, lastTested opt.Int
	cpus, nodeCount                          opt.Int
	requested, allocated                     string // TRES.
	perNode, perJob, perTask, perSocket      string // GRES.
	cpusPerGres, memPerGres                  string
	tasksPerGPU                              opt.Int
	exactTasks, exactCPUs                    bool   // It is known that --ntasks or --cpus-per-task was given.
	sharing                                  string // What it is exclusive to: node, user, mcs or topo.
	arrayTasks, submitLine                   string
	cpusByNode                               []int64 // Or cores, in proportion.
	gresByNode                               []string
}

func (c *Cluster) add(r *reported) error {
	if r.ID <= 0 || r.Submit <= 0 {
		return errors.New("the job's id or submit time is missing")
	}
	r.takeDependency(c.Remarks)
	err := cmp.Or(r.takeState(), r.takeGres(), r.takeArray(c.Remarks))
	r.takeCounts()
	r.takeSharing()
	if err = cmp.Or(err, r.fillRow(c)); err != nil {
		return fmt.Errorf("job %d: %w", r.ID, err)
	}
	c.latest = max(c.latest, r.Submit, r.lastTested.Or(0), r.lastSuspend, r.Start.Or(0), r.End.Or(0))
	c.Jobs = append(c.Jobs, new(r.Job))
	return nil
}

// passingStates are flags that text and the older JSON show in place of the state.
var passingStates = map[string]trace.State{
	"CONFIGURING": trace.Running, "RESIZING": trace.Running, "SIGNALING": trace.Running, "STOPPED": trace.Running,
	"POWER_UP_NODE": trace.Running, "COMPLETING": trace.Completed, "STAGE_OUT": trace.Completed,
	"REQUEUED": trace.Pending, "REQUEUE_FED": trace.Pending, "REQUEUE_HOLD": trace.Pending, "SPECIAL_EXIT": trace.Pending,
	"RESV_DEL_HOLD": trace.Pending, "EXPEDITING": trace.Pending,
}

func (r *reported) takeState() error {
	if len(r.states) == 0 || r.states[0] == "" {
		return errors.New("its state is missing")
	}
	r.State = trace.State(strings.ToUpper(r.states[0]))
	if state, passing := passingStates[string(r.State)]; passing {
		r.State = state
		if state == trace.Completed && r.ExitCode.IsSet() {
			r.State = trace.Failed
		}
	}
	r.Reason, _, _ = strings.Cut(r.Reason, ",")
	if r.Reason == "None" {
		r.Reason = ""
	}
	r.Eligible = cmp.Or(r.eligible, r.accrue)
	switch {
	case r.State == trace.Pending:
		r.ExpectedStart, r.Nodelist, r.ExitCode = r.start, "", opt.Int{}
		r.Held = r.Priority == opt.Of(0)
	case r.IsActive():
		r.Start, r.due, r.ExitCode = r.start, r.end, opt.Int{}
		if !r.start.IsSet() {
			return fmt.Errorf("it is %s but has no start", r.State)
		}
	default:
		r.takeEnd()
	}
	return nil
}

func (r *reported) takeEnd() {
	r.End = r.end
	if r.Nodelist != "" && r.start.IsSet() {
		r.Start, r.End = r.start, opt.Of(max(r.start.Or(0), r.end.Or(0)))
	}
}

// runTimeAt returns how long the job had run by a moment, and how long it had been suspended.
func (j *Job) runTimeAt(moment int64) (ran, suspended int64) {
	whole := max(0, moment-j.Start.Or(moment))
	ran = whole
	if j.State == trace.Suspended {
		ran = j.ranBefore
	} else if j.lastSuspend > j.Start.Or(0) {
		ran = j.ranBefore + moment - j.lastSuspend
	}
	ran = min(max(ran, 0), whole)
	return ran, whole - ran
}

// settle turns the record into a job, once the time and the machine are known.
func (j *Job) settle(now int64, converter *history.Converter) {
	row, options, remarks := j.row, j.Job, converter.Remarks
	if j.Start.IsSet() {
		ran, suspended := j.runTimeAt(j.End.Or(now))
		j.Elapsed, row.Elapsed, row.Suspended = ran, opt.Of(ran), opt.Of(suspended)
	}
	row.Options, j.row = &options, nil
	converter.Job(&j.Job, row)
	if !j.hasDefaultCPUs { // A request that equals the default still gets other GPUs.
		j.CPUsPerGPU = cmp.Or(j.CPUsPerGPU, options.CPUsPerGPU)
	}
	j.Alloc.CPUsPerNode, j.Alloc.GPUsPerNode = j.cpusPerNode, j.gpusPerNode
	if j.IsActive() {
		for _, option := range cluster.SplitWords(j.Unmodelled) {
			remarks.Count(1, "job", "submitted with "+option+", which is not modelled")
		}
	}
	if j.State == trace.Pending && j.Eligible.Or(0) > now {
		j.Begin, j.Eligible = j.Eligible, opt.Int{}
	}
	if j.State == trace.Pending && j.Reason == "DependencyNeverSatisfied" && !j.Held {
		// Slurm may have forgotten the job that failed, and in a trace an absent target is satisfied.
		j.Held = true
		remarks.Count(1, "job", "written as held, because their dependency can never be satisfied")
	}
}
