package slurmctld

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// This file says what reservations mean for one job (job_test_resv).

// named returns the present or next reservation of a name, or nil.
func (rs *Reservations) named(name string) *Reservation {
	if name == "" {
		return nil
	}
	for _, r := range rs.all {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// resolve returns the reservation that a job which names one is in, or "", and whether Slurm would take the job.
func (rs *Reservations) resolve(name string, isWarm bool) (resolved string, valid bool) {
	if name == "" || rs.named(name) != nil {
		return name, true
	}
	ended := rs.ended[name]
	if ended == nil {
		rs.c.remarks.Count(1, "job", "run as ordinary jobs, because the trace has no such reservation when they are submitted")
		return "", true
	}
	if ended.releasesJobs() {
		return "", isWarm
	}
	return name, isWarm
}

// admits reports whether a job's user and account may use the reservation.
func (r *Reservation) admits(d *site.Details) bool {
	return listAdmits(r.users, func(names cluster.Words) bool { return slices.Contains(names, d.User) }) &&
		listAdmits(r.accounts, func(names cluster.Words) bool { return site.InAccounts(names, d.Assoc) })
}

// mayHold reports false if the reservation has too few nodes of the kind that a job needs, or prefers.
func (r *Reservation) mayHold(o site.Option) bool {
	if o.Preferred != nil {
		o = *o.Preferred
	}
	return r.flexible || r.anyNodes || r.pool != nil || o.Features == nil || r.Nodes.SharesAtLeast(o.MinNodes, o.Allowed)
}

// listAdmits applies a list of names, of which those after a minus are denied.
func listAdmits(list cluster.Words, matches func(cluster.Words) bool) bool {
	var allowed, denied cluster.Words
	for _, word := range list {
		if name, denies := strings.CutPrefix(word, "-"); denies {
			denied = append(denied, name)
		} else {
			allowed = append(allowed, word)
		}
	}
	return !matches(denied) && (allowed == nil || matches(allowed))
}

// attracts reports whether the reservation is magnetic, and a job may try it.
func (r *Reservation) attracts(j *Job) bool {
	return j.reservation == "" && r.flags.Has("MAGNETIC") && r.admits(j.Details)
}

// of returns the reservation that a line's jobs would run in, or nil.
func (rs *Reservations) of(l *Line) *Reservation {
	if l.reservation == "" {
		return l.magnet
	}
	return rs.named(l.reservation)
}

// isOpen reports whether a line's reservation, if it has one, lets its jobs start now.
func (rs *Reservations) isOpen(l *Line) bool {
	r := rs.of(l)
	if r == nil {
		return true
	}
	now := rs.c.Now()
	if l.magnet != nil { // It attracts only jobs that fit in what is left of it.
		return r.Start <= now && now+l.Span <= r.closesAt() && slices.Contains(rs.all, r)
	}
	return r.flexible || r.Start <= now
}

// AttractsUntil returns the time up to which each job that a magnetic reservation attracts now still fits in it.
func (rs *Reservations) AttractsUntil() int64 {
	until := int64(sim.Never)
	if rs.c.Queue.linesInReservations == 0 {
		return until
	}
	for _, l := range rs.c.Queue.lines {
		if l.magnet != nil && rs.isOpen(l) {
			until = min(until, l.magnet.closesAt()-l.Span)
		}
	}
	return until
}

// exclude removes from a set the nodes that reservations deny a line's jobs over a span, and reports whether there were any.
func (rs *Reservations) exclude(l *Line, from, span int64, nodes nodeset.Set) (narrowed bool) {
	own := rs.of(l)
	if own != nil && !own.flexible && !own.anyNodes {
		narrowed = !own.Nodes.Covers(nodes)
		nodes.And(own.Nodes)
		span = min(span, own.End-from)
	}
	for _, r := range rs.all {
		if r.Start >= from+span {
			break
		}
		if r.End > from && r.excludes(own) && !r.leavesRoomFor(l) && nodes.Meets(r.Nodes) {
			narrowed = true
			nodes.AndNot(r.Nodes)
		}
	}
	return narrowed
}

// excludes reports whether r keeps its nodes from a job in the reservation own, which may be nil.
func (r *Reservation) excludes(own *Reservation) bool {
	if own == nil {
		return true
	}
	return r.Name != own.Name && !own.flags.Has("MAINT") && !own.flags.Has("OVERLAP") &&
		(!r.flags.Has("OVERLAP") || own.flexible || own.anyNodes)
}

// Matter reports whether any reservation could bear on a line's jobs if they ended by a moment.
func (rs *Reservations) Matter(l *Line, by int64) bool {
	return len(rs.all) > 0 && (rs.all[0].Start < by || l.InReservation())
}

// SteadyUntil returns a time up to which no reservation begins, ends, comes within a span of the present,
// or has its end come into backfill's window.
func (rs *Reservations) SteadyUntil(span, window, resolution int64) int64 {
	now, until := rs.c.Now(), int64(sim.Never)
	for _, r := range rs.all {
		entersWindow := r.End - window
		if r.floats || now >= entersWindow-resolution && now <= entersWindow+2*resolution {
			return now
		}
		for _, edge := range [...]int64{r.Start - span, r.Start - 1, r.End - 1, entersWindow - resolution} {
			if edge >= now {
				until = min(until, edge)
			}
		}
	}
	return until
}

// Opening is what reservations leave of a job's chance to start at some time.
type Opening struct {
	From     int64 // The start, moved past any reservation of the job's whole partition.
	FirstEnd int64 // Of the reservations that are in its way; 0 for none.
	Possible bool  // Its own reservation has not ended by then.
}

// Avoid removes from a set the nodes that reservations deny a line's jobs over a span from a moment, or from soon after.
func (rs *Reservations) Avoid(l *Line, from, span int64, nodes nodeset.Set) Opening {
	own := rs.of(l)
	var firstEnd int64
	for _, r := range rs.all {
		if r.Start >= from+span {
			break
		}
		switch {
		case r.End <= from || !r.excludes(own) || !r.Nodes.Meets(nodes):
		case own == nil && r.Nodes.Covers(l.Partition.Nodes) && !r.floats && !r.leavesRoomFor(l):
			from = r.End
		case firstEnd == 0 || r.End < firstEnd:
			firstEnd = r.End
		}
	}
	if firstEnd <= from {
		firstEnd = 0
	}
	rs.exclude(l, from, span, nodes)
	return Opening{From: from, FirstEnd: firstEnd, Possible: own == nil || own.flexible || from < own.End}
}

// FirstOn returns when the first reservation that a line's jobs are not in takes any of the nodes, or limit.
func (rs *Reservations) FirstOn(l *Line, nodes nodeset.Sparse, limit int64) int64 {
	for _, r := range rs.all {
		if r.Start > rs.c.Now() && r.excludes(rs.of(l)) && nodes.Meets(r.Nodes) {
			limit = min(limit, r.Start)
		}
	}
	return limit
}

// licensesWithheld returns how many free licenses of a kind are reserved for others while a line's job would run.
func (rs *Reservations) licensesWithheld(l *Line, kind int) (withheld int64) {
	for _, r := range rs.all {
		if r.licenses == nil || r.Start >= rs.c.Now()+l.Span || r == rs.of(l) {
			continue
		}
		unused := r.licenses[kind]
		for i := 0; i < len(rs.c.running) && r.running > 0; i++ {
			if j := rs.c.running[i]; j.Run.reservation == r && j.Placement.Licenses != nil {
				unused -= j.Placement.Licenses[kind]
			}
		}
		withheld += max(unused, 0)
	}
	return withheld
}
