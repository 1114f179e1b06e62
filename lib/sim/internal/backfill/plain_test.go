package backfill_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	diff "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

func init() { testenv.SeedRapid() }

var crowds = flag.Uint64("crowds", 6, "how many deep queues of each kind to try")

type fataler interface{ Fatalf(string, ...any) }

func schedule(t fataler, input []byte, plain bool) []string {
	output, err := simtest.Run(input, sim.Options{Build: batch.Model(batch.Options{ExactDepth: plain})})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return simtest.Schedule(output)
}

func comparePasses(t fataler, input []byte) {
	if d := diff.Diff(schedule(t, input, true), schedule(t, input, false)); d != "" {
		t.Fatalf("skipping work changed the schedule (-plain +fast):\n%.2000s", d)
	}
}

func TestSkippingChangesNoStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		comparePasses(t, simtest.Draw(t).WithSureJob())
	})
}

var bursts = flag.Uint64("bursts", 40, "how many scenarios to try with a burst of their jobs at the end")

// A burst fills the queue beyond bf_max_job_test, under whichever settings the scenario has drawn.
func TestSkippingChangesNoStartInABurst(t *testing.T) {
	for seed := range *bursts {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			scenario := simtest.New(seed)
			scenario.Machine.Settings.SchedulerParameters.BfMaxJobTest = opt.Of(2 + int64(seed%9))
			for i, job := range slices.Concat(scenario.Jobs, scenario.Jobs) {
				if !job.ArrayID.IsSet() && !job.HetID.IsSet() {
					job.ID = 2000 + int64(i)
					job.Submit = scenario.Jobs[len(scenario.Jobs)-1].Submit
					scenario.Jobs = append(scenario.Jobs, job)
				}
			}
			comparePasses(t, scenario.WithSureJob())
		})
	}
}

// In these a job gains a chance in mid-pass: by a swap of a reservation's nodes, or by a suspension that lifts a limit.
func TestSkippingMissesNoWindfall(t *testing.T) {
	for _, seed := range []uint64{3979, 5919, 7029, 28901} {
		comparePasses(t, simtest.New(seed).JSON())
	}
}

func TestSkippingChangesNoStartInRareCases(t *testing.T) {
	for _, name := range []string{"magnet-stops-attracting", "two-quotas-behind-an-array"} {
		input, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(name, func(t *testing.T) { comparePasses(t, input) })
	}
}

// crowd returns a machine that is offered several times the work it can do, so that the queue outgrows a pass.
func crowd(seed uint64, nodes, jobs int, version string, shared bool) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	settings := &cluster.Settings{SlurmVersion: version, SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core"},
		PriorityType: "priority/multifactor", PriorityWeightAge: opt.Of(5000), PriorityWeightFairshare: opt.Of(300), PriorityWeightJobSize: opt.Of(200),
		SchedulerParameters: cluster.SchedulerParameters{BfMaxJobTest: opt.Of(20 + random.Int64N(60)), BfWindow: opt.Of(2 * units.Hour << random.IntN(2)),
			BfResolution: opt.Of(60 << random.IntN(3)), BfNodeSpaceSize: opt.Of(40 << random.IntN(5))}}
	if seed%5 == 3 {
		settings.SchedulerParameters.BfMaxJobUser = opt.Of(4 + int64(seed%7))
	}
	names := fmt.Sprintf("n[1-%d]", nodes)
	s := simtest.Scenario{Machine: cluster.Machine{Settings: settings, Nodes: []cluster.Node{{Names: names, CPUs: 4}}}}
	isVaried := seed%4 == 1 || seed%4 == 2 // Limits of every length, and memory that runs out before the cores.
	if isVaried && shared {
		settings.SelectTypeParameters, s.Machine.Nodes[0].Memory = cluster.Words{"CR_Core_Memory"}, opt.Of(4000)
	}
	if seed%5 == 2 {
		settings.PreemptType, settings.PreemptMode = "preempt/partition_prio", cluster.Words{"REQUEUE"}
		s.Machine.Partitions = []cluster.Partition{{Name: "batch", Nodes: names, Default: true}, {Name: "urgent", Nodes: names, PriorityTier: opt.Of(2)}}
	}
	if seed%7 < 2 {
		s.Events = append(s.Events, &trace.Reservation{Name: "r", Created: opt.Of(simtest.Epoch), Start: simtest.Epoch + 2*units.Hour,
			End: simtest.Epoch + 3*units.Hour, Nodes: fmt.Sprintf("n[1-%d]", nodes>>(seed%7)), Users: "root"})
	}
	for id := range int64(jobs) {
		limit := []int64{60, 300, 600, 1200, 3600}[random.IntN(5)]
		if isVaried {
			limit = units.Minute * (1 + random.Int64N(45))
		}
		job := trace.Job{ID: id, User: fmt.Sprint("u", random.IntN(9)), Submit: simtest.Epoch + 10*id, TimeLimit: opt.Of(limit),
			Duration: opt.Of(1 + random.Int64N(limit+limit/8)), Nodes: opt.Of(max(int64(nodes)>>(1+random.IntN(9)), 1)), Exclusive: !shared || random.IntN(3) == 0}
		job.TasksPerNode = opt.Of(1 + random.Int64N(4))
		if isVaried && !job.Exclusive {
			job.Tasks, job.MemPerCPU = opt.Of(job.Nodes.Or(1)*job.TasksPerNode.Or(1)/2+1), opt.Of(500<<random.IntN(3))
			job.Nodes, job.TasksPerNode = opt.Int{}, opt.Int{}
		}
		if settings.PreemptType != "" && id%17 == 0 {
			job.Partition = "urgent"
		}
		if previous := len(s.Jobs) - 1; seed%3 == 0 && id%40 > 30 { // A burst or an array of like jobs.
			job = s.Jobs[previous]
			job.ID = id
			if id/40%2 == 0 {
				job.ArrayID, job.ArrayTask = opt.Of(id/40*40+31), opt.Of(id%40)
			}
		}
		s.Jobs = append(s.Jobs, job)
	}
	return s.JSON()
}

func TestSkippingChangesNoStartInADeepQueue(t *testing.T) {
	versions := []string{"22.05", "23.11", "24.05", "24.11", "25.05", "26.05"}
	for seed := range *crowds {
		seed += 60 // From here, 64 needs a plan to start just as a job that the pass started ends.
		version := versions[seed%uint64(len(versions))]
		t.Run(fmt.Sprint(version, "/", seed), func(t *testing.T) {
			t.Parallel()
			comparePasses(t, crowd(seed, 300, 300, version, false))
			comparePasses(t, crowd(seed, 90, 250, version, false))
			comparePasses(t, crowd(seed, 40, 250, version, true))
		})
	}
}
