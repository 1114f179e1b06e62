package acctdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/slurm/history"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type reservations struct {
	list   []reservation
	names  map[int64]string   // By id.
	starts map[string][]int64 // Of each occurrence, by name.
}

type reservation struct {
	trace.Reservation
	cpus int64
}

// reservationFlags leaves out those that repeat or move a reservation: each occurrence has a row of its own.
var reservationFlags = []string{
	0: "MAINT", 6: "IGNORE_JOBS", 8: "ANY_NODES", 14: "OVERLAP", 25: "FLEX", 29: "NO_HOLD_JOBS_AFTER_END", 32: "MAGNETIC",
}

func (h *reader) readReservations() error {
	t, err := h.clusterTable("resv")
	if err != nil {
		return err
	}
	all := &h.reservations
	all.names, all.starts = map[int64]string{}, map[string][]int64{}
	columns := strings.Fields("id_resv resv_name time_start time_end nodelist flags assoclist tres cpus")
	// One that begins after the window still keeps long jobs from starting inside it.
	clause := fmt.Sprintf("WHERE time_end > %d AND time_end > time_start ORDER BY time_start, id_resv", h.window.start)
	return h.scan(t, columns, clause, func(c cells) error {
		var r reservation
		id := c.number()
		r.Name, r.Start, r.End, r.Nodes = c.text(), c.time(), min(c.number(), infinite), c.text()
		r.Flags = strings.Join(flagNames(c.number(), reservationFlags), ",")
		r.Users, r.Accounts = h.accounting.members(c.text())
		held := h.tres.resources(c.text())
		r.Licenses, r.cpus = cluster.FormatResources(held.licenses), max(held.cpus, count(c.number()))
		all.list, all.names[id], all.starts[r.Name] = append(all.list, r), r.Name, append(all.starts[r.Name], r.Start)
		return nil
	})
}

// members spells a reservation's associations as users and accounts. An account stands for its users.
func (a *accounting) members(list string) (users, accounts string) {
	var userNames, accountNames []string
	for _, isUser := range []bool{false, true} {
		for _, signed := range ids(list) {
			id := strings.TrimPrefix(signed, "-")
			sign := signed[:len(signed)-len(id)]
			switch row := a.associations[toNumber(id)]; {
			case row == nil || (row.User != "") != isUser:
			case !isUser:
				addWord(&accountNames, sign+row.Account)
			case !slices.Contains(accountNames, sign+row.Account):
				addWord(&userNames, sign+row.User)
			}
		}
	}
	return strings.Join(userNames, ","), strings.Join(accountNames, ",")
}

func (h *reader) writeReservations(site *history.Site) error {
	for _, r := range h.reservations.list {
		r.Nodes = site.Existing(r.Nodes)
		if r.Nodes == "" && r.Licenses == "" {
			h.Remarks.Count(1, "reservation", "left out, for holding no node of the machine")
			delete(h.reservations.starts, r.Name)
			continue
		}
		if r.cpus > 0 && r.cpus < site.CPUs(r.Nodes) {
			h.Remarks.Count(1, "reservation", "of single cores, taken as one of whole nodes")
		}
		if err := h.records.Write(&r.Reservation); err != nil {
			return err
		}
	}
	return nil
}
