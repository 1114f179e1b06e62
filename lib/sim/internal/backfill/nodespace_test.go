package backfill

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

func newSpace(nodes int) *nodeSpace {
	all := nodeset.New(nodes)
	for node := range nodes {
		all.Put(node, true)
	}
	ns := &nodeSpace{}
	ns.reset(0, 100, all, nil)
	return ns
}

func planOn(node int, begin, end int64) plan {
	return plan{begin: begin, end: end, nodes: nodeset.Sparse{}.Append(nodeset.Run{First: node, Length: 1})}
}

// The slots were worked out by hand from _add_reservation.
func TestAPlanJoinsOnePairOfSlotsAndGetsNoRecordBack(t *testing.T) {
	ns := newSpace(2)
	for i, step := range []struct {
		plan    plan
		ends    []int64
		records int
	}{
		{planOn(0, 10, 20), []int64{10, 20, 100}, 3},
		{planOn(0, 20, 30), []int64{10, 30, 100}, 4},
		{planOn(0, 40, 50), []int64{10, 30, 40, 50, 100}, 6},
		{planOn(0, 30, 40), []int64{10, 40, 50, 100}, 6}, // It equals both neighbours, and joins only the first.
		{planOn(1, 0, 10), []int64{0, 10, 40, 50, 100}, 7},
		{planOn(1, 90, 120), []int64{0, 10, 40, 50, 90, 100}, 8},
	} {
		ns.add(step.plan)
		if !slices.Equal(ns.ends, step.ends) || ns.records != step.records {
			t.Fatalf("after plan %d the slots end at %v, in %d records; want %v in %d", i+1, ns.ends, ns.records, step.ends, step.records)
		}
	}
}

func TestAWindowHasTheNodesThatNoPlanHoldsInIt(t *testing.T) {
	const nodes = 3
	rapid.Check(t, func(t *rapid.T) {
		ns := newSpace(nodes)
		var plans []plan
		for range 20 {
			begin := 10 * rapid.Int64Range(0, 9).Draw(t, "begin")
			p := planOn(rapid.IntRange(0, nodes-1).Draw(t, "node"), begin, begin+10*rapid.Int64Range(1, 3).Draw(t, "length"))
			ns.add(p)
			plans = append(plans, p)

			from, span := 5*rapid.Int64Range(0, 19).Draw(t, "from"), 15*rapid.Int64Range(0, 2).Draw(t, "span")
			want := slices.Clone(ns.all)
			for _, p := range plans {
				if p.end > from && p.begin <= from+span {
					p.nodes.RemoveFrom(want)
				}
			}
			if got := ns.availableOver(ns.indexAt(from), from, span); !slices.Equal(got, want) {
				t.Fatalf("from %d for %d the nodes are %b, want %b", from, span, got, want)
			}
		}
	})
}
