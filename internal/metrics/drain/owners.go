package drain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
)

// Owner is the drain of one user's or one account's jobs.
type Owner struct {
	Name string `json:"name"`
	Group
	Wasted int64 `json:"wasted_node_seconds"` // On jobs that ran for less than Short, or never.
}

// owners sums up the jobs by a name, the most drain first. Where no job has one, there are none.
func (r *Result) owners(nameOf func(*Job) string) []Owner {
	byName := map[string]*Owner{}
	for i := range r.Jobs {
		job := &r.Jobs[i]
		owner := byName[nameOf(job)]
		if owner == nil {
			owner = &Owner{Name: nameOf(job)}
			byName[owner.Name] = owner
		}
		owner.Jobs++
		owner.Drain += job.Drain
		if job.Wasted || !job.Launched {
			owner.Wasted += job.Drain
		}
	}
	owners := []Owner{}
	if len(byName) == 1 && byName[""] != nil {
		return owners
	}
	for owner := range maps.Values(byName) {
		owner.EquivalentNodes = tally.Ratio(owner.Drain, r.To-r.From)
		owners = append(owners, *owner)
	}
	slices.SortFunc(owners, func(a, b Owner) int { return cmp.Or(cmp.Compare(b.Drain, a.Drain), cmp.Compare(a.Name, b.Name)) })
	return owners
}
