package batch_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func eachModel() map[string]func(*sim.Loop) (sim.Model, error) {
	models := map[string]func(*sim.Loop) (sim.Model, error){"oversubscribe": batch.Model(batch.Options{Oversubscription: batch.DefaultOversubscription()})}
	for _, policy := range []string{batch.Slurm, batch.FCFS, batch.Easy, batch.Conservative} {
		models[policy] = batch.Model(batch.Options{Policy: policy})
	}
	return models
}

func utilization(t fataler, input []byte, build func(*sim.Loop) (sim.Model, error)) (share float64) {
	t.Helper()
	output, err := simtest.Run(input, sim.Options{Build: build})
	if err != nil {
		t.Fatalf("%v", err)
	}
	err = trace.Each(trace.NewReader(bytes.NewReader(output), "output"), func(tr *trace.Trace) error {
		summary, err := metrics.Summarize(tr, metrics.Options{})
		if err == nil {
			share = summary.Utilization.Or(0)
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return share
}

// Jobs that each take all of a node's usable CPUs fill it, whether its CPUs count cores or threads.
func TestUtilizationOfAFullNodeIsOne(t *testing.T) {
	for name, build := range eachModel() {
		for _, input := range []string{
			`{"type":"node","names":"n1","cpus":8,"sockets":1,"cores_per_socket":8,"threads_per_core":2,"spec_cores":2}
			{"id":1,"submit":1000,"duration":600,"time_limit":600,"tasks":6}`,
			`{"type":"node","names":"n1","cpus":16,"sockets":1,"cores_per_socket":8,"threads_per_core":2,"spec_cores":2}
			{"id":1,"submit":1000,"duration":600,"time_limit":600,"tasks":12}`,
		} {
			if got := utilization(t, []byte(input), build); got < 0.99 || got > 1 {
				t.Errorf("%s: utilisation is %v of\n%s", name, got, input)
			}
		}
	}
}

func TestUtilizationIsAtMostOne(t *testing.T) {
	for name, build := range eachModel() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			scenario := simtest.Draw(t)
			for i := range scenario.Machine.Nodes {
				node := &scenario.Machine.Nodes[i]
				node.SpecCores = opt.Positive(rapid.Int64Range(0, node.CPUs/node.Threads()-1).Draw(t, "specialised cores"))
			}
			for i := range scenario.Machine.Partitions { // Jobs that share a CPU each count it.
				scenario.Machine.Partitions[i].OverSubscribe = ""
			}
			for i := range scenario.Jobs { // A long queue keeps the machine as full as it can be.
				scenario.Jobs[i].Submit = simtest.Epoch
			}
			if got := utilization(t, scenario.JSON(), build); got > 1+1e-9 {
				t.Fatalf("utilisation is %v", got)
			}
		}))
	}
}
