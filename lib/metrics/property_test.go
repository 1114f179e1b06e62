package metrics

import (
	"fmt"
	"math"
	"testing"

	"github.com/montanaflynn/stats"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/internal/testenv"
)

func init() { testenv.SeedRapid() }

func TestUseAgreesWithCountingEachSecond(t *testing.T) {
	const nodeCount, longest = 3, 6000
	rapid.Check(t, func(t *rapid.T) {
		text := `{"type":"node","names":"n[0-2]","cpus":64}` + "\n"
		var held [nodeCount][longest]float64
		first, last, waited := longest, 0, 0
		for id := range rapid.IntRange(1, 12).Draw(t, "jobs") {
			submit, node, cpus := rapid.IntRange(0, 2000).Draw(t, "submit"), rapid.IntRange(0, 2).Draw(t, "node"), rapid.IntRange(1, 4).Draw(t, "cpus")
			start := submit + rapid.IntRange(0, 1500).Draw(t, "wait")
			end := start + rapid.IntRange(1, 1500).Draw(t, "run")
			text += fmt.Sprintf(`{"id":%d,"submit":%d,"tasks":%d,"start":%d,"end":%d,"nodelist":"n%d"}`+"\n", id, submit, cpus, start, end, node)
			first, last, waited = min(first, submit), max(last, end), waited+start-submit
			for second := start; second < end; second++ {
				held[node][second] += float64(cpus)
			}
		}
		out := rapid.IntRange(0, 3000).Draw(t, "out")
		back := out + rapid.IntRange(1, 3000).Draw(t, "outage")
		text += fmt.Sprintf(`{"type":"node_event","time":%d,"nodes":"n0","state":"drain"}`+"\n"+`{"type":"node_event","time":%d,"nodes":"n0","state":"up"}`, out, back)
		s := summarizeText(t, text, Options{})
		steps := len(s.Timeline.CPUs)
		used, serving, busy := make([]float64, steps), make([]float64, steps), 0.0
		for second := first; second < last; second++ {
			for node := range nodeCount {
				step, cpus := (second-first)/int(s.Timeline.Step), held[node][second]
				used[step], busy = used[step]+cpus, busy+min(cpus, 1)
				if node > 0 || cpus > 0 || second < out || second >= back {
					serving[step] += 64
				}
			}
		}
		for step, got := range s.Timeline.CPUs {
			if want := used[step] / serving[step]; got.Or(-1) != want {
				t.Fatalf("step %d has a utilisation of %v, want %v", step, got, want)
			}
		}
		if s.Resources.Nodes.Allocated != busy || s.QueueLength.Or(-1) != float64(waited)/float64(last-first) {
			t.Fatalf("%v node-seconds and a queue of %v, want %v and %d/%d", s.Resources.Nodes.Allocated, s.QueueLength, busy, waited, last-first)
		}
	})
}

func TestPercentilesAreTheLibrarys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s tally.Sample
		values := rapid.SliceOfN(rapid.Float64Range(1, 1e6), 1, 200).Draw(t, "values")
		for _, x := range values {
			s.Add(x)
		}
		want, _ := stats.Percentile(values, 90)
		if got := s.Distribution().P90.Or(0); math.Abs(got-want) > 1e-9*want {
			t.Fatalf("p90 is %v, want %v", got, want)
		}
	})
}
