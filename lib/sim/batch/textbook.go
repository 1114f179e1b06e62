package batch

import (
	"cmp"
	"context"
	"strings"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/sim/internal/textbook"
	"github.com/jobtrace/jobtrace/lib/sim/plugin"
)

// newTextbook builds the cluster under a textbook policy, or one of the user's.
func newTextbook(loop *sim.Loop, o Options) (*model, error) {
	m := &model{loop: loop, checkpoint: takeCheckpoint(loop.Trace)}
	machine, err := m.newTextbookMachine(o.policyName())
	if err != nil {
		return nil, err
	}
	var ranking textbook.Ranking
	rank, err := o.ranking(m.Engine)
	if err != nil {
		return nil, err
	}
	if rank != nil {
		ranking = func(job *engine.Job) (float64, error) { return rank(job, m.Now()) }
	}
	if command, isPlugin := plugin.Command(o.Policy); isPlugin {
		o.Plugin.Role = "scheduler"
		program, err := plugin.Start[View, Decision](cmp.Or(o.Context, context.Background()), command, o.Plugin)
		if err != nil {
			return nil, err
		}
		o.Custom, m.closer = program, program
	}
	var policy textbook.Policy
	switch {
	case o.Custom != nil:
		policy = newCustom(m.Engine, machine, o.Custom)
	case o.Policy == Conservative:
		policy = textbook.NewConservative(m.Engine, machine, ranking, m.checkpoint)
	default:
		policy = textbook.NewEasy(machine, o.Policy == Easy, ranking)
	}
	m.Use(textbook.NewScheduler(m.Engine, machine, policy))
	return m, nil
}

// newTextbookMachine sets the model's engine, and returns its pool or its nodes.
func (m *model) newTextbookMachine(policy string) (textbook.Machine, error) {
	machine := &m.loop.Trace.Machine
	if left := slurmsOwn(machine); left != nil {
		m.loop.Remarks.Sayf("policy %s takes the place of Slurm's scheduler, so these play no part: %s", policy, strings.Join(left, "; "))
	}
	if machine.Pool != nil {
		m.Engine = engine.New(m.loop, engine.NewPool(machine.Pool.CPUs))
		m.Rules.Remember = lifecycle.DefaultMinJobAge
		return textbook.NewPool(m.Engine), nil
	}
	hardware, err := engine.NewHardware(machine)
	if err != nil {
		return nil, err
	}
	m.Engine = engine.New(m.loop, hardware)
	allocator, err := slurmctld.NewAllocator(m.loop, m.Engine, m.checkpoint)
	if err != nil {
		return nil, err
	}
	return textbook.NewNodes(m.Engine, allocator), nil
}

// slurmsOwn names what a machine has that only the slurm policy heeds.
func slurmsOwn(machine *cluster.Machine) (parts []string) {
	settings := machine.Settings.Effective("")
	if machine.Settings != nil && machine.Settings.PriorityType == "priority/multifactor" {
		parts = append(parts, "priorities")
	}
	if settings.Enforces("limits") {
		parts = append(parts, "limits on users and accounts")
	}
	if settings.PreemptType != "preempt/none" {
		parts = append(parts, "preemption")
	}
	if machine.SavesPower() {
		parts = append(parts, "power saving")
	}
	return parts
}

// ownKeys are how the settings begin that only the slurm policy heeds, in lower case.
var ownKeys = strings.Fields(`priority fairshare preempt gracetime sched bf_ batch_sched default_queue partition_job defer assoc_limit
	max_switch accountingstorage qos account user suspend resume overtime killwait messagetimeout maxjobcount`)

// TextbookHeeds reports whether an assignment, as --set takes it, can change a schedule under a policy other than slurm.
func TextbookHeeds(assignment string) bool {
	key, _, _ := strings.Cut(strings.ToLower(assignment), "=")
	if strings.HasPrefix(key, "partition.") {
		key = key[strings.LastIndexByte(key, '.')+1:]
	}
	for _, own := range ownKeys {
		if strings.HasPrefix(key, own) {
			return false
		}
	}
	return true
}
