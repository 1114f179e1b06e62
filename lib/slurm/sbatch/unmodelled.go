package sbatch

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Unmodelled lists the options of a job that Slurm schedules by and that a simulation cannot follow:
// those that an importer has noted, and unknown fields that are named after one, such as core_spec.
func Unmodelled(job *trace.Job) (options []string) {
	if job.Unmodelled != "" {
		options = cluster.SplitWords(job.Unmodelled)
	}
	for _, member := range job.Extra {
		name := strings.ReplaceAll(member.Name, "_", "-")
		if strings.HasPrefix(name, "tasks-") {
			name = "n" + name
		}
		if o := byName[name]; o != nil && o.unmodelled && !slices.Contains(options, "--"+name) {
			options = append(options, "--"+name)
		}
	}
	return options
}
