// Package history turns Slurm's records of jobs into the jobs of a trace. The accounting database,
// sacct, tables and the live queue only fill rows, so that all of them give the same jobs.
package history

import (
	"errors"
	"fmt"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Row is one attempt of a job at one size, as Slurm accounts for it. Amounts are totals over the job's nodes.
type Row struct {
	ID                                   opt.Int // Absent for a task or component that is known only by its group.
	ArrayID, ArrayTask, HetID, HetOffset opt.Int
	ArrayLimit                           opt.Int
	ArrayTasks                           string // Those that one row stands for, as in 1-3,7.

	Name, User, Account, Partition, QOS, Cluster string
	RequestedQOS                                 string // May be a list.
	Constraint, Reservation, Dependency          string
	Exclusive, Oversubscribe                     bool

	SubmitLine string
	// Options, if set, are the job's options as its source states them, and take the submit line's place.
	// An Assembler does not keep them.
	Options *trace.Job
	// Current marks a row from the controller, whose Options also say whether the job is held.
	Current bool

	Submit, Eligible, Start, End opt.Int
	Elapsed, Suspended           opt.Int
	TimeLimit                    opt.Int // 0 is UNLIMITED.
	NeverEligible, Backfilled    bool

	Requested, Allocated  Resources
	MemPerCPU, MemPerNode opt.Int // Where the row says which was asked for.
	NodeGres              string  // Asked for on each node.

	State                                trace.State
	Reason, Nodelist                     string
	ExitCode, Signal, Priority, Restarts opt.Int

	CPUMicroseconds, PeakMemory, Energy opt.Int
	stepTimes                           string // Each step's microseconds, as in "90=batch 5000=0 ".
	onlyUse                             bool   // It adds the use of some steps to the row before it.
	Origin                              trace.Origin
}

// NoNodes is the node list of a job that was given none.
const NoNodes = "None assigned"

// Ran tells a job that ran from one that was cancelled while it waited, whose start Slurm may set to its end.
func (r *Row) Ran() bool {
	switch {
	case !r.Start.IsSet() || r.State == trace.Pending || r.Nodelist == NoNodes:
		return false
	case r.Nodelist != "" || r.Start != r.End:
		return true
	}
	return r.State != trace.Cancelled && r.State != trace.Deadline && r.State != trace.Revoked
}

func (r *Row) unfinished() bool {
	return r.State.IsActive()
}

// Check fills in what follows from the rest of the row, and reports what cannot be true.
// ComesTwice, if set, tells the times whose wall-clock spelling could also mean an hour later.
func (r *Row) Check(comesTwice func(int64) bool) error {
	if !r.Submit.IsSet() {
		r.Submit = r.Eligible
	}
	if !r.Submit.IsSet() {
		return errors.New("the job has no submit time")
	}
	if r.unfinished() {
		r.End = opt.Int{} // Some versions print the expected end.
	} else if elapsed, known := r.Elapsed.Get(); known {
		whole := elapsed + r.Suspended.Or(0)
		if start, started := r.Start.Get(); started && !r.End.IsSet() && r.State != "" {
			r.End = opt.Of(min(start+whole, units.MaxTime))
		} else if end := r.End.Or(0); !started && elapsed > 0 && end >= whole {
			r.Start = opt.Of(end - whole)
		}
	}
	if comesTwice != nil {
		r.settleHour(comesTwice)
	}
	if !r.Ran() {
		return nil
	}
	if start := r.Start.Or(0); r.End.Or(start) < start || r.End.Or(start)-start > units.Unlimited {
		return fmt.Errorf("the job's end is %d s from its start, which cannot be", r.End.Or(0)-start)
	}
	return nil
}

// settleHour moves a time into the second pass of the hour that comes twice, where only that fits.
func (r *Row) settleHour(comesTwice func(int64) bool) {
	later := func(at *opt.Int, needed bool) {
		if t, set := at.Get(); set && needed && comesTwice(t) {
			*at = opt.Of(t + units.Hour)
		}
	}
	surplus := func() int64 { return r.End.Or(0) - r.Start.Or(0) - r.Suspended.Or(0) - r.Elapsed.Or(-units.MaxTime) }
	later(&r.Eligible, r.Eligible.Or(0) < r.Submit.Or(0))
	later(&r.Start, r.Start.Or(0) < r.Submit.Or(0) || surplus() == units.Hour)
	later(&r.End, r.End.Or(0) < max(r.Start.Or(0), r.Submit.Or(0)) || surplus() == -units.Hour)
}

// suspension returns the time for which the row did not run. Without a record of it, it is
// what Elapsed leaves out, unless that is so little that rounded times explain it.
func (r *Row) suspension() int64 {
	end, ended := r.End.Get()
	whole := end - r.Start.Or(0)
	if suspended, known := r.Suspended.Get(); known && ended {
		return min(suspended, whole)
	} else if known || !ended {
		return suspended
	}
	if gap := whole - r.Elapsed.Or(whole); gap > units.Minute {
		return gap
	}
	return 0
}

// runTime returns how long the row ran, or has run so far.
func (r *Row) runTime() int64 {
	if end, ended := r.End.Get(); ended {
		return r.Elapsed.Or(end - r.Start.Or(0) - r.suspension())
	}
	return r.Elapsed.Or(0)
}

// IsRunaway reports whether a row is open only because its end never reached the database.
// Latest is the last moment of the history, and overtime the site's OverTimeLimit.
func (r *Row) IsRunaway(latest, overtime int64) bool {
	switch {
	case r.End.IsSet() || r.State == "":
		return false
	case !r.unfinished():
		return !r.Elapsed.IsSet()
	case !r.Ran():
		return latest-r.Submit.Or(0) > units.Year && !r.NeverEligible
	}
	return r.isOverdue(min(r.Elapsed.Or(units.MaxTime), latest-r.Start.Or(0)), overtime)
}

// isOverdue reports whether Slurm would have ended the row's job long before it had run so long.
func (r *Row) isOverdue(runTime, overtime int64) bool {
	limit := opt.Positive(r.TimeLimit.Or(0)).Or(units.Year)
	return runTime > limit+min(overtime, units.Year)+min(max(limit, units.Hour), units.Day)
}
