package metrics

import (
	"cmp"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// AccountShare is an account's usage beside its entitlement. Both include the accounts below it.
type AccountShare struct {
	Account  string    `json:"account"`
	Depth    int       `json:"depth"`    // 1 is just below the root.
	Entitled opt.Float `json:"entitled"` // Absent for Fairshare=parent.
	Used     opt.Float `json:"used"`     // Of the CPU-seconds of all jobs.
}

type shareTally struct {
	children map[string][]*cluster.Association // The accounts and users in each account.
	used     map[string]float64
	total    float64
}

func newShareTally(associations []cluster.Association) *shareTally {
	t := &shareTally{children: map[string][]*cluster.Association{}, used: map[string]float64{}}
	for i := range associations {
		a := &associations[i]
		parent := a.Account
		switch {
		case a.User == "" && a.Account == cluster.RootAccount:
			continue
		case a.User == "":
			parent = cmp.Or(a.Parent, cluster.RootAccount)
		}
		t.children[parent] = append(t.children[parent], a)
	}
	return t
}

func (t *shareTally) add(job *trace.Job, cpuSeconds float64) {
	if len(t.children) == 0 {
		return
	}
	t.used[job.Account] += cpuSeconds
	t.total += cpuSeconds
}

// result lists the accounts in tree order.
func (t *shareTally) result() []AccountShare {
	var shares []AccountShare
	seen := map[string]bool{}
	var walk func(account string, depth int, perShare float64) (used float64)
	walk = func(account string, depth int, perShare float64) float64 {
		used := t.used[account]
		for _, child := range t.children[account] {
			if child.User != "" || seen[child.Account] {
				continue
			}
			place := len(shares)
			share := AccountShare{Account: child.Account, Depth: depth}
			below := perShare
			seen[child.Account] = true
			shares = append(shares, share)
			if !child.ParentShares {
				entitled := perShare * float64(child.Shares.Or(1))
				share.Entitled = opt.OfFloat(entitled)
				below = entitled / max(t.sharesIn(child.Account, 0), 1)
			}
			childUsed := walk(child.Account, depth+1, below)
			share.Used = tally.Ratio(childUsed, t.total)
			shares[place] = share
			used += childUsed
		}
		return used
	}
	walk(cluster.RootAccount, 1, 1/max(t.sharesIn(cluster.RootAccount, 0), 1))
	return shares
}

// sharesIn sums the shares that divide an account. The members of a child with Fairshare=parent count as its own.
func (t *shareTally) sharesIn(account string, depth int) (sum float64) {
	for _, child := range t.children[account] {
		switch {
		case !child.ParentShares:
			sum += float64(child.Shares.Or(1))
		case child.User == "" && depth < len(t.children): // The depth stops a loop of parents.
			sum += t.sharesIn(child.Account, depth+1)
		}
	}
	return sum
}
