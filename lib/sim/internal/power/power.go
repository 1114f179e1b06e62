// Package power is Slurm's power saving (power_save.c): a node that has idled for SuspendTime is switched
// off, and a job that is given it starts once it has resumed.
package power

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Saver switches a machine's nodes off and on, and writes each switch to the trace.
type Saver struct {
	rules
	loop      *sim.Loop
	inventory *cluster.Inventory
	service   []trace.Service // The engine's, by node.
	nodes     []node
	off       nodeset.Set
	expiries  sim.Agenda[int] // At most one for each node.
	overdue   []int           // Idle for long enough, but kept on by a count or by their state.
	resumed   []int           // In this second.
	lastReady int64           // No node is resuming from then on.
}

type node struct {
	jobs      int
	idleSince int64
	readyAt   int64 // While it is on, when it has resumed. While it is off, when it can begin to.
	watched   bool  // It is in expiries or overdue.
}

// New returns nil if the machine does not save power. Nodes are idle since the controller's boot, or else from now, or from when the checkpoint says.
func New(loop *sim.Loop, service []trace.Service, boot opt.Int, idle []simstate.IdleNodes) (*Saver, error) {
	machine := &loop.Trace.Machine
	if !machine.SavesPower() {
		return nil, nil
	}
	if machine.Pool != nil {
		loop.Remarks.Sayf("SuspendTime has no effect, because a flat pool has no nodes to switch off")
		return nil, nil
	}
	inventory, err := machine.Inventory()
	if err != nil {
		return nil, err
	}
	since := loop.Now()
	if !loop.Trace.Header.AsOf.IsSet() {
		since = min(since, boot.Or(since))
	}
	s := &Saver{loop: loop, inventory: &inventory, service: service, off: nodeset.New(len(service)),
		nodes: slices.Repeat([]node{{idleSince: since}}, len(service))}
	if s.rules, err = newRules(machine, &inventory); err != nil {
		return nil, err
	}
	if settings := machine.Settings; settings == nil || !settings.ResumeTime.IsSet() {
		loop.Remarks.Sayf("nodes take all of ResumeTimeout (%s) to resume; give their real time with --set ResumeTime=SECONDS",
			units.FormatSpan(slices.Max(s.resumeTime)))
	}
	for _, saved := range idle {
		for _, i := range s.find(saved.Nodes) {
			s.nodes[i].idleSince = saved.Since
		}
	}
	for i := range s.nodes {
		s.watch(i)
	}
	return s, nil
}

// find passes over what the machine no longer has.
func (s *Saver) find(list string) []int {
	nodes, _, _ := s.inventory.Find(list)
	return nodes
}

// expiry returns when a node will have idled for more than its SuspendTime.
func (s *Saver) expiry(i int) int64 { return s.nodes[i].idleSince + s.suspendTime[i] + 1 }

func (s *Saver) watch(i int) {
	if n := &s.nodes[i]; !n.watched && s.suspendTime[i] < units.Unlimited {
		n.watched = true
		s.expiries.Add(s.expiry(i), i)
	}
}

// Recall takes a switch from before a warm start.
func (s *Saver) Recall(record *trace.NodePower) {
	for _, i := range s.find(record.Nodes) {
		if record.State == trace.PowerOff {
			s.switchOff(i, record.Time)
		} else if s.off.Has(i) {
			s.switchOn(i, record.Time)
		}
	}
}

func (s *Saver) switchOff(i int, at int64) {
	s.off.Put(i, true)
	s.nodes[i].readyAt = at + s.suspendTimeout[i]
}

func (s *Saver) switchOn(i int, at int64) {
	n := &s.nodes[i]
	s.off.Put(i, false)
	n.readyAt = max(at, n.readyAt) + s.resumeTime[i]
	s.lastReady = max(s.lastReady, n.readyAt)
}

// Resume switches a node on for a job if it is off, and returns when it is ready.
func (s *Saver) Resume(i int) (readyAt int64) {
	if s.off.Has(i) {
		s.switchOn(i, s.loop.Now())
		s.resumed = append(s.resumed, i)
	}
	return s.nodes[i].readyAt
}

// AddJobs changes the number of jobs on a node.
func (s *Saver) AddJobs(i, jobs int) {
	n := &s.nodes[i]
	n.jobs += jobs
	if n.jobs == 0 {
		n.idleSince = max(s.loop.Now(), n.readyAt)
		s.watch(i)
	}
}

// Next returns when a node may next be switched off, or sim.Never.
func (s *Saver) Next() int64 { return s.expiries.Next() }

// Settle follows the second's starts. It switches off the nodes that have idled for long enough.
func (s *Saver) Settle() {
	now := s.loop.Now()
	s.emit(s.resumed, trace.PowerOn)
	s.resumed = s.resumed[:0]
	for s.expiries.Next() <= now {
		s.overdue = append(s.overdue, s.expiries.Pop())
	}
	if len(s.overdue) == 0 {
		return
	}
	kept := s.keptOn()
	var suspended []int
	s.overdue = slices.DeleteFunc(s.overdue, func(i int) bool {
		n := &s.nodes[i]
		isIdle := n.jobs == 0 && !s.off.Has(i)
		if isIdle && s.expiry(i) <= now && (kept.Has(i) || slices.Contains(s.keptStates, s.service[i])) {
			return false
		}
		n.watched = false
		switch {
		case isIdle && s.expiry(i) <= now:
			s.switchOff(i, now)
			suspended = append(suspended, i)
		case isIdle: // It has had a job since.
			s.watch(i)
		}
		return true
	})
	s.emit(suspended, trace.PowerOff)
}

// keptOn returns the idle nodes that make up the counts of SuspendExcNodes. It follows _pick_exc_nodes.
func (s *Saver) keptOn() nodeset.Set {
	kept := nodeset.New(len(s.nodes))
	for _, quota := range s.quotas {
		wanted := quota.count
		for _, i := range quota.nodes {
			wanted -= min(s.nodes[i].jobs, 1)
		}
		for _, i := range quota.nodes {
			if wanted > 0 && s.nodes[i].jobs == 0 && !s.off.Has(i) {
				kept.Put(i, true)
				wanted--
			}
		}
	}
	return kept
}

func (s *Saver) emit(nodes []int, state trace.Power) {
	if len(nodes) > 0 {
		slices.Sort(nodes)
		s.loop.Emit(&trace.NodePower{Time: s.loop.Now(), Nodes: s.inventory.Names(nodes), State: state})
	}
}

// Prefer narrows a job's candidates as Slurm's weights do: to the nodes that are ready if those are enough, else
// with those that are resuming, and then with as few as possible of those that are off. The job must fit on all candidates.
func (s *Saver) Prefer(candidates nodeset.Set, fits func(nodeset.Set) bool) nodeset.Set {
	on := slices.Clone(candidates)
	on.AndNot(s.off)
	if now := s.loop.Now(); s.lastReady > now {
		ready := slices.Clone(on)
		for i := range on.All {
			ready.Put(i, s.nodes[i].readyAt <= now)
		}
		if fits(ready) {
			return ready
		}
	}
	asleep := slices.Clone(candidates)
	asleep.AndNot(on)
	off := slices.Collect(asleep.All)
	if len(off) == 0 || fits(on) {
		return on
	}
	slices.SortStableFunc(off, func(a, b int) int {
		return cmp.Compare(s.inventory.Hosts[a].Weight.Or(1), s.inventory.Hosts[b].Weight.Or(1))
	})
	with := func(count int) nodeset.Set {
		nodes := nodeset.Of(len(s.nodes), off[:count])
		nodes.Or(on)
		return nodes
	}
	return with(sort.Search(len(off), func(count int) bool { return count > 0 && fits(with(count)) }))
}

// Idle returns, for a checkpoint, since when the nodes that are on have been idle.
func (s *Saver) Idle() (idle []simstate.IdleNodes) {
	bySince := map[int64][]int{}
	for i, n := range s.nodes {
		if n.jobs == 0 && !s.off.Has(i) {
			bySince[n.idleSince] = append(bySince[n.idleSince], i)
		}
	}
	for _, since := range slices.Sorted(maps.Keys(bySince)) {
		idle = append(idle, simstate.IdleNodes{Nodes: s.inventory.Names(bySince[since]), Since: since})
	}
	return idle
}
