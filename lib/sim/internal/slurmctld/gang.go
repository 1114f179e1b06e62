package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// turn is a job's standing in the present time slice.
type turn int64

const (
	waits   turn = iota
	fills        // It runs where there was room, and keeps its place for the next slice.
	hasTurn      // It runs, and then goes to the back.
)

// gang has the jobs of a partition that share CPUs take turns (gang.c). Without PreemptMode=GANG they all
// run at once, and only a preemptor keeps one suspended.
type gang struct {
	c           *Controller
	jobs        []*Job // Those in rows, in the order of their next turns.
	paused      int
	isStale     bool
	hasNewcomer bool // A job has joined a row since they were sorted.
}

func (g *gang) takesTurns() bool { return g.c.PreemptMode.Has("gang") }

func (g *gang) add(j *Job) {
	if rows := j.Run.Option.Rows; j.Placement.Sharing != nil && !j.Placement.InRow() && rows > 1 && !g.c.isResuming() {
		g.c.Machine.JoinRow(&j.Run.Holder, rows)
	}
	if j.Placement.InRow() {
		g.jobs = append(g.jobs, j)
		g.hasNewcomer = true
		g.isStale = g.isStale || g.takesTurns()
	}
}

func (g *gang) remove(j *Job) {
	g.isStale = g.isStale || g.paused > 0
	if !j.Placement.InRow() {
		return
	}
	g.jobs = slices.DeleteFunc(g.jobs, func(other *Job) bool { return other == j })
	if j.Run.suspended {
		g.paused--
	}
}

// nextSlice returns the first end of a slice from a moment on, if any job waits for one.
func (g *gang) nextSlice(from int64) int64 {
	if g.paused == 0 || !g.takesTurns() {
		return sim.Never
	}
	return engine.NextTick(from, g.c.timers.boot, max(g.c.SchedulerTimeSlice.Or(0), 1))
}

// update lets in the jobs for which there is room, after those that are running (_update_active_row).
func (g *gang) update() {
	if g.isStale {
		g.isStale = false
		g.seat(slices.SortedStableFunc(slices.Values(g.jobs), func(a, b *Job) int { return cmp.Compare(b.Run.turn, a.Run.turn) }), fills)
	}
}

// sortRows follows the passes, which have tested the jobs that still wait.
func (g *gang) sortRows() {
	if !g.hasNewcomer || g.c.Queue.IsEmpty() {
		return
	}
	g.hasNewcomer = false
	for _, p := range g.c.Partitions {
		g.c.Machine.SortRows(p.Name)
	}
}

// cycle begins a new slice in the partitions in which a job waits (_cycle_job_list).
func (g *gang) cycle() {
	crowded := map[string]bool{}
	for _, j := range g.jobs {
		if j.Run.suspended {
			crowded[j.Placement.Partition] = true
		}
	}
	var front, back, contenders []*Job
	for _, j := range g.jobs {
		if crowded[j.Placement.Partition] && j.Run.turn == hasTurn {
			back = append(back, j)
		} else {
			front = append(front, j)
		}
	}
	g.jobs = slices.Concat(front, back)
	for _, j := range g.jobs {
		if crowded[j.Placement.Partition] {
			j.Run.turn = waits
			contenders = append(contenders, j)
		}
	}
	// Slurm gives no turn to a job that was held after its start. Here it gets those that no other wants, so that the run ends.
	var held []*Job
	contenders = slices.DeleteFunc(contenders, func(j *Job) bool {
		if j.held {
			held = append(held, j)
		}
		return j.held
	})
	g.seat(append(contenders, held...), hasTurn)
}

// seat runs each of some jobs that no earlier one is in the way of, and suspends the others.
func (g *gang) seat(jobs []*Job, as turn) {
	c := g.c
	seated, takesTurns := map[*nodeselect.Holder]bool{}, g.takesTurns()
	for _, j := range jobs {
		r := j.Run
		isOut := c.Machine.Clashes(&r.Holder, func(h *nodeselect.Holder) bool {
			other := c.JobOf(h.Job)
			if h.Placement.Partition == j.Placement.Partition && seated[h] && takesTurns {
				return true
			}
			return r.suspended && c.Preemption.outranks(other, j)
		})
		if isOut {
			r.turn = waits
		} else {
			seated[&r.Holder] = true
			if r.turn == waits {
				r.turn = as
			}
		}
		if isOut && !r.suspended {
			c.Preemption.pause(j)
		} else if !isOut && r.suspended && c.Preemption.resume(j) {
			g.paused--
		}
	}
}

// save notes a job's CPUs and its place.
func (g *gang) save(j *Job) *simstate.RowPlace {
	if j.Placement.Sharing == nil {
		return nil
	}
	saved := &simstate.RowPlace{Place: int64(max(slices.Index(g.jobs, j), 0)), Turn: int64(j.Run.turn),
		Row: int64(j.Placement.Sharing.Row)}
	for _, share := range j.Placement.Shares {
		for cpu := range j.Placement.Sharing.CPUs[share.Node].All {
			saved.CPUs = append(saved.CPUs, int64(cpu))
		}
	}
	return saved
}

// sharingOf returns which CPUs a job has that was running at a warm start.
func (g *gang) sharingOf(r *nodeselect.Request, p *engine.Placement, saved *simstate.RowPlace) *engine.Sharing {
	if !g.c.continues() {
		return g.c.Machine.SharingOf(r, p)
	}
	if saved == nil || p.Shares == nil {
		return nil
	}
	sharing, cpus := &engine.Sharing{Row: int(saved.Row), CPUs: map[int32]nodeset.Set{}}, saved.CPUs
	for _, share := range p.Shares {
		all := int64(g.c.Hardware.Nodes[share.Node].Usable.CPUs)
		own, count := nodeset.New(int(all)), min(int(share.CPUs), len(cpus))
		for _, cpu := range cpus[:count] {
			own.Put(int(min(max(cpu, 0), all-1)), true)
		}
		sharing.CPUs[share.Node], cpus = own, cpus[count:]
	}
	return sharing
}

// restore puts the jobs back in their places.
func (g *gang) restore() {
	places := map[*Job]int64{}
	for _, j := range g.jobs {
		if saved := g.c.termOf(j).Row; saved != nil {
			places[j], j.Run.turn = saved.Place, turn(saved.Turn)
		}
	}
	slices.SortStableFunc(g.jobs, func(a, b *Job) int { return cmp.Compare(places[a], places[b]) })
	g.isStale = false
}
