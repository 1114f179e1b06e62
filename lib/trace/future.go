package trace

import (
	"strings"
	"sync"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// HideFuture removes all that no scheduler knows of a waiting job, and so leaves its request.
func (j *Job) HideFuture() {
	j.Duration, j.DurationIs, j.Resizes = opt.Int{}, "", nil
	j.Cancel, j.ExitCode, j.EndsAs = opt.Int{}, opt.Int{}, ""
	j.Use, j.Observed = Use{}, nil
	j.SetOutcome(Outcome{})
}

// IsFuture reports whether HideFuture removes the job field of this name, such as duration or alloc.cpus.
func IsFuture(name string) bool {
	outermost, _, _ := strings.Cut(name, ".")
	return futureFields()[outermost]
}

var futureFields = sync.OnceValue(func() map[string]bool {
	hidden := map[string]bool{}
	for _, field := range schema.Fields(&Job{}) {
		var job Job
		if field.SetExample(&job) {
			job.HideFuture()
			outermost, _, _ := strings.Cut(field.Name, ".")
			hidden[outermost] = !field.IsSet(&job)
		}
	}
	return hidden
})
