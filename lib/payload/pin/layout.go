package pin

// Layout is a way to place a job's CPUs.
type Layout string

// The layouts. Each comes as near to its aim as the free CPUs allow.
const (
	Private  Layout = "private" // One NUMA node; no two CPUs share a level 1 or 2 cache.
	Spread   Layout = "spread"  // As many NUMA nodes as possible; private caches.
	Shared   Layout = "shared"  // One NUMA node; the CPUs share their caches with each other.
	Random   Layout = "random"
	Unpinned Layout = "unpinned"
)
