package calibrate

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/units"
)

// firstOrders are the usual ways to order a queue, the likeliest first.
var firstOrders = []order{
	{age: 1000, fairshare: 10000},
	{age: 1000, size: -100000},
	{age: 1000, size: 10000},
}

// moreOrders are further places to climb from, where replays are cheap.
var moreOrders = []order{
	{age: 1000, fairshare: 10000, size: -100000},
	{age: 10000, fairshare: 10000, size: 2000},
	{age: 10000, fairshare: 10000, size: 2000, shares: sharesByUsers},
	{age: 10000, fairshare: 10000, size: 2000, shares: sharesByUse},
	{age: 10000, fairshare: 10000, shares: sharesByUsers},
	{age: 10000, fairshare: 10000, shares: sharesByUse},
}

// plenty is the number of affordable models from which the search also tries the less likely settings.
const plenty = 40

// byCost orders trials by their loss on the fitted jobs, and a little for each setting, so that chance alone does not add one.
func (s *search) byCost(a, b trial) int {
	cost := func(t trial) float64 { return s.scores[t].fitted.loss() + minGain*float64(t.settings()) }
	return cmp.Compare(cost(a), cost(b))
}

// explore replays as many of some policies as the budget allows, and returns those that have a score.
func (s *search) explore(policies []policy) (trials []trial, err error) {
	affordable := s.runner.affords()
	for _, p := range policies {
		t := trial{s.best.accepted, p}
		if _, known := s.scores[t]; known {
			trials = append(trials, t)
		} else if affordable > 0 {
			affordable--
			trials = append(trials, t)
		}
	}
	return trials, s.replay(trials, true)
}

// withOrders returns the best policy with each of some orders, or with their shares alone where the site's weights are known.
func (s *search) withOrders(orders []order) (policies []policy) {
	for _, o := range orders {
		if s.setsOrder() {
			o = order{shares: o.shares}
		}
		if o.shares == equalShares || s.sharesAreOpen() {
			policies = append(policies, policy{o, s.best.backfill})
		}
	}
	return policies
}

// adopt keeps the trials that help both the fitted and the held-out jobs, and takes the one that is best on the fitted
// jobs.
func (s *search) adopt(q question, trials []trial) error {
	before := s.best
	trials = slices.DeleteFunc(trials, func(t trial) bool { return t == before })
	slices.SortStableFunc(trials, s.byCost)
	if at := slices.IndexFunc(trials, func(t trial) bool { return s.helps(step{without: before, with: t}) }); at >= 0 {
		s.best = trials[at]
		s.steps[q] = s.stepFor(q)
		return s.replay([]trial{s.steps[q].without}, false)
	}
	if len(trials) > 0 && !s.isKept(q) { // The report names the best that was dropped.
		s.best = trials[0]
		s.steps[q], s.best = s.stepFor(q), before
	}
	return nil
}

// fitRoughOrder tries the likeliest orders of the queue. Under a wrong one, true partitions and caps do harm.
func (s *search) fitRoughOrder() error {
	trials, err := s.explore(s.withOrders(firstOrders))
	if err != nil {
		return err
	}
	return s.adopt(ofOrder, trials)
}

// fitOrder searches for the queue's order on the fitted jobs alone. Different orders can mimic each other,
// so where it can afford to, it climbs from several.
func (s *search) fitOrder() error {
	const maxReserved = 12 // Models that are left for the later stages.
	orders, climbs := firstOrders, 1
	if s.runner.affords() >= plenty {
		orders, climbs = slices.Concat(firstOrders, moreOrders), 3
	}
	starts, err := s.explore(append([]policy{s.best.policy}, s.withOrders(orders)...))
	if err != nil {
		return err
	}
	slices.SortStableFunc(starts, s.byCost)
	starts = slices.Compact(starts)
	s.runner.reserved = min(max(s.runner.affords(), 0)/8, maxReserved)
	defer func() { s.runner.reserved = 0 }()
	var summits []trial
	for _, start := range starts[:min(climbs, len(starts))] {
		summit, err := s.climb(start, s.orderKnobs())
		if err != nil {
			return err
		}
		// The start may suit the held-out jobs even where the summit does not.
		summits = append(summits, summit, start)
	}
	return s.adopt(ofOrder, summits)
}

// fitBackfill varies backfill, unless a slurm.conf says how it is set. One that is silent on it means the defaults.
func (s *search) fitBackfill() error {
	if !s.hardwareIsVague() && s.setsOrder() {
		return nil
	}
	summit, err := s.climb(s.best, s.backfillKnobs())
	if err != nil {
		return err
	}
	return s.adopt(ofBackfill, []trial{summit})
}

// knob returns the policies that differ from the given one in a single setting.
type knob func(policy) []policy

// climb turns one knob at a time, for as long as that lowers the cost and the budget lasts.
func (s *search) climb(from trial, knobs []knob) (trial, error) {
	const maxRounds = 3
	for range maxRounds {
		before := from
		for _, turn := range knobs {
			neighbours, err := s.explore(turn(from.policy))
			if err != nil {
				return from, err
			}
			from = slices.MinFunc(append([]trial{from}, neighbours...), s.byCost)
		}
		if from == before {
			break
		}
	}
	return from, nil
}

// setting returns a knob that gives a field of the policy each of some values.
func setting[T any](field func(*policy) *T, values ...T) knob {
	return func(p policy) (policies []policy) {
		for _, value := range values {
			*field(&p) = value
			policies = append(policies, p)
		}
		return policies
	}
}

// when returns a knob that turns only where the setting can matter.
func (k knob) when(matters func(policy) bool) knob {
	return func(p policy) []policy {
		if !matters(p) {
			return nil
		}
		return k(p)
	}
}

// orderKnobs lists what the configuration leaves open about the order, that which matters most first.
func (s *search) orderKnobs() (knobs []knob) {
	given := s.given.Settings.Effective("")
	qos := func(p *policy) *int64 { return &p.qos }
	switch {
	case len(s.qosNames) < 2:
	case !s.setsOrder():
		knobs = append(knobs, setting(qos, 100000, 10000, 0))
	case given.PriorityWeightQOS.Or(0) > 0 && len(s.given.QOS) == 0: // Their weight is known, and their priorities are not.
		knobs = append(knobs, setting(qos, given.PriorityWeightQOS.Or(0)))
	}
	if !s.setsOrder() {
		knobs = append(knobs,
			setting(func(p *policy) *int64 { return &p.age }, 30000, 10000, 100000, 1000).when(func(p policy) bool { return p.order != order{} }),
			setting(func(p *policy) *int64 { return &p.size }, 0, 1000, 3000, 10000, -3000, -10000, -100000),
			setting(func(p *policy) *int64 { return &p.fairshare }, 10000, 0),
			setting(func(p *policy) *int64 { return &p.halfLife }, units.Day, 6*units.Hour, 0).when(func(p policy) bool { return p.fairshare > 0 }))
		if len(s.partitionNames) > 1 {
			knobs = append(knobs, setting(func(p *policy) *int64 { return &p.partition }, 100000, 10000, 0))
		}
	}
	if !s.sharesAreOpen() {
		return knobs
	}
	usesShares := func(p policy) bool { return p.fairshare > 0 || given.PriorityWeightFairshare.Or(0) > 0 }
	knobs = append(knobs, setting(func(p *policy) *sharing { return &p.shares }, sharesByUsers, sharesByUse, equalShares).when(usesShares))
	for i := range min(len(s.accounts), len(order{}.boosts)) {
		knobs = append(knobs, knob(func(p policy) []policy {
			boosts := []int8{p.boosts[i] - 2, p.boosts[i] + 2}
			if s.setsOrder() { // Little else is open, so there is time for finer steps.
				boosts = append(boosts, p.boosts[i]-1, p.boosts[i]+1)
			}
			return setting(func(p *policy) *int8 { return &p.boosts[i] }, boosts...)(p)
		}).when(usesShares))
	}
	return knobs
}

func (s *search) backfillKnobs() (knobs []knob) {
	const maxWindow = 30 * units.Day // Slurm's own.
	given := cmp.Or(s.given.Settings, &cluster.Settings{})
	var longest int64
	for _, job := range s.jobs {
		longest = max(longest, job.TimeLimit.Or(0))
	}
	if longest > units.Day && !given.SchedulerParameters.BfWindow.IsSet() {
		days := ceil.Div(min(longest, maxWindow), units.Day)
		knobs = append(knobs, setting(func(p *policy) *int64 { return &p.window }, days*units.Day))
	}
	if !given.SchedulerParameters.BfMaxJobTest.IsSet() {
		knobs = append(knobs, setting(func(p *policy) *int64 { return &p.depth }, 50, 5000))
	}
	if given.SchedulerType == "" {
		knobs = append(knobs, setting(func(p *policy) *backfill { return &p.backfill }, backfill{off: true}))
	}
	return knobs
}
