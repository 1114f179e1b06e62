package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// What limits count, beside TRES.
const (
	jobsRunning   = "running jobs"
	jobsSubmitted = "submitted jobs"
	wallSeconds   = "seconds"
	nodesHeld     = "node"
)

// counterKey names what one limit counts: an owner's use of one thing, for all or for one member.
type counterKey struct{ owner, member, thing string }

type counter struct {
	total int64
	nodes map[*node]int // A node counts once, however many jobs share it.
	// Starts within a second have no order, so the jobs that this limit does not bind are taken to have come last.
	exempt, exemptAt int64
}

// limitUse is a limit that a job counts towards.
type limitUse struct {
	counterKey
	rule   Rule
	amount int64
	limit  opt.Int // Absent where another limit takes precedence for this job.
}

// limitList gathers a job's limits. Of each kind of limit on each thing, the first one set wins.
type limitList struct {
	amounts cluster.TRES
	settled map[[2]string]bool
	shared  []limitUse
	perJob  []limitUse
}

// withCount returns TRES limits together with one on a count.
func withCount(tres cluster.TRES, thing string, limit opt.Int) cluster.TRES {
	if !limit.IsSet() {
		return tres
	}
	all := cluster.TRES{thing: limit.Or(0)}
	maps.Copy(all, tres)
	return all
}

// add lists the limits of one kind. An earlier limit of that kind overrides them. If settles is set, they override
// later ones.
func (l *limitList) add(kind string, settles bool, owner, member string, limits cluster.TRES) {
	for _, thing := range namesIn(limits) {
		c := limitUse{counterKey: counterKey{owner, member, thing}, rule: Limit, amount: l.amounts[thing]}
		if !l.settled[[2]string{kind, thing}] {
			c.limit = opt.Of(limits[thing])
			l.settled[[2]string{kind, thing}] = settles
		}
		switch {
		case c.amount == 0:
		case kind == "job":
			l.perJob = append(l.perJob, c)
		default:
			l.shared = append(l.shared, c)
		}
	}
}

// limitsOf applies Slurm's precedence: the partition's QOS, the job's, and then its associations.
func (a *auditor) limitsOf(j *job, p *partition, amounts cluster.TRES) *limitList {
	l := &limitList{amounts: amounts, settled: map[[2]string]bool{}}
	jobs := func(tres cluster.TRES, running, submitted opt.Int) cluster.TRES {
		return withCount(withCount(tres, jobsRunning, running), jobsSubmitted, submitted)
	}
	var factor opt.Float
	for _, q := range a.qosOf(j, p) {
		factor = cmp.Or(factor, q.LimitFactor)
		if q.Flags.Has("Relative") {
			a.skip("limits on the jobs of a QOS with the flag Relative")
			return l
		}
		owner := "QOS " + q.Name
		l.add("group", true, owner, "", jobs(q.GrpTRES, q.GrpJobs, q.GrpSubmitJobs))
		l.add("user", true, owner, " for user "+j.User, jobs(q.MaxTRESPerUser, q.MaxJobsPerUser, q.MaxSubmitJobsPerUser))
		l.add("account", true, owner, " for account "+j.account,
			jobs(q.MaxTRESPerAccount, q.MaxJobsPerAccount, q.MaxSubmitJobsPerAccount))
		l.add("job", true, owner, " for one job", withCount(q.MaxTRES, wallSeconds, q.MaxWall))
		a.noteUsageLimits(&q.Limits)
	}
	for _, thing := range []string{jobsRunning, jobsSubmitted} {
		l.settled[[2]string{"own", thing}] = l.settled[[2]string{"user", thing}] || l.settled[[2]string{"account", thing}]
	}
	for _, association := range j.chain {
		l.add("group", false, nameOf(association), "",
			jobs(association.GrpTRES.Times(factor.Or(0)), association.GrpJobs, association.GrpSubmitJobs))
		l.add("own", true, nameOf(j.chain[0]), " for user "+j.User, jobs(nil, association.MaxJobs, association.MaxSubmitJobs))
		l.add("job", true, nameOf(association), " for one job",
			withCount(association.MaxTRES.Times(factor.Or(0)), wallSeconds, association.MaxWall))
		a.noteUsageLimits(&association.Limits)
	}
	// An inherited limit and the one that hides it share a counter, which must count the job once.
	seen := map[counterKey]bool{}
	l.shared = slices.DeleteFunc(l.shared, func(c limitUse) (again bool) {
		again, seen[c.counterKey] = seen[c.counterKey], true
		return again
	})
	return l
}

func nameOf(association *cluster.Association) string {
	name := "account " + association.Account
	for _, part := range []string{association.User, association.Partition} {
		if part != "" {
			name += "/" + part
		}
	}
	return name
}

func (a *auditor) noteUsageLimits(limits *cluster.Limits) {
	if len(limits.GrpTRESMins)+len(limits.GrpTRESRunMins) > 0 || limits.GrpWall.IsSet() {
		a.skip("limits on accumulated or remaining minutes, which depend on the scheduler's own books")
	}
}

func (a *auditor) submitLimits(j *job) []limitUse {
	if !a.enforced {
		return nil
	}
	return a.limitsOf(j, a.partitions[cmp.Or(j.Partition, a.defaultPartition)], cluster.TRES{jobsSubmitted: 1}).shared
}

// runningLimits checks the limits on one job, and returns those that it shares with others.
func (a *auditor) runningLimits(r *run) (uses []limitUse) {
	j := r.job
	a.checkPartitionLimits(r)
	if throttle := j.ArrayLimit.Or(0); throttle > 0 && j.ArrayID.IsSet() {
		uses = append(uses,
			limitUse{counterKey{"array " + j.ArrayID.String(), "", jobsRunning}, Throttle, 1, j.ArrayLimit})
	}
	if !a.enforced {
		return uses
	}
	l := a.limitsOf(j, r.partition, r.amounts())
	for _, c := range l.perJob {
		a.checkLimit(j, r.Start, c, c.amount)
	}
	return append(uses, l.shared...)
}

// amounts returns the least that a run held, by the names of limits.
func (r *run) amounts() cluster.TRES {
	j := r.job
	nodes, gpus := max(int64(len(r.nodes)), j.Nodes.Or(1)), j.RequestedGPUs()
	if r.resized {
		nodes, gpus = int64(len(r.nodes)), 0
	}
	amounts := cluster.TRES{
		jobsRunning: 1, wallSeconds: r.boundLimit(), "cpu": r.cpus(), nodesHeld: nodes, "gres/gpu": gpus,
		"mem": r.Alloc.Memory.Or(max(j.MemPerNode.Or(0)*nodes, j.MemPerCPU.Or(0)*j.RequestedCPUs())),
	}
	for name, count := range j.gres {
		amounts["gres/"+name] = count * nodes
	}
	for name, count := range j.licenses {
		amounts["license/"+name] = count
	}
	return amounts
}

// leastLimit is the shortest time limit that a run can have been given.
func (r *run) leastLimit() int64 { return r.job.TimeMin.Or(r.job.TimeLimit.Or(0)) }

// boundLimit is the time limit that the limits on one job see.
func (r *run) boundLimit() int64 {
	if r.job.limitSetAt.IsSet() || r.job.Deadline.IsSet() {
		return 0
	}
	return r.leastLimit()
}

func (a *auditor) checkPartitionLimits(r *run) {
	p, j := r.partition, r.job
	if p == nil || j.Reservation != "" {
		return
	}
	check := func(flag, thing string, amount int64, limit opt.Int) {
		if j.qos == nil || !j.qos.Flags.Has(flag) {
			a.checkLimit(j, r.Start, limitUse{counterKey: counterKey{"partition " + p.Name, " for one job", thing},
				rule: Limit, limit: limit}, amount)
		}
	}
	check("PartitionTimeLimit", wallSeconds, r.boundLimit(), p.MaxTime)
	check("PartitionMaxNodes", nodesHeld, int64(len(r.nodes)), p.MaxNodes)
}

func (a *auditor) checkLimit(j *job, at int64, c limitUse, total int64) {
	if total > c.limit.Or(total) {
		a.report(c.rule, j, at, "%s%s allows %s=%s, and this makes %d", c.owner, c.member, c.thing, c.limit, total)
	}
}

// count adds a job to its counters, or with a sign of -1 takes it off.
func (a *auditor) count(j *job, at int64, uses []limitUse, nodes []*node, sign int) {
	for _, c := range uses {
		tally := a.counters[c.counterKey]
		if tally == nil {
			tally = &counter{nodes: map[*node]int{}}
			a.counters[c.counterKey] = tally
		}
		if tally.exemptAt != at {
			tally.exempt, tally.exemptAt = 0, at
		}
		before := tally.total
		if c.thing == nodesHeld {
			tally.countNodes(nodes, sign)
		} else {
			tally.total += int64(sign) * c.amount
		}
		switch {
		case sign > 0 && !c.limit.IsSet():
			tally.exempt += tally.total - before
		case sign > 0:
			a.checkLimit(j, at, c, tally.total-tally.exempt)
		case tally.total == 0:
			delete(a.counters, c.counterKey)
		}
	}
}

func (c *counter) countNodes(nodes []*node, sign int) {
	for _, n := range nodes {
		c.nodes[n] += sign
		if c.nodes[n] == 0 {
			delete(c.nodes, n)
		}
	}
	c.total = int64(len(c.nodes))
}
