// Package output reads what Slurm's clients and slurmrestd print about a live cluster,
// as text or as the JSON of any version from 21.08 to 26.05.
package output

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Subject is what one output is about.
type Subject string

// The subjects.
const (
	Config       Subject = "configuration"
	Jobs         Subject = "jobs"
	Nodes        Subject = "nodes"
	Partitions   Subject = "partitions"
	Reservations Subject = "reservations"
	Topology     Subject = "topology"
	Licenses     Subject = "licenses"
	QOS          Subject = "QOS"
	Associations Subject = "associations"
	Shares       Subject = "shares"
	Manager      Subject = "shares, usage and limits" // The controller's association manager.
	History      Subject = "past jobs"
	Plans        Subject = "plans" // Just where each job runs or is to run.
)

// Subjects lists those of a snapshot in the order to read them: the later ones build on the earlier.
var Subjects = []Subject{Config, Jobs, Nodes, Partitions, Reservations, Topology, Licenses, QOS, Associations, Shares, Manager}

// Cluster gathers what has been read. Call Settle once all is in.
type Cluster struct {
	Zone    *time.Location // Of the times in text.
	Remarks *remark.Log

	cluster.Machine
	Hosts         []Host
	Jobs          []*Job
	Reservations  []trace.Reservation
	PrivateData   cluster.Words
	HasAccounting bool
	Time          opt.Int // The moment of the snapshot.
	NextID        int64   // No job has this id or a higher one.

	assigner  slurmconf.Assigner
	knownTRES history.Memo[history.Resources]
	name      string // As the answers give it, where the configuration does not.
	reading   Subject
	read      map[Subject]bool
	release   string
	clock     opt.Int // What the controller said the time was.
	// latest is the last moment that the jobs show to have passed, and latestElsewhere the same for the rest.
	latest, latestElsewhere int64
	accounts
}

// Successor returns an empty cluster for a later look at the same one.
func (c *Cluster) Successor() *Cluster { return &Cluster{Zone: c.Zone, release: c.release} }

// Has reports whether anything was read on the subject.
func (c *Cluster) Has(subject Subject) bool { return c.read[subject] }

// Version returns Slurm's, such as 22.05, or "".
func (c *Cluster) Version() string { return c.release[:min(len(c.release), len("22.05"))] }

// HasTree reports whether the nodes hang on a tree of switches.
func (c *Cluster) HasTree() bool {
	return c.Settings != nil && c.Settings.TopologyPlugin == "topology/tree"
}

// Name returns the cluster's, or "".
func (c *Cluster) Name() string {
	return cmp.Or(cmp.Or(c.Settings, &cluster.Settings{}).ClusterName, c.name)
}

func (c *Cluster) settings() *cluster.Settings {
	if c.Settings == nil {
		c.Settings = new(cluster.Settings)
	}
	return c.Settings
}

// Settle works out what needs several outputs: the time, the machine's nodes, usage, and how long jobs have run.
func (c *Cluster) Settle() error {
	c.settleTime()
	c.settleSettings()
	if err := c.settleNodes(); err != nil {
		return err
	}
	c.settleUsage()
	c.dropInheritedPreemption()
	if !c.ownLimits {
		c.dropInherited()
	}
	c.learnGPUDefaults()
	c.learnDefaultMemory()
	site, err := history.NewSite(&c.Machine)
	if err != nil {
		return err
	}
	converter := history.Converter{Site: site, Remarks: c.Remarks}
	var ids trace.IDSet
	for _, job := range c.Jobs {
		if !ids.Add(job.ID) {
			return fmt.Errorf("job %d is listed twice", job.ID)
		}
		c.NextID = max(c.NextID, job.ID+1)
		job.settle(c.Time.Or(0), &converter)
	}
	c.assigner.Report(c.Remarks)
	c.assigner.Keep(&c.Machine)
	return nil
}

// learnGPUDefaults takes DefCpuPerGPU and DefMemPerGPU from the jobs that got them, because JSON shows them for no partition.
func (c *Cluster) learnGPUDefaults() {
	if c.Version() < "21.08" { // A job's own request was then spelled like a default.
		return
	}
	site := c.settings().JobDefaults
	for _, job := range c.Jobs {
		p := c.partition(job.Partition)
		if p == nil {
			continue
		}
		if job.hasDefaultCPUs && job.CPUsPerGPU != site.DefCPUPerGPU {
			p.DefCPUPerGPU = cmp.Or(p.DefCPUPerGPU, job.CPUsPerGPU)
		}
		if job.hasDefaultMemory && job.MemPerGPU != site.DefMemPerGPU {
			p.DefMemPerGPU = cmp.Or(p.DefMemPerGPU, job.MemPerGPU)
		}
	}
}

// learnDefaultMemory takes DefMemPerCPU from the jobs that got it, where the configuration is missing.
// Otherwise it would pass for their own request, and override DefMemPerGPU.
func (c *Cluster) learnDefaultMemory() {
	if c.Has(Config) {
		return
	}
	for _, job := range c.Jobs {
		p := c.partition(job.Partition)
		if p != nil && job.leftMemoryOpen && job.row.MemPerCPU.Or(0) > 0 && !cmp.Or(p.DefMemPerCPU, p.DefMemPerNode).IsSet() {
			settings := c.settings()
			settings.DefMemPerCPU = cmp.Or(settings.DefMemPerCPU, job.row.MemPerCPU)
		}
	}
}

func (c *Cluster) partition(name string) *cluster.Partition {
	if i := slices.IndexFunc(c.Partitions, func(p cluster.Partition) bool { return p.Name == name }); i >= 0 {
		return &c.Partitions[i]
	}
	return nil
}

// settleSettings assumes the usual ones where the configuration is missing, because Slurm's
// own defaults would give each job whole nodes.
func (c *Cluster) settleSettings() {
	if c.release != "" {
		settings := c.settings()
		settings.SlurmVersion, settings.ClusterName = c.Version(), c.Name()
	}
	if c.Settings != nil && !c.Has(Config) {
		c.Settings.SchedulerType, c.Settings.SelectType = "sched/backfill", "select/cons_tres"
		c.Settings.SelectTypeParameters = cluster.Words{"CR_CPU_Memory"}
	}
}

func (c *Cluster) settleTime() {
	clock, told := c.clock.Get()
	c.Time = opt.Positive(cmp.Or(max(clock, c.latest), c.latestElsewhere))
	if !told {
		if c.Time.IsSet() {
			c.Remarks.Sayf("the snapshot's time is taken as %s UTC, the latest that Slurm's output shows", units.FormatTime(c.Time.Or(0), time.UTC))
		}
		return
	}
	const slack = 25 * units.Minute // Below any difference between zones.
	wrong := c.latest > clock+slack
	for _, job := range c.Jobs {
		wrong = wrong || job.State == trace.Running && job.due.Or(clock)+slack < clock && c.Settings.OverTimeLimit.Or(0) == 0
	}
	if wrong {
		c.Remarks.Sayf("warning: the jobs do not fit the configuration's time, %s in zone %s; if it was saved in another, give --tz",
			units.FormatTime(clock, c.Zone), c.Zone)
	}
}
