package observe

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// sampler adds the queue, the shares and the nodes to the output at chosen times.
type sampler struct {
	silent
	board        *board // Nil if nodes are not reported.
	c            *slurmctld.Controller
	at           []int64
	every        int64
	tick         int64 // The next sample of the interval, which begins with the first job.
	last         int64
	backfillPass int64 // The number of the latest.
}

func (w *sampler) next() int64 {
	if len(w.at) > 0 {
		return min(w.at[0], w.tick)
	}
	return w.tick
}

func (w *sampler) PassBegan() { w.backfillPass = w.c.Pass() }

// WantsPlans reports whether this backfill pass may be the last before a sample, which needs all its plans.
func (w *sampler) WantsPlans() bool { return w.next() <= w.c.Now()+w.c.BackfillInterval }

func (w *sampler) Changed(record trace.Record) {
	if _, isJob := record.(*trace.Job); isJob && w.every > 0 && w.tick == sim.Never {
		w.tick = engine.NextTick(w.c.Now(), 0, w.every)
	}
}

func (w *sampler) Wait(next int64) ([]trace.Event, error) {
	c := w.c
	if next == c.Now() {
		return nil, nil // This second is not over.
	}
	if w.board != nil {
		w.board.emitChanges()
	}
	if next == sim.Never {
		w.tick = sim.Never
	}
	for at := w.next(); at < next; at = w.next() {
		if at < c.Now() {
			c.Loop.Remarks.Count(1, "sample", "not taken, because --at lies before the trace begins")
		} else {
			w.take(at)
		}
		if at == w.tick {
			w.tick += w.every
		}
		if len(w.at) > 0 && at == w.at[0] {
			w.at = w.at[1:]
		}
	}
	return nil, nil
}

func (w *sampler) take(at int64) {
	c := w.c
	w.last = at
	c.Priorities.CatchUp(at)
	c.Priorities.RefreshShares()
	for _, given := range slices.SortedFunc(c.Engine.Jobs, engine.ByOrder) {
		for _, row := range w.describe(c.JobOf(given), at) {
			c.Loop.Emit(&row)
		}
	}
	for _, share := range c.Shares.Shares(at) {
		c.Loop.Emit(&share)
	}
	if w.board != nil {
		w.board.emitAll(at)
	}
}

// describe returns a job's rows of the queue: one, or one for each partition that it waits in.
func (w *sampler) describe(j *slurmctld.Job, at int64) (rows []trace.Queued) {
	c := w.c
	row := trace.Queued{Time: at, Job: j.ID, Name: j.Request().Name, User: j.User, Account: j.Assoc.Account, QOS: j.QOS.Name,
		State: trace.Pending, Reason: c.ReasonOf(j), Nice: j.Nice}
	if r := j.Run; r != nil {
		row.State = trace.Running
		row.Partition = r.Option.Partition.Name
		row.Priority = opt.Of(r.Priority)
		row.TimeLimit = j.Placement.TimeLimit
		row.CPUs, row.Elapsed = opt.Of(j.Placement.CPUs), opt.Of(max(j.Elapsed(at), 0))
		if j.Phase() == engine.Suspended {
			row.State = trace.Suspended
		}
		if !c.Hardware.Flat {
			row.Nodes = opt.Of(r.Amounts[limits.Node])
			row.Nodelist = c.Hardware.Nodelist(j.Placement.Shares)
		}
		return append(rows, row)
	}
	if j.Placement.Extra {
		row.State, row.Partition, row.TimeLimit = trace.Running, j.Placement.Partition, j.Placement.TimeLimit
		row.CPUs, row.Elapsed = opt.Of(0), opt.Of(j.Elapsed(at))
		if !c.Hardware.Flat {
			row.Nodes, row.Nodelist = opt.Of(1), c.Hardware.Nodelist(j.Placement.Shares)
		}
		return append(rows, row)
	}
	for i := range j.Options {
		o := &j.Options[i]
		row.Partition = o.Partition.Name
		row.TimeLimit = o.Limit
		row.CPUs = opt.Of(o.CPUs)
		if !c.Hardware.Flat {
			row.Nodes = opt.Of(int64(o.MinNodes))
		}
		rows = append(rows, w.withPriority(row, j, o))
	}
	return rows
}

func (w *sampler) withPriority(row trace.Queued, j *slurmctld.Job, o *site.Option) trace.Queued {
	c := w.c
	priority, age := c.Priorities.Of(j, o)
	row.Priority = opt.Of(priority)
	if p := j.Pending; p != nil && p.PlannedPass == w.backfillPass {
		row.Planned = p.Planned
	}
	if c.Multifactor && !c.Priorities.IsRanked() && !j.FixedPriority.IsSet() {
		row.Age = opt.OfFloat(age)
		row.Fairshare = opt.OfFloat(c.Formula.Fairshare(j.Assoc))
		row.Association = opt.OfFloat(o.Terms.Association)
		row.JobSize = opt.OfFloat(o.Terms.JobSize)
		row.PartitionTerm = opt.OfFloat(o.Terms.Partition)
		row.QOSTerm = opt.OfFloat(o.Terms.QOS)
		row.TRES = opt.OfFloat(o.Terms.TRES)
	}
	return row
}
