package live_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/live"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const token = "open-sesame"

// restd stands in for a slurmrestd that offers one version.
func restd(version string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-SLURM-USER-TOKEN") != token:
			w.WriteHeader(http.StatusUnauthorized)
		case path.Base(path.Dir(r.URL.Path)) != version:
			http.NotFound(w, r)
		case path.Base(r.URL.Path) != "ping":
			http.ServeFile(w, r, "testdata/rest/"+path.Base(r.URL.Path)+".json")
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc, token string, timeout time.Duration) live.Source {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	source, err := live.NewREST(server.URL, token, timeout)
	must(t, err)
	return source
}

func TestREST(t *testing.T) {
	r := snap(t, serve(t, restd("v0.0.45"), token, 0), live.Options{Durations: live.Elapsed})
	same(t, "the time", r.header.AsOf, opt.Of(2000))
	wide := r.job(t, 20)
	same(t, "a job that was suspended from 1200 to 1500", []opt.Int{wide.Duration, wide.Suspended, wide.GPUs}, []opt.Int{opt.Of(600), opt.Of(300), opt.Of(3)})
	same(t, "its allocation", wide.Alloc,
		trace.Alloc{Partition: "main", CPUs: opt.Of(6), Nodes: opt.Of(2), Memory: opt.Of(600), Gres: "gpu:1,gpu:a100:2", CPUsPerNode: "4,2"})
	first := trace.Job{
		ID: 30, Name: "sweep", User: "1002", Account: "phys", Partition: "main", QOS: "short", Submit: 1200,
		Duration: opt.Of(7200), DurationIs: trace.Guess, TimeLimit: opt.Of(0), MemPerGPU: opt.Of(500),
		Gres: "gpu:2", Exclusive: true, Nice: opt.Of(-5), Dependency: "afterany:20", ArrayID: opt.Of(21), ArrayTask: opt.Of(1), ArrayLimit: opt.Of(3),
		Outcome: trace.Outcome{State: trace.Pending, Reason: "Dependency", Priority: opt.Of(70)}, ExpectedStart: opt.Of(5000),
	}
	same(t, "an array's first task", r.job(t, 30), first)
	same(t, "its others", []opt.Int{r.job(t, 31).ArrayTask, r.job(t, 21).ArrayTask}, []opt.Int{opt.Of(4), opt.Of(8)})
	short := cluster.Words{"short"}
	same(t, "the machine", r.machine.Parts(), []cluster.Part{
		&cluster.Settings{
			ClusterName: "hpc", SlurmVersion: "26.05", PriorityType: "priority/multifactor", PriorityMaxAge: opt.Of(86400), Licenses: "solver@db:5",
			SelectTypeParameters: cluster.Words{"CR_Core_Memory"}, SchedulerParameters: cluster.SchedulerParameters{BfWindow: opt.Of(3600)},
		},
		&cluster.Node{Names: "c[1-3]", CPUs: 4, Memory: opt.Of(8000), Gres: "gpu:a100:2", GPUSockets: cluster.Words{"0", "0"}, Features: cluster.Words{"x"}},
		&cluster.Partition{
			Name: "main", Nodes: "c[1-3]", Default: true, MaxTime: opt.Of(7200), PriorityTier: opt.Of(3), JobDefaults: cluster.JobDefaults{DefMemPerCPU: opt.Of(512)},
		},
		&cluster.QOS{
			Name: "short", Flags: cluster.Words{"DenyOnLimit", "NoReserve"}, UsageFactor: opt.OfFloat(0.5), PreemptExemptTime: opt.Of(90),
			Limits: cluster.Limits{MaxWall: opt.Of(14400)}, MaxTRESPerUser: cluster.TRES{"cpu": 8, "gres/gpu": 4},
		},
		&cluster.Association{Account: "phys", Shares: opt.Of(7), QOS: short},
		&cluster.Association{Account: "phys", User: "ann", Default: true, Shares: opt.Of(1), MaxJobs: opt.Of(2)},
		&cluster.Association{Account: "phys", User: "1002"},
		&cluster.Usage{Account: "phys", Start: 2000, End: 2000, TRESSeconds: cluster.TRES{"billing": 300}},
		&cluster.Usage{Account: "phys", User: "ann", Start: 2000, End: 2000, TRESSeconds: cluster.TRES{"billing": 600}},
	})
	same(t, "the reservation", r.events[0], &trace.Reservation{Name: "fix", Start: 7000, End: 8000, Nodes: "c[1-3]", Users: "root", Flags: "MAINT"})
}

// recordedRestd gives the whole answers of slurmrestd 26.05.3 in mid-run, but for one that it does not offer.
func recordedRestd(without string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(path.Dir(r.URL.Path)) + "-" + path.Base(r.URL.Path)
		if name == "v0.0.45-ping" {
			return
		}
		answer, err := os.ReadFile("testdata/slurmrestd-26.05/" + name + ".json.gz")
		if err != nil || name == without {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(answer)
	}
}

// The expected options are those that were given to sbatch.
func TestARecordedSlurmrestd2605(t *testing.T) {
	for _, without := range []string{"", "v0.0.44-jobs"} {
		r := snap(t, serve(t, recordedRestd(without), token, 0), live.Options{})
		for id, want := range map[int64]string{
			1005: "--cpus-per-task=2 --gpus=6 --mem-per-gpu=12000 --time=15",
			1006: "--cpus-per-task=2 --mem=4000 --gres=gpu:a100:3 --time=20",
			1010: "--mem=4000 --gpus=5 --time=15",
			1011: "--gpus=6 --mem-per-gpu=2000 --time=15",
			1012: "--cpus-per-task=2 --mem=16000 --gpus=3 --time=20",
		} {
			job := r.job(t, id)
			job.Name, job.Account, job.Partition, job.QOS = "", "", "", ""
			job.Nodes, job.Tasks = opt.Int{}, opt.Int{} // Slurm fills these in.
			same(t, fmt.Sprint("job ", id), strings.Join(sbatch.Args(&job), " "), want)
		}
		same(t, "the GPUs on g1 and g2", r.job(t, 1005).Alloc.GPUsPerNode, "2,4")
		same(t, "an exclusive job", r.job(t, 1004).Exclusive, true)
		settings := r.machine.Settings
		same(t, "the settings", []any{settings.PriorityType, settings.DefMemPerCPU, settings.Licenses}, []any{"priority/basic", opt.Of(1000), "abc:3"})
		same(t, "the machine", []int{len(r.machine.Nodes), len(r.machine.Partitions), len(r.machine.QOS)}, []int{3, 2, 2})
	}
}

// The jobs are as 22.05.8 showed them under DefMemPerCPU=1000 and DefMemPerGPU=6000. Its slurmrestd shows neither setting.
func TestDefaultsAreLearntFromJobs(t *testing.T) {
	r := snap(t, savedText(t, `{"meta": {"Slurm": {"release": "22.05.8"}}, "partitions": [{"name": "p"}]}`, `{"jobs": [
		{"job_id": 1, "submit_time": 1, "job_state": "PENDING", "partition": "p", "flags": ["JOB_MEM_SET"], "memory_per_cpu": 500},
		{"job_id": 2, "submit_time": 1, "job_state": "PENDING", "partition": "p", "flags": [], "memory_per_cpu": 1000,
			"tres_per_node": "gres:gpu:2", "memory_per_tres": "gpu:6000"},
		{"job_id": 3, "submit_time": 1, "start_time": 1, "job_state": "RUNNING", "partition": "p", "flags": ["JOB_CPUS_SET"],
			"nodes": "g[1-2]", "node_count": 2, "cpus": 4, "tasks": 2, "minimum_cpus_per_node": 2, "tres_per_job": "gres:gpu:2",
			"tres_req_str": "cpu=2,node=1,gres/gpu=2", "tres_alloc_str": "cpu=4,node=2,gres/gpu=2"}]}`,
	), live.Options{})
	same(t, "the defaults", []opt.Int{r.machine.Settings.DefMemPerCPU, r.machine.Partitions[0].DefMemPerGPU}, []opt.Int{opt.Of(1000), opt.Of(6000)})
	same(t, "the memory by CPU", []opt.Int{r.job(t, 1).MemPerCPU, r.job(t, 2).MemPerCPU}, []opt.Int{opt.Of(500), {}})
	same(t, "a job that spread over two nodes", []opt.Int{r.job(t, 3).CPUsPerTask, r.job(t, 3).CPUsPerGPU}, []opt.Int{opt.Of(2), {}})
}

// 22.05.8 showed this for --ntasks=1 --cpus-per-task=3.
func TestAnEstimateOfMoreNodesThanTasks(t *testing.T) {
	job := snap(t, savedText(t, `{"jobs": [{"job_id": 1, "submit_time": 1, "job_state": "PENDING", "node_count": 2, "cpus": 3, "tasks": 1,
		"cpus_per_task": 3, "tres_req_str": "cpu=3,node=1"}]}`), live.Options{}).jobs[0]
	same(t, "the nodes, tasks and CPUs for each", []opt.Int{job.Nodes, job.Tasks, job.CPUsPerTask}, []opt.Int{opt.Of(1), opt.Of(1), opt.Of(3)})
}

// 22.05.8 showed the first for --ntasks=13, which had run on two nodes and then restarted on one.
func TestARequeuedJobNeedNotHaveTheNodesOfItsLastRun(t *testing.T) {
	for requested, want := range map[string]opt.Int{"cpu=13,node=1": {}, "cpu=13,node=2": opt.Of(2)} {
		r := snap(t, savedText(t, `{"jobs": [{"job_id": 1, "submit_time": 1, "job_state": "PENDING", "restart_cnt": 1,
			"node_count": 2, "cpus": 13, "tasks": 13, "tres_req_str": "`+requested+`"}]}`), live.Options{})
		same(t, requested, r.jobs[0].Nodes, want)
	}
}

// Until it has tested a job, 26.05 shows its estimate of the nodes as the most too.
func TestAnEstimateOfNodesIsNoLimit(t *testing.T) {
	for request, want := range map[string]opt.Int{
		`"node_count": 1, "max_nodes": 1, "tasks": 1, "tres_per_job": "gres/gpu:6"`:                                       {},
		`"node_count": 1, "max_nodes": 1, "tasks": 1, "tres_per_job": "gres/gpu:2", "submit_line": "sbatch -G2 a.sh"`:     {},
		`"node_count": 1, "max_nodes": 1, "tasks": 1, "tres_per_job": "gres/gpu:2", "submit_line": "sbatch -N1 -G2 a.sh"`: opt.Of(1),
		`"node_count": 1, "tasks": 1, "cpus_per_task": 2, "submit_line": "sbatch -c2 a.sh"`:                               {},
		`"node_count": 2, "max_nodes": 2, "tasks": 12, "tres_req_str": "cpu=12,node=1"`:                                   {},
		`"node_count": 2, "max_nodes": 2, "tasks": 12, "tres_req_str": "cpu=12,node=2"`:                                   opt.Of(2),
	} {
		r := snap(t, savedText(t, `{"nodes": [{"name": "g1", "cpus": 8, "gres": "gpu:4", "state": "idle"}, {"name": "g2", "cpus": 8, "gres": "gpu:4", "state": "idle"}]}`,
			`{"jobs": [{"job_id": 1, "submit_time": 1, "job_state": ["PENDING"], `+request+`}]}`), live.Options{})
		same(t, request, r.jobs[0].Nodes, want)
	}
}

func TestAnOlderSlurmrestdOnASocket(t *testing.T) {
	folder, err := os.MkdirTemp("", "") // A test's own folder can be too long for a socket's name.
	must(t, err)
	defer os.RemoveAll(folder)
	server := httptest.NewUnstartedServer(restd("v0.0.39"))
	must(t, server.Listener.Close())
	server.Listener, err = net.Listen("unix", filepath.Join(folder, "s"))
	must(t, err)
	server.Start()
	defer server.Close()
	source, err := live.NewREST("unix://"+filepath.Join(folder, "s"), token, 0)
	must(t, err)
	if r := snap(t, source, live.Options{}); len(r.jobs) != 4 || !strings.Contains(r.said, "settings are not known") {
		t.Errorf("got %d jobs, and the remarks:\n%s", len(r.jobs), r.said)
	}
}

// reset drops a connection without an answer.
func reset(w http.ResponseWriter, _ *http.Request) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.(*net.TCPConn).SetLinger(0)
		_ = connection.Close()
	}
}

func TestAResetConnectionIsTriedAgain(t *testing.T) {
	var calls atomic.Int32
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			reset(w, r)
			return
		}
		restd("v0.0.39")(w, r)
	}, token, 0)
	same(t, "the number of jobs", len(snap(t, source, live.Options{}).jobs), 4)
}

func TestSlurmrestd2205(t *testing.T) {
	named := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sun":"ann"}`)) + ".c2ln"
	var query url.Values
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-SLURM-USER-NAME") != "ann":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/slurmdb/v0.0.38/jobs":
			query = r.URL.Query()
			_, _ = io.WriteString(w, `{"jobs": []}`)
		case r.URL.Path == "/slurmdb/v0.0.38/qos":
			_, _ = io.WriteString(w, `{"meta": {"Slurm": {"cluster": "hpc"}}, "QOS": [{"name": "free", "usage_factor": 0.0}]}`)
		default:
			r.Header.Set("X-SLURM-USER-TOKEN", token)
			restd("v0.0.38")(w, r)
		}
	}, named, 0)
	r := snap(t, source, live.Options{Durations: live.History})
	same(t, "the QOS", r.machine.QOS[0], cluster.QOS{Name: "free", UsageFactor: opt.OfFloat(0)})
	same(t, "the query for past jobs", query, url.Values{"start_time": {"uts0"}, "skip_steps": {"true"}})
}

func TestValuesOf2605(t *testing.T) {
	r := snap(t, savedText(t, `{"slurm_conf": {"JobRequeue": false, "PriorityFlags": [], "PreemptMode": ["DISABLED"], "OverTimeLimit": 65535,
		"PreemptExemptTime": {"set": true, "infinite": false, "number": 300}, "JobDefaults": [{"type": ["DefCpuPerGPU"], "value": 4}],
		"MaxMemPerCPU": {"set": true, "infinite": false, "number": 8000}}}`,
		`{"partitions": [{"name": "p", "maximums": {"shares": 0}, "partition": {"exclusive": "NO", "oversubscribe": "NO"}}]}`,
		`{"jobs": [{"job_id": 1, "submit_time": 1, "job_state": ["PENDING"], "shared": [], "qos": "a,b", "submit_line": "sbatch --exclusive x"}]}`,
	), live.Options{})
	same(t, "the settings", r.machine.Settings, &cluster.Settings{
		JobRequeue: opt.Of(0), PriorityFlags: cluster.Words{"NO_FAIR_TREE"}, PreemptMode: cluster.Words{"OFF"}, OverTimeLimit: opt.Of(units.Unlimited),
		PreemptExemptTime: opt.Of(300), JobDefaults: cluster.JobDefaults{DefCPUPerGPU: opt.Of(4), MaxMemPerNode: opt.Of(8000)},
	})
	same(t, "nodes are given whole", r.machine.Partitions[0].OverSubscribe == "EXCLUSIVE", false)
	same(t, "the job", []any{r.jobs[0].Exclusive, r.jobs[0].QOS, len(r.machine.QOS)}, []any{true, "a,b", 2})
}

func TestRESTFailures(t *testing.T) {
	for want, source := range map[string]live.Source{
		"the token is missing, expired or wrong": serve(t, restd("v0.0.45"), "stale", 0),
		"offers no version":                      serve(t, restd("v0.0.99"), token, 0),
		"no answer within 50ms":                  serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, token, 50*time.Millisecond),
		"connection reset":                       serve(t, reset, token, 0),
		"302 Found":                              serve(t, http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP, token, 0),
		"500 Internal Server Error: bad (the token)": serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errors": [{"error": "bad `+token+`"}]}`, http.StatusInternalServerError)
		}, token, 0),
	} {
		if _, err := live.Take(t.Context(), source, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestWatchWritesChangesAndGaps(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var calls atomic.Int64
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "nodes" {
			switch calls.Add(1) { // The first is the snapshot's, and the next two find the same.
			case 4:
				w.WriteHeader(http.StatusBadGateway)
				return
			case 5:
				stop()
			}
		}
		restd("v0.0.45")(w, r)
	}, token, 0)
	snapshot, err := live.Take(ctx, source, nil)
	must(t, err)
	r := new(result)
	must(t, snapshot.Watch(ctx, r, live.Options{}, time.Hour, time.Millisecond))
	var states []trace.NodeState
	for _, event := range r.events {
		if state, isState := event.(*trace.NodeState); isState {
			state.Time = 0 // It follows the real clock.
			states = append(states, *state)
		}
	}
	same(t, "the states", states, []trace.NodeState{
		{Nodes: "c1", State: trace.ActivityBusy, Jobs: "20"}, {Nodes: "c2", State: trace.ActivityDraining, Jobs: "20"},
		{Nodes: "c3", State: trace.ActivityIdle, Reservations: "21"},
		{Nodes: "c[1-3]", State: trace.ActivityError}, {Nodes: "c[1-3]", State: trace.ActivityUnwatched},
	})
}
