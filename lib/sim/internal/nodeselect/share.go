package nodeselect

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Selection is the nodes chosen for a job, and what it would hold of each.
type Selection struct {
	Nodes     nodeset.Sparse
	Placement engine.Placement
}

// selection turns the chosen nodes into shares.
func (m *Machine) selection(r *Request, gone rank) Selection {
	if m.Pool {
		return Selection{slices.Clone(m.chosen), engine.Placement{CPUs: int64(r.wholeNodeCount), Partition: r.Partition}}
	}
	if len(m.picks) == 0 { // Whole nodes were chosen as a set.
		for node := range m.chosen.All {
			m.picks = append(m.picks, offer{node: node})
		}
	}
	slices.SortFunc(m.picks, func(a, b offer) int { return a.node - b.node })
	if !r.Whole {
		m.spreadTasks(r)
	}
	return m.sharePicks(r, gone)
}

// SelectOn returns the selection of a job that is known to use so many CPUs of each of some nodes, which are in order.
func (m *Machine) SelectOn(r *Request, nodes []int, cpus []int32) Selection {
	m.clearPicks()
	for i, node := range nodes {
		m.picks = append(m.picks, offer{node: node, cpus: int64(cpus[i]), gpus: r.GPUs.available(m.Free.Gres[node])})
	}
	return m.sharePicks(r, noneEnded)
}

func (m *Machine) sharePicks(r *Request, gone rank) Selection {
	var nodes nodeset.Sparse
	p := engine.Placement{Shares: make([]engine.Share, len(m.picks)), Partition: r.Partition}
	gpusLeft := r.GPUs.Count
	for i, pick := range m.picks {
		gpus := min(pick.gpus, gpusLeft-int64(len(m.picks)-1-i))
		gpusLeft -= gpus
		p.Shares[i] = m.shareOf(r, pick, gpus, gone)
		p.CPUs += int64(p.Shares[i].CPUs)
		nodes = nodes.Append(nodeset.Run{First: pick.node, Length: 1})
	}
	if m.CountsThreads && !r.Whole {
		m.countThreads(&p)
	}
	p.Gain = m.GainOf(r, len(p.Shares))
	return Selection{nodes, p}
}

// GainOf returns the share of its run time that a job on so many nodes saves by their being close together.
func (m *Machine) GainOf(r *Request, nodes int) float64 {
	if m.Torus == nil || nodes == 1 || r.Required != nil {
		return 0
	}
	return m.Torus.Gain
}

// countThreads leaves out of a placement's count the threads that only fill up its cores.
func (m *Machine) countThreads(p *engine.Placement) {
	for i, pick := range m.picks {
		if spare := int64(p.Shares[i].CPUs) - pick.cpus; spare > 0 {
			if p.Spare == nil {
				p.Spare = make([]int32, len(p.Shares))
			}
			p.Spare[i] = int32(spare)
			p.CPUs -= spare
		}
	}
}

// shareOf returns what a job holds of a picked node, on which it has so many of its total of GPUs.
func (m *Machine) shareOf(r *Request, pick offer, gpus int64, gone rank) engine.Share {
	usable := &m.Hardware.Nodes[pick.node].Usable
	cpus := int64(usable.CPUs)
	if unit := m.kinds[m.kindOf[pick.node]].unit; !r.Whole {
		cpus = min(cpus, (pick.cpus+unit-1)/unit*unit)
	}
	share := engine.Share{Node: int32(pick.node), CPUs: int32(cpus)}
	if m.CountsThreads && !r.Whole {
		cpus = pick.cpus
	}
	if m.CountsMemory {
		share.Memory = min(cmp.Or(r.MemPerCPU*cpus, r.MemPerNode, m.allMemory(pick.node)), usable.Memory)
	}
	if len(usable.Gres) == 0 || !r.Whole && !r.HasGres() {
		return share
	}
	free := slices.Clone(m.roomOn(pick.node, r, gone).gres)
	share.Gres = make([]int64, len(free))
	if r.Whole {
		for kind, count := range free {
			share.Gres[kind] = max(count, 0)
		}
		return share
	}
	for i := range r.Gres {
		r.Gres[i].take(r.Gres[i].Count, free, share.Gres)
	}
	r.GPUs.take(gpus, free, share.Gres)
	return share
}

// spreadTasks deals the job's tasks over the picked nodes in turn, a core's worth at a time,
// and leaves in each pick the CPUs that it needs (_dist_tasks_compute_c_b).
func (m *Machine) spreadTasks(r *Request) {
	tasks := max(r.CPUs/r.CPUsPerTask, int64(len(m.picks)))
	after := func(rounds int64, pick offer) int64 {
		perRound := max(m.kinds[m.kindOf[pick.node]].threads/r.CPUsPerTask, 1)
		return min(pick.cpus/r.CPUsPerTask, max(rounds*perRound, 1))
	}
	dealt := func(rounds int64) (sum int64) {
		for _, pick := range m.picks {
			sum += after(rounds, pick)
		}
		return sum
	}
	rounds := tasks
	if dealt(rounds) > tasks {
		rounds = int64(sort.Search(int(tasks), func(n int) bool { return dealt(int64(n)+1) > tasks }))
	}
	left := tasks - dealt(rounds)
	for i, pick := range m.picks {
		count := after(rounds, pick)
		more := min(left, after(rounds+1, pick)-count)
		if rounds == tasks { // Raw offers may add up without holding every task. Slurm then crams in the rest.
			more = min(left, 1)
		}
		m.picks[i].cpus = max(min((count+more)*r.CPUsPerTask, pick.cpus), r.NodeCPUs)
		left -= more
	}
}
