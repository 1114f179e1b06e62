package trace

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// NodeEvent takes nodes out of service or puts them back.
type NodeEvent struct {
	Time   int64   `json:"time" unit:"time"`
	Nodes  string  `json:"nodes"` // A host list.
	State  Service `json:"state"` // One of up; drain, which lets their jobs finish; or down, which fails them.
	Reason string  `json:"reason"`
	Extra  opt.Extra
}

// RecordType returns "node_event".
func (*NodeEvent) RecordType() string { return "node_event" }

// At returns the event's time.
func (e *NodeEvent) At() int64 { return e.Time }

// Service is whether a node takes jobs.
type Service string

// The states of service.
const (
	Up    Service = "up"
	Drain Service = "drain" // Its jobs finish; it takes no more.
	Down  Service = "down"  // Its jobs fail.
)

// Reservation sets nodes or licenses aside for a time.
type Reservation struct {
	Name      string  `json:"name"`
	Created   opt.Int `json:"created" unit:"time"` // Absent: known from the start.
	Start     int64   `json:"start" unit:"time"`
	End       int64   `json:"end" unit:"time"`
	Nodes     string  `json:"nodes"`                   // A host list, or ALL.
	NodeCount opt.Int `json:"node_count" unit:"count"` // Without Nodes: how many to pick.
	Partition string  `json:"partition"`               // Where to pick them.
	// Cores and Gres, if either is set, are all that it has of its nodes, in total. Other jobs may use the rest.
	Cores    opt.Int `json:"cores" unit:"count"`
	Gres     string  `json:"gres"`
	Licenses string  `json:"licenses"`
	Users    string  `json:"users"`    // Comma list; -name denies.
	Accounts string  `json:"accounts"` // Comma list; -name denies.
	Flags    string  `json:"flags"`    // Comma list, such as MAINT,IGNORE_JOBS.
	Extra    opt.Extra
}

// RecordType returns "reservation".
func (*Reservation) RecordType() string { return "reservation" }

// FlagNames returns the flags without their values, spelt as scontrol takes them.
func (r *Reservation) FlagNames() cluster.Words {
	flags := cluster.SplitWords(strings.ToUpper(r.Flags))
	for i, flag := range flags {
		flags[i], _, _ = strings.Cut(flag, "=")
		if flags[i] == "NO_HOLD_JOBS_AFTER_END" { // As Slurm prints it.
			flags[i] = "NO_HOLD_JOBS_AFTER"
		}
	}
	return flags
}

// At returns the time of creation, or 0.
func (r *Reservation) At() int64 { return r.Created.Or(0) }
