package output

import (
	"iter"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// takeArray reads the tasks that one record stands for, such as 2-9%2 or 1,5-11:2.
func (r *reported) takeArray(remarks *remark.Log) error {
	list, throttle, throttled := strings.Cut(strings.Trim(r.arrayTasks, "[]"), "%")
	if list == "" {
		return nil
	}
	if limit, err := parseNumber(throttle); throttled && err == nil {
		r.ArrayLimit = opt.Positive(limit)
	}
	if comma := strings.LastIndex(list, ","); comma > 0 && strings.HasSuffix(list, "...") {
		list = list[:comma]
		remarks.Count(1, "array", "Slurm cut the list of waiting tasks short, so some are missing; save it with SLURM_BITSTR_LEN=0")
	}
	tasks, err := sbatch.ArrayTasks(list)
	if err == nil {
		r.ArrayTask, r.remainder = opt.Of(tasks[0]), list
	}
	return err
}

// Expand yields the job, or each task of an array's remainder. As in Slurm, the last task keeps the
// record's id; the others are numbered from nextID, which it moves on. The job yielded is reused.
func (j *Job) Expand(nextID *int64) iter.Seq[*trace.Job] {
	return func(yield func(*trace.Job) bool) {
		job := j.Job
		if j.remainder == "" {
			yield(&job)
			return
		}
		tasks, _ := sbatch.ArrayTasks(j.remainder) // It was read once already.
		for i, task := range tasks {
			job.ArrayTask, job.ID = opt.Of(task), j.ID
			if i+1 < len(tasks) {
				job.ID = *nextID
				*nextID++
			}
			if !yield(&job) {
				return
			}
			job.ExpectedStart = opt.Int{} // Slurm's estimate is for the first.
		}
	}
}
