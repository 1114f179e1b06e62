package batch_test

import (
	"bytes"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Job 1 holds a part of the node's memory for 600 s. Job 2 would be given more CPUs or GPUs than it asked for, and memory with each.
func TestMemoryIsCheckedForAllThatAJobIsGiven(t *testing.T) {
	const node = `{"type":"node","names":"n1","cpus":8,"sockets":2,"memory":4000,"gres":"gpu:2","gpu_sockets":["0","1"]}
		{"type":"partition","name":"p","nodes":"ALL","default":true,"oversubscribe":"FORCE:2"}
		{"id":1,"submit":1000,"duration":600,"time_limit":600,"tasks":1,"mem_per_node":1000}
	`
	for name, c := range map[string]struct {
		consumed, request string
		start, memory     int64
	}{
		"a GPU for each socket":  {"CR_Core_Memory", `"tasks":6,"nodes":1,"gpus_per_socket":1,"mem_per_gpu":1800`, 1010, 1800},
		"all the node's GPUs":    {"CR_Core_Memory", `"exclusive":true,"gres":"gpu:1","mem_per_gpu":1800`, 1600, 3600},
		"all of a socket's CPUs": {"CR_Socket_Memory", `"tasks":1,"mem_per_cpu":900`, 1600, 3600},
	} {
		input := `{"type":"settings","select_type_parameters":["` + c.consumed + `"]}` + "\n" + node +
			`{"id":2,"submit":1010,"duration":60,"time_limit":60,` + c.request + "}\n"
		output := must(simtest.Run([]byte(input), sim.Options{Build: batch.Model(batch.Options{})}))
		var result trace.Buffer
		if err := trace.Copy(&result, trace.NewReader(bytes.NewReader(output), "output")); err != nil {
			t.Fatal(err)
		}
		if job := schedule.Of(result.Records)[2]; job.Start.Or(0) != c.start || job.Alloc.Memory.Or(0) != c.memory {
			t.Errorf("%s: starts at %s with %s MiB, want %d with %d", name, job.Start, job.Alloc.Memory, c.start, c.memory)
		}
	}
}
