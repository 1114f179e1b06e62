// Package jitter moves submit times at random, and keeps the trace valid.
//
// Jobs that belong together move by the same offset, which keeps their order: a user's burst of
// submissions, the tasks of an array, the components of a heterogeneous job, and all that
// dependencies join. A [Survey] finds those groups.
package jitter

import (
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Groups says which of a trace's jobs move together, and how far. Workers read it as JSON.
type Groups struct {
	Span int64 // The most seconds either way.
	// Leaders maps a job's key to its group's, where the two differ.
	Leaders map[int64]int64
	// Ranges holds the offsets of those groups that may not use the whole span.
	Ranges map[int64]interval
}

type interval struct{ Min, Max int64 }

func (i interval) within(other interval) interval {
	return interval{max(i.Min, other.Min), min(i.Max, other.Max)}
}

// bursts finds the submissions of one user that follow each other so closely that jitter could swap them.
// It holds each user's latest burst.
type bursts map[string]*burst

type burst struct{ key, lastSubmit int64 }

// keyOf returns a number that the jobs of a burst share. It must be asked of every job, in order.
// For jobs with no user, it is one that the records of an array or a heterogeneous job share.
func (b bursts) keyOf(job *trace.Job, span int64) int64 {
	key := job.ArrayID.Or(job.HetID.Or(job.ID))
	if job.User == "" {
		return key
	}
	latest := b[job.User]
	if latest == nil || job.Submit-latest.lastSubmit > 2*span {
		latest = &burst{key: key}
		b[job.User] = latest
	}
	latest.lastSubmit = job.Submit
	return latest.key
}

func (g *Groups) rangeOf(key int64) interval {
	if narrowed, isNarrowed := g.Ranges[key]; isNarrowed {
		return narrowed
	}
	return interval{-g.Span, g.Span}
}

func (g *Groups) leaderOf(key int64) int64 {
	for {
		above, follows := g.Leaders[key]
		if !follows {
			return key
		}
		if top, goesOn := g.Leaders[above]; goesOn {
			g.Leaders[key], above = top, top
		}
		key = above
	}
}

func (g *Groups) join(a, b int64) {
	a, b = g.leaderOf(a), g.leaderOf(b)
	if leader, follower := min(a, b), max(a, b); a != b {
		if narrowed, isNarrowed := g.Ranges[follower]; isNarrowed {
			g.Ranges[leader] = g.rangeOf(leader).within(narrowed)
			delete(g.Ranges, follower)
		}
		g.Leaders[follower] = leader
	}
}

// singletonKey is what a singleton dependency goes by.
type singletonKey struct{ user, name string }

// Survey finds the groups of one sorted trace. Its memory follows the number of dependencies.
type Survey struct {
	groups       Groups
	header       *trace.Header
	reservations map[string][]int64 // When those of each name are created, and when they end.
	bursts       bursts
	targets      trace.IDSet
	singletons   map[singletonKey]int64
	dependencies bool
}

// NewSurvey returns a survey for a jitter of span seconds either way.
func NewSurvey(header *trace.Header, span int64) *Survey {
	return &Survey{groups: Groups{span, map[int64]int64{}, map[int64]interval{}}, header: header, bursts: bursts{},
		reservations: map[string][]int64{}, singletons: map[singletonKey]int64{}}
}

// Add takes the trace's next record.
func (s *Survey) Add(record trace.Record) {
	if s.groups.Span == 0 {
		return
	}
	switch r := record.(type) {
	case *trace.Reservation:
		s.reservations[r.Name] = append(s.reservations[r.Name], r.At(), r.End)
	case *trace.Job:
		key := s.bursts.keyOf(r, s.groups.Span)
		s.confine(r, key)
		if r.Dependency != "" {
			s.link(r, key)
		}
	}
}

// confine narrows a job's jitter, so that its submission does not cross a moment that changes its meaning, such as a
// warm start.
func (s *Survey) confine(job *trace.Job, key int64) {
	allowed := interval{-job.Submit, units.MaxTime - max(job.Submit, job.Cancel.Or(0))}
	keepSide := func(border opt.Int) {
		if at, exists := border.Get(); exists && job.Submit >= at {
			allowed.Min = max(allowed.Min, at-job.Submit)
		} else if exists {
			allowed.Max = min(allowed.Max, at-1-job.Submit)
		}
	}
	if asOf, warm := s.header.AsOf.Get(); warm && job.Submit <= asOf {
		allowed = interval{}
	} else if warm {
		keepSide(opt.Of(asOf + 1))
	}
	keepSide(s.header.From)
	keepSide(s.header.To)
	for _, border := range s.reservations[job.Reservation] {
		keepSide(opt.Of(border))
	}
	if allowed.Min > -s.groups.Span || allowed.Max < s.groups.Span {
		leader := s.groups.leaderOf(key)
		s.groups.Ranges[leader] = s.groups.rangeOf(leader).within(allowed)
	}
}

func (s *Survey) link(job *trace.Job, key int64) {
	dependency, _ := depend.Parse(job.Dependency) // The simulation reports one that is malformed.
	for _, condition := range dependency.Conditions {
		s.dependencies = true
		if condition.Kind != depend.Singleton {
			s.targets.Add(condition.Target)
			s.groups.join(key, condition.Target)
		} else if _, known := s.singletons[singletonKey{job.User, job.Name}]; !known {
			s.singletons[singletonKey{job.User, job.Name}] = key
		}
	}
}

// Groups ends the survey. If there are dependencies it reads the trace again, to find their other ends.
func (s *Survey) Groups(again trace.Source) (Groups, error) {
	if !s.dependencies {
		return s.groups, nil
	}
	clear(s.bursts)
	err := trace.Copy(trace.JobSink(func(job *trace.Job) error {
		key := s.bursts.keyOf(job, s.groups.Span)
		for _, id := range []int64{job.ID, job.ArrayID.Or(job.HetID.Or(job.ID))} {
			if s.targets.Has(id) {
				s.groups.join(key, id)
			}
		}
		if singleton, exists := s.singletons[singletonKey{job.User, job.Name}]; exists {
			s.groups.join(key, singleton)
		}
		return nil
	}), again)
	return s.groups, err
}
