// Package cpulist reads and writes Slurm's list of CPUs for each node, such as 8(x2),4.
package cpulist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Parse reads the CPUs that a job has on each of so many nodes, as in 8(x2),4.
func Parse(text string, nodes int) ([]int64, error) {
	var cpus []int64
	for item := range strings.SplitSeq(text, ",") {
		number, times, repeated := strings.Cut(strings.TrimSuffix(item, ")"), "(x")
		if !repeated {
			times = "1"
		}
		count, countErr := strconv.ParseUint(number, 10, 31)
		repeats, repeatsErr := strconv.Atoi(times)
		if countErr != nil || repeatsErr != nil || repeats < 1 || repeats > nodes-len(cpus) {
			cpus = nil
			break
		}
		cpus = append(cpus, slices.Repeat([]int64{int64(count)}, repeats)...)
	}
	if len(cpus) != nodes {
		return nil, fmt.Errorf("%.80q is not a list for %d nodes, such as 8(x2),4", text, nodes)
	}
	return cpus, nil
}

// Format writes what ParseCPUList reads, or "" where all nodes have as many CPUs.
func Format(cpus []int64) string {
	var items []string
	for rest := cpus; len(rest) > 0; {
		alike := 1
		for alike < len(rest) && rest[alike] == rest[0] {
			alike++
		}
		if alike == len(cpus) {
			return ""
		}
		item := strconv.FormatInt(rest[0], 10)
		if alike > 1 {
			item += "(x" + strconv.Itoa(alike) + ")"
		}
		items = append(items, item)
		rest = rest[alike:]
	}
	return strings.Join(items, ",")
}
