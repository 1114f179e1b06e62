package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// purgeAfter is how long a reservation with PURGE_COMP lasts without jobs.
const purgeAfter = 300

type reservation struct {
	trace.Reservation
	flags      cluster.Words
	nodes      map[*node]bool // Empty where they are not known.
	moves      bool           // It recurs or floats, so its times are only the first.
	superseded bool           // A later record has its name.
}

func (r *reservation) has(flags ...string) bool { return slices.ContainsFunc(flags, r.flags.Has) }

func (a *auditor) takeReservation(record trace.Reservation) (err error) {
	if a.flat {
		return nil
	}
	r := &reservation{Reservation: record, flags: record.FlagNames()}
	if r.nodes, err = a.nodeSet(r.Nodes); err != nil {
		return fmt.Errorf("reservation %s: %w", r.Name, err)
	}
	if p := a.partitions[r.Partition]; p != nil && cluster.IsAll(r.Nodes) {
		r.nodes = p.nodes
	}
	if r.Nodes == "" || r.has("REPLACE", "REPLACE_DOWN", "TIME_FLOAT") {
		r.nodes = nil
		a.skip("the nodes of reservations that do not name them, replace them or float")
	}
	r.moves = r.has("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY", "TIME_FLOAT")
	if r.moves {
		a.skip("the later times of reservations that recur")
	}
	for _, earlier := range a.reservations {
		earlier.superseded = earlier.superseded || earlier.Name == r.Name
	}
	a.reservations = append(a.reservations, r)
	return nil
}

func (a *auditor) checkReservations(r *run) {
	j := r.job
	names := cluster.SplitWords(j.Reservation)
	var fault string
	var own *reservation
	for _, reserved := range a.reservations {
		if own == nil && slices.Contains(names, reserved.Name) {
			fault = reserved.refuses(r)
			if fault == "" {
				own = reserved
			}
		}
	}
	for _, reserved := range a.reservations {
		if fault == "" && !slices.Contains(names, reserved.Name) {
			fault = reserved.intruded(r, own, a.overTimeLimit(r))
		}
	}
	if fault != "" {
		a.report(Reservation, j, r.Start, "%s", fault)
	}
}

// refuses says why a job that names the reservation may not run so.
func (r *reservation) refuses(run *run) string {
	outside := func(n *node) bool { return !r.nodes[n] }
	switch {
	case !r.admits(run.job):
		return "is not among the users or accounts of reservation " + r.Name
	case r.has("FLEX"), r.has("NO_HOLD_JOBS_AFTER") && (run.Start >= r.End || r.has("PURGE_COMP")):
		return ""
	case !r.moves && (run.Start < r.Start || run.Start > r.End):
		return "starts outside the time of its reservation " + r.Name
	case len(r.nodes) > 0 && !r.has("ANY_NODES") && slices.ContainsFunc(run.nodes, outside):
		return "runs outside the nodes of its reservation " + r.Name
	case r.Cores.IsSet() && len(r.nodes) > 0 && !run.exclusive && !r.has("ANY_NODES") &&
		r.coresHeld(run, true) > max(r.Cores.Or(0), int64(len(r.nodes))):
		return fmt.Sprintf("takes its reservation %s past its %s cores", r.Name, r.Cores)
	}
	return ""
}

// admits reports whether a job may use the reservation. Where it lists both users and accounts, either list is enough.
func (r *reservation) admits(j *job) bool {
	byUser := listed(r.Users, j.User)
	byAccount := len(j.chain) == 0 && listed(r.Accounts, j.Account)
	for _, association := range j.chain {
		byAccount = byAccount || listed(r.Accounts, association.Account)
	}
	if r.Users == "" || r.Accounts == "" {
		return byUser && byAccount
	}
	return byUser || byAccount
}

// listed reports whether a list of names, or of -names, lets one in. An empty list does.
func listed(list, name string) bool {
	names := cluster.SplitWords(list)
	if len(names) == 0 || name == "" {
		return true
	}
	if strings.HasPrefix(names[0], "-") {
		return !slices.Contains(names, "-"+name)
	}
	return slices.Contains(names, name)
}

// intruded describes how a job that does not name the reservation took its nodes, or returns "". Own is the
// reservation that the job does name, if any.
func (r *reservation) intruded(run *run, own *reservation, overTime int64) string {
	j := run.job
	// A job may overstay its limit until Slurm next looks, and nobody foresees a suspension.
	end := min(run.End-run.Suspended.Or(0), run.Start+j.Limit().Or(forever))
	if own != nil && run.Start < own.End && run.State == trace.Timeout && end <= own.End+limitCheck { // Or its own reservation.
		end = min(end, own.End)
	}
	switch {
	case r.superseded, end <= r.Start, run.Start >= r.End, run.Start <= r.Created.Or(-1):
		return ""
	case r.has("PURGE_COMP") && run.Start >= r.Start+purgeAfter:
		return "" // It may have ended for want of jobs.
	case run.Start < r.Start && j.qos != nil && j.qos.Flags.Has("NoReserve"):
		return "" // Backfill takes such a job to last a minute.
	case r.has("MAGNETIC") && r.admits(j), own != nil && (own.has("MAINT", "OVERLAP") || r.has("MAINT", "OVERLAP")):
		return ""
	case run.Start < r.Start && (!j.Limit().IsSet() || j.TimeMin.IsSet()) && end <= r.Start+overTime+2*limitCheck+j.slack:
		return "" // Its limit is not in the trace, and may have ended it here.
	}
	if r.isPartial() && !run.exclusive {
		return r.crowdedOut(run)
	}
	for _, n := range run.nodes {
		if r.nodes[n] {
			return fmt.Sprintf("runs on %s during reservation %s", n.name, r.Name)
		}
	}
	return ""
}

// isPartial reports whether the reservation has only some cores or GRES of its nodes.
func (r *reservation) isPartial() bool { return r.Cores.Or(0) > 0 || r.Gres != "" }

// crowdedOut describes how the jobs outside the reservation, this one included, leave it too few cores, or returns "".
func (r *reservation) crowdedOut(run *run) string {
	var cores int64
	for n := range r.nodes {
		cores += n.cpus.has / n.threads
	}
	isThere := slices.ContainsFunc(run.nodes, func(n *node) bool { return r.nodes[n] })
	if left := cores - r.coresHeld(run, false); isThere && left < min(r.Cores.Or(0), cores) {
		return fmt.Sprintf("leaves reservation %s only %d of its %s cores", r.Name, left, r.Cores)
	}
	return ""
}

// coresHeld returns the cores that a starting run and the others inside, or outside, have of the reservation's nodes.
// It counts only runs that the reservation is known to bind.
func (r *reservation) coresHeld(starting *run, inside bool) (cores int64) {
	for n := range r.nodes {
		var cpus int64
		for _, other := range append(slices.Clip(n.runs), starting) {
			isInside := slices.Contains(cluster.SplitWords(other.job.Reservation), r.Name)
			isBound := other.Start >= r.Start && other.Start > r.Created.Or(-1) &&
				(isInside || other.job.Reservation == "" && !r.has("MAGNETIC"))
			i := slices.IndexFunc(other.claims, func(c claim) bool { return c.resource == &n.cpus })
			if i >= 0 && isBound && isInside == inside {
				cpus += other.claims[i].amount
			}
		}
		cores += cpus / n.threads
	}
	return cores
}
