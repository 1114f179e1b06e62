package site

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
)

// absolute returns a QOS whose limits are amounts. Under the flag Relative they were percentages of some totals.
func (s *Site) absolute(qos *cluster.QOS, totals limits.Amounts) *cluster.QOS {
	if !qos.Flags.Has("Relative") {
		return qos
	}
	scaled := *qos
	for _, limit := range []*cluster.TRES{
		&scaled.GrpTRES, &scaled.MaxTRES, &scaled.MaxTRESPerNode,
		&scaled.MaxTRESPerUser, &scaled.MaxTRESPerAccount, &scaled.MinTRES,
	} {
		amounts := cluster.TRES{}
		for name, percent := range *limit {
			if i := s.Catalog.Index(name); i >= 0 {
				amounts[name] = int64(float64(totals[i]) * float64(percent) / 100)
			}
		}
		*limit = amounts
	}
	return &scaled
}

// withLimitFactor scales the TRES limits of associations by the factor of the first QOS that has one (_apply_limit_factor).
func withLimitFactor(lineage []*cluster.Association, qoses []*cluster.QOS) []*cluster.Association {
	first := slices.IndexFunc(qoses, func(q *cluster.QOS) bool { return q.LimitFactor.IsSet() })
	if first < 0 {
		return lineage
	}
	scaled := make([]*cluster.Association, len(lineage))
	for i, association := range lineage {
		scaled[i] = new(*association)
		scaled[i].GrpTRES = association.GrpTRES.Times(qoses[first].LimitFactor.Or(0))
		scaled[i].MaxTRES = association.MaxTRES.Times(qoses[first].LimitFactor.Or(0))
	}
	return scaled
}
