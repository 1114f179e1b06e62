package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Slurm's defaults, where a warm start needs them.
const (
	defaultMaxAge = 7 * units.Day
	// launchTime is enough for Slurm to start jobs whose nodes are free.
	launchTime = 40
)

// warmUpTime is how long before its first second a warm start begins to fill the queue.
func (p *player) warmUpTime() int64 {
	if p.survey.unfinished == 0 {
		return 0
	}
	return p.simulated(time.Second+time.Duration(p.survey.unfinished)*60*time.Millisecond) + 2*launchTime
}

// begin brings the cluster to its state at the first second, and waits for that second.
func (p *player) begin() error {
	p.begun, p.queue.nextLook = true, p.survey.first
	var running, pending, fresh []*job
	for _, j := range p.arrivals {
		switch {
		case j.Warm == nil:
			fresh = append(fresh, j)
		case j.wasRunning():
			running = append(running, j)
		default:
			pending = append(pending, j)
		}
	}
	p.arrivals = fresh
	for _, step := range []func() error{
		func() error { return p.resume(running) }, p.setNodeStates, p.playEvents, func() error { return p.requeue(pending) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return p.sleepUntil(p.survey.first)
}

func (p *player) setNodeStates() error {
	for _, node := range p.machine.Nodes {
		if node.State != "" {
			if err := p.changeNodes(&trace.NodeEvent{Nodes: node.Names, State: trace.Service(node.State)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// resume starts the running jobs again on their nodes, for the time that they have left.
func (p *player) resume(running []*job) error {
	if len(running) == 0 {
		return nil
	}
	// Jobs resume in the order in which they started, so that a suspended job is preempted by the same job again.
	slices.SortStableFunc(running, func(a, b *job) int { return cmp.Compare(a.Warm.Start.Or(0), b.Warm.Start.Or(0)) })
	for _, j := range running {
		j.doneBefore = p.now() - j.Warm.Start.Or(0) - j.Warm.Suspended.Or(0)
		if err := p.submit([]*job{j}); err != nil {
			return err
		}
	}
	return p.sleepUntil(p.now() + launchTime)
}

// pin changes the request of a running job to what it holds, for as long as it may still hold it.
func (j *job) pin(request *trace.Job, flat bool) {
	request.Begin = opt.Int{}
	request.Deadline = opt.Int{}
	request.TimeMin = opt.Int{}
	request.Switches = opt.Int{}
	request.Dependency, request.Reservation, request.Prefer = "", "", ""
	request.Held = false
	request.QOS = cmp.Or(j.Warm.Alloc.QOS, request.QOS)
	if limit := request.TimeLimit.Or(0); limit > 0 {
		request.TimeLimit = opt.Of(max(units.Minute, min(limit, limit-j.doneBefore)))
	}
	if !flat {
		request.Partition = cmp.Or(j.Warm.Alloc.Partition, request.Partition)
		request.RequiredNodes, request.ExcludedNodes, request.MaxNodes = j.Warm.Nodelist, "", opt.Int{}
		request.Nodes = opt.Positive(countHosts(j.Warm.Nodelist))
	}
}

// requeue submits the pending jobs while the partitions are down, so that they start by priority.
func (p *player) requeue(pending []*job) error {
	if len(pending) == 0 {
		return nil
	}
	if err := p.setPartitions("DOWN"); err != nil {
		return err
	}
	if err := p.submitAll(pending); err != nil {
		return err
	}
	if err := p.sleepUntil(p.survey.first); err != nil {
		return err
	}
	return p.setPartitions("UP")
}

func (p *player) setPartitions(state string) error {
	for _, partition := range p.lab.Machine().Partitions {
		if partition.State == "" {
			if err := p.admin("scontrol", "update", "PartitionName="+partition.Name, "State="+state); err != nil {
				return err
			}
		}
	}
	return nil
}

// ageCredit returns the priority that a pending job had earned by waiting before a warm start.
// Nothing can set a job's age, so this becomes its site factor.
func (p *player) ageCredit(j *job) int64 {
	if j.Warm == nil || j.wasRunning() || !j.Warm.Eligible.IsSet() && (j.Held || j.Dependency != "") {
		return 0
	}
	age := p.now() - j.Warm.Eligible.Or(max(j.Submit, j.Begin.Or(0)))
	maxAge := max(1, p.machine.Settings.PriorityMaxAge.Or(defaultMaxAge))
	return p.machine.Settings.PriorityWeightAge.Or(0) * min(age, maxAge) / maxAge
}
