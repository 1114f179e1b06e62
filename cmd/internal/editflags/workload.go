package editflags

import (
	"errors"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/units"
)

type workloadFlags struct {
	Grow          *float64   `placeholder:"1.3" help:"Add copies of the picked jobs, until they ask for this many times the CPU time."`
	Split         units.Span `min:"1m" placeholder:"SPAN" help:"Lower the picked jobs' time limits to this, and run longer jobs as chains."`
	SplitOverhead units.Span `placeholder:"SPAN" help:"What each restart in such a chain costs. Default: nothing."`
	Fill          string     `placeholder:"PAIRS" help:"Add preemptible jobs that fill the idle time, as in 'tasks=8 time_limit=2h'."`
	FillLoad      *float64   `placeholder:"0.2" help:"The share of the machine that they ask for. Default: what the others leave, or at least 0.1."`
}

// usesSelection reports whether some flag works on the jobs that --where picks.
func (f *workloadFlags) usesSelection() bool { return f.Grow != nil || f.Split.IsSet() }

func (f *workloadFlags) planWorkload(p *plan, selection editor.Selection) {
	if f.Grow != nil {
		if !(*f.Grow >= 1 && *f.Grow <= 1e6) {
			p.check("--grow", errors.New("the factor must be 1 or more, as in 1.3 for 30% more; --sample lowers demand"))
		}
		p.add(editor.Grow(selection, *f.Grow, p.seed))
	}
	if f.SplitOverhead.IsSet() && f.SplitOverhead.Or(0) >= f.Split.Or(0) {
		p.check("--split-overhead", errors.New("it needs a longer --split"))
	}
	if f.Split.IsSet() {
		p.add(editor.Split(selection, f.Split.Or(0), f.SplitOverhead.Or(0)))
	}
	f.planFill(p)
}

func (f *workloadFlags) planFill(p *plan) {
	var share float64
	if f.FillLoad != nil {
		share = *f.FillLoad
		if !(share > 0 && share <= 10) || f.Fill == "" {
			p.check("--fill-load", errors.New("it needs --fill, and a share above 0 and at most 10, as in 0.2"))
		}
	}
	if f.Fill != "" {
		pairs, err := editor.Pairs(f.Fill)
		p.check("--fill", err)
		p.add(editor.Fill(share, assignments(p, "--fill", query.Scope{Seed: p.seed}, pairs)...))
	}
}
