package slurmctld

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// victims are the jobs that one must preempt.
type victims struct {
	jobs   []*Job
	linger bool // The preemptor must wait until they have ended.
}

// chooseVictims returns the nodes on which an entry could start, and the jobs that it must preempt there (_run_now).
func (p *Preemption) chooseVictims(e *Entry, r *nodeselect.Request, candidates nodeset.Set) (nodeselect.Selection, victims, bool) {
	c := p.c
	if m := p.MachineFor(e); m == c.Machine || !m.Fits(r, candidates) {
		return nodeselect.Selection{}, victims{}, false
	}
	preemptees := p.preempteesOn(e, candidates)
	allSuspend := !slices.ContainsFunc(preemptees, func(v nodeselect.Preemptee) bool { return !v.Suspends })
	if allSuspend && !c.Linear || c.Machine.Gang && c.PreemptsByTier && r.Rows > 0 {
		if selection, jobs, fits := p.chooseDisplaced(r, candidates, preemptees); fits || allSuspend {
			return selection, victims{jobs: jobs}, fits
		}
	}
	selection, jobs, fits := p.chooseFewest(r, candidates, preemptees)
	linger := slices.ContainsFunc(jobs, func(v *Job) bool { return p.ModeOf(v) != site.PreemptSuspend })
	return selection, victims{jobs, linger}, fits
}

// chooseFewest takes preemptees off their nodes in turn, and reorders them so as to need fewer.
func (p *Preemption) chooseFewest(r *nodeselect.Request, candidates nodeset.Set, preemptees []nodeselect.Preemptee) (_ nodeselect.Selection, victims []*Job, _ bool) {
	c := p.c
	chosen := c.Machine.NewSet()
	for round := 0; ; round++ {
		selection, taken, fits := c.Machine.SelectPreempting(r, candidates, preemptees)
		if !fits {
			return selection, nil, false
		}
		clear(chosen)
		selection.Nodes.AddTo(chosen)
		if round > int(c.PreemptReorderCount.Or(0)) || round+1 >= len(preemptees) {
			for _, v := range preemptees[:taken] {
				if v.Nodes.Meets(chosen) {
					victims = append(victims, c.JobOf(v.Job))
				}
			}
			return selection, victims, true
		}
		// The job that made it fit goes first, in the hope that fewer of the others are needed.
		decisive := preemptees[taken-1]
		copy(preemptees[1:], preemptees[:taken-1])
		preemptees[0] = decisive
		if !c.PreemptStrictOrder {
			slices.SortStableFunc(preemptees[1:taken], func(a, b nodeselect.Preemptee) int {
				return b.Nodes.CountIn(chosen) - a.Nodes.CountIn(chosen)
			})
		}
	}
}

// preempteesOn returns the jobs on some nodes that an entry may preempt, in the order in which Slurm tries them.
func (p *Preemption) preempteesOn(e *Entry, candidates nodeset.Set) []nodeselect.Preemptee {
	p.tried = p.tried[:0]
	for i := range e.view.preemptees {
		v := &e.view.preemptees[i]
		if v.firstNodes.Bits&candidates[v.firstNodes.Index] != 0 || v.nodes > 1 && v.Nodes.Meets(candidates) {
			p.tried = append(p.tried, v.Preemptee)
		}
	}
	return p.tried
}

// victimOrder puts first the jobs of the lowest rank, and of those the smallest (_sort_by_prio).
type victimOrder struct {
	youth, rank, size, submission int64
	nodes                         int
}

func (p *Preemption) victimOrderOf(j *Job) victimOrder {
	o := victimOrder{rank: j.tier(), submission: j.Order, nodes: j.Run.Nodes.Count()}
	if p.c.PreemptsByQOS {
		o.rank = j.QOS.Priority.Or(0)
	}
	if p.c.PreemptYoungestFirst {
		o.youth = j.StartedAt
	} else {
		o.size = int64(o.nodes)
	}
	return o
}

func (a *victimOrder) compare(b *victimOrder) int {
	return cmp.Compare(cmp.Or(b.youth-a.youth, a.rank-b.rank, a.size-b.size, a.submission-b.submission), 0)
}

// chooseDisplaced is the choice under gang scheduling. Slurm takes the preemptees' CPUs, but nothing else of theirs, for free ones,
// and makes no effort to disturb few jobs. It only spares the higher of the lower partitions, as long as the entry still fits (_job_test).
func (p *Preemption) chooseDisplaced(r *nodeselect.Request, candidates nodeset.Set, preemptees []nodeselect.Preemptee) (nodeselect.Selection, []*Job, bool) {
	c := p.c
	preemptees = slices.Clone(preemptees)
	for i := range preemptees {
		preemptees[i].Suspends = true
	}
	selection, fits := c.Machine.SelectWithout(r, candidates, preemptees)
	tierOf := func(v nodeselect.Preemptee) int64 { return c.JobOf(v.Job).tier() }
	for c.PreemptsByTier && len(preemptees) > 0 {
		top := tierOf(slices.MaxFunc(preemptees, func(a, b nodeselect.Preemptee) int { return cmp.Compare(tierOf(a), tierOf(b)) }))
		lower := slices.DeleteFunc(slices.Clone(preemptees), func(v nodeselect.Preemptee) bool { return tierOf(v) == top })
		other, stillFits := c.Machine.SelectWithout(r, candidates, lower)
		if !stillFits {
			break
		}
		selection, preemptees = other, lower
	}
	return selection, p.inWayOf(&selection.Placement, preemptees), fits
}

// inWayOf returns the preemptees that have a placement's CPUs, or where those have no names, the first that make room for it.
func (p *Preemption) inWayOf(placed *engine.Placement, preemptees []nodeselect.Preemptee) (victims []*Job) {
	free := slices.Clone(p.c.Engine.Free.CPUs)
	for _, share := range placed.Shares {
		for _, v := range preemptees {
			j := p.c.JobOf(v.Job)
			if !slices.ContainsFunc(j.Placement.Shares, func(held engine.Share) bool { return held.Node == share.Node }) {
				continue
			}
			isInWay := free[share.Node] < share.CPUs
			if own, held := placed.CPUsOn(share.Node), j.Placement.CPUsOn(share.Node); own != nil && held != nil {
				isInWay = own.Meets(held)
			}
			if isInWay && j.Phase() == engine.Running && !slices.Contains(victims, j) {
				victims = append(victims, j)
				for _, held := range j.Placement.Shares {
					free[held.Node] += held.CPUs
				}
			}
		}
	}
	return victims
}
