package trace

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func TestIsFuture(t *testing.T) {
	for _, name := range []string{"duration", "cancel", "resizes", "resized", "attempts", "alloc", "alloc.cpus", "observed.start", "energy_joules"} {
		if !IsFuture(name) {
			t.Errorf("a scheduler can see %s", name)
		}
	}
	for _, name := range []string{"submit", "time_limit", "deadline", "gpus_per_task", "grid.work"} {
		if IsFuture(name) {
			t.Errorf("a scheduler cannot see %s", name)
		}
	}
}

func TestSizes(t *testing.T) {
	four, one := Alloc{Nodes: opt.Of(4)}, Alloc{Nodes: opt.Of(1)}
	run := Attempt{Start: 100, End: 500, State: Completed, Nodelist: "n[1-4]", Alloc: four, Suspended: opt.Of(40),
		Resized: []Resized{{Time: 200, Nodelist: "n1", Alloc: one}}}
	want := []Attempt{
		{Start: 100, End: 200, State: Resizing, Nodelist: "n[1-4]", Alloc: four, Suspended: opt.Of(10)},
		{Start: 200, End: 500, State: Completed, Nodelist: "n1", Alloc: one, Suspended: opt.Of(30)},
	}
	if diff := cmp.Diff(want, slices.Collect(run.Sizes())); diff != "" {
		t.Error(diff)
	}
}
