// Package placement holds the built-in ways to decide which copies of a grid's data are made and kept.
package placement

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// popular is the number of uses from which a file is worth replicating.
const popular = 3

// Names lists the policies.
func Names() []string { return []string{"none", "cache", "replicate"} }

// New returns a policy by name, for one run.
func New(name string) (grid.Placement, error) {
	switch name {
	case "none":
		return none{}, nil
	case "cache":
		return new(cache), nil
	case "replicate":
		return new(replicate), nil
	}
	return nil, fmt.Errorf("%.80q is not a data placement (there are %s and exec:PROGRAM)%s",
		name, remark.List(Names()), remark.Suggest(name, Names()))
}

// none deletes each copy once no job needs it.
type none struct{}

func (none) Decide(*grid.PlacementView) ([]grid.Move, error) { return nil, nil }

// cache keeps every copy, and evicts the least recently used.
type cache struct{ moves []grid.Move }

func (c *cache) Decide(view *grid.PlacementView) ([]grid.Move, error) {
	c.moves = c.moves[:0]
	switch view.Occasion {
	case grid.Released:
		c.moves = append(c.moves, grid.Move{Action: grid.Keep})
	case grid.Full:
		for i, freed := 0, int64(0); i < len(view.Idle) && freed < view.Needed; i++ {
			c.moves = append(c.moves, grid.Move{Action: grid.Evict, Idle: i})
			freed += view.Idle[i].Bytes
		}
	}
	return c.moves, nil
}

// replicate keeps only copies of popular files. It also makes one ahead of need when a file
// becomes popular, and again each time that its uses have doubled.
type replicate struct{ cache }

func (r *replicate) Decide(view *grid.PlacementView) ([]grid.Move, error) {
	uses := view.File.Uses
	switch doublings := uses / popular; {
	case view.Occasion == grid.Full, view.Occasion == grid.Released && uses >= popular:
		return r.cache.Decide(view)
	case view.Occasion == grid.Used && uses%popular == 0 && doublings&(doublings-1) == 0:
		if site := idlest(view); site != nil {
			return []grid.Move{{Action: grid.Copy, Site: site.Name}}, nil
		}
	}
	return nil, nil
}

// idlest returns the site with the most cores to spare among those that lack the file and have room for it.
func idlest(view *grid.PlacementView) (best *grid.Site) {
	spare := func(s *grid.Site) int64 { return s.FreeCores - s.QueuedCores }
	for _, s := range view.Sites {
		if s.Up && s.Cores > 0 && (best == nil || spare(s) > spare(best)) &&
			s.FreeStorage.Or(view.File.Bytes) >= view.File.Bytes && !slices.Contains(view.Holders, s.Name) {
			best = s
		}
	}
	return best
}
