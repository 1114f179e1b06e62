package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/lib/experiment/internal/search"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Search asks for the values of some keys under which a metric is best.
type Search struct {
	Keys     []string `json:"keys"` // Each is Key=low..high or Key=a,b,c.
	Goal     string   `json:"goal"` // As metrics.Parse reads it.
	Maximize bool     `json:"maximize"`
	Require  []string `json:"require"`
	// Budget is the most runs, the baseline's and those that check the winner included. 0 is a default.
	Budget int `json:"budget"`
}

const (
	// maxBudget is the most runs of a search.
	maxBudget     = 1000
	defaultBudget = 60
	// freshSeeds is how far the seeds that check a winner lie from those that found it.
	freshSeeds = maxBudget
	// sizingRepeats is how often sizing runs each size, if the budget allows.
	sizingRepeats = 5
	// sizingRetries is how many larger sizes the budget leaves room for, in case one fails on the fresh seeds.
	sizingRetries = 3
)

// Searcher is a search that has been checked against its design.
type Searcher struct {
	Search
	question *compare.Question
	keys     []tunedKey
	base     Variant // What every trial has beside its values.
	repeats  int     // Of the baseline and of the winner, on fresh seeds.
	bisects  bool
	// scenarioRuns is 1 where the scenario edits the jobs, and so is run once without any tuned value.
	scenarioRuns int
}

// NewSearcher checks a search. The design may have one scenario, which then applies to every trial and not to the baseline.
func NewSearcher(s Search, design *Design) (*Searcher, error) {
	if len(design.Axes) > 0 || len(design.Scenarios) > 1 {
		return nil, errors.New("a search goes with at most one scenario, and with no sweep")
	}
	searcher := &Searcher{Search: s}
	asked := trace.Search{Goal: s.Goal, Maximize: s.Maximize, Require: s.Require, Keys: s.Keys}
	if len(design.Scenarios) == 1 {
		searcher.base = design.scenarioVariants()[1]
		asked.Scenario = searcher.base.name
		if design.Scenarios[0].Edit != nil {
			searcher.scenarioRuns = 1
		}
	}
	var err error
	if searcher.question, err = compare.ParseQuestion(asked); err != nil {
		return nil, err
	}
	var names []string
	for _, text := range s.Keys {
		key, err := parseTunedKey(text)
		if err != nil {
			return nil, fmt.Errorf("--tune %.80s: %w", text, err)
		}
		searcher.keys = append(searcher.keys, key)
		names = append(names, key.Key)
	}
	return searcher, cmp.Or(checkDistinct(names), searcher.divideBudget(design.Repeats))
}

func (s *Searcher) divideBudget(repeats int) error {
	isCost := slices.Contains([]string{metricname.Nodes, metricname.CPUs}, s.question.Metric.Name) && !s.Maximize
	s.bisects = isCost && len(s.keys) == 1 && s.keys[0].ordered && s.keys[0].sizes()
	if isCost && len(s.Require) == 0 {
		return fmt.Errorf("the fewest %s that do what? Add a requirement, as in --require 'p90(wait) < 4h'", s.question.Metric.Label)
	}
	needed := len(s.keys) + 3
	if s.bisects {
		needed = search.BisectionSteps(len(s.keys[0].Values)) + 1
	}
	if s.Budget == 0 && s.bisects {
		s.repeats = cmp.Or(repeats, sizingRepeats)
		s.Budget = min((needed+2+sizingRetries)*s.repeats+s.scenarioRuns, maxBudget)
	}
	s.Budget = cmp.Or(s.Budget, max(defaultBudget, 4*repeats))
	s.repeats = cmp.Or(s.repeats, repeats, min(max(s.Budget/10, min(s.Budget/5, 4), 2), 10))
	needed += 2*s.repeats + s.scenarioRuns
	switch {
	case s.repeats < 2:
		return errors.New("a search needs two repeats or more to tell its winner from luck")
	case s.Budget < needed || s.Budget > maxBudget:
		return fmt.Errorf("this search needs a budget of %d to %d runs, of which %d check the winner", needed, maxBudget, 2*s.repeats)
	}
	return nil
}

func (s *Searcher) variant(point search.Point) Variant {
	v := s.base
	v.origin = "--tune"
	for i, key := range s.keys {
		setting := Setting{key.Key, key.Values[point[i]]}
		v = v.with(setting, setting.label())
	}
	return v
}

// Variants returns the baseline, and enough trials to rehearse each key: every value of a list, and both ends of a range.
func (s *Searcher) Variants() []Variant {
	variants := []Variant{{name: baselineName}}
	if s.scenarioRuns > 0 {
		variants = append(variants, s.base)
	}
	for i, key := range s.keys {
		for place := range key.Values {
			point := make(search.Point, len(s.keys))
			for j, other := range s.keys {
				point[j] = len(other.Values) - 1
			}
			point[i] = place
			if !key.ordered || place == 0 || place == len(key.Values)-1 {
				variants = append(variants, s.variant(point))
			}
		}
	}
	return variants
}
