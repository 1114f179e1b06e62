package sacct_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// site has nodes with threads, and nodes with GPUs in a plain partition and in one with defaults by GPU.
var site = &cluster.Machine{
	Settings: &cluster.Settings{
		SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core_Memory"}, JobDefaults: cluster.JobDefaults{DefMemPerCPU: opt.Of(1000)},
	},
	Nodes: []cluster.Node{
		{Names: "c[1-2]", CPUs: 16, Sockets: opt.Of(2), CoresPerSocket: opt.Of(4), ThreadsPerCore: opt.Of(2), Memory: opt.Of(64000)},
		{Names: "g[1-2]", CPUs: 16, Memory: opt.Of(64000), Gres: "gpu:h100:4"},
	},
	Partitions: []cluster.Partition{
		{Name: "p", Nodes: "ALL", Default: true},
		{Name: "def", Nodes: "g[1-2]", JobDefaults: cluster.JobDefaults{DefCPUPerGPU: opt.Of(4), DefMemPerGPU: opt.Of(8000)}},
	},
}

func readJobs(t *testing.T, machine *cluster.Machine, text string) (jobs []*trace.Job) {
	t.Helper()
	var out trace.Buffer
	reader := sacctfile.Reader{Machine: machine}
	if err := reader.ReadStream(strings.NewReader(strings.ReplaceAll(text, "\t", "")), "dump", time.UTC, nil, &out); err != nil {
		t.Fatal(err)
	}
	for _, record := range out.Records {
		jobs = append(jobs, record.(*trace.Job))
	}
	return jobs
}

// The amounts are those that Slurm 22.05 records for the options in each name.
func TestRequestsGiveWhatWasHeld(t *testing.T) {
	for name, c := range map[string]struct {
		machine   *cluster.Machine
		row, want string
	}{
		"a type that is not accounted": {site, "p|g1|cpu=1,gres/gpu=1,mem=4G,node=1|cpu=1,gres/gpu=1,mem=4G,node=1|sbatch --gres=gpu:h100:1 a.sh",
			"--mem=4096 --gres=gpu:h100:1"},
		"--cpus-per-gpu in the script": {site, "p|g1|cpu=1,gres/gpu=1,mem=4000M,node=1|cpu=4,gres/gpu=1,mem=4000M,node=1|",
			"--nodes=1 --ntasks=1 --mem=4000 --gres=gpu:1 --cpus-per-gpu=4"},
		"--cpus-per-gpu on an unknown machine": {nil, "p|g1|cpu=1,gres/gpu=1,mem=32G,node=1|cpu=16,gres/gpu=1,mem=32G,node=1|",
			"--nodes=1 --ntasks=1 --mem=32768 --gres=gpu:1 --cpus-per-gpu=16"},
		"--mem-per-gpu in the script": {site, "p|g1|cpu=1,gres/gpu=2,mem=1000M,node=1|cpu=1,gres/gpu=2,mem=16000M,node=1|",
			"--nodes=1 --ntasks=1 --gres=gpu:2 --mem-per-gpu=8000"},
		"the partition's defaults by GPU": {site, "def|g1|cpu=1,gres/gpu=1,mem=1000M,node=1|cpu=4,gres/gpu=1,mem=8000M,node=1|",
			"--nodes=1 --ntasks=1 --gres=gpu:1"},
		"--cpus-per-task in the script beats the default": {site, "def|g1|cpu=2,gres/gpu=1,mem=2000M,node=1|cpu=2,gres/gpu=1,mem=8000M,node=1|",
			"--nodes=1 --ntasks=2 --cpus-per-task=1 --gres=gpu:1"},
		"the same defaults as 26.05 records them": {site, "def|g[1-2]|cpu=1,gres/gpu=6,mem=48000M,node=1|cpu=32,gres/gpu=6,mem=48000M,node=2|sbatch -G6 a.sh",
			"--gpus=6"},
		"--gpus that one node held": {site, "p|g1|cpu=2,gres/gpu=2,mem=2000M,node=1|cpu=2,gres/gpu=2,mem=2000M,node=1|sbatch -G2 -c2 a.sh",
			"--cpus-per-task=2 --mem-per-cpu=1000 --gpus=2"},
		"--gpus over two nodes": {site, "p|g[1-2]|cpu=2,gres/gpu=5,mem=2000M,node=2|cpu=2,gres/gpu=5,mem=2000M,node=2|",
			"--nodes=2 --ntasks=2 --mem-per-cpu=1000 --gpus=5"},
		"--hint=nomultithread in the script": {site, "p|c1|cpu=4,mem=4000M,node=1|cpu=8,mem=4000M,node=1|",
			"--nodes=1 --ntasks=4 --threads-per-core=1 --mem-per-cpu=1000"},
		"--hint=nomultithread on a whole node": {site, "p|c1|cpu=8,mem=8000M,node=1|cpu=16,mem=8000M,node=1|",
			"--nodes=1 --ntasks=8 --threads-per-core=1 --mem-per-cpu=1000"},
		"--hint=nomultithread on an unknown machine": {nil, "p|c1|cpu=4,mem=4G,node=1|cpu=8,mem=4G,node=1|sbatch -n4 --hint=nomultithread a.sh",
			"--nodes=1 --ntasks=4 --cpus-per-task=2 --mem=4096"},
		"rounding to a core": {site, "p|c1|cpu=3,mem=3000M,node=1|cpu=4,mem=4000M,node=1|",
			"--nodes=1 --ntasks=3 --mem-per-cpu=1000"},
		"--exclusive in the script": {site, "p|c1|cpu=8,mem=8000M,node=1|cpu=16,mem=16000M,node=1|",
			"--nodes=1 --ntasks=8 --mem-per-cpu=1000 --exclusive"},
		"--exclusive gets all GPUs": {site, "p|g1|cpu=16,gres/gpu=1,mem=4G,node=1|cpu=16,gres/gpu=4,mem=4G,node=1|",
			"--nodes=1 --ntasks=16 --mem=4096 --gres=gpu:1 --exclusive"},
		"--mincpus in the script": {site, "p|c1|cpu=1,mem=4G,node=1|cpu=6,mem=4G,node=1|",
			"--nodes=1 --ntasks=1 --cpus-per-task=6 --mem=4096"},
		"--mem=0 in the script": {site, "p|c1|cpu=2,mem=62.50G,node=1|cpu=2,mem=62.50G,node=1|",
			"--nodes=1 --ntasks=2 --mem=0"},
		"tasks on the line explain the nodes": {site, "p|c[1-2]|cpu=20,mem=20000M,node=2|cpu=20,mem=20000M,node=2|sbatch -n20 a.sh",
			"--ntasks=20 --mem-per-cpu=1000"},
		"--nodes in the script": {site, "p|c[1-2]|cpu=4,mem=4000M,node=2|cpu=4,mem=4000M,node=2|sbatch -n4 a.sh",
			"--nodes=2 --ntasks=4 --mem-per-cpu=1000"},
		"no script, so no --nodes": {site, "p|c1|cpu=4,mem=4000M,node=1|cpu=4,mem=4000M,node=1|sbatch -n4 --wrap=a",
			"--ntasks=4 --mem-per-cpu=1000"},
	} {
		job := readJobs(t, c.machine, "JobID|Submit|Start|End|State|Partition|NodeList|ReqTRES|AllocTRES|SubmitLine\n"+
			"1|2025-01-01T00:00:00|2025-01-01T00:00:00|2025-01-01T01:00:00|COMPLETED|"+c.row)[0]
		if got := strings.Join(sbatch.Args(job)[1:], " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for name, c := range map[string]struct{ dump, want string }{
		"a resize": {`JobID|Submit|Start|End|State|NCPUS|NNodes|NodeList|Elapsed
			1|@08:00|@08:00|@08:01|RESIZING|32|2|c[1-2]|00:01:00
			1|@08:01|@08:00|@09:00|COMPLETED|16|1|c1|01:00:00`,
			`"duration":3600 "resizes":[{"after":60,"nodes":1}] "nodes":2 "nodelist":"c[1-2]" "resized":[{"time":1735718460,"nodelist":"c1","alloc":{"cpus":16,"nodes":1}}]`},
		"a suspension that only Elapsed shows": {`JobID|Submit|Start|End|Elapsed|State
			1|@08:00|@08:00|@18:00|01:00:00|COMPLETED`, `"duration":3600 "suspended":32400`},
		"a run that --truncate cut in two": {`JobID|Submit|Start|End|Elapsed|State
			1|@08:00|@12:00|@14:00|02:00:00|COMPLETED
			1|@08:00|@09:00|@12:00|03:00:00|RUNNING`, `"duration":18000 "start":1735722000 "state":"COMPLETED"`},
		"UNLIMITED": {`JobID|Submit|Elapsed|Timelimit
			1|@08:00|05:00:00|UNLIMITED`, `"time_limit":0`},
		"a runaway is left out": {`JobID|Submit|Start|End|Elapsed|Timelimit|State
			1|@08:00|@08:00|Unknown|10:00:00|01:00:00|RUNNING
			2|@17:00|@17:00|@18:00|01:00:00|01:00:00|COMPLETED`, `"id":2`},
		"a runaway that nothing follows": {`JobID|Submit|Start|End|Elapsed|Timelimit|State
			1|@08:00|@08:00|Unknown|365-00:00:00|01:00:00|RUNNING`, `"duration":3600`},
		"one of two types of GPU is accounted": {`JobID|Submit|Start|End|AllocTRES
			1|@08:00|@08:00|@09:00|cpu=1,gres/gpu:p100=1,gres/gpu=4,node=1`, `"gres":"gpu:3,gpu:p100:1"`},
		"energy over all attempts": {`JobID|Submit|Start|End|State|AllocTRES|ConsumedEnergyRaw
			1|@08:00|@08:00|@09:00|REQUEUED|cpu=1,energy=500,node=1|
			1|@09:00|@09:30|@10:00|COMPLETED|cpu=1,node=1|1200`, `"energy_joules":1700 "restarts":1`},
		"a sensor that has wrapped": {`JobID|Submit|Elapsed|ConsumedEnergyRaw|JobName
			1|@08:00|01:00:00|18446744073709551614|a`, `"duration":3600}`},
		"lists of QOS and licenses": {`JobID|Submit|Start|End|QOS|QOSREQ|Licenses
			1|@08:00|@08:00|@09:00|high|low,high|a:1|b:2`, `"qos":"low,high" "licenses":"a:1|b:2" "alloc":{"qos":"high"}`},
		"a bar in the name before a folder": {`JobID|JobName|User|WorkDir|Submit|Elapsed
			1|zcat|sort|ann|/home/ann|@08:00|00:01:00`, `"name":"zcat|sort","user":"ann"`},
		"a missed deadline is no cancellation": {`JobID|Submit|Start|End|State|NodeList|SubmitLine
			1|@08:00|None|@09:00|DEADLINE|None assigned|sbatch --deadline=now+2hours --switches=1 --tmp=1G a.sh`,
			`"submit":1735718400,"duration" "deadline":1735725600 "switches":1 "unmodelled":"--tmp"`},
	} {
		jobs := readJobs(t, nil, strings.ReplaceAll(c.dump, "@", "2025-01-01T"))
		if len(jobs) != 1 {
			t.Fatalf("%s: got %d jobs", name, len(jobs))
		}
		got, err := trace.Append(nil, jobs[0])
		for _, want := range strings.Fields(c.want) {
			if err != nil || !strings.Contains(string(got), want) {
				t.Errorf("%s: want %s in %s, %v", name, want, got, err)
			}
		}
	}
}
