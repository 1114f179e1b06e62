package acctdb

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
)

var stepColumns = strings.Fields(`user_sec sys_sec user_usec sys_usec nodes_alloc task_cnt max_rss ave_rss
	tres_usage_in_max tres_usage_in_tot`)

// readSteps sums each run of a job's steps, and sorts the sums in beside the job.
func (h *reader) readSteps() error {
	steps, err := h.clusterTable("step")
	if number := serverError(err); number == errTableDenied || number == errColumnDenied {
		h.Remarks.Sayf("the step table may not be read, so the jobs lack their used CPU time and peak memory")
		return nil
	} else if err != nil || !steps.exists() {
		return err
	}
	var job [2]int64 // Its id and submit time.
	var sum history.Use
	flush := func() error {
		if sum == (history.Use{}) {
			return nil
		}
		return h.jobs.AddUse(job[0], job[1], sum)
	}
	query := fmt.Sprintf("SELECT %s, %s FROM %s JOIN %s USING (job_db_inx) WHERE %s",
		h.jobTable.list(jobColumns[:2]...), steps.list(stepColumns...), h.jobTable.quoted, steps.quoted, h.jobFilter())
	err = h.query(query, func(c cells) error {
		if next := [2]int64{c.number(), c.time()}; next != job {
			if err := flush(); err != nil {
				return err
			}
			job, sum = next, history.Use{}
		}
		sum.Add(stepUse(c))
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

func stepUse(c cells) (use history.Use) {
	const kib = 1 << 10
	use.CPUMicroseconds = (cpuSeconds(c.number())+cpuSeconds(c.number()))*1e6 + count(c.number()) + count(c.number())
	use.Nodes, use.Tasks = count(c.number()), count(c.number())
	use.LargestTask, use.MeanTask = count(c.number())*kib, count(c.number())*kib
	use.LargestTask = max(use.LargestTask, memoryIn(c.text()))
	use.AllTasks = memoryIn(c.text())
	return use
}

// cpuSeconds is 0 for Slurm's marks. The column has 64 bits, and a wide job passes 32.
func cpuSeconds(n int64) int64 {
	const maxSeconds = 1 << 39
	if n < 0 || n > maxSeconds || n == noValue || n == infinite {
		return 0
	}
	return n
}

// memoryIn returns the bytes in a step's list of TRES.
func memoryIn(list string) int64 {
	_, amount := history.CutTRES(list, memoryTRES)
	if bytes := toNumber(amount); bytes > 0 && bytes < 1<<53 {
		return bytes
	}
	return 0
}
