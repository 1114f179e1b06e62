package limits

import (
	"cmp"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Each check returns the reason for the first limit that stops a job, in Slurm's words, or "".

// CheckSubmit checks the caps on submitted jobs.
func (r *Rules) CheckSubmit() string {
	return r.first(func(x *rule) bool { return x.measure == submittedJobs && x.counter.submitted >= x.limit })
}

// MayAccrue reports whether one more job may gain age.
func (r *Rules) MayAccrue() bool {
	return r.first(func(x *rule) bool { return x.measure == accruingJobs && x.counter.accruing >= x.limit }) == ""
}

// CheckAlone checks the limits that a request breaks whatever else runs.
func (r *Rules) CheckAlone(amounts Amounts, seconds int64) string {
	return r.first(func(x *rule) bool {
		amount := amounts[x.tres]
		switch x.measure {
		case jobWall:
			return seconds > x.limit
		case jobTRES, heldTRES:
			return amount > x.limit
		case nodeTRES:
			return amount > x.limit*amounts[Node]
		case jobMinutes, promisedMinutes:
			return r.minutes(amount, seconds) > float64(x.limit)
		case spentMinutes:
			return r.safe && r.minutes(amount, seconds) > float64(x.limit)
		case leastTRES:
			return amount < x.limit
		}
		return false
	})
}

// CheckCounts checks the limits that need no choice of nodes.
func (r *Rules) CheckCounts() string {
	return r.first(func(x *rule) bool {
		return x.measure == runningJobs && x.counter.running >= x.limit ||
			x.measure == spentWall && x.counter.spentWall >= float64(x.limit)
	})
}

// CheckResources checks the limits on what is held together. Nodes are the job's, or nil before they are chosen.
func (r *Rules) CheckResources(amounts Amounts, nodes nodeset.Sparse, seconds int64) string {
	return r.first(func(x *rule) bool {
		amount, c := amounts[x.tres], x.counter
		switch x.measure {
		case heldTRES:
			if x.tres == Node {
				return c.nodesWith(amount, nodes) > x.limit
			}
			return c.held[x.tres]+amount > x.limit && amount > 0
		case jobTRES:
			return amount > x.limit
		case promisedMinutes:
			return r.counted(c.promised[x.tres])+r.minutes(amount, seconds) > float64(x.limit) && amount > 0
		case spentMinutes:
			if r.safe {
				return r.counted(c.spent[x.tres]+c.promised[x.tres])+r.minutes(amount, seconds) > float64(x.limit)
			}
			return r.counted(c.spent[x.tres]) >= float64(x.limit) && amount > 0
		}
		return false
	})
}

// Exhausted reports whether running jobs must be killed because their minutes are used up.
func (r *Rules) Exhausted(amounts Amounts) bool {
	return !r.safe && r.first(func(x *rule) bool {
		return x.measure == spentMinutes && amounts[x.tres] > 0 && x.counter.spent[x.tres]/units.Minute >= float64(x.limit) ||
			x.measure == spentWall && x.counter.spentWall >= float64(x.limit)
	}) != ""
}

// Find returns the limit that stops a job for a reason, if one does.
func (r *Rules) Find(reason string, amounts Amounts, seconds int64) (limit Limit, found bool) {
	for i, x := range r.rules {
		one := *r
		one.rules = r.rules[i : i+1]
		if x.reason == reason && cmp.Or(one.CheckAlone(amounts, seconds), one.CheckCounts(),
			one.CheckSubmit(), one.CheckResources(amounts, nil, seconds)) != "" {
			return x.Limit, true
		}
	}
	return Limit{}, false
}

func (r *Rules) first(breaks func(*rule) bool) string {
	for i := range r.rules {
		if breaks(&r.rules[i]) {
			return r.rules[i].reason
		}
	}
	return ""
}

func (r *Rules) minutes(amount, seconds int64) float64 {
	return float64(amount) * float64(seconds) * r.checkFactor / units.Minute
}

// counted returns the minutes in others' seconds, which a job with a usage factor of 0 need not mind.
func (r *Rules) counted(seconds float64) float64 {
	if r.usageFactor == 0 {
		return 0
	}
	return seconds / units.Minute
}

// nodesWith returns how many nodes the counter's jobs would be on with one more job.
func (c *counter) nodesWith(count int64, nodes nodeset.Sparse) int64 {
	total := int64(len(c.nodes))
	if nodes == nil {
		return max(total, count)
	}
	for node := range nodes.All {
		if c.nodes[node] == 0 {
			total++
		}
	}
	return total
}
