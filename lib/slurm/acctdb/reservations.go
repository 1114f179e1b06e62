package acctdb

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/opt"
)

type reservations struct {
	list  []history.Reservation
	names map[int64]string // By id.
}

// reservationFlags are those that outlast an occurrence, by their bits.
var reservationFlags = []string{
	0: "MAINT", 6: "IGNORE_JOBS", 8: "ANY_NODES", 14: "OVERLAP", 25: "FLEX", 29: "NO_HOLD_JOBS_AFTER_END", 32: "MAGNETIC",
}

func (h *reader) readReservations() error {
	t, err := h.clusterTable("resv")
	if err != nil {
		return err
	}
	members := map[int64]history.Member{}
	for id, association := range h.accounting.associations {
		members[id] = history.Member{Account: association.Account, User: association.User}
	}
	all := &h.reservations
	all.names = map[int64]string{}
	columns := strings.Fields("id_resv resv_name time_start time_end nodelist flags assoclist tres cpus")
	// One that begins after the window still keeps long jobs from starting inside it.
	clause := fmt.Sprintf("WHERE time_end > %d AND time_end > time_start ORDER BY time_start, id_resv", h.window.start)
	return h.scan(t, columns, clause, func(c cells) (err error) {
		var r history.Reservation
		id := c.number()
		r.Name = c.text()
		r.Start = c.time()
		r.End = min(c.number(), infinite)
		r.Nodes = c.text()
		r.Flags = strings.Join(flagNames(c.number(), reservationFlags), ",")
		r.Users, r.Accounts = history.Members(c.text(), members)
		r.Held, err = h.resourcesOf(c.text())
		r.Held.CPUs = cmp.Or(r.Held.CPUs, opt.Positive(count(c.number())))
		all.list = append(all.list, r)
		all.names[id] = r.Name
		return err
	})
}
