package evidence

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/group"
)

// Owner is a user under one account.
type Owner struct{ User, Account string }

// PassedOver returns, for each owner, the share of jobs that waited while another user's later job started in
// room that would have suited them. It is the sign of a low priority. Only runs that counts accepts are looked at.
func (h *History) PassedOver(counts func(*Run) bool) map[Owner]float64 {
	const doubt = 5 // Jobs that each owner is credited with, so that a few unlucky ones say little.
	shares := map[Owner]float64{}
	for _, runs := range group.By(h.Runs, ownerOf) {
		jobs, passed := doubt, 0
		for _, r := range runs {
			if r.constrained || !counts(r) {
				continue
			}
			jobs++
			if r.Wait() > longWait && h.partitionOf(r).passed(r, r.Ready+passTime) {
				passed++
			}
		}
		if passed > 0 {
			shares[ownerOf(runs[0])] = float64(passed) / float64(jobs)
		}
	}
	return shares
}

func ownerOf(r *Run) Owner { return Owner{r.User, r.Account} }

// passed reports whether, from a moment until a run started, another user's later job took room that would have suited it.
func (p *Partition) passed(r *Run, since int64) bool {
	others := p.started(since, r.Start-passTime)
	return slices.ContainsFunc(others[max(len(others)-maxWitnesses, 0):], func(other *Run) bool {
		return other.Submit > r.Ready && r.couldReplace(other) && other.User != r.User
	})
}
