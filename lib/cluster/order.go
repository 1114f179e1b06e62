package cluster

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// SetsOrder reports whether the settings, which may be nil, say how the queue is ordered.
func (s *Settings) SetsOrder() bool {
	if s == nil {
		return false
	}
	weights := []opt.Int{
		s.PriorityWeightAge, s.PriorityWeightAssoc, s.PriorityWeightFairshare,
		s.PriorityWeightJobSize, s.PriorityWeightPartition, s.PriorityWeightQOS,
	}
	return s.PriorityType != "" || len(s.PriorityWeightTRES) > 0 || slices.ContainsFunc(weights, opt.Int.IsSet)
}
