package affinity

import (
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

type tree fstest.MapFS

func (t tree) add(file, text string) {
	t["devices/system/"+file] = &fstest.MapFile{Data: []byte(text + "\n")}
}

// twoSockets has CPUs 0-3 and 8-11 on one node and the rest on another; n and n+8 are one core.
func twoSockets() tree {
	sys := tree{}
	sys.add("cpu/online", "0-15")
	sys.add("node/node0/cpulist", "0-3,8-11")
	sys.add("node/node1/cpulist", "4-7,12-15")
	sys.add("node/node2/cpulist", "") // Memory alone.
	for cpu := range 16 {
		sys.add(fmt.Sprintf("cpu/cpu%d/topology/thread_siblings_list", cpu), fmt.Sprintf("%d,%d", cpu%8, cpu%8+8))
		sys.add(fmt.Sprintf("cpu/cpu%d/cache/index3/level", cpu), "3")
		sys.add(fmt.Sprintf("cpu/cpu%d/cache/index3/shared_cpu_list", cpu), "0-15")
	}
	return sys
}

// clusters has no NUMA and no SMT, but each four CPUs share a level 2 cache.
func clusters() tree {
	sys := tree{}
	sys.add("cpu/online", "0-7")
	for cpu := range 8 {
		sys.add(fmt.Sprintf("cpu/cpu%d/topology/thread_siblings_list", cpu), fmt.Sprint(cpu))
		sys.add(fmt.Sprintf("cpu/cpu%d/cache/index2/level", cpu), "2")
		sys.add(fmt.Sprintf("cpu/cpu%d/cache/index2/shared_cpu_list", cpu), fmt.Sprintf("%d-%d", cpu/4*4, cpu/4*4+3))
	}
	return sys
}

func choose(sys tree, request Request, allowed, taken string) (pin.CPUs, error) {
	topology, err := ReadTopology(fstest.MapFS(sys))
	if err != nil {
		return nil, err
	}
	allowedCPUs, _ := pin.ParseCPUs(allowed)
	takenCPUs, _ := pin.ParseCPUs(taken)
	return topology.Choose(request, allowedCPUs, takenCPUs)
}

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		why                  string
		sys                  tree
		layout               pin.Layout
		cores                int
		allowed, taken, want string
	}{
		{"one thread of each core", twoSockets(), pin.Private, 4, "0-15", "", "0-3"},
		{"the node that still has four whole cores", twoSockets(), pin.Private, 4, "0-15", "0", "4-7"},
		{"the fuller node, but not beside another job", twoSockets(), pin.Private, 2, "0-15", "4", "5-6"},
		{"one node comes before private caches", twoSockets(), pin.Private, 6, "0-15", "", "0-3,8-9"},
		{"split only if it must be", twoSockets(), pin.Private, 10, "0-15", "0", "1-2,4-7,12-15"},
		{"within the allowed CPUs", twoSockets(), pin.Private, 2, "9-12", "", "9-10"},
		{"both nodes", twoSockets(), pin.Spread, 4, "0-15", "", "0-1,4-5"},
		{"private caches come before balance", twoSockets(), pin.Spread, 4, "0-15", "0-2", "3-6"},
		{"whole cores", twoSockets(), pin.Shared, 4, "0-15", "", "0-1,8-9"},
		{"nothing", twoSockets(), pin.Unpinned, 4, "0-15", "", ""},
		{"one of each cluster", clusters(), pin.Private, 2, "0-7", "", "0,4"},
		{"one cluster", clusters(), pin.Shared, 3, "0-7", "1", "4-6"},
	} {
		got, err := choose(c.sys, Request{Cores: c.cores, Layout: c.layout}, c.allowed, c.taken)
		if got.String() != c.want || err != nil {
			t.Errorf("%s, %s: got %v (%v), want %s", c.layout, c.why, got, err, c.want)
		}
	}
}

func TestRandomFollowsItsSeedAndAvoidsTakenCPUs(t *testing.T) {
	seen := map[string]bool{}
	for seed := range int64(20) {
		request := Request{Cores: 4, Layout: pin.Random, Seed: seed}
		got, _ := choose(twoSockets(), request, "0-15", "0-5")
		if again, _ := choose(twoSockets(), request, "0-15", "0-5"); len(got) != 4 || got[0] <= 5 || !slices.Equal(got, again) {
			t.Fatalf("seed %d gave %v, then %v", seed, got, again)
		}
		seen[got.String()] = true
	}
	if len(seen) < 10 {
		t.Errorf("20 seeds gave %d choices", len(seen))
	}
}

func TestTooFewCPUs(t *testing.T) {
	if got, err := choose(clusters(), Request{Cores: 3, Layout: pin.Private}, "0-7", "0-5"); err == nil {
		t.Errorf("got %v", got)
	}
}
