package grid

import (
	"iter"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
)

// Broker chooses a site for one job at a time. With no assignment the job waits, and is offered again.
// A view, and all that it points to, is lent for the call and must not be changed.
type Broker = sim.Policy[*BrokerView, Assignment]

// BrokerView is a job and the sites that could run it. It never shows how long a job runs.
type BrokerView struct {
	Time       int64       `json:"time"`
	Job        Job         `json:"job"`
	Candidates []Candidate `json:"candidates"` // Never empty, and in the machine's order.
}

// Job is what a broker knows of a job.
type Job struct {
	ID          int64  `json:"id"`
	User        string `json:"user,omitempty"`
	Cores       int64  `json:"cores"`
	Memory      int64  `json:"memory"` // MiB.
	InputBytes  int64  `json:"input_bytes"`
	OutputBytes int64  `json:"output_bytes"`
	Destination string `json:"destination,omitempty"`
	// Home is the site of the job's queue. If the job can never run there, HomeUnfit says why.
	Home      string   `json:"home,omitempty"`
	HomeUnfit string   `json:"home_unfit,omitempty"`
	FailedAt  []string `json:"failed_at,omitempty"` // The sites of its earlier attempts.
}

// Site is a site as it stands. Counts of hosts and cores leave out those that are out of service.
type Site struct {
	Name        string  `json:"name"`
	Number      int     `json:"number"` // Its place in the machine, from 0.
	Up          bool    `json:"up"`
	Hosts       int64   `json:"hosts"`
	Cores       int64   `json:"cores"`
	FreeCores   int64   `json:"free_cores"`
	Speed       float64 `json:"speed"`   // The mean over its cores.
	Running     int64   `json:"running"` // Jobs that hold cores.
	StagingIn   int64   `json:"staging_in"`
	Queued      int64   `json:"queued"` // Jobs that wait for cores.
	QueuedCores int64   `json:"queued_cores"`
	// QueuedForData counts the queued jobs whose input was not all there when they were assigned.
	QueuedForData int64 `json:"queued_for_data"`
	// FreeStorage is the bytes that are neither stored for good nor in use. Absent: never full.
	FreeStorage opt.Int `json:"free_storage,omitzero"`

	hosts *hostTree
}

// Load returns the cores that the site's running and queued jobs want, over the cores that it has.
func (s *Site) Load() float64 {
	return float64(s.Cores-s.FreeCores+s.QueuedCores) / float64(max(s.Cores, 1))
}

// Link is a link as it stands.
type Link struct {
	Bandwidth float64 `json:"bandwidth"`          // Bytes a second.
	Closeness opt.Int `json:"closeness,omitzero"` // Given where the bandwidth is an estimate.
	Transfers int64   `json:"transfers"`
}

// Candidate is a site that is in service, has hosts and storage large enough for the job,
// and has links for its input and output.
type Candidate struct {
	*Site
	LocalBytes   int64 `json:"local_bytes"` // Of the job's input: there, or on the way.
	MissingFiles int64 `json:"missing_files"`
	Inbound      *Link `json:"inbound,omitempty"`  // The slowest link that the missing files need.
	Outbound     *Link `json:"outbound,omitempty"` // The link to the job's destination.
}

// Host is a host as it stands.
type Host struct {
	Name                string
	FreeCores           int64
	Speed               float64
	ReadRate, WriteRate float64 // Bytes a second; 0 where unknown.
}

// HostsFor yields the site's hosts that have room for the job now, fastest first.
func (s *Site) HostsFor(job *Job) iter.Seq[Host] {
	return func(yield func(Host) bool) {
		if s.hosts == nil {
			return
		}
		s.hosts.search(1, room{job.Cores, job.Memory}, func(h *host) bool {
			return yield(Host{h.name, h.free.cores, h.speed, h.readRate, h.writeRate})
		})
	}
}

// Assignment sends the job to a candidate, or turns it away for good.
type Assignment struct {
	Site   string `json:"site"`
	Host   string `json:"host"`   // Optional: taken if it has room when the job's turn comes.
	Reject string `json:"reject"` // Instead of a site: the reason.
}

// Placement decides which copies of datasets' files are made and kept.
// A view, and all that it points to, is lent for the call and must not be changed.
type Placement = sim.Policy[*PlacementView, Move]

// Occasion is why a placement policy is asked.
type Occasion string

// The occasions, each with the one action that answers it.
const (
	Used     Occasion = "used"     // A job that reads File starts at Site. Answer with Copy, or not at all.
	Released Occasion = "released" // No job at Site needs its copy of File any more. It goes, unless the answer is Keep.
	Full     Occasion = "full"     // Site is short of Needed bytes. Answer with Evict.
)

// PlacementView is an occasion, with the fields that belong to it.
type PlacementView struct {
	Time     int64    `json:"time"`
	Occasion Occasion `json:"occasion"`
	Site     string   `json:"site"`
	File     File     `json:"file,omitzero"`
	Holders  []string `json:"holders,omitempty"` // Used: the sites that have File, or are getting it.
	Sites    []*Site  `json:"sites,omitempty"`   // Used: all of them.
	Needed   int64    `json:"needed,omitempty"`
	// Idle is the site's least recently used copies, the oldest first: enough to cover Needed, and some more.
	Idle []File `json:"idle,omitempty"`
}

// File is one file of a dataset.
type File struct {
	Dataset string `json:"dataset"`
	Index   int64  `json:"index"`
	Bytes   int64  `json:"bytes"`
	Uses    int64  `json:"uses"` // By attempts so far, anywhere.
}

// Action is what a Move does.
type Action string

// The actions.
const (
	Copy  Action = "copy" // Does nothing where the site has the file, is not up, has no link or has no room.
	Keep  Action = "keep"
	Evict Action = "evict"
)

// Move is a decision of a placement policy.
type Move struct {
	Action Action `json:"action"`
	Site   string `json:"site"` // Copy: where to.
	Idle   int    `json:"idle"` // Evict: an index into the view's Idle.
}

// LinkActivity is shown to a run's watchers whenever a transfer begins or ends. It is not written to the trace.
type LinkActivity struct {
	From, To  string
	Transfers int64 // Under way.
	Bytes     int64 // Moved by those that have ended.
}

// RecordType returns "link_activity".
func (*LinkActivity) RecordType() string { return "link_activity" }
