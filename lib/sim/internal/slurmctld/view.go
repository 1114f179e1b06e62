package slurmctld

import (
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
)

// view is the machine as some preemptors see it: without the jobs that they may preempt.
// It is kept up as jobs start and end, so a test for such a job costs no more than any other.
type view struct {
	preemptor
	machine *nodeselect.Machine
	held    []*nodeselect.Holder // By job slot: the job, what its suspension would leave of it, or nil.
	// The jobs that they may preempt, in the order in which Slurm tries them, and by job slot each one's place in that order.
	preemptees []listedPreemptee
	places     []victimOrder
}

type listedPreemptee struct {
	victimOrder
	nodeselect.Preemptee
	firstNodes nodeset.Word // Most jobs have no others.
}

// MachineFor returns the machine without the jobs that an entry may preempt.
// It is the same for all entries of a line, unless their QOS preempts within itself.
func (p *Preemption) MachineFor(e *Entry) *nodeselect.Machine {
	if !p.c.Preempts() {
		return p.c.Machine
	}
	if e.view == nil {
		e.view = p.viewOf(preemptorOf(e))
	}
	v := e.view
	if e.QOS.Within && v.priority != e.Priority() {
		v.priority = e.Priority()
		for _, j := range p.c.running {
			p.show(v, j)
		}
	}
	return v.machine
}

func (p *Preemption) viewOf(by preemptor) *view {
	c := p.c
	if !p.mayPreemptAny(by) {
		return &view{preemptor: by, machine: c.Machine}
	}
	for _, v := range p.views {
		sameQOS := v.qos == by.qos || !v.qos.Within && !by.qos.Within && preemptsTheSame(v.qos, by.qos)
		if c.PreemptsByQOS && sameQOS || c.PreemptsByTier && v.tier == by.tier {
			return v
		}
	}
	v := &view{preemptor: by, machine: c.Machine.NewView()}
	p.views = append(p.views, v)
	for _, j := range c.running {
		p.show(v, j)
	}
	return v
}

func preemptsTheSame(a, b *site.QOS) bool {
	return slices.Equal(a.Preempt, b.Preempt) && !a.Preempt.Has(a.Name) && !a.Preempt.Has(b.Name)
}

// show brings a view up to date on a started job.
func (p *Preemption) show(v *view, j *Job) {
	held, whole := *engine.At(&v.held, j.Job), &j.Run.Holder
	effect := p.effectOn(j, v.preemptor)
	switch {
	case effect == stays:
		v.hold(j, whole)
		return
	case effect == leaves:
		v.hold(j, nil)
	case held == nil || held == whole:
		v.hold(j, whole.Asleep())
	default:
		v.hold(j, held)
	}
	place := p.victimOrderOf(j)
	*engine.At(&v.places, j.Job) = place
	preemptee := nodeselect.Preemptee{Holder: whole, Suspends: effect == sleeps}
	v.preemptees = slices.Insert(v.preemptees, v.find(place), listedPreemptee{place, preemptee, whole.Nodes[0]})
}

func (v *view) find(place victimOrder) int {
	return sort.Search(len(v.preemptees), func(i int) bool { return v.preemptees[i].compare(&place) >= 0 })
}

// hold takes a job off the list of preemptees, and has the view's machine hold something or nothing for it.
func (v *view) hold(j *Job, h *nodeselect.Holder) {
	if place := engine.At(&v.places, j.Job); *place != (victimOrder{}) {
		i := v.find(*place)
		v.preemptees = slices.Delete(v.preemptees, i, i+1)
		*place = victimOrder{}
	}
	held := engine.At(&v.held, j.Job)
	if *held == h {
		return
	}
	if *held != nil {
		v.machine.Release(*held)
	}
	if h != nil {
		v.machine.Hold(h)
	}
	*held = h
}

// add shows a started job to the views, and again when it is no longer exempt from preemption.
func (p *Preemption) add(j *Job) {
	for _, v := range p.views {
		p.show(v, j)
	}
	if until := p.exemptUntil(j); until > p.c.Now() && p.c.Preempts() {
		p.exemptions.Add(until, jobRun{j, j.Run})
	}
}

func (p *Preemption) remove(j *Job) {
	for _, v := range p.views {
		v.hold(j, nil)
	}
	if j.Run.suspended {
		p.suspended = slices.DeleteFunc(p.suspended, func(other *Job) bool { return other == j })
	}
}

func (p *Preemption) endExemptions() {
	for p.exemptions.Next() <= p.c.Now() {
		if due := p.exemptions.Pop(); due.job.Run == due.run {
			p.add(due.job)
			p.c.windfalls++
		}
	}
}
