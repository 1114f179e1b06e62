// Package priority works out Slurm's multifactor priority and the fair-share behind it.
package priority

import (
	"cmp"
	"fmt"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Algorithm is a way to turn usage and shares into a factor.
type Algorithm uint8

// The algorithms.
const (
	FairTree Algorithm = iota
	Classic
	DepthOblivious
)

// Tree is the associations with their usage.
type Tree struct {
	Root      *Assoc
	Assocs    []*Assoc // Each after its parent.
	algorithm Algorithm
	dampening float64
	byName    map[name]*Assoc
	users     int
	stale     bool // The factors are older than the usage.
	summed    bool // The totals are not.
}

type name struct{ account, user, partition string }

// Assoc is an association in the tree.
type Assoc struct {
	*cluster.Association
	Parent   *Assoc
	Children []*Assoc
	number   int // In Tree.Assocs.

	// Usage counts towards the factors from the period after it was run.
	usage   float64 // Its own, at the last period.
	charged float64 // The part of that which the period itself added.
	recent  float64 // Its own, since.
	rate    float64

	// Fair-share passes over accounts with Fairshare=parent.
	shareParent  *Assoc
	heirs        []*Assoc
	heirShares   float64
	heirsSeen    float64
	total, prior float64 // With all below it; and that before the period's charge.
	level        float64
	normShares   float64
	effective    float64
	factor       float64
	// seen is a user's share of all usage when a job of theirs was last given a priority.
	seen float64
}

// NewTree builds the tree. An account that is named but not defined hangs from the root.
func NewTree(associations []cluster.Association, algorithm Algorithm, dampening float64) (*Tree, error) {
	t := &Tree{algorithm: algorithm, dampening: dampening, byName: map[name]*Assoc{}, stale: true}
	accounts := map[string]*cluster.Association{}
	for i := range associations {
		if a := &associations[i]; a.User == "" {
			accounts[a.Account] = a
		}
	}
	t.Root = &Assoc{Association: cmp.Or(accounts[cluster.RootAccount], &cluster.Association{Account: cluster.RootAccount})}
	t.Assocs = []*Assoc{t.Root}
	t.byName[name{account: cluster.RootAccount}] = t.Root
	for i := range associations {
		a := &associations[i]
		account, err := t.account(a.Account, accounts, 0)
		if err != nil {
			return nil, err
		}
		if a.User != "" && t.byName[name{a.Account, a.User, a.Partition}] == nil {
			t.Add(account, a)
		}
	}
	return t, nil
}

func (t *Tree) account(account string, defined map[string]*cluster.Association, depth int) (*Assoc, error) {
	if known := t.Find(cmp.Or(account, cluster.RootAccount), "", ""); known != nil {
		return known, nil
	}
	if depth > len(defined) {
		return nil, fmt.Errorf("account %s is its own ancestor", account)
	}
	a := cmp.Or(defined[account], &cluster.Association{Account: account})
	parent, err := t.account(a.Parent, defined, depth+1)
	if err != nil {
		return nil, err
	}
	return t.Add(parent, a), nil
}

// Add puts an association below an account. Until the next period it has the best factor.
func (t *Tree) Add(parent *Assoc, a *cluster.Association) *Assoc {
	m := &Assoc{Association: a, Parent: parent, number: len(t.Assocs), shareParent: parent, factor: 1}
	for m.shareParent.ParentShares && m.shareParent != t.Root {
		m.shareParent = m.shareParent.Parent
	}
	if a.User != "" {
		t.users++
	}
	if a.User != "" || !a.ParentShares {
		m.shareParent.heirs = append(m.shareParent.heirs, m)
		m.shareParent.heirShares += m.shares()
	}
	parent.Children = append(parent.Children, m)
	t.Assocs = append(t.Assocs, m)
	t.byName[name{a.Account, a.User, a.Partition}] = m
	return m
}

// Find returns an association by its exact name, or nil.
func (t *Tree) Find(account, user, partition string) *Assoc {
	return t.byName[name{account, user, partition}]
}

func (m *Assoc) shares() float64 {
	if m.ParentShares {
		return 0
	}
	return float64(m.Shares.Or(1))
}

// Lineage returns the association and its ancestors.
func (m *Assoc) Lineage() (lineage []*cluster.Association) {
	for ; m != nil; m = m.Parent {
		lineage = append(lineage, m.Association)
	}
	return lineage
}

// BeginPeriod decays all usage by a factor, and lets the recent usage count.
func (t *Tree) BeginPeriod(decay float64) {
	for _, m := range t.Assocs {
		m.usage, m.recent, m.charged = (m.usage+m.recent)*decay, 0, 0
	}
	t.stale, t.summed = true, false
}

// Charge adds usage that counts in the period that has just begun.
func (m *Assoc) Charge(usage float64) { m.usage, m.charged = m.usage+usage, m.charged+usage }

// AddRate changes the usage that ChargeRates adds for each second.
func (m *Assoc) AddRate(rate float64) { m.rate += rate }

// ChargeRates charges every association its rate for so many seconds.
func (t *Tree) ChargeRates(seconds float64) {
	for _, m := range t.Assocs {
		m.Charge(m.rate * seconds)
	}
}

// ChargeLater adds usage that counts from the next period.
func (m *Assoc) ChargeLater(usage float64) { m.recent += usage }

// Refresh works out the factors, if the usage has moved on since it last did.
func (t *Tree) Refresh() {
	if !t.stale {
		return
	}
	t.stale = false
	t.sum()
	if t.algorithm == FairTree {
		t.rank(t.Root, &ranks{next: t.users, last: t.users}, false)
	} else {
		t.classic()
	}
}

// See notes that a user's job is given a priority. The depth-oblivious formula takes
// each user's siblings as they were last seen, so one with no job waiting drops out of date.
func (t *Tree) See(user *Assoc) {
	t.sum()
	user.seen = t.normUsage(user, false)
}

func (t *Tree) sum() {
	if t.summed {
		return
	}
	t.summed = true
	for _, m := range t.Assocs {
		m.total, m.prior = m.usage, m.usage-m.charged
	}
	for i := len(t.Assocs) - 1; i > 0; i-- {
		m := t.Assocs[i]
		m.Parent.total += m.total
		m.Parent.prior += m.prior
	}
}

// Factor returns the fair-share factor as of the last Refresh.
func (m *Assoc) Factor() float64 { return m.factor }

// Save returns the state of all associations.
func (t *Tree) Save() (standings []simstate.Standing) {
	t.Refresh()
	for _, m := range t.Assocs {
		standings = append(standings, simstate.Standing{Account: m.Account, User: m.User, Partition: m.Partition,
			Usage: m.usage, Recent: m.recent, Factor: m.factor, Seen: m.seen})
	}
	return standings
}

// Restore takes up an association's saved state.
func (t *Tree) Restore(m *Assoc, standing simstate.Standing) {
	m.usage = standing.Usage
	m.recent = standing.Recent
	m.factor = standing.Factor
	m.seen = standing.Seen
	t.stale = false
}
