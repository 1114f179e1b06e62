// Package pin chooses the CPUs that a job is confined to, and confines it.
package pin

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxCPUs is beyond what any kernel is built for.
const maxCPUs = 1 << 16

// CPUs are the numbers of some CPUs, in rising order.
type CPUs []int

// ParseCPUs reads the kernel's notation: 0-3,8.
func ParseCPUs(list string) (CPUs, error) {
	var cpus CPUs
	for item := range strings.FieldsFuncSeq(strings.TrimSpace(list), func(r rune) bool { return r == ',' }) {
		low, high, isRange := strings.Cut(item, "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.Atoi(low)
		last, lastErr := strconv.Atoi(high)
		if firstErr != nil || lastErr != nil || last < first || last >= maxCPUs || len(cpus) > maxCPUs {
			return nil, fmt.Errorf("%.40q is not a list of CPUs", list)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus), nil
}

// String writes the kernel's notation.
func (c CPUs) String() string {
	var items []string
	for first := 0; first < len(c); {
		last, item := first, strconv.Itoa(c[first])
		for last+1 < len(c) && c[last+1] == c[last]+1 {
			last++
		}
		if last > first {
			item += "-" + strconv.Itoa(c[last])
		}
		items = append(items, item)
		first = last + 1
	}
	return strings.Join(items, ",")
}

func (c CPUs) has(cpu int) bool {
	_, found := slices.BinarySearch(c, cpu)
	return found
}

// Topology is how a host's CPUs share memory and caches.
type Topology struct{ cpus []cpu }

type cpu struct {
	number, node int
	siblings     CPUs // Those that share its level 1 or 2 cache, itself included.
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
		if !siblings.has(number) {
			siblings = CPUs{number}
		}
		topology.cpus = append(topology.cpus, cpu{number, nodeOf[number], siblings})
	}
	return topology, nil
}

func readSiblings(sys fs.FS, folder string) CPUs {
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

func readCPUs(sys fs.FS, file string) (CPUs, error) {
	text, err := fs.ReadFile(sys, file)
	if err != nil {
		return nil, err
	}
	return ParseCPUs(string(text))
}
