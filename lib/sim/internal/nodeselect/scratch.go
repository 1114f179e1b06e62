package nodeselect

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// scratch is the working space of one call, kept to spare allocations. No caller sees it.
type scratch struct {
	offers    []offer
	ordered   []offer
	group     []offer
	picks     []offer // With the CPUs that are to be used.
	loads     []load
	knapsack  knapsack
	blocks    []block
	taken     nodeset.Set // The nodes of the picks.
	vacant    nodeset.Set
	none      nodeset.Set // Empty between uses.
	chosen    nodeset.Sparse
	site      site // The brick of a torus that holds the chosen nodes.
	edges     []int32
	longRuns  []int
	takenRuns []nodeset.Run
	gres      []int64
	slab      nodeset.Sparse // Results are cut from it.

	row, chosenRow row  // The one that is being tried, and the last that was.
	missedSwitches bool // The last choice had enough nodes, but under too many switches.
	takenCPUs      nodeset.Set

	partGres    []int64
	busyColumns []int
	sockets     []socket
	closeOffers []offer
	isFirstPass bool // Of the choice that is being made, or was made last.
}

func newScratch(hardware *engine.Hardware) scratch {
	count := len(hardware.Nodes)
	return scratch{
		taken:  nodeset.New(count),
		vacant: nodeset.New(count),
		none:   nodeset.New(count),
		edges:  make([]int32, count+1),
		gres:   make([]int64, len(hardware.Gres)),
	}
}

// copyChosen returns a copy of the chosen nodes. Plans are many and brief, so they share allocations.
func (s *scratch) copyChosen() nodeset.Sparse {
	const slabWords = 1024
	if cap(s.slab)-len(s.slab) < len(s.chosen) {
		s.slab = make(nodeset.Sparse, 0, max(slabWords, len(s.chosen)))
	}
	first := len(s.slab)
	s.slab = append(s.slab, s.chosen...)
	return s.slab[first:len(s.slab):len(s.slab)]
}

func (s *scratch) clearPicks() {
	for _, pick := range s.picks {
		s.taken.Put(pick.node, false)
	}
	s.picks = s.picks[:0]
	s.chosen = s.chosen[:0]
	s.site = site{}
}
