package editor

import (
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// renumbering changes job ids wherever a record holds one.
type renumbering struct{ change func(id int64) int64 }

func (n renumbering) rewrite(record trace.Record) {
	switch r := record.(type) {
	case *trace.Job:
		merge.Renumber(r, n.change)
	case *trace.JobUpdate:
		r.Job = n.change(r.Job)
	case *trace.Queued:
		r.Job = n.change(r.Job)
	case *trace.PayloadSample:
		r.Job = n.change(r.Job)
	case *trace.Process:
		r.Job = n.change(r.Job)
	case *trace.NodeState:
		r.Jobs, r.Reservations = mapList(r.Jobs, n.rewriteWord), mapList(r.Reservations, n.rewriteWord)
	}
}

func (n renumbering) rewriteWord(word string) string {
	if id, err := strconv.ParseInt(word, 10, 64); err == nil {
		return strconv.FormatInt(n.change(id), 10)
	}
	return word
}

// mapList changes each item of a comma list.
func mapList(list string, change func(string) string) string {
	if list == "" {
		return ""
	}
	items := strings.Split(list, ",")
	for i, item := range items {
		items[i] = change(strings.TrimSpace(item))
	}
	return strings.Join(items, ",")
}

// targetsOf lists the ids that a job depends on. A dependency that cannot be read has none.
func targetsOf(job *trace.Job) []int64 {
	if job.Dependency == "" {
		return nil
	}
	dependency, _ := depend.Parse(job.Dependency) // The simulator reports it.
	var targets []int64
	for _, condition := range dependency.Conditions {
		if condition.Kind != depend.Singleton {
			targets = append(targets, condition.Target)
		}
	}
	return targets
}

// highestNumber is the highest id that a job has or names. A fresh id lies above every job's.
func highestNumber(job *trace.Job) int64 {
	highest := max(job.ID, job.ArrayID.Or(0), job.HetID.Or(0))
	for _, target := range targetsOf(job) {
		highest = max(highest, target)
	}
	return highest
}
