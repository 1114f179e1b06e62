package sbatch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func Example() {
	args, _ := sbatch.Split(`-N2 -t 1-0 --mem=4G -J 'my job' run.sh -n 5`)
	var job trace.Job
	if _, err := sbatch.Apply(&job, args); err == nil {
		fmt.Printf("%q\n", sbatch.Args(&job))
	}
	// Output: ["--job-name=my job" "--nodes=2" "--mem=4096" "--time=1440"]
}

var requests = map[string]trace.Job{
	"-N 2-4 -n8 -c 2 -Hvp gpu":              {Nodes: opt.Of(2), MaxNodes: opt.Of(4), Tasks: opt.Of(8), CPUsPerTask: opt.Of(2), Held: true, Partition: "gpu"},
	"--time 90 --time-min=10:30":            {TimeLimit: opt.Of(5400), TimeMin: opt.Of(660)},
	"-t 0 --mem=1G --mem-per-cpu=512":       {TimeLimit: opt.Of(0), MemPerCPU: opt.Of(512)},
	"--mem=0 --exclusive --nice":            {MemPerNode: opt.Of(0), Exclusive: true, Nice: opt.Of(100)},
	"--part=a,b --dep afterok:1 -o x -A y":  {Partition: "a,b", Dependency: "afterok:1", Account: "y"},
	"-N2 --gpus-per-node=a100:2":            {Nodes: opt.Of(2), Gres: "gpu:a100:2"},
	"-N0-1 -n2":                             {Tasks: opt.Of(2)},
	"-n4 --gpus-per-task=1":                 {Tasks: opt.Of(4), GPUsPerTask: opt.Of(1)},
	"-G h100:2 --ntasks-per-gpu=2":          {GPUs: opt.Of(2), GPUType: "h100", Tasks: opt.Of(4)},
	"--tres-per-task=cpu=4,gres/gpu:a=1":    {CPUsPerTask: opt.Of(4), GPUsPerTask: opt.Of(1), GPUType: "a"},
	"-B 2:*:1 --gpus-per-socket=1":          {SocketsPerNode: opt.Of(2), ThreadsPerCore: opt.Of(1), GPUsPerSocket: opt.Of(1)},
	"--hint=nomultithread --mincpus=4 -s":   {ThreadsPerCore: opt.Of(1), MinCPUs: opt.Of(4), Oversubscribe: true},
	"--switches=1@2:30 --prefer=new":        {Switches: opt.Of(1), SwitchWait: opt.Of(150), Prefer: "new"},
	"--deadline=now+2hours --spread-job":    {Deadline: opt.Of(7200), SpreadJob: true},
	"-L a|b:2 --gres-flags=enforce-binding": {Licenses: "a|b:2", GresFlags: "enforce-binding"},
	"-G2 --cpus-per-gpu=6 --mem-per-gpu=1G": {GPUs: opt.Of(2), CPUsPerGPU: opt.Of(6), MemPerGPU: opt.Of(1024)},
	"--begin=now+1hour -C 'a&b' -x n[1-2]":  {Begin: opt.Of(3600), Constraint: "a&b", ExcludedNodes: "n[1-2]"},
	`--wrap "sleep 1 -n 5" --no-requeue`:    {NoRequeue: true},
}

func TestApply(t *testing.T) {
	for line, want := range requests {
		args, err := sbatch.Split(line)
		if err != nil {
			t.Fatal(err)
		}
		var job, again trace.Job
		if ignored, err := sbatch.Apply(&job, args); err != nil || ignored != nil {
			t.Errorf("%s: ignored %v, error %v", line, ignored, err)
		}
		if _, err := sbatch.Apply(&again, sbatch.Args(&job)); err != nil {
			t.Error(err)
		}
		if diff := cmp.Diff([]trace.Job{want, want}, []trace.Job{job, again}); diff != "" {
			t.Errorf("%s, and read back (-want +got):\n%s", line, diff)
		}
	}
}

func TestApplyReportsAndGoesOn(t *testing.T) {
	var job trace.Job
	ignored, err := sbatch.Apply(&job, strings.Fields("--tmp 1 --novel=1 -t soon --exclusive=mcs -n 3 --qos"))
	if want := []string{"--tmp", "--novel", "--exclusive=mcs"}; !slices.Equal(ignored, want) || job.Tasks != opt.Of(3) || job.Exclusive {
		t.Errorf("ignored %v, tasks %v, exclusive %v", ignored, job.Tasks, job.Exclusive)
	}
	if job.Unmodelled != "--tmp,--exclusive=mcs" {
		t.Errorf("unmodelled %q", job.Unmodelled)
	}
	if text := fmt.Sprint(err); !strings.Contains(text, `--time: "soon"`) || !strings.Contains(text, "--qos needs a value") {
		t.Errorf("error %v", err)
	}
}

func TestApplySubmitLine(t *testing.T) {
	job := trace.Job{Name: "two words"}
	_, err := sbatch.ApplySubmitLine(&job, "/usr/bin/sbatch -J two words -N 2 --wrap=python fit.py -n 9 --epochs 3 --dependency=afterany:7", time.UTC)
	want := trace.Job{Name: "two words", Nodes: opt.Of(2), Dependency: "afterany:7"}
	if diff := cmp.Diff(want, job); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestSplit(t *testing.T) {
	got, err := sbatch.Split(`a\ b "c \"d\" $e" '' f'g h'`)
	if want := []string{"a b", `c "d" $e`, "", "fg h"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := sbatch.Split(`a 'b`); err == nil {
		t.Error("an open quote was accepted")
	}
}

func TestArrayTasks(t *testing.T) {
	if got, err := sbatch.ArrayTasks("9,0-8:4%2"); err != nil || !slices.Equal(got, []int64{0, 4, 8, 9}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"", "3-1", "1-5:0", "0-9999999999"} {
		if _, err := sbatch.ArrayTasks(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func FuzzApply(f *testing.F) {
	for line := range requests {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args, _ := sbatch.Split(line)
		var job, again trace.Job
		_, _ = sbatch.Apply(&job, args)
		written := sbatch.Args(&job)
		if _, err := sbatch.Apply(&again, written); err != nil || !slices.Equal(sbatch.Args(&again), written) {
			t.Fatalf("%q reads back as %q, %v", written, sbatch.Args(&again), err)
		}
	})
}
