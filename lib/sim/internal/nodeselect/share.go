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
	mostGPUs := m.gpusByChoice(r)
	slices.SortFunc(m.picks, func(a, b offer) int { return a.node - b.node })
	if r.Oversubscribes && gone != allEnded {
		m.row = m.chosenRow
	}
	if !r.Whole {
		m.spreadTasks(r)
	}
	if r.HasGres() && !r.Whole {
		m.shareGPUs(r, mostGPUs, gone)
	}
	s := m.sharePicks(r, gone)
	s.Placement.Sharing = m.SharingOf(r, &s.Placement)
	m.row = nil
	return s
}

// SelectOn returns the selection of a job that is known to hold so many CPUs of each of some nodes, which are in order.
// Its GPUs on each are nil where they are not known.
func (m *Machine) SelectOn(r *Request, nodes []int, cpus, gpus []int64) Selection {
	m.clearPicks()
	m.isFirstPass = false
	for i, node := range nodes {
		pick := offer{node: node, cpus: max(cpus[i], 1), gpus: r.GPUs.available(m.Free.Gres[node])}
		if !m.CountsThreads {
			pick.cpus = max(m.kindOfNode(node).cpusFor(r, cpus[i]), 1)
		}
		if gpus != nil {
			pick.gpus = min(pick.gpus, gpus[i])
		} else if r.CPUsPerGPU > 0 {
			pick.gpus = min(pick.gpus, max(pick.cpus/r.CPUsPerGPU, 1))
		}
		m.picks = append(m.picks, pick)
	}
	if gpus == nil {
		m.dealGPUs(r)
	}
	return m.sharePicks(r, noneEnded)
}

// gpusByChoice returns the GPUs of a total that each node is picked for, each giving all that it can in its turn (gres_sched_add).
func (m *Machine) gpusByChoice(r *Request) map[int]int64 {
	if len(m.picks) == 1 || r.GPUs.Count == 0 || r.GPUsPerTask > 0 {
		return nil
	}
	most, left := map[int]int64{}, r.GPUs.Count
	for _, pick := range m.picks {
		most[pick.node] = max(min(pick.gpus, left), 1)
		left -= most[pick.node]
	}
	return most
}

// dealGPUs leaves in each pick its part of the job's total: that of its tasks, or else all that
// the first nodes have but one for each later node (_set_job_bits1).
func (m *Machine) dealGPUs(r *Request) {
	left, untaken := r.GPUs.Count, r.GPUs.Count
	for _, pick := range m.picks {
		untaken -= r.gpusOfTasks(pick)
	}
	for i := range m.picks {
		pick := &m.picks[i]
		// A task that was counted on a spare thread has no GPU there, and gets one where there are more.
		own := r.gpusOfTasks(*pick)
		pick.gpus = min(pick.gpus, own+max(untaken, 0))
		untaken -= pick.gpus - own
		pick.gpus = max(min(pick.gpus, left-int64(len(m.picks)-1-i)), 0)
		left -= pick.gpus
	}
}

// gpusOfTasks returns those of a pick's GPUs that its tasks may take.
func (r *Request) gpusOfTasks(pick offer) int64 {
	if r.GPUsPerTask > 0 {
		return min(pick.gpus, pick.cpus/r.CPUsPerTask*r.GPUsPerTask)
	}
	return pick.gpus
}

// shareGPUs deals the job's GPUs, and raises each pick to the CPUs that they bring with them (dist_tasks_gres_min_cpus).
func (m *Machine) shareGPUs(r *Request, most map[int]int64, gone rank) {
	m.closeOffers = append(m.closeOffers[:0], m.picks...)
	offered := m.closeOffers
	for i := 0; (m.GPUsByChoice || r.OwnCPUsPerGPU) && most != nil && i < len(m.picks); i++ {
		m.picks[i].gpus = most[m.picks[i].node]
	}
	m.dealGPUs(r)
	for i := range m.picks {
		pick := &m.picks[i]
		gpus := pick.gpus
		if most != nil && !m.GPUsByChoice { // The CPUs follow the choice even so.
			gpus = most[pick.node]
		}
		if m.KeepsOfferedCPUs && r.GPUs.Count > 0 {
			gpus = min(offered[i].gpus, r.maxNodeGPUs())
			gpus -= gpus % max(r.GPUsPerTask, 1)
		}
		pick.cpus = max(pick.cpus, gpus*r.CPUsPerGPU)
		if r.TaskOnEachCPU {
			pick.gpus = min(pick.cpus*r.GPUsPerTask, m.backedGPUs(pick.node, r, gone))
		}
		if m.bindsTo(pick.node, r) && r.Binding == EnforcesBinding {
			free := m.roomFor(pick.node, r, gone)
			fit, _ := m.filtered(pick.node, r, &free)
			pick.cpus = max(pick.cpus, fit.cpus)
		}
	}
}

// backedGPUs returns how many of a node's GPUs are free, with the memory that the job wants for them.
func (m *Machine) backedGPUs(node int, r *Request, gone rank) int64 {
	free := m.roomFor(node, r, gone)
	gpus := r.GPUs.available(free.gres)
	if r.MemPerGPU > 0 && m.CountsMemory {
		return min(gpus, free.memory/r.MemPerGPU)
	}
	return gpus
}

func (m *Machine) sharePicks(r *Request, gone rank) Selection {
	var nodes nodeset.Sparse
	p := engine.Placement{Shares: make([]engine.Share, len(m.picks)), Partition: r.Partition}
	for i, pick := range m.picks {
		p.Shares[i] = m.shareOf(r, pick, gone)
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

// shareOf returns what a job holds of a picked node.
func (m *Machine) shareOf(r *Request, pick offer, gone rank) engine.Share {
	usable, k := &m.Hardware.Nodes[pick.node].Usable, m.kindOfNode(pick.node)
	cpus := int64(usable.CPUs)
	if !r.Whole {
		unit := k.cpusFor(r, k.unit)
		cpus = min(cpus, (pick.cpus+unit-1)/unit*k.unit)
	}
	share := engine.Share{Node: int32(pick.node), CPUs: int32(cpus)}
	if len(usable.Gres) > 0 && (r.Whole || r.HasGres() || k.bindsGPUs) {
		share.Gres = m.gresOf(r, pick.node, cpus, pick.gpus, gone)
	}
	if !m.CountsMemory {
		return share
	}
	cpus = k.cpusFor(r, cpus)
	if m.CountsThreads && !r.Whole {
		cpus = pick.cpus
	}
	share.Memory = cmp.Or(r.MemPerCPU*cpus, r.MemPerNode, m.allMemory(pick.node))
	if r.MemPerGPU > 0 {
		share.Memory = r.MemPerGPU * m.gpusIn(share.Gres)
	}
	share.Memory = min(share.Memory, usable.Memory)
	return share
}

// spreadTasks deals the job's tasks over the picked nodes in turn, a core's worth at a time,
// and leaves in each pick the CPUs that it needs (_dist_tasks_compute_c_b).
func (m *Machine) spreadTasks(r *Request) {
	tasks := max(r.CPUs/r.CPUsPerTask, int64(len(m.picks)))
	after := func(rounds int64, pick offer) int64 {
		perRound := max(m.kindOfNode(pick.node).threads/r.CPUsPerTask, 1)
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
