package main

import (
	"cmp"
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
	subject string                      // A mix has at most one feature of each.
}

var features = map[string]feature{
	"switches":       {machine: (*scenario).tree, job: (*scenario).askSwitches},
	"prefer":         {job: (*scenario).prefer},
	"deadline":       {job: (*scenario).deadline},
	"spread-job":     {job: func(_ *scenario, job *trace.Job) { job.SpreadJob = true }},
	"lln":            {machine: func(s *scenario) { s.Partitions[0].LLN = true }},
	"updates":        {machine: (*scenario).addQOS, job: (*scenario).update},
	"requeue":        {machine: (*scenario).failNode},
	"config-change":  {machine: (*scenario).changeConfig},
	"exclusive-user": {machine: (*scenario).exclusiveUser, job: (*scenario).askExclusiveUser},
	"oversubscribe":  {(*scenario).oversubscribe, (*scenario).askOversubscribe, "sharing"},
	"gang":           {machine: (*scenario).gang, subject: "sharing"},
	"gpu-binding":    {(*scenario).boundGPUs, (*scenario).askBoundGPUs, "gres"},
	"shards":         {withGres("gpu:2,shard:8"), askParts("shard", 1), "gres"},
	"mps":            {withGres("gpu:2,mps:200"), askParts("mps", 25), "gres"},
	"reserved-gpus":  {(*scenario).reserveGPUs, (*scenario).askReservedGPUs, "gres"},
	"reserved-cores": {(*scenario).reserveCores, (*scenario).askReservation, "reservation"},
}

// extras are features that a mix does not draw.
var extras = map[string]feature{
	"memory":       {machine: (*scenario).countMemory, job: (*scenario).askMemory},
	"no-consume":   {machine: withGres("gpu:2,lustre:no_consume:4"), job: (*scenario).askNoConsume},
	"preempt":      {machine: preemptBy("REQUEUE"), job: (*scenario).askUrgent},
	"suspend":      {machine: preemptBy("SUSPEND", "GANG"), job: (*scenario).askUrgent},
	"two-queues":   {machine: (*scenario).shareSmall, job: (*scenario).askSmall},
	"relative":     {machine: (*scenario).relative, job: (*scenario).askScaled},
	"limit-factor": {machine: (*scenario).limitFactor, job: (*scenario).askScaled},
	"power":        {machine: (*scenario).savePower},
	"epilog":       {machine: (*scenario).slowEpilog},
	"spec-cores":   {machine: func(s *scenario) { s.Nodes[0].SpecCores = opt.Of(s.between(1, 3)) }},
	"groups":       {machine: (*scenario).allowGroups, job: (*scenario).askSmall},
}

func featureNamed(name string) (f feature, exists bool) {
	if f, exists = features[name]; !exists {
		f, exists = extras[name]
	}
	return f, exists
}

// mix draws three features.
func (s *scenario) mix() {
	names := slices.Sorted(maps.Keys(features))
	s.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	drawn := map[string]bool{}
	names = slices.DeleteFunc(names, func(name string) bool {
		subject := cmp.Or(features[name].subject, name)
		isRepeat := drawn[subject]
		drawn[subject] = true
		return isRepeat
	})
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
		if f, _ := featureNamed(name); f.machine != nil {
			f.machine(s)
		}
	}
	for range 12 {
		job := s.submit(s.between(65, 110), 400, 1000)
		job.Groups = s.groups[job.User]
		switch s.IntN(3) {
		case 0:
			wholeNodes(job, s.between(1, 3))
		case 1:
			job.Nodes, job.TasksPerNode = opt.Of(s.between(1, 3)), opt.Of(s.between(3, 8))
		default:
			job.Tasks = opt.Of(s.between(3, 16))
		}
		for _, name := range names {
			if f, _ := featureNamed(name); f.job != nil && s.IntN(2) == 0 {
				f.job(s, job)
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

// askOversubscribe leaves exclusive jobs alone, since sbatch takes only one of these options.
func (s *scenario) askOversubscribe(job *trace.Job) {
	job.Oversubscribe = !job.Exclusive && !job.ExclusiveUser
}

func (s *scenario) exclusiveUser() { s.Partitions[0].ExclusiveUser = s.IntN(3) == 0 }

func (s *scenario) askExclusiveUser(job *trace.Job) {
	job.ExclusiveUser = !job.Exclusive && !job.Oversubscribe
}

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

func (s *scenario) gang() {
	s.Settings.PreemptMode = cluster.Words{"GANG"}
	s.Settings.SchedulerTimeSlice = opt.Of(30)
	s.Partitions[0].OverSubscribe = "FORCE:2"
}

func preemptBy(mode ...string) func(*scenario) {
	return func(s *scenario) {
		s.Settings.PreemptType, s.Settings.PreemptMode = "preempt/partition_prio", mode
		s.Partitions = append(s.Partitions, cluster.Partition{
			Name: "urgent", Nodes: "n[01-06]", PriorityTier: opt.Of(2), PreemptMode: cluster.Words{"OFF"},
			OverSubscribe: []string{"FORCE:1", "FORCE:1", "FORCE:2"}[s.IntN(3)],
		})
	}
}

func (s *scenario) askUrgent(job *trace.Job) {
	if len(s.jobs) > 4 {
		job.Partition, job.Duration = "urgent", opt.Of(s.between(200, 500))
	}
}

func (s *scenario) shareSmall() {
	s.Partitions[1].OverSubscribe = []string{"NO", "FORCE:2", "YES:2"}[s.IntN(3)]
}

func (s *scenario) askSmall(job *trace.Job) {
	job.Partition = []string{"small", "batch,small"}[s.IntN(2)]
}

func (s *scenario) savePower() {
	s.Settings.SuspendTime, s.Settings.ResumeTime = opt.Of(60*s.between(3, 5)), opt.Of(60*s.between(2, 4))
}

func (s *scenario) slowEpilog() {
	s.Settings.EpilogTime, s.Settings.CompleteWait = opt.Of(s.between(100, 160)), opt.Positive(100*s.between(0, 2))
}

func (s *scenario) allowGroups() {
	s.Partitions[1].AllowGroups = cluster.Words{"staff"}
	s.groups = map[string]string{user(0): "users,staff", user(1): "users", user(2): "staff", user(3): "users"}
}

// relative gives a QOS and a partition limits that are percentages (from 23.11).
func (s *scenario) relative() {
	percent := func(low, high int64) cluster.TRES { return cluster.TRES{"cpu": s.between(low, high)} }
	s.addScaled(cluster.QOS{Flags: cluster.Words{"Relative"}, MaxTRESPerUser: percent(50, 60), Limits: cluster.Limits{GrpTRES: percent(55, 75)}})
	s.QOS = append(s.QOS, cluster.QOS{Name: "part", Flags: cluster.Words{"Relative"}, Limits: cluster.Limits{GrpTRES: percent(60, 90)}})
	s.Partitions[1].QOS = "part"
}

func (s *scenario) limitFactor() {
	s.addScaled(cluster.QOS{LimitFactor: opt.OfFloat([]float64{0.75, 1.5, 2}[s.IntN(3)])})
	s.Associations[0].GrpTRES = cluster.TRES{"cpu": s.between(24, 34)}
	s.Associations[1].MaxTRES = cluster.TRES{"cpu": s.between(16, 24)}
}

func (s *scenario) addScaled(qos cluster.QOS) {
	qos.Name = "scaled"
	s.QOS = []cluster.QOS{{Name: "normal"}, qos}
	for i := range s.Associations {
		s.Associations[i].QOS, s.Associations[i].DefaultQOS = cluster.Words{"normal", "scaled"}, "normal"
	}
}

func (s *scenario) askScaled(job *trace.Job) { job.QOS = "scaled" }
