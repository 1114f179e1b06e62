package metrics

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Roster remembers how the jobs of the first trace that it is used for were picked and grouped, so that
// later runs of the same jobs are picked and grouped alike, whatever an edit has done to their fields.
// It takes 16 bytes a job. The zero value is ready to use.
type Roster struct {
	origin      string
	hasPieces   bool // The baseline has split jobs itself.
	isClosed    bool
	members     []member // By id, once it is closed.
	memberships []membership
	places      map[string]int32 // Of each distinct membership.
	spelling    []byte
}

// member is a job of the baseline.
type member struct {
	id         int64
	membership int32
	// Another job may have the same id. An edit seldom changes both its user and its duration.
	user, duration uint16
}

// membership is all that the options make of one job.
type membership struct {
	picked bool
	keys   []key  // One for each grouping.
	passes []bool // One for each metric.
}

func memberOf(job *trace.Job) member {
	return member{id: job.ID, user: uint16(crc32.ChecksumIEEE([]byte(job.User))), duration: uint16(job.Duration.Or(0))}
}

// rosterFor returns the roster, unless the trace has other jobs because it came from elsewhere.
func rosterFor(r *Roster, header *trace.Header) *Roster {
	if r == nil {
		return nil
	}
	origin := fmt.Sprint(header.Source, header.Options)
	if !r.isClosed {
		r.origin, r.places = origin, map[string]int32{}
	}
	if origin != r.origin {
		return nil
	}
	return r
}

func (r *Roster) add(job *trace.Job, m *membership) {
	r.spelling = fmt.Append(r.spelling[:0], m.picked, m.passes)
	for _, k := range m.keys {
		r.spelling = append(append(r.spelling, 0), k.label...)
	}
	place, known := r.places[string(r.spelling)]
	if !known {
		place = int32(len(r.memberships))
		r.places[string(r.spelling)] = place
		r.memberships = append(r.memberships, membership{m.picked, slices.Clone(m.keys), slices.Clone(m.passes)})
	}
	r.hasPieces = r.hasPieces || job.AddedBy == trace.AddedBySplit
	added := memberOf(job)
	added.membership = place
	r.members = append(r.members, added)
}

func (r *Roster) close() {
	slices.SortFunc(r.members, func(a, b member) int { return cmp.Compare(a.id, b.id) })
	r.isClosed, r.places = true, nil
}

// find returns a job's membership in the baseline, or that of the job it is a piece of, or else nil.
func (r *Roster) find(job *trace.Job) *membership {
	id := job.ID
	if !r.hasPieces {
		id = wholeJob(job)
	}
	i, found := slices.BinarySearchFunc(r.members, id, func(m member, id int64) int { return cmp.Compare(m.id, id) })
	if !found {
		return nil
	}
	then, now := r.members[i], memberOf(job)
	if then.user != now.user && then.duration != now.duration {
		return nil
	}
	return &r.memberships[then.membership]
}

// Cohort is how some of the baseline's jobs fared in a run. Without a roster it is of all the jobs.
type Cohort struct {
	Jobs, Ran int64
	Survived  int64 // They ran and were not killed, or their owners cancelled them.
	Waited    float64
}

// MeanWait returns the mean wait of those that ran.
func (c Cohort) MeanWait() opt.Float { return tally.Ratio(c.Waited, float64(c.Ran)) }

func (c *Cohort) add(f jobResult) {
	c.Jobs++
	if f.Started {
		c.Ran++
		c.Waited += float64(f.Wait)
	}
	if f.Started && !f.killed || f.withdrawn {
		c.Survived++
	}
}

// cohortTally counts all jobs, and also those alone that the baseline has. Only at the end is it known whether the run
// is of the baseline's jobs at all.
type cohortTally struct{ all, shared Cohort }

func (t *cohortTally) add(f jobResult) {
	t.all.add(f)
	switch {
	case !f.added:
		t.shared.add(f)
	case f.continues: // The job that was split waits again, and may still be killed.
		t.shared.Waited += float64(f.EligibleWait)
		if f.breaksChain {
			t.shared.Survived--
		}
	}
}

func (t *cohortTally) result(sharesJobs bool) Cohort {
	if sharesJobs {
		return t.shared
	}
	return t.all
}

// membershipOf picks and groups a job as the baseline did. A job that the baseline lacks counts as added, and is
// picked and grouped by its own fields.
func (c *Collector) membershipOf(job *trace.Job) (m *membership, added bool, err error) {
	c.jobs++
	if c.roster != nil && c.roster.isClosed {
		if then := c.roster.find(job); then != nil {
			c.shared++
			return then, job.AddedBy == trace.AddedBySplit && !c.roster.hasPieces, nil
		}
		added = true
	}
	if err := c.classify(job); err != nil {
		return nil, false, err
	}
	if c.roster != nil && !c.roster.isClosed {
		c.roster.add(job, &c.own)
	}
	return &c.own, added, nil
}

func (c *Collector) classify(job *trace.Job) (err error) {
	c.own.picked, err = c.options.picks(job)
	if err != nil || !c.own.picked {
		return err
	}
	for i, grouping := range c.options.By {
		if c.own.keys[i], err = grouping.key(job); err != nil {
			return err
		}
	}
	for i, g := range c.gauges {
		if g.formula == nil {
			continue
		}
		if c.own.passes[i], err = g.formula.where.Match(job); err != nil {
			return err
		}
	}
	return nil
}

// closeRoster reports whether the trace is a run of the baseline's jobs, and not of others that happen to share some ids.
func (c *Collector) closeRoster() (sharesJobs bool) {
	if c.roster == nil || c.jobs == 0 { // A run that failed is no baseline.
		return false
	}
	if !c.roster.isClosed {
		c.roster.close()
		return true
	}
	return 2*c.shared >= min(c.jobs, len(c.roster.members))
}
