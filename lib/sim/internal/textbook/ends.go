package textbook

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// ends is the CPUs that running jobs are expected to give back, by time.
type ends struct {
	// Latest first. Pages keep a change cheap however many jobs run.
	pages  []page
	bySlot []int64
}

type page struct {
	from  int64 // The earliest time that belongs here.
	steps []step
}

const pageSize = 256

type step struct{ at, cpus int64 }

// find returns the page of a time, and in it the first step at or before that time.
func (e *ends) find(at int64) (number, index int) {
	for e.pages[number].from > at {
		number++
	}
	steps := e.pages[number].steps
	for high := len(steps); index < high; {
		if middle := int(uint(index+high) >> 1); steps[middle].at > at {
			index = middle + 1
		} else {
			high = middle
		}
	}
	return number, index
}

func (e *ends) add(job *engine.Job, now int64) {
	if e.pages == nil {
		e.pages = []page{{}}
	}
	at := expectedEnd(job, now)
	*engine.At(&e.bySlot, job) = at
	number, i := e.find(at)
	p := &e.pages[number]
	if i == len(p.steps) || p.steps[i].at != at {
		p.steps = append(p.steps, step{})
		copy(p.steps[i+1:], p.steps[i:])
		p.steps[i] = step{at: at}
	}
	p.steps[i].cpus += job.Placement.CPUs
	if len(p.steps) == pageSize {
		later := slices.Clone(p.steps[:pageSize/2])
		p.steps = slices.Delete(p.steps, 0, len(later))
		e.pages = slices.Insert(e.pages, number, page{later[len(later)-1].at, later})
	}
}

func (e *ends) remove(job *engine.Job) {
	number, i := e.find(e.bySlot[job.Slot])
	p := &e.pages[number]
	p.steps[i].cpus -= job.Placement.CPUs
	if p.steps[i].cpus == 0 {
		p.steps = append(p.steps[:i], p.steps[i+1:]...)
	}
	if len(p.steps) == 0 && p.from > 0 {
		e.pages = slices.Delete(e.pages, number, number+1)
	}
}

// shadow returns the earliest time at which the needed CPUs are free, and how many more are free then.
func (e *ends) shadow(free, needed int64) (at, extra int64) {
	for number := len(e.pages) - 1; ; number-- {
		steps := e.pages[number].steps
		for i := len(steps) - 1; i >= 0; i-- {
			free += steps[i].cpus
			if free >= needed {
				return steps[i].at, free - needed
			}
		}
	}
}
