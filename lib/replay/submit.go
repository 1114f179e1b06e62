package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// untilKilled is the run time of a job that only a limit or a cancellation ends.
const untilKilled = 400 * units.Day

// job is a job of the trace on its way through Slurm.
type job struct {
	*sim.Ticket
	request trace.Job // As it is submitted: with the updates that came before a warm start.
	slurm   slurmJob  // Zero if Slurm never took it.
	// runTime is how long it is to work. A warm start's job has done some of it before.
	runTime, doneBefore int64
	// doomed means that it can never start, because of how a job that it depends on ended before the warm start.
	doomed bool
}

// slurmJob is what Slurm calls a job.
type slurmJob struct {
	id           int64
	task, offset opt.Int // In an array, or in a heterogeneous job.
}

func (s slurmJob) String() string {
	switch {
	case s.task.IsSet():
		return fmt.Sprintf("%d_%s", s.id, s.task)
	case s.offset.IsSet():
		return fmt.Sprintf("%d+%s", s.id, s.offset)
	}
	return strconv.FormatInt(s.id, 10)
}

func (j *job) wasRunning() bool { return j.Warm != nil && j.Warm.Start.IsSet() }

// submitAll submits one second's jobs: each array and each heterogeneous job with one sbatch.
func (p *player) submitAll(jobs []*job) error {
	var batches [][]*job
	places := map[string]int{}
	for _, j := range jobs {
		key := batchKey(j)
		if place, known := places[key]; known && key != "" {
			batches[place] = append(batches[place], j)
		} else {
			places[key] = len(batches)
			batches = append(batches, []*job{j})
		}
	}
	for _, batch := range batches {
		if err := p.submit(batch); err != nil {
			return err
		}
	}
	return nil
}

// batchKey is the same for jobs that one sbatch can submit, and "" for a job that goes alone.
func batchKey(j *job) string {
	switch {
	case j.HetID.IsSet():
		return fmt.Sprint("het ", j.HetID)
	case j.ArrayID.IsSet() && j.ArrayTask.IsSet():
		return fmt.Sprintf("array %v %v %q %q", j.ArrayID, j.ArrayLimit, j.User, sbatch.Args(&j.request))
	}
	return ""
}

func (p *player) submit(batch []*job) error {
	batch = slices.DeleteFunc(batch, func(j *job) bool { return !p.setRunTime(j) })
	if len(batch) == 0 {
		return nil
	}
	args, err := p.arguments(batch)
	if err != nil {
		return err
	}
	said, err := p.lab.Output(p.ctx, lab.Command{
		Args: args, User: userOf(&batch[0].Job), RealClock: true, Stdin: strings.NewReader(p.script(batch)),
	})
	if reason, refused := refusal(err); refused {
		for _, j := range batch {
			p.reject(j, tidyRefusal(reason))
		}
		return nil
	}
	if err != nil {
		return batch[0].Errorf("%w", err)
	}
	id, err := strconv.ParseInt(strings.TrimSpace(said), 10, 64)
	if err != nil {
		return batch[0].Errorf("sbatch gives no job id, but %.80q", said)
	}
	for _, j := range batch {
		j.slurm.id = id
		p.targets.add(&j.Job, target{job: j})
		if at, cancelled := j.Cancel.Get(); cancelled {
			p.later(max(at, p.loop.Now()), func() error { return p.cancel(j) })
		}
	}
	if err := p.noteLag(p.now()-p.loop.Now(), fmt.Sprint("the submission of job ", batch[0].ID)); err != nil {
		return err
	}
	return p.grantPrivileges(batch)
}

// setRunTime rejects a job that would never end.
func (p *player) setRunTime(j *job) (admitted bool) {
	limit := j.request.TimeLimit.Or(0)
	duration, known := j.Duration.Get()
	switch {
	case !known && limit == 0 && !j.Cancel.IsSet():
		p.reject(j, "NoDuration")
		return false
	case !known:
		p.Remarks.Count(1, "job", "no duration, so they run until their time limit or cancellation")
		duration = untilKilled
	case j.DurationIs == trace.AtLeast && limit > 0 && duration >= limit:
		duration += 2*units.Minute + p.machine.Settings.OverTimeLimit.Or(0) // Past the next check of limits.
	}
	j.runTime = duration
	return true
}

func (p *player) reject(j *job, reason string) {
	j.State, j.Reason = trace.Rejected, reason
	p.Remarks.Count(1, "job", "rejected: "+reason)
}

func tidyRefusal(said string) string {
	return strings.TrimSpace(strings.NewReplacer(
		"sbatch: error: ", "", "Batch job submission failed: ", "", "sbatch: ", "").Replace(said))
}

// arguments returns the sbatch command of a batch, and names its jobs as Slurm will.
func (p *player) arguments(batch []*job) ([]string, error) {
	args := []string{"sbatch", "--parsable", "--output=/dev/null"}
	first := batch[0]
	if first.HetID.IsSet() && len(batch) > 1 {
		slices.SortStableFunc(batch, func(a, b *job) int { return cmp.Compare(a.HetOffset.Or(0), b.HetOffset.Or(0)) })
		for i, j := range batch {
			options, err := p.optionsOf(j)
			if err != nil {
				return nil, err
			}
			j.slurm.offset = opt.Of(int64(i))
			if i > 0 {
				args = append(args, ":")
			}
			args = append(args, options...)
		}
		return args, nil
	}
	options, err := p.optionsOf(first)
	if first.ArrayID.IsSet() && first.ArrayTask.IsSet() && !first.HetID.IsSet() {
		options = append(options, "--array="+arrayOf(batch))
		if limit := first.ArrayLimit.Or(0); limit > 0 && len(p.targets.byArray[first.ArrayID.Or(0)]) > 0 {
			p.Remarks.Count(1, "array part", "submitted apart from the array's other tasks, so throttled apart too")
		}
	}
	return append(args, options...), err
}

// arrayOf spells a batch's tasks as in 0-3,7%2.
func arrayOf(batch []*job) string {
	slices.SortStableFunc(batch, func(a, b *job) int { return cmp.Compare(a.ArrayTask.Or(0), b.ArrayTask.Or(0)) })
	var runs []string
	var from int64
	for i, j := range batch {
		j.slurm.task, j.doomed = j.ArrayTask, batch[0].doomed
		if task := j.ArrayTask.Or(0); i > 0 && task == batch[i-1].ArrayTask.Or(0)+1 {
			runs[len(runs)-1] = fmt.Sprintf("%d-%d", from, task)
		} else {
			from = task
			runs = append(runs, j.ArrayTask.String())
		}
	}
	if limit := batch[0].ArrayLimit.Or(0); limit > 0 {
		return fmt.Sprintf("%s%%%d", strings.Join(runs, ","), limit)
	}
	return strings.Join(runs, ",")
}

// optionsOf returns a job's request in the lab's terms, less what its user may not ask for.
func (p *player) optionsOf(j *job) ([]string, error) {
	request := j.request
	if p.flat {
		flatten(&request)
	}
	if j.wasRunning() {
		j.pin(&request, p.flat)
	}
	if len(p.machine.Partitions) == 0 {
		request.Partition = ""
	}
	if begin, set := request.Begin.Get(); set {
		request.Begin = opt.Of(begin + p.shift)
		p.expect(begin)
	}
	if deadline, set := request.Deadline.Get(); set {
		request.Deadline = opt.Of(deadline + p.shift)
	}
	dependency, err := depend.Parse(request.Dependency)
	if err != nil {
		return nil, j.Errorf("dependency: %w", err)
	}
	dependency, possible, absent := p.targets.rewrite(dependency)
	p.Remarks.Count(absent, "dependency", "on a job that Slurm does not have, so taken as satisfied")
	request.Dependency = dependency.String()
	if !possible {
		j.doomed, request.Held = true, true
	}
	request.FixedPriority = opt.Int{}
	if request.Nice.Or(0) < 0 {
		request.Nice = opt.Int{}
	}
	return sbatch.Args(&request), nil
}

// grantPrivileges sets what only an administrator may.
func (p *player) grantPrivileges(batch []*job) error {
	j := batch[0]
	var settings []string
	if request := &j.request; request.FixedPriority.IsSet() && !request.Held && !j.doomed {
		settings = append(settings, "Priority="+request.FixedPriority.String())
	} else if request.Nice.Or(0) < 0 {
		settings = append(settings, "Nice="+request.Nice.String())
	}
	if credit := p.ageCredit(j); credit > 0 {
		settings = append(settings, fmt.Sprint("SiteFactor=", credit))
		p.Remarks.Count(int64(len(batch)), "pending job", "given their age as a site factor, which unlike age has no cap")
	}
	if len(settings) == 0 {
		return nil
	}
	return unlessRefused(p.admin(append([]string{"scontrol", "update", fmt.Sprint("JobId=", j.slurm.id)}, settings...)...))
}

func (p *player) cancel(j *job) error { return unlessRefused(p.admin("scancel", j.slurm.String())) }

// unlessRefused ignores Slurm's refusal of a request. It is for requests that fail only when the job is past the point
// where they matter.
func unlessRefused(err error) error {
	if _, refused := refusal(err); refused {
		return nil
	}
	return err
}
