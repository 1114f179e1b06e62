package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// policy is how the scheduler orders its queue and backfills. Zero leaves a setting as it was given.
type policy struct {
	order
	backfill
}

// order is the weights of priority/multifactor, and the factors that they weigh.
type order struct {
	age, fairshare, qos, partition int64
	size                           int64 // Below 0, small jobs come first.
	halfLife                       int64
	shares                         sharing
	boosts                         [6]int8 // Scale the shares of the busiest accounts. Each 2 doubles them.
}

// sharing is a rule for the shares of accounts.
type sharing int

const (
	equalShares sharing = iota
	sharesByUsers
	sharesByUse
)

type backfill struct {
	window, depth int64
	off           bool
}

// settings counts those that the policy makes.
func (p policy) settings() (count int) {
	values := []int64{p.fairshare, p.qos, p.partition, p.size, p.halfLife, int64(p.shares), p.window, p.depth}
	for _, boost := range p.boosts {
		values = append(values, int64(boost))
	}
	for _, value := range values {
		if value != 0 {
			count++
		}
	}
	if p.off {
		count++
	}
	return count
}

// setsOrder reports whether the site's configuration says how the queue is ordered.
func (h *history) setsOrder() bool { return h.given.Settings.SetsOrder() }

// sharesAreOpen reports whether there are accounts whose shares are not known.
func (h *history) sharesAreOpen() bool { return len(h.given.Associations) == 0 && len(h.accounts) > 1 }

func (m *model) applyPolicy(machine *cluster.Machine) {
	p, s := m.policy, machine.Settings
	if (p.order != order{} || m.passedOver != nil) && !m.setsOrder() {
		s.PriorityType, s.PriorityFavorSmall = "priority/multifactor", p.size < 0
		s.PriorityWeightAge = opt.Of(cmp.Or(p.age, firstOrders[0].age))
		s.PriorityWeightFairshare = opt.Positive(p.fairshare)
		s.PriorityWeightQOS, s.PriorityWeightPartition = opt.Positive(p.qos), opt.Positive(p.partition)
		s.PriorityWeightJobSize = opt.Positive(max(p.size, -p.size))
		s.PriorityDecayHalfLife = cmp.Or(s.PriorityDecayHalfLife, opt.Positive(p.halfLife))
	}
	if p.qos > 0 {
		ranks := m.ranks(func(r *evidence.Run) string { return strings.ToLower(cmp.Or(r.QOS, cluster.NormalQOS)) })
		for i := range machine.QOS {
			qos := &machine.QOS[i]
			qos.Priority = cmp.Or(qos.Priority, opt.Of(ranks[qos.Name]))
		}
	}
	if p.partition > 0 {
		ranks := m.ranks(func(r *evidence.Run) string { return r.Partition })
		for i := range machine.Partitions {
			partition := &machine.Partitions[i]
			partition.PriorityJobFactor = cmp.Or(partition.PriorityJobFactor, opt.Of(ranks[partition.Name]))
		}
	}
	if m.passedOver != nil {
		s.PriorityWeightAssoc = opt.Of(standingWeight)
		m.addAssociations(machine)
		m.setStanding(machine.Associations)
	}
	if p.setsShares() {
		m.addAssociations(machine)
		m.setShares(machine.Associations, p.order)
	}
	s.SchedulerParameters.BfWindow = cmp.Or(s.SchedulerParameters.BfWindow, opt.Positive(p.window))
	s.SchedulerParameters.BfMaxJobTest = cmp.Or(s.SchedulerParameters.BfMaxJobTest, opt.Positive(p.depth))
	if p.off {
		s.SchedulerType = "sched/builtin"
	}
}

// ranks numbers groups of the fitted jobs from 1, beginning with those that waited longest.
func (h *history) ranks(group func(*evidence.Run) string) map[string]int64 {
	var names []string
	waiting, jobs := map[string]float64{}, map[string]float64{}
	for _, r := range h.evidence.Runs {
		if name := group(r); h.isFitted(r) {
			if jobs[name] == 0 {
				names = append(names, name)
			}
			waiting[name] += trust.JobError(0, max(r.Wait(), 0))
			jobs[name]++
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(waiting[b]/jobs[b], waiting[a]/jobs[a]) })
	ranks := map[string]int64{}
	for i, name := range names {
		ranks[name] = int64(i + 1)
	}
	return ranks
}

// likelyStanding puts last the users whose fitted jobs were passed over most, where nothing says how the queue is ordered.
// Their accounts may have overrun a grant, which the record does not show.
func (m *model) likelyStanding() []conclusion {
	if m.setsOrder() || len(m.given.Associations) > 0 {
		return nil
	}
	passedOver := m.evidence.PassedOver(func(r *evidence.Run) bool { return m.isFitted(r) && !m.isHeld(r) })
	if len(passedOver) == 0 {
		return nil
	}
	text := "a lower priority for " + remark.Plural(int64(len(passedOver)), "user") + " whose jobs others passed"
	return []conclusion{{subject: trace.AboutOrder, text: text, apply: func(m *model) { m.passedOver = passedOver }}}
}

// standingWeight is as high as any weight that is searched.
const standingWeight = 100000

func (m *model) setStanding(associations []cluster.Association) {
	const best = 1000
	for i := range associations {
		if a := &associations[i]; a.User != "" {
			passed := max(m.passedOver[evidence.Owner{User: a.User, Account: a.Account}], m.passedOver[evidence.Owner{User: a.User}])
			a.Priority = opt.Of(int64(best * (1 - passed)))
		}
	}
}

func (o order) setsShares() bool { return o.shares != equalShares || o.boosts != order{}.boosts }

// account is one that did work.
type account struct {
	name  string
	users int64
	work  float64 // Its share of all.
}

// accountsByWork lists the accounts, the busiest first.
func (h *history) accountsByWork() (accounts []account) {
	places, users, all := map[string]int{}, map[[2]string]bool{}, 0.0
	for _, r := range h.evidence.Runs {
		if _, known := places[r.Account]; !known {
			places[r.Account] = len(accounts)
			accounts = append(accounts, account{name: r.Account})
		}
		a := &accounts[places[r.Account]]
		work := float64(r.Size[evidence.CPUs]) * float64(h.jobs[r.Place].Duration.Or(0))
		a.work += work
		all += work
		if user := [2]string{r.Account, r.User}; !users[user] {
			users[user] = true
			a.users++
		}
	}
	for i := range accounts {
		accounts[i].work /= max(all, 1)
	}
	slices.SortStableFunc(accounts, func(a, b account) int { return cmp.Compare(b.work, a.work) })
	return accounts
}

// setShares gives each account 100 shares, or so many for each user, or for its part of the work.
func (h *history) setShares(associations []cluster.Association, o order) {
	const usual = 100.0
	shares := map[string]float64{}
	for i, a := range h.accounts {
		switch o.shares {
		case equalShares:
			shares[a.name] = usual
		case sharesByUsers:
			shares[a.name] = usual * float64(a.users)
		case sharesByUse:
			shares[a.name] = usual * (a.work * float64(len(h.accounts)))
		}
		if i < len(o.boosts) {
			shares[a.name] *= math.Exp2(float64(o.boosts[i]) / 2)
		}
	}
	for i := range associations {
		if a := &associations[i]; a.User == "" {
			a.Shares = opt.Of(max(int64(math.Round(shares[a.Account])), 1))
		}
	}
}

func (b backfill) String() string {
	if b.off {
		return "no backfill"
	}
	var parts []string
	if b.window > 0 {
		parts = append(parts, fmt.Sprint("bf_window=", b.window/units.Minute))
	}
	if b.depth > 0 {
		parts = append(parts, fmt.Sprint("bf_max_job_test=", b.depth))
	}
	return "backfill with " + strings.Join(parts, ", ")
}

func (o order) String() string {
	var parts []string
	for _, term := range []struct {
		name   string
		weight int64
	}{
		{"QOS", o.qos}, {"partition", o.partition}, {"fair-share", o.fairshare},
		{"large size", o.size}, {"small size", -o.size}, {"age", o.age},
	} {
		if term.weight > 0 {
			parts = append(parts, fmt.Sprint(term.name, " ", term.weight))
		}
	}
	if o.halfLife > 0 && o.fairshare > 0 {
		parts = append(parts, "a half-life of "+units.FormatSpan(o.halfLife))
	}
	if o.setsShares() {
		parts = append(parts, "fitted shares of the accounts")
	}
	return "priority by " + cmp.Or(strings.Join(parts, ", "), "submission")
}
