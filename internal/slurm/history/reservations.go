package history

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Member is an association that a reservation admits. An account's own has no user.
type Member struct{ Account, User string }

// Members spells a reservation's list of associations, such as 4,5,-9, as users and accounts.
// An account stands for its users.
func Members(list string, byID map[int64]Member) (users, accounts string) {
	var userNames, accountNames []string
	add := func(names *[]string, name string) {
		if !slices.Contains(*names, name) {
			*names = append(*names, name)
		}
	}
	for _, isUser := range []bool{false, true} {
		for signed := range strings.SplitSeq(list, ",") {
			digits := strings.TrimPrefix(signed, "-")
			sign := signed[:len(signed)-len(digits)]
			id, _ := parseDigits(digits) // No association has the id 0.
			switch member, known := byID[id]; {
			case !known || (member.User != "") != isUser:
			case !isUser:
				add(&accountNames, sign+member.Account)
			case !slices.Contains(accountNames, sign+member.Account):
				add(&userNames, sign+member.User)
			}
		}
	}
	return strings.Join(userNames, ","), strings.Join(accountNames, ",")
}

// Reservation is one occurrence of a reservation, as accounting has it.
type Reservation struct {
	trace.Reservation
	Held Resources
}

// keptFlags leaves out those that repeat or move a reservation: each occurrence has a row of its own.
var keptFlags = cluster.Words{"MAINT", "IGNORE_JOBS", "ANY_NODES", "OVERLAP", "FLEX", "NO_HOLD_JOBS_AFTER_END", "MAGNETIC"}

// WriteReservations writes all of the history's, as far as the machine has their nodes.
// From then on a job in any other reservation is taken as an ordinary one.
func (s *Site) WriteReservations(all []Reservation, out trace.Sink, remarks *remark.Log) error {
	s.reservations = map[string][]int64{}
	for _, r := range all {
		r.Nodes, r.Licenses = s.existing(r.Nodes), r.Held.Licenses
		flags := slices.DeleteFunc(cluster.SplitWords(r.Flags), func(flag string) bool { return !keptFlags.Has(flag) })
		r.Flags = strings.Join(flags, ",")
		if r.Nodes == "" && r.Licenses == "" {
			remarks.Count(1, "reservation", "left out, for holding no node of the machine")
			continue
		}
		s.setReservedPart(&r.Reservation, r.Held)
		s.reservations[r.Name] = append(s.reservations[r.Name], r.Start)
		if err := out.Write(&r.Reservation); err != nil {
			return err
		}
	}
	return nil
}

// setReservedPart gives a reservation its cores and GRES, if what it holds is less than its nodes.
func (s *Site) setReservedPart(r *trace.Reservation, held Resources) {
	if on, cpus := s.nodes(r.Nodes), held.CPUs.Or(0); cpus > 0 && cpus < on.cpus {
		r.Cores, r.Gres = opt.Of(ceil.Div(cpus, on.threads)), held.Gres
	}
}

func (s *Site) lacksReservation(name string) bool {
	return s != nil && s.reservations != nil && s.reservations[name] == nil
}

// opensAt reports whether a reservation began within the minute before a moment.
func (s *Site) opensAt(reservation string, moment int64) bool {
	justOpened := func(start int64) bool { return start <= moment && moment <= start+units.Minute }
	return s != nil && reservation != "" && slices.ContainsFunc(s.reservations[reservation], justOpened)
}
