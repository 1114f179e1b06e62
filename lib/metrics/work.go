package metrics

import "github.com/jobtrace/jobtrace/lib/trace"

// Work says what became of the jobs. A preempted job is also completed or killed in the end.
type Work struct {
	// Completed jobs ran to their own end, even if that was a failure or their owner's cancellation.
	Completed Amount `json:"completed"`
	// Killed jobs were ended for good by a time limit, a deadline, preemption or a node.
	Killed Amount `json:"killed"`
	// Rejected jobs were refused at submission. Their work is what they asked for.
	Rejected Amount `json:"rejected"`
	// Preempted jobs were preempted at least once. Their work is that of the attempts that were cut short.
	Preempted Amount `json:"preempted"`
}

// Amount is some jobs and their work. That counts the CPUs that they asked for, since those that they hold depend on their nodes.
type Amount struct {
	Jobs       int64   `json:"jobs"`
	CPUSeconds float64 `json:"cpu_seconds"`
}

func (a *Amount) add(cpus, seconds int64) {
	a.Jobs++
	a.CPUSeconds += float64(cpus) * float64(seconds)
}

func isKill(state trace.State) bool {
	switch state {
	case trace.Timeout, trace.Deadline, trace.Preempted, trace.NodeFail, trace.BootFail:
		return true
	default:
		return false
	}
}

func (w *Work) add(job *trace.Job, outcome *trace.Outcome, f jobResult) {
	cpus := job.RequestedCPUs()
	if f.breaksChain { // Its job was counted as completed with its first piece.
		w.Completed.Jobs--
	}
	switch {
	case f.continues && f.Ended && !f.killed:
		w.Completed.CPUSeconds += float64(cpus) * float64(f.Run)
	case f.killed:
		w.Killed.add(cpus, f.Run)
	case f.Ended:
		w.Completed.add(cpus, f.Run)
	case outcome.State == trace.Rejected:
		w.Rejected.add(cpus, job.Duration.Or(0))
	}
	var cutShort int64
	preempted := outcome.Suspended.Or(0) > 0
	if outcome.State == trace.Preempted {
		preempted, cutShort = true, f.Run
	}
	for i := range outcome.Attempts {
		if attempt := &outcome.Attempts[i]; attempt.State == trace.Preempted {
			preempted = true
			cutShort += attempt.End - attempt.Start
		}
	}
	if preempted {
		w.Preempted.add(cpus, cutShort)
	}
}
