package nodeset

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
)

func init() { testenv.SeedRapid() }

// drawSet returns a set of runs, with its members as a list.
func drawSet(t *rapid.T, nodes int) (Set, []bool) {
	members := make([]bool, nodes)
	set := New(nodes)
	for range rapid.IntRange(0, 6).Draw(t, "runs") {
		first := rapid.IntRange(0, nodes-1).Draw(t, "first")
		for node := range rapid.IntRange(1, nodes-first).Draw(t, "length") {
			members[first+node] = !members[first+node]
			set.Put(first+node, members[first+node])
		}
	}
	return set, members
}

func TestVectorLoopsAgreeWithLookingAtEachNode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SampledFrom([]int{1, 64, 200, 1024, 1100, 3000, 9000}).Draw(t, "nodes")
		a, inA := drawSet(t, nodes)
		b, inB := drawSet(t, nodes)
		values := make([]int64, 64*len(a))
		limit := rapid.Int64Range(-3, 3).Draw(t, "limit")
		var both, low []int
		var edges []int32
		for node := range nodes {
			values[node] = int64(node*node%7 - 3)
			if inA[node] && inB[node] {
				both = append(both, node)
			}
			if inA[node] && values[node] <= limit {
				low = append(low, node)
			}
			if inA[node] != (node > 0 && inA[node-1]) {
				edges = append(edges, int32(node))
			}
		}
		if inA[nodes-1] {
			edges = append(edges, int32(nodes))
		}
		got := New(nodes)
		if count := got.SetAnd(a, b); count != len(both) || a.CountIn(b) != count || !slices.Equal(slices.Collect(got.All), both) {
			t.Fatalf("the sets share %d nodes, not %d", len(both), count)
		}
		if !a.SharesAtLeast(len(both), b) || a.SharesAtLeast(len(both)+1, b) || got.IsEmpty() != (both == nil) {
			t.Fatalf("the sets share exactly %d nodes", len(both))
		}
		if count := got.SetAtMost(a, values, limit); count != len(low) || !slices.Equal(slices.Collect(got.All), low) {
			t.Fatalf("%d values are at most %d, not %d", len(low), limit, count)
		}
		stopLength := 0
		if len(edges) > 0 && rapid.Bool().Draw(t, "stops") {
			stopLength = int(edges[1] - edges[0])
			edges = edges[:2]
		}
		if got := a.Edges(make([]int32, nodes+1), stopLength); !slices.Equal(got, edges) {
			t.Fatalf("got edges %v, want %v", got, edges)
		}
	})
}
