// Package payload holds the rules about what jobs really use, which measuring, analysing and
// simulating share. They follow the practice of ALICE's grid. Memory is MiB.
//
// Package monitor measures, package pin chooses cores, and package oversub simulates.
package payload

import "github.com/jobtrace/jobtrace/lib/opt"

// What one core comes with.
const (
	MemoryPerCore  = 2 << 10 // RAM.
	virtualPerCore = 8 << 10 // RAM and swap together.
)

// overuseMargin keeps a job that is merely busy from counting as one that overuses.
const overuseMargin = 1.1

// BackedCores returns how many cores a node's memory can back. Where the swap is unknown, RAM alone rules.
func BackedCores(memory int64, swap opt.Int) int64 {
	cores := memory / MemoryPerCore
	if swap, known := swap.Get(); known {
		cores = min(cores, (memory+swap)/virtualPerCore)
	}
	return cores
}

// ExtraSlots returns how many more jobs of slotCores fit into idle cores and free memory.
func ExtraSlots(idleCores float64, freeMemory, slotCores int64) int64 {
	return min(int64(idleCores), freeMemory/MemoryPerCore) / slotCores
}

// Overuses reports whether a job that keeps so many cores busy takes clearly more than it was given.
func Overuses(busy float64, given int64) bool { return busy > float64(given)*overuseMargin }
