package trace

import (
	"crypto/sha256"
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// CheckpointHolds reports whether the trace has a checkpoint that still belongs to its policy, machine and changes.
func (t *Trace) CheckpointHolds() bool {
	saved := t.Machine.Checkpoint
	return saved != nil && t.Header.AsOf.IsSet() && t.Header.Simulation != nil && saved.Digest == t.digest()
}

// SealCheckpoint declares that the checkpoint belongs to the simulated trace as it now is.
func (t *Trace) SealCheckpoint() { t.Machine.Checkpoint.Digest = t.digest() }

func (t *Trace) digest() string {
	sum := sha256.New()
	fmt.Fprintln(sum, t.Header.Changes, t.Header.Simulation.Policy, t.Header.Simulation.Options)
	for _, part := range t.Machine.Parts() {
		if _, isCheckpoint := part.(*cluster.Checkpoint); !isCheckpoint {
			line, _ := Append(nil, part) // The writer reports a record that is out of range.
			sum.Write(line)
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}
