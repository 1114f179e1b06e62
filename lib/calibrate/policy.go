package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics/evidence"
	"github.com/jobtrace/jobtrace/lib/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/opt"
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

// firstOrders are the usual ways to order a queue, the likeliest first.
var firstOrders = []order{
	{age: 1000, fairshare: 10000},
	{age: 1000, size: -100000},
	{age: 1000, fairshare: 10000, size: -100000},
	{age: 1000, size: 10000},
}

// setsOrder reports whether the site's configuration says how the queue is ordered.
func (h *history) setsOrder() bool { return h.given.Settings.SetsOrder() }

// orders returns a model with each of some orders, unless the site's own is known.
func (s *search) orders(base model, orders []order) (candidates []candidate) {
	if s.setsOrder() {
		return nil
	}
	for _, o := range orders {
		base.policy.order = o
		candidates = append(candidates, s.untried(base, o.String())...)
	}
	return candidates
}

// untried returns the model as a candidate, unless its policy has been tried on the same machine and jobs.
func (s *search) untried(m model, text string) []candidate {
	key := trial{m.policy, m.layout, len(m.caps)}
	if s.tried[key] || m.policy == s.best.policy && m.layout == s.best.layout {
		return nil
	}
	s.tried[key] = true
	return []candidate{{model: m, text: text}}
}

type trial struct {
	policy
	layout *layout
	caps   int
}

func (s *search) fitOrder() error {
	_, err := s.try(trace.AboutOrder, s.orders(s.best, firstOrders)...)
	return err
}

// refine varies one setting at a time, for as long as that helps and the budget lasts.
func (s *search) refine() error {
	const maxRounds = 3
	for range maxRounds {
		before := s.best.policy
		for _, k := range s.knobs() {
			var candidates []candidate
			for _, value := range k.values {
				m := s.best
				if k.turn(&m.policy, value) {
					candidates = append(candidates, s.untried(m, m.policy.describe(k.subject))...)
				}
			}
			if _, err := s.try(k.subject, candidates...); err != nil {
				return err
			}
		}
		if s.best.policy == before {
			break
		}
	}
	return nil
}

// knob is a setting that the configuration leaves open. turn reports whether the value can matter.
type knob struct {
	subject trace.Subject
	values  []int64
	turn    func(p *policy, value int64) bool
}

// knobs lists the open settings, those that matter most first.
func (s *search) knobs() (knobs []knob) {
	given := s.given.Settings.Effective("")
	weight := func(of func(*policy) *int64, values ...int64) {
		knobs = append(knobs, knob{trace.AboutOrder, values, func(p *policy, value int64) bool {
			p.age = cmp.Or(p.age, firstOrders[0].age) // Equal jobs still go in turn.
			*of(p) = value
			return !s.setsOrder()
		}})
	}
	usesShares := func(p *policy) bool { return p.fairshare > 0 || given.PriorityWeightFairshare.Or(0) > 0 }
	if len(s.qosNames) > 1 {
		weight(func(p *policy) *int64 { return &p.qos }, 100000, 10000, 0)
		if s.setsOrder() && given.PriorityWeightQOS.Or(0) > 0 && len(s.given.QOS) == 0 {
			knobs = append(knobs, knob{trace.AboutOrder, []int64{given.PriorityWeightQOS.Or(0)}, func(p *policy, value int64) bool {
				p.qos = value
				return true
			}})
		}
	}
	if s.hardwareIsVague() || !s.setsOrder() { // A slurm.conf that is silent on backfill means the defaults.
		knobs = append(knobs, s.backfillKnobs()[:1]...)
	}
	weight(func(p *policy) *int64 { return &p.size }, 2000, 10000, 0, -10000, 100000, -100000)
	weight(func(p *policy) *int64 { return &p.age }, 10000, 30000, 100000, 1000)
	weight(func(p *policy) *int64 { return &p.fairshare }, 10000, 0, 100000)
	knobs = append(knobs, knob{trace.AboutOrder, []int64{int64(sharesByUsers), int64(sharesByUse), int64(equalShares)}, func(p *policy, value int64) bool {
		p.shares = sharing(value)
		return usesShares(p) && len(s.given.Associations) == 0
	}}, knob{trace.AboutOrder, []int64{units.Day, 6 * units.Hour, 4 * units.Week, 0}, func(p *policy, value int64) bool {
		p.halfLife = value
		return p.fairshare > 0
	}})
	if len(s.partitionNames) > 1 {
		weight(func(p *policy) *int64 { return &p.partition }, 100000, 10000, 0)
	}
	if s.hardwareIsVague() || !s.setsOrder() {
		knobs = append(knobs, s.backfillKnobs()[1:]...)
	}
	return knobs
}

func (s *search) backfillKnobs() []knob {
	given := cmp.Or(s.given.Settings, &cluster.Settings{})
	var longest int64
	for _, job := range s.jobs {
		longest = max(longest, job.TimeLimit.Or(0))
	}
	const maxWindow = 30 * units.Day // Slurm's own.
	window := min((longest+units.Day-1)/units.Day*units.Day, maxWindow)
	return []knob{
		{trace.AboutBackfill, []int64{window}, func(p *policy, value int64) bool {
			p.window = value
			return value > units.Day && !given.SchedulerParameters.BfWindow.IsSet()
		}},
		{trace.AboutBackfill, []int64{50, 5000}, func(p *policy, value int64) bool {
			p.depth = value
			return !given.SchedulerParameters.BfMaxJobTest.IsSet()
		}},
		{trace.AboutBackfill, []int64{1}, func(p *policy, _ int64) bool {
			p.backfill = backfill{off: true}
			return given.SchedulerType == ""
		}},
	}
}

func (m *model) applyPolicy(machine *cluster.Machine) {
	p, s := m.policy, machine.Settings
	if p.order != (order{}) && !m.setsOrder() {
		s.PriorityType, s.PriorityFavorSmall = "priority/multifactor", p.size < 0
		s.PriorityWeightAge, s.PriorityWeightFairshare = opt.Positive(p.age), opt.Positive(p.fairshare)
		s.PriorityWeightQOS, s.PriorityWeightPartition = opt.Positive(p.qos), opt.Positive(p.partition)
		s.PriorityWeightJobSize = opt.Positive(max(p.size, -p.size))
		s.PriorityDecayHalfLife = cmp.Or(s.PriorityDecayHalfLife, opt.Positive(p.halfLife))
	}
	if p.qos > 0 {
		ranks := m.ranks(func(r *evidence.Run) string { return strings.ToLower(cmp.Or(r.QOS, defaultQOS)) })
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
	if p.shares != equalShares {
		m.addAssociations(machine)
		m.setShares(machine.Associations, p.shares)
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

// setShares gives accounts shares by their users, or by their part of the work in thousandths.
func (h *history) setShares(associations []cluster.Association, rule sharing) {
	weights, all := map[string]float64{}, 0.0
	for _, r := range h.evidence.Runs {
		work := float64(r.Size[evidence.CPUs]) * float64(h.jobs[r.Place].Duration.Or(0))
		weights[r.Account] += work
		all += work
	}
	for account := range weights {
		weights[account] *= 1000 / max(all, 1)
	}
	if rule == sharesByUsers {
		clear(weights)
		for _, a := range associations {
			if a.User != "" {
				weights[a.Account]++
			}
		}
	}
	for i := range associations {
		if a := &associations[i]; a.User == "" {
			a.Shares = opt.Of(max(int64(math.Round(weights[a.Account])), 1))
		}
	}
}

func (p policy) describe(subject trace.Subject) string {
	if subject == trace.AboutOrder {
		return p.order.String()
	}
	var parts []string
	if p.window > 0 {
		parts = append(parts, fmt.Sprint("bf_window=", p.window/units.Minute))
	}
	if p.depth > 0 {
		parts = append(parts, fmt.Sprint("bf_max_job_test=", p.depth))
	}
	if p.off {
		return "no backfill"
	}
	return "backfill with " + strings.Join(parts, ", ")
}

func (o order) String() string {
	var parts []string
	for _, term := range []struct {
		name   string
		weight int64
	}{{"QOS", o.qos}, {"partition", o.partition}, {"fair-share", o.fairshare}, {"large size", o.size}, {"small size", -o.size}, {"age", o.age}} {
		if term.weight > 0 {
			parts = append(parts, fmt.Sprint(term.name, " ", term.weight))
		}
	}
	if o.halfLife > 0 && o.fairshare > 0 {
		parts = append(parts, "a half-life of "+units.FormatSpan(o.halfLife))
	}
	if o.shares != equalShares {
		parts = append(parts, [...]string{sharesByUsers: "accounts' shares by their users", sharesByUse: "accounts' shares by their use"}[o.shares])
	}
	return "priority by " + strings.Join(parts, ", ")
}
