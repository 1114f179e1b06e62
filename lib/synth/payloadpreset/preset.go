// Package payloadpreset makes up a workload of 8-core jobs that carry their real use: I/O-bound
// analysis, which leaves most of its cores idle, mixed with CPU-bound simulation, of which a
// few jobs take more cores than they ask for.
package payloadpreset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	defaultJobs  = 2000
	defaultNodes = 8
	defaultLoad  = 1.3 // Extra jobs come from the queue, so there has to be one.

	firstSubmit = 1740960000 // A Monday's midnight.
	nodeCPUs    = 64
	nodeMemory  = 3 << 10 * nodeCPUs
	slotCPUs    = 8
	slotMemory  = slotCPUs * payload.MemoryPerCore
	phases      = 6

	usersPerKind = 5
)

// kind is a family of jobs. Each pair is a range to draw from.
type kind struct {
	name, account string
	firstUser     int
	share         float64
	hours         [2]float64
	cores         [2]float64
	gibibytes     [2]float64
}

var kinds = []kind{
	{"analysis", "analysis", 1, 0.55, [2]float64{1, 3}, [2]float64{1, 4}, [2]float64{6, 14}},
	{"simulation", "production", 6, 0.42, [2]float64{1, 4}, [2]float64{7.2, 8}, [2]float64{7, 12}},
	{"simulation-wide", "production", 6, 0.03, [2]float64{1, 4}, [2]float64{12, 24}, [2]float64{10, 16}},
}

// Write writes a whole trace. Load is the share of the machine's CPUs that the jobs ask for.
// Zero jobs, nodes or load means the default.
func Write(out trace.Sink, jobs, nodes, seed int64, load float64) error {
	jobs = cmp.Or(jobs, defaultJobs)
	nodes = cmp.Or(nodes, defaultNodes)
	load = cmp.Or(load, defaultLoad)
	if jobs < 0 || nodes < 0 || nodes > hostlist.MaxHosts || load < 0 || math.IsNaN(load) {
		return fmt.Errorf("jobs, nodes and load must be positive, and nodes at most %d", hostlist.MaxHosts)
	}
	meanGap := meanSeconds() * slotCPUs / (load * float64(nodes*nodeCPUs))
	if meanGap*float64(jobs) > units.MaxTime/2 {
		return errors.New("at so low a load the jobs would arrive over thousands of years")
	}
	if err := writeHead(out, jobs, nodes, seed, load); err != nil {
		return err
	}
	random, submit := rand.New(rand.NewPCG(uint64(seed), 0)), float64(firstSubmit)
	for id := int64(1); id <= jobs; id++ {
		job := drawKind(random).draw(random)
		job.ID, job.Submit = id, int64(submit)
		if err := out.Write(&job); err != nil {
			return err
		}
		submit += float64(random.ExpFloat64() * meanGap)
	}
	return out.Write(&trace.End{})
}

func writeHead(out trace.Sink, jobs, nodes, seed int64, load float64) error {
	for _, record := range []trace.Record{
		&trace.Header{Source: "synth", Sorted: true, Options: []string{
			"preset=payload", fmt.Sprint("jobs=", jobs), fmt.Sprint("nodes=", nodes),
			fmt.Sprint("load=", load), fmt.Sprint("seed=", seed),
		}},
		&cluster.Node{Names: fmt.Sprintf("wn[1-%d]", nodes), CPUs: nodeCPUs, Memory: opt.Of(nodeMemory)},
		&cluster.Partition{Name: "grid", Nodes: cluster.AllNodes, Default: true},
	} {
		if err := out.Write(record); err != nil {
			return err
		}
	}
	return nil
}

func meanSeconds() (seconds float64) {
	for _, k := range kinds {
		seconds += float64(k.share * (k.hours[0] + k.hours[1]) / 2 * units.Hour)
	}
	return seconds
}

func drawKind(random *rand.Rand) *kind {
	left, i := random.Float64(), 0
	for ; i < len(kinds)-1 && left >= kinds[i].share; i++ {
		left -= kinds[i].share
	}
	return &kinds[i]
}

func (k *kind) draw(random *rand.Rand) trace.Job {
	// The conversions here and above forbid fused multiply-adds, which would round differently on some CPUs.
	within := func(bounds [2]float64) float64 { return bounds[0] + float64(random.Float64()*(bounds[1]-bounds[0])) }
	seconds, peak := int64(within(k.hours)*units.Hour/phases), int64(within(k.gibibytes)*1024)
	profile, cpuSeconds := make([]trace.Phase, phases), 0.0
	for i := range int64(phases) {
		// Memory grows from over half of its peak.
		profile[i] = trace.Phase{Seconds: seconds, Cores: math.Round(within(k.cores)*10) / 10,
			Memory: opt.Of(peak * (phases + i + 1) / (2 * phases))}
		cpuSeconds += float64(profile[i].Cores * float64(seconds))
	}
	return trace.Job{
		Name: k.name, Account: k.account, User: fmt.Sprintf("u%02d", k.firstUser+random.IntN(usersPerKind)), Partition: "grid",
		Duration: opt.Of(seconds * phases), TimeLimit: opt.Of(units.Day),
		Nodes: opt.Of(1), CPUsPerTask: opt.Of(slotCPUs), MemPerNode: opt.Of(slotMemory),
		Use: trace.Use{CPUSeconds: opt.OfFloat(profiler.Round(cpuSeconds)), PeakMemory: opt.Of(peak),
			Detail: &trace.UseDetail{Profile: profile}},
	}
}
