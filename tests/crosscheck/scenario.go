package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// zero is when every scenario begins: Monday 2025-03-03 08:00 UTC.
const zero = 1740988800

// kinds are the kinds of scenario. Each adds its settings and jobs to a plain cluster.
var kinds = map[string]func(*scenario){
	"classic-fairshare": func(s *scenario) { s.fairShare("NO_FAIR_TREE") },
	"depth-oblivious":   func(s *scenario) { s.fairShare("DEPTH_OBLIVIOUS") },
	"suspension":        (*scenario).suspension,
	"heterogeneous":     (*scenario).heterogeneous,
	"threads-core":      func(s *scenario) { s.threads("CR_Core_Memory") },
	"threads-cpu":       func(s *scenario) { s.threads("CR_CPU") },
	"deep-queue":        (*scenario).deepQueue,
	"new-shares":        (*scenario).newShares,
	"gpu-requests":      (*scenario).gpuRequests,
	"shapes":            (*scenario).shapes,
	"choices":           (*scenario).choices,
	"mix":               (*scenario).mix,
	"backfill":          (*scenario).backfill,
}

// kindNames lists the kinds, and the features, each of which is a kind by itself.
func kindNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(kinds)), slices.Sorted(maps.Keys(features)), slices.Sorted(maps.Keys(extras)))
}

// isKind reports whether a name is a kind's, or features joined by plus signs.
func isKind(name string) bool {
	return kinds[name] != nil || !slices.ContainsFunc(strings.Split(name, "+"), func(part string) bool {
		_, exists := featureNamed(part)
		return !exists
	})
}

// scenario is a small workload, with few events close enough for chance to order them.
type scenario struct {
	*rand.Rand
	cluster.Machine
	jobs     []*trace.Job
	events   []trace.Record
	features []string
	groups   map[string]string // By user.
	now      int64
}

func newScenario(kind string, seed uint64) *scenario {
	s := &scenario{Rand: rand.New(rand.NewPCG(seed, 0)), now: zero}
	s.Settings = &cluster.Settings{
		SchedulerType: "sched/backfill", SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core"},
		PriorityType: "priority/basic", AccountingStorageEnforce: cluster.Words{"associations", "limits", "qos"},
	}
	s.Nodes = []cluster.Node{{
		Names: "n[01-04]", CPUs: 8, Sockets: opt.Of(2), CoresPerSocket: opt.Of(4),
		ThreadsPerCore: opt.Of(1), Memory: opt.Of(32000),
	}}
	s.Partitions = []cluster.Partition{{Name: "batch", Nodes: "n[01-04]", Default: true, MaxTime: opt.Of(units.Day)}}
	s.Associations = []cluster.Association{{Account: "phys"}, {Account: "chem"}}
	for i, account := range []string{"phys", "phys", "chem", "chem"} {
		s.Associations = append(s.Associations, cluster.Association{Account: account, User: user(int64(i)), Default: true})
	}
	if draw := kinds[kind]; draw != nil {
		draw(s)
	} else {
		s.combine(strings.Split(kind, "+")...)
	}
	return s
}

func user(n int64) string { return fmt.Sprintf("u%02d", n+1) }

// between draws a number, both ends included.
func (s *scenario) between(low, high int64) int64 { return low + s.Int64N(high-low+1) }

// submit adds a job of a random user, with a limit well above its duration.
func (s *scenario) submit(after, shortest, longest int64) *trace.Job {
	s.now += after
	duration := s.between(shortest, longest)
	job := &trace.Job{
		ID: int64(1001 + len(s.jobs)), User: user(s.between(0, 3)), Submit: s.now,
		Duration: opt.Of(duration), TimeLimit: opt.Of((duration/300 + s.between(2, 4)) * 300),
	}
	s.jobs = append(s.jobs, job)
	return job
}

func wholeNodes(job *trace.Job, nodes int64) { job.Nodes, job.Exclusive = opt.Of(nodes), true }

func (s *scenario) backfill() {
	for range 12 {
		wholeNodes(s.submit(s.between(70, 150), 300, 900), s.between(1, 3))
	}
}

// fairShare has jobs that run one at a time, so that the order shows the priorities alone.
func (s *scenario) fairShare(flag string) {
	s.Settings.PriorityType = "priority/multifactor"
	s.Settings.PriorityFlags = cluster.Words{flag}
	s.Settings.PriorityWeightFairshare = opt.Of(100000)
	s.Settings.PriorityDecayHalfLife, s.Settings.PriorityCalcPeriod = opt.Of(units.Hour), opt.Of(units.Minute)
	for i := range s.Associations {
		s.Associations[i].Shares = opt.Of(s.between(1, 9))
	}
	for range 14 {
		wholeNodes(s.submit(s.between(20, 60), 150, 400), s.between(3, 4))
	}
}

func (s *scenario) suspension() {
	s.Settings.PreemptType = "preempt/partition_prio"
	s.Settings.PreemptMode = cluster.Words{"SUSPEND", "GANG"}
	s.Partitions[0].OverSubscribe = "FORCE:1"
	s.Partitions = append(s.Partitions, cluster.Partition{
		Name: "urgent", Nodes: "n[01-04]", PriorityTier: opt.Of(2), OverSubscribe: "FORCE:1", PreemptMode: cluster.Words{"OFF"},
	})
	for i := range 11 {
		job := s.submit(s.between(100, 220), 600, 1200)
		job.Nodes, job.TasksPerNode = opt.Of(s.between(1, 2)), opt.Of(8)
		if i >= 3 && s.IntN(2) == 0 {
			job.Partition, job.Duration = "urgent", opt.Of(s.between(200, 500))
		}
	}
}

func (s *scenario) heterogeneous() {
	for i := range 9 {
		job := s.submit(s.between(70, 150), 300, 800)
		wholeNodes(job, s.between(1, 2))
		if i%3 == 1 {
			job.HetID, job.HetOffset = opt.Of(job.ID), opt.Of(0)
			second := *job
			second.ID = job.ID + 1
			second.HetOffset = opt.Of(1)
			second.Nodes = opt.Of(s.between(1, 2))
			s.jobs = append(s.jobs, &second)
		}
	}
}

func (s *scenario) threads(consumed string) {
	s.Settings.SelectTypeParameters = cluster.Words{consumed}
	s.Settings.DefMemPerCPU = opt.Of(1000)
	s.Nodes[0].Names, s.Nodes[0].CoresPerSocket, s.Nodes[0].ThreadsPerCore = "n[01-03]", opt.Of(2), opt.Of(2)
	s.Partitions[0].Nodes = "n[01-03]"
	for range 14 {
		job := s.submit(s.between(70, 130), 500, 1200)
		job.Tasks, job.CPUsPerTask = opt.Of(s.between(1, 3)), opt.Of(s.between(1, 3))
		if s.IntN(3) == 0 {
			job.MemPerCPU = opt.Of(1000 * s.between(3, 7))
		}
	}
}

// deepQueue has more waiting jobs than either scheduler looks at. Small jobs at the back fit
// beside the running one, but are reached only as those before them are cancelled.
func (s *scenario) deepQueue() {
	s.Settings.SchedulerParameters.BfMaxJobTest = opt.Of(s.between(40, 70))
	first := s.submit(0, 2400, 2600)
	wholeNodes(first, 3)
	first.TimeLimit = opt.Of(units.Hour)
	for i := range int64(130) {
		job := s.submit(4, 150, 300)
		wholeNodes(job, s.between(2, 4))
		if i%20 == 19 {
			job.Nodes = opt.Of(1)
		} else if i >= 2 {
			job.Cancel = opt.Of(zero + 800 + i/20*250 + i%20)
		}
	}
}

// records returns the scenario as a trace.
func (s *scenario) records() *trace.Buffer {
	records := []trace.Record{&trace.Header{}}
	for _, part := range s.Parts() {
		records = append(records, part)
	}
	for _, job := range s.jobs {
		records = append(records, job)
	}
	return &trace.Buffer{Records: slices.Concat(records, s.events, []trace.Record{&trace.End{}})}
}
