package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// priorityScope is the names that Options.Priority may use beside a job's request: the present
// time, and the seconds since the job became eligible.
var priorityScope = query.Scope{Variables: []string{"now", "age"}}

func (o *Options) compilePriority() (*query.Expr, error) {
	if o.Priority == "" {
		return nil, nil
	}
	scope := priorityScope
	scope.Seed = o.Seed
	formula, err := scope.Formula(o.Priority)
	if err != nil {
		return nil, fmt.Errorf("--priority: %w", err)
	}
	for _, name := range formula.Reads() {
		if trace.IsFuture(name) {
			return nil, fmt.Errorf("--priority: a scheduler cannot know a waiting job's %s; use its request (time_limit, cpus), age or now", name)
		}
	}
	return formula, nil
}

// Draws reports whether a run depends on the seed.
func (o *Options) Draws() bool { return strings.Contains(o.Priority, "random") }

// OnlyRanks reports whether an assignment, as --set takes it, is about the priorities that an expression replaces.
func OnlyRanks(assignment string) bool {
	key, _, _ := strings.Cut(strings.ToLower(assignment), "=")
	key = key[strings.LastIndexByte(key, '.')+1:]
	return strings.HasPrefix(key, "priorityweight") || strings.HasPrefix(key, "fairshare") ||
		slices.Contains([]string{"prioritymaxage", "priorityfavorsmall", "priorityjobfactor"}, key)
}

// ranking returns nil where no expression orders the queue.
func (o *Options) ranking(e *engine.Engine) (func(job *engine.Job, at int64) (float64, error), error) {
	formula, err := o.compilePriority()
	if formula == nil {
		return nil, err
	}
	reads := formula.Reads()
	changes := slices.Contains(reads, "now") || slices.Contains(reads, "age")
	type known struct {
		order    int64
		priority float64
	}
	var bySlot []known
	return func(job *engine.Job, at int64) (float64, error) {
		last := engine.At(&bySlot, job)
		if last.order == job.Order && !changes && !job.HadUpdates() {
			return last.priority, nil
		}
		request := job.Request()
		priority, present, err := formula.Number(&request, float64(at), float64(at-job.EligibleAt))
		if !present && last.order != job.Order {
			e.Remarks.Count(1, "job", "priority 0, because --priority needs a field that they lack or divides by zero")
		}
		*last = known{job.Order, priority}
		return priority, err
	}, nil
}
