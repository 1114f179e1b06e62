package nodeselect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

const nodeCPUs = 8

func drawMachine(t *testing.T, random *rand.Rand) *Machine {
	t.Helper()
	hardware, err := engine.NewHardware(&cluster.Machine{Nodes: []cluster.Node{
		{Names: fmt.Sprintf("a[1-%d]", 1+random.IntN(90)), CPUs: nodeCPUs, Memory: opt.Of(8000)},
		{Names: fmt.Sprintf("b[1-%d]", 1+random.IntN(20)), CPUs: nodeCPUs, Memory: opt.Of(8000), Weight: opt.Of(1 + random.Int64N(2))},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return NewMachine(hardware, Options{Tree: drawTree(t, random, hardware), CountsMemory: true, Linear: random.IntN(9) == 0, WindowStep: int64(random.IntN(5) / 4 * 500),
		BoundedWillRun: random.IntN(2) == 0, ExactWillRun: random.IntN(2) == 0})
}

// drawTree returns up to five leaves below one switch, or more often nil.
func drawTree(t *testing.T, random *rand.Rand, hardware *engine.Hardware) *Tree {
	t.Helper()
	if random.IntN(3) > 0 {
		return nil
	}
	members := make([][]string, min(1+random.IntN(5), len(hardware.Nodes)))
	for i, node := range hardware.Nodes {
		leaf := i * len(members) / len(hardware.Nodes)
		members[leaf] = append(members[leaf], node.Name)
	}
	var switches []cluster.Switch
	for i, names := range members {
		switches = append(switches, cluster.Switch{Name: fmt.Sprint("s", i), Nodes: strings.Join(names, ",")})
	}
	tree, err := NewTree(hardware, append(switches, cluster.Switch{Name: "root", Switches: fmt.Sprintf("s[0-%d]", len(members)-1)}))
	if err != nil {
		t.Fatal(err)
	}
	tree.CountsCPUs, tree.NearerMustFit = random.IntN(2) == 0, random.IntN(2) == 0
	return tree
}

func drawRequest(m *Machine, random *rand.Rand, nodes int, whole bool) *Request {
	cpus := []int{nodes * nodeCPUs, nodes*nodeCPUs - random.IntN(nodeCPUs), nodes + random.IntN(4)}[random.IntN(3)]
	r := &Request{MinNodes: nodes, WantNodes: nodes, MaxNodes: nodes, Tasks: int64(cpus), CPUs: int64(cpus), CPUsPerTask: 1, NodeCPUs: 1,
		MemPerCPU: 500 << random.IntN(2), Whole: whole || m.Linear, Allowed: m.All}
	if nodes == 1 && random.IntN(2) == 0 {
		r.NodeCPUs = r.CPUs
	}
	if _, fits := m.Complete(r); !fits {
		return nil
	}
	return r
}

// willRunPlainly is the will-run test with no shortcut: it ends one holder after another,
// asks every candidate for its offer, and makes every round of the choice.
func willRunPlainly(m *Machine, holders []*Holder, given *Request, candidates nodeset.Set, span Span) (start int64, nodes []int) {
	r := *given
	r.leastOffer = r.NodeCPUs
	fits := func(gone rank) bool {
		var offers []offer
		for node := range candidates.All {
			if o := m.offerOf(node, &r, gone); o.cpus > 0 {
				offers = append(offers, o)
			}
		}
		return m.choose(&r, offers, nil, gone)
	}
	slices.SortFunc(holders, func(a, b *Holder) int { return int(a.rank - b.rank) })
	first, gone := 0, noneEnded
	for ; m.BoundedWillRun && span.From > span.Now && first < len(holders) && holders[first].End <= span.From; first++ {
		gone = holders[first].rank
	}
	if fits(gone) {
		return span.Now, slices.Sorted(m.chosen.All)
	}
	var removed []*Holder
	result := func() (int64, []int) {
		chosen := nodeset.Of(len(m.tenants), slices.Collect(m.chosen.All))
		last := len(removed) - 1
		for i := last; i >= 0 && m.ExactWillRun; i-- {
			if removed[i].Nodes.Meets(chosen) {
				last = i
				break
			}
		}
		return removed[last].End, slices.Collect(chosen.All)
	}
	t := willRunTest{Machine: m, window: firstWindow}
	for i := first; i < len(holders) && (!m.BoundedWillRun || span.To == 0 || holders[i].End <= span.To); i++ {
		h := holders[i]
		if !h.Nodes.Meets(candidates) {
			continue
		}
		if removed == nil {
			t.edge = h.End + firstWindow - h.End%firstWindow
		}
		removed = append(removed, h)
		if m.Linear || i+1 < len(holders) && holders[i+1].End > t.edge+t.window {
			if fits(h.rank) {
				return result()
			}
			t.widenTo(holders[min(i+1, len(holders)-1)].End)
		}
	}
	if removed != nil && fits(removed[len(removed)-1].rank) {
		return result()
	}
	return 0, nil
}

func TestShortcutsChangeNoForecast(t *testing.T) {
	found := 0
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := drawMachine(t, random)
		wholeOnly := seed%4 == 0
		var requests []*Request
		for range 6 {
			if r := drawRequest(m, random, 1+random.IntN(1<<random.IntN(5)), wholeOnly || random.IntN(5) == 0); r != nil {
				requests = append(requests, r)
			}
		}
		var holders []*Holder
		for step := range int64(250) {
			candidates := m.NewSet()
			for node := range m.All.All {
				candidates.Put(node, random.IntN(12) > 0)
			}
			r := drawRequest(m, random, 1, wholeOnly)
			if s, fits := m.Select(r, nodeset.Of(len(m.tenants), []int{random.IntN(len(m.tenants))})); fits {
				holders = append(holders, &Holder{Job: &engine.Job{ID: step}, Placement: &s.Placement, Nodes: s.Nodes, End: 1 + random.Int64N(9000), Whole: r.Whole})
				m.Hold(holders[len(holders)-1])
			} else if i := random.IntN(4 * len(holders)); i < len(holders) {
				m.Release(holders[i])
				holders = slices.Delete(holders, i, i+1)
			}
			if len(requests) == 0 {
				continue
			}
			r = requests[random.IntN(len(requests))]
			span := Span{From: random.Int64N(2) * random.Int64N(3000), To: random.Int64N(2) * (3000 + random.Int64N(5000))}
			start, nodes := willRunPlainly(m, holders, r, candidates, span)
			got, _ := m.WillRun(r, candidates, span)
			if got.Start != start || !slices.Equal(slices.Sorted(got.Nodes.All), nodes) {
				t.Fatalf("seed %d, step %d: got %d on %v, want %d on %v", seed, step, got.Start, slices.Sorted(got.Nodes.All), start, nodes)
			}
			if nodes != nil {
				found++
				if !m.MayFitBy(r, candidates, max(start, span.From)) {
					t.Fatalf("seed %d, step %d: the job is said not to fit when it starts", seed, step)
				}
			}
		}
	}
	if found < 10000 {
		t.Errorf("only %d tests found a start", found)
	}
}
