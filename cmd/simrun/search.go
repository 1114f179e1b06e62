package main

import (
	"errors"

	"github.com/jobtrace/jobtrace/lib/experiment"
)

type searchFlags struct {
	Tune     []string `placeholder:"Key=low..high" sep:"none" help:"Search this range of a key of --sweep, or a list a,b,c, for the best value. The output is the baseline and the winner, on fresh seeds. Repeatable."`
	Minimize string   `placeholder:"METRIC" xor:"goal" help:"What the search lowers, as in 'p95(wait) where cpus <= 16' or nodes."`
	Maximize string   `placeholder:"METRIC" xor:"goal" help:"What the search raises, as in utilization."`
	Require  []string `placeholder:"CONDITION" sep:"none" help:"What the winner must keep, as in 'p90(wait) < 4h' or 'utilization >= baseline - 0.01'. Repeatable."`
	Budget   *int     `placeholder:"RUNS" help:"The most runs of the search, those that check the winner included. Default: 60, or what sizing needs."`
}

func (f *searchFlags) searches() bool {
	return len(f.Tune)+len(f.Require) > 0 || f.Minimize+f.Maximize != "" || f.Budget != nil
}

// searcher is nil if no search is asked for.
func (f *searchFlags) searcher(design *experiment.Design) (*experiment.Searcher, error) {
	search := experiment.Search{Keys: f.Tune, Goal: f.Minimize + f.Maximize, Maximize: f.Maximize != "", Require: f.Require}
	switch {
	case !f.searches():
		return nil, nil
	case len(f.Tune) == 0:
		return nil, errors.New("a search needs a key to vary, as in --tune PriorityWeightFairshare=0..1000000")
	case search.Goal == "":
		return nil, errors.New("--tune needs a goal, as in --minimize 'mean(wait)' or --maximize utilization")
	case f.Budget != nil && *f.Budget < 1:
		return nil, errors.New("--budget is a number of runs, such as 60")
	case f.Budget != nil:
		search.Budget = *f.Budget
	}
	return experiment.NewSearcher(search, design)
}
