package trace

import (
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

var gridRecords = []Record{&cluster.Site{}, &cluster.Link{}, &cluster.Dataset{}, &cluster.ErrorTable{}, &SiteEvent{}}

// GridRequest is what a job asks of a grid.
type GridRequest struct {
	Queue string   `json:"queue"` // Where it was sent: a site, or one of a site's queues.
	Grid  *GridJob `json:"grid"`
	// HeldOut marks a job that was left out of the calibration, to judge the fit by.
	HeldOut bool `json:"held_out"`
}

// GridJob is a job's work and data. Amounts of data are bytes.
type GridJob struct {
	Work        opt.Float `json:"work"`        // Seconds of computing at speed 1. Absent: the job's duration.
	Inputs      []Input   `json:"inputs"`      // Files of datasets that it reads.
	InputBytes  opt.Int   `json:"input_bytes"` // Further input, which no other job reads.
	Source      string    `json:"source"`      // Where that lies. Absent: at the site of the job's queue, or with no queue everywhere.
	OutputBytes opt.Int   `json:"output_bytes"`
	LogBytes    opt.Int   `json:"log_bytes"`   // What a failed attempt sends instead of its output. Absent: 1 MB.
	Destination string    `json:"destination"` // Where its output goes. Absent: it stays where the job ran.
	Task        opt.Int   `json:"task"`        // PanDA's task, whose jobs do like work.
	Measured    *Measured `json:"measured"`    // The rest of its real run time, beside Work.
	Extra       opt.Extra
}

// Measured is how a job really spent its seconds at a site. A replay there takes as long.
type Measured struct {
	Site     string        `json:"site"`               // Where it ran.
	StageIn  float64       `json:"stage_in,omitzero"`  // Before it computed.
	Idle     float64       `json:"idle,omitzero"`      // While it computed, with no core busy. A faster site does not shorten this.
	StageOut float64       `json:"stage_out,omitzero"` // After it computed.
	FailedIn cluster.Phase `json:"failed_in"`          // The phase that gave its exit code.
	Extra    opt.Extra
}

// Input is a run of a dataset's files.
type Input struct {
	Dataset string  `json:"dataset"`
	First   int64   `json:"first,omitzero" unit:"count"` // From 0.
	Files   opt.Int `json:"files" unit:"count"`          // Absent: all from First on.
	Extra   opt.Extra
}

// GridOutcome is where on a grid an attempt ran, and how it fared there.
type GridOutcome struct {
	Site      string   `json:"site"`       // Where it ran, or waits.
	ErrorCode opt.Int  `json:"error_code"` // What it failed with. A host that goes down gives none.
	Staging   *Staging `json:"staging"`
}

// Staging is an attempt's phases, in seconds, and the data that it needed.
type Staging struct {
	StageIn     float64       `json:"stage_in,omitzero"`
	Compute     float64       `json:"compute,omitzero"`
	StageOut    float64       `json:"stage_out,omitzero"`
	FailedIn    cluster.Phase `json:"failed_in"`             // The phase of its failure.
	LocalBytes  int64         `json:"local_bytes,omitzero"`  // Input that was at the site already.
	SharedBytes int64         `json:"shared_bytes,omitzero"` // Input that came by a transfer counted elsewhere.
	Transfers   []Transfer    `json:"transfers"`
	Extra       opt.Extra
}

// Transfer is the bytes that an attempt moved from one site to another for one purpose.
type Transfer struct {
	From  string  `json:"from"`
	To    string  `json:"to"`
	Bytes int64   `json:"bytes"`
	For   Purpose `json:"for"` // One of input, output, log, and replica for a copy that its start set off.
	Extra opt.Extra
}

// Purpose is why data was moved.
type Purpose string

// The purposes.
const (
	ForInput   Purpose = "input"
	ForOutput  Purpose = "output"
	ForLog     Purpose = "log"
	ForReplica Purpose = "replica" // A copy that data placement made because of the attempt.
)

// SiteEvent takes a whole site out of service or puts it back.
// A drained site still serves its data; one that is down does not.
type SiteEvent struct {
	Time   int64   `json:"time" unit:"time"`
	Site   string  `json:"site"`
	State  Service `json:"state"` // One of drain, down and up.
	Reason string  `json:"reason"`
	Extra  opt.Extra
}

// RecordType returns "site_event".
func (*SiteEvent) RecordType() string { return "site_event" }

// At returns the event's time.
func (e *SiteEvent) At() int64 { return e.Time }
