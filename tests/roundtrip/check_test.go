package roundtrip

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (r *run) ways() []string { return slices.Sorted(maps.Keys(r.imports)) }

// checkJobs holds the database to what was submitted and recorded, and the other ways to the database.
func (r *run) checkJobs(t *testing.T) {
	t.Helper()
	stored := r.imports[database].jobs
	if diff := gocmp.Diff(stored, r.imports[sacctText].jobs, cmpopts.IgnoreFields(trace.Job{}, "Origin")); diff != "" {
		t.Errorf("the database (-) and sacct (+) give other jobs:\n%s", diff)
	}
	for _, way := range r.ways() {
		i := r.imports[way]
		for _, submitted := range r.workload.jobs {
			recorded, got := r.jobs[submitted.ID], i.jobs[submitted.ID]
			if got == nil {
				// The controller forgets a job some time after its end.
				if !i.isSnapshot() || recorded.End.Or(sim.Never) > i.header.AsOf.Or(0) {
					t.Errorf("%s: job %d is missing", way, submitted.ID)
				}
				continue
			}
			want, have := r.options(submitted, submitted), r.options(got, submitted)
			if way != withoutLine && way != sacctJSON && !slices.Equal(want, have) {
				t.Errorf("%s: job %d was submitted with %v, and comes back with %v", way, got.ID, want, have)
			}
			if !i.isSnapshot() && len(got.Resizes) != len(submitted.Resizes) {
				t.Errorf("%s: job %d has the resizes %v, and comes back with %v", way, got.ID, submitted.Resizes, got.Resizes)
			}
			if !i.isSnapshot() && runOf(recorded) != runOf(got) {
				t.Errorf("%s: job %d ran as %s, and comes back as %s", way, got.ID, runOf(recorded), runOf(got))
			}
		}
	}
}

// options spells a request as for sbatch, less what Slurm fills in by itself and records as if it had been asked for.
func (r *run) options(job, submitted *trace.Job) []string {
	request := *job
	request.Account, request.Begin = "", opt.Int{}
	if request.QOS == "normal" {
		request.QOS = ""
	}
	if request.MemPerCPU == r.workload.Settings.DefMemPerCPU {
		request.MemPerCPU = opt.Int{}
	}
	defaults := r.workload.Partitions[1].JobDefaults
	if request.CPUsPerGPU == defaults.DefCPUPerGPU {
		request.CPUsPerGPU = opt.Int{}
	}
	if request.MemPerGPU == defaults.DefMemPerGPU {
		request.MemPerGPU = opt.Int{}
	}
	if !submitted.Nodes.IsSet() || hasShrunk(job, submitted) {
		request.Nodes = submitted.Nodes
	}
	if !submitted.Tasks.IsSet() {
		request.Tasks = opt.Int{}
	}
	return sbatch.Args(&request)
}

// hasShrunk reports whether a snapshot shows a job at the size that it has given itself.
func hasShrunk(job, submitted *trace.Job) bool {
	return submitted.Resizes != nil && job.Resizes == nil && job.Nodes.Or(0) == submitted.Resizes[0].Nodes
}

func runOf(job *trace.Job) string {
	return fmt.Sprintf("%s from %s to %s on %s with %s, after %d attempts, resized %d times",
		job.State, job.Start, job.End, job.Nodelist, amounts(job.Alloc), len(job.Attempts), len(job.Resized))
}

func amounts(alloc trace.Alloc) string {
	return fmt.Sprintf("%s CPUs, %s MiB and %d GPUs", alloc.CPUs, alloc.Memory, cluster.CountGPUs(alloc.Gres))
}

// checkMachines holds each way to the machine that the database and slurm.conf give.
func (r *run) checkMachines(t *testing.T) {
	t.Helper()
	for _, way := range []string{sacctText, queueText, queueJSON, queueREST} {
		if r.imports[way] == nil {
			continue
		}
		if diff := gocmp.Diff(describe(t, &r.imports[database].machine), describe(t, &r.completed(way).machine)); diff != "" {
			t.Errorf("the database (-) and %s (+) give other machines:\n%s", way, diff)
		}
	}
}

// spelledDefaults are what some outputs print and others leave out.
var spelledDefaults = strings.Fields(`Weight=1 PriorityTier=1 PriorityJobFactor=1 MinNodes=0 GraceTime=0 Priority=0 Fairshare=1
	OverSubscribe=NO UsageFactor=1 OverTimeLimit=0`)

// describe lists the nodes, partitions, QOS and associations in Slurm's words.
func describe(t *testing.T, m *cluster.Machine) (lines []string) {
	t.Helper()
	settings, err := slurmconf.SlurmConf(&cluster.Machine{Nodes: m.Nodes, Partitions: m.Partitions})
	if err != nil {
		t.Fatal(err)
	}
	records := slurmconf.SacctmgrCommands(m)
	for _, line := range settings {
		records = append(records, strings.Fields(line))
	}
	for _, words := range records {
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(word string) bool { return slices.Contains(spelledDefaults, word) }), " "))
	}
	return slices.Sorted(slices.Values(lines))
}

// checkAllocations replays each imported job alone, on the nodes that it had. That holds however the jobs raced.
func (r *run) checkAllocations(t *testing.T) {
	t.Helper()
	for _, way := range r.ways() {
		i := r.completed(way)
		for _, job := range i.jobs.ByStart() {
			recorded := cmp.Or(r.jobs[job.ID], job)
			if r.dependsOnOthers(recorded) || job.Start.IsSet() && i.isSnapshot() {
				continue
			}
			alone := *job
			alone.RequiredNodes, alone.Outcome = recorded.Nodelist, trace.Outcome{}
			got := r.simulate(t, &imported{machine: i.machine, jobs: schedule.Schedule{job.ID: &alone}})[job.ID]
			if amounts(got.Alloc) != amounts(recorded.Alloc) {
				t.Errorf("%s: job %d %v held %s, and alone on its nodes gets %s %s",
					way, job.ID, sbatch.Args(job), amounts(recorded.Alloc), amounts(got.Alloc), got.Reason)
			}
		}
	}
}

// dependsOnOthers reports whether what a job gets depends on what else runs on its nodes. That goes for how tasks and
// GPUs fall over several, and for the GPUs that 22.05 adds to a typed --gpus-per-task where they are free.
func (r *run) dependsOnOthers(job *trace.Job) bool {
	spreads := job.Alloc.Nodes.Or(1) > 1 && !job.TasksPerNode.IsSet() && !job.Nodes.IsSet()
	return spreads || r.SlurmVersion < "23.02" && job.GPUsPerTask.IsSet() && job.GPUType != "" && job.CPUsPerGPU.IsSet()
}

// replayDifferences replays each import whole, and describes where that differs from the run.
func (r *run) replayDifferences(t *testing.T) (differences []string) {
	t.Helper()
	for _, way := range r.ways() {
		if way == withoutLine || way == sacctJSON { // They lack what decides the nodes, such as a GPU's type.
			continue
		}
		i := r.completed(way)
		want := schedule.Schedule{}
		for id, job := range i.jobs {
			if !job.Start.IsSet() || !i.isSnapshot() || job.Restarts != r.jobs[id].Restarts {
				want[id] = r.jobs[id]
			}
		}
		got := r.simulate(t, i)
		difference := want.Difference(got, schedule.Tolerance)
		for _, job := range want.ByStart() {
			if difference == "" && amounts(job.Alloc) != amounts(got[job.ID].Alloc) {
				difference = fmt.Sprintf("job %d: %s, against %s", job.ID, amounts(job.Alloc), amounts(got[job.ID].Alloc))
			}
		}
		if difference != "" {
			differences = append(differences, fmt.Sprintf("%s: Slurm and the replay differ at %s", way, difference))
		}
	}
	return differences
}

// completed gives an import what its source cannot know: a snapshot's future, the settings and
// partitions' keys that slurmrestd does not offer, and the accounting that a file of sacct's lacks.
func (r *run) completed(way string) *imported {
	i, stored := *r.imports[way], r.imports[database]
	if way == queueREST {
		i.machine.Partitions = slices.Clone(i.machine.Partitions)
		for place, whole := range stored.machine.Partitions {
			partition := &i.machine.Partitions[place]
			partition.DefCPUPerGPU, partition.DefMemPerGPU = whole.DefCPUPerGPU, whole.DefMemPerGPU
			if r.SlurmVersion < "26.05" {
				i.machine.Settings, partition.OverSubscribe, partition.PreemptMode = stored.machine.Settings, whole.OverSubscribe, whole.PreemptMode
			}
			if r.SlurmVersion >= "23.02" && r.SlurmVersion < "26.05" { // Their JSON has none of a partition's flags.
				partition.Default = whole.Default
			}
		}
	}
	if way == withoutLine || way == sacctJSON {
		i.machine.QOS, i.machine.Associations = stored.machine.QOS, stored.machine.Associations
	}
	if !i.isSnapshot() {
		return &i
	}
	i.jobs = schedule.Schedule{}
	for id, job := range r.imports[way].jobs {
		known := *job
		known.Duration, known.DurationIs = stored.jobs[id].Duration, ""
		if !hasShrunk(job, stored.jobs[id]) {
			known.Resizes = stored.jobs[id].Resizes
		}
		i.jobs[id] = &known
	}
	return &i
}

func (r *run) simulate(t *testing.T, i *imported) schedule.Schedule {
	t.Helper()
	return i.simulate(t, batch.Options{SlurmVersion: r.SlurmVersion, Boot: r.boot()})
}

func (i *imported) simulate(t *testing.T, options batch.Options) schedule.Schedule {
	t.Helper()
	input := trace.Buffer{Records: []trace.Record{&trace.Header{Sorted: true, AsOf: i.header.AsOf}}}
	for _, part := range i.machine.Parts() {
		input.Records = append(input.Records, part)
	}
	bySubmission := func(a, b *trace.Job) int { return cmp.Or(cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.ID, b.ID)) }
	for _, job := range slices.SortedFunc(maps.Values(i.jobs), bySubmission) {
		input.Records = append(input.Records, job)
	}
	input.Records = append(input.Records, &trace.End{})
	var output trace.Buffer
	model := batch.Model(options)
	if err := trace.Each(&input, func(whole *trace.Trace) error { return sim.Run(whole, &output, sim.Options{Build: model}) }); err != nil {
		t.Error(err)
	}
	jobs := schedule.Of(output.Records)
	for id := range i.jobs {
		jobs[id] = cmp.Or(jobs[id], new(trace.Job))
	}
	return jobs
}
