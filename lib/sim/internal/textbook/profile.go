package textbook

import (
	"slices"
	"sort"
)

// profile is the free CPUs over time. Each step holds until the next, and the last for ever.
type profile []step

// index returns the step in force at a time.
func (p profile) index(at int64) int {
	return sort.Search(len(p), func(i int) bool { return p[i].at > at }) - 1
}

// forget drops the past.
func (p *profile) forget(now int64) {
	*p = (*p)[p.index(now):]
	(*p)[0].at = now
}

// add changes the free CPUs over a stretch of time.
func (p *profile) add(from, to, cpus int64) {
	if from >= to {
		return
	}
	first, last := p.split(from), p.split(to)
	for i := first; i < last; i++ {
		(*p)[i].cpus += cpus
	}
	p.merge(last)
	p.merge(first)
}

// move brings a booking forward. Where the two stretches overlap, nothing changes.
func (p *profile) move(from, to, span, cpus int64) {
	p.add(to, min(to+span, from), -cpus)
	p.add(max(to+span, from), from+span, cpus)
}

func (p *profile) split(at int64) int {
	i := p.index(at)
	if (*p)[i].at == at {
		return i
	}
	*p = slices.Insert(*p, i+1, step{at, (*p)[i].cpus})
	return i + 1
}

func (p *profile) merge(i int) {
	if i > 0 && (*p)[i].cpus == (*p)[i-1].cpus {
		*p = slices.Delete(*p, i, i+1)
	}
}

// earliest returns the first time, not before from, at which the CPUs are free for a span, or else until
// booked, where the job already has them.
func (p profile) earliest(cpus, span, from, booked int64) int64 {
	for i := p.index(from); ; {
		for p[i].cpus < cpus && p[i].at < booked {
			i++
		}
		start := min(max(p[i].at, from), booked)
		end := min(start+span, booked)
		for i < len(p) && p[i].at < end && p[i].cpus >= cpus {
			i++
		}
		if i == len(p) || p[i].at >= end {
			return start
		}
	}
}
