package batch_test

import (
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
)

// checkEveryStop checks a worked case under some policies, audits it, and stops it in each of its first minutes.
func checkEveryStop(t *testing.T, cases map[string]worked, policies ...string) {
	t.Helper()
	for _, policy := range policies {
		options := batch.Options{Policy: policy}
		checkWorkedUnder(t, options, cases)
		for name, w := range cases {
			t.Run(name+" stopped under "+policy, func(t *testing.T) {
				input, _ := w.parse()
				checkAudit(t, input, run(t, input, options, sim.Options{}))
				for minute := range int64(15) {
					checkGoingOn(t, input, options, sim.Options{Until: opt.Of(simtest.Epoch + 60*minute + 30)})
				}
			})
		}
	}
}

func TestAStopKeepsTheOrderOfTheQueue(t *testing.T) {
	checkEveryStop(t, map[string]worked{
		"a job that an update frees keeps its place": `
			set Partition.p.MaxTime=20
			0 10/10 whole=4 -> 0 n[1-4]
			1 10/30 whole=4 -> 10 n[1-4]
			2 10/10 whole=4 -> 20 n[1-4]
			job_update time=3 job=2 time_limit=10`,
		"a delay after an array counts from its last task's first start, although that task is requeued": `
			0 20/20 whole=1 array_id=1 array_task=0 -> 0 n1
			0 20/20 whole=1 array_id=1 array_task=1 -> 3 n3
			node_event time=1 nodes=n2 state=down
			0 5/5 whole=1 dependency=after:1+10 -> 10 n4`,
		"and although that task has ended": `
			0 20/20 whole=1 array_id=1 array_task=0 -> 0 n1
			0 1/20 whole=1 array_id=1 array_task=1 begin=2 -> 2 n2
			0 5/5 whole=1 dependency=after:1+10 -> 12 n2`,
		"jobs that are freed in one second go in the order of submission": `
			0 8/8 whole=1 begin=2 -> 2 n2
			0 10/10 whole=1 -> 0 n1
			1 5/5 whole=4 dependency=afterok:1 -> 10 n[1-4]
			1 5/5 whole=4 dependency=afterok:2 -> 15 n[1-4]`,
	}, batch.FCFS, batch.Easy)
}

func TestAStopKeepsWhatSlurmKnows(t *testing.T) {
	checkEveryStop(t, map[string]worked{
		"a job on shared CPUs has them all": `
			set Nodes-=n[2-4]
			set Partition.p.OverSubscribe=FORCE:2
			0 10/10 tasks=3 mem_per_node=1 -> 0 n1
			1 10/10 tasks=3 mem_per_node=1 -> 1 n1`,
		"a job of another partition gets the CPU that jobs on shared ones leave": `
			set Nodes-=n[2-4]
			version 24.05
			set PreemptMode=GANG
			set Partition.p.OverSubscribe=YES:2
			set PartitionName=q Nodes=n1
			0 10/20 tasks=3 mem_per_node=1 -> 0 n1 COMPLETED 11
			1 1/20 tasks=3 mem_per_node=1 -> 1 n1 COMPLETED 4
			1 10/20 tasks=1 mem_per_node=1 partition=q -> 1 n1`,
		"a job that outlives its FLEX reservation is an ordinary one when requeued": `
			reservation name=r start=0 end=5 nodes=n1 users=ann flags=FLEX
			0 10/10 whole=1 reservation=r -> 9 n2
			node_event time=6.9 nodes=n1 state=down`,
		"a refused change of QOS leaves the job under its old limits": `
			set QOS.low.MaxWall=5
			set QOS.low.Flags=DenyOnLimit
			0 10/10 whole=4 -> 0 n[1-4]
			1 10/10 whole=4 -> 10 n[1-4]
			job_update time=2 job=2 qos=low`,
		"a job that gets whole sockets keeps off one that a reservation divides": `
			set Nodes-=n[2-4]
			set SelectTypeParameters=CR_Socket
			reservation name=r start=0 end=20 nodes=n1 users=bob cores=1
			1 30/30 tasks=1 -> 1 n1
			2 10/10 tasks=1 -> 20 n1`,
		"a whole node's GPUs are not those that are out in shards": `
			set Nodes-=n[2-4]
			set Node.n1.Gres=gpu:1,shard:4
			set SelectType=select/linear
			set Partition.p.OverSubscribe=FORCE:2
			0 10/10 tasks=1 gres=shard:1 mem_per_node=1 -> 0 n1
			1 10/10 tasks=1 mem_per_node=1 -> 10 n1`,
		"a requeued job loses its old priority at a period that falls in its delay": `
			set PriorityType=priority/multifactor
			set PriorityWeightAge=10000
			set PriorityMaxAge=60
			set PriorityCalcPeriod=1
			0 5/5 whole=4 -> 0 n[1-4]
			1 3/3 whole=3 -> 11 n[2-4]
			node_event time=6 nodes=n1 state=down
			6 2.4/3 whole=3 -> 6 n[2-4]
			6.2 3/3 whole=3 -> 8 n[2-4]`,
		"a run whose only start was undone still has a schedule": `
			0 10/10 whole=4 -> PENDING Resources
			node_event time=2 nodes=n1 state=down
			5 10/10 whole=5 -> REJECTED BadConstraints`,
	}, batch.Slurm)
}
