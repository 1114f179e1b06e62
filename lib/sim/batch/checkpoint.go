package batch

import (
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// takeCheckpoint returns what still holds of the trace's checkpoint.
func takeCheckpoint(t *trace.Trace) *cluster.Checkpoint {
	switch saved := t.Machine.Checkpoint; {
	case saved == nil || !t.Header.AsOf.IsSet():
		return &cluster.Checkpoint{}
	case !t.CheckpointHolds():
		return &cluster.Checkpoint{Boot: saved.Boot}
	default:
		return new(*saved)
	}
}

// Rerun simulates a trace again under the policy that made its outcomes, and stops it after a second.
// It writes nothing for a policy that is not built in.
func Rerun(t *trace.Trace, until int64, out trace.Sink) error {
	earlier := *t.Header.Simulation
	switch earlier.Policy {
	case Slurm, FCFS, Easy, Conservative:
	default:
		return nil
	}
	if earlier.Engine != "native" && earlier.Engine != "" {
		return nil
	}
	var o Options
	earlier.Stopped = true
	if err := o.Inherit(&earlier); err != nil || !o.Resumable() {
		return err
	}
	return sim.Run(t, out, sim.Options{Build: Model(o), Until: opt.Of(until)})
}
