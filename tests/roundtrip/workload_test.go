package roundtrip

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// zero is when every workload begins: Monday 2025-03-03 08:00 UTC.
const zero = 1740988800

// workload is a dozen jobs on two nodes with threads and two with GPUs of different types.
type workload struct {
	*rand.Rand
	cluster.Machine
	jobs     []*trace.Job
	features []string
}

// newWorkload draws until it has a workload whose run can prove something.
func newWorkload(t *testing.T, seed uint64) *workload {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 12))
	for {
		if w := drawWorkload(random, seed); w.isDecisive(t) {
			return w
		}
	}
}

func drawWorkload(random *rand.Rand, seed uint64) *workload {
	w := &workload{Rand: random}
	w.drawMachine()
	w.drawAccounting()
	preempts := w.drawPreemption(seed)
	now := int64(zero)
	for i := range int64(12) {
		now += w.between(45, 75)
		duration := w.between(250, 600)
		job := &trace.Job{
			ID: 1001 + i, Name: fmt.Sprint("job", i+1), User: fmt.Sprint("u0", w.between(1, 4)), Submit: now,
			Duration: opt.Of(duration), TimeLimit: opt.Of((duration/300 + w.between(2, 4)) * 300),
		}
		switch {
		case preempts && i%5 == 4:
			job.Partition, job.Duration = "urgent", opt.Of(w.between(100, 200))
			job.Nodes, job.TasksPerNode, job.MemPerNode = opt.Of(w.between(1, 2)), opt.Of(4*w.between(1, 4)), opt.Of(1000)
			if w.Settings.PreemptMode.Has("SUSPEND") {
				job.TasksPerNode = opt.Of(16) // The model does not follow which cores a smaller one would overlap.
			}
		case w.IntN(2) == 0:
			w.askForGPUs(job)
		default:
			w.askForCPUs(job)
		}
		w.jobs = append(w.jobs, job)
	}
	return w
}

// between draws a number, both ends included.
func (w *workload) between(low, high int64) int64 { return low + w.Int64N(high-low+1) }

// has draws a feature for one workload in two.
func (w *workload) has(feature string) bool {
	drawn := w.IntN(2) == 0
	if drawn {
		w.features = append(w.features, feature)
	}
	return drawn
}

func (w *workload) drawMachine() {
	w.Settings = &cluster.Settings{
		SchedulerType: "sched/backfill", SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core_Memory"},
		PriorityType: "priority/basic", AccountingStorageEnforce: cluster.Words{"associations", "limits", "qos"}, Licenses: "abc:3",
	}
	w.Settings.DefMemPerCPU = opt.Of(1000)
	node := func(names string, threads int64, gres string) cluster.Node {
		return cluster.Node{
			Names: names, CPUs: 8 * threads, Sockets: opt.Of(2), CoresPerSocket: opt.Of(4), ThreadsPerCore: opt.Of(threads),
			Memory: opt.Of(64000), Gres: gres,
		}
	}
	w.Nodes = []cluster.Node{node("c[1-2]", 2, ""), node("g1", 1, "gpu:a100:4"), node("g2", 1, "gpu:v100:4")}
	cpu := cluster.Partition{Name: "cpu", Nodes: "c[1-2]", Default: true, MaxTime: opt.Of(units.Day)}
	gpu := cluster.Partition{Name: "gpu", Nodes: "g[1-2]", MaxTime: opt.Of(units.Day)}
	if w.has("DefCpuPerGPU") {
		gpu.DefCPUPerGPU = opt.Of(2)
	}
	if w.has("DefMemPerGPU") {
		gpu.DefMemPerGPU = opt.Of(6000)
	}
	w.Partitions = []cluster.Partition{cpu, gpu}
}

// drawAccounting sets limits on accounts, which their users inherit.
func (w *workload) drawAccounting() {
	w.QOS = []cluster.QOS{{Name: "normal"}, {Name: "short", MaxJobsPerUser: opt.Of(1)}}
	w.QOS[1].GrpJobsAccrue = opt.Of(9)
	both := cluster.Words{"normal", "short"}
	phys := cluster.Association{Account: "phys", Shares: opt.Of(3), QOS: both, DefaultQOS: "normal"}
	chem := cluster.Association{Account: "chem", Shares: opt.Of(2), QOS: both, DefaultQOS: "normal"}
	if w.has("inherited limits") {
		phys.MaxJobs, phys.MaxWall, chem.MaxTRES = opt.Of(2), opt.Of(units.Hour), cluster.TRES{"node": 2}
	}
	w.Associations = []cluster.Association{phys, chem}
	for i, account := range []string{"phys", "phys", "chem", "chem"} {
		w.Associations = append(w.Associations, cluster.Association{Account: account, User: fmt.Sprint("u0", i+1), Default: true})
	}
	w.Associations[2].MaxJobs = opt.Of(3)
}

// drawPreemption gives two of three workloads a partition whose jobs suspend or requeue those on the CPU nodes.
func (w *workload) drawPreemption(seed uint64) bool {
	urgent := cluster.Partition{Name: "urgent", Nodes: "c[1-2]", PriorityTier: opt.Of(2), PreemptMode: cluster.Words{"OFF"}}
	switch seed % 3 {
	case 0:
		return false
	case 1:
		w.features = append(w.features, "suspension")
		w.Settings.PreemptMode = cluster.Words{"GANG", "SUSPEND"}
		w.Partitions[0].OverSubscribe, urgent.OverSubscribe = "FORCE:1", "FORCE:1"
	default:
		w.features = append(w.features, "requeue")
		w.Settings.PreemptMode = cluster.Words{"REQUEUE"}
	}
	w.Settings.PreemptType, w.Partitions = "preempt/partition_prio", append(w.Partitions, urgent)
	return true
}

func (w *workload) askForCPUs(job *trace.Job) {
	job.Partition = "cpu"
	switch w.IntN(6) {
	case 0:
		job.Nodes, job.Exclusive = opt.Of(w.between(1, 2)), true
	case 1:
		job.Nodes, job.TasksPerNode = opt.Of(2), opt.Of(2*w.between(1, 5))
		job.Resizes = []trace.Resize{{After: w.between(80, 200), Nodes: 1}}
	case 2:
		job.Nodes, job.Tasks, job.ThreadsPerCore = opt.Of(1), opt.Of(w.between(2, 8)), opt.Of(1)
	case 3:
		job.Tasks, job.CPUsPerTask = opt.Of(w.between(1, 3)), opt.Of(w.between(2, 5))
	case 4:
		job.Nodes, job.MinCPUs = opt.Of(1), opt.Of(2*w.between(2, 6))
	default:
		job.Tasks = opt.Of(w.between(1, 20))
	}
	switch w.IntN(5) {
	case 0:
		job.MemPerCPU = opt.Of(500 * w.between(1, 3))
	case 1:
		job.MemPerNode = opt.Of(4000 * w.between(1, 5))
	case 2:
		job.Licenses, job.QOS = "abc:2", "short"
	}
}

func (w *workload) askForGPUs(job *trace.Job) {
	job.Partition = "gpu"
	gpuType := []string{"", "", "a100", "v100"}[w.IntN(4)]
	switch count := w.between(1, 3); w.IntN(6) {
	case 0, 1:
		job.Gres = cluster.Resource{Name: "gpu", Type: gpuType, Count: count}.String()
	case 2:
		job.GPUs, job.GPUType = opt.Of(count), gpuType
	case 3:
		job.Tasks, job.GPUsPerTask, job.GPUType = opt.Of(count), opt.Of(1), gpuType
	case 4:
		job.Nodes, job.Gres = opt.Of(2), fmt.Sprint("gpu:", count)
	default:
		job.GPUs = opt.Of(w.between(5, 6))
	}
	switch w.IntN(4) {
	case 0:
		job.CPUsPerGPU = opt.Of(2)
	case 1:
		job.CPUsPerTask = opt.Of(2)
	}
	switch w.IntN(4) {
	case 0:
		job.MemPerGPU = opt.Of(2000 * w.between(1, 6))
	case 1:
		job.MemPerNode = opt.Of(4000 * w.between(1, 5))
	}
}

// snapshotTime is after the last submission, since a snapshot knows nothing of later ones.
func (w *workload) snapshotTime() int64 { return w.jobs[len(w.jobs)-1].Submit + 40 }

func (w *workload) records() *trace.Buffer {
	records := []trace.Record{&trace.Header{Sorted: true}}
	for _, part := range w.Parts() {
		records = append(records, part)
	}
	for _, job := range w.jobs {
		records = append(records, job)
	}
	return &trace.Buffer{Records: append(records, &trace.End{})}
}
