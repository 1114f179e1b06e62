package bsc

import (
	"encoding/json"
	"fmt"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// keptMember is where a job keeps those numbers of its record that recordOf cannot tell from the
// job, such as which of 0, 1 and -2 stood for "one CPU a task". It is what makes an export exact.
const keptMember = "bsc"

// repeatedID is the name under which a job keeps an id that its file repeats.
const repeatedID = "job_id"

type number struct {
	name  string
	value *int64
}

func (r *record) numbers() [9]number {
	return [...]number{
		{"wclimit", &r.Limit}, {"tasks", &r.Tasks}, {"cpus_per_task", &r.CPUsPerTask}, {"tasks_per_node", &r.TasksPerNode},
		{"min_nodes", &r.MinNodes}, {"min_cpus", &r.MinCPUs}, {"memory", &r.Memory},
		{"shared", &r.Shared}, {"executable", &r.Executable},
	}
}

func differences(stored, derived *record, repeated bool) opt.Extra {
	var kept []byte
	if repeated {
		kept = fmt.Appendf(kept, `,%q:"%d"`, repeatedID, stored.ID)
	}
	others := derived.numbers()
	for i, n := range stored.numbers() {
		if *n.value != *others[i].value {
			kept = fmt.Appendf(kept, `,%q:"%d"`, n.name, *n.value) // As a string, because jq would round the memory's 64 bits.
		}
	}
	if kept == nil {
		return nil
	}
	return opt.Extra{{Name: keptMember, JSON: "{" + string(kept[1:]) + "}"}}
}

// restore puts back each kept number that the job has not since been changed to contradict.
func (v variant) restore(r *record, job *trace.Job) {
	text, has := job.Extra.Get(keptMember)
	var kept map[string]json.Number
	if !has || json.Unmarshal([]byte(text), &kept) != nil {
		return
	}
	if id, err := kept[repeatedID].Int64(); err == nil && job.SourceID == opt.Of(id) {
		r.ID = id
	}
	original := *r
	for _, n := range original.numbers() {
		if value, err := kept[n.name].Int64(); err == nil {
			*n.value = value
		}
	}
	var again trace.Job
	v.toJob(&original, &again)
	derived := v.recordOf(&again)
	if derived.size == r.size && again.RequestedCPUs() == job.RequestedCPUs() {
		r.size = original.size
	}
	if derived.Limit == r.Limit {
		r.Limit = original.Limit
	}
	if derived.Memory == r.Memory {
		r.Memory = original.Memory
	}
	if derived.Shared == r.Shared {
		r.Shared = original.Shared
	}
	r.Executable = original.Executable
}
