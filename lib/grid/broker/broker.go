// Package broker holds the built-in ways to choose a grid job's site.
package broker

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Names lists the brokers.
func Names() []string { return []string{"recorded", "round-robin", "simple", "locality", "panda"} }

// New returns a broker by name, for one run. The seed serves those that draw lots.
func New(name string, seed int64) (grid.Broker, error) {
	switch name {
	case "recorded":
		return &chooser{choose: maxLocal, sendsHome: true}, nil
	case "round-robin":
		return &chooser{choose: new(rotation).next}, nil
	case "simple":
		return &chooser{choose: new(simple).choose}, nil
	case "locality":
		return &chooser{choose: maxLocal}, nil
	case "panda":
		return &chooser{choose: newPanda(seed).choose}, nil
	}
	return nil, fmt.Errorf("%.80q is not a broker (there are %s and exec:PROGRAM)%s", name,
		remark.List(Names()), remark.Suggest(name, Names()))
}

// chooser makes a broker of a choice among candidates. A choice without a site lets the job wait.
type chooser struct {
	choose func(*grid.Job, []grid.Candidate) grid.Assignment
	// sendsHome leaves only the jobs without a queue to choose.
	sendsHome bool
	others    []grid.Candidate
	answer    [1]grid.Assignment
}

func (c *chooser) Decide(view *grid.BrokerView) ([]grid.Assignment, error) {
	if c.sendsHome && view.Job.Home != "" {
		c.answer[0] = home(&view.Job, view.Candidates)
	} else {
		c.answer[0] = c.choose(&view.Job, c.elsewhere(&view.Job, view.Candidates))
	}
	if c.answer[0] == (grid.Assignment{}) {
		return nil, nil
	}
	return c.answer[:], nil
}

// home sends a job to the site of its queue, and lets it wait while that is out of service.
func home(job *grid.Job, candidates []grid.Candidate) grid.Assignment {
	if slices.ContainsFunc(candidates, func(c grid.Candidate) bool { return c.Name == job.Home }) {
		return grid.Assignment{Site: job.Home}
	}
	return grid.Assignment{Reject: job.HomeUnfit}
}

// elsewhere leaves out the sites where the job has failed, unless there are no others.
func (c *chooser) elsewhere(job *grid.Job, candidates []grid.Candidate) []grid.Candidate {
	if len(job.FailedAt) == 0 {
		return candidates
	}
	c.others = slices.DeleteFunc(append(c.others[:0], candidates...),
		func(c grid.Candidate) bool { return slices.Contains(job.FailedAt, c.Name) })
	if len(c.others) == 0 {
		return candidates
	}
	return c.others
}

// maxLocal chooses the site with the most of the job's input, and among equals the least loaded.
func maxLocal(_ *grid.Job, candidates []grid.Candidate) grid.Assignment {
	best := &candidates[0]
	for i := range candidates {
		if c := &candidates[i]; c.LocalBytes > best.LocalBytes || c.LocalBytes == best.LocalBytes && c.Load() < best.Load() {
			best = c
		}
	}
	return grid.Assignment{Site: best.Name}
}

// rotation gives the sites turns: the candidate whose last turn lies furthest back is next.
type rotation struct {
	lastTurn []int64 // By site number.
	turns    int64
}

func (r *rotation) next(_ *grid.Job, candidates []grid.Candidate) grid.Assignment {
	return grid.Assignment{Site: r.take(candidates, func(_, _ *grid.Candidate) bool { return false }).Name}
}

// take gives a turn. Among sites that have had none, the first wins unless another outranks it.
func (r *rotation) take(candidates []grid.Candidate, outranks func(a, b *grid.Candidate) bool) *grid.Candidate {
	for len(r.lastTurn) <= candidates[len(candidates)-1].Number {
		r.lastTurn = append(r.lastTurn, 0)
	}
	best := &candidates[0]
	for i := range candidates {
		c := &candidates[i]
		last, bestLast := r.lastTurn[c.Number], r.lastTurn[best.Number]
		if last < bestLast || last == bestLast && outranks(c, best) {
			best = c
		}
	}
	r.turns++
	r.lastTurn[best.Number] = r.turns
	return best
}
