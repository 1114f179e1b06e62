package textbook

import (
	"math/rand/v2"
	"testing"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

func TestEndsOverManyPages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var e ends
	jobs := make([]engine.Job, 8*pageSize)
	freedAt := make([]int64, 4*len(jobs))
	check := func() {
		var free int64
		for at, cpus := range freedAt {
			free += cpus
			if cpus > 0 && random.IntN(500) == 0 {
				if shadow, extra := e.shadow(0, free-cpus+1); shadow != int64(at) || extra != cpus-1 {
					t.Fatalf("the shadow is %d with %d extra, want %d with %d", shadow, extra, at, cpus-1)
				}
			}
		}
	}
	for range 2 {
		for i := range jobs {
			at := 1 + random.Int64N(int64(len(freedAt)-1))
			jobs[i] = engine.Job{Job: lifecycle.Job{Slot: i}, Placement: engine.Placement{CPUs: 1 + random.Int64N(4), TimeLimit: opt.Of(at)}}
			e.add(&jobs[i], 0)
			freedAt[at] += jobs[i].Placement.CPUs
			check()
		}
		for i := range jobs {
			e.remove(&jobs[i])
			freedAt[jobs[i].Placement.TimeLimit.Or(0)] -= jobs[i].Placement.CPUs
			check()
		}
	}
}
