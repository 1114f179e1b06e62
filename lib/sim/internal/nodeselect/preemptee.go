package nodeselect

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Preemptee is a holder that a job may preempt.
type Preemptee struct {
	*Holder
	Suspends bool // It gives up its CPUs alone.
}

// SelectWithout is Select as if all of some preemptees had been preempted.
func (m *Machine) SelectWithout(r *Request, candidates nodeset.Set, preemptees []Preemptee) (Selection, bool) {
	var sleepers []*Holder
	for _, p := range preemptees {
		sleepers = m.vacate(p, sleepers)
	}
	defer m.restore(preemptees, sleepers)
	return m.Select(r, candidates)
}

// SelectPreempting takes preemptees off their nodes in turn until the job fits, and says how many that took.
// The job must not fit as things are.
func (m *Machine) SelectPreempting(r *Request, candidates nodeset.Set, preemptees []Preemptee) (s Selection, taken int, fits bool) {
	var sleepers []*Holder
	for taken < len(preemptees) && !fits {
		p := preemptees[taken]
		taken++
		sleepers = m.vacate(p, sleepers)
		if m.Pool || m.anyOffers(r, p.Nodes, candidates) { // Otherwise no offer has changed.
			s, fits = m.Select(r, candidates)
		}
	}
	m.restore(preemptees[:taken], sleepers)
	return s, taken, fits
}

func (m *Machine) anyOffers(r *Request, nodes nodeset.Sparse, candidates nodeset.Set) bool {
	for node := range nodes.All {
		if candidates.Has(node) && m.offerOf(node, r, noneEnded).cpus > 0 {
			return true
		}
	}
	return false
}

// vacate takes a preemptee off its nodes, and adds to the sleepers what is left of it.
func (m *Machine) vacate(p Preemptee, sleepers []*Holder) []*Holder {
	m.unseat(p.Holder)
	m.vacated++
	if !p.Suspends {
		return sleepers
	}
	sleeper := p.Asleep()
	m.seat(sleeper)
	return append(sleepers, sleeper)
}

func (m *Machine) restore(preemptees []Preemptee, sleepers []*Holder) {
	for _, sleeper := range sleepers {
		m.unseat(sleeper)
	}
	for _, p := range slices.Backward(preemptees) {
		m.seat(p.Holder)
	}
	m.vacated = 0
}
