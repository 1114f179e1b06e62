package metrics

import (
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Energy is the electricity that was used, in kWh.
type Energy struct {
	Total float64 `json:"kwh"`
	Jobs  float64 `json:"jobs_kwh"`
	// Idle is what unallocated CPUs drew. It is absent where nodes have no watts, or only some jobs are picked.
	Idle opt.Float `json:"idle_kwh"`
	// Saved is what nodes that were powered down would have drawn beyond that, had they idled.
	Saved float64 `json:"saved_kwh"`
	// MeasuredRuns is how many runs count with the energy that accounting measured.
	MeasuredRuns int64 `json:"measured_runs"`
	// UnknownRuns is how many have neither that nor a node with watts, and count as nothing.
	UnknownRuns int64 `json:"unknown_runs"`
}

// Watts is what one node draws: with no job, with all its CPUs allocated, and powered down.
type Watts struct{ Idle, Busy, Off float64 }

// wattsOf returns a node's watts. One that states only its idle or only its busy watts draws that amount always.
func wattsOf(node *cluster.Node, fallback Watts) Watts {
	if !node.IdleWatts.IsSet() && !node.BusyWatts.IsSet() {
		return fallback
	}
	idle := node.IdleWatts.Or(node.BusyWatts.Or(0))
	return Watts{Idle: float64(idle), Busy: float64(node.BusyWatts.Or(idle)), Off: float64(node.OffWatts.Or(0))}
}

const joulesPerKWh = 3.6e6

func (e *Energy) total() opt.Float {
	if e == nil {
		return opt.Float{}
	}
	return opt.OfFloat(e.Total)
}

// drawPower counts a run's electricity. A node's draw rises evenly with the CPUs that are allocated,
// so the run takes its share of the busy watts, and that share of the idle watts is not drawn.
func (u *usage) drawPower(job *trace.Job, run interval, heldCPUs float64, picked bool) {
	var nodes Watts
	var nodeCPUs float64
	for _, place := range u.places {
		host := &u.hardware.hosts[place]
		nodes.Idle += host.watts.Idle
		nodes.Busy += host.watts.Busy
		nodeCPUs += host.has[cpus]
	}
	share := 1.0
	if nodeCPUs > 0 {
		share = min(heldCPUs/nodeCPUs, 1)
	}
	u.raise(idlePower, run, -share*nodes.Idle)
	if !picked {
		return
	}
	switch joules := job.Energy.Or(0); {
	case joules > 0:
		// Slurm measures whole nodes, even those that a job shares.
		nodes.Busy = float64(joules) / float64(max(job.Duration.Or(run.to-run.from), 1))
		u.energy.MeasuredRuns++
	case nodes.Busy == 0:
		u.energy.UnknownRuns++
	}
	u.raise(jobPower, run, share*nodes.Busy)
}

// idleNodes counts what every node draws without jobs.
func (u *usage) idleNodes(window interval) {
	var idle float64
	for _, host := range u.hardware.hosts {
		idle += host.watts.Idle
		for _, stretch := range host.poweredDown {
			u.raise(savedPower, stretch, host.watts.Idle-host.watts.Off)
		}
	}
	u.raise(idlePower, window, idle)
}

// energyUntil counts idle nodes until a time, and jobs whenever they ran. It is nil where nothing is known.
func (u *usage) energyUntil(until int64) *Energy {
	if !u.hardware.hasWatts && u.energy.MeasuredRuns == 0 {
		return nil
	}
	e := u.energy
	e.Jobs = u.total(jobPower) / joulesPerKWh
	if u.hardware.hasWatts && u.pickedJob == u.anyJob {
		e.Saved = u.totalUntil(savedPower, until) / joulesPerKWh
		e.Idle = opt.OfFloat(max(u.totalUntil(idlePower, until)/joulesPerKWh-e.Saved, 0))
	}
	e.Total = e.Jobs + e.Idle.Or(0)
	return &e
}
