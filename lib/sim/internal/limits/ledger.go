// Package limits enforces the limits of QOS and associations, with Slurm's precedence.
package limits

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Ledger counts what each QOS and association has in use.
type Ledger struct {
	catalog  *Catalog
	safe     bool
	counters map[owner]*counter
	budgets  []*counter // Those with a limit on minutes used.
}

// owner is a QOS, its part for one user or account, or an association.
type owner struct{ qos, account, user, partition string }

type counter struct {
	owner                        owner
	running, submitted, accruing int64
	held                         Amounts
	nodes                        map[int]int // Jobs on each, where nodes are limited: a shared node counts once.
	promised                     []float64   // TRES-seconds left to running jobs.
	spent                        []float64   // TRES-seconds used, decayed.
	spentWall                    float64
	budgeted, noDecay            bool
}

// NewLedger returns an empty ledger. Safe is AccountingStorageEnforce=safe.
func NewLedger(catalog *Catalog, safe bool) *Ledger {
	return &Ledger{catalog: catalog, safe: safe, counters: map[owner]*counter{}}
}

func (l *Ledger) counterOf(o owner) *counter {
	if l.counters[o] == nil {
		size := len(l.catalog.Names)
		l.counters[o] = &counter{
			owner: o, held: make(Amounts, size), promised: make([]float64, size), spent: make([]float64, size),
		}
	}
	return l.counters[o]
}

// Decay multiplies what has been spent by a factor, except under a QOS with NoDecay.
func (l *Ledger) Decay(factor float64) {
	for _, c := range l.budgets {
		if c.noDecay {
			continue
		}
		c.spentWall *= factor
		for i := range c.spent {
			c.spent[i] *= factor
		}
	}
}

// Budgeted reports whether any limit depends on past use.
func (l *Ledger) Budgeted() bool { return len(l.budgets) > 0 }

// Save returns what has been spent.
func (l *Ledger) Save() (budgets []simstate.Budget) {
	for _, c := range slices.SortedFunc(maps.Values(l.counters), func(a, b *counter) int {
		x, y := a.owner, b.owner
		return cmp.Or(cmp.Compare(x.qos, y.qos), cmp.Compare(x.account, y.account),
			cmp.Compare(x.user, y.user), cmp.Compare(x.partition, y.partition))
	}) {
		if c.spentWall > 0 {
			budgets = append(budgets, simstate.Budget{QOS: c.owner.qos, Account: c.owner.account, User: c.owner.user,
				Partition: c.owner.partition, TRESSeconds: c.spent, WallSeconds: c.spentWall})
		}
	}
	return budgets
}

// Restore takes up what Save returned.
func (l *Ledger) Restore(budgets []simstate.Budget, qos func(name string) *cluster.QOS) {
	for _, b := range budgets {
		c := l.counterOf(owner{b.QOS, b.Account, b.User, b.Partition})
		copy(c.spent, b.TRESSeconds)
		c.spentWall = b.WallSeconds
		l.budget(c, qos(b.QOS))
	}
}

func (l *Ledger) budget(c *counter, qos *cluster.QOS) {
	if !c.budgeted {
		c.budgeted, c.noDecay, l.budgets = true, qos != nil && qos.Flags.Has("NoDecay"), append(l.budgets, c)
	}
}

// Submit counts a job as submitted, or with a sign of -1 as gone.
func (r *Rules) Submit(sign int64) {
	for _, c := range r.counters {
		c.submitted += sign
	}
}

// Accrue counts a job as gaining age, or with a sign of -1 as no longer.
func (r *Rules) Accrue(sign int64) {
	for _, c := range r.counters {
		c.accruing += sign
	}
}

// Run counts a job as running, or with a sign of -1 as stopped.
func (r *Rules) Run(amounts Amounts, nodes nodeset.Sparse, sign int64) {
	for _, c := range r.counters {
		c.running += sign
		for i, amount := range amounts {
			c.held[i] += sign * amount
		}
		if c.nodes == nil {
			continue
		}
		for node := range nodes.All {
			c.nodes[node] += int(sign)
			if c.nodes[node] == 0 {
				delete(c.nodes, node)
			}
		}
	}
}

// Promise adds to the seconds that a running job has left, or takes from them.
func (r *Rules) Promise(amounts Amounts, seconds int64) {
	for _, c := range r.counters {
		for i, amount := range amounts {
			c.promised[i] += float64(amount) * float64(seconds) * r.usageFactor
		}
	}
}

// Spend counts decayed seconds of use.
func (r *Rules) Spend(amounts Amounts, seconds, wall float64) {
	for _, c := range r.counters {
		if !c.budgeted {
			continue
		}
		c.spentWall += wall
		for i, amount := range amounts {
			c.spent[i] += float64(amount) * seconds
		}
	}
}
