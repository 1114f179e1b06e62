package batch_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const gpuMachine = `{"type":"settings","select_type":"select/cons_tres","def_mem_per_cpu":500}
{"type":"node","names":"n[1-3]","cpus":16,"sockets":2,"cores_per_socket":4,"threads_per_core":2,"memory":32000,"gres":"gpu:4"}
{"type":"partition","name":"p","nodes":"ALL","default":true}
{"type":"partition","name":"g","nodes":"ALL","def_cpu_per_gpu":3,"def_mem_per_gpu":2000}
`

// The allocations are those that Slurm 22.05.8 and 25.11.7 gave each request on the empty machine.
func TestRequestsGetWhatSlurmGaveThem(t *testing.T) {
	for _, c := range []struct{ request, old, recent string }{
		{`"tasks":1,"min_cpus":5`, "n1 6 3000", "n1 2 1000"},
		{`"tasks":1,"cpus_per_task":3,"threads_per_core":1,"mem_per_cpu":1000`, "n1 6 3000", ""},
		{`"gpus":6,"cpus_per_gpu":2`, "n[1-2] 12 6000 gpu:6", "n[1-2] 16 8000 gpu:6"},
		{`"gpus":6,"nodes":2,"cpus_per_gpu":3,"mem_per_gpu":1000`, "n[1-2] 18 6000 gpu:6", "n[1-2] 24 6000 gpu:6"},
		{`"gpus":6,"tasks":6`, "n[1-2] 8 4000 gpu:6", "n[1-2] 6 3000 gpu:6"},
		{`"tasks":3,"gpus_per_task":2,"cpus_per_gpu":2`, "n[1-2] 12 6000 gpu:6", "n[1-2] 16 8000 gpu:6"},
		{`"nodes":2,"tasks_per_node":2,"gpus_per_task":1,"cpus_per_gpu":2`, "n[1-2] 8 4000 gpu:4", ""},
		{`"gres":"gpu:1","tasks":6,"cpus_per_gpu":2`, "n1 6 3000 gpu:1", "n[1-3] 6 3000 gpu:3"},
		{`"gres":"gpu:1","tasks":8,"partition":"g"`, "n1 8 2000 gpu:1", "n[1-2] 8 4000 gpu:2"},
		{`"gpus":5,"tasks":5,"nodes":2,"partition":"g"`, "n[1-2] 16 10000 gpu:5", "n[1-2] 24 10000 gpu:5"},
	} {
		for version, want := range map[string]string{"22.05": c.old, "25.11": cmp.Or(c.recent, c.old)} {
			input := gpuMachine + `{"id":1,"submit":0,"duration":5,` + c.request + "}"
			job := simtest.Records[*trace.Job](run(t, []byte(input), batch.Options{SlurmVersion: version}, sim.Options{}))[0]
			if got := strings.TrimSpace(fmt.Sprint(job.Nodelist, " ", job.Alloc.CPUs, " ", job.Alloc.Memory, " ", job.Alloc.Gres)); got != want {
				t.Errorf("%s under %s: got %s, want %s", c.request, version, got, want)
			}
		}
	}
}

// In each case every job runs for 10 minutes. The wanted waits are in whole such runs, and -1 is for ever.
func TestWhoWaits(t *testing.T) {
	const node = `{"type":"node","names":"n1","cpus":8,"memory":8000}` + "\n"
	const tree = `{"type":"association","account":"top"}
		{"type":"association","account":"sub","parent":"top"}
		{"type":"partition","name":"p","nodes":"ALL","default":true,"allow_accounts":["top"]}`
	const suspends = `"preempt_type":"preempt/partition_prio","preempt_mode":["SUSPEND","GANG"],"preempt_exempt_time":900`
	const tiers = `{"type":"partition","name":"low","nodes":"ALL","default":true}
		{"type":"partition","name":"high","nodes":"ALL","priority_tier":2}`
	for _, c := range []struct {
		name, version, settings, machine string
		jobs                             []string
		waits                            []int64
	}{
		{"AllowAccounts names one account", "22.05", "", node + tree, []string{`"account":"top"`, `"account":"sub"`}, []int64{0, -1}},
		{"and later those below it", "23.02", "", node + tree, []string{`"account":"top"`, `"account":"sub"`}, []int64{0, 0}},
		{"AllowQos overrides DenyQos", "", "", node + `{"type":"partition","name":"p","nodes":"ALL","default":true,"allow_qos":["a"],"deny_qos":["a"]}`,
			[]string{`"qos":"a"`, `"qos":"b"`}, []int64{0, -1}},
		{"a partition's default memory of 0 is none", "", "", node + `{"type":"partition","name":"p","nodes":"ALL","default":true,"def_mem_per_cpu":0}`,
			[]string{`"tasks":1`, `"tasks":1`}, []int64{0, 0}},
		{"a GPU's type", "", "", `{"type":"node","names":"n1","cpus":8,"gres":"gpu:v100:1,gpu:h100:1"}`,
			[]string{`"gpus":1,"gpu_type":"h100"`, `"gpus":1,"gpu_type":"h100"`}, []int64{0, 1}},
		{"shards or the whole GPU", "", "", `{"type":"node","names":"n1","cpus":8,"gres":"gpu:1,shard:4"}`,
			[]string{`"gres":"shard:1"`, `"gres":"shard:3"`, `"gres":"gpu:1"`}, []int64{0, 0, 1}},
		{"shards come from one GPU", "", "", `{"type":"node","names":"n1","cpus":8,"gres":"gpu:2,shard:8"}`,
			[]string{`"gres":"shard:3"`, `"gres":"shard:3"`, `"gres":"shard:2"`}, []int64{0, 0, 1}},
		{"MPS runs on one GPU", "", "", `{"type":"node","names":"n1","cpus":8,"gres":"gpu:2,mps:200"}`,
			[]string{`"gres":"mps:60"`, `"gres":"gpu:1"`, `"gres":"mps:60"`}, []int64{0, 0, 1}},
		{"a GRES that is not consumed", "", "", `{"type":"node","names":"n1","cpus":8,"gres":"lustre:no_consume:1"}`,
			[]string{`"gres":"lustre:1"`, `"gres":"lustre:1"`, `"gres":"lustre:2"`}, []int64{0, 0, -1}},
		{"either license", "", `"licenses":"a:1,b:1"`, node,
			[]string{`"licenses":"a|b"`, `"licenses":"a|b"`, `"licenses":"a|b"`}, []int64{0, 0, 1}},
		{"either QOS", "", `"accounting_storage_enforce":["limits"]`,
			node + `{"type":"qos","name":"a","grp_jobs":1}` + "\n" + `{"type":"qos","name":"b","grp_jobs":1}`,
			[]string{`"qos":"a,b"`, `"qos":"a,b"`, `"qos":"a,b"`}, []int64{0, 0, 1}},
		{"relative limits are percentages", "", `"accounting_storage_enforce":["limits"]`,
			node + `{"type":"qos","name":"normal","flags":["Relative"],"grp_tres":{"cpu":50}}`,
			[]string{`"tasks":4`, `"tasks":1`, `"tasks":5`}, []int64{0, 1, -1}},
		{"a limit factor scales an association's limits", "", `"accounting_storage_enforce":["limits"]`,
			node + `{"type":"qos","name":"normal","limit_factor":2}
			{"type":"association","account":"a","grp_tres":{"cpu":2}}
			{"type":"association","account":"a","user":"u"}`,
			[]string{`"user":"u","tasks":4`, `"user":"u"`}, []int64{0, 1}},
		{"a usage factor scales running minutes", "", `"accounting_storage_enforce":["limits"]`,
			node + `{"type":"qos","name":"free","usage_factor":0,"grp_tres_run_mins":{"cpu":15}}
			{"type":"qos","name":"full","grp_tres_run_mins":{"cpu":15}}`,
			[]string{`"qos":"free"`, `"qos":"free"`, `"qos":"full"`, `"qos":"full"`}, []int64{0, 0, 0, 1}},
		{"no job is exempt from suspension", "25.11", suspends, node + tiers, []string{`"tasks":8`, `"tasks":8,"partition":"high"`}, []int64{0, 0}},
		{"until 26.05", "26.05", suspends, node + tiers, []string{`"tasks":8`, `"tasks":8,"partition":"high"`}, []int64{0, 1}},
		{"a reservation frees its jobs under the flag as Slurm prints it", "", "",
			node + `{"type":"reservation","name":"r","start":0,"end":620,"nodes":"n1","flags":"NO_HOLD_JOBS_AFTER_END"}`,
			[]string{`"tasks":8,"reservation":"r"`, `"tasks":9,"cancel":99`, `"tasks":8,"reservation":"r","begin":630`}, []int64{0, -1, 1}},
	} {
		input := `{"type":"settings","select_type":"select/cons_tres","def_mem_per_cpu":100,"priority_type":"priority/basic"` +
			strings.TrimSuffix(","+c.settings, ",") + "}\n" + c.machine + "\n"
		for i, job := range c.jobs {
			input += fmt.Sprintf(`{"id":%d,"submit":%d,"duration":600,"time_limit":600,%s}`+"\n", i+1, 10*i, job)
		}
		var waits []int64
		for _, job := range simtest.Records[*trace.Job](run(t, []byte(input), batch.Options{SlurmVersion: c.version}, sim.Options{})) {
			waits = append(waits, (job.Start.Or(-1000)+100)/600)
		}
		if !slices.Equal(waits, c.waits) {
			t.Errorf("%s: the jobs wait %v, want %v", c.name, waits, c.waits)
		}
	}
}

// Slurm 26.05.3 ran the jobs in this order. Had it merged the tied accounts, a2, who has used most, would be last.
func TestFairTreeKeepsTiedAccountsApart(t *testing.T) {
	input := `{"type":"settings","priority_weight_fairshare":1000,"priority_calc_period":60}
		{"type":"node","names":"n1","cpus":1}
		{"type":"association","account":"a","shares":0}
		{"type":"association","account":"b","shares":0}
		{"id":1,"user":"a1","submit":100,"duration":200}`
	for i, user := range []string{"a2", "b2", "b1", "a1"} {
		input += fmt.Sprintf(`
			{"type":"association","account":"%.1[1]s","user":%[1]q}
			{"type":"usage","account":"%.1[1]s","user":%[1]q,"start":0,"end":0,"tres_seconds":{"billing":%[2]d000}}
			{"id":%[3]d,"user":%[1]q,"submit":%[4]d,"duration":10}`, user, []int{990, 600, 400, 10}[i], i+2, 120+10*i)
	}
	jobs := simtest.Records[*trace.Job](run(t, []byte(input), batch.Options{}, sim.Options{}))
	slices.SortFunc(jobs, func(a, b *trace.Job) int { return cmp.Compare(a.Start.Or(0), b.Start.Or(0)) })
	var order []string
	for _, job := range jobs {
		order = append(order, job.User)
	}
	if want := []string{"a1", "a1", "a2", "b1", "b2"}; !slices.Equal(order, want) {
		t.Errorf("the users ran in the order %v, want %v", order, want)
	}
}
