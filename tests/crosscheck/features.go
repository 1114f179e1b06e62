package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// feature is a part of Slurm that can be drawn together with others.
type feature struct {
	machine func(*scenario)
	job     func(*scenario, *trace.Job) // Called for about every second job.
}

var features = map[string]feature{
	"switches":       {(*scenario).tree, (*scenario).askSwitches},
	"prefer":         {job: (*scenario).prefer},
	"deadline":       {job: (*scenario).deadline},
	"spread-job":     {job: func(_ *scenario, job *trace.Job) { job.SpreadJob = true }},
	"lln":            {machine: func(s *scenario) { s.Partitions[0].LLN = true }},
	"updates":        {(*scenario).addQOS, (*scenario).update},
	"requeue":        {machine: (*scenario).failNode},
	"oversubscribe":  {(*scenario).oversubscribe, func(_ *scenario, job *trace.Job) { job.Oversubscribe = true }},
	"exclusive-user": {(*scenario).exclusiveUser, func(_ *scenario, job *trace.Job) { job.ExclusiveUser = !job.Oversubscribe }},
	"config-change":  {machine: (*scenario).changeConfig},
}

// mix draws three features.
func (s *scenario) mix() {
	names := slices.Sorted(maps.Keys(features))
	s.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	s.combine(names[:3]...)
}

// combine puts features on six nodes of two kinds, which jobs take whole or share.
func (s *scenario) combine(names ...string) {
	s.features = names
	old, recent := s.Nodes[0], s.Nodes[0]
	old.Names, old.Features = "n[01-04]", cluster.Words{"old"}
	recent.Names, recent.Features = "n[05-06]", cluster.Words{"new"}
	s.Nodes, s.Partitions[0].Nodes = []cluster.Node{old, recent}, "n[01-06]"
	s.Partitions = append(s.Partitions, cluster.Partition{Name: "small", Nodes: "n[04-06]", MaxTime: opt.Of(units.Day)})
	for _, name := range names {
		if change := features[name].machine; change != nil {
			change(s)
		}
	}
	for range 12 {
		job := s.submit(s.between(65, 110), 400, 1000)
		switch s.IntN(3) {
		case 0:
			wholeNodes(job, s.between(1, 3))
		case 1:
			job.Nodes, job.TasksPerNode = opt.Of(s.between(1, 3)), opt.Of(s.between(3, 8))
		default:
			job.Tasks = opt.Of(s.between(3, 16))
		}
		for _, name := range names {
			if change := features[name].job; change != nil && s.IntN(2) == 0 {
				change(s, job)
			}
		}
	}
}

func (s *scenario) tree() {
	s.Settings.TopologyPlugin = "topology/tree"
	s.Settings.SchedulerParameters.MaxSwitchWait = opt.Of(600)
	s.Switches = []cluster.Switch{{Name: "s1", Nodes: "n[01-03]"}, {Name: "s2", Nodes: "n[04-06]"}, {Name: "top", Switches: "s[1-2]"}}
}

func (s *scenario) askSwitches(job *trace.Job) {
	job.Switches, job.SwitchWait = opt.Of(1), opt.Of(120*s.between(1, 7))
}

func (s *scenario) prefer(job *trace.Job) {
	job.Prefer = "old"
	if job.Nodes.Or(2) <= 2 && s.IntN(3) > 0 {
		job.Prefer = "new"
	}
}

func (s *scenario) deadline(job *trace.Job) {
	job.Deadline = opt.Of(job.Submit + job.TimeLimit.Or(0) + s.between(100, 700))
	if s.IntN(4) == 0 {
		job.TimeMin = opt.Of(600)
	}
}

func (s *scenario) addQOS() {
	s.QOS = []cluster.QOS{{Name: "normal"}, {Name: "single", Limits: cluster.Limits{GrpJobs: opt.Of(1)}}}
	for i := range s.Associations {
		s.Associations[i].QOS, s.Associations[i].DefaultQOS = cluster.Words{"normal", "single"}, "normal"
	}
}

func (s *scenario) update(job *trace.Job) {
	update := &trace.JobUpdate{Time: job.Submit + s.between(40, 55), Job: job.ID}
	switch s.IntN(6) {
	case 0:
		job.Held = true
		update.Time, update.Held = job.Submit+s.between(150, 500), new(false)
	case 1:
		update.Held = new(true)
		s.events = append(s.events, &trace.JobUpdate{Time: job.Submit + s.between(300, 700), Job: job.ID, Held: new(false)})
	case 2:
		update.TimeLimit = opt.Of(300 * s.between(2, 8))
	case 3:
		update.Nice = opt.Of(10 * s.between(1, 5))
	case 4:
		update.Partition = "small"
	default:
		update.QOS = "single"
	}
	s.events = append(s.events, update)
}

func (s *scenario) failNode() {
	node, at := fmt.Sprint("n0", s.between(1, 5)), zero+s.between(450, 900)
	s.events = append(s.events,
		&trace.NodeEvent{Time: at, Nodes: node, State: trace.Down},
		&trace.NodeEvent{Time: at + s.between(200, 400), Nodes: node, State: trace.Up})
}

func (s *scenario) oversubscribe() {
	s.Partitions[0].OverSubscribe = []string{"FORCE:2", "YES:2"}[s.IntN(2)]
}

func (s *scenario) exclusiveUser() { s.Partitions[0].ExclusiveUser = s.IntN(3) == 0 }

func (s *scenario) changeConfig() {
	changes := [][2]string{
		{"Account.phys.GrpJobs=1", "Account.phys.GrpJobs=3"},
		{"Account.chem.GrpTRES=cpu=24", "Account.chem.GrpTRES=cpu=-1"},
		{"Partition.batch.State=DOWN", "Partition.batch.State=UP"},
		{"bf_max_job_test=1", "bf_max_job_test=100"},
	}
	at := zero + s.between(300, 700)
	for _, assignment := range changes[s.IntN(len(changes))] {
		s.events = append(s.events, &trace.ConfigChange{Time: at, Set: []string{assignment}})
		at += s.between(400, 800)
	}
}

// newShares turns the order of two accounts round while their jobs wait.
func (s *scenario) newShares() {
	s.fairShare("FAIR_TREE")
	s.Associations[0].Shares, s.Associations[1].Shares = opt.Of(50), opt.Of(1)
	s.events = append(s.events, &trace.ConfigChange{
		Time: zero + s.between(900, 1400), Set: []string{"Account.phys.Fairshare=1", "Account.chem.Fairshare=50"},
	})
}

// gang has jobs take turns on two nodes.
func (s *scenario) gang() {
	s.Settings.PreemptMode, s.Settings.SchedulerTimeSlice = cluster.Words{"GANG"}, opt.Of(30)
	s.Nodes[0].Names, s.Partitions[0].Nodes, s.Partitions[0].OverSubscribe = "n[01-02]", "n[01-02]", "FORCE:2"
	for range 7 {
		job := s.submit(s.between(70, 150), 300, 600)
		job.Nodes, job.TasksPerNode = opt.Of(s.between(1, 2)), opt.Of(8)
	}
}
