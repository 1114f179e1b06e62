package slurmctld

import (
	"cmp"
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// checkWalk compares a walk with sorting every entry, and returns how many entries stand behind a line's head.
func checkWalk(t *testing.T, c *Controller) (behindHeads int) {
	t.Helper()
	want := slices.Collect(c.Queue.entries)
	slices.SortFunc(want, func(a, b *Entry) int {
		if a.key().before(b.key()) {
			return -1
		}
		return 1
	})
	var got []*Entry
	walk := c.Queue.Walk()
	for e := walk.Next(); e != nil; e = walk.Next() {
		got = append(got, e)
	}
	if c.PreemptsByQOS { // Then only the order within each QOS is that of the keys.
		for i, e := range got {
			mayPreempt := func(other *Entry) bool {
				return other.QOS.Preempt.Has(e.QOS.Name) && other.QOS != e.QOS && !e.QOS.Preempt.Has(other.QOS.Name)
			}
			if slices.ContainsFunc(got[i:], mayPreempt) {
				t.Fatalf("at %d job %d comes before a job that may preempt it", c.Now(), e.Jobs[0].ID)
			}
		}
		byQOS := func(a, b *Entry) int { return a.QOS.Index - b.QOS.Index }
		slices.SortStableFunc(want, byQOS)
		slices.SortStableFunc(got, byQOS)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("at %d the walk is not the sorted queue", c.Now())
	}
	return len(want) - len(c.Queue.lines)
}

func TestAWalkIsTheSortedQueue(t *testing.T) {
	behindHeads := 0
	for seed := range uint64(100) {
		scenario := simtest.New(seed)
		scenario.Events = slices.DeleteFunc(scenario.Events, func(e trace.Event) bool { return e.RecordType() == "config_change" })
		scenario.Jobs = append(scenario.Jobs, trace.Job{ID: 1000, Submit: simtest.Epoch, User: "di", Duration: opt.Of(1), TimeLimit: opt.Of(60)})
		for i, job := range scenario.Jobs { // Like jobs form lines.
			if !job.ArrayID.IsSet() && !job.HetID.IsSet() {
				job.ID, job.Submit = 2000+int64(i), job.Submit+int64(i*i)
				scenario.Jobs = append(scenario.Jobs, job)
			}
		}
		_, err := simtest.Run(scenario.JSON(), sim.Options{Build: func(loop *sim.Loop) (sim.Model, error) {
			machine := &loop.Trace.Machine
			hardware, err := engine.NewHardware(machine)
			if err != nil {
				return nil, err
			}
			e := engine.New(loop, hardware)
			c, err := New(loop, e, Options{Version: cmp.Or(machine.Settings.SlurmVersion, cluster.NewestVersion), Checkpoint: &cluster.Checkpoint{}})
			if err == nil {
				c.UseBackfill(func() { behindHeads += checkWalk(t, c) })
				e.Use(c)
			}
			return e, err
		}})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if behindHeads < 1000 {
		t.Errorf("only %d entries stood behind a head", behindHeads)
	}
}
