package synth

import (
	"cmp"
	"math"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	shortLimit = 4 * units.Hour
	longestRun = 36 * units.Hour
)

var accounts = []struct {
	name, program string
	shares        int64
}{{"physics", "lattice", 40}, {"chemistry", "dft", 30}, {"biology", "align", 20}, {"engineering", "cfd", 10}}

func clusterModel(options Options) (*workload, error) {
	nodes := cmp.Or(options.Nodes, 64)
	users := userNames(options.Users, min(16+nodes/2, 2000))
	return &workload{
		machine: clusterMachine(nodes, users), cpus: nodes * nodeCPUs, cycle: officeHours(), load: 0.9,
		newSource: func(d dice) source { return newCampus(d, nodes, users) },
	}, nil
}

func clusterMachine(nodes int64, users []string) cluster.Machine {
	machine := plainWorkload(nodes, nodeCPUs).machine
	settings := machine.Settings
	settings.SelectTypeParameters = cluster.Words{"CR_Core_Memory"}
	settings.DefMemPerCPU = opt.Of(cpuMemory / 2)
	settings.SchedulerParameters.BfWindow = opt.Of(2 * units.Day)
	settings.SchedulerParameters.BfResolution = opt.Of(5 * units.Minute)
	settings.AccountingStorageEnforce = cluster.Words{"associations", "limits", "qos"}
	settings.PriorityType = "priority/multifactor"
	settings.PriorityDecayHalfLife, settings.PriorityMaxAge = opt.Of(units.Week), opt.Of(2*units.Day)
	settings.PriorityWeightQOS, settings.PriorityWeightFairshare = opt.Of(10000), opt.Of(5000)
	settings.PriorityWeightAge, settings.PriorityWeightJobSize = opt.Of(5000), opt.Of(1000)
	settings.PriorityWeightPartition = opt.Of(1000)
	machine.Partitions = []cluster.Partition{
		{Name: "short", Nodes: nodeNames(nodes), Default: true, MaxTime: opt.Of(shortLimit), PriorityJobFactor: opt.Of(2)},
		{Name: "long", Nodes: nodeNames(nodes), MaxTime: opt.Of(units.Week), PriorityJobFactor: opt.Of(1)},
	}
	machine.QOS = []cluster.QOS{
		{Name: "low", Priority: opt.Of(0)}, {Name: "normal", Priority: opt.Of(50)}, {Name: "high", Priority: opt.Of(100)},
	}
	allowed := cluster.Words{"low", "normal", "high"}
	for _, account := range accounts {
		machine.Add(&cluster.Association{
			Account: account.name, Shares: opt.Of(account.shares), QOS: allowed, DefaultQOS: "normal",
		})
	}
	for i, user := range users {
		machine.Add(&cluster.Association{
			Account: accounts[i%len(accounts)].name, User: user, Default: true,
			Shares: opt.Of(1), QOS: allowed, DefaultQOS: "normal",
		})
	}
	return machine
}

// habit is what one user usually submits.
type habit struct {
	user, account, program string
	logCPUs, runTime       float64
	memPerCPU              int64
}

// campus draws batches of like jobs from users with habits.
type campus struct {
	dice
	habits  []habit
	widest  int64 // In nodes.
	batch   trace.Job
	runTime float64 // The batch's median.
	left    int     // Jobs of the batch still to come.
}

func newCampus(d dice, nodes int64, users []string) *campus {
	c := &campus{dice: d, widest: max(1, nodes/4)}
	// Sizes follow a golden-ratio sequence, so that even a few users cover the whole range.
	place, largest := d.Float64(), math.Log2(float64(c.widest*nodeCPUs))
	for i, user := range users {
		_, place = math.Modf(place + math.Phi)
		account := accounts[i%len(accounts)]
		c.habits = append(c.habits, habit{
			user: user, account: account.name, program: account.program,
			logCPUs: largest * math.Pow(place, 1.5),
			runTime: d.logNormal(40*units.Minute, 0.7), memPerCPU: cpuMemory >> d.IntN(3),
		})
	}
	return c
}

func (c *campus) gap() float64 {
	if c.left > 0 {
		return 0.01 * c.ExpFloat64()
	}
	return c.ExpFloat64()
}

func (c *campus) fill(job *trace.Job) {
	if c.left == 0 {
		c.beginBatch()
	}
	c.left--
	c.batch.ID, c.batch.Submit = job.ID, job.Submit
	*job = c.batch
	duration := roundWithin(c.logNormal(c.runTime, 0.15), 5, 2*longestRun)
	if c.chance(0.05) { // It crashes soon after its start.
		duration = min(duration, roundWithin(c.logNormal(30, 1), 1, units.Hour))
		job.ExitCode = opt.Of(1)
	}
	job.Duration = opt.Of(duration)
}

func (c *campus) beginBatch() {
	h := &c.habits[c.rank(len(c.habits))]
	c.runTime = min(c.logNormal(h.runTime, 1.2), longestRun)
	c.batch = trace.Job{
		Name: h.program, User: h.user, Account: h.account, Partition: "short", QOS: c.qos(),
		TimeLimit: opt.Of(c.estimate(int64(c.runTime))), MemPerCPU: opt.Of(h.memPerCPU),
	}
	if c.batch.TimeLimit.Or(0) > shortLimit {
		c.batch.Partition = "long"
	}
	cpus := min(int64(1)<<roundWithin(h.logCPUs+c.NormFloat64(), 0, 30), c.widest*nodeCPUs)
	c.left = 1
	if cpus >= nodeCPUs {
		c.batch.Nodes, c.batch.Tasks, c.batch.TasksPerNode = opt.Of(cpus/nodeCPUs), opt.Of(cpus), opt.Of(nodeCPUs)
		return
	}
	c.batch.Nodes, c.batch.Tasks, c.batch.CPUsPerTask = opt.Of(1), opt.Of(1), opt.Of(cpus)
	if c.chance(0.2) {
		c.left += int(5 * c.ExpFloat64())
	}
}

func (c *campus) qos() string {
	switch u := c.Float64(); {
	case u < 0.1:
		return "high"
	case u < 0.3:
		return "low"
	}
	return "normal"
}
