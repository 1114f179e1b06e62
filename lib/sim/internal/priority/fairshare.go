package priority

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type ranks struct{ next, last int }

// rank is Fair Tree: it numbers the users below an account from the best served down.
// Accounts that tie are not merged, although Slurm's manual says so: _count_tied_accounts never counts one.
func (t *Tree) rank(account *Assoc, r *ranks, tied bool) {
	for _, m := range account.heirs {
		m.normShares, m.effective = ratio(m.shares(), account.heirShares), ratio(m.total, account.total)
		switch {
		case m.ParentShares, m.effective == 0 && m.normShares > 0:
			m.level = math.Inf(1)
		default:
			m.level = ratio(m.normShares, m.effective)
		}
	}
	order := account.heirs // They stay in this order, which seldom changes much.
	slices.SortFunc(order, func(a, b *Assoc) int {
		switch {
		case a.level > b.level, a.level == b.level && a.User != "" && b.User == "":
			return -1
		case a.level < b.level, a.User == "" && b.User != "":
			return 1
		}
		return a.number - b.number
	})
	for i, m := range order {
		if i > 0 {
			tied = m.level == order[i-1].level
		}
		if m.User == "" {
			t.rank(m, r, tied)
			continue
		}
		if !tied {
			r.last = r.next
		}
		m.factor = float64(r.last) / float64(t.users)
		r.next--
	}
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// classic is the formula from before Fair Tree, and its depth-oblivious variant.
func (t *Tree) classic() {
	t.Root.normShares, t.Root.effective = 1, 1
	for i := 0; i < len(t.Assocs) && t.algorithm == DepthOblivious; i++ {
		m := t.Assocs[i]
		m.heirsSeen = 0
		for _, heir := range m.heirs {
			m.heirsSeen += t.lastSeen(heir)
		}
	}
	for _, m := range t.Assocs[1:] {
		parent := m.shareParent
		if m.ParentShares {
			m.normShares, m.effective, m.factor = parent.normShares, parent.effective, parent.factor
			continue
		}
		fraction := ratio(m.shares(), parent.heirShares)
		used := t.normUsage(m, m.User == "")
		m.normShares = parent.normShares * fraction
		switch {
		case parent == t.Root:
			m.effective = used
		case t.algorithm == Classic:
			m.effective = used + (parent.effective-used)*fraction
		default:
			m.effective = obliviousUsage(m, used, used+max(parent.heirsSeen-t.lastSeen(m), 0))
		}
		m.factor = 0
		if m.normShares > 0 {
			m.factor = math.Exp2(-m.effective / m.normShares / t.dampening)
		}
	}
}

// normUsage is an association's share of all usage. Slurm values accounts before it adds a period's usage.
func (t *Tree) normUsage(m *Assoc, beforeCharge bool) float64 {
	if beforeCharge {
		return ratio(m.prior, t.Root.prior)
	}
	return ratio(m.total, t.Root.total)
}

// lastSeen is the share of all usage that an association's siblings take it to have.
func (t *Tree) lastSeen(m *Assoc) float64 {
	switch {
	case m.ParentShares:
		return 0
	case m.User == "":
		return t.normUsage(m, true)
	}
	return m.seen
}

func obliviousUsage(m *Assoc, used, siblingsUsed float64) float64 {
	parent := m.shareParent
	if m.normShares == 0 || parent.effective == 0 || used == 0 || siblingsUsed == 0 {
		return used
	}
	above, local := parent.effective/parent.normShares, used/m.normShares/(siblingsUsed/parent.normShares)
	exponent := 1.0
	if math.Log(above)*math.Log(local) < 0 {
		exponent = 1 / (1 + math.Pow(5*math.Log(above), 2))
	}
	return m.normShares * above * math.Pow(local, exponent)
}

// Shares describes every association, in tree order, as sshare does.
func (t *Tree) Shares(now int64) []trace.Share {
	t.Refresh()
	var shares []trace.Share
	var describe func(m *Assoc, depth int64) float64
	describe = func(m *Assoc, depth int64) float64 {
		at, usage := len(shares), m.usage+m.recent
		s := trace.Share{Time: now, Account: m.Account, User: m.User, Partition: m.Partition, Depth: depth}
		if m != t.Root {
			s.NormShares, s.NormUsage, s.EffectiveUsage = opt.OfFloat(m.normShares), opt.OfFloat(t.normUsage(m,
				false)), opt.OfFloat(m.effective)
			if !m.ParentShares {
				s.RawShares = opt.Of(m.Shares.Or(1))
			}
			if t.algorithm == FairTree && !math.IsInf(m.level, 0) {
				s.Level = opt.OfFloat(m.level)
			}
			if t.algorithm != FairTree || m.User != "" {
				s.Fairshare = opt.OfFloat(m.factor)
			}
		}
		shares = append(shares, s)
		for _, child := range m.Children {
			usage += describe(child, depth+1)
		}
		shares[at].RawUsage = opt.OfFloat(math.Floor(usage))
		return usage
	}
	describe(t.Root, 0)
	return shares
}
