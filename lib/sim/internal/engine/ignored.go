package engine

import (
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// noteIgnored says which of a job's options play no part in this run.
func (e *Engine) noteIgnored(job *trace.Job) {
	for _, option := range sbatch.Unmodelled(job) {
		e.Remarks.Count(1, "job", "simulated without "+option+", which is not modelled")
	}
}
