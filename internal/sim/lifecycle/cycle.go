package lifecycle

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// cycleFinder refuses jobs that depend on each other. Every cycle has a link to a job that
// comes later, so only the dependencies that lead to such a link are kept.
type cycleFinder struct {
	targets map[int64][]int64
	awaited map[int64]bool // Named before they came.
}

func (c *cycleFinder) add(job *trace.Job, dependency depend.Spec, seen func(id int64) bool) error {
	name := job.ArrayID.Or(job.ID)
	var targets []int64
	for _, condition := range dependency.Conditions {
		switch id := condition.Target; {
		case condition.Kind == depend.Singleton, condition.Task.IsSet() && id == name:
		case id == name || id == job.ID || !seen(id):
			put(&c.awaited, id, true)
			targets = append(targets, id)
		case c.targets[id] != nil:
			targets = append(targets, id)
		}
	}
	for _, id := range slices.Compact([]int64{name, job.ID}) {
		if len(targets) > 0 {
			put(&c.targets, id, targets)
		}
		if !c.awaited[id] {
			continue
		}
		if path := c.pathTo(id, targets, map[int64]bool{}); path != nil {
			slices.Reverse(path)
			return fmt.Errorf("these jobs wait for each other in a cycle: %s", remark.List(path))
		}
	}
	return nil
}

// pathTo returns the jobs on a way from some targets to the goal, last first.
func (c *cycleFinder) pathTo(goal int64, targets []int64, visited map[int64]bool) []string {
	for _, id := range targets {
		if id == goal {
			return []string{strconv.FormatInt(id, 10)}
		}
		if visited[id] {
			continue
		}
		visited[id] = true
		if path := c.pathTo(goal, c.targets[id], visited); path != nil {
			return append(path, strconv.FormatInt(id, 10))
		}
	}
	return nil
}
