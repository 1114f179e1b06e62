package audit_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const recordings = "../../testdata/recordings"

// checkRecording audits a run of real Slurm on its own machine, after the given assignments.
func checkRecording(t *testing.T, path string, assignments ...string) (result *audit.Result) {
	t.Helper()
	var machine *cluster.Machine
	text, err := os.ReadFile(path)
	if err == nil {
		machine, err = slurmconf.Load(filepath.Dir(path), nil)
	}
	for i := 0; err == nil && i < len(assignments); i++ {
		err = slurmconf.Set(machine, assignments[i])
	}
	if err == nil {
		err = trace.EachSorted(trace.NewReader(bytes.NewReader(text), path), func(tr *trace.Trace) (err error) {
			tr.Machine = *machine
			result, err = audit.Check(tr)
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRealSlurmBreaksNoRule(t *testing.T) {
	paths, _ := filepath.Glob(recordings + "/*/run*.jsonl")
	if len(paths) == 0 {
		t.Fatal("found no recordings")
	}
	for _, path := range paths {
		if err := checkRecording(t, path).Err(); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestRealSchedulesBreakATighterMachine(t *testing.T) {
	for _, c := range []struct {
		scenario, assignment string
		rule                 audit.Rule
	}{
		{"gpus", "Node.n04.Gres=gpu:2", audit.Overbooked},
		{"preempt-qos", "Partition.batch.MaxTime=10", audit.Limit},
		{"node-events", "Partition.batch.Nodes=n01", audit.Placement},
	} {
		if result := checkRecording(t, filepath.Join(recordings, c.scenario, "run1.jsonl"), c.assignment); result.ByRule[c.rule] == 0 {
			t.Errorf("%s with %s gives %v, want %s", c.scenario, c.assignment, result.Violations, c.rule)
		}
	}
}
