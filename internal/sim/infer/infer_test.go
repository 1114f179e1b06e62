package infer_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/sim/infer"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

// drawRequest draws a job that sbatch would take on some machine.
func drawRequest(t *rapid.T, id int64) *trace.Job {
	maybe := func(name string, values ...int64) opt.Int {
		return opt.Positive(rapid.SampledFrom(append([]int64{0, 0}, values...)).Draw(t, name))
	}
	word := func(name string, values ...string) string {
		return rapid.SampledFrom(append([]string{"", "", ""}, values...)).Draw(t, name)
	}
	job := &trace.Job{
		ID: id, Submit: id, Duration: opt.Of(10), TimeLimit: maybe("limit", 60, 1e7), Exclusive: maybe("exclusive", 1).IsSet(),
		Nodes: maybe("nodes", 1, 3), CPUsPerTask: maybe("cpus_per_task", 3, 4), TasksPerNode: maybe("tasks_per_node", 2, 5),
		Gres: word("gres", "gpu:2", "gpu:a100:3"), Licenses: word("licenses", "abc:2"), Constraint: word("constraint", "a&b", "a|c"),
		Partition: word("partition", "p", "p,q"), QOS: word("qos", "high"), ExcludedNodes: word("excluded", "x1", "x[1-2]"),
	}
	if each := maybe("tasks", 1, 4); each.IsSet() {
		job.Tasks = opt.Of(job.Nodes.Or(each.Or(0)) * job.TasksPerNode.Or(each.Or(0)))
	}
	job.MemPerCPU = maybe("mem_per_cpu", 3000)
	if !job.MemPerCPU.IsSet() {
		job.MemPerNode = maybe("mem_per_node", 500, 90000)
	}
	if job.Gres == "" {
		job.GPUs = maybe("gpus", 3, 8)
	}
	if job.ExcludedNodes == "" {
		job.RequiredNodes = word("required", "x1")
	}
	return job
}

func TestEveryJobRunsOnAnInferredMachine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := trace.Buffer{Records: []trace.Record{&trace.Header{Sorted: true}}}
		for n := range rapid.Int64Range(1, 4).Draw(t, "jobs") {
			job := drawRequest(t, 10*n)
			input.Records = append(input.Records, job)
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 1:
				job.ArrayID, job.ArrayTask = opt.Of(job.ID), opt.Of(5000)
			case 2:
				second := drawRequest(t, job.ID+1)
				job.HetID, job.HetOffset, job.RequiredNodes = opt.Of(job.ID), opt.Of(0), ""
				second.HetID, second.HetOffset, second.RequiredNodes, second.Submit = job.HetID, opt.Of(1), "", job.Submit
				input.Records = append(input.Records, second)
			}
		}
		input.Records = append(input.Records, &trace.End{})
		var output trace.Buffer
		err := trace.Each(&input, func(bare *trace.Trace) error {
			if err := infer.Hardware(bare, nil); err != nil {
				return err
			}
			return sim.Run(bare, &output, sim.Options{Build: batch.Model(batch.Options{})})
		})
		jobs := schedule.Of(output.Records)
		if err != nil || len(jobs) == 0 {
			t.Fatalf("%d jobs came out: %v", len(jobs), err)
		}
		for _, job := range jobs {
			if job.State != trace.Completed {
				t.Fatalf("job %d is %s (%s)", job.ID, job.State, job.Reason)
			}
		}
	})
}
