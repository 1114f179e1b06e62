package cluster

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Grid is the part of a machine that spans sites. Its hosts are the machine's nodes.
// Amounts of data are bytes, and rates are bytes a second.
type Grid struct {
	Sites       []Site
	Links       []Link
	Datasets    []Dataset
	ErrorTables []ErrorTable
}

// IsGrid reports whether the machine has sites.
func (g *Grid) IsGrid() bool { return len(g.Sites) > 0 }

func (g *Grid) gridParts() []Part {
	return slices.Concat(partsOf(g.Sites), partsOf(g.Links), partsOf(g.Datasets), partsOf(g.ErrorTables))
}

// Site is some hosts and the storage that they share.
type Site struct {
	Name   string    `json:"name"`
	Nodes  string    `json:"nodes"`             // A host list. Absent: the site only stores.
	Queues []string  `json:"queues"`            // Its other names. Wherever a site is named, one of these will do.
	Speed  opt.Float `json:"speed"`             // Of a core. Absent: 1.
	Setup  opt.Int   `json:"setup" unit:"span"` // What every attempt spends on top of its stage-in.
	// Idle is the share by which computing outlasts CPU time there, as 0.05 for 5%.
	Idle opt.Float `json:"idle"`
	// QueueDelay is equally likely spans, of which each job waits one before it can start: the
	// time that pilots, and work outside the trace, take.
	QueueDelay []int64     `json:"queue_delay"`
	MaxTime    opt.Int     `json:"max_time" unit:"span"` // The longest time limit that it takes.
	Storage    opt.Float   `json:"storage"`              // Bytes. Absent: never full.
	Classes    []HostClass `json:"classes"`              // Hosts with a speed or disks of their own.
	Extra      opt.Extra
}

// RecordType returns "site".
func (*Site) RecordType() string { return "site" }
func (s *Site) addTo(m *Machine) { m.Sites = append(m.Sites, *s) }

// HostClass sets some of a site's hosts apart from the rest.
type HostClass struct {
	Nodes     string    `json:"nodes"`      // A host list.
	Speed     opt.Float `json:"speed"`      // A factor on the site's.
	ReadRate  opt.Float `json:"read_rate"`  // At which a job reads its input. Absent: at once.
	WriteRate opt.Float `json:"write_rate"` // At which a job writes its output. Absent: at once.
	Extra     opt.Extra
}

// Link joins two sites. It carries both directions, unless the way back has a link of its own.
type Link struct {
	From      string  `json:"from"`
	To        string  `json:"to"`
	Bandwidth float64 `json:"bandwidth"`        // Bytes a second, shared equally by its transfers.
	Latency   float64 `json:"latency,omitzero"` // Seconds.
	// Closeness, from 0 (best) to 11, is given where the bandwidth is an estimate.
	// PanDA's broker then goes by it.
	Closeness opt.Int `json:"closeness"`
	Extra     opt.Extra
}

// RecordType returns "link".
func (*Link) RecordType() string { return "link" }
func (l *Link) addTo(m *Machine) { m.Links = append(m.Links, *l) }

// Dataset is some files of one size, and the sites that hold them for good.
type Dataset struct {
	Name      string   `json:"name"`
	Files     opt.Int  `json:"files" unit:"count"` // Absent: 1.
	FileBytes int64    `json:"file_bytes"`
	Replicas  []string `json:"replicas"` // The sites that hold it. None: it is at hand everywhere.
	Extra     opt.Extra
}

// RecordType returns "dataset".
func (*Dataset) RecordType() string { return "dataset" }
func (d *Dataset) addTo(m *Machine) { m.Datasets = append(m.Datasets, *d) }

// ErrorTable is how often a queue's jobs failed, and with what.
type ErrorTable struct {
	Queue  string       `json:"queue"`
	Jobs   int64        `json:"jobs"` // The queue's jobs, failed or not.
	Errors []ErrorCount `json:"errors"`
	// FromJobs means that the table counts the trace's own jobs. At its own site each of them then
	// ends as it really did, and only those that go elsewhere draw from a table.
	FromJobs bool `json:"from_jobs"`
	Extra    opt.Extra
}

// RecordType returns "error_table".
func (*ErrorTable) RecordType() string { return "error_table" }
func (e *ErrorTable) addTo(m *Machine) { m.ErrorTables = append(m.ErrorTables, *e) }

// ErrorCount is the jobs that failed with one code.
type ErrorCount struct {
	Code  int64 `json:"code"`
	Count int64 `json:"count"`
	Phase Phase `json:"phase"` // One of stage_in, compute and stage_out. Absent: that of the PanDA pilot's error with this code.
	Extra opt.Extra
}

// Phase is a part of an attempt on a grid.
type Phase string

// The phases, in order.
const (
	StageIn  Phase = "stage_in"
	Compute  Phase = "compute"
	StageOut Phase = "stage_out"
)

// SiteCores returns the cores of each site, in the sites' order.
func (m *Machine) SiteCores() ([]int64, error) {
	inventory, err := m.Inventory()
	if err != nil {
		return nil, err
	}
	cores := make([]int64, len(m.Sites))
	for i, site := range m.Sites {
		nodes, _, err := inventory.Find(site.Nodes)
		if err != nil {
			return nil, fmt.Errorf("site %s: %w", site.Name, err)
		}
		for _, node := range nodes {
			cores[i] += inventory.Hosts[node].UsableCPUs()
		}
	}
	return cores, nil
}
