package limits

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Rules are the limits that bind the jobs of one association, QOS and partition. The zero value has none.
type Rules struct {
	MaxWall      opt.Int
	MinPriority  opt.Int // Below it, a job gets no backfill reservation.
	DenyOnLimit  bool
	LimitsAccrue bool
	// CountsMinutes means that a limit depends on the time that jobs have run or have left.
	CountsMinutes bool

	safe bool
	// A running job holds its minutes times usageFactor. One that is to start is checked for its minutes times checkFactor.
	usageFactor, checkFactor float64
	rules                    []rule
	counters                 []*counter
}

// measure is what a limit is on.
type measure uint8

const (
	runningJobs measure = iota
	submittedJobs
	accruingJobs
	heldTRES
	promisedMinutes
	spentMinutes
	spentWall
	jobWall
	jobTRES
	nodeTRES
	jobMinutes
	leastTRES
)

type rule struct {
	measure measure
	tres    int
	limit   int64
	counter *counter // Nil for a limit on the job alone.
	reason  string
	Limit
}

// Limit is the setting behind a rule, for messages.
type Limit struct {
	Text string // Such as "GrpTRES=cpu=64 of account phys".
	Lift string // The assignment that removes it.
}

// slot is a limit as precedence sees it: the first QOS or association to set it wins.
type slot struct {
	measure measure
	scope   scope
	tres    int
}

type scope uint8

const (
	group scope = iota
	perUser
	perAccount
	perJob
)

// compiler gathers the rules from one owner after another.
type compiler struct {
	*Ledger
	*Rules
	decided    map[slot]bool
	qos        *cluster.QOS
	prefix     string // QOS or Assoc, in reasons.
	name, path string // The owner, in words and as an assignment names it.
	owners     [perJob]owner
}

// Compile works out the rules for jobs under some QOS, the one that takes precedence first,
// and in an association, which is followed by its ancestors.
func (l *Ledger) Compile(qoses []*cluster.QOS, lineage []*cluster.Association, user string) *Rules {
	c := compiler{Ledger: l, Rules: &Rules{safe: l.safe, usageFactor: 1, checkFactor: 1}, decided: map[slot]bool{}, prefix: "QOS"}
	for _, q := range qoses {
		c.qos = q
		c.name = "QOS " + q.Name
		c.DenyOnLimit = c.DenyOnLimit || q.Flags.Has("DenyOnLimit")
		c.path = "QOS." + q.Name
		c.owners = [perJob]owner{{qos: q.Name}, {qos: q.Name, user: user}, {qos: q.Name, account: lineage[0].Account}}
		c.common(&q.Limits)
		c.each(leastTRES, perJob, q.MinTRES, "QOSMin%sNotSatisfied", "MinTRES")
		c.each(heldTRES, perUser, q.MaxTRESPerUser, "QOSMax%sPerUserLimit", "MaxTRESPerUser")
		c.each(heldTRES, perAccount, q.MaxTRESPerAccount, "Max%sPerAccount", "MaxTRESPerAccount")
		c.each(promisedMinutes, perUser, q.MaxTRESRunMinsPerUser, "Max%sRunMinsPerUser", "MaxTRESRunMinsPerUser")
		c.each(promisedMinutes, perAccount, q.MaxTRESRunMinsPerAccount, "Max%sRunMinsPerAccount", "MaxTRESRunMinsPerAccount")
		c.one(runningJobs, perUser, q.MaxJobsPerUser, "QOSMaxJobsPerUserLimit", "MaxJobsPerUser")
		c.one(runningJobs, perAccount, q.MaxJobsPerAccount, "MaxJobsPerAccount", "MaxJobsPerAccount")
		c.one(submittedJobs, perUser, q.MaxSubmitJobsPerUser, "QOSMaxSubmitJobPerUserLimit", "MaxSubmitJobsPerUser")
		c.one(submittedJobs, perAccount, q.MaxSubmitJobsPerAccount, "MaxSubmitJobsPerAccount", "MaxSubmitJobsPerAccount")
		c.one(accruingJobs, perUser, q.MaxJobsAccruePerUser, "accrue", "MaxJobsAccruePerUser")
		c.one(accruingJobs, perAccount, q.MaxJobsAccruePerAccount, "accrue", "MaxJobsAccruePerAccount")
	}
	for _, m := range []measure{runningJobs, submittedJobs, accruingJobs} {
		// A QOS's count per account overrides the association's too.
		c.decided[slot{m, perUser, 0}] = c.decided[slot{m, perUser, 0}] || c.decided[slot{m, perAccount, 0}]
	}
	c.associations(lineage)
	return c.Rules
}

// SetUsageFactor applies that of the job's own QOS.
func (r *Rules) SetUsageFactor(qos *cluster.QOS) {
	const steps = 1 << 20 // In such steps, what a job adds to a sum it can later take away exactly.
	r.usageFactor = math.Round(qos.UsageFactor.Or(1)*steps) / steps
	if qos.Flags.Has("UsageFactorSafe") {
		r.checkFactor = r.usageFactor
	}
}

func (c *compiler) associations(lineage []*cluster.Association) {
	c.qos, c.prefix = nil, "Assoc"
	for _, a := range lineage {
		c.name, c.path = "account "+a.Account, "Account."+a.Account
		if a.User != "" {
			c.name, c.path = "user "+a.User+" in "+c.name, "User."+a.Account+"/"+a.User
		}
		own := lineage[0]
		c.owners = [perJob]owner{{"", a.Account, a.User, a.Partition}, {"", own.Account, own.User, own.Partition}}
		c.common(&a.Limits)
		c.one(runningJobs, perUser, a.MaxJobs, "AssocMaxJobsLimit", "MaxJobs")
		c.one(submittedJobs, perUser, a.MaxSubmitJobs, "AssocMaxSubmitJobLimit", "MaxSubmitJobs")
		c.one(accruingJobs, perUser, a.MaxJobsAccrue, "accrue", "MaxJobsAccrue")
	}
}

func (c *compiler) common(l *cluster.Limits) {
	c.one(runningJobs, group, l.GrpJobs, c.prefix+"GrpJobsLimit", "GrpJobs")
	c.one(submittedJobs, group, l.GrpSubmitJobs, c.prefix+"GrpSubmitJobsLimit", "GrpSubmitJobs")
	c.one(accruingJobs, group, l.GrpJobsAccrue, "accrue", "GrpJobsAccrue")
	c.one(spentWall, group, l.GrpWall, c.prefix+"GrpWallLimit", "GrpWall")
	c.each(spentMinutes, group, l.GrpTRESMins, c.prefix+"Grp%sMinutesLimit", "GrpTRESMins")
	c.each(heldTRES, group, l.GrpTRES, c.prefix+"Grp%sLimit", "GrpTRES")
	c.each(promisedMinutes, group, l.GrpTRESRunMins, c.prefix+"Grp%sRunMinutesLimit", "GrpTRESRunMins")
	c.one(jobWall, perJob, l.MaxWall, c.prefix+"MaxWallDurationPerJobLimit", "MaxWall")
	c.each(jobTRES, perJob, l.MaxTRES, c.prefix+"Max%sPerJobLimit", "MaxTRESPerJob")
	c.each(nodeTRES, perJob, l.MaxTRESPerNode, c.prefix+"Max%sPerNode", "MaxTRESPerNode")
	c.each(jobMinutes, perJob, l.MaxTRESMins, c.prefix+"Max%sMinutesPerJobLimit", "MaxTRESMinsPerJob")
	if !c.MaxWall.IsSet() {
		c.MaxWall = l.MaxWall
	}
	if !c.MinPriority.IsSet() {
		c.MinPriority = l.MinPrioThreshold
	}
}

func (c *compiler) one(m measure, s scope, limit opt.Int, reason, setting string) {
	if value, set := limit.Get(); set {
		shown := strconv.FormatInt(value, 10)
		if m == jobWall || m == spentWall {
			shown = units.FormatSpan(value)
		}
		c.add(slot{m, s, 0}, rule{limit: value, reason: reason, Limit: c.describe(setting, shown)})
	}
}

func (c *compiler) each(m measure, s scope, limits cluster.TRES, reason, setting string) {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if tres := c.catalog.Index(name); tres >= 0 {
			c.add(slot{m, s, tres}, rule{limit: limits[name], reason: fmt.Sprintf(reason, wordFor(name)),
				Limit: c.describe(setting+"="+name, strconv.FormatInt(limits[name], 10))})
		}
	}
}

func (c *compiler) describe(setting, value string) Limit {
	return Limit{Text: setting + "=" + value + " of " + c.name, Lift: c.path + "." + setting + "=-1"}
}

func (c *compiler) add(s slot, r rule) {
	// A job counts against a limit that is overridden for it, since that may still bind others.
	r.measure, r.tres = s.measure, s.tres
	if s.scope != perJob {
		r.counter = c.counterOf(c.owners[s.scope])
		if !slices.Contains(c.Rules.counters, r.counter) {
			c.Rules.counters = append(c.Rules.counters, r.counter)
		}
	}
	switch {
	case s.measure == heldTRES && s.tres == Node && r.counter.nodes == nil:
		r.counter.nodes = map[int]int{}
	case s.measure == spentMinutes, s.measure == spentWall:
		c.budget(r.counter, c.qos)
	case s.measure == accruingJobs:
		c.LimitsAccrue = true
	}
	c.CountsMinutes = c.CountsMinutes || s.measure == spentMinutes || s.measure == spentWall || s.measure == promisedMinutes
	if !c.decided[s] {
		// An association's group limits bind at every level.
		c.decided[s] = c.qos != nil || s.scope != group
		c.rules = append(c.rules, r)
	}
}

// wordFor names a TRES as Slurm's reasons do.
func wordFor(tres string) string {
	if strings.HasPrefix(tres, "gres/") {
		return "GRES"
	}
	kind, _, _ := strings.Cut(tres, "/")
	return strings.ToUpper(kind[:1]) + kind[1:]
}
