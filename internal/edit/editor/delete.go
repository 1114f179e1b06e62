package editor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Delete removes the selected records, and says which jobs depended on them.
func Delete(selection Selection) Operation {
	r := &removal{picker: selection.picker(), description: "delete", drops: func(_ trace.Record, picked bool) bool {
		return picked
	}}
	return r.operation(func(remarks *remark.Log) { r.picker.report(remarks, "deleted", r.dropped) })
}

// Keep removes the records of the selection's type that it does not pick.
func Keep(selection Selection) Operation {
	r := &removal{picker: selection.picker(), description: "keep", drops: func(_ trace.Record, picked bool) bool {
		return !picked
	}}
	return r.operation(func(remarks *remark.Log) { r.picker.report(remarks, "kept", r.picker.picked) })
}

// Sample keeps about a share, from 0 to 1, of the selected jobs, and all others. An array or a
// heterogeneous job stays or goes as a whole. With one seed, a larger share holds a smaller one.
func Sample(selection Selection, share float64, seed int64) Operation {
	r := &removal{picker: selection.picker(), description: fmt.Sprintf("sample %g with seed %d", share, seed)}
	r.drops = func(record trace.Record, picked bool) bool {
		job, isJob := record.(*trace.Job)
		return picked && isJob && query.Uniform(seed, drawSample, job.ArrayID.Or(job.HetID.Or(job.ID))) >= share
	}
	return r.operation(func(remarks *remark.Log) {
		if r.picker.picked == 0 {
			r.picker.report(remarks, "sampled", 0)
			return
		}
		remarks.Sayf("sampled %d of %s", r.picker.picked-r.dropped, remark.Plural(r.picker.picked, "job"))
	})
}

type removal struct {
	picker      *picker
	description string
	drops       func(record trace.Record, picked bool) bool
	dropped     int64
	orphans     orphans
}

func (r *removal) operation(report func(*remark.Log)) Operation {
	return Operation{apply: r.apply, report: func(remarks *remark.Log) {
		report(remarks)
		r.orphans.report(remarks)
	}}
}

func (r *removal) apply(s *subject) error {
	r.picker.begin(s, r.description)
	err := s.each(func(record trace.Record) (bool, error) {
		picked, err := r.picker.picks(record)
		drop := r.picker.concerns(record) && r.drops(record, picked)
		if drop {
			r.dropped++
		}
		if job, isJob := record.(*trace.Job); isJob {
			r.orphans.see(job, drop)
		}
		update, isUpdate := record.(*trace.JobUpdate)
		if isUpdate && r.orphans.gone.Has(update.Job) && !r.orphans.kept.Has(update.Job) {
			return false, err
		}
		return !drop, err
	})
	s.atEnd(r.orphans.endTrace)
	return err
}

// orphans finds the jobs that stay while one that they depend on goes.
type orphans struct {
	gone, kept trace.IDSet
	undecided  []dependent // Their targets have not come yet.
	count      int64
	examples   []string
}

type dependent struct {
	id      int64
	targets []int64
}

func (o *orphans) see(job *trace.Job, dropped bool) {
	set := &o.kept
	if dropped {
		set = &o.gone
	}
	set.Add(job.ID)
	set.Add(job.ArrayID.Or(job.ID))
	targets := targetsOf(job)
	switch {
	case dropped:
	case slices.ContainsFunc(targets, o.gone.Has):
		o.add(job.ID)
	case slices.ContainsFunc(targets, func(target int64) bool { return !o.kept.Has(target) }):
		o.undecided = append(o.undecided, dependent{job.ID, targets})
	}
}

func (o *orphans) add(id int64) {
	const maxNamed = 8
	o.count++
	switch {
	case o.count <= maxNamed:
		o.examples = append(o.examples, strconv.FormatInt(id, 10))
	case o.count == maxNamed+1:
		o.examples = append(o.examples, "...")
	}
}

func (o *orphans) endTrace() {
	for _, job := range o.undecided {
		if slices.ContainsFunc(job.targets, o.gone.Has) {
			o.add(job.id)
		}
	}
	*o = orphans{count: o.count, examples: o.examples}
}

func (o *orphans) report(remarks *remark.Log) {
	if o.count > 0 {
		remarks.Sayf("%s (%s) depended on deleted jobs and will not wait for them: a dependency on an absent job is satisfied",
			remark.Plural(o.count, "job"), strings.Join(o.examples, ", "))
	}
}
