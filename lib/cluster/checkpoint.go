package cluster

import (
	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Checkpoint is the scheduler's own state where a simulation was stopped. With it, going on
// gives the uninterrupted schedule. Once anything has been changed only Boot still counts,
// and the usage records take the place of the rest.
type Checkpoint struct {
	Digest string  `json:"digest"` // Of the policy, the machine and the changes that the state belongs to.
	Boot   opt.Int `json:"boot" unit:"time"`

	LastPass     opt.Int `json:"last_pass" unit:"time"`
	PassWanted   bool    `json:"pass_wanted"`
	LastBackfill opt.Int `json:"last_backfill" unit:"time"`
	LastChange   opt.Int `json:"last_change" unit:"time"`
	LastActive   opt.Int `json:"last_active" unit:"time"`
	LastPeriod   opt.Int `json:"last_period" unit:"time"`
	LeftWaiting  bool    `json:"left_waiting"`
	Submitted    int64   `json:"submitted,omitzero"` // Jobs and arrays so far, which priority/basic counts down by.

	Standings    []simstate.Standing   `json:"standings"`
	Budgets      []simstate.Budget     `json:"budgets"`
	Bookings     []simstate.Booking    `json:"bookings"`
	Freed        string                `json:"freed"` // The nodes on which bookings have given something up since they last moved.
	IdleNodes    []simstate.IdleNodes  `json:"idle_nodes"`
	Completing   []simstate.Completing `json:"completing"`
	Terms        []simstate.Term       `json:"terms"`
	Reservations []simstate.Occurrence `json:"reservations"` // Those that have not ended.
	Snapshots    []simstate.Snapshot   `json:"snapshots"`    // By job.
	Extra        opt.Extra
}

// RecordType returns "checkpoint".
func (*Checkpoint) RecordType() string { return "checkpoint" }
func (c *Checkpoint) addTo(m *Machine) { m.Checkpoint = new(*c) }
