package backfill

import (
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
)

// quotas are bf_max_job_user and the like: caps on the jobs that a pass tries (_job_exceeds_max_bf_param) or plans.
type quotas struct {
	perUserPart, perPart, perUser, perAssoc int64
	plansPerPart                            int64

	pass    int64
	byOwner map[owner]*quota
	byLine  []lineQuotas
	plans   []int64 // By partition.
}

// owner is what a quota is for: a partition, a user, both, or an association.
type owner struct {
	partition *site.Partition
	assoc     *priority.Assoc
	user      string
	isUser    bool
}

type quota struct {
	name        string
	limit, used int64
	booked      int64 // For the entries that a fast pass has put off.
	pass        int64 // The one that the counts are of.
}

type lineQuotas struct {
	serial int64
	quotas []*quota
}

func newQuotas(c *site.Config) quotas {
	q := quotas{perUserPart: c.BfMaxJobUserPart.Or(0), perPart: c.BfMaxJobPart.Or(0), perAssoc: c.BfMaxJobAssoc.Or(0),
		plansPerPart: c.BfJobPartCountReserve.Or(0), byOwner: map[owner]*quota{}}
	if q.perAssoc <= 0 {
		q.perUser = c.BfMaxJobUser.Or(0)
	}
	return q
}

func (q *quotas) reset() {
	q.pass++
	clear(q.plans)
}

// of returns the quotas that a line's jobs count against.
func (q *quotas) of(l *slurmctld.Line) []*quota {
	if q.perUserPart <= 0 && q.perPart <= 0 && q.perUser <= 0 && q.perAssoc <= 0 {
		return nil
	}
	known := at(&q.byLine, l.Slot)
	if known.serial == l.Serial {
		return known.quotas
	}
	*known = lineQuotas{l.Serial, known.quotas[:0]}
	add := func(name string, limit int64, o owner) {
		if limit <= 0 {
			return
		}
		if q.byOwner[o] == nil {
			q.byOwner[o] = &quota{name: name, limit: limit}
		}
		known.quotas = append(known.quotas, q.byOwner[o])
	}
	add(capUserPart, q.perUserPart, owner{partition: l.Partition, user: l.User, isUser: true})
	add(capPart, q.perPart, owner{partition: l.Partition})
	add(capUser, q.perUser, owner{user: l.User, isUser: true})
	add(capAssoc, q.perAssoc, owner{assoc: l.Assoc})
	return known.quotas
}

// renew clears the counts of an earlier pass.
func (x *quota) renew(pass int64) {
	if x.pass != pass {
		*x = quota{name: x.name, limit: x.limit, pass: pass}
	}
}

// take counts one of a line's jobs, or returns the name of a quota that is used up.
func (q *quotas) take(l *slurmctld.Line) (full string) {
	quotas := q.of(l)
	for _, x := range quotas {
		x.renew(q.pass)
		if x.used >= x.limit {
			return x.name
		}
	}
	for _, x := range quotas {
		x.used++
	}
	return ""
}

// book sets places aside for a line's jobs, or with a negative count gives them back.
func (q *quotas) book(l *slurmctld.Line, count int64) {
	for _, x := range q.of(l) {
		x.renew(q.pass)
		x.booked += count
	}
}

// bookedUp reports whether a further job of a line would be over a quota.
func (q *quotas) bookedUp(l *slurmctld.Line) bool {
	for _, x := range q.of(l) {
		if x.pass == q.pass && x.used+x.booked >= x.limit {
			return true
		}
	}
	return false
}

// mayPlan applies bf_job_part_count_reserve.
func (q *quotas) mayPlan(l *slurmctld.Line) bool {
	return q.plansPerPart <= 0 || *at(&q.plans, l.Partition.Index) < q.plansPerPart
}

func (q *quotas) notePlan(l *slurmctld.Line) { *at(&q.plans, l.Partition.Index)++ }

// at returns an element of a table, which it grows as needed.
func at[T any](table *[]T, i int) *T {
	if i >= len(*table) {
		*table = append(*table, make([]T, i+1-len(*table))...)
	}
	return &(*table)[i]
}
