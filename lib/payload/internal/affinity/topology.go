package affinity

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

// Topology is how a host's CPUs share memory and caches.
type Topology struct{ cpus []cpu }

type cpu struct {
	number, node int
	siblings     pin.CPUs // Those that share its level 1 or 2 cache, itself included.
}

// ReadTopology reads a tree laid out like /sys.
func ReadTopology(sys fs.FS) (Topology, error) {
	const system = "devices/system/"
	online, err := readCPUs(sys, system+"cpu/online")
	if err != nil {
		return Topology{}, fmt.Errorf("reading the CPUs' topology: %w", err)
	}
	nodeOf := map[int]int{} // A kernel without NUMA lists no nodes.
	lists, _ := fs.Glob(sys, system+"node/node*/cpulist")
	for _, list := range lists {
		node, _ := strconv.Atoi(strings.TrimPrefix(path.Base(path.Dir(list)), "node"))
		cpus, _ := readCPUs(sys, list)
		for _, number := range cpus {
			nodeOf[number] = node
		}
	}
	var topology Topology
	for _, number := range online {
		siblings := readSiblings(sys, system+"cpu/cpu"+strconv.Itoa(number))
		if !siblings.Has(number) {
			siblings = pin.CPUs{number}
		}
		topology.cpus = append(topology.cpus, cpu{number, nodeOf[number], siblings})
	}
	return topology, nil
}

func readSiblings(sys fs.FS, folder string) pin.CPUs {
	siblings, _ := readCPUs(sys, folder+"/topology/thread_siblings_list")
	levels, _ := fs.Glob(sys, folder+"/cache/index*/level")
	for _, file := range levels {
		level, _ := fs.ReadFile(sys, file)
		if level := strings.TrimSpace(string(level)); level == "1" || level == "2" {
			if sharing, _ := readCPUs(sys, path.Dir(file)+"/shared_cpu_list"); len(sharing) > len(siblings) {
				siblings = sharing
			}
		}
	}
	return siblings
}

func readCPUs(sys fs.FS, file string) (pin.CPUs, error) {
	text, err := fs.ReadFile(sys, file)
	if err != nil {
		return nil, err
	}
	return pin.ParseCPUs(string(text))
}
