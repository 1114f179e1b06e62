package batch

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/textbook"
)

// Policy is a scheduling policy of your own. It says which jobs start, and the machine finds their nodes.
// While jobs wait, it is asked in each second in which a job arrives or ends, or which it asked to be woken in.
type Policy = sim.Policy[View, Decision]

// View is what a policy sees. Its lists are lent for the call, and changing them changes nothing.
type View struct {
	Now     int64 `json:"now"`
	CPUs    int64 `json:"cpus"`
	Free    int64 `json:"free"`
	Queue   []Job `json:"queue"`   // In the order they became eligible.
	Running []Job `json:"running"` // In the order they started.
}

// Job is what a policy knows of a job.
type Job struct {
	ID        int64  `json:"id"`
	Name      string `json:"name,omitempty"`
	User      string `json:"user,omitempty"`
	Account   string `json:"account,omitempty"`
	Partition string `json:"partition,omitempty"`
	QOS       string `json:"qos,omitempty"`
	CPUs      int64  `json:"cpus"`            // Those that it asks for or, once it runs, holds.
	Nodes     int64  `json:"nodes,omitempty"` // Likewise, where it names a number or runs on nodes.
	GPUs      int64  `json:"gpus,omitempty"`
	TimeLimit int64  `json:"time_limit"` // A year for a job that has none.
	Submit    int64  `json:"submit"`
	Eligible  int64  `json:"eligible"`
	Start     int64  `json:"start"` // Of a running job.
	Fits      bool   `json:"fits"`  // A queued job could start now, if no other did.
}

// Decision starts a queued job now, or, where Wake is set, asks for a call at that later time.
type Decision struct {
	Start int64 `json:"start"`
	Wake  int64 `json:"wake,omitempty"`
}

// maxIdleWakes ends a policy that keeps asking to be woken on an empty machine and starts nothing.
const maxIdleWakes = 100_000

// custom is the textbook.Policy that asks a Policy.
type custom struct {
	engine         *engine.Engine
	machine        textbook.Machine
	policy         Policy
	queue, running []Job
	queued         []*engine.Job // The jobs of queue.
	lent           View
	wake           int64
	idleWakes      int
}

func newCustom(e *engine.Engine, machine textbook.Machine, policy Policy) *custom {
	return &custom{engine: e, machine: machine, policy: policy, wake: sim.Never, lent: View{Queue: []Job{}, Running: []Job{}}}
}

func (c *custom) viewOf(job *engine.Job) Job {
	r := job.Request()
	return Job{ID: r.ID, Name: r.Name, User: r.User, Account: r.Account, Partition: r.Partition, QOS: r.QOS,
		CPUs: job.CPUs, Nodes: r.Nodes.Or(0), GPUs: r.RequestedGPUs(), TimeLimit: c.machine.Estimate(job),
		Submit: r.Submit, Eligible: job.EligibleAt}
}

func (c *custom) Enqueue(job *engine.Job) {
	i := len(c.queue)
	for i > 0 && c.queue[i-1].Eligible > job.EligibleAt { // One that comes back keeps its place.
		i--
	}
	c.queue, c.queued = slices.Insert(c.queue, i, c.viewOf(job)), slices.Insert(c.queued, i, job)
}

func (c *custom) Dequeue(job *engine.Job) {
	i := slices.Index(c.queued, job)
	c.queue, c.queued = slices.Delete(c.queue, i, i+1), slices.Delete(c.queued, i, i+1)
}

func (c *custom) Occupy(job *engine.Job) {
	view := c.viewOf(job)
	view.Start = job.StartedAt
	view.CPUs = job.Placement.CPUs
	view.TimeLimit = job.Placement.TimeLimit.Or(view.TimeLimit)
	if job.Placement.Shares != nil {
		view.Nodes = int64(len(job.Placement.Shares))
		view.Partition = job.Placement.Partition
	}
	i := len(c.running)
	for i > 0 && c.running[i-1].Start > view.Start {
		i--
	}
	c.running = slices.Insert(c.running, i, view)
}

func (c *custom) Release(job *engine.Job) {
	c.running = slices.DeleteFunc(c.running, func(j Job) bool { return j.ID == job.ID })
}

func (c *custom) Next() int64 { return c.wake }

func (*custom) Stop() {}

func (c *custom) Schedule() error {
	if c.wake <= c.engine.Now() || len(c.queue) == 0 {
		c.wake = sim.Never
	}
	// A start that is declined leaves CPUs that the policy had counted on using, so it is asked again.
	for again := true; again && len(c.queue) > 0; {
		waiting := len(c.queue)
		declined, err := c.ask()
		if err != nil {
			return err
		}
		again = declined && len(c.queue) < waiting
	}
	c.idleWakes++
	if len(c.running) > 0 || c.wake == sim.Never {
		c.idleWakes = 0
	}
	if c.idleWakes > maxIdleWakes {
		return fmt.Errorf("the policy has been woken %d times on an empty machine and has started nothing", maxIdleWakes)
	}
	return nil
}

// ask shows the policy a view and carries out its decisions.
func (c *custom) ask() (declined bool, err error) {
	c.lent = View{Now: c.engine.Now(), CPUs: c.engine.Hardware.CPUs, Free: c.engine.Free.Total,
		Queue: append(c.lent.Queue[:0], c.queue...), Running: append(c.lent.Running[:0], c.running...)}
	for i, job := range c.queued {
		c.lent.Queue[i].Fits = c.machine.Fits(job)
	}
	decisions, err := c.policy.Decide(c.lent)
	if err != nil {
		return false, err
	}
	for _, decision := range decisions {
		done := true
		if decision.Wake != 0 {
			err = c.setWake(decision.Wake)
		} else {
			done, err = c.start(decision.Start)
		}
		if err != nil {
			return false, err
		}
		declined = declined || !done
	}
	return declined, nil
}

func (c *custom) setWake(at int64) error {
	if now := c.engine.Now(); at <= now {
		return fmt.Errorf("at time %d the policy asked to be woken at %d, which is not later", now, at)
	}
	c.wake = min(c.wake, at)
	return nil
}

// start leaves a job in the queue if no nodes have room for it, which a policy cannot always foresee.
// On a pool it can, and the engine refuses the start.
func (c *custom) start(id int64) (started bool, err error) {
	i := slices.IndexFunc(c.queue, func(j Job) bool { return j.ID == id })
	if i < 0 {
		return false, fmt.Errorf("at time %d the policy started job %d, which is not in the queue", c.engine.Now(), id)
	}
	job := c.queued[i]
	if !c.engine.Hardware.Flat && !c.machine.Fits(job) {
		c.engine.Remarks.Count(1, "start", "by the policy declined, because no nodes had room; the jobs stayed in the queue")
		return false, nil
	}
	c.Dequeue(job)
	if err := c.machine.Start(job, i > 0); err != nil {
		return false, err
	}
	c.Occupy(job)
	return true, nil
}
