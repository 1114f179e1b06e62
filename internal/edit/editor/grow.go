package editor

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxCopyDelay is the longest that a copy follows its original. It keeps the rhythm of days and weeks.
const maxCopyDelay = units.Hour

// Grow adds copies of some of the selected jobs, until they ask for factor times their CPU time.
// An array, a heterogeneous job and jobs that depend on each other are copied as a whole, within
// an hour after the original. Jobs from before a warm start and jobs in a reservation are not copied.
func Grow(selection Selection, factor float64, seed int64) Operation {
	picker := selection.picker()
	return Operation{apply: func(s *subject) error {
		picker.begin(s, fmt.Sprintf("grow demand by %g", factor))
		g := &growth{factor: factor, seed: seed, from: s.Header.AsOf.Or(0), families: map[int64]*family{}}
		if err := g.survey(s, picker); err != nil {
			return err
		}
		if err := g.choose(s.remarks); err != nil {
			return err
		}
		s.expand(g.withCopies)
		s.Header.Sorted = false
		return s.sort()
	}}
}

type growth struct {
	factor   float64
	seed     int64
	from     int64 // Jobs submitted earlier are not copied.
	last     int64 // The last submission, which no copy follows.
	highest  int64
	idStep   int64
	picked   trace.IDSet
	families map[int64]*family // By the id, array id and heterogeneous id of each picked job.
}

// family is the jobs that are copied together. Families join as the sets of a union-find.
type family struct {
	joined     *family
	id         int64
	jobs       int64
	cpuSeconds float64
	last       int64 // Its last submission.
	copies     int64
}

func (f *family) root() *family {
	for f.joined != nil {
		if f.joined.joined != nil {
			f.joined = f.joined.joined
		}
		f = f.joined
	}
	return f
}

func (f *family) join(other *family) {
	f, other = f.root(), other.root()
	if f == other {
		return
	}
	f.joined = other
	other.jobs += f.jobs
	other.cpuSeconds += f.cpuSeconds
	other.last = max(other.last, f.last)
}

func (g *growth) survey(s *subject, picker *picker) error {
	var dependents []dependent
	err := s.surveyPicked(picker, func(job *trace.Job, picked bool) {
		g.highest = max(g.highest, highestNumber(job))
		g.last = max(g.last, job.Submit)
		switch {
		case !picked || job.Submit < g.from:
		case job.Reservation != "":
			s.remarks.Count(1, "job", "not copied, because a reservation does not grow with demand")
		default:
			g.enrol(job)
			if targets := targetsOf(job); len(targets) > 0 {
				dependents = append(dependents, dependent{job.ID, targets})
			}
		}
	})
	for _, job := range dependents {
		for _, target := range job.targets {
			if parent := g.families[target]; parent != nil {
				g.families[job.id].join(parent)
			}
		}
	}
	return err
}

func (g *growth) enrol(job *trace.Job) {
	g.picked.Add(job.ID)
	own := &family{id: job.ID, jobs: 1, cpuSeconds: max(cpuSecondsOf(job), 1), last: job.Submit}
	for _, id := range [...]int64{job.ID, job.ArrayID.Or(job.ID), job.HetID.Or(job.ID)} {
		if known := g.families[id]; known != nil {
			own.join(known)
		} else {
			g.families[id] = own
		}
	}
}

// choose decides how often each family is copied. It goes from the largest to the smallest,
// so that small jobs make up for the luck of the draw among large ones.
func (g *growth) choose(remarks *remark.Log) error {
	var families []*family
	for id, f := range g.families {
		if f.joined == nil && f.id == id {
			families = append(families, f)
		}
	}
	slices.SortFunc(families, func(a, b *family) int {
		return cmp.Or(cmp.Compare(b.cpuSeconds, a.cpuSeconds), cmp.Compare(a.id, b.id))
	})
	var before, added float64
	for _, f := range families {
		before += f.cpuSeconds
	}
	var jobs, addedJobs, maxCopies int64
	rest := before
	for _, f := range families {
		rest -= f.cpuSeconds
		f.copies = g.copiesOf(f, (g.factor-1)*before-added, rest)
		added += float64(f.copies) * f.cpuSeconds
		jobs += f.jobs
		addedJobs += f.copies * f.jobs
		maxCopies = max(maxCopies, f.copies)
	}
	if addedJobs > maxAddedJobs {
		return fmt.Errorf("growing %s by %g is past the limit of a billion jobs", remark.Plural(jobs, "job"), g.factor)
	}
	if addedJobs == 0 {
		remarks.Sayf("warning: added no job to the %d that could be copied", jobs)
	} else {
		remarks.Sayf("added %s to %d, with %.1f%% more CPU time", remark.Plural(addedJobs, "job"), jobs, 100*added/before)
	}
	var err error
	g.idStep, err = idStepAbove(g.highest, maxCopies)
	return err
}

// copiesOf returns how often to copy a family. That is its share of the CPU time still to be added, rounded up or down
// at random. If the random choice would change the growth rate of the remaining families by much, it rounds the other
// way.
func (g *growth) copiesOf(f *family, owed, rest float64) int64 {
	share := max(owed, 0) / (f.cpuSeconds + rest)
	copies := math.Floor(share + query.Uniform(g.seed, drawCopies, f.id))
	due := (g.factor - 1) * rest
	if math.Abs(owed-copies*f.cpuSeconds-due) > due/4 {
		copies = max(math.Floor(share), min(math.Round((owed-due)/f.cpuSeconds), math.Ceil(share)))
	}
	return int64(copies)
}

func (g *growth) withCopies(original trace.Record) trace.Source {
	id, ofJob := jobIDOf(original)
	if !ofJob || !g.picked.Has(id) {
		return followedBy(original, 0, nil)
	}
	f := g.families[id].root()
	return followedBy(original, f.copies, func(number int64) trace.Record {
		record := trace.Clone(original)
		if job, isJob := record.(*trace.Job); isJob {
			*job = *withoutPast(*job)
			job.AddedBy = trace.AddedByGrow
		}
		renumbering{func(id int64) int64 {
			if g.families[id] == nil { // A job that is not copied: the copy depends on the same one.
				return id
			}
			return id + number*g.idStep
		}}.rewrite(record)
		room := min(maxCopyDelay, g.last-f.last)
		mapTimes(record, later(int64(float64(room)*query.Uniform(g.seed, drawDelay, f.id+number*g.idStep))))
		return record
	})
}

// jobIDOf returns the job that a record submits or updates.
func jobIDOf(record trace.Record) (int64, bool) {
	switch typed := record.(type) {
	case *trace.Job:
		return typed.ID, true
	case *trace.JobUpdate:
		return typed.Job, true
	}
	return 0, false
}
