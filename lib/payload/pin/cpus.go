// Package pin describes the CPUs that a job is confined to, and the ways to place them.
package pin

import (
	"fmt"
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

// Has reports whether the set holds a CPU.
func (c CPUs) Has(cpu int) bool {
	_, found := slices.BinarySearch(c, cpu)
	return found
}
