package slurmctld

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	reservationDeleted = "ReservationDeleted"
	purgeAfter         = 5 * units.Minute
)

// Reservation is an advance reservation's present or next occurrence.
type Reservation struct {
	Name            string
	Start, End      int64
	first           int64 // The start in its record.
	Nodes           nodeset.Set
	pool            nodeset.Set // Where its nodes were picked from, if it gave only a count.
	portion         *portion    // Nil where it has its nodes whole.
	licenses        []int64
	users, accounts cluster.Words
	flags           cluster.Words
	floatsBy        int64 // Under TIME_FLOAT, how far ahead its start stays.
	running         int
	lastUsed        int64

	flexible, anyNodes, floats, recurs, purges bool
}

// Reservations are the advance reservations.
type Reservations struct {
	c     *Controller
	all   []*Reservation          // Those that have not ended, by start.
	ended map[string]*Reservation // The last of each name.

	hasPortions bool
}

var recurrences = []string{"HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"}

// All returns the reservations that have not ended, by start.
func (rs *Reservations) All() []*Reservation { return rs.all }

func (rs *Reservations) add(given *trace.Reservation) error {
	if err := rs.create(given); err != nil {
		return fmt.Errorf("reservation %s: %w", given.Name, err)
	}
	return nil
}

func (rs *Reservations) create(given *trace.Reservation) (err error) {
	c := rs.c
	if c.Hardware.Flat && !cluster.IsAll(given.Nodes) && given.Licenses == "" {
		c.remarks.Count(1, "reservation", "ignored, because the machine is taken as a flat pool of CPUs")
		return nil
	}
	flags := given.FlagNames()
	r := &Reservation{
		Name:     given.Name,
		first:    given.Start,
		Start:    given.Start,
		End:      given.End,
		lastUsed: max(given.Start, c.Now()),
		flags:    flags,
		users:    cluster.SplitWords(given.Users),
		accounts: cluster.SplitWords(given.Accounts),
		flexible: flags.Has("FLEX"),
		anyNodes: flags.Has("ANY_NODES") || flags.Has("LICENSE_ONLY"),
		floats:   flags.Has("TIME_FLOAT"),
		recurs:   slices.ContainsFunc(recurrences, flags.Has),
		purges:   flags.Has("PURGE_COMP"),
		floatsBy: max(given.Start-given.Created.Or(c.Now()), 0),
	}
	if r.licenses, _, err = c.CountLicenses(given.Licenses); err != nil {
		return err
	}
	if r.portion, err = rs.portionOf(given); err != nil {
		return err
	}
	rs.hasPortions = rs.hasPortions || r.portion != nil
	if err := rs.findNodes(r, given); err != nil {
		return err
	}
	if c.isResuming() && !c.restoreReservation(r) {
		rs.ended[r.Name] = r
		return nil
	}
	// A later record of the same name changes the reservation from its own start on.
	for _, old := range rs.all {
		if old.Name == r.Name && old.Start < r.End && r.Start < old.End {
			old.End, old.recurs = max(r.Start, old.Start), false
		}
	}
	rs.all = append(rs.all, r)
	rs.advance()
	rs.attract(r)
	return nil
}

func (rs *Reservations) findNodes(r *Reservation, given *trace.Reservation) error {
	c := rs.c
	within := c.Machine.All
	if part := c.PartitionNamed(given.Partition); part != nil {
		within = part.Nodes
	} else if given.Partition != "" && !c.MakesUpPartitions() {
		return fmt.Errorf("the machine has no partition %q", given.Partition)
	}
	nodes, unknown, err := c.Hardware.Find(given.Nodes)
	if len(unknown) > 0 {
		c.remarks.Count(1, "reservation", "about nodes that the machine lacks, which are passed over")
	}
	r.Nodes = nodeset.Of(len(c.Hardware.Nodes), nodes)
	switch {
	case cluster.IsAll(given.Nodes), r.flags.Has("PART_NODES") && given.Partition != "":
		r.Nodes = slices.Clone(within)
	case given.Nodes == "" && given.NodeCount.Or(0) > 0:
		r.pool = within
		if rs.topUp(r, int(given.NodeCount.Or(0))) > 0 {
			c.remarks.Sayf("reservation %s got only %d of its %d nodes", r.Name, r.Nodes.Count(), given.NodeCount.Or(0))
		}
	case given.Nodes == "" && r.portion != nil:
		r.pool = within
		if !rs.pickForPortion(r) {
			c.remarks.Sayf("reservation %s got only some of its cores and GRES", r.Name)
		}
	}
	r.anyNodes = r.anyNodes || r.Nodes.Count() == 0
	return err
}

// topUp adds so many nodes from the reservation's pool, those free by its start first, and returns how many it still lacks.
func (rs *Reservations) topUp(r *Reservation, count int) int {
	c := rs.c
	spare := c.Machine.NewSet()
	spare.SetAnd(r.pool, c.Up)
	spare.AndNot(r.Nodes)
	for _, other := range rs.all {
		if other.Start < r.End && r.Start < other.End && !r.flags.Has("MAINT") && !r.flags.Has("OVERLAP") {
			spare.AndNot(other.Nodes)
		}
	}
	busyUntil := func(node int) (until int64) {
		for h := range c.Machine.Tenants(node) {
			until = max(until, h.End-r.Start, 1)
		}
		return until
	}
	for _, node := range slices.SortedStableFunc(spare.All, func(a, b int) int { return cmp.Compare(busyUntil(a), busyUntil(b)) }) {
		if count > 0 && (busyUntil(node) <= 1 || r.Start > c.Now() || r.flags.Has("IGNORE_JOBS") || r.Nodes.Count() == 0) {
			r.Nodes.Put(node, true)
			count--
		}
	}
	return count
}

// replaceNodes swaps out the failed nodes, or under REPLACE the busy ones, of reservations that gave only a count.
func (rs *Reservations) replaceNodes() {
	c := rs.c
	for _, r := range rs.all {
		if r.pool == nil || c.isResuming() || r.flags.Has("STATIC_ALLOC") || r.flags.Has("MAINT") {
			continue
		}
		for _, node := range slices.Collect(r.Nodes.All) {
			if lost := !c.Up.Has(node) || r.flags.Has("REPLACE") && !c.Machine.Idle.Has(node); lost && rs.topUp(r, 1) == 0 {
				r.Nodes.Put(node, false)
				if r.portion != nil {
					r.portion.reserved = nil
				}
				c.windfalls++
			}
		}
	}
}

// attract gives waiting jobs an entry for a new magnetic reservation.
func (rs *Reservations) attract(r *Reservation) {
	c := rs.c
	if !r.flags.Has("MAGNETIC") {
		return
	}
	for _, e := range slices.Collect(c.Queue.entries) {
		if e.magnet == nil && r.attracts(e.Jobs[0]) {
			c.Queue.addEntry(e.Pending, e.Details, e.Option, r)
		}
	}
}

// closesAt returns when the reservation's present occurrence is over.
func (r *Reservation) closesAt() int64 {
	if r.purges && r.running == 0 {
		return min(r.End, max(r.lastUsed, r.Start)+purgeAfter)
	}
	return r.End
}

// advance moves reservations on with the clock.
func (rs *Reservations) advance() {
	if len(rs.all) == 0 {
		return
	}
	c, now := rs.c, rs.c.Now()
	var ended []*Reservation
	rs.all = slices.DeleteFunc(rs.all, func(r *Reservation) bool {
		if r.floats {
			r.Start, r.End = now+r.floatsBy, now+r.floatsBy+r.End-r.Start
		}
		if r.Start == now {
			c.nodesChanged(r.Nodes)
		}
		if r.closesAt() > now || r.floats || r.closesAt() < r.End && r.End > now && (c.IsWarmStart() || rs.isAwaited(r)) {
			return false
		}
		ended, rs.ended[r.Name] = append(ended, r), r
		for r.recurs && (r.End <= now || r.closesAt() <= now) {
			r.recur()
		}
		return !r.recurs
	})
	slices.SortStableFunc(rs.all, func(a, b *Reservation) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range ended {
		rs.close(r)
	}
}

// isAwaited reports whether a queued job names the reservation, and if so counts that as a use.
func (rs *Reservations) isAwaited(r *Reservation) bool {
	c := rs.c
	awaited := slices.ContainsFunc(c.Queue.Lines(), func(l *Line) bool { return l.reservation == r.Name })
	if awaited {
		r.lastUsed = c.Now()
	}
	return awaited
}

func (r *Reservation) recur() {
	next := time.Unix(r.Start, 0).Add(time.Hour)
	if !r.flags.Has("HOURLY") {
		skips := func(t time.Time) bool {
			weekend := t.Weekday() == time.Saturday || t.Weekday() == time.Sunday
			return r.flags.Has("WEEKLY") && t.Weekday() != time.Unix(r.Start, 0).Weekday() ||
				r.flags.Has("WEEKDAY") && weekend || r.flags.Has("WEEKEND") && !weekend
		}
		next = time.Unix(r.Start, 0).AddDate(0, 0, 1)
		for tries := 1; tries < 7 && skips(next); tries++ {
			next = next.AddDate(0, 0, 1)
		}
	}
	r.Start, r.End = next.Unix(), r.End+next.Unix()-r.Start
}

// releasesJobs reports whether the jobs that still wait at its end become ordinary ones.
func (r *Reservation) releasesJobs() bool { return r.flexible || r.flags.Has("NO_HOLD_JOBS_AFTER") }

// close kills the jobs that still run in an occurrence, and holds those that wait for one that will not come.
func (rs *Reservations) close(r *Reservation) {
	c := rs.c
	next := rs.named(r.Name)
	var present []*Job
	for given := range c.Engine.Jobs {
		if j := c.JobOf(given); j != nil && (j.reservation == r.Name || j.Run != nil && j.Run.reservation == r) {
			present = append(present, j)
		}
	}
	slices.SortFunc(present, bySubmission)
	for _, j := range present {
		switch {
		case j.Run != nil && j.Run.reservation == r && next != nil && next.Start <= c.Now():
			j.Run.reservation = next
			r.running--
			next.running++
		case j.Run != nil && j.Run.reservation == r && !r.flexible:
			c.evict(j, c.Now()+max(c.ResvOverRun.Or(0), 1), trace.Timeout, false)
		}
		if next == nil {
			queued := j.Pending != nil
			c.lift(j)
			if r.releasesJobs() { // One that runs may yet be requeued.
				j.reservation = ""
			}
			if queued {
				c.Enqueue(j.Job)
			}
		}
	}
	c.nodesChanged(r.Nodes)
	if !r.recurs {
		c.noteChange()
	}
}

// next returns when a reservation next needs the scheduler.
func (rs *Reservations) next() int64 {
	c := rs.c
	next := int64(sim.Never)
	for _, r := range rs.all {
		if r.running > 0 || !r.floats && !r.recurs && c.Engine.Count() > 0 {
			next = min(next, r.closesAt())
		}
		if !r.floats && !r.recurs && r.Start > c.Now() && (!c.Queue.IsEmpty() || c.options.WatchNodes && c.Engine.Count() > 0) {
			next = min(next, r.Start)
		}
	}
	return next
}

// lastChance returns how long the reservations may still change what can start, if nothing else happens after a moment.
func (rs *Reservations) lastChance(quietSince int64) (last int64) {
	for _, r := range rs.all {
		switch {
		case r.recurs && (r.flags.Has("HOURLY") || r.flags.Has("DAILY")):
			last = max(last, max(quietSince, r.first)+2*units.Day)
		case r.recurs:
			last = max(last, max(quietSince, r.first)+2*units.Week)
		}
	}
	return last
}

// IsMaintenance reports whether the reservation takes its nodes out of service.
func (r *Reservation) IsMaintenance() bool { return r.flags.Has("MAINT") }
