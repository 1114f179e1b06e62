package batch_test

import (
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Each outcome is for all three policies, or else for fcfs | easy | conservative.
func TestTextbookPoliciesOnNodes(t *testing.T) {
	for name, w := range map[string]worked{
		"GPUs are counted": `
			set Node.n1.Gres=gpu:1
			set Node.n2.Gres=gpu:1
			0 10/10 gpus=2 tasks=2 -> 0 n[1-2]
			0 10/10 gpus=2 tasks=2 -> 10 n[1-2]
			0 10/10 gpus=2 tasks=2 -> 20 n[1-2]`,
		"so is memory": `
			0 10/10 nodes=4 mem_per_node=3000 -> 0 n[1-4]
			1 10/10 mem_per_node=2000 -> 10 n1
			2 5/5 mem_per_node=1000 -> 10 n1 | 2 n1 | 2 n1`,
		"and so are licenses": `
			set Licenses=ansys:2
			0 10/10 whole=1 licenses=ansys:2 -> 0 n1
			1 10/10 whole=1 licenses=ansys:1 -> 10 n1`,
		"of either-or licenses a job takes the one that is free": `
			version 25.11
			set Licenses=ansys:1,abaqus:1
			0 10/10 whole=1 licenses=ansys:1 -> 0 n1
			1 10/10 whole=1 licenses=ansys:1|abaqus:1 -> 1 n2`,
		"free CPUs on several nodes are no whole node": `
			0 10/10 nodes=4 -> 0 n[1-4]
			1 10/10 whole=1 -> 10 n1`,
		"only easy delays the second in the queue": `
			0 10/10 whole=3 -> 0 n[1-3]
			1 10/10 whole=2 -> 10 n[1-2]
			2 10/10 whole=4 -> 20 n[1-4] | 33 n[1-4] | 20 n[1-4]
			3 30/30 whole=1 -> 30 n1 | 3 n4 | 30 n1`,
		"an early end moves all up": `
			0 2/10 whole=4 -> 0 n[1-4]
			1 3/10 whole=4 -> 2 n[1-4]
			1 3/10 whole=4 -> 5 n[1-4]`,
		"a partition holds up no other": `
			set Partition.p.Nodes=n[1-2]
			set PartitionName=q Nodes=n[3-4]
			0 10/10 whole=2 -> 0 n[1-2]
			1 10/10 whole=2 -> 10 n[1-2]
			2 30/30 whole=1 partition=q -> 2 n3`,
		"a partition's limit holds": `
			set Partition.p.MaxTime=20
			0 10/30 whole=1 -> PENDING PartitionTimeLimit
			1 10/10 whole=1 -> 1 n1`,
		"a maintenance is kept free": `
			reservation name=m created=0 start=20 end=40 nodes=ALL flags=MAINT users=root
			1 30/30 whole=1 -> 40 n1
			2 10/10 whole=1 -> 2 n1`,
		"a job runs in its reservation": `
			reservation name=r created=0 start=20 end=40 nodes=n3 users=ann
			1 10/10 whole=1 reservation=r -> 20 n3`,
		"a job that waits for a node to return holds up nobody": `
			node_event time=0 nodes=n1 state=down
			node_event time=30 nodes=n1 state=up
			1 10/10 whole=4 -> 30 n[1-4]
			2 10/10 whole=1 -> 2 n2`,
		"a failed node loses its jobs and its bookings": `
			0 20/20 whole=3 -> 0 n[1-3]
			0 10/10 whole=1 no_requeue=true -> 0 n4 NODE_FAIL 5
			1 10/10 whole=1 -> 20 n1
			node_event time=5 nodes=n4 state=down`,
	} {
		input, want := w.parse()
		for i, policy := range []string{batch.FCFS, batch.Easy, batch.Conservative} {
			t.Run(name+"/"+policy, func(t *testing.T) {
				output := run(t, input, batch.Options{Policy: policy}, sim.Options{})
				checkAudit(t, input, output)
				for _, job := range simtest.Records[*trace.Job](output) {
					outcomes := strings.Split(want[job.ID-1], " | ")
					if got := outcomeOf(job); got != outcomes[i%len(outcomes)] {
						t.Errorf("job %d: got %q, want %q", job.ID, got, outcomes[i%len(outcomes)])
					}
				}
			})
		}
	}
}

// startAll asks for every job to start, whether or not it fits.
type startAll struct{ sawMisfit bool }

func (p *startAll) Decide(view batch.View) (decisions []batch.Decision, err error) {
	for _, job := range view.Queue {
		p.sawMisfit = p.sawMisfit || !job.Fits
		decisions = append(decisions, batch.Decision{Start: job.ID})
	}
	return decisions, nil
}

func TestAPolicyOfYourOwnCannotOverbookANode(t *testing.T) {
	input, want := worked(`
		set Node.n2.Gres=gpu:1
		0 10/10 gres=gpu:1 -> 0 n2
		0 10/10 gres=gpu:1 -> 10 n2`).parse()
	policy := &startAll{}
	for _, job := range simtest.Records[*trace.Job](run(t, input, batch.Options{Custom: policy}, sim.Options{})) {
		if got := outcomeOf(job); got != want[job.ID-1] {
			t.Errorf("job %d: got %q, want %q", job.ID, got, want[job.ID-1])
		}
	}
	if !policy.sawMisfit {
		t.Error("the view said that the second job fitted")
	}
}

func TestAJobThatShrinksFreesItsOtherNodes(t *testing.T) {
	const jobs = `{"id":1,"submit":0,"duration":3000,"time_limit":3600,"nodes":4,"tasks":16,"resizes":[{"after":60,"nodes":1}]}
{"id":2,"submit":120,"duration":600,"time_limit":600,"nodes":3,"tasks":12}`
	for _, machine := range []string{`{"type":"node","names":"n[1-4]","cpus":4}`, `{"type":"pool","cpus":16}`} {
		for _, policy := range []string{batch.Slurm, batch.FCFS, batch.Easy, batch.Conservative} {
			input := []byte(machine + "\n" + jobs)
			output := run(t, input, batch.Options{Policy: policy}, sim.Options{})
			checkAudit(t, input, output)
			got := simtest.Records[*trace.Job](output)
			if resized := got[0].Resized; len(resized) != 1 || resized[0].Time != 60 || resized[0].Alloc.CPUs.Or(0) != 4 || got[1].Start.Or(0) != 120 {
				t.Errorf("%s on %s: job 1 was resized as %+v, and job 2 started at %v", policy, machine, resized, got[1].Start)
			}
			checkGoingOn(t, input, batch.Options{Policy: policy}, sim.Options{Until: opt.Of(90)})
		}
	}
}
