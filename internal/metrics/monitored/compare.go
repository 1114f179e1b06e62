package monitored

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Comparison sets one monitored job against another, such as a build before and after a change.
type Comparison struct {
	Before *Job `json:"before"`
	After  *Job `json:"after"`
	// Programs are those of either job, the largest change of CPU time first.
	Programs []ProgramChange `json:"programs"`
}

// ProgramChange is a program in both jobs. Where it did not run, it has no processes and no CPU time.
type ProgramChange struct {
	Name   string      `json:"name"`
	Before ProgramCost `json:"before"`
	After  ProgramCost `json:"after"`
}

// Compare pairs two jobs' programs by name.
func Compare(before, after *Job) *Comparison {
	c := &Comparison{Before: before, After: after, Programs: []ProgramChange{}}
	places := map[string]int{}
	change := func(name string) *ProgramChange {
		if _, known := places[name]; !known {
			places[name] = len(c.Programs)
			c.Programs = append(c.Programs, ProgramChange{name, ProgramCost{Name: name}, ProgramCost{Name: name}})
		}
		return &c.Programs[places[name]]
	}
	for _, p := range before.costs() {
		change(p.Name).Before = p
	}
	for _, p := range after.costs() {
		change(p.Name).After = p
	}
	slices.SortStableFunc(c.Programs, func(a, b ProgramChange) int { return cmp.Compare(b.size(), a.size()) })
	return c
}

func (c *ProgramChange) size() float64 { return math.Abs(c.After.CPUSeconds - c.Before.CPUSeconds) }

// costs returns the programs. A log of strace gives only their numbers of processes.
func (job *Job) costs() []ProgramCost {
	if len(job.Programs) > 0 || job.Processes == nil {
		return job.Programs
	}
	var costs []ProgramCost
	for _, p := range job.Processes.Programs {
		costs = append(costs, ProgramCost{Name: p.Name, Processes: opt.Of(p.Processes)})
	}
	return costs
}
