// Package gridpreset makes a synthetic grid of the ATLAS grid's size, with a workload:
// 150 sites, 100,000 hosts, 15,000 links, datasets with replicas, error tables and outages.
package gridpreset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	defaultJobs  = 100_000
	defaultNodes = 100_000
	defaultLoad  = 0.7

	start       = 1_740_960_000 // Monday 3 March 2025.
	meanWork    = 2 * units.Hour
	activeTasks = 64
	// One site is down for an outage's length in each interval.
	outageInterval, outageLength = 4 * units.Hour, units.Hour
)

// coreMix holds the sizes of tasks' jobs, each as often as it is drawn.
var coreMix = []int64{1, 8, 8, 8, 8, 16, 16, 16, 32, 32}

type generator struct {
	*rand.Rand
	machine   cluster.Machine
	hosts     []int64 // By site.
	hostsUpTo []int64
	hubs      int // The largest sites, which hold the data and collect the output.

	tasks      int64
	nextOutage int64
	downSite   string
}

// task is a run of like jobs that work through one dataset, or that simulate and so read none.
type task struct {
	name, user, destination string
	dataset                 *cluster.Dataset
	cores, filesPerJob      int64
	done, jobs              int64
	work                    float64
}

// Write writes a whole trace. Load is the work submitted over the grid's capacity. Zero means the default.
func Write(out trace.Sink, jobs, nodes, seed int64, load float64) error {
	jobs = cmp.Or(jobs, defaultJobs)
	nodes = cmp.Or(nodes, defaultNodes)
	load = cmp.Or(load, defaultLoad)
	if jobs < 0 || nodes < 0 || !(load > 0) {
		return errors.New("jobs, nodes and load must be above zero")
	}
	if nodes > hostlist.MaxHosts {
		return fmt.Errorf("%d nodes are more than the limit of %d", nodes, hostlist.MaxHosts)
	}
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), nextOutage: start + outageInterval}
	g.buildSites(nodes)
	g.buildLinks()
	g.buildData(jobs)
	g.buildErrors()
	head := trace.Trace{Machine: g.machine, Header: trace.Header{Source: "synth", Sorted: true, Options: []string{"preset=grid",
		fmt.Sprint("jobs=", jobs), fmt.Sprint("nodes=", nodes), fmt.Sprint("load=", load), fmt.Sprint("seed=", seed)}}}
	if err := head.WriteHead(out); err != nil {
		return err
	}
	if err := g.writeTimeline(out, jobs, load*float64(nodes*hostCores)); err != nil {
		return err
	}
	return out.Write(&trace.End{})
}

// writeTimeline spaces the jobs so that their work would keep that many cores busy.
func (g *generator) writeTimeline(out trace.Sink, jobs int64, busyCores float64) error {
	var active [activeTasks]task
	var job trace.Job
	now := float64(start)
	for id := int64(1); id <= jobs; id++ {
		if now > units.MaxTime {
			return errors.New("at this load the jobs run past the year 9999")
		}
		if err := g.writeOutages(out, int64(now)); err != nil {
			return err
		}
		t := &active[g.IntN(activeTasks)]
		if t.done == t.jobs {
			*t = g.newTask()
		}
		job = g.nextJob(t, id, int64(now))
		if err := out.Write(&job); err != nil {
			return err
		}
		now += g.ExpFloat64() * float64(t.cores*job.Duration.Or(0)) / busyCores
	}
	if g.downSite != "" {
		return g.writeOutages(out, g.nextOutage)
	}
	return nil
}

// writeOutages writes the site events that are due. After a long quiet spell it skips to the present.
func (g *generator) writeOutages(out trace.Sink, now int64) error {
	for g.nextOutage <= now {
		event := trace.SiteEvent{Time: g.nextOutage, Site: g.downSite, State: trace.Up}
		if g.downSite != "" {
			g.downSite = ""
			g.nextOutage = max(g.nextOutage+outageInterval-outageLength, now-outageInterval)
		} else {
			g.downSite = g.outageSite()
			g.nextOutage += outageLength
			event.Site, event.State, event.Reason = g.downSite, trace.Down, "outage"
		}
		if err := out.Write(&event); err != nil {
			return err
		}
	}
	return nil
}

// outageSite spares the hubs, where there are other sites.
func (g *generator) outageSite() string {
	sites := g.machine.Sites
	if len(sites) > g.hubs {
		sites = sites[g.hubs:]
	}
	return sites[g.IntN(len(sites))].Name
}

func (g *generator) newTask() task {
	g.tasks++
	t := task{name: fmt.Sprintf("task%05d", g.tasks), user: fmt.Sprintf("u%03d", 1+g.skewed(200)), jobs: 50 + g.Int64N(200),
		destination: g.machine.Sites[g.IntN(g.hubs)].Name, cores: coreMix[g.IntN(len(coreMix))], work: g.logNormal(meanWork, 0.5)}
	if g.IntN(4) > 0 {
		t.dataset = &g.machine.Datasets[g.skewed(len(g.machine.Datasets))]
		t.filesPerJob = 1 + g.Int64N(4)
		t.jobs = t.dataset.Files.Or(1) / t.filesPerJob
	}
	return t
}

func (g *generator) nextJob(t *task, id, submit int64) trace.Job {
	job := trace.Job{ID: id, Name: t.name, User: t.user, Submit: submit, CPUsPerTask: opt.Of(t.cores), MemPerCPU: opt.Of(2000),
		Duration: opt.Of(max(60, int64(g.logNormal(t.work, 0.3))))}
	job.Queue = g.machine.Sites[g.siteBySize()].Name
	job.Grid = &trace.GridJob{OutputBytes: opt.Of((50 + g.Int64N(900)) * 1e6), Destination: t.destination}
	if t.dataset != nil {
		job.Grid.Inputs = []trace.Input{{Dataset: t.dataset.Name, First: t.done * t.filesPerJob, Files: opt.Of(t.filesPerJob)}}
	}
	t.done++
	return job
}

// skewed draws a number below n, the low ones far more often.
func (g *generator) skewed(n int) int { return int(float64(n) * math.Pow(g.Float64(), 3)) }

func (g *generator) logNormal(mean, sigma float64) float64 {
	return mean * math.Exp(sigma*g.NormFloat64()-sigma*sigma/2)
}
