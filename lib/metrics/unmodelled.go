package metrics

import (
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// OptionCounts counts jobs by an option of sbatch, such as --tmp.
type OptionCounts map[string]int64

func (c *OptionCounts) add(job *trace.Job) {
	if !job.Simulated {
		return
	}
	for _, option := range sbatch.Unmodelled(job) {
		if *c == nil {
			*c = OptionCounts{}
		}
		(*c)[option]++
	}
}
